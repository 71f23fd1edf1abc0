"""Reads milestones and errors from a pod's Events into the record of its start.

Any Event can be lost, because the kubelet sends 25 for a pod and then one every five minutes.
Before 1.32, warnings and normal Events share that limit, so failed mounts can suppress `Pulling`.
"""

from seatrial.attach.facts import MountFailure, Start
from seatrial.kube.objects import dig
from seatrial.model.base import Json

_MOUNT_FAILURES = ("FailedMount", "FailedMapVolume")
_NON_VOLUME_FAILURES = (
    "NetworkNotReady",  # usual on a node that an autoscaler has just added
    "FailedCreatePodContainer",
    "FailedPrepareDynamicResources",
    "FailedCreatePodSandBox",
    "FailedPodSandBoxStatus",
)
_AFTER_A_PULL = "Successfully pulled"
_GAVE_UP_WAITING = ("Unable to attach or mount volumes", "timed out waiting for the condition")
_MAX_EVENT_DELAY_SECONDS = 1


def record_event(start: Start, event: Json, at: float) -> None:
    """Update the start from one Event.

    The start's volumes must already have their PersistentVolume names, since failures are matched
    by those.
    """
    reason, message = event.get("reason") or "", event.get("message") or ""
    if reason in ("Pulling", "Pulled", "Created"):
        _record_container_event(start, reason, message, at)
    elif reason == "VolumePermissionChangeInProgress":
        start.ownership_event = message
    elif reason == "FailedScheduling":
        start.unschedulable = message
    elif reason in _NON_VOLUME_FAILURES:
        start.waiting_reason, start.other_failure = message, True
    elif reason.startswith("Failed") and not all(each in message for each in _GAVE_UP_WAITING):
        start.waiting_reason = message
        if reason in _MOUNT_FAILURES:
            _record_mount_failure(start, message, event.get("count") or 1, at)


def pod_of(event: Json) -> str | None:
    uid: str | None = dig(event, "involvedObject", "uid")
    return uid


def _record_container_event(start: Start, reason: str, message: str, at: float) -> None:
    start.mounted = True
    if start.running and at > start.running + _MAX_EVENT_DELAY_SECONDS:
        # The Event was delayed in the kubelet's queue, or belongs to a container's restart.
        return
    # Only the pod's first image Event marks the end of the mount. If that one is lost, using a
    # later one would count an image pull as mount time.
    is_first = reason == "Pulling" or (reason == "Pulled" and _AFTER_A_PULL not in message)
    if is_first and not (start.pulled or start.container_created):
        start.image_seen = start.image_seen or at
    if reason == "Pulled":
        start.pulled = start.pulled or at
    elif reason == "Created":
        start.container_created = start.container_created or at


def _record_mount_failure(start: Start, message: str, count: int, at: float) -> None:
    if not any(it.name and f'for volume "{it.name}"' in message for it in start.volumes):
        # The failure is about a Secret, a ConfigMap, or a claim that could not be read.
        start.other_failure = True
    elif failure := start.mount_failure:
        failure.message, failure.count = message, max(failure.count, count)
    else:
        start.mount_failure = MountFailure(at, message, count)
