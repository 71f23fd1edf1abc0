"""Reads milestones and errors from a pod's Events into the record of its start.

Any Event can be lost, because the kubelet sends 25 for a pod and then one every five minutes.
Before 1.32, warnings and normal Events share that limit, so failed mounts can suppress `Pulling`.
"""

import re

from seatrial.attach.errors import mount_cause, with_event
from seatrial.attach.facts import Start
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.codes.attach import AttachCode

_MOUNT_FAILURES = ("FailedMount", "FailedMapVolume")
_NON_VOLUME_FAILURES = (
    "NetworkNotReady",  # usual on a node that an autoscaler has just added
    "FailedCreatePodContainer",
    "FailedPrepareDynamicResources",
    "FailedCreatePodSandBox",
    "FailedPodSandBoxStatus",
)
SETUP_FAILURES = ("FailedAttachVolume", *_MOUNT_FAILURES, *_NON_VOLUME_FAILURES)
"""The reasons of the Events about what must succeed before any container can start."""
_SCHEDULERS_LIMIT = "exceed max volume count"
_ABOUT_A_VOLUME = 'for volume "'
_AFTER_A_PULL = "Successfully pulled"
_GAVE_UP_WAITING = ("Unable to attach or mount volumes", "timed out waiting for the condition")
_MAX_EVENT_DELAY_SECONDS = 1
_FIRST_OWNERSHIP_EVENT_SECONDS = 30
# A runtime that needs over 2 minutes to create a container shows in these errors.
_SLOW_RUNTIME = re.compile("context deadline exceeded|DeadlineExceeded|is reserved")


def record_event(start: Start, event: Json, at: float) -> None:
    """Update the start from one Event.

    The start's volumes must already have their PersistentVolume names, since failures are matched
    by those.
    """
    reason, message = event.get("reason") or "", event.get("message") or ""
    if reason in ("Pulling", "Pulled", "Created"):
        _record_container_event(start, reason, message, at)
    elif reason == "VolumePermissionChangeInProgress":
        start.ownership_event, start.mount_recovered = message, True
        start.ownership_since = start.ownership_since or at - _FIRST_OWNERSHIP_EVENT_SECONDS
    elif reason == "FailedScheduling":
        record_unschedulable(start, message, at)
    elif reason == "Unhealthy":
        start.waiting_reason = message
    elif reason in _NON_VOLUME_FAILURES:
        start.waiting_reason, start.other_failure = message, True
        start.mount_recovered |= reason == "FailedCreatePodSandBox"
    elif reason.startswith("Failed") and not all(each in message for each in _GAVE_UP_WAITING):
        start.waiting_reason = message
        if reason in _MOUNT_FAILURES:
            _record_mount_failure(start, event, at)
        elif reason == "Failed":
            record_container_error(start, message)


def record_unschedulable(start: Start, message: str, at: float) -> None:
    if is_at_limit := _SCHEDULERS_LIMIT in message:
        start.limit_message = message
    if is_at_limit != (_SCHEDULERS_LIMIT in (start.unschedulable or "")):
        start.limit_changes += (at,)
    start.unschedulable = message


def record_container_error(start: Start, message: str) -> None:
    if not (start.container_created or _SLOW_RUNTIME.search(message)):
        start.container_failed = True


def subject_of(event: Json) -> str | None:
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


def _record_mount_failure(start: Start, event: Json, at: float) -> None:
    if any(is_about(event, each.name) for each in start.volumes):
        start.mount_failures = with_event(start.mount_failures, mount_cause, event, at)
        start.mount_recovered = False
    elif _ABOUT_A_VOLUME in (event.get("message") or ""):
        cause = AttachCode.OTHER_VOLUME_ERROR
        start.mount_failures = with_event(start.mount_failures, lambda _: cause, event, at)
    else:
        start.other_failure = True


def is_about(event: Json, volume: str | None) -> bool:
    return volume is not None and f'{_ABOUT_A_VOLUME}{volume}"' in (event.get("message") or "")
