"""Slows a load of routes down when their admission gets slow.

An admission webhook may render every route on each write. Concurrent writes then queue up in it,
until they, and other people's, reach its timeout, which is 10 s by default.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from seatrial.ingress.pod.records import HeldBack, HoldReason, ms

_FAST_SECONDS, _SLOW_SECONDS, _VERY_SLOW_SECONDS = 0.5, 1.0, 2.5


class AdmissionWindow:
    """Limits the writes in flight. A slow write halves the limit, and a fast one adds one."""

    def __init__(self, largest: int, report: Callable[[HeldBack], None]) -> None:
        self._largest, self._report = largest, report
        # It starts at one, because the webhook may be slow from the routes that already exist.
        self._size, self._in_flight, self._slowest = 1, 0, _SLOW_SECONDS
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._freed:
            await self._freed.wait_for(lambda: self._in_flight < self._size)
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            async with self._freed:
                self._freed.notify(self._size - self._in_flight)

    async def adapt(self, seconds: float, *, retried: bool = False) -> None:
        """Call this inside a slot, with the time that its write's last attempt took."""
        if retried:
            self._size = 1
        elif seconds < _FAST_SECONDS:
            self._size = min(self._size + 1, self._largest)
        elif seconds > _SLOW_SECONDS:
            self._size = max(self._size // 2, 1)
        if seconds > self._slowest:
            self._slowest = seconds
            evidence = f"The API server took up to {seconds:.1f} s to admit a route."
            self._report(HeldBack(HoldReason.ADMISSION, evidence, ms(seconds)))
        if seconds > _VERY_SLOW_SECONDS:
            # Leave the webhook to other clients for half of the time.
            await asyncio.sleep(seconds)
