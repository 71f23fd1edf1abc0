"""An informer: a local cache of some objects, kept current by a watch that reconnects by itself.

Each change is stamped with the monotonic clock as it arrives, before any queue. The informer also
records when its watch was disconnected, because a change that arrives after such a gap happened at
an unknown time, and must not be used for a measurement.
"""

import asyncio
import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import tenacity
from prometheus_client import Counter

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import (
    Expired,
    KubeError,
    NoLogin,
    Refused,
    Unavailable,
    retry_after,
)
from seatrial.kube.index import Index, KeysOf
from seatrial.kube.objects import name_of, uid_of
from seatrial.kube.replies import error_in, parse_event
from seatrial.model.base import Json

log = logging.getLogger(__name__)
T = TypeVar("T")
Bucket = tuple[KeysOf, Hashable]
"""An index function and one of its keys, which together select some of the objects."""

BREAKS = Counter("seatrial_watch_breaks", "Watches that broke and were resumed.", ["resource"])

# Watches are kept short, so that a dead connection is noticed well before any sample times out.
_WATCH_SECONDS = (70, 90)
# A watch that reaches its end is opened again. If that takes longer than this, the changes that
# arrive within _CATCH_UP_SECONDS afterwards may have waited for it, so their stamps are late.
_SEAMLESS_SECONDS = 0.05
_CATCH_UP_SECONDS = 0.1
# A new watch first replays what was missed, and never says when it is done. It gets this long.
_REPLAY_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.2, max=_MAX_BACKOFF_SECONDS)


@dataclass(frozen=True)
class Change:
    type: Literal["ADDED", "MODIFIED", "DELETED"]
    object: Json
    at: float
    """When it arrived, by `time.monotonic`."""
    before: Json | None = None
    """The object that the cache held under that name before this change."""


