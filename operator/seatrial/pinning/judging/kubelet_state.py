"""Checks the kubelet's record of its CPU assignments against itself, the machine and the pods.

Every other check takes that record as the truth, and would blame the runtime for following it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from seatrial.model.codes.pinning import PinningCode
from seatrial.model.cpusets import describe_cpus, parse_cpus, union
from seatrial.model.pinning import PinningSpec
from seatrial.model.status import Finding
from seatrial.model.verdict import error, warning
from seatrial.pinning.facts import Node, Observation
from seatrial.pinning.judging.confirmation import had_time_to_reconcile, has_just_started
from seatrial.pinning.judging.messages import RESET_STATE, subject_of
from seatrial.pinning.judging.targets import NodeView
from seatrial.pinning.judging.wording import short_list


@dataclass(frozen=True)
class Contradiction:
    text: str
    breaks_exclusivity: bool = False
    may_lag: bool = False
    """True if a healthy kubelet also shows this briefly, while a pinned pod starts or stops."""


def has_pending_contradictions(spec: PinningSpec, node: Node) -> bool:
    first, *later = node.observations
    if first.turn or not all(has_just_started(spec, each) for each in later):
        return False
    return any(each.may_lag for each in _contradictions(first))


def check_state(spec: PinningSpec, node: Node) -> Iterator[Finding]:
    if not (observations := node.in_turn(0).observations):
        return
    found, last = _contradictions(observations[0]), observations[-1]
    if node.from_saved_snapshot:
        lasting = found if had_time_to_reconcile(spec, last) else []
    elif found and len(observations) > 1 and not has_just_started(spec, last):
        lasting = _contradictions(last)
    else:
        lasting = []
    if sure := [each for each in found if not each.may_lag or each in lasting]:
        sure.sort(key=lambda each: not each.breaks_exclusivity)
        texts = short_list([each.text for each in sure], "; ")
        yield (error if sure[0].breaks_exclusivity else warning)(
            PinningCode.KUBELET_STATE_INCONSISTENT,
            subject_of(node),
            f"On {node.name}, the kubelet's cpu_manager_state cannot be right: {texts}.",
            RESET_STATE,
        )


def _contradictions(observation: Observation) -> list[Contradiction]:
    view = NodeView(observation)
    if not view.kubelet.is_static:
        return []
    return [*_with_itself(view), *_with_the_machine(view), *_with_the_pods(view, observation)]


def _with_itself(view: NodeView) -> Iterator[Contradiction]:
    for each, cpus in view.assignments.items():
        if both := cpus & view.pool:
            text = f"it has {describe_cpus(both)} both in the shared pool and assigned to"
            yield Contradiction(f"{text} {view.owner_name(each)}", breaks_exclusivity=True)
    # Assignments may overlap within a pod, which reuses its init containers' CPUs.
    for (one, its), (other, theirs) in combinations(view.assignments.items(), 2):
        if one.pod_uid != other.pod_uid and (both := its & theirs):
            owners = f"{view.owner_name(one)} and {view.owner_name(other)}"
            text = f"it assigns {describe_cpus(both)} to both {owners}"
            yield Contradiction(text, breaks_exclusivity=True)


def _with_the_machine(view: NodeView) -> Iterator[Contradiction]:
    known = union([parse_cpus(view.kubelet.shared_pool), *view.assignments.values()])
    if offline := known - view.online:
        yield Contradiction(f"it lists {describe_cpus(offline)}, which the machine lacks")
    # Reserved CPUs may be missing from the pool. The kubelet updates the pool and an assignment in
    # two writes, between which those CPUs are in neither.
    if view.reserved and (lost := view.online - known - view.reserved):
        text = f"it has {describe_cpus(lost)} neither in the shared pool nor assigned"
        yield Contradiction(text, may_lag=True)


def _with_the_pods(view: NodeView, observation: Observation) -> Iterator[Contradiction]:
    # A static pod may have no API object, but then it has threads.
    present = {pod.uid for pod in observation.pods}
    present |= {each.pod_uid for each in observation.snapshot.threads}
    must_share = {
        (pod.uid, container.name)
        for pod in observation.pods
        for container in pod.containers
        if container.must_share and None not in view.assigned_to(pod)
    }
    for each, cpus in view.assignments.items():
        text = f"it assigns {describe_cpus(cpus)} to {view.owner_name(each)}"
        if observation.has_all_pods and each.pod_uid not in present:
            yield Contradiction(f"{text}, which is not on the node", may_lag=True)
        elif (each.pod_uid, each.container) in must_share:
            yield Contradiction(f"{text}, which does not qualify for exclusive CPUs")
