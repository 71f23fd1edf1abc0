"""Tells lasting CPU faults from transient ones, by comparing successive observations of a node.

When a pinned pod starts or stops, the kubelet needs up to a reconcile period to move the other
containers. A fault is therefore pending at first, and is confirmed only if a later observation
still shows it. A target is a container, or a whole pod in a sandbox.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from seatrial.model.duration import parse_duration
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import PROBE_CONTAINER, Node, Observation
from seatrial.pinning.judging.alignment import AlignmentRules, check_alignment
from seatrial.pinning.judging.compare import check_intrusion, compare
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.hypervisors import check_hypervisor
from seatrial.pinning.judging.slowdowns import check_slowdowns
from seatrial.pinning.judging.targets import NodeView, Target
from seatrial.pinning.pod.snapshot import Kubelet

_DEFAULT_PERIOD_SECONDS = 10
# Wait for two periods, because the kubelet counts its period from the end of a reconcile, and one
# reconcile of a full node takes seconds.
_PERIODS_TO_SETTLE = 2
# The name of a probe's process. If the host does not show it, the probe runs in a sandbox that
# Seatrial does not know, and the threads that the host shows are not the probe's.
_PROBE_PROCESS = "python"


@dataclass
class FaultHistory:
    """The faults of one target, over all observations so far."""

    target: Target
    """The target as it was when it was last checked."""
    confirmed: list[Fault]
    pending: list[Fault]
    """The faults that the kubelet may still correct."""


def settling_seconds(spec: PinningSpec, kubelet: Kubelet) -> float:
    """How long a healthy kubelet may take to move every container to its correct CPUs."""
    try:
        own = parse_duration(kubelet.settings.reconcile_period) if kubelet.settings else 0
    except ValueError:
        own = 0
    return _PERIODS_TO_SETTLE * (max(own, spec.reconcile_period or 0) or _DEFAULT_PERIOD_SECONDS)


def has_pending_faults(spec: PinningSpec, node: Node) -> bool:
    return any(history.pending for history in track_faults(spec, node))


def track_faults(spec: PinningSpec, node: Node) -> list[FaultHistory]:
    """Return a history for each selected target of the first observation.

    A target that ended with only pending faults is left out. One that is not selected is included
    only if it can run on a selected workload's exclusive CPUs.

    Later observations only confirm or clear pending faults, and add no targets. Otherwise a node
    whose pods come and go would never get a verdict.
    """
    if not node.observations or not node.kubelet:
        return []
    rules, probes = AlignmentRules.of(spec, node.kubelet), {each.uid for each in node.probes}

    def faults_of(view: NodeView, target: Target) -> list[Fault]:
        return list(_faults(view, target, rules, is_probe=target.pod.uid in probes))

    view = NodeView(node.observations[0])
    protected_pods = {
        it.pod.uid for it in view.targets.values() if it.pod.selected and it.exclusive_cpus
    } - probes

    def reportable_faults(view: NodeView, target: Target) -> list[Fault]:
        if target.pod.selected:
            return faults_of(view, target)
        return list(check_intrusion(view, target, protected_pods))

    histories = {
        key: _new_history(spec, node, target, reportable_faults(view, target))
        for key, target in view.targets.items()
        if not _is_added_to_probe(target, probes)
    }
    # A kubelet corrects nothing while it restarts, so what is seen right after confirms nothing.
    settled = [each for each in node.observations[1:] if not has_just_started(spec, each)]
    for before, after in pairwise([node.observations[0], *settled]):
        earlier, view = view, NodeView(after)
        lags = any(fault.may_lag for history in histories.values() for fault in history.pending)
        being_repaired = _being_repaired(earlier, view, faults_of) if lags else set()
        state_unchanged = _state_unchanged(before, after)
        for key, history in list(histories.items()):
            if history.pending and key in view.targets:
                later = view.targets[key]
                _update_history(
                    history, later, reportable_faults(view, later), being_repaired, state_unchanged
                )
            elif history.pending and any(each.evidence for each in history.confirmed):
                # The container has ended, but the faults that were already confirmed still count.
                history.pending = []
            elif history.pending:
                del histories[key]
    return [it for it in histories.values() if it.target.pod.selected or it.confirmed or it.pending]


def _is_added_to_probe(target: Target, probes: set[str | None]) -> bool:
    """True for a container that admission injected into a probe's pod. It is not checked."""
    names = [each.name for each in target.containers]
    return target.pod.uid in probes and PROBE_CONTAINER not in names


