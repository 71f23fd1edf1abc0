"""Starting the backend, and then a prober for each round: the steps, a cold start, each size."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import get_args

from seatrial.ingress import workloads
from seatrial.ingress.facts import Controller, Facts, Trip
from seatrial.ingress.measuring import guards
from seatrial.ingress.measuring.discovery import Search, pods_query, replicas, serving
from seatrial.ingress.measuring.guards import NodeTrouble, ReplicaGuard
from seatrial.ingress.measuring.progress import report
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.measuring.reloads import follow_reloads
from seatrial.ingress.measuring.scaling import resize, restore_size
from seatrial.ingress.measuring.targets import HTTP_ROUTES
from seatrial.ingress.pod.orders import Newcomer, Orders
from seatrial.ingress.pod.records import (
    TIMEOUT,
    UNREACHABLE,
    Ended,
    Reading,
    Record,
    Stop,
    Watching,
)
from seatrial.kube.errors import KubeError
from seatrial.kube.mirror import Mirror, until, within
from seatrial.kube.objects import dig, is_ready, name_of
from seatrial.kube.resources import INGRESSES, NODES, PODS, SERVICES
from seatrial.model.base import Json
from seatrial.model.duration import format_duration
from seatrial.model.ingress import IngressSpec
from seatrial.model.selector import as_text
from seatrial.model.verdict import counted
from seatrial.runtime.pods import await_pod, termination, tracker, why_waiting
from seatrial.runtime.problems import Blocked, CannotMeasure
from seatrial.runtime.records import follow_records
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import background, first_of

# Pods go first, since the prober would go on creating routes.
CREATES = (PODS, INGRESSES, HTTP_ROUTES, SERVICES)

_STRAGGLER_SECONDS = 1  # the controller's log and its pods' status can trail the prober's log
_HARMFUL = (Stop.TRAFFIC_FAILING, Stop.NEAR_MEMORY_LIMIT, Stop.LOAD_BALANCER_PER_ROUTE)


def removals_per_second(spec: IngressSpec) -> float:
    """More than the writes, since few admission webhooks look at deletions."""
    return 2 * spec.writes_per_second


async def measure(run: Run[IngressSpec], facts: Facts) -> None:
    report(run, facts, "Starting the backend and the prober.")
    try:
        async with _set_up(run, facts) as rounds:
            await rounds.take_all()
    except NodeTrouble:
        await _relieve(run, facts)
        raise
    if facts.trip or (facts.ended and facts.ended.stop in _HARMFUL):
        await _relieve(run, facts)
    if facts.trip and (namespace := facts.controller.namespace):
        facts.trip = await guards.with_cause(run.owner.runner, namespace, facts.trip)


async def _relieve(run: Run[IngressSpec], facts: Facts) -> None:
    """Whatever spec.cleanup says."""
    report(run, facts, "Removing the routes, which may be doing harm.")
    with suppress(KubeError, Blocked):  # the trial's undo tries again, and reports it
        await restore_size(run)
    await run.owner.sweep(CREATES, per_second=removals_per_second(run.spec))


@asynccontextmanager
async def _set_up(run: Run[IngressSpec], facts: Facts) -> AsyncIterator["_Rounds"]:
    routes, controller = workloads.route_set(run, facts), facts.controller
    async with AsyncExitStack() as stack:
        pods = await stack.enter_async_context(run.owner.watch(PODS))
        nodes = await stack.enter_async_context(run.cluster.watch(NODES))
        proxies = None
        if controller.namespace:
            query = pods_query(controller.namespace, controller.selector)
            proxies = await stack.enter_async_context(run.owner.watch_query(query))
        for service in workloads.services(run.spec, routes):
            await run.owner.create(SERVICES, service)
        backend = await run.owner.create(PODS, workloads.backend_pod(run, routes))
        backend = await await_pod(pods, backend, _is_listening)
        orders = workloads.first_orders(run.spec, controller, routes, backend)
        yield _Rounds(run, facts, pods, nodes, proxies, backend, orders, controller)


def _is_listening(backend: Json) -> bool:
    guards.inspect_backend(backend)
    return is_ready(backend)


@dataclass
class _Rounds:
    run: Run[IngressSpec]
    facts: Facts
    pods: Mirror
    nodes: Mirror
    proxies: Mirror | None
    backend: Json
    orders: Orders
    """Of the latest round."""
    controller: Controller
    """As it was when that began."""

    async def take_all(self) -> None:
        spec, facts = self.run.spec, self.facts
        if not await self._probe("Waiting for two canary routes to be served."):
            return
        self.orders = replace(self.orders, steps=spec.steps[-1:], watch_for=0)
        if spec.cold_start and not await self._cold_start():
            return
        for count in spec.replicas or []:
            facts.current, facts.sweeping_to = None, count
            if not await self._resize(count) or not await self._probe("Starting the prober."):
                return
        facts.complete = True

    async def _cold_start(self) -> bool:
        self.facts.current, unprobed = None, set(self.facts.unprobed)
        newcomer = Newcomer(str(self.controller.namespace), as_text(self.controller.selector))
        try:
            return await self._probe("Timing the cold start of one more replica.", newcomer)
        finally:
            self.facts.unprobed = unprobed

    async def _resize(self, count: int) -> bool:
        """Whether the controller got that many Ready replicas, with no guard tripping."""
        spec, facts, guard = self.run.spec, self.facts, ReplicaGuard(self.controller)
        report(self.run, facts, f"Scaling the controller to {counted(count, 'replica')}.")
        await resize(self.run, self.controller, count)

        def present() -> list[Json]:
            return serving(self._proxy_pods(), self.controller.selector)

        def settled() -> Trip | bool:
            trip = self._inspect(guard, scaling=True)
            return trip or (len(present()) == count and all(map(is_ready, present())))

        outcome = await within(spec.patience, settled, *self._mirrors)
        if isinstance(outcome, Trip):
            facts.begin_step(spec.steps[-1], [])
            facts.note_trip(outcome)
            return False
        if not outcome:
            why = next(filter(None, map(why_waiting, present())), "")
            message = (
                f"After {format_duration(spec.patience)} the controller has"
                f" {sum(map(is_ready, present()))} Ready replicas, and not {count}. {why}"
            )
            remedy = "Make room for them, and pause whatever else sets the controller's size."
            raise CannotMeasure(Stop.REPLICA_NOT_READY, "spec.replicas", message.strip(), remedy)
        pods = replicas(present(), self._search)
        self.controller = replace(self.controller, pods=pods)
        return True

    async def _probe(self, activity: str, newcomer: Newcomer | None = None) -> bool:
        """One round. Whether it ran to its end."""
        spec, facts = self.run.spec, self.facts
        meters = [
            meter
            for pod in self.controller.pods
            for meter in workloads.meters(spec, facts, pod, self.nodes)
        ]
        orders = replace(
            self.orders, replicas=self.controller.replicas, meters=meters, newcomer=newcomer
        )
        self.orders = replace(self.orders, round=orders.round + 1)
        facts.ended, facts.readings = None, {}
        try:
            async with (
                self._following_reloads(),
                self._prober(orders) as prober,
                background(self._guard()) as guard,
                background(self._follow(prober, activity)) as following,
            ):
                await first_of(guard, following)
                (guard if guard.done() else following).result()
            await self._rule_out_dead_nodes()
        except NodeTrouble:
            facts.note_disturbance()
            raise
        return facts.ended == Ended() and not facts.trip

    @asynccontextmanager
    async def _prober(self, orders: Orders) -> AsyncIterator[Json]:
        """Whatever spec.cleanup says, a prober never goes on adding routes with nobody watching."""
        prober = await self.run.owner.create(PODS, workloads.prober_pod(self.run, orders))
        try:
            yield prober
        finally:
            if not self.facts.ended and not termination(self.pods.get(name_of(prober)) or prober):
                with suppress(KubeError):
                    await self.run.owner.runner.delete(PODS, prober)

    @asynccontextmanager
    async def _following_reloads(self) -> AsyncIterator[None]:
        runner, namespace, log = (
            self.run.owner.runner,
            self.controller.namespace,
            self.facts.profile.log,
        )
        async with AsyncExitStack() as stack:
            if log and namespace:
                for pod in self.controller.pods:
                    following = follow_reloads(runner, self.facts, namespace, pod, log)
                    await stack.enter_async_context(background(following))
            yield

    async def _follow(self, prober: Json, activity: str) -> None:
        run, facts = self.run, self.facts
        await await_pod(self.pods, prober)
        report(run, facts, activity)
        async with aclosing(follow_records(run.owner, prober, get_args(Record), Ended)) as records:
            async for record in records:
                add_record(facts, self.controller, record)
                if isinstance(record, Watching):
                    await resize(run, self.controller, None)
                elif not isinstance(record, Reading):
                    report(run, facts)
                elif trip := guards.inspect_memory(
                    self.controller, record, run.spec.guards.memory_percent
                ):
                    facts.note_trip(trip)
                    return
        await asyncio.sleep(_STRAGGLER_SECONDS)

    @property
    def _search(self) -> Search:
        return Search(self.run.spec, self.facts.target, self.facts.profile)

    def _proxy_pods(self) -> list[Json]:
        """A control plane can have the same labels as its proxies."""
        return list(filter(self._search.is_proxy, self.proxies or []))

    @property
    def _mirrors(self) -> list[Mirror]:
        return [self.pods, self.nodes, *([self.proxies] if self.proxies else [])]

    async def _guard(self) -> None:
        """Returns when a replica restarts or loses Ready."""
        guard, latest_backend = ReplicaGuard(self.controller), tracker(self.pods, self.backend)

        def tripped() -> Trip | None:
            guards.inspect_backend(latest_backend())
            trip = self._inspect(guard)
            self.facts.unprobed |= guard.later
            return trip

        try:
            self.facts.note_trip(await until(tripped, *self._mirrors))
        except CannotMeasure:
            self.facts.note_disturbance()
            raise

    def _inspect(self, guard: ReplicaGuard, *, scaling: bool = False) -> Trip | None:
        proxies = self._proxy_pods()
        in_use = {dig(pod, "spec", "nodeName") for pod in proxies}
        trip = guard.inspect(proxies, scaling=scaling)
        pressure = self.run.spec.guards.node_pressure and guards.pressure_on(in_use, self.nodes)
        if pressure and not trip:
            raise NodeTrouble(pressure.code, pressure.subject, pressure.message, pressure.remedy)
        return trip

    async def _rule_out_dead_nodes(self) -> None:
        step, runner = self.facts.current, self.run.owner.runner
        if step:
            suspicious = not {TIMEOUT, UNREACHABLE}.isdisjoint(step.traffic.by_cause)
        else:  # the cold start keeps no tally
            suspicious = bool(self.facts.ended and self.facts.ended.stop is Stop.TRAFFIC_FAILING)
        if self.facts.trip or not suspicious:
            return
        for pod in self.controller.pods:
            name = pod.replica.name
            if not step or name in step.traffic.by_replica:
                namespace = str(self.controller.namespace)
                await guards.confirm_alive(runner, namespace, name, pod.container, pod.node)
        node = self.backend["spec"]["nodeName"]
        await guards.confirm_alive(
            runner, self.run.owner.namespace, name_of(self.backend), "backend", node
        )
