"""Giving each part of one start's time to one cause."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from seatrial.attach.facts import Attachment, Start
from seatrial.attach.judging.phases import queue_ms, split
from seatrial.model.codes.attach import AttachCode

# Kubernetes' and the drivers' own words.
_SCHEDULERS_LIMIT = "exceed max volume count"
_DRIVERS_LIMIT = re.compile(
    "code = ResourceExhausted|AttachmentLimitExceeded|maximum number of data disks"
    "|maximum_persistent_disks",
    re.IGNORECASE,
)
_THROTTLED = re.compile("rate ?limit|throttl|too many requests", re.IGNORECASE)
_UNREGISTERED = re.compile(
    'does not contain driver|csinode\\.storage\\.k8s\\.io "[^"]*" not found'  # the attacher
    "|not found in the list of registered CSI driver"  # the kubelet
)
_TIMED_OUT = re.compile("DeadlineExceeded|context deadline exceeded")


class Share(NamedTuple):
    phase: str
    cause: AttachCode | None
    """A finding's code, if the evidence names one."""
    ms: float
    """Infinite where the start stuck."""


def shares(start: Start) -> list[Share]:
    spent = split(start).with_stuck_ms
    return [
        Share(
            phase, AttachCode.NODE_UNAVAILABLE if start.node_lost and ms == math.inf else cause, ms
        )
        for phase, total in spent.items()
        for cause, ms in _DIVIDERS[phase](start, total)
    ]


def hit_volume_limit(start: Start) -> bool:
    return _SCHEDULERS_LIMIT in (start.unschedulable or "")


def refused_attachment(start: Start) -> Attachment | None:
    """One that had errors; for choice, one that never got past them."""
    refused = [each for each in start.attachments if each.attach_error]
    return max(refused, key=lambda each: (not each.attached, each.attach_errors), default=None)


def polls_for_attach(start: Start) -> bool:
    """Before 1.24 a kubelet looked for the attachment with exponential backoff."""
    version = re.match(r"v?1\.(\d+)\.", start.kubelet_version or "")
    return bool(version and int(version[1]) < 24 and start.attachments)


def errors_of(start: Start) -> Iterator[AttachCode]:
    """The causes that an error proves, whatever it cost and whether or not the start was timed."""
    if hit_volume_limit(start):
        yield AttachCode.ATTACH_LIMIT
    if any(each.stranded for each in start.holders):
        yield AttachCode.FORCE_DETACH_WAIT
    if refused := refused_attachment(start):
        yield _attach_failure(refused)
    if start.mount_failure:
        yield _mount_failure(start.mount_failure.message)


Parts = Iterator[tuple[AttachCode | None, float]]


def _schedule(start: Start, ms: float) -> Parts:
    yield AttachCode.ATTACH_LIMIT if hit_volume_limit(start) else None, ms


def _detach_wait(start: Start, ms: float) -> Parts:
    if any(each.stranded for each in start.holders):
        yield AttachCode.FORCE_DETACH_WAIT, ms
    elif any(each.node != start.node for each in start.holders):
        yield AttachCode.MULTI_ATTACH, ms
    elif start.holders:
        yield None, ms  # its own node's detach, which has a finding of its own
    else:
        yield AttachCode.SLOW_CONTROLLER_MANAGER if ms < math.inf else None, ms


def _attach(start: Start, ms: float) -> Parts:
    if refused := refused_attachment(start):
        yield _attach_failure(refused), ms
        return
    queued = queue_ms(start, ms) or 0
    yield AttachCode.ATTACH_QUEUE, queued
    if queued < math.inf:
        yield AttachCode.SLOW_ATTACH, ms - queued


def _node_status(start: Start, ms: float) -> Parts:
    # The controller manager looks less often the longer an attach takes, which is no overload.
    expected = 500 + split(start).phases_ms.get("attach", 0) / 10
    yield AttachCode.SLOW_CONTROLLER_MANAGER if 2 * expected < ms < math.inf else None, ms


def _kubelet_report(_: Start, ms: float) -> Parts:
    yield AttachCode.NODE_STATUS_TICK if ms < math.inf else None, ms


def _mount(start: Start, ms: float) -> Parts:
    if start.mount_failure:
        yield _mount_failure(start.mount_failure.message), ms
    elif start.visit and start.visit.ownership_seconds is not None:
        walk = min(start.visit.ownership_seconds * 1000, ms)
        yield from ((AttachCode.OWNERSHIP_CHANGE, walk), (AttachCode.SLOW_MOUNT, ms - walk))
    elif start.ownership_event:
        yield AttachCode.OWNERSHIP_CHANGE, ms
    elif start.other_failure or (ms < math.inf and _may_hide_a_wait(start)):
        yield None, ms
    elif start.namespace and not start.exact:
        yield None, ms  # the Event that ended its mount may have come unseen
    elif start.always_changes_owner and any(each.ownable for each in start.volumes):
        yield AttachCode.OWNERSHIP_CHANGE, ms
    else:
        yield AttachCode.SLOW_MOUNT, ms


def _may_hide_a_wait(start: Start) -> bool:
    """The kubelet's backoff, or its tick on a volume still in use, shows in no object."""
    return polls_for_attach(start) or any(each.reused for each in start.volumes)


def _start(start: Start, ms: float) -> Parts:
    creating = 0.0
    if start.pulled and start.container_created and start.exact:
        creating = min(max(start.container_created - start.pulled, 0) * 1000, ms)
    yield from ((AttachCode.SLOW_CONTAINER_CREATE, creating), (None, ms - creating))


def _attach_failure(attachment: Attachment) -> AttachCode:
    error = attachment.attach_error or ""
    if _UNREGISTERED.search(error):
        return AttachCode.DRIVER_NOT_REGISTERED
    full = _DRIVERS_LIMIT.search(error) and not _THROTTLED.search(error)
    return AttachCode.ATTACH_LIMIT if full else AttachCode.ATTACH_ERROR


def _mount_failure(message: str) -> AttachCode:
    if _UNREGISTERED.search(message):
        return AttachCode.DRIVER_NOT_REGISTERED
    return AttachCode.MOUNT_TIMEOUT if _TIMED_OUT.search(message) else AttachCode.MOUNT_ERROR


_DIVIDERS = {
    "schedule": _schedule,
    "detachWait": _detach_wait,
    "attach": _attach,
    "nodeStatus": _node_status,
    "kubeletReport": _kubelet_report,
    "mount": _mount,
    "start": _start,
}
