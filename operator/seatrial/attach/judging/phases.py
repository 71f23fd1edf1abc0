"""Splits the start of one pod into consecutive phases that add up to its total time.

A milestone is the timestamp at which a phase ended, such as the pod being scheduled.
"""

import math

from seatrial.attach.facts import Attachment, PhaseTimes, Start, Stop
from seatrial.model.stats import TIMED_OUT

PHASES = ("schedule", "detachWait", "attach", "nodeStatus", "kubeletReport", "mount", "start")

# Allow for two inaccuracies: watches of different kinds are not ordered against each other, and the
# API server's timestamps have whole seconds.
_MAX_DISORDER_SECONDS, _MAX_LAG_SECONDS = 1, 2


def slowest_attachment(start: Start) -> Attachment | None:
    """The attachment that completed last. The pod waits for all of them, so this one delays it."""
    return max(
        start.attachments,
        key=lambda each: (each.attached or math.inf, bool(each.failures)),
        default=None,
    )


def milestones(start: Start) -> dict[str, float | None]:
    """When each phase that applies ended, in order. None for an end that was never seen."""
    ends = {"schedule": start.scheduled}
    if any(volume.needs_attach and not volume.attachment for volume in start.volumes):
        ends |= dict.fromkeys(["detachWait", "attach", "nodeStatus", "kubeletReport"])
    elif slowest := slowest_attachment(start):
        ends["detachWait"] = slowest.requested
        ends["attach"] = slowest.attached
        ends["nodeStatus"] = _last([each.listed for each in start.attachments])
        ends["kubeletReport"] = _last([each.in_use for each in start.attachments])
    return {**ends, "mount": start.image_seen, "start": start.ready}


def timestamps(start: Start) -> list[float | None]:
    return [start.created, *milestones(start).values()]


def is_complete(start: Start) -> bool:
    """Whether a Ready pod's milestones are all present and in a possible order.

    If they are not, a watch probably hung without disconnecting, and the timestamps are late. Only
    the end of the mount may be missing, because it comes from an Event and Events can be lost. The
    kubelet mounts nothing until the volumes are attached, so no other milestone can be later than
    the mount.
    """
    ends = milestones(start)
    ready = ends.pop("start") or 0
    mounted = ends.pop("mount") or ready
    return (
        not arrived_late(start)
        and all(each.name or each.unused for each in start.volumes)
        and all(end is not None and end <= mounted + _MAX_DISORDER_SECONDS for end in ends.values())
    )


def arrived_late(start: Start) -> bool:
    return start.watch_lag > _MAX_LAG_SECONDS


def phase_times(start: Start) -> PhaseTimes:
    # Cache the result: a sample no longer changes, and the judge asks for it about ten times.
    if start.is_sample and start.cached_phase_times is None:
        start.cached_phase_times = _compute_phase_times(start)
    return start.cached_phase_times or _compute_phase_times(start)


def _compute_phase_times(start: Start) -> PhaseTimes:
    """Each milestone is clamped between the previous one and Ready, so no phase is negative."""
    if start.created is None:
        return PhaseTimes({}, stuck_in="schedule")
    ends = milestones(start)
    stuck_in = None if start.ready else _stuck_in(start, ends)
    if not start.timing_reliable:
        return PhaseTimes({}, stuck_in=stuck_in)
    phases: dict[str, float] = {}
    began: dict[str, float] = {}
    unattributed = 0.0
    previous, known = start.created, True
    for phase, end in ends.items():
        if known:
            began[phase] = previous
        if phase == stuck_in:
            break
        if end is None:
            # This phase's end was not seen, so the next phase's beginning is unknown too.
            known = False
            continue
        end = max(previous, min(end, start.ready or end))
        if known:
            phases[phase] = (end - previous) * 1000
        else:
            unattributed += (end - previous) * 1000
        previous, known = end, True
    stuck_ms = TIMED_OUT
    # A pod that the kubelet has failed would not have started with more time.
    if stuck_in and known and start.gave_up_at and not start.rejection:
        stuck_ms = (start.gave_up_at - previous) * 1000
    return PhaseTimes(phases, unattributed, stuck_in, stuck_ms, began)


def since_creation_ms(start: Start, moment: float | None) -> float:
    if moment is None or start.created is None:
        return TIMED_OUT
    return (moment - start.created) * 1000


def pod_ready_ms(start: Start) -> float:
    return since_creation_ms(start, start.ready)


def queue_ms(start: Start, attach_ms: float) -> float | None:
    """The part of the attach phase that passed before external-attacher picked up the volume."""
    slowest = slowest_attachment(start)
    if slowest is None:
        return None
    # The attacher sets no finalizer if the driver needs no call to attach.
    if slowest.picked_up is None:
        return None if slowest.attached else TIMED_OUT
    began = max(slowest.requested, start.scheduled or 0)
    return min(max(slowest.picked_up - began, 0) * 1000, attach_ms)


def recovery_ms(start: Start) -> float | None:
    if start.down_since is None:
        return None
    return TIMED_OUT if start.ready is None else (start.ready - start.down_since) * 1000


def detach_ms(stop: Stop) -> float | None:
    if stop.stopped is None or not stop.attachments:
        return None
    released = _last([each.detached for each in stop.attachments])
    return TIMED_OUT if released is None else max(released - stop.stopped, 0) * 1000


def driver_detach_ms(attachment: Attachment) -> float | None:
    if attachment.detached is None or attachment.detach_requested is None:
        return None
    return (attachment.detached - attachment.detach_requested) * 1000


def _stuck_in(start: Start, ends: dict[str, float | None]) -> str:
    # The volumes are mounted, even if an earlier milestone was never seen.
    if start.image_seen or start.mounted:
        return "start"
    return next(phase for phase, end in ends.items() if end is None)


def _last(moments: list[float | None]) -> float | None:
    """The latest of the timestamps, or None if any of them is missing."""
    seen = [each for each in moments if each is not None]
    return max(seen) if len(seen) == len(moments) else None
