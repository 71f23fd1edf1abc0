"""Sends a scale test's background traffic, which shows whether route changes disturb other routes.

The requests go to one route that never changes. They follow a fixed schedule and never wait for
each other, so a stalled controller fails as many of them as it would for real clients.
"""

import asyncio
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable

from seatrial.ingress.pod.config import ProberConfig, Replica
from seatrial.ingress.pod.prober.backend_monitor import BackendMonitor
from seatrial.ingress.pod.prober.http_request import (
    PROBER_EXHAUSTED,
    SERVED,
    is_distorted,
    send_request,
)
from seatrial.ingress.pod.records import (
    TIMEOUT,
    ProberStopped,
    StopReason,
    TrafficCounts,
    bucket_ms,
    ms,
)
from seatrial.ingress.pod.routes import STEADY
from seatrial.runtime.stalls import Stalls

_MAX_LATE_SECONDS = 0.25
_REPORT_SECONDS = 2
# The run stops once half of a replica's latest requests have failed.
_GUARD_SECONDS = 10
_GUARD_MIN_REQUESTS = 6


class SteadyTraffic:
    def __init__(
        self,
        config: ProberConfig,
        stalls: Stalls,
        backend: BackendMonitor,
        report: Callable[[TrafficCounts], None],
    ) -> None:
        self._backend = backend
        self._config, self._stalls, self._report = config, stalls, report
        self._counts = TrafficCounts()
        self._stopping = False
        share = config.requests_per_second * _GUARD_SECONDS // len(config.replicas)
        self._window = max(share, _GUARD_MIN_REQUESTS)
        self._latest = {each: deque[str](maxlen=self._window) for each in config.replicas}
        self._last_good: dict[Replica, float] = {}

    async def run(self) -> None:
        """Send requests until `stop` is called, and wait for the last ones.

        Raise ProberStopped, in a group, if too many fail.
        """
        rate, began = self._config.requests_per_second, time.monotonic()
        async with asyncio.TaskGroup() as requests:
            for number, replica in enumerate(itertools.cycle(self._config.replicas)):
                due = began + number / rate
                await asyncio.sleep(due - time.monotonic())
                if self._stopping:
                    return
                if time.monotonic() - due > _MAX_LATE_SECONDS:
                    # The prober is late. Skip the request, because catching up would send a burst.
                    self._counts.skipped += 1
                else:
                    requests.create_task(self._request(replica))
                if (number + 1) % (rate * _REPORT_SECONDS) == 0:
                    self.flush()

    def stop(self) -> None:
        self._stopping = True

    def add(self, counts: TrafficCounts) -> None:
        self._counts.add(counts)

    def flush(self) -> None:
        """Report the counts since the last flush."""
        counts, self._counts = self._counts, TrafficCounts()
        if counts != TrafficCounts():
            self._report(counts)

    async def _request(self, replica: Replica) -> None:
        sent = time.monotonic()
        self._last_good.setdefault(replica, sent)
        answer = await send_request(self._config.routes, replica, STEADY)
        ended = time.monotonic()
        is_unreliable = is_distorted(self._stalls, sent, ended - sent)
        if answer == PROBER_EXHAUSTED or (answer == TIMEOUT and is_unreliable):
            self._counts.skipped += 1
            return
        if self._backend.excuses(answer, sent):
            self._counts.excused += 1
            return
        since, one = self._last_good[replica], count_request(replica, answer, sent)
        lost = self._stalls.lost_since(since) + self._backend.stalled_seconds(since)
        one.longest_gap_ms = ms(max(ended - since - lost, 0))
        if answer == SERVED:
            self._last_good[replica] = ended
            is_unreliable = is_unreliable or self._backend.stalled_seconds(sent) > 0
            one.latencies_ms = {} if is_unreliable else {bucket_ms(ended - sent): 1}
        self.add(one)
        if self._config.stop_on_failing_traffic:
            self._guard(replica, answer)

    def _guard(self, replica: Replica, answer: str) -> None:
        latest = self._latest[replica]
        latest.append(answer)
        if answer == SERVED:
            return
        causes = Counter(each for each in latest if each != SERVED)
        if causes.total() * 2 >= self._window:
            raise ProberStopped(
                StopReason.TRAFFIC_FAILING,
                f"{causes.total()} of the last {len(latest)} requests to {replica.name} failed,"
                f" most with {causes.most_common(1)[0][0]}.",
            )


def count_request(replica: Replica, answer: str, sent: float) -> TrafficCounts:
    """Return the counts for a single request with this result."""
    if answer == SERVED:
        return TrafficCounts(requests=1)
    return TrafficCounts(
        requests=1,
        by_cause={answer: 1},
        by_replica={replica.name: 1},
        failed_at=[(replica.name, round(sent, 3))],
    )
