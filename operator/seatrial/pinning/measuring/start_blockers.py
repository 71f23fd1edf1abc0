"""Finds out why one of the audit's pods cannot start or has ended, from its status and Events."""

from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, uid_of
from seatrial.model.base import Json
from seatrial.pinning.facts import Obstacle
from seatrial.runtime.pods import IMAGE_EVENTS, termination, why_waiting

# A pod with one of these problems stays in ContainerCreating, and only an Event says why.
_REMEDY_BY_EVENT = {
    "FailedMount": "If the kubelet's root has moved, set spec.kubeletRoot.",
    "FailedCreatePodSandBox": "Check that the node has this runtime, and that its CNI works.",
}
_RUNTIME_REMEDY = (
    "Fix what the container runtime names, or upgrade it. Real pods may fail likewise."
)
# How containerd, CRI-O and cri-dockerd mark a container that they could not create or start.
_RUNTIME_FAILURES = (
    "StartError",
    "ContainerCannotRun",
    "CreateContainerError",
    "RunContainerError",
)
# The reasons with which a kubelet rejects a pod for which other pods leave no room.
_REJECTED_FOR_ROOM = (
    "OutOfcpu",
    "OutOfmemory",
    "SMTAlignmentError",
    "TopologyAffinityError",
    "UnexpectedAdmissionError",
)


def runtime_failure(pod: Json) -> Obstacle | None:
    """The container runtime's own words, if it could not create or start the pod's container."""
    for status in dig(pod, "status", "containerStatuses") or []:
        for state in status.get("state", {}).values():
            if (reason := state.get("reason")) in _RUNTIME_FAILURES:
                message = f"the runtime reports {reason}: {state.get('message') or 'no message'}"
                return Obstacle(message, _RUNTIME_REMEDY)
    return None


def why_ended(pod: Json) -> Obstacle | None:
    """What the kubelet and the runtime say of a probe that has stopped running."""
    if (end := termination(pod)) is None:
        return None
    how = f"{end.get('reason')}, exit code {end.get('exitCode')}"
    words = filter(None, [how, end.get("message"), dig(pod, "status", "message")])
    remedy = (
        "Raise the memory limit in spec.pods.resources."
        if end.get("reason") == "OOMKilled"
        else "Set spec.cleanup to OnSuccess to keep the pod, and read its log and its Events."
    )
    return Obstacle(f"Its pod ended before the check: {': '.join(words)}", remedy)


def lacks_room(pod: Json) -> bool:
    """True if the scheduler or the kubelet has no room for the pod beside the node's others."""
    return _is_unschedulable(pod) or dig(pod, "status", "reason") in _REJECTED_FOR_ROOM


def _is_unschedulable(pod: Json) -> bool:
    return condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"


class StartBlockers:
    """Keeps the first problem of each pod, by UID.

    A large audit has tens of thousands of Events, and `of` is called after each one, so it must not
    search them.
    """

    def __init__(self) -> None:
        self._by_uid: dict[str, Obstacle | None] = {}

    def on_event(self, change: Change) -> None:
        event = change.object
        uid, reason = dig(event, "involvedObject", "uid"), event.get("reason", "")
        if reason in IMAGE_EVENTS:
            # The kubelet has reached the image, so the pod's volumes and sandbox work now.
            self._by_uid[uid] = None
        elif remedy := _REMEDY_BY_EVENT.get(reason):
            self._by_uid.setdefault(uid, Obstacle(event.get("message", ""), remedy))

    def of(self, pod: Json) -> Obstacle | None:
        if _is_unschedulable(pod):
            remedy = "Make room on the node, or ask for fewer CPUs in spec.probes.cpus."
            return Obstacle(str(why_waiting(pod)), remedy)
        return runtime_failure(pod) or self._by_uid.get(uid_of(pod))
