"""Visiting each node: a baseline, then the probes, then as many looks as it takes to be sure."""

import asyncio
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
from seatrial.pinning.facts import Facts, Look, Node, Obstacle, Probe
from seatrial.pinning.judging.cases import in_doubt, settling_seconds
from seatrial.pinning.judging.outcome import judge_node
from seatrial.pinning.measuring.entitlement import is_selected, read_pod
from seatrial.pinning.measuring.holdups import Holdups
from seatrial.pinning.measuring.nodes import watch_nodes, why_unfit
from seatrial.pinning.measuring.visit import Visit
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import background, first_of, gather_limited

_MAX_LOOKS = 6
_ABOUT_PODS = "involvedObject.kind=Pod"
_NOTHING_TO_INSPECT = (Verdict.PASSED, Verdict.SKIPPED)

# Audits take turns on a node, or one's probes would take the other's room and move its pool.
# `runtime.locks` gives a run one lock from start to end, but an audit has many, each for a visit.
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def measure(run: Run[PinningSpec], facts: Facts) -> None:
    total, done, began = len(facts.nodes), 0, time.monotonic()
    # A large audit leaves tens of thousands of Events behind, so none is listed or kept.
    pod_events = Query(EVENTS, run.owner.namespace, fields=_ABOUT_PODS, changes_only=True)
    holdups = Holdups()
    async with (
        watch_nodes(run) as nodes,
        run.owner.watch(PODS) as pods,
        run.owner.watch_query(pod_events) as events,
    ):

        def report(step: str) -> None:
            run.progress(done, total, f"{done:,} of {counted(total, 'node')} audited; {step}.")

        async def take_turn(number: int) -> None:
            nonlocal done
            node = facts.nodes[number]
            turn = _turns.setdefault(node.name, asyncio.Lock())
            if turn.locked():
                report(f"{node.name} is in use by another audit")
            async with turn:
                visit = Visit(run, node.name, number, pods, events, holdups, report)
                await _attend(visit, node, nodes, facts)
            done += 1
            if done >= run.spec.parallelism:
                run.forecast((time.monotonic() - began) / done * (total - done))

        with events.subscribed(holdups.note):
            await gather_limited(take_turn, range(total), at_once=run.spec.parallelism)


async def _attend(visit: Visit, node: Node, nodes: Informer, facts: Facts) -> None:
    """Whatever goes wrong with this node is noted, and stops no other."""

    def unfit() -> Obstacle | None:
        return why_unfit(nodes.get(node.name))

    node.obstacle = unfit()
    if node.obstacle:
        return
    async with background(_audit(visit, node)) as audit, background(until(unfit, nodes)) as loss:
        await first_of(audit, loss)
        if audit.done():
            with _noting_obstacle(node):
                audit.result()
        else:
            node.obstacle = loss.result()
    spec = visit.run.spec
    # In a thread, since a full node takes long enough to delay other trials' stamps.
    node.conclude(outcome := await asyncio.to_thread(judge_node, spec, node, facts.nodes))
    if spec.cleanup == "Always" or outcome.result.verdict in _NOTHING_TO_INSPECT:
        await visit.clear()


async def _audit(visit: Visit, node: Node) -> None:
    spec = visit.run.spec
    visit.report(f"reading the CPU policy of {node.name}")
    look = await _look(visit, node)
    node.baseline, kubelet = look.snapshot, look.snapshot.kubelet
    if kubelet is None:
        return
    if kubelet.is_static and spec.probes.enabled:
        visit.report(f"starting probes on {node.name}")
        await _start_probes(visit, node, max(map(len, look.snapshot.topology.cores)))
        look = await _look(visit, node)
    node.looks.append(look)
    while len(node.looks) < _MAX_LOOKS and await asyncio.to_thread(in_doubt, spec, node):
        visit.report(f"waiting to see whether a mismatch on {node.name} lasts")
        await asyncio.sleep(settling_seconds(spec, kubelet))
        node.looks.append(await _look(visit, node))


async def _look(visit: Visit, node: Node) -> Look:
    wanted, listed = visit.run.spec.workloads, await visit.list_pods()
    probes = {probe.uid for probe in node.probes if not probe.ineligible}
    pods = tuple(
        read_pod(pod, selected=uid_of(pod) in probes or is_selected(pod, wanted)) for pod in listed
    )
    del listed  # many nodes wait for their agents at once
    return Look(pods, await visit.snapshot())


async def _start_probes(visit: Visit, node: Node, cpus_per_core: int) -> None:
    wanted = visit.run.spec.probes
    # The shared probes come last, so that they start on the pool that the pinned ones leave.
    sizes = [*(wanted.cpus or [cpus_per_core]), *([None] if wanted.shared else [])]
    created = []
    for index, (cpus, runtime) in enumerate(product(sizes, wanted.runtime_class_names)):
        suffix = f"{visit.number}-probe-{index}"
        manifest = workloads.probe_pod(visit.run, suffix, node.name, runtime, cpus)
        node.probes.append(probe := Probe(name_of(manifest), runtime, cpus))
        with _noting_obstacle(probe):
            created.append((probe, await visit.create(manifest)))

    async def await_start(pair: tuple[Probe, Json]) -> None:
        probe, pod = pair
        with _noting_obstacle(probe):
            pod = await visit.started(pod)
            probe.uid, probe.guest_cpus = uid_of(pod), await visit.guest_view(pod)
            probe.ineligible = workloads.why_ineligible(pod, probe.cpus) if probe.cpus else None

    await gather_limited(await_start, created, at_once=len(created))


@contextmanager
def _noting_obstacle(subject: Node | Probe) -> Iterator[None]:
    try:
        yield
    except CannotMeasure as problem:
        subject.obstacle = Obstacle(problem.finding.message, problem.finding.remedy)
