"""Runs a CpuPinningAudit's measurement, on `spec.parallelism` nodes at a time.

On each node it takes a baseline snapshot, starts the probe pods, and takes another snapshot. If
that shows a mismatch, it takes more, until the mismatch is confirmed or the kubelet has corrected
it.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from weakref import WeakValueDictionary

from seatrial.kube.client import Query
from seatrial.kube.informer import Informer, until
from seatrial.kube.objects import name_of, uid_of
from seatrial.kube.resources import EVENTS, PODS
from seatrial.model.base import Json
from seatrial.model.pinning import PinningSpec, Verdict
from seatrial.model.verdict import counted
from seatrial.pinning import workloads
from seatrial.pinning.facts import Facts, Node, Observation, Obstacle, Probe
from seatrial.pinning.judging.confirmation import has_pending_faults, settling_seconds
from seatrial.pinning.judging.outcome import judge_node
from seatrial.pinning.measuring.node_session import NodeSession
from seatrial.pinning.measuring.nodes import watch_nodes, why_not_auditable
from seatrial.pinning.measuring.pod_requests import is_selected, read_pod
from seatrial.pinning.measuring.start_blockers import StartBlockers
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import background, first_of, gather_limited

log = logging.getLogger(__name__)

_MAX_OBSERVATIONS = 6
_ABOUT_PODS = "involvedObject.kind=Pod"
_NOTHING_TO_INSPECT = (Verdict.PASSED, Verdict.SKIPPED)

# Only one audit may use a node at a time. Otherwise one audit's probes would take the CPUs that the
# other's need, and change the shared pool under it. `runtime.turns` does not fit here, because it
# locks one name for a whole run.
_node_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def measure(run: Run[PinningSpec], facts: Facts) -> None:
    total, done, began = len(facts.nodes), 0, time.monotonic()
    # A large audit leaves tens of thousands of Events behind, so none is listed or kept.
    pod_events = Query(EVENTS, run.owner.namespace, fields=_ABOUT_PODS, changes_only=True)
    blockers = StartBlockers()
    async with (
        watch_nodes(run) as nodes,
        run.owner.watch(PODS) as pods,
        run.owner.watch_query(pod_events) as events,
    ):

        def report(step: str) -> None:
            log.debug("Progress: %s", step)
            run.progress(done, total, f"{done:,} of {counted(total, 'node')} audited; {step}.")

        async def audit_with_lock(number: int) -> None:
            nonlocal done
            node = facts.nodes[number]
            lock = _node_locks.setdefault(node.name, asyncio.Lock())
            if lock.locked():
                report(f"{node.name} is in use by another audit")
            async with lock:
                session = NodeSession(run, node.name, number, pods, events, blockers, report)
                await _audit_node(session, node, nodes, facts)
            done += 1
            if done >= run.spec.parallelism:
                run.forecast((time.monotonic() - began) / done * (total - done))

        with events.subscribed(blockers.on_event):
            await gather_limited(audit_with_lock, range(total), at_once=run.spec.parallelism)


async def _audit_node(session: NodeSession, node: Node, nodes: Informer, facts: Facts) -> None:
    """Measure and judge one node. A problem with it is recorded, and stops no other node."""

    def node_problem() -> Obstacle | None:
        return why_not_auditable(nodes.get(node.name))

    async def collect() -> None:
        with _recording_obstacle(node):
            await _collect(session, node)

    if obstacle := node_problem():
        _record_obstacle(node, obstacle)
        return
    async with background(collect()) as audit, background(until(node_problem, nodes)) as loss:
        await first_of(audit, loss)
        if not audit.done():
            _record_obstacle(node, loss.result())
    spec = session.run.spec
    # Judge in a thread: a full node would stall the event loop, and spoil other trials' timing.
    node.finish(outcome := await asyncio.to_thread(judge_node, spec, node, facts.nodes))
    verdict = outcome.result.verdict
    deletes = spec.cleanup == "Always" or verdict in _NOTHING_TO_INSPECT
    log.debug(
        "Node %s is %s; %s its pods", node.name, verdict, "deleting" if deletes else "keeping"
    )
    if deletes:
        await session.clear()


async def _collect(session: NodeSession, node: Node) -> None:
    """Start the node's probes, and observe the node until no mismatch is left unconfirmed."""
    spec = session.run.spec
    session.report(f"reading the CPU policy of {node.name}")
    observation = await _observe(session, node)
    node.baseline, kubelet = observation.snapshot, observation.snapshot.kubelet
    if kubelet is None:
        log.debug("Cannot check %s: the kubelet's state file was not found", node.name)
        return
    log.debug("Node %s has the CPU manager policy %s", node.name, kubelet.policy)
    if kubelet.is_static and spec.probes.enabled:
        session.report(f"starting probes on {node.name}")
        await _start_probes(session, node, max(map(len, observation.snapshot.topology.cores)))
        observation = await _observe(session, node)
    node.observations.append(observation)
    while len(node.observations) < _MAX_OBSERVATIONS and await asyncio.to_thread(
        has_pending_faults, spec, node
    ):
        session.report(f"waiting to see whether a mismatch on {node.name} lasts")
        await asyncio.sleep(settling_seconds(spec, kubelet))
        node.observations.append(await _observe(session, node))


async def _observe(session: NodeSession, node: Node) -> Observation:
    wanted, listed = session.run.spec.workloads, await session.list_pods()
    probes = {probe.uid for probe in node.probes if not probe.ineligible}

    def is_judged(pod: Json) -> bool:
        return uid_of(pod) in probes if session.run.owner.owns(pod) else is_selected(pod, wanted)

    pods = tuple(read_pod(pod, selected=is_judged(pod)) for pod in listed)
    # Free the full Pod objects now, because many nodes wait for their agents at the same time.
    del listed
    return Observation(pods, await session.snapshot())


async def _start_probes(session: NodeSession, node: Node, cpus_per_core: int) -> None:
    wanted = session.run.spec.probes
    # Create the BestEffort probes last, so that they start on the shared pool that is left once the
    # pinned probes have their CPUs.
    sizes = [*(wanted.cpus or [cpus_per_core]), *([None] if wanted.shared else [])]
    created = []
    for index, (cpus, runtime) in enumerate(product(sizes, wanted.runtime_class_names)):
        suffix = f"{session.number}-probe-{index}"
        manifest = workloads.probe_pod(session.run, suffix, node.name, runtime, cpus)
        node.probes.append(probe := Probe(name_of(manifest), runtime, cpus))
        with _recording_obstacle(probe):
            created.append((probe, await session.create(manifest)))

    async def await_start(pair: tuple[Probe, Json]) -> None:
        probe, pod = pair
        with _recording_obstacle(probe):
            pod = await session.started(pod)
            probe.uid, probe.guest_cpus = uid_of(pod), await session.guest_view(pod)
            probe.ineligible = workloads.why_ineligible(pod, probe.cpus) if probe.cpus else None

    await gather_limited(await_start, created, at_once=len(created))


@contextmanager
def _recording_obstacle(subject: Node | Probe) -> Iterator[None]:
    try:
        yield
    except CannotMeasure as problem:
        _record_obstacle(subject, Obstacle(problem.finding.message, problem.finding.remedy))


def _record_obstacle(subject: Node | Probe, obstacle: Obstacle) -> None:
    subject.obstacle = obstacle
    name = subject.name if isinstance(subject, Node) else subject.pod
    log.debug("Cannot check %s: %s", name, obstacle.message)
