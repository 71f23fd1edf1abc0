"""Sends the operator's requests through kubernetes.aio, with impersonation and retries."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from urllib.parse import urlencode
from weakref import WeakValueDictionary

import aiohttp
import tenacity
from kubernetes.aio.client import ApiClient
from prometheus_client import Counter

from seatrial.kube.errors import (
    Conflict,
    Denied,
    KubeError,
    NoLogin,
    NotBegun,
    Unavailable,
    error_from,
    failure_in,
    is_webhook_failure,
    retry_after,
)
from seatrial.kube.login import CONNECT_SECONDS, Login
from seatrial.kube.replies import parse_reply
from seatrial.kube.session import renew_if_needed
from seatrial.model.base import Json

log = logging.getLogger(__name__)

REQUESTS = Counter(
    "seatrial_api_requests", "Requests answered by the API server.", ["method", "code"]
)

REQUEST_SECONDS = 35  # admission webhooks may take 30
_RETRY_SECONDS = 90
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.25, max=10)
# For each user. A request takes a connection, and 1,000 resources may start together.
_MAX_CONCURRENT_REQUESTS = 24
_WARM_UP_SECONDS = 15
JSON = "application/json"

Params = Mapping[str, str | int | None]

_counters: ContextVar[Sequence[Callable[[], None]]] = ContextVar("counters", default=())
_webhook_seconds: ContextVar[float] = ContextVar("webhook_seconds", default=_RETRY_SECONDS)


@contextmanager
def retrying_webhooks_for(seconds: float) -> Iterator[None]:
    """Give up sooner on a webhook that is down, so that this task can report it and try again."""
    token = _webhook_seconds.set(seconds)
    try:
        yield
    finally:
        _webhook_seconds.reset(token)


@contextmanager
def counting_requests(count: Callable[[], None]) -> Iterator[None]:
    """Call back for each request of this task, and of the tasks and watches that it starts."""
    counters = [count]
    token = _counters.set(counters)
    try:
        yield
    finally:
        counters.clear()  # a shared watch keeps its copy of the context for as long as it lives
        _counters.reset(token)


def shared_context() -> Context:
    """A context for a task that several resources share. It inherits only the request counters."""
    context = Context()
    context.run(_counters.set, _counters.get())
    return context


@dataclass
class _Outage:
    """When the server last could not be reached. All copies of a Transport share it."""

    last_seen: float = -math.inf


@dataclass(frozen=True)
class Transport:
    api: ApiClient
    login: Login
    may_write: Callable[[], bool] = lambda: True
    """Checked just before each write, so that a replica that has lost its Lease sends none."""
    user: str | None = None
    """The user that requests impersonate, or None for the operator itself."""
    _slots: WeakValueDictionary[str | None, asyncio.Semaphore] = field(
        default_factory=WeakValueDictionary, compare=False
    )
    """Limits concurrent requests by user, so one namespace's slow webhook delays no other."""
    _outage: _Outage = field(default_factory=_Outage, compare=False)

    async def call(
        self,
        method: str,
        path: str,
        params: Params | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        *,
        at_most_once: bool = False,
    ) -> Json:
        """Send a request, retry it after transient failures, and return the parsed reply."""
        timeout = aiohttp.ClientTimeout(total=REQUEST_SECONDS, sock_connect=CONNECT_SECONDS)
        slots = self._slots.setdefault(self.user, asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS))

        async def attempt() -> Json:
            async with slots, self.open(method, path, params, body, headers, timeout) as response:
                with transport_errors():
                    content = await response.read()
            return parse_reply(method, path, content)

        return await retried(attempt, method, at_most_once)

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        params: Params | None,
        body: object,
        headers: Mapping[str, str] | None,
        limit: aiohttp.ClientTimeout,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a request once, and give the response for streaming. A failure is a KubeError."""
        sent = {"Accept": JSON, **(headers or {})}
        if self.user:
            sent["Impersonate-User"] = self.user
        query = urlencode(
            {key: value for key, value in (params or {}).items() if value is not None}
        )
        url = f"{self.login.address}{path}?{query}"
        await renew_if_needed(self.login)  # first, since the Lease may be lost while a plugin runs
        if method != "GET" and not self.may_write():
            raise NotBegun("this replica no longer leads")
        for count in _counters.get():
            count()
        try:
            with transport_errors():
                reply = await self.api.call_api(method, url, sent, body, _request_timeout=limit)
        except NotBegun:
            self._outage.last_seen = time.monotonic()
            raise
        async with reply.response as response:
            REQUESTS.labels(method, response.status).inc()
            if response.status >= 300:
                raise await self._failure(response)
            yield response

    async def _failure(self, response: aiohttp.ClientResponse) -> KubeError:
        with transport_errors():
            content = await response.read()
        if response.status == 401:
            return self.login.rejection()
        problem = error_from(response.status, content, response.headers.get("Retry-After", ""))
        # A server that has just started denies everything until it has read the RBAC rules.
        just_back = time.monotonic() - self._outage.last_seen < _WARM_UP_SECONDS
        return NotBegun(str(problem)) if just_back and isinstance(problem, Denied) else problem


async def retried(
    attempt: Callable[[], Awaitable[Json]], method: str = "GET", at_most_once: bool = False
) -> Json:
    """Retry transient failures, with jitter, and never sooner than the server asks."""

    def is_transient(problem: BaseException) -> bool:
        # A create conflicts when it races another for the same ResourceQuota.
        lost_race = method == "POST" and type(problem) is Conflict
        repeatable = NotBegun if at_most_once else Unavailable
        return lost_race or isinstance(problem, (NoLogin, repeatable))

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(is_transient),
        wait=_pause,
        stop=_is_out_of_time,
        before_sleep=lambda state: log.debug("Retrying a %s: %s", method, failure_in(state)),
        reraise=True,
    )
    return await retrying(attempt)


def _pause(state: tenacity.RetryCallState) -> float:
    return retry_after(failure_in(state)) + _BACKOFF(state)


def _is_out_of_time(state: tenacity.RetryCallState) -> bool:
    seconds = _webhook_seconds.get() if is_webhook_failure(failure_in(state)) else _RETRY_SECONDS
    return (state.seconds_since_start or 0) >= seconds


async def lines_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    while True:
        with transport_errors():
            line = await response.content.readline()
        if not line:
            return
        yield line
        # A buffered burst would otherwise hold the event loop, and delay other watches' stamps.
        await asyncio.sleep(0)


@contextmanager
def transport_errors() -> Iterator[None]:
    """Raise aiohttp's errors as Unavailable, or as NotBegun if no connection was made."""
    try:
        yield
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as problem:
        detail = str(problem) or type(problem).__name__
        unsent = isinstance(problem, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        failure = NotBegun if unsent else Unavailable
        raise failure(f"no answer from the API server: {detail}") from problem
