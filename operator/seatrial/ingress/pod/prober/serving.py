"""Finding out when each replica begins to serve a change."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from seatrial.ingress.pod.orders import Orders, Replica, checks_per_second
from seatrial.ingress.pod.prober.asking import OWN_FAULT, SERVED, UPDATED, ask, is_http
from seatrial.ingress.pod.records import NotServed
from seatrial.ingress.pod.routes import STEADY, load_route
from seatrial.runtime.rate_limits import RateLimiter
from seatrial.runtime.tasks import gather_limited

_POLL_SECONDS = 0.01
_POLL_SHARE = 0.005  # of the time waited so far, so that a long wait is not a flood
# Old and new workers overlap, so one good answer proves little. Behind a load balancer, 20 in a
# row miss one stale replica of five once in a hundred times.
_CONFIRMATIONS, _BALANCED_CONFIRMATIONS = 3, 20
_CONFIRM_SECONDS = 0.02
_CHECKS_AT_ONCE = 16
_MAX_NAMED = 5
_AS_BEFORE = (SERVED, UPDATED)


@dataclass(frozen=True)
class Unserved:
    replica: str
    route: str
    answer: str


@dataclass
class Poll:
    """How one replica came to give a new answer for one route."""

    not_before: float
    """When it was last asked in vain."""
    at: float | None = None
    """When it first gave the answer that it then kept giving."""
    missing: Unserved | None = None
    errors: Counter[str] = field(default_factory=Counter)
    """Answers that were neither the old nor the new one."""
    first_error: float = math.inf


class Checker:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._pace = RateLimiter(checks_per_second(orders.writes_per_second))
        self.last_miss = -math.inf
        """When a request was last sent that found a route unserved."""

    async def ask(self, replica: Replica, route: str) -> str:
        await self._pace.wait()
        return await ask(self._orders.routes, replica, route)

    async def absent_answer(self, replica: Replica) -> str:
        """What it says to a route that does not exist, at a time when it serves one that does."""
        deadline = time.monotonic() + self._orders.patience
        while True:
            routes = (STEADY, "never-created", "never-created", STEADY)
            before, answer, again, after = [await self.ask(replica, route) for route in routes]
            if (before == after == SERVED and answer == again) or time.monotonic() > deadline:
                return answer
            await asyncio.sleep(10 * _POLL_SECONDS)

    async def poll(
        self, replica: Replica, route: str, since: float, old: str = "", new: str = SERVED
    ) -> Poll:
        result, good = Poll(since), list[float]()
        while len(good) < (_BALANCED_CONFIRMATIONS if self._orders.balanced else _CONFIRMATIONS):
            if good:
                await asyncio.sleep(_CONFIRM_SECONDS)
            await self._pace.wait()
            asked = time.monotonic()
            answer = await ask(self._orders.routes, replica, route)
            if answer == new:
                good.append(time.monotonic())
                continue
            good.clear()
            result.not_before = self.last_miss = asked
            if answer not in (old, OWN_FAULT):
                result.errors[answer] += 1
                result.first_error = min(result.first_error, asked)
            if asked > since + self._orders.patience:  # so a stalled prober looks once more
                result.missing = Unserved(replica.name, route, answer)
                return result
            due = asked + max(_POLL_SECONDS, _POLL_SHARE * (asked - since))
            await asyncio.sleep(due - time.monotonic())
        result.at = good[0]
        return result

    async def await_all(
        self, routes: Sequence[str], replicas: Sequence[Replica], since: float
    ) -> float | list[Unserved]:
        """When the replicas all served every route, or what was still unserved in the end.

        Asking for all takes a while, which is not the controller's time. So the time is that of
        the last route, unless another is then found missing. That one is asked again at once, while
        the scan goes on.
        """
        newest = await asyncio.gather(*(self.poll(one, routes[-1], since) for one in replicas))
        missing: list[Unserved] = []
        if gave_up := unserved(newest):
            # One that does not even answer would take a timeout for each route.
            speaking = {one.replica for one in gave_up if is_http(one.answer)}
            asked = [
                (route, one) for one in replicas if one.name in speaking for route in routes[:-1]
            ]
            await self._check(asked, missing)
            return [*missing, *gave_up]
        done = max(poll.at or since for poll in newest)
        deadline = math.inf
        by_name = {replica.name: replica for replica in replicas}

        async def scan() -> None:
            nonlocal deadline
            for replica in replicas:
                await self._check([(route, replica) for route in routes], missing)
            deadline = time.monotonic() + self._orders.patience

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
        """Adds to `missing` as it goes."""

        async def check(item: tuple[str, Replica]) -> None:
            route, replica = item
            asked, answer = time.monotonic(), await self.ask(replica, route)
            if not is_http(answer):  # that says nothing about this route
                asked, answer = time.monotonic(), await self.ask(replica, route)
            if answer != SERVED:
                self.last_miss = max(self.last_miss, asked)
                missing.append(Unserved(replica.name, route, answer))

        await gather_limited(check, wanted, at_once=_CHECKS_AT_ONCE)


def servable(orders: Orders, size: int) -> list[str]:
    """Of that many routes, those with a backend. The last always has one, and so marks the end."""
    first = size - 1 if orders.routes.backends == "Missing" else 0
    return [load_route(number) for number in range(first, size)]


def unserved(polls: Sequence[Poll]) -> list[Unserved]:
    return [poll.missing for poll in polls if poll.missing]


def summarise(missing: Sequence[Unserved]) -> NotServed:
    routes = list(dict.fromkeys(one.route for one in missing))
    return NotServed(
        len(routes), routes[:_MAX_NAMED], dict(Counter(one.replica for one in missing))
    )


def describe(missing: Sequence[Unserved]) -> str:
    """`proxy-1 answers Http404 for the route load-7 and 2 more`."""
    by_replica: dict[str, list[Unserved]] = {}
    for one in missing:
        by_replica.setdefault(one.replica, []).append(one)
    parts = [
        f"{name} answers {first.answer if first.answer not in _AS_BEFORE else 'as before'}"
        f" for the route {first.route}" + (f" and {len(rest):,} more" if rest else "")
        for name, (first, *rest) in sorted(by_replica.items())[:_MAX_NAMED]
    ]
    others = len(by_replica) - len(parts)
    return "; ".join([*parts, f"{others} more replicas are affected"] if others else parts)
