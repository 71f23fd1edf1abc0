"""Starting the backend, and then a prober for each round: the steps, a cold start, each size."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from seatrial.ingress import workloads
from seatrial.ingress.facts import Facts, Trip
from seatrial.ingress.measuring import guards
from seatrial.ingress.measuring.discovery import Search, is_reachable, pods_query
from seatrial.ingress.measuring.lookout import Lookout
from seatrial.ingress.measuring.progress import report
from seatrial.ingress.measuring.rounds import Round
from seatrial.ingress.measuring.scaling import resize, restore_size
from seatrial.ingress.measuring.targets import HTTP_ROUTES
from seatrial.ingress.pod.orders import Newcomer
from seatrial.ingress.pod.records import Stop
from seatrial.kube.errors import KubeError
from seatrial.kube.resources import INGRESSES, NODES, PODS, SERVICES
from seatrial.model.base import Json
from seatrial.model.ingress import IngressSpec
from seatrial.model.selector import as_text
from seatrial.model.verdict import counted
from seatrial.runtime.errors import Blocked, CannotMeasure
from seatrial.runtime.pods import await_pod
from seatrial.runtime.run import Run

# Pods go first, since the prober would go on creating routes.
CREATES = (PODS, INGRESSES, HTTP_ROUTES, SERVICES)

_HARMFUL = (Stop.TRAFFIC_FAILING, Stop.NEAR_MEMORY_LIMIT, Stop.LOAD_BALANCER_PER_ROUTE)


def removals_per_second(spec: IngressSpec) -> float:
    """More than the writes, since few admission webhooks look at deletions."""
    return 2 * spec.writes_per_second


async def measure(run: Run[IngressSpec], facts: Facts) -> None:
    report(run, facts, "Starting the backend and the prober.")
    try:
        async with _first_round(run, facts) as first:
            facts.complete = await _take_rounds(run, facts, first)
    except (CannotMeasure, KubeError) as problem:
        if isinstance(problem, guards.NodeTrouble) or _does_harm(facts):
            await _relieve(run, facts)
        raise
    if _does_harm(facts):
        await _relieve(run, facts)
    if facts.trip and (namespace := facts.controller.namespace):
        facts.trip = await guards.with_cause(run.owner.runner, namespace, facts.trip)


@asynccontextmanager
async def _first_round(run: Run[IngressSpec], facts: Facts) -> AsyncIterator[Round]:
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
        search = Search(run.spec, facts.target, facts.profile)
        lookout = Lookout(search, pods, nodes, proxies, backend)
        orders = workloads.first_orders(run, controller, routes, backend)
        yield Round(run, facts, lookout, controller, orders)


def _is_listening(backend: Json) -> bool:
    guards.inspect_backend(backend)
    return is_reachable(backend)


async def _take_rounds(run: Run[IngressSpec], facts: Facts, latest: Round) -> bool:
    """Whether they all ran to their end."""
    if not await latest.take("Waiting for two canary routes to be served."):
        return False
    if run.spec.cold_start:
        facts.current, latest = None, latest.next(latest.controller)
        if not await _time_cold_start(facts, latest):
            return False
    for count in run.spec.replicas or []:
        facts.current, facts.sweeping_to = None, count
        report(run, facts, f"Scaling the controller to {counted(count, 'replica')}.")
        await resize(run, latest.controller, count)
        resized = await latest.lookout.await_size(latest.controller, count)
        if isinstance(resized, Trip):
            facts.begin_step(run.spec.steps[-1], [])
            facts.note_trip(resized)
            return False
        latest = latest.next(resized)
        if not await latest.take("Starting the prober."):
            return False
    return True


async def _time_cold_start(facts: Facts, plain: Round) -> bool:
    controller, unprobed = plain.controller, set(facts.unprobed)
    newcomer = Newcomer(str(controller.namespace), as_text(controller.selector))
    timed = replace(plain, orders=replace(plain.orders, newcomer=newcomer))
    try:
        return await timed.take("Timing the cold start of one more replica.")
    finally:
        facts.unprobed = unprobed  # the newcomer was expected


def _does_harm(facts: Facts) -> bool:
    return bool(facts.trip or (facts.ended and facts.ended.stop in _HARMFUL))


async def _relieve(run: Run[IngressSpec], facts: Facts) -> None:
    """Whatever spec.cleanup says."""
    report(run, facts, "Removing the routes, which may be doing harm.")
    with suppress(KubeError, Blocked):  # the trial's undo tries again, and reports it
        await restore_size(run)
    await run.owner.delete_dependents(CREATES, per_second=removals_per_second(run.spec))
