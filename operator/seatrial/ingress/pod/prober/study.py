"""One round: canaries, then at each step a load and timed changes, under steady traffic."""

import asyncio
import itertools
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from seatrial.ingress.pod.orders import Orders
from seatrial.ingress.pod.prober.asking import OWN_FAULT, SERVED, UPDATED, ask, spoilt
from seatrial.ingress.pod.prober.held import HeldConnections
from seatrial.ingress.pod.prober.meters import Meters
from seatrial.ingress.pod.prober.serving import (
    Checker,
    Poll,
    Unserved,
    describe,
    servable,
    summarise,
    unserved,
)
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.writer import Write, Writer
from seatrial.ingress.pod.records import (
    Loaded,
    Loading,
    Record,
    Rejected,
    Retaken,
    Sample,
    StepBegan,
    StepEnded,
    Stop,
    Stopped,
    Written,
    ms,
)
from seatrial.ingress.pod.routes import CANARY, STEADY, load_route
from seatrial.kube.errors import Refused
from seatrial.runtime.stalls import Stalls
from seatrial.runtime.tasks import each

# Few at the usual pace: a slow admission webhook then slows us, and has room for other writers.
_MIN_WRITES_AT_ONCE, _MAX_WRITES_AT_ONCE = 4, 16
_MAX_REJECTED = 20
_MIN_SPREAD_SECONDS, _MAX_SPREAD_SECONDS = 1.0, 10.0
_MAX_RETAKES_IN_A_ROW = 5
# The operator reads our log and the controller's apart, and must see which reloads were timed.
_MARGIN_SECONDS = 1.0


