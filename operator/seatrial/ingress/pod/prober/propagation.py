"""Polls the ingress controller's replicas to find out when each begins to serve a route change."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from seatrial.ingress.pod.config import ProberConfig, Replica, checks_per_second
from seatrial.ingress.pod.prober.http_request import (
    PROBER_EXHAUSTED,
    ROTATED,
    SERVED,
    UPDATED,
    is_http,
    send_request,
)
from seatrial.ingress.pod.records import NotServed
from seatrial.ingress.pod.routes import STEADY, load_route
from seatrial.runtime.rate_limits import RateLimiter
from seatrial.runtime.tasks import gather_limited

_POLL_SECONDS = 0.01
# The polling interval grows to this share of the time waited, so that a long wait sends few
# requests.
_POLL_SHARE = 0.005
# A change counts as served after this many good responses in a row, because a proxy's old and new
# workers overlap. Behind a load balancer, 20 in a row miss one stale replica of five only once in a
# hundred times.
_CONFIRMATIONS, _BALANCED_CONFIRMATIONS = 3, 20
_CONFIRM_SECONDS = 0.02
_CHECKS_AT_ONCE = 16
_MAX_NAMED = 5
_SUCCESS_RESULTS = (SERVED, UPDATED, ROTATED)


@dataclass(frozen=True)
class Unserved:
    """A route that a replica did not serve, and what the replica answered instead."""

    replica: str
    route: str
    answer: str


@dataclass
class PollResult:
    """The outcome of polling one replica for a change to one route."""

    not_before: float
    """When the last request was sent that did not yet see the change."""
    at: float | None = None
    """When the first of the confirming responses arrived. None if the change was never served."""
    missing: Unserved | None = None
    errors: Counter[str] = field(default_factory=Counter)
    """Counts of the responses that matched neither the old route nor the new one."""
    first_error: float = math.inf


class RouteChecker:
    """Sends the requests that check routes, all under one rate limit."""

    def __init__(self, config: ProberConfig) -> None:
        self._config = config
        self._pace = RateLimiter(checks_per_second(config.writes_per_second))
        self.last_miss = -math.inf
        """When a request was last sent that found a route unserved."""

    async def send_request(self, replica: Replica, route: str) -> str:
        await self._pace.wait()
        return await send_request(self._config.routes, replica, route)

    async def absent_answer(self, replica: Replica) -> str:
        """Return the replica's response for a route that does not exist.

        Requests for the steady route surround the check, so that a brief outage is not mistaken for
        that response.
        """
        deadline = time.monotonic() + self._config.serve_timeout
        while True:
            routes = (STEADY, "never-created", "never-created", STEADY)
            before, answer, again, after = [
                await self.send_request(replica, route) for route in routes
            ]
            if (before == after == SERVED and answer == again) or time.monotonic() > deadline:
                return answer
            await asyncio.sleep(10 * _POLL_SECONDS)

    async def poll(
        self, replica: Replica, route: str, since: float, old: str = "", new: str = SERVED
    ) -> PollResult:
        """Request the route until the replica keeps answering `new`, or the timeout runs out."""
        result, good = PollResult(since), list[float]()
        while len(good) < (
            _BALANCED_CONFIRMATIONS if self._config.via_load_balancer else _CONFIRMATIONS
        ):
            if good:
                await asyncio.sleep(_CONFIRM_SECONDS)
            await self._pace.wait()
            sent = time.monotonic()
            answer = await send_request(self._config.routes, replica, route)
            if answer == new:
                good.append(time.monotonic())
                continue
            good.clear()
            result.not_before = self.last_miss = sent
            if answer not in (old, PROBER_EXHAUSTED):
                result.errors[answer] += 1
                result.first_error = min(result.first_error, sent)
            # Compare the time of sending, so that a prober that stalled sends one more request.
            if sent > since + self._config.serve_timeout:
                result.missing = Unserved(replica.name, route, answer)
                return result
            due = sent + max(_POLL_SECONDS, _POLL_SHARE * (sent - since))
            await asyncio.sleep(due - time.monotonic())
        result.at = good[0]
        return result

    async def await_all(
        self, routes: Sequence[str], replicas: Sequence[Replica], since: float
    ) -> float | list[Unserved]:
        """Return the time at which all replicas served all routes, or else the routes still
        unserved.

        Checking every route takes a while, which must not count against the controller. So the
        result is the time at which the newest route was served, unless the scan of the others finds
        one missing. That one is polled at once, while the scan goes on.
        """
        newest = await asyncio.gather(*(self.poll(one, routes[-1], since) for one in replicas))
        missing: list[Unserved] = []
        if timed_out := unserved(newest):
            # Skip replicas that do not respond at all: each of their routes would cost a timeout.
            responding = {one.replica for one in timed_out if is_http(one.answer)}
            others = [
                (route, one) for one in replicas if one.name in responding for route in routes[:-1]
            ]
            await self._check(others, missing)
            return [*missing, *timed_out]
        done = max(poll.at or since for poll in newest)
        deadline = math.inf
        by_name = {replica.name: replica for replica in replicas}

        async def scan() -> None:
            nonlocal deadline
            for replica in replicas:
                await self._check([(route, replica) for route in routes], missing)
            deadline = time.monotonic() + self._config.serve_timeout

        async with asyncio.TaskGroup() as tasks:
            scanning = tasks.create_task(scan())
            while not scanning.done() or (missing and time.monotonic() < deadline):
                await asyncio.sleep(max(_POLL_SECONDS, _POLL_SHARE * (time.monotonic() - since)))
                if again := [(one.route, by_name[one.replica]) for one in missing]:
                    missing.clear()
                    await self._check(again, missing)
                    done = time.monotonic()
        return missing or done

    async def _check(self, wanted: Sequence[tuple[str, Replica]], missing: list[Unserved]) -> None:
        """Request each route from its replica, and append each failure to `missing` at once."""

        async def check(item: tuple[str, Replica]) -> None:
            route, replica = item
            sent, answer = time.monotonic(), await self.send_request(replica, route)
            # A connection error says nothing about this route, so try once more.
            if not is_http(answer):
                sent, answer = time.monotonic(), await self.send_request(replica, route)
            if answer != SERVED:
                self.last_miss = max(self.last_miss, sent)
                missing.append(Unserved(replica.name, route, answer))

        await gather_limited(check, wanted, at_once=_CHECKS_AT_ONCE)


def routes_with_backend(config: ProberConfig, size: int) -> list[str]:
    """Return those of the first `size` routes that have a backend.

    The last route always has one, so that the prober can tell when the controller has loaded them
    all.
    """
    first = size - 1 if config.routes.service_mode == "Missing" else 0
    return [load_route(number) for number in range(first, size)]


def unserved(polls: Sequence[PollResult]) -> list[Unserved]:
    return [poll.missing for poll in polls if poll.missing]


def summarise(missing: Sequence[Unserved]) -> NotServed:
    routes = list(dict.fromkeys(one.route for one in missing))
    return NotServed(
        len(routes), routes[:_MAX_NAMED], dict(Counter(one.replica for one in missing))
    )


def describe(missing: Sequence[Unserved]) -> str:
    """Return text such as `proxy-1 answers Http404 for the route load-7 and 2 more`."""
    by_replica: dict[str, list[Unserved]] = {}
    for one in missing:
        by_replica.setdefault(one.replica, []).append(one)
    parts = [
        f"{name} answers {first.answer if first.answer not in _SUCCESS_RESULTS else 'as before'}"
        f" for the route {first.route}" + (f" and {len(rest):,} more" if rest else "")
        for name, (first, *rest) in sorted(by_replica.items())[:_MAX_NAMED]
    ]
    others = len(by_replica) - len(parts)
    return "; ".join([*parts, f"{others} more replicas are affected"] if others else parts)
