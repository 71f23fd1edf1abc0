"""Giving each part of one start's time to one cause."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from seatrial.attach.facts import Attachment, Start
from seatrial.attach.judging.phases import queue_ms, split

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
    cause: str | None
    """A finding's code, if the evidence names one."""
    ms: float
    """Infinite where the start stuck."""


def shares(start: Start) -> list[Share]:
    spent = split(start).with_stuck_ms
    return [
        Share(phase, "NodeUnavailable" if start.node_lost and ms == math.inf else cause, ms)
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


def errors_of(start: Start) -> Iterator[str]:
    """The causes that an error proves, whatever it cost and whether or not the start was timed."""
    if hit_volume_limit(start):
        yield "AttachLimit"
    if any(each.stranded for each in start.holders):
        yield "ForceDetachWait"
    if refused := refused_attachment(start):
        yield _attach_failure(refused)
    if start.mount_failure:
        yield _mount_failure(start.mount_failure.message)


Parts = Iterator[tuple[str | None, float]]


def _schedule(start: Start, ms: float) -> Parts:
    yield "AttachLimit" if hit_volume_limit(start) else None, ms


def _detach_wait(start: Start, ms: float) -> Parts:
    if any(each.stranded for each in start.holders):
        yield "ForceDetachWait", ms
    elif any(each.node != start.node for each in start.holders):
        yield "MultiAttach", ms
    elif start.holders:
        yield None, ms  # its own node's detach, which has a finding of its own
    else:
        yield "SlowControllerManager" if ms < math.inf else None, ms


def _attach(start: Start, ms: float) -> Parts:
    if refused := refused_attachment(start):
        yield _attach_failure(refused), ms
        return
    queued = queue_ms(start, ms) or 0
    yield "AttachQueue", queued
    if queued < math.inf:
        yield "SlowAttach", ms - queued


def _node_status(start: Start, ms: float) -> Parts:
    # The controller manager looks less often the longer an attach takes, which is no overload.
    expected = 500 + split(start).phases_ms.get("attach", 0) / 10
    yield "SlowControllerManager" if 2 * expected < ms < math.inf else None, ms


def _kubelet_report(_: Start, ms: float) -> Parts:
    yield "NodeStatusTick" if ms < math.inf else None, ms


def _mount(start: Start, ms: float) -> Parts:
    if start.mount_failure:
        yield _mount_failure(start.mount_failure.message), ms
    elif start.visit and start.visit.ownership_seconds is not None:
        walk = min(start.visit.ownership_seconds * 1000, ms)
        yield from (("OwnershipChange", walk), ("SlowMount", ms - walk))
    elif start.ownership_event:
        yield "OwnershipChange", ms
    elif start.other_failure or (ms < math.inf and _may_hide_a_wait(start)):
        yield None, ms
    elif start.namespace and not start.exact:
        yield None, ms  # the Event that ended its mount may have come unseen
    elif start.always_changes_owner and any(each.ownable for each in start.volumes):
        yield "OwnershipChange", ms
    else:
        yield "SlowMount", ms


def _may_hide_a_wait(start: Start) -> bool:
    """The kubelet's backoff, or its tick on a volume still in use, shows in no object."""
    return polls_for_attach(start) or any(each.reused for each in start.volumes)


def _start(start: Start, ms: float) -> Parts:
    creating = 0.0
    if start.pulled and start.container_created and start.exact:
        creating = min(max(start.container_created - start.pulled, 0) * 1000, ms)
    yield from (("SlowContainerCreate", creating), (None, ms - creating))


def _attach_failure(attachment: Attachment) -> str:
    error = attachment.attach_error or ""
    if _UNREGISTERED.search(error):
        return "DriverNotRegistered"
    full = _DRIVERS_LIMIT.search(error) and not _THROTTLED.search(error)
    return "AttachLimit" if full else "AttachError"


def _mount_failure(message: str) -> str:
    if _UNREGISTERED.search(message):
        return "DriverNotRegistered"
    return "MountTimeout" if _TIMED_OUT.search(message) else "MountError"


_DIVIDERS = {
    "schedule": _schedule,
    "detachWait": _detach_wait,
    "attach": _attach,
    "nodeStatus": _node_status,
    "kubeletReport": _kubelet_report,
    "mount": _mount,
    "start": _start,
}
