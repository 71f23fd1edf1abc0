"""Runs a CpuPinningAudit's measurement, on `spec.parallelism` nodes at a time.

On each node it takes a baseline snapshot, starts the probe pods, and takes another snapshot. If
that shows a mismatch, it takes more, until the mismatch is confirmed or the kubelet has corrected
it. Probes that do not fit on the node together take turns.
"""

import asyncio
import logging
import time
from itertools import count
from weakref import WeakValueDictionary

from seatrial.kube.client import Query
from seatrial.kube.informer import Informer, until
from seatrial.kube.objects import uid_of
from seatrial.kube.resources import EVENTS, PODS
from seatrial.model.base import Json
from seatrial.model.pinning import PinningSpec, Verdict
from seatrial.model.verdict import counted
from seatrial.pinning.facts import Facts, Node, Observation, Obstacle
from seatrial.pinning.judging.confirmation import has_pending_faults, settling_seconds
from seatrial.pinning.judging.kubelet_state import has_pending_contradictions
from seatrial.pinning.judging.outcome import judge_node
from seatrial.pinning.measuring import probes
from seatrial.pinning.measuring.node_session import NodeSession, record_obstacle, recording_obstacle
from seatrial.pinning.measuring.nodes import watch_nodes, why_not_auditable
from seatrial.pinning.measuring.pod_requests import is_selected, read_pod
from seatrial.pinning.measuring.start_blockers import StartBlockers
from seatrial.pinning.pod.snapshot import Kubelet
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
        with recording_obstacle(node):
            await _collect(session, node)

    if obstacle := node_problem():
        record_obstacle(node, obstacle)
        return
    async with background(collect()) as audit, background(until(node_problem, nodes)) as loss:
        await first_of(audit, loss)
        if not audit.done():
            record_obstacle(node, loss.result())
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
    if not (kubelet.is_static and spec.probes.enabled):
        await _observe_until_sure(session, node, kubelet, observation)
        return
    node.probes = probes.planned(session, node.baseline)
    for turn in count():
        session.report(f"starting probes on {node.name}")
        await probes.start_turn(session, node.in_turn(turn).probes, node.baseline)
        await _observe_until_sure(session, node, kubelet, await _observe(session, node, turn))
        probes.note_endings(session, node.in_turn(turn).probes)
        if not node.in_turn(turn + 1).probes:
            return
        await session.clear()


async def _observe_until_sure(
    session: NodeSession, node: Node, kubelet: Kubelet, first: Observation
) -> None:
    spec = session.run.spec
    node.observations.append(first)
    for _ in range(_MAX_OBSERVATIONS - 1):
        if not await asyncio.to_thread(_is_unsure, spec, node.in_turn(first.turn)):
            return
        session.report(f"waiting to see whether a mismatch on {node.name} lasts")
        await asyncio.sleep(settling_seconds(spec, kubelet))
        node.observations.append(await _observe(session, node, first.turn))


def _is_unsure(spec: PinningSpec, node: Node) -> bool:
    return has_pending_faults(spec, node) or has_pending_contradictions(spec, node)


async def _observe(session: NodeSession, node: Node, turn: int = 0) -> Observation:
    wanted, listed = session.run.spec.workloads, await session.list_pods()
    probe_uids = {probe.uid for probe in node.in_turn(turn).probes if not probe.ineligible}

    def is_judged(pod: Json) -> bool:
        if session.run.owner.owns(pod):
            return uid_of(pod) in probe_uids
        return turn == 0 and is_selected(pod, wanted)

    pods = tuple(read_pod(pod, selected=is_judged(pod)) for pod in listed)
    # Free the full Pod objects now, because many nodes wait for their agents at the same time.
    del listed
    return Observation(pods, await session.snapshot(), wanted.enabled, turn)