def _new_history(
    spec: PinningSpec, node: Node, target: Target, faults: list[Fault]
) -> FaultHistory:
    """Sort the faults of the first observation into confirmed and pending."""
    history = FaultHistory(target, [], [])
    for fault in faults:
        # A saved snapshot has no later observation, so its faults are confirmed at once, unless the
        # kubelet may still have been reconciling when it was taken.
        sure = not fault.evidence or (
            node.from_saved_snapshot
            and (not fault.may_lag or had_time_to_reconcile(spec, node.observations[0]))
        )
        (history.confirmed if sure else history.pending).append(fault)
    return history


def _faults(
    view: NodeView, target: Target, rules: AlignmentRules, *, is_probe: bool
) -> Iterator[Fault]:
    seen = bool(target.workers)
    if is_probe and not target.sandbox:
        seen = any(each.name == _PROBE_PROCESS for each in target.workers)
    if not view.kubelet.is_static:
        yield from check_hypervisor(view, target)
    elif not seen or any(each.obstacle for each in target.containers):
        yield Fault(
            Mismatch.UNSEEN, target.kubelet_cpus, target.kernel_cpus, "", frozenset(["unseen"])
        )
    else:
        yield from compare(view, target, is_probe=is_probe)
        yield from check_hypervisor(view, target)
        yield from check_alignment(view, target, rules)
        # A probe is idle, and `compare` already holds it to its whole mask.
        if not is_probe:
            yield from check_slowdowns(view, target)


def _being_repaired(
    before: NodeView, after: NodeView, faults_of: Callable[[NodeView, Target], list[Fault]]
) -> set[Hashable]:
    """The evidence of transient faults that have cleared on any container, selected or not.

    The kubelet moves containers one by one. If it has corrected one, it may be about to correct
    others that have the same evidence.
    """

    def lag(view: NodeView, key: tuple[str, ...]) -> set[Hashable]:
        faults = faults_of(view, view.targets[key])
        return {each for fault in faults if fault.may_lag for each in fault.evidence}

    both = before.targets.keys() & after.targets.keys()
    return {each for key in both for each in lag(before, key) - lag(after, key)}


def _update_history(
    history: FaultHistory,
    later: Target,
    faults: list[Fault],
    being_repaired: set[Hashable],
    state_unchanged: bool,
) -> None:
    """Confirm, keep or drop the target's pending faults, given a later observation's faults."""
    evidence = frozenset().union(*(each.evidence for each in history.pending))
    known = {each.mismatch for each in history.confirmed}
    moved = _has_moved(history.target, later)
    history.target, history.pending = later, []
    for fault in (each for each in faults if each.mismatch not in known):
        persists = not fault.evidence or not fault.evidence.isdisjoint(evidence)
        awaits_repair = fault.may_lag and fault.evidence & evidence <= being_repaired
        # Confirm NARROWER_THAN_POOL only if the kubelet's state has not changed. Otherwise the pool
        # may have shrunk and grown again between the observations.
        if (
            persists
            and not awaits_repair
            and (state_unchanged or fault.mismatch is not Mismatch.NARROWER_THAN_POOL)
        ):
            history.confirmed.append(fault)
        # Drop a new transient fault of a target that the kubelet has just moved: the kubelet is
        # working, and is only behind a newer change.
        elif persists or not (fault.may_lag and moved):
            history.pending.append(fault)


def _has_moved(before: Target, after: Target) -> bool:
    if before.cpuset and after.cpuset:
        return before.cpuset != after.cpuset
    return bool(before.workers) and before.kernel_cpus != after.kernel_cpus


def _state_unchanged(before: Observation, after: Observation) -> bool:
    """True if the kubelet did not write its state file between the two observations."""
    written = _written_ns(before)
    return written is not None and written == _written_ns(after)


def had_time_to_reconcile(spec: PinningSpec, observation: Observation) -> bool:
    """True if the kubelet's last change of assignments is old enough to have been applied."""
    kubelet, written = observation.snapshot.kubelet, _written_ns(observation)
    if kubelet is None or written is None or has_just_started(spec, observation):
        return False
    return (observation.snapshot.taken_ns - written) / 1e9 >= settling_seconds(spec, kubelet)


def has_just_started(spec: PinningSpec, observation: Observation) -> bool:
    """True if the kubelet is down, or has not been running for long enough to have reconciled."""
    kubelet = observation.snapshot.kubelet
    if kubelet is None or kubelet.started_ns is None:
        return False
    # A start in the future only shows that the node's clock has been set back.
    uptime = (observation.snapshot.taken_ns - kubelet.started_ns) / 1e9
    return abs(uptime) < settling_seconds(spec, kubelet)


def _written_ns(observation: Observation) -> int | None:
    return observation.snapshot.kubelet.written_ns if observation.snapshot.kubelet else None
