"""Notices when the test's own backend stalls, so that this is not held against the controller.

The prober keeps sending requests straight to the backend. A NetworkPolicy may block those, so their
failure counts only after one has succeeded, and only while none gets through the controller either.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.prober.http_request import PROBER_EXHAUSTED, SERVED, send_request
from seatrial.ingress.pod.records import (
    NO_UPSTREAM,
    BackendStalled,
    ProberStopped,
    StopReason,
    ms,
)
from seatrial.ingress.pod.routes import STEADY
from seatrial.runtime.stalls import Stalls

_INTERVAL_SECONDS = 0.2
_STALL_SECONDS = 0.5
# This is less than a WebSocket waits before it counts as dropped.
_GIVE_UP_SECONDS = 20


class BackendMonitor:
    def __init__(
        self, config: ProberConfig, stalls: Stalls, report: Callable[[BackendStalled], None]
    ) -> None:
        self._config, self._stalls, self._report = config, stalls, report
        self._is_reachable = False
        self._asked: float | None = None
        """When the oldest request was sent that the backend has yet to answer."""
        self._spans: deque[tuple[float, float]] = deque(maxlen=100)

    async def run(self) -> None:
        """Run until cancelled. Raise ProberStopped if the backend stays silent."""
        while True:
            await self.check()
            if (since := self._stalled_since()) and time.monotonic() - since > _GIVE_UP_SECONDS:
                backend = self._config.backend
                raise ProberStopped(
                    StopReason.BACKEND_UNREACHABLE,
                    f"The test's own backend, at {backend.address} port {backend.port}, has not"
                    f" answered for {_GIVE_UP_SECONDS} s.",
                )
            await asyncio.sleep(_INTERVAL_SECONDS)

    async def check(self) -> bool:
        """Send one request. Return False if the backend used to answer, and does not now."""
        self._asked = self._asked or time.monotonic()
        plain = replace(self._config.routes, tls=False)
        answer = await send_request(plain, self._config.backend, STEADY)
        if answer in (SERVED, PROBER_EXHAUSTED):
            self._end_stall()
            self._is_reachable = answer == SERVED
        return answer == SERVED or not self._is_reachable

    def stalled_seconds(self, since: float) -> float:
        """Return for how long the backend has stalled since that time, up to now."""
        ongoing = [(began, time.monotonic())] if (began := self._stalled_since()) else []
        return sum(max(end - max(start, since), 0) for start, end in [*self._spans, *ongoing])

    def excuses(self, answer: str, sent: float) -> bool:
        """Whether a request through the controller, which just ended, failed for the backend."""
        if answer == SERVED and (since := self._stalled_since()) and sent > since:
            # Either the stall is over, or only the direct requests are blocked.
            self._end_stall()
            self._is_reachable = False
        return answer in NO_UPSTREAM and self.stalled_seconds(sent) > (time.monotonic() - sent) / 2

    def _stalled_since(self) -> float | None:
        if not self._is_reachable or not (asked := self._asked):
            return None
        # A stall of the prober delays the answer too.
        waited = time.monotonic() - asked - self._stalls.lost_since(asked)
        return asked if waited > _STALL_SECONDS else None

    def _end_stall(self) -> None:
        if since := self._stalled_since():
            self._spans.append((since, now := time.monotonic()))
            self._report(BackendStalled(ms(now - since)))
        self._asked = None