class Study:
    def __init__(
        self,
        orders: Orders,
        writer: Writer,
        meters: Meters,
        stalls: Stalls,
        report: Callable[[Record], None],
    ) -> None:
        self._orders, self._writer, self._meters = orders, writer, meters
        self._stalls, self._report = stalls, report
        self._checker = Checker(orders)
        self._traffic = SteadyTraffic(orders, stalls, report)
        self._held = HeldConnections(orders, stalls, self._traffic.add)
        self._created = 0
        self._absent: list[str] = []
        """What each replica answers for a route that does not exist."""
        self._changed: dict[str, str] = {}
        """The UIDs of the latest step's timed routes."""
        self._numbers = itertools.count()
        self._spread = _MIN_SPREAD_SECONDS

    async def run(self) -> None:
        """Raises Stopped or KubeError, alone or in a group."""
        await self._metered(self._round)

    async def guard(self, work: Callable[[], Awaitable[None]]) -> None:
        """Does other work in place of a round, under the same meters and steady requests."""

        async def under_traffic() -> None:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._traffic.run())
                await work()
                self._traffic.stop()

        await self._metered(under_traffic)

    async def _round(self) -> None:
        await (self._find_routes() if self._orders.round else self._try_canaries())
        await self._take_steps()

    async def _metered(self, work: Callable[[], Awaitable[None]]) -> None:
        backend_answered = await self._backend_answers()  # a NetworkPolicy may forbid it
        try:
            async with asyncio.TaskGroup() as tasks:
                reading = tasks.create_task(self._meters.run())
                await work()
                reading.cancel()
        except* Stopped as stops:
            # Kubernetes takes most of a minute to notice a dead node, and the guards are faster.
            if (
                backend_answered
                and stops.subgroup(_blames_controller)
                and not await self._backend_answers()
            ):
                evidence = "Requests failed, but the test's own backend no longer answers either."
                raise Stopped(Stop.BACKEND_UNREACHABLE, evidence) from None
            raise
        finally:
            self._traffic.flush()

    async def _backend_answers(self) -> bool:
        plain = replace(self._orders.routes, tls=False)
        return await ask(plain, self._orders.backend, STEADY) == SERVED

    async def _try_canaries(self) -> None:
        for route in (STEADY, CANARY):
            await self._writer.create(route)
        for route in (STEADY, CANARY):
            if missing := unserved(await self._poll(route, time.monotonic(), self._everywhere(""))):
                raise await self._gave_up(Stop.CANARY_NOT_SERVED, missing)
        await self._learn_absent_answers()
        await self._refuse_load_balancers()

    async def _find_routes(self) -> None:
        """The one step of a later round begins here: its traffic needs replicas that serve."""
        (size,) = self._orders.steps
        self._report(StepBegan(size))
        await self._await_routes([STEADY, *servable(self._orders, size)])
        await self._learn_absent_answers()
        self._report(Loaded(None))

    async def _learn_absent_answers(self) -> None:
        for replica in self._orders.replicas:
            self._absent.append(await self._checker.absent_answer(replica))
            if self._absent[-1] in (SERVED, UPDATED):
                evidence = f"{replica.name} sends a route that does not exist to the run's backend."
                raise Stopped(Stop.CATCH_ALL, evidence)

    async def _refuse_load_balancers(self) -> None:
        first, second = [await self._writer.addresses(route) for route in (STEADY, CANARY)]
        if first and second and first.isdisjoint(second):
            evidence = f"Two routes were given different addresses: {min(first)} and {min(second)}."
            raise Stopped(Stop.LOAD_BALANCER_PER_ROUTE, evidence)

    async def _take_steps(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            holding = tasks.create_task(self._held.run())
            await self._meters.catch_up()  # counters need a first reading
            traffic = tasks.create_task(self._traffic.run())
            for size in self._orders.steps:
                if not self._orders.round:
                    self._report(StepBegan(size))
                    await self._discard_changes()
                    with self._held.changing():
                        await self._load(size)
                await self._time_changes()
                if size == self._orders.steps[-1]:
                    await asyncio.sleep(self._orders.watch_for)
                    self._traffic.stop()
                    await asyncio.wait([traffic])
                self._traffic.flush()
                self._report(StepEnded())
            holding.cancel()
        await self._discard_changes()

    async def _discard_changes(self) -> None:
        while self._changed:
            await self._writer.delete(*self._changed.popitem())

    async def _load(self, size: int) -> None:
        orders, rejections = self._orders, list[Refused]()
        report_every = min(max(orders.writes_per_second, 10), 500)

        async def create(number: int) -> None:
            route = load_route(number)
            dangling = orders.routes.backends == "Missing" and number + 1 < size
            try:
                await self._writer.create(route, route if dangling else await self._service(route))
            except Refused as problem:
                self._report(Rejected(route))
                rejections.append(problem)
                if len(rejections) >= _MAX_REJECTED:
                    raise
                return
            self._created += 1
            if self._created % report_every == 0:
                self._report(Loading(self._created))
                await self._refuse_load_balancers()  # an address can take minutes to appear

        at_once = min(max(orders.writes_per_second // 25, _MIN_WRITES_AT_ONCE), _MAX_WRITES_AT_ONCE)
        began = time.monotonic()
        try:
            await each(create, range(self._created, size), at_once=at_once)
        finally:
            self._report(Loading(self._created))
        if rejections:
            raise rejections[0]
        self._report(Written(ms(time.monotonic() - began)))
        self._report(Loaded(ms(await self._await_routes(servable(orders, size)) - began)))

    async def _service(self, route: str) -> str:
        if self._orders.routes.backends != "PerRoute":
            return "backend"
        await self._writer.create_service(route)
        return route

    async def _await_routes(self, routes: list[str]) -> float:
        outcome = await self._checker.await_all(routes, self._orders.replicas, time.monotonic())
        if isinstance(outcome, list):
            raise await self._gave_up(Stop.NEVER_SERVED, outcome)
        return outcome

    async def _time_changes(self) -> None:
        loaded, self._spread = time.monotonic(), _MIN_SPREAD_SECONDS
        await asyncio.sleep(_MARGIN_SECONDS)
        owed, retakes = Counter(dict.fromkeys(self._orders.changes, self._orders.samples)), 0
        while wanted := +owed:
            taken, trouble = await self._live_one_route(set(wanted))
            owed.subtract(taken)
            retakes = 0 if taken else retakes + 1
            if trouble and retakes > _MAX_RETAKES_IN_A_ROW:
                raise trouble
        await asyncio.sleep(_MARGIN_SECONDS)
        await self._meters.catch_up(kubelets_since=loaded)

    async def _live_one_route(self, wanted: set[str]) -> tuple[list[str], Stopped | None]:
        """Creates a route, and goes on as `wanted` asks. Gives the changes that could be timed."""
        route = f"change-{self._orders.round}-{next(self._numbers)}"
        service, answers = await self._service(route), self._absent
        taken, trouble = [], None
        for change in ("Create", *(kind for kind in ("Update", "Delete") if kind in wanted)):
            # Pauses as long as a change takes keep samples from locking onto a controller's timer.
            await asyncio.sleep(random.uniform(0, self._spread))
            with self._held.changing():
                write, after = await self._write(change, route, service)
                polls = await self._poll(route, write.sent, answers, after)
            seconds, missing, answers = time.monotonic() - write.sent, unserved(polls), after
            self._spread = min(max(self._spread, seconds), _MAX_SPREAD_SECONDS)
            # Never served is so, whichever try counted.
            spoiler = None if missing else self._spoiler(write, seconds)
            if change in wanted and spoiler:
                self._report(Retaken())
                trouble = spoiler
            elif change in wanted and not _own_fault(missing):
                self._report(_sample(change, route, write, polls))
                taken.append(change)
            if missing:
                raise await self._gave_up(Stop.NEVER_SERVED, missing)
        return taken, trouble

    async def _write(self, change: str, route: str, service: str) -> tuple[Write, list[str]]:
        """Also gives what each replica is then to answer."""
        if change == "Create":
            write = await self._writer.create(route, service)
            self._changed[route] = write.uid
            return write, self._everywhere(SERVED)
        if change == "Update":
            return await self._writer.update(route, self._changed[route]), self._everywhere(UPDATED)
        return await self._writer.delete(route, self._changed.pop(route)), self._absent

    def _spoiler(self, write: Write, seconds: float) -> Stopped | None:
        """What ends the run, should such changes keep coming."""
        evidence = (
            f"{1 + _MAX_RETAKES_IN_A_ROW} changes in a row could not be timed, the last since"
        )
        if write.retried:
            return Stopped(Stop.API_UNAVAILABLE, f"{evidence} its write failed.")
        if spoilt(self._stalls, write.sent, seconds):
            return Stopped(Stop.PROBER_OVERLOADED, f"{evidence} the prober stalled.")
        return None

    def _everywhere(self, answer: str) -> list[str]:
        return [answer] * len(self._orders.replicas)

    async def _poll(
        self, route: str, since: float, old: list[str], new: list[str] | None = None
    ) -> list[Poll]:
        turns = zip(self._orders.replicas, old, new or self._everywhere(SERVED), strict=True)
        return await asyncio.gather(
            *(self._checker.poll(replica, route, since, *answers) for replica, *answers in turns)
        )

    async def _gave_up(self, stop: Stop, missing: list[Unserved]) -> Stopped:
        if _own_fault(missing):
            return Stopped(Stop.PROBER_OVERLOADED, "The prober ran out of sockets.")
        if stop is Stop.NEVER_SERVED:
            self._report(summarise(missing))
        evidence = f"After {self._orders.patience:g} s, {describe(missing)}."
        if objection := await self._writer.objection(missing[0].route):
            evidence += f" Its status says {objection}."
        return Stopped(stop, evidence)


def _sample(change: str, route: str, write: Write, polls: list[Poll]) -> Sample:
    now = time.monotonic()
    return Sample(
        admission_ms=ms(write.acknowledged - write.sent),
        served_ms=[poll.at and ms(poll.at - write.sent) for poll in polls],
        change=change,
        resolution_ms=ms(max((poll.at or poll.not_before) - poll.not_before for poll in polls)),
        errors=dict(sum((poll.errors for poll in polls), Counter[str]())),
        error_ms=ms(max(0, *((poll.at or now) - poll.first_error for poll in polls))),
        route=route,
        sent=write.sent,
    )


def _own_fault(missing: list[Unserved]) -> bool:
    return any(one.answer == OWN_FAULT for one in missing)


def _blames_controller(problem: BaseException) -> bool:
    blame = (Stop.NEVER_SERVED, Stop.TRAFFIC_FAILING)
    return isinstance(problem, Stopped) and problem.record.stop in blame
