"""Steady traffic: requests on a fixed schedule, none of which waits for another."""

import asyncio
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable

from seatrial.ingress.pod.orders import Orders, Replica
from seatrial.ingress.pod.prober.asking import OWN_FAULT, SERVED, ask, spoilt
from seatrial.ingress.pod.records import TIMEOUT, Stop, Stopped, Tally, bucket_ms, ms
from seatrial.ingress.pod.routes import STEADY
from seatrial.runtime.stalls import Stalls

_MAX_LATE_SECONDS = 0.25
_TALLY_SECONDS = 2
# The run stops once half of a replica's latest requests have failed.
_GUARD_SECONDS = 10
_GUARD_MIN_REQUESTS = 6


class SteadyTraffic:
    def __init__(self, orders: Orders, stalls: Stalls, report: Callable[[Tally], None]) -> None:
        self._orders, self._stalls, self._report = orders, stalls, report
        self._tally = Tally()
        self._stopping = False
        share = orders.requests_per_second * _GUARD_SECONDS // len(orders.replicas)
        self._window = max(share, _GUARD_MIN_REQUESTS)
        self._latest = {each: deque[str](maxlen=self._window) for each in orders.replicas}
        self._last_good: dict[Replica, float] = {}

    async def run(self) -> None:
        """Until `stop`, and then until every request has ended. Raises Stopped at the guard."""
        rate, began = self._orders.requests_per_second, time.monotonic()
        async with asyncio.TaskGroup() as requests:
            for number, replica in enumerate(itertools.cycle(self._orders.replicas)):
                due = began + number / rate
                await asyncio.sleep(due - time.monotonic())
                if self._stopping:
                    return
                if time.monotonic() - due > _MAX_LATE_SECONDS:
                    self._tally.skipped += 1  # catching up would be a burst
                else:
                    requests.create_task(self._request(replica))
                if (number + 1) % (rate * _TALLY_SECONDS) == 0:
                    self.flush()

    def stop(self) -> None:
        self._stopping = True

    def add(self, tally: Tally) -> None:
        self._tally.add(tally)

    def flush(self) -> None:
        tally, self._tally = self._tally, Tally()
        if tally != Tally():
            self._report(tally)

    async def _request(self, replica: Replica) -> None:
        sent = time.monotonic()
        self._last_good.setdefault(replica, sent)
        answer = await ask(self._orders.routes, replica, STEADY)
        ended = time.monotonic()
        mistimed = spoilt(self._stalls, sent, ended - sent)
        if answer == OWN_FAULT or (answer == TIMEOUT and mistimed):
            self._tally.skipped += 1
            return
        since, one = self._last_good[replica], judged(replica, answer)
        one.longest_gap_ms = ms(ended - since - self._stalls.lost_since(since))
        if answer == SERVED:
            self._last_good[replica] = ended
            one.latencies_ms = {} if mistimed else {bucket_ms(ended - sent): 1}
        self.add(one)
        if self._orders.stop_on_failing_traffic:
            self._guard(replica, answer)

    def _guard(self, replica: Replica, answer: str) -> None:
        latest = self._latest[replica]
        latest.append(answer)
        if answer == SERVED:
            return
        causes = Counter(each for each in latest if each != SERVED)
        if causes.total() * 2 >= self._window:
            raise Stopped(
                Stop.TRAFFIC_FAILING,
                f"{causes.total()} of the last {len(latest)} requests to {replica.name} failed,"
                f" most with {causes.most_common(1)[0][0]}.",
            )


def judged(replica: Replica, answer: str) -> Tally:
    if answer == SERVED:
        return Tally(requests=1)
    return Tally(requests=1, by_cause={answer: 1}, by_replica={replica.name: 1})
