"""A minimal Kubernetes API client for the prober pod, which uses the pod's ServiceAccount token.

The operator's client would take too much of the pod's memory and start-up time.
"""

import itertools
import json
import math
import os
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import aiohttp
import tenacity
from yarl import URL

from seatrial.ingress.pod.routes import Manifest
from seatrial.kube.errors import Conflict, Denied, KubeError, NoLogin, Unavailable, error_from

REQUEST_SECONDS = 35  # admission webhooks may take 30

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_RETRYING = tenacity.AsyncRetrying(
    wait=tenacity.wait_random_exponential(multiplier=0.5, min=0.5, max=10),
    stop=tenacity.stop_after_delay(90),
    reraise=True,
)
# Retry a few 403s: an API server that has just started denies everything until it has loaded RBAC.
_MAX_DENIALS = 5
# Retry 401s for this long: the API server also sends them while it cannot look up a ServiceAccount.
# If they last longer, the account is gone.
_NO_LOGIN_SECONDS = 20


@dataclass(frozen=True)
class Api:
    session: aiohttp.ClientSession
    bearer: Callable[[], str]
    trust: ssl.SSLContext
    """The cluster's CA."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.bearer()}", "User-Agent": "seatrial"}

    async def send(self, method: str, path: str, body: object = None) -> Manifest:
        headers = self.headers
        if method == "PATCH":
            headers["Content-Type"] = "application/merge-patch+json"
        async with self._open(method, path, json=body, headers=headers) as response:
            return _parsed(await response.read())

    @asynccontextmanager
    async def watch(
        self, path: str, selectors: Mapping[str, str], seconds: int
    ) -> AsyncIterator[AsyncIterator[Manifest]]:
        """Watch for `seconds`.

        The stream has an event for each existing object, then the changes.
        """
        params = {**selectors, "watch": "true", "timeoutSeconds": seconds}
        limit = aiohttp.ClientTimeout(total=seconds + 10)
        options = {"params": params, "headers": self.headers, "timeout": limit}
        async with self._open("GET", path, read_bufsize=2**20, **options) as response:
            yield (_parsed(line) async for line in response.content)

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self.session.request(method, path, **options) as response:
                if response.status >= 300:
                    retry_after = response.headers.get("Retry-After", "")
                    raise error_from(response.status, await response.read(), retry_after)
                yield response
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as problem:
            detail = str(problem) or type(problem).__name__
            raise Unavailable(f"no answer from the API server: {detail}") from problem


def _parsed(text: bytes) -> Manifest:
    try:
        reply: Manifest = json.loads(text)
    except ValueError:
        raise Unavailable("the API server's answer was cut short") from None
    return reply


async def retried(send: Callable[[], Awaitable[Manifest]]) -> Manifest:
    """Call `send`, and retry it after transient errors."""
    denials, refused_since = itertools.count(1), math.inf

    def is_transient(problem: BaseException) -> bool:
        nonlocal refused_since
        if isinstance(problem, NoLogin):
            refused_since = min(refused_since, time.monotonic())
            return time.monotonic() - refused_since < _NO_LOGIN_SECONDS
        if isinstance(problem, Denied):
            return next(denials) <= _MAX_DENIALS
        raced_for_a_quota = type(problem) is Conflict and "resourcequotas" in str(problem)
        return raced_for_a_quota or isinstance(problem, Unavailable)

    try:
        # The first attempt bypasses tenacity, whose overhead shows at thousands of writes a second.
        return await send()
    except KubeError as problem:
        if not is_transient(problem):
            raise
    async for attempt in _RETRYING.copy(retry=tenacity.retry_if_exception(is_transient)):
        with attempt:
            reply = await send()
    return reply


@lru_cache(maxsize=1)
def _token(_second: int) -> str:
    """Read the token at most once a second.

    It cannot be read just once, as the kubelet rotates it.
    """
    return (_ACCOUNT / "token").read_text()


@asynccontextmanager
async def in_cluster() -> AsyncIterator[Api]:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    trust = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
    # Like kubectl, accept the CA certificates of older clusters, which fail the strict checks.
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    async with aiohttp.ClientSession(
        URL.build(scheme="https", host=host, port=port),
        connector=aiohttp.TCPConnector(ssl=trust),
        timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
    ) as session:
        yield Api(session, lambda: _token(int(time.monotonic())), trust)
