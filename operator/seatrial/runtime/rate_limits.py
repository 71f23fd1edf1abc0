"""Upper bounds on a rate, shared by several tasks."""

import asyncio
import time

_TIMER_SECONDS = 0.001  # the loop would round a shorter wait up to this


class RateLimiter:
    def __init__(self, per_second: float) -> None:
        self._spacing = 1 / per_second
        self._next = self._held_until = 0.0

    async def wait(self) -> None:
        """Turns that nobody took are not made up for, so there is never a burst."""
        while True:
            now = time.monotonic()
            due = max(self._next, self._held_until, now)
            self._next = due + self._spacing
            if due - now > _TIMER_SECONDS:
                await asyncio.sleep(due - now)
            if self._held_until <= due:
                return

    def pause(self, seconds: float) -> None:
        """Nobody gets a turn for that long, not even those who are already waiting."""
        self._held_until = max(self._held_until, time.monotonic() + seconds)


class LoopThrottle:
    """Lets tasks through in order, one to a turn of the event loop.

    A turn runs all that is ready. With a thousand resources in it, each of the several turns that
    a renewal of the Lease needs would take seconds. An idle loop turns in microseconds.
    """

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def wait(self) -> None:
        async with self._lock:
            await asyncio.sleep(0)
