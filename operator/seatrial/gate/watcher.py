"""What one stage watches, and how it waits for a change."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from datetime import datetime
from functools import partial
from typing import Any

from seatrial.kube.client import Query
from seatrial.kube.errors import UnknownKind
from seatrial.kube.mirror import Change, Label, Mirror
from seatrial.kube.resources import Resource
from seatrial.runtime.subject import Subject

Listener = Callable[[Change], bool]
"""Hears of each change, and says whether it concerns this gate."""

_CATCH_UP_SECONDS = 1
_LATER_SECONDS = 10


class Interrupted(Exception):
    """What a pass began from no longer holds, as after an edit, so it starts over."""


class Watcher:
    """A stage is interrupted only in `pause` and `check`: never between an intent and its act."""

    def __init__(self, subject: Subject[Any, Any], stack: AsyncExitStack, expiry: float) -> None:
        self._subject, self._stack, self._expiry = subject, stack, expiry
        self._changed = asyncio.Event()
        self._later: asyncio.TimerHandle | None = None
        self._mirrors: dict[Query | Resource, Mirror] = {}

    async def objects(
        self, query: Query, listener: Listener | None = None, *, label: Label | None = None
    ) -> Mirror:
        """As the runner. A listener or a label spares gates a wake-up for each other's objects."""
        opening = partial(self._subject.owner.watch_query, query)
        return await self._open(query, opening, listener, label)

    async def facts(self, resource: Resource, listener: Listener | None = None) -> Mirror:
        """The operator's shared watch of a cluster-scoped kind."""
        return await self._open(resource, lambda: self._subject.cluster.watch(resource), listener)

    def wake(self) -> None:
        self._changed.set()

    def wake_later(self) -> None:
        """For news that is only shown, so that much of it makes one write."""
        if self._later is None:
            self._later = asyncio.get_running_loop().call_later(_LATER_SECONDS, self.wake)

    async def pause(self, deadline: float = math.inf) -> None:
        """Returns when something has changed, or at that time of day at the latest."""
        self._check_mirrors()
        await asyncio.sleep(0)  # a gate that wakes itself must not keep the event loop
        end = min(deadline, self._expiry)
        with self._subject.waking(self._changed), suppress(TimeoutError):
            async with asyncio.timeout(None if end == math.inf else end - time.time()):
                await self._changed.wait()
        self._changed.clear()
        if self._later:
            self._later.cancel()
            self._later = None
        self.check()

    def check(self) -> None:
        """Raises unless what the pass began from still holds. Call it before a lasting act."""
        if self._subject.changed.is_set() or time.time() >= self._expiry:
            raise Interrupted
        self._check_mirrors()

    def has_seen_out(self, deadline: float) -> bool:
        """Whether it has passed with every watch working. A blind one is no ground to give up."""
        if (overdue := time.time() - deadline) < 0:
            return False
        moment = time.monotonic() - overdue
        doubtful = [each for each in self._mirrors.values() if not each.vouches_for(moment)]
        return not doubtful

    def _check_mirrors(self) -> None:
        for mirror in self._mirrors.values():
            if isinstance(mirror.failure, UnknownKind):
                raise Interrupted  # its CRD has gone, and the next pass says whose kind that is
            if mirror.failure:
                raise mirror.failure

    async def _open(
        self,
        key: Query | Resource,
        opening: Callable[[], AbstractAsyncContextManager[Mirror]],
        listener: Listener | None,
        label: Label | None = None,
    ) -> Mirror:
        if listener is None and key in self._mirrors:
            return self._mirrors[key]
        mirror = self._mirrors[key] = await self._stack.enter_async_context(opening())

        def hear(change: Change) -> None:
            if listener is None or listener(change):
                self.wake()

        for obj in mirror if listener else ():
            hear(Change("ADDED", obj, time.monotonic()))
        self._stack.enter_context(mirror.subscribed(hear, on_failure=self.wake, label=label))
        return mirror


def deadline_after(start: datetime, timeout: float) -> float:
    """By the time of day, to hold across restarts. A start is rounded down by up to 1 s."""
    return start.timestamp() + 1 + timeout


def next_look(deadline: float) -> float:
    """When to ask `has_seen_out` again."""
    return deadline if time.time() < deadline else time.time() + _CATCH_UP_SECONDS
