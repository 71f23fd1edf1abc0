"""What keeps a pod from starting."""

from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, uid_of
from seatrial.model.base import Json
from seatrial.pinning.facts import Obstacle
from seatrial.runtime.pods import IMAGE_EVENTS, why_waiting

# A pod that meets one of these stays in ContainerCreating, and only an Event says why.
_REMEDY_BY_EVENT = {
    "FailedMount": "If the kubelet's root has moved, set spec.kubeletRoot.",
    "FailedCreatePodSandBox": "Check that the node has this runtime, and that its CNI works.",
}


class Holdups:
    """Indexes Events by pod: a large audit has tens of thousands, and asks again at each one."""

    def __init__(self) -> None:
        self._by_uid: dict[str, Obstacle | None] = {}

    def note(self, change: Change) -> None:
        event = change.object
        uid, reason = dig(event, "involvedObject", "uid"), event.get("reason", "")
        if reason in IMAGE_EVENTS:
            self._by_uid[uid] = None  # its volumes and its sandbox have come up after all
        elif remedy := _REMEDY_BY_EVENT.get(reason):
            self._by_uid.setdefault(uid, Obstacle(event.get("message", ""), remedy))

    def of(self, pod: Json) -> Obstacle | None:
        if condition_of(pod, "PodScheduled").get("reason") == "Unschedulable":
            return Obstacle(str(why_waiting(pod)), "Make room on the node, or ask for less.")
        return self._by_uid.get(uid_of(pod))
