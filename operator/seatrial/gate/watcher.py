"""What one stage watches, and how it waits for a change."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack, suppress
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
_VOUCH_SECONDS = 0.3


class Interrupted(Exception):
    """What a pass began from no longer holds, as after an edit, so it starts over."""


class Watcher:
    """A stage is interrupted only in `pause` and `check`: never between an intent and its act."""

    def __init__(self, subject: Subject[Any, Any], stack: AsyncExitStack, expiry: float) -> None:
        self._subject, self._stack, self._expiry = subject, stack, expiry
        self._changed = asyncio.Event()
        self._later: asyncio.TimerHandle | None = None
        self._mirrors: dict[Query | Resource, Mirror] = {}
        self._heard: set[Query] = set()
        self._facts: list[tuple[Mirror, Listener | None]] = []
        self._heeds_facts = True
        self._heeding = stack.enter_context(ExitStack())
        stack.callback(self._ignore_failures)  # a context for each would cost 3 kB a gate

    async def objects(
        self, query: Query, listener: Listener | None = None, *, label: Label | None = None
    ) -> Mirror:
        """As the runner. A listener hears first of what is there, and then of every change."""
        mirror = await self._open(query)
        for obj in mirror if listener else ():
            self._hear(listener, Change("ADDED", obj, time.monotonic()))
        if listener or query not in self._heard:
            self._heard.add(query)
            self._stack.enter_context(mirror.subscribed(partial(self._hear, listener), label=label))
        return mirror

    async def among(
        self, query: Query, label: Label, listener: Listener | None = None, *, linger: float = 0
    ) -> Mirror:
        """Of a watch that many gates share, it hears only the changes of those objects."""
        mirror, hear = await self._open(query, linger), partial(self._hear, listener)
        self._stack.enter_context(mirror.subscribed(hear, label=label))
        return mirror

    async def facts(self, source: Query | Resource, is_news: Listener | None = None) -> Mirror:
        """What every waiting gate watches alike: a cluster-scoped kind, or a namespace's objects.

        `is_news` spares it a wake-up for what concerns only others. It is not asked while the
        facts are unheeded, so it must keep no record of them.
        """
        self._facts.append((mirror := await self._open(source), is_news))
        if self._heeds_facts:
            self._heed(mirror, is_news)
        return mirror

    async def as_of(self, moment: float, query: Query) -> Mirror:
        """With all that happened until then, even if a shared watch had gone silent."""
        mirror = await self._open(query)
        while not mirror.vouches_for(moment):
            await self.pause(time.time() + _VOUCH_SECONDS)
        return mirror

    def heed_facts(self, *, wanted: bool) -> None:
        """Whether their changes wake it. If not, they cost it nothing, and still stay current."""
        if not wanted:
            self._heeding.close()
        elif not self._heeds_facts:
            for mirror, is_news in self._facts:
                self._heed(mirror, is_news)
            self.wake()  # for what it has missed
        self._heeds_facts = wanted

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

    async def _open(self, source: Query | Resource, linger: float = 0) -> Mirror:
        if source not in self._mirrors:
            owner, cluster = self._subject.owner, self._subject.cluster
            watch = (
                owner.watch_query(source, linger)
                if isinstance(source, Query)
                else cluster.watch(source)
            )
            mirror = self._mirrors[source] = await self._stack.enter_async_context(watch)
            mirror.on_failure.add(self.wake)
        return self._mirrors[source]

    def _ignore_failures(self) -> None:
        for mirror in self._mirrors.values():
            mirror.on_failure.discard(self.wake)

    def _heed(self, mirror: Mirror, is_news: Listener | None) -> None:
        self._heeding.enter_context(mirror.subscribed(partial(self._hear, is_news)))

    def _hear(self, listener: Listener | None, change: Change) -> None:
        if listener is None or listener(change):
            self.wake()


def deadline_after(start: datetime, timeout: float) -> float:
    """By the time of day, to hold across restarts. A start is rounded down by up to 1 s."""
    return start.timestamp() + 1 + timeout


def next_look(deadline: float) -> float:
    """When to ask `has_seen_out` again."""
    return deadline if time.time() < deadline else time.time() + _CATCH_UP_SECONDS