class Informer:
    def __init__(self, client: Client, query: Query) -> None:
        self.query = query
        self.failure: BaseException | None = None
        """The error that stopped the informer permanently, such as a missing right."""
        self.on_failure: set[Callable[[], None]] = set()
        """Callbacks for when `failure` is set. Whoever adds one must remove it again."""
        self.synced = False
        self.listings = 0
        """How often it has listed. Between two lists, an object may have come and gone unseen."""
        self._client = client
        self._objects: dict[tuple[str | None, str], Json] = {}
        self._indexes: dict[KeysOf, Index] = {}
        self._version: str | None = None
        self._unbroken_since = math.inf
        self._opened_at = -math.inf
        self._current_as_of = -math.inf
        self._watch_timeout: asyncio.Timeout | None = None
        """Rescheduling this timeout ends the open watch early."""
        self._slow_renewals: deque[float] = deque(maxlen=100)
        self._subscribers: dict[Bucket | None, list[Callable[[Change], None]]] = {}
        self._waiters: list[asyncio.Event] = []

    def __iter__(self) -> Iterator[Json]:
        return iter(self._objects.values())

    def get(self, name: str, namespace: str | None = None) -> Json | None:
        return self._objects.get((namespace or self.query.namespace, name))

    def index(self, keys_of: KeysOf) -> Index:
        """The index is kept current, and shared by all callers that pass the same function."""
        if keys_of not in self._indexes:
            self._indexes[keys_of] = Index(keys_of, self)
        return self._indexes[keys_of]

    @property
    def version(self) -> str:
        """The resource version up to which it has every change. Empty while it lists."""
        return self._version or ""

    @property
    def live(self) -> bool:
        """Whether the watch is connected."""
        return self._unbroken_since != math.inf

    def unbroken_since(self, moment: float) -> bool:
        """Whether the watch has been connected without a gap since that monotonic time."""
        return self._unbroken_since <= moment

    def is_current_as_of(self, moment: float) -> bool:
        """Whether the cache has every change up to that monotonic time. If not, ask again shortly.

        A connection can die unnoticed, so only a watch that was opened after `moment` proves it.
        An older watch is therefore reopened, but only once it has had time to catch up, so that
        frequent callers cannot keep restarting it.
        """
        if self.live and self._opened_at <= time.monotonic() - _REPLAY_SECONDS:
            self._current_as_of = max(self._current_as_of, self._opened_at)
            if self._current_as_of < moment and self._watch_timeout:
                self._watch_timeout.reschedule(0)
                self._watch_timeout = None
        return self.live and moment <= self._current_as_of

    def delayed(self, stamps: Iterable[float]) -> bool:
        """Whether any stamp may be of a change that waited for a slow renewal of the watch."""
        return any(
            0 <= stamp - end <= _CATCH_UP_SECONDS for stamp in stamps for end in self._slow_renewals
        )

    @contextmanager
    def subscribed(
        self, callback: Callable[[Change], None], bucket: Bucket | None = None
    ) -> Iterator[None]:
        """Call back for each change, or only for those in a bucket. The callback must not block."""
        if bucket:
            self.index(bucket[0])
        self._subscribers.setdefault(bucket, []).append(callback)
        try:
            yield
        finally:
            self._subscribers[bucket].remove(callback)
            if not self._subscribers[bucket]:
                del self._subscribers[bucket]

    @contextmanager
    def waking(self, event: asyncio.Event) -> Iterator[None]:
        """Set `event` on each change, and when the informer goes live or fails."""
        self._waiters.append(event)
        try:
            yield
        finally:
            self._waiters.remove(event)

    async def follow(self) -> None:
        """Keep the cache current until cancelled. An error that ends it is stored in `failure`."""
        try:
            await self._follow()
        except Exception as problem:
            self.failure = problem
            self._unbroken_since = math.inf
            self._wake()
            for callback in self.on_failure:
                callback()

    async def _follow(self) -> None:
        while True:
            # Each pass starts a new backoff, so pauses grow only while the watch keeps failing.
            resuming = tenacity.AsyncRetrying(retry=tenacity.retry_if_result(bool), wait=_pause)
            await resuming(self._list_and_watch)

    async def _list_and_watch(self) -> KubeError | None:
        """Run one watch. Returns the failure that calls for a pause before the next, if any."""
        began = time.monotonic()
        try:
            if self._version is None:
                await self._list()
            await self._watch()
        except (Expired, Unavailable, NoLogin) as problem:
            if isinstance(problem, Expired):
                self._version = None
            elif not self.synced:
                raise  # the first list has had its retries, and its caller must hear of this
            self._unbroken_since = math.inf
            plural = self.query.resource.plural
            BREAKS.labels(plural).inc()
            log.info("The watch of %s broke and will resume: %s", plural, problem)
            if time.monotonic() - began <= _MAX_BACKOFF_SECONDS or retry_after(problem):
                return problem
        return None

    async def _list(self) -> None:
        """List the objects, and report each difference from the cache as a change."""
        # Listing a name that no object can have is a cheap way to get the current version.
        query = (
            replace(self.query, fields="metadata.name=-") if self.query.changes_only else self.query
        )
        asked = time.monotonic()
        items, self._version = await self._client.list_all(query)
        at = time.monotonic()
        present = {uid_of(item) for item in items}
        for gone in [each for each in self if uid_of(each) not in present]:
            self._apply(Change("DELETED", gone, at))
        for item in items:
            known = self._objects.get(_key(item))
            if known is None:
                self._apply(Change("ADDED", item, at))
            elif known["metadata"]["resourceVersion"] != item["metadata"]["resourceVersion"]:
                self._apply(Change("MODIFIED", item, at))
        self.synced, self._current_as_of = True, asked
        self.listings += 1

    async def _watch(self) -> None:
        assert self._version is not None
        seconds = random.randint(*_WATCH_SECONDS)
        asked = time.monotonic()
        async with self._client.watch(self.query, self._version, seconds) as lines:
            opened = self._opened_at = time.monotonic()
            if not self.live:
                self._unbroken_since = opened
            elif opened - asked > _SEAMLESS_SECONDS:
                self._slow_renewals.append(opened)
            self._wake()
            timeout = asyncio.timeout(None)
            try:
                async with timeout as self._watch_timeout:
                    async for line in lines:
                        self._receive(line, time.monotonic())
            except TimeoutError:
                if timeout.expired():
                    return
                raise
            finally:
                self._watch_timeout = None
        if time.monotonic() - asked < seconds - 1:
            raise Unavailable("the server ended the watch early")

    def _receive(self, line: bytes, at: float) -> None:
        event = parse_event(line)
        obj = event["object"]
        if event["type"] == "ERROR":
            problem = error_in(obj)
            # An error inside the stream may be about our version, so start from a fresh list.
            raise problem if isinstance(problem, Refused) else Expired(str(problem))
        self._version = obj["metadata"]["resourceVersion"]
        if event["type"] != "BOOKMARK":
            self._apply(Change(event["type"], self.query.transform(obj), at))

    def _apply(self, change: Change) -> None:
        change = replace(change, before=self._objects.get(_key(change.object)))
        if change.before:
            for index in self._indexes.values():
                index.remove(change.before)
        if change.type == "DELETED":
            self._objects.pop(_key(change.object), None)
        elif not self.query.changes_only:
            self._objects[_key(change.object)] = change.object
            for index in self._indexes.values():
                index.add(change.object)
        # A bucket's subscribers also hear of an object that leaves it.
        states = (change.object, change.before or change.object)
        buckets = {(by, key) for by in self._indexes for each in states for key in by(each)}
        for callback in [it for each in (None, *buckets) for it in self._subscribers.get(each, ())]:
            try:
                callback(change)
            except Exception:  # other resources share this informer, so it has to go on
                log.exception("A subscriber to %s failed", self.query.resource.plural)
        self._wake()

    def _wake(self) -> None:
        for event in self._waiters:
            event.set()


def _pause(state: tenacity.RetryCallState) -> float:
    """At least half of the backoff, on top of what the server has asked for."""
    asked = retry_after(state.outcome.result()) if state.outcome else 0
    return asked + _BACKOFF(state) * random.uniform(0.5, 1)


def _key(obj: Json) -> tuple[str | None, str]:
    return obj["metadata"].get("namespace"), name_of(obj)


async def until(condition: Callable[[], T | None], *informers: Informer) -> T:
    """Wait until `condition` gives a true value. It is tried whenever an informer changes."""
    changed = asyncio.Event()
    with ExitStack() as stack:
        for informer in informers:
            stack.enter_context(informer.waking(changed))
        while True:
            for informer in informers:
                if informer.failure:
                    raise informer.failure
            if value := condition():
                return value
            await changed.wait()
            changed.clear()


async def within(
    seconds: float, condition: Callable[[], T | None], *informers: Informer
) -> T | None:
    """Like `until`, but None after `seconds`."""
    try:
        async with asyncio.timeout(seconds):
            return await until(condition, *informers)
    except TimeoutError:
        return None
