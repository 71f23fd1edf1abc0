"""Following each subject from look to look, until each of its faults has lasted or gone."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from seatrial.model.duration import parse_duration
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.facts import PROBE_CONTAINER, Look, Node
from seatrial.pinning.judging.alignment import Alignment, check_alignment
from seatrial.pinning.judging.compare import compare, trespass
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.hypervisors import check_hypervisor
from seatrial.pinning.judging.subjects import Scene, Subject
from seatrial.pinning.pod.snapshot import Kubelet

_DEFAULT_PERIOD_SECONDS = 10
# The kubelet counts its period from the end of a pass, and a pass over a full node takes seconds.
_PERIODS_TO_SETTLE = 2
# An unknown sandbox shows the host a kernel of its own, never the program inside.
_PROBE_PROCESS = "python"


@dataclass
class Case:
    subject: Subject
    """As it was last examined."""
    confirmed: list[Fault]
    pending: list[Fault]
    """Those that the kubelet may yet repair."""


def settling_seconds(spec: PinningSpec, kubelet: Kubelet) -> float:
    """How long a healthy kubelet may take to bring every container into line."""
    try:
        own = parse_duration(kubelet.settings.reconcile_period) if kubelet.settings else 0
    except ValueError:
        own = 0
    return _PERIODS_TO_SETTLE * (max(own, spec.reconcile_period or 0) or _DEFAULT_PERIOD_SECONDS)


def in_doubt(spec: PinningSpec, node: Node) -> bool:
    return any(case.pending for case in examine(spec, node))


def examine(spec: PinningSpec, node: Node) -> list[Case]:
    """The selected subjects of the first look, less those that ended while in doubt.

    Any other subject is a case only if it may run on a selected workload's exclusive CPUs.
    Later looks only settle doubts, so that a node whose pods come and go gets a verdict too.
    """
    if not node.looks or not node.kubelet:
        return []
    demands, probes = Alignment.of(spec, node.kubelet), {each.uid for each in node.probes}

    def faults_of(scene: Scene, subject: Subject) -> list[Fault]:
        return list(_faults(scene, subject, demands, is_probe=subject.pod.uid in probes))

    scene = Scene(node.looks[0])
    guarded = {it.pod.uid for it in scene.subjects.values() if it.pod.selected and it.own} - probes

    def charges(scene: Scene, subject: Subject) -> list[Fault]:
        if subject.pod.selected:
            return faults_of(scene, subject)
        return list(trespass(scene, subject, guarded))

    cases = {
        key: _opened(spec, node, subject, charges(scene, subject))
        for key, subject in scene.subjects.items()
        if not _is_added_to_probe(subject, probes)
    }
    for before, after in pairwise(node.looks):
        earlier, scene = scene, Scene(after)
        lags = any(fault.may_lag for case in cases.values() for fault in case.pending)
        under_way = _being_repaired(earlier, scene, faults_of) if lags else set()
        stood_still = _stood_still(before, after)
        for key, case in list(cases.items()):
            if case.pending and key in scene.subjects:
                later = scene.subjects[key]
                _follow_up(case, later, charges(scene, later), under_way, stood_still)
            elif case.pending and any(each.evidence for each in case.confirmed):
                case.pending = []  # it has ended, but what was seen to last still counts
            elif case.pending:
                del cases[key]
    return [it for it in cases.values() if it.subject.pod.selected or it.confirmed or it.pending]


def _is_added_to_probe(subject: Subject, probes: set[str | None]) -> bool:
    """What admission has added to a probe's pod is not judged."""
    names = [each.name for each in subject.containers]
    return subject.pod.uid in probes and PROBE_CONTAINER not in names


def _opened(spec: PinningSpec, node: Node, subject: Subject, faults: list[Fault]) -> Case:
    case = Case(subject, [], [])
    for fault in faults:
        sure = not fault.evidence or (
            node.one_look_only and (not fault.may_lag or _at_rest(spec, node.looks[0]))
        )
        (case.confirmed if sure else case.pending).append(fault)
    return case


def _faults(
    scene: Scene, subject: Subject, demands: Alignment, *, is_probe: bool
) -> Iterator[Fault]:
    seen = bool(subject.workers)
    if is_probe and not subject.sandbox:
        seen = any(each.name == _PROBE_PROCESS for each in subject.workers)
    if not scene.kubelet.is_static:
        yield from check_hypervisor(scene, subject)
    elif not seen or any(each.obstacle for each in subject.containers):
        yield Fault(Mismatch.UNSEEN, subject.promised, subject.allowed, "", frozenset(["unseen"]))
    else:
        yield from compare(scene, subject, is_probe=is_probe)
        yield from check_hypervisor(scene, subject)
        yield from check_alignment(scene, subject, demands)


def _being_repaired(
    before: Scene, after: Scene, faults_of: Callable[[Scene, Subject], list[Fault]]
) -> set[Hashable]:
    """The evidence that any container, selected or not, has shed between the looks.

    The kubelet moves containers one by one, so its pass may not have reached the others yet.
    """

    def lag(scene: Scene, key: tuple[str, ...]) -> set[Hashable]:
        faults = faults_of(scene, scene.subjects[key])
        return {each for fault in faults if fault.may_lag for each in fault.evidence}

    both = before.subjects.keys() & after.subjects.keys()
    return {each for key in both for each in lag(before, key) - lag(after, key)}


def _follow_up(
    case: Case, later: Subject, faults: list[Fault], under_way: set[Hashable], stood_still: bool
) -> None:
    evidence = frozenset().union(*(each.evidence for each in case.pending))
    known = {each.mismatch for each in case.confirmed}
    moved = _has_moved(case.subject, later)
    case.subject, case.pending = later, []
    for fault in (each for each in faults if each.mismatch not in known):
        lasted = not fault.evidence or not fault.evidence.isdisjoint(evidence)
        awaits_turn = fault.may_lag and fault.evidence & evidence <= under_way
        # The pool may have shrunk and grown again between the looks.
        if (
            lasted
            and not awaits_turn
            and (stood_still or fault.mismatch is not Mismatch.NARROWER_THAN_POOL)
        ):
            case.confirmed.append(fault)
        # One that the kubelet has just been seen to move is only behind a newer change.
        elif lasted or not (fault.may_lag and moved):
            case.pending.append(fault)


def _has_moved(before: Subject, after: Subject) -> bool:
    if before.cpuset and after.cpuset:
        return before.cpuset != after.cpuset
    return bool(before.workers) and before.allowed != after.allowed


def _stood_still(before: Look, after: Look) -> bool:
    written = _written_ns(before)
    return written is not None and written == _written_ns(after)


def _at_rest(spec: PinningSpec, look: Look) -> bool:
    """Whether the kubelet had promised nothing new for long enough to have caught up."""
    kubelet, written = look.snapshot.kubelet, _written_ns(look)
    if kubelet is None or written is None:
        return False
    return (look.snapshot.taken_ns - written) / 1e9 >= settling_seconds(spec, kubelet)


def _written_ns(look: Look) -> int | None:
    return look.snapshot.kubelet.written_ns if look.snapshot.kubelet else None
