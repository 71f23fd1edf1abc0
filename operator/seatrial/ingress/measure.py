"""Runs the measurement of a scale test, from the operator's side.

It starts the backend pod, and then one prober pod for each round. The first round creates the
routes and times changes at every step. Optional later rounds reuse those routes: one times the cold
start of a new replica, and one more runs for each controller size in spec.replicas.
"""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from seatrial.ingress import workloads
from seatrial.ingress.facts import RESTARTED, Facts, GuardViolation
from seatrial.ingress.measuring import guards
from seatrial.ingress.measuring.discovery import ControllerSearch, is_reachable, pods_query
from seatrial.ingress.measuring.guard_monitor import GuardMonitor
from seatrial.ingress.measuring.probe_events import with_cause
from seatrial.ingress.measuring.progress import report_progress
from seatrial.ingress.measuring.removal import pace_removal, store_plan
from seatrial.ingress.measuring.rollouts import create_rolling_service
from seatrial.ingress.measuring.rounds import Round
from seatrial.ingress.measuring.route_secrets import delete_secrets
from seatrial.ingress.measuring.scaling import resize, restore_size
from seatrial.ingress.measuring.targets import HTTP_ROUTES
from seatrial.ingress.pod.config import ColdStartTarget, removals_per_second
from seatrial.ingress.pod.records import CleanupPlan, StopReason
from seatrial.kube.errors import KubeError
from seatrial.kube.resources import INGRESSES, NODES, PODS, SERVICES, Resource
from seatrial.model.base import Json
from seatrial.model.ingress import IngressSpec
from seatrial.model.selector import as_text
from seatrial.model.verdict import counted
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.errors import Blocked, CannotMeasure
from seatrial.runtime.pods import await_pod
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

# The kinds that a run creates, in the order of their deletion. Pods go first, because the prober
# would go on creating routes.
CREATES = (PODS, INGRESSES, HTTP_ROUTES, SERVICES)

_MEMORY_STOP_REASONS = (StopReason.NEAR_MEMORY_LIMIT, StopReason.NO_ROOM_FOR_RELOAD)
_HARMFUL_STOP_REASONS = (
    *_MEMORY_STOP_REASONS,
    StopReason.TRAFFIC_FAILING,
    StopReason.LOAD_BALANCER_PER_ROUTE,
)


def kinds_in_use(spec: IngressSpec) -> tuple[Resource, ...]:
    """Return CREATES without the other kind of route, to which a user may have no rights."""
    unused = INGRESSES if spec.gateway_ref else HTTP_ROUTES
    return tuple(each for each in CREATES if each != unused)


async def remove_secrets(context: ReconcileContext[IngressSpec, Any]) -> list[str]:
    """Secrets are not in CREATES, because only a grant of their own allows them."""
    return await delete_secrets(context.owner, removals_per_second(context.spec.writes_per_second))


async def measure(run: Run[IngressSpec], facts: Facts) -> None:
    """Run every round, and add what is observed to `facts`."""
    report_progress(run, facts, "Starting the backend and the prober.")
    try:
        async with _first_round(run, facts) as first:
            facts.complete = await _execute_rounds(run, facts, first)
    except (CannotMeasure, KubeError) as problem:
        if isinstance(problem, guards.NodeProblem) or _load_is_harmful(facts):
            await _remove_load(run, facts)
        raise
    if _load_is_harmful(facts):
        await _remove_load(run, facts)
    if facts.violation and (namespace := facts.violation.namespace or facts.controller.namespace):
        facts.violation = await with_cause(run.owner.runner, namespace, facts.violation)


@asynccontextmanager
async def _first_round(run: Run[IngressSpec], facts: Facts) -> AsyncIterator[Round]:
    """Start the informers and the backend, and yield the first round, ready to execute."""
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
        search = ControllerSearch(run.spec, facts.target, facts.profile)
        monitor = GuardMonitor(search, pods, nodes, proxies, backend)
        config = workloads.first_config(run, facts, routes, backend)
        if not await create_rolling_service(run, facts, routes):
            config = replace(config, rollouts=0)
        yield Round(run, facts, monitor, controller, config)


def _is_listening(backend: Json) -> bool:
    guards.inspect_backend(backend)
    return is_reachable(backend)


async def _execute_rounds(run: Run[IngressSpec], facts: Facts, latest: Round) -> bool:
    """Execute the rounds in order. Return whether all of them ran to their end."""
    if not await latest.execute("Waiting for the first two routes to be served."):
        return False
    if run.spec.cold_start:
        facts.current, latest = None, latest.next(latest.controller)
        if not await _time_cold_start(facts, latest):
            return False
    for count in run.spec.replicas or []:
        facts.current, facts.sweep_size = None, count
        report_progress(run, facts, f"Scaling the controller to {counted(count, 'replica')}.")
        await resize(run, latest.controller, count)
        resized = await latest.monitor.wait_for_size(latest.controller, count)
        if isinstance(resized, GuardViolation):
            facts.begin_step(run.spec.steps[-1], [])
            facts.record_violation(resized)
            return False
        latest = latest.next(resized)
        if not await latest.execute("Starting the prober."):
            return False
    return True


async def _time_cold_start(facts: Facts, next_round: Round) -> bool:
    """Execute `plain` as a round that times one added replica. Return whether it finished."""
    controller, unprobed = next_round.controller, set(facts.unprobed)
    cold_start = ColdStartTarget(str(controller.namespace), as_text(controller.selector))
    timed = replace(next_round, config=replace(next_round.config, cold_start=cold_start))
    try:
        return await timed.execute("Timing the cold start of one more replica.")
    finally:
        # The added replica was expected, so it is not reported as a replica that was missed.
        facts.unprobed = unprobed


def _load_is_harmful(facts: Facts) -> bool:
    return bool(facts.violation or (facts.ended and facts.ended.stop in _HARMFUL_STOP_REASONS))


def _lacks_only_memory(facts: Facts) -> bool:
    """Whether the controller is still up, and another reload is what could bring it down."""
    if violation := facts.violation:
        return violation.short_of_memory and violation.code != RESTARTED
    return facts.ended is not None and facts.ended.stop in _MEMORY_STOP_REASONS


async def _remove_load(run: Run[IngressSpec], facts: Facts) -> None:
    """Restore the controller's size and delete the routes, whatever spec.cleanup says."""
    log.debug("Removing the routes now, because they may be harming the controller or its nodes")
    report_progress(run, facts, "Removing the routes, which may be doing harm.")
    # If this fails, the cleanup after the run tries again and reports the error.
    with suppress(KubeError, Blocked):
        await restore_size(run)
    if facts.profile.in_place is False and not _lacks_only_memory(facts):
        # The harm is being done already, so there is no time to wait for old workers.
        store_plan(run, CleanupPlan(wait_seconds=0))
    await run.owner.delete_dependents(kinds_in_use(run.spec), per_second=await pace_removal(run))
    if facts.issues_certificates:
        await delete_secrets(run.owner, removals_per_second(run.spec.writes_per_second))
