"""Starts a node's probes, in turns if the node has too few free CPUs for all of them at once."""

from itertools import product

from seatrial.kube.objects import name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.cpusets import parse_cpus
from seatrial.pinning import workloads
from seatrial.pinning.facts import Probe
from seatrial.pinning.measuring.node_session import NodeSession, recording_obstacle
from seatrial.pinning.measuring.start_blockers import lacks_room, why_ended
from seatrial.pinning.pod.snapshot import Snapshot
from seatrial.runtime.tasks import gather_limited


def planned(session: NodeSession, baseline: Snapshot) -> list[Probe]:
    wanted = session.run.spec.probes
    # The BestEffort probes come last, so that they start on the shared pool that is left once the
    # pinned probes have their CPUs.
    one_core = max(map(len, baseline.topology.cores))
    sizes = [*(wanted.cpus or [one_core]), *([None] if wanted.shared else [])]
    return [
        Probe(session.run.owner.name(f"{session.number}-probe-{index}"), runtime, cpus)
        for index, (cpus, runtime) in enumerate(product(sizes, wanted.runtime_class_names))
    ]


async def start_turn(session: NodeSession, probes: list[Probe], baseline: Snapshot) -> None:
    """Start as many of the probes as fit, and move the others to the next turn."""
    created, free = [], free_cpus(baseline)
    for probe in fitting(probes, free):
        manifest = workloads.probe_pod(session.run, probe, session.node)
        with recording_obstacle(probe):
            created.append((probe, await session.create(manifest)))

    async def await_start(pair: tuple[Probe, Json]) -> None:
        probe, pod = pair
        with recording_obstacle(probe):
            pod = await session.started(pod)
            probe.uid, probe.guest_cpus = uid_of(pod), await session.guest_view(pod)
            probe.ineligible = workloads.why_ineligible(pod, probe.cpus) if probe.cpus else None

    await gather_limited(await_start, created, at_once=len(created))
    # The kubelet's state does not show what unpinned pods have requested, nor the node's memory. So
    # a probe that was turned away gets another turn, unless no other probe was in its way.
    latest = [(probe, session.pods.get(name_of(pod)) or pod) for probe, pod in created]
    if any(probe.cpus and not lacks_room(pod) for probe, pod in latest):
        for probe, pod in latest:
            if probe.obstacle and lacks_room(pod) and (probe.cpus or 0) <= free:
                probe.pod, probe.turn, probe.obstacle = _next_name(probe), probe.turn + 1, None


def _next_name(probe: Probe) -> str:
    """A new name, so that the pod's Events are not mixed with those of its last attempt."""
    return f"{probe.pod.partition('-turn-')[0]}-turn-{probe.turn + 2}"


def free_cpus(snapshot: Snapshot) -> int:
    """How many CPUs the kubelet can assign, and still have a shared pool for the agent."""
    assert snapshot.kubelet is not None
    pool = parse_cpus(snapshot.kubelet.shared_pool)
    return len(pool) - max(len(pool & parse_cpus(snapshot.kubelet.reserved_cpus or "")), 1)


def fitting(probes: list[Probe], free: int) -> list[Probe]:
    """The probes that fit in `free` CPUs together. The others are moved to the next turn.

    One that would not fit even alone is tried at once, so that the cluster says why it cannot run.
    """
    chosen, left = [], free
    for probe in probes:
        size = probe.cpus if probe.cpus and probe.cpus <= free else 0
        if size <= left:
            chosen.append(probe)
            left -= size
        else:
            probe.turn += 1
    return chosen


def note_endings(session: NodeSession, probes: list[Probe]) -> None:
    """Record why each probe that had started is no longer running, if it is not."""
    for probe in probes:
        if probe.uid and (pod := session.pods.get(probe.pod)):
            probe.obstacle = probe.obstacle or why_ended(pod)
