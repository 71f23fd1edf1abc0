"""What a pod's Events say of its start.

Any of them can be lost: a kubelet sends 25 for a pod, and then one in five minutes. Before 1.32
warnings and normal Events share that allowance, so failed mounts can use up that of `Pulling`.
"""

from seatrial.attach.facts import MountFailure, Start
from seatrial.kube.objects import dig
from seatrial.model.base import Json

_MOUNT_FAILURES = ("FailedMount", "FailedMapVolume")
_NOT_OF_VOLUMES = (
    "NetworkNotReady",  # usual on a node that an autoscaler has just added
    "FailedCreatePodContainer",
    "FailedPrepareDynamicResources",
    "FailedCreatePodSandBox",
    "FailedPodSandBoxStatus",
)
_AFTER_A_PULL = "Successfully pulled"
_GAVE_UP_WAITING = ("Unable to attach or mount volumes", "timed out waiting for the condition")
_OVERTAKEN_SECONDS = 1


def note_event(start: Start, event: Json, at: float) -> None:
    """The start's volumes must have their names."""
    reason, message = event.get("reason") or "", event.get("message") or ""
    if reason in ("Pulling", "Pulled", "Created"):
        _note_container(start, reason, message, at)
    elif reason == "VolumePermissionChangeInProgress":
        start.ownership_event = message
    elif reason == "FailedScheduling":
        start.unschedulable = message
    elif reason in _NOT_OF_VOLUMES:
        start.complaint, start.other_failure = message, True
    elif reason.startswith("Failed") and not all(each in message for each in _GAVE_UP_WAITING):
        start.complaint = message
        if reason in _MOUNT_FAILURES:
            _note_mount_failure(start, message, event.get("count") or 1, at)


def pod_of(event: Json) -> str | None:
    uid: str | None = dig(event, "involvedObject", "uid")
    return uid


def _note_container(start: Start, reason: str, message: str, at: float) -> None:
    start.mounted = True
    if start.running and at > start.running + _OVERTAKEN_SECONDS:
        return  # it waited in the kubelet's queue of Events, or is of a restart
    # Only the very first ends the mount. If that is lost, the next would add an image pull to it.
    is_first = reason == "Pulling" or (reason == "Pulled" and _AFTER_A_PULL not in message)
    if is_first and not (start.pulled or start.container_created):
        start.image_seen = start.image_seen or at
    if reason == "Pulled":
        start.pulled = start.pulled or at
    elif reason == "Created":
        start.container_created = start.container_created or at


def _note_mount_failure(start: Start, message: str, count: int, at: float) -> None:
    if not any(it.name and f'for volume "{it.name}"' in message for it in start.volumes):
        start.other_failure = True  # a Secret, a ConfigMap, or a claim that could not be read
    elif failure := start.mount_failure:
        failure.message, failure.count = message, max(failure.count, count)
    else:
        start.mount_failure = MountFailure(at, message, count)
