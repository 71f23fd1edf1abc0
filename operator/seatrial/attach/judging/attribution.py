"""Attributes the time of each phase of a pod's start to a cause, such as a slow driver.

There is one function per phase. It yields pairs of a cause and its milliseconds, which add up to
the phase. The cause is None where the evidence points to nothing in particular.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from seatrial.attach.facts import Attachment, Start
from seatrial.attach.judging.phases import phase_times, queue_ms
from seatrial.model.codes.attach import AttachCode

# These patterns match error messages of Kubernetes and of common CSI drivers.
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


class Delay(NamedTuple):
    """A part of one phase, and what caused it."""

    phase: str
    cause: AttachCode | None
    """The code of the finding that explains the delay, if the evidence points to one."""
    ms: float
    """Infinite if the pod was stuck in this phase."""


def delays_of(start: Start) -> list[Delay]:
    spent = phase_times(start).with_stuck_ms
    return [
        Delay(
            phase, AttachCode.NODE_UNAVAILABLE if start.node_lost and ms == math.inf else cause, ms
        )
        for phase, total in spent.items()
        for cause, ms in _ATTRIBUTORS[phase](start, total)
    ]


def hit_volume_limit(start: Start) -> bool:
    return _SCHEDULERS_LIMIT in (start.unschedulable or "")


def failed_attachment(start: Start) -> Attachment | None:
    """The pod's attachment with the most errors, preferring one that never succeeded."""
    failed = [each for each in start.attachments if each.attach_error]
    return max(failed, key=lambda each: (not each.attached, each.attach_errors), default=None)


def error_codes(start: Start) -> Iterator[AttachCode]:
    """Yield the causes that an error proves, however little it delayed the pod and even if the
    start was not timed."""
    if hit_volume_limit(start):
        yield AttachCode.ATTACH_LIMIT
    if any(each.on_lost_node for each in start.blockers):
        yield AttachCode.FORCE_DETACH_WAIT
    if failed := failed_attachment(start):
        yield _attach_failure(failed)
    if start.mount_failure:
        yield _mount_failure(start.mount_failure.message)


Parts = Iterator[tuple[AttachCode | None, float]]


def _schedule(start: Start, ms: float) -> Parts:
    yield AttachCode.ATTACH_LIMIT if hit_volume_limit(start) else None, ms


def _detach_wait(start: Start, ms: float) -> Parts:
    if any(each.on_lost_node for each in start.blockers):
        yield AttachCode.FORCE_DETACH_WAIT, ms
    elif any(each.node != start.node for each in start.blockers):
        yield AttachCode.MULTI_ATTACH, ms
    elif start.blockers:
        # The pod waited for a detach from its own node, which SlowDetach reports.
        yield None, ms
    else:
        yield AttachCode.SLOW_CONTROLLER_MANAGER if ms < math.inf else None, ms


def _attach(start: Start, ms: float) -> Parts:
    if failed := failed_attachment(start):
        yield _attach_failure(failed), ms
        return
    queued = queue_ms(start, ms) or 0
    yield AttachCode.ATTACH_QUEUE, queued
    if queued < math.inf:
        yield AttachCode.SLOW_ATTACH, ms - queued


def _node_status(start: Start, ms: float) -> Parts:
    # The longer an attach takes, the less often the controller manager checks it. A delay in
    # proportion to the attach is therefore no sign of overload.
    expected = 500 + phase_times(start).phases_ms.get("attach", 0) / 10
    yield AttachCode.SLOW_CONTROLLER_MANAGER if 2 * expected < ms < math.inf else None, ms


def _kubelet_report(_: Start, ms: float) -> Parts:
    yield AttachCode.NODE_STATUS_TICK if ms < math.inf else None, ms


def _mount(start: Start, ms: float) -> Parts:
    if start.mount_failure:
        yield _mount_failure(start.mount_failure.message), ms
    elif start.report and start.report.ownership_seconds is not None:
        chown_ms = min(start.report.ownership_seconds * 1000, ms)
        yield from ((AttachCode.OWNERSHIP_CHANGE, chown_ms), (AttachCode.SLOW_MOUNT, ms - chown_ms))
    elif start.ownership_event:
        yield AttachCode.OWNERSHIP_CHANGE, ms
    elif start.other_failure or (ms < math.inf and _may_include_kubelet_wait(start)):
        yield None, ms
    elif start.namespace and not start.timing_reliable:
        # The mount may have ended long ago, with an Event that the watch missed.
        yield None, ms
    elif start.always_changes_owner and any(each.supports_fs_group for each in start.volumes):
        yield AttachCode.OWNERSHIP_CHANGE, ms
    else:
        yield AttachCode.SLOW_MOUNT, ms


def _may_include_kubelet_wait(start: Start) -> bool:
    """True if the mount phase may include a wait that no API object shows.

    That is the wait for a node status update when the volume was still attached.
    """
    return any(each.reused for each in start.volumes)


def _start(start: Start, ms: float) -> Parts:
    creating = 0.0
    if start.pulled and start.container_created and start.timing_reliable:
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


_ATTRIBUTORS = {
    "schedule": _schedule,
    "detachWait": _detach_wait,
    "attach": _attach,
    "nodeStatus": _node_status,
    "kubeletReport": _kubelet_report,
    "mount": _mount,
    "start": _start,
}
