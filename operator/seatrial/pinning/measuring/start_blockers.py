"""Finds out why one of the audit's pods cannot start, from its conditions and Events."""

from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, uid_of
from seatrial.model.base import Json
from seatrial.pinning.facts import Obstacle
from seatrial.runtime.pods import IMAGE_EVENTS, why_waiting

# A pod with one of these problems stays in ContainerCreating, and only an Event says why.
_REMEDY_BY_EVENT = {
    "FailedMount": "If the kubelet's root has moved, set spec.kubeletRoot.",
    "FailedCreatePodSandBox": "Check that the node has this runtime, and that its CNI works.",
}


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
        if condition_of(pod, "PodScheduled").get("reason") == "Unschedulable":
            return Obstacle(
                str(why_waiting(pod)),
                "Make room on the node, or ask for fewer CPUs in spec.probes.cpus.",
            )
        return self._by_uid.get(uid_of(pod))
