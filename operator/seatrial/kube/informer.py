"""A local copy of some objects, kept current by a watch that resumes itself.

Each change is stamped with the monotonic clock as it arrives, before any queue. The informer also
knows when it was blind, because a stamp taken after a gap says nothing about when things happened.
"""

import asyncio
import json
import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from prometheus_client import Counter

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import Expired, KubeError, NoLogin, Refused, Unavailable, error_from
from seatrial.kube.index import Index, KeysOf
from seatrial.kube.objects import name_of, uid_of
from seatrial.model.base import Json

log = logging.getLogger(__name__)
T = TypeVar("T")
Bucket = tuple[KeysOf, Hashable]
"""The objects that an index files under one key."""

BREAKS = Counter("seatrial_watch_breaks", "Watches that broke and were resumed.", ["resource"])

# Short enough that a silent connection is noticed well before any sample times out.
_WATCH_SECONDS = (70, 90)
# A watch that the server ended on time is renewed, as a rule so fast that no stamp is late.
_SEAMLESS_SECONDS = 0.05
_CATCH_UP_SECONDS = 0.1
_REPLAY_SECONDS = 0.5  # a watch never says that it has caught up
_MAX_BACKOFF_SECONDS = 10


@dataclass(frozen=True)
class Change:
    type: Literal["ADDED", "MODIFIED", "DELETED"]
    object: Json
    at: float
    """When it arrived, by `time.monotonic`."""
    before: Json | None = None
    """What the informer held under that name until then."""


class Informer:
    def __init__(self, client: Client, query: Query) -> None:
        self.query = query
        self.failure: BaseException | None = None
        """What stopped the informer for good, such as a missing right."""
        self.on_failure: set[Callable[[], None]] = set()
        """Called back then. Whoever adds one discards it."""
        self.synced = False
        self.listings = 0
        """Between two of these, an object may have come and gone unseen."""
        self._client = client
        self._objects: dict[tuple[str | None, str], Json] = {}
        self._indexes: dict[KeysOf, Index] = {}
        self._version: str | None = None
        self._unbroken_since = math.inf
        self._opened_at = -math.inf
        self._whole_until = -math.inf
        self._term: asyncio.Timeout | None = None
        """Ends the open watch early."""
        self._slow_renewals: deque[float] = deque(maxlen=100)
        self._subscribers: dict[Bucket | None, list[Callable[[Change], None]]] = {}
        self._waiters: list[asyncio.Event] = []

    def __iter__(self) -> Iterator[Json]:
        return iter(self._objects.values())

    def get(self, name: str, namespace: str | None = None) -> Json | None:
        return self._objects.get((namespace or self.query.namespace, name))

    def index(self, keys_of: KeysOf) -> Index:
        """Kept current from the first call on, for all who pass the same function."""
        if keys_of not in self._indexes:
            self._indexes[keys_of] = Index(keys_of, self)
        return self._indexes[keys_of]

    @property
    def version(self) -> str:
        """The resource version up to which it has every change. Empty while it lists."""
        return self._version or ""

    @property
    def live(self) -> bool:
        return self._unbroken_since != math.inf

    def unbroken_since(self, moment: float) -> bool:
        return self._unbroken_since <= moment

    def is_current_as_of(self, moment: float) -> bool:
        """Whether it has all that happened until then. If not, ask again shortly.

        A connection may have gone silent unnoticed, so only a later watch counts, and an earlier
        one is renewed. Each gets the time to catch up first, however many ask.
        """
        if self.live and self._opened_at <= time.monotonic() - _REPLAY_SECONDS:
            self._whole_until = max(self._whole_until, self._opened_at)
            if self._whole_until < moment and self._term:
                self._term.reschedule(0)
                self._term = None
        return self.live and moment <= self._whole_until

    def delayed(self, stamps: Iterable[float]) -> bool:
        """Whether any stamp may be of a change that waited for a slow renewal of the watch."""
        return any(
            0 <= stamp - end <= _CATCH_UP_SECONDS for stamp in stamps for end in self._slow_renewals
        )

    @contextmanager
    def subscribed(
        self, callback: Callable[[Change], None], bucket: Bucket | None = None
    ) -> Iterator[None]:
        """Call back at once on each change, or on those of the objects in a bucket. Be quick."""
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
        """Keep the copy current until cancelled, or until the server refuses."""
        try:
            await self._follow()
        except Exception as problem:
            self.failure = problem
            self._unbroken_since = math.inf
            self._wake()
            for callback in self.on_failure:
                callback()

    async def _follow(self) -> None:
        backoff = 0.1
        while True:
            began, asked = time.monotonic(), 0.0
            try:
                if self._version is None:
                    await self._list()
                await self._watch()
                continue
            except Expired as problem:
                self._version = None
                self._note_break(problem)
            except (Unavailable, NoLogin) as problem:
                if not self.synced:
                    raise  # the list has had its retries
                self._note_break(problem)
                asked = problem.retry_after if isinstance(problem, Unavailable) else 0
            lasted = time.monotonic() - began > _MAX_BACKOFF_SECONDS
            backoff = 0.1 if lasted else min(backoff * 2, _MAX_BACKOFF_SECONDS)
            await asyncio.sleep(asked + random.uniform(backoff / 2, backoff))

    def _note_break(self, problem: KubeError) -> None:
        self._unbroken_since = math.inf
        BREAKS.labels(self.query.resource.plural).inc()
        log.info("The watch of %s broke and will resume: %s", self.query.resource.plural, problem)

    async def _list(self) -> None:
        """Read everything, and report the difference, including what was deleted meanwhile."""
        # A name that nothing has gives the current version for the price of one lookup.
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
        self.synced, self._whole_until = True, asked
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
            term = asyncio.timeout(None)
            try:
                async with term as self._term:
                    async for line in lines:
                        self._receive(line, time.monotonic())
            except TimeoutError:
                if term.expired():
                    return
                raise
            finally:
                self._term = None
        if time.monotonic() - asked < seconds - 1:
            raise Unavailable("the server ended the watch early")

    def _receive(self, line: bytes, at: float) -> None:
        event = parse_event(line)
        obj = event["object"]
        if event["type"] == "ERROR":
            problem = error_from(obj.get("code", 500), json.dumps(obj))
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
            except Exception:  # other resources share this informer, and must not suffer
                log.exception("A subscriber to %s failed", self.query.resource.plural)
        self._wake()

    def _wake(self) -> None:
        for event in self._waiters:
            event.set()


def parse_event(line: bytes) -> Json:
    try:
        event: Json = json.loads(line)
    except ValueError:
        raise Unavailable("the watch was cut in mid-event") from None
    return event


def _key(obj: Json) -> tuple[str | None, str]:
    return obj["metadata"].get("namespace"), name_of(obj)


async def until(condition: Callable[[], T | None], *informers: Informer) -> T:
    """The first true value of `condition`, which is tried whenever one of the informers changes."""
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
