"""Detects when the event loop was blocked.

An event that arrives during such a stall gets its timestamp late, so a sample that depends on that
timestamp must be discarded.
"""

import asyncio
import math
import time
from bisect import bisect
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import takewhile

from seatrial.runtime.tasks import background

_TICK_SECONDS = 0.02
_STALL_SECONDS = 0.05


class Stalls:
    def __init__(self) -> None:
        self._spans: deque[tuple[float, float]] = deque(maxlen=10_000)
        self._due = math.inf

    def lost_since(self, moment: float) -> float:
        """Return the seconds spent in stalls since `moment`, including one not yet recorded."""
        now = time.monotonic()
        lost = now - max(self._due, moment) if now - self._due > _STALL_SECONDS else 0
        recent = takewhile(lambda span: span[1] > moment, reversed(self._spans))
        return lost + sum(end - max(start, moment) for start, end in recent)

    async def delayed(self, stamps: Iterable[float]) -> bool:
        """Whether any timestamp was taken as a stall ended, and so may be late by its length."""
        await self.settled()
        return self.overlap(stamps)

    async def settled(self) -> None:
        """Let the detector record a stall that has just ended."""
        await asyncio.sleep(2 * _TICK_SECONDS)

    def overlap(self, stamps: Iterable[float]) -> bool:
        """Like `delayed`, for a caller that has already awaited `settled`."""
        for stamp in stamps:
            before = bisect(self._spans, stamp, key=lambda span: span[0])
            if before and stamp <= self._spans[before - 1][1] + _TICK_SECONDS:
                return True
        return False

    async def _detect(self) -> None:
        while True:
            due = self._due = time.monotonic() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)
            if (woke := time.monotonic()) - due > _STALL_SECONDS:
                self._spans.append((due, woke))


@asynccontextmanager
async def detecting_stalls() -> AsyncIterator[Stalls]:
    stalls = Stalls()
    async with background(stalls._detect()):
        yield stalls
