"""Limits on how fast concurrent tasks may proceed."""

import asyncio
import time

_TIMER_SECONDS = 0.001  # The event loop would round a shorter sleep up to this.


class RateLimiter:
    """Spaces its callers evenly. Unused capacity is not saved up, so there is never a burst."""

    def __init__(self, per_second: float) -> None:
        self._spacing = 1 / per_second
        self._next = self._paused_until = 0.0

    async def wait(self) -> None:
        while True:
            now = time.monotonic()
            due = max(self._next, self._paused_until, now)
            self._next = due + self._spacing
            if due - now > _TIMER_SECONDS:
                await asyncio.sleep(due - now)
            if self._paused_until <= due:
                return

    def pause(self, seconds: float) -> None:
        """Let no caller proceed for that long, including those that are already waiting."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)


class LoopThrottle:
    """Lets one waiting task proceed in each iteration of the event loop, in order of arrival.

    An iteration runs every task that is ready. With a thousand resources ready at once it would
    take seconds, and a renewal of the Lease needs several iterations. When the loop is idle, the
    wait takes microseconds.
    """

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def wait(self) -> None:
        async with self._lock:
            await asyncio.sleep(0)
