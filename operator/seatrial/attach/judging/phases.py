"""Splitting one start into phases that add up to its total."""

import math

from seatrial.attach.facts import Attachment, Split, Start, Stop
from seatrial.model.stats import TIMED_OUT

PHASES = ("schedule", "detachWait", "attach", "nodeStatus", "kubeletReport", "mount", "start")

# Watches are not ordered against each other, and the API's timestamps have whole seconds.
_MAX_DISORDER_SECONDS, _MAX_LAG_SECONDS = 1, 2


def slowest_attachment(start: Start) -> Attachment | None:
    """The pod waits for all its volumes, so the one that is attached last is the critical path."""
    return max(start.attachments, key=lambda each: each.attached or math.inf, default=None)


def milestones(start: Start) -> dict[str, float | None]:
    """The end of each phase that applies, in order. None where it was never seen."""
    ends = {"schedule": start.scheduled}
    if any(volume.attaches and not volume.attachment for volume in start.volumes):
        ends |= dict.fromkeys(["detachWait", "attach", "nodeStatus", "kubeletReport"])
    elif slowest := slowest_attachment(start):
        ends["detachWait"] = slowest.requested
        ends["attach"] = slowest.attached
        ends["nodeStatus"] = _last([each.listed for each in start.attachments])
        ends["kubeletReport"] = _last([each.in_use for each in start.attachments])
    return {**ends, "mount": start.image_seen, "start": start.ready}


def stamps(start: Start) -> list[float | None]:
    return [start.created, *milestones(start).values()]


def is_complete(start: Start) -> bool:
    """Whether a pod that is Ready shows no sign of a watch that hung without breaking.

    Only an Event can get lost, and a kubelet mounts nothing before the milestones of attaching.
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


def split(start: Start) -> Split:
    # A sample never changes again, and a judge asks for each one's parts ten times.
    if start.counts and start.parts is None:
        start.parts = _split(start)
    return start.parts or _split(start)


def _split(start: Start) -> Split:
    """No milestone counts earlier than the one before it, or later than Ready."""
    if start.created is None:
        return Split({}, stuck_in="schedule")
    ends = milestones(start)
    stuck_in = None if start.ready else _stuck_in(start, ends)
    if not start.exact:
        return Split({}, stuck_in=stuck_in)
    phases: dict[str, float] = {}
    unattributed = 0.0
    previous, known = start.created, True
    for phase, end in ends.items():
        if phase == stuck_in:
            break
        if end is None:
            known = False  # this phase has no end, and so the next has no beginning
            continue
        end = max(previous, min(end, start.ready or end))
        if known:
            phases[phase] = (end - previous) * 1000
        else:
            unattributed += (end - previous) * 1000
        previous, known = end, True
    if stuck_in and known and start.given_up:
        return Split(phases, unattributed, stuck_in, (start.given_up - previous) * 1000)
    return Split(phases, unattributed, stuck_in)


def since_creation_ms(start: Start, moment: float | None) -> float:
    if moment is None or start.created is None:
        return TIMED_OUT
    return (moment - start.created) * 1000


def pod_ready_ms(start: Start) -> float:
    return since_creation_ms(start, start.ready)


def queue_ms(start: Start, attach_ms: float) -> float | None:
    """The part of the attach phase before the attacher turned to the volume."""
    slowest = slowest_attachment(start)
    if slowest is None:
        return None
    if slowest.picked_up is None:  # with no call to make, an attacher sets no finalizer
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
    released = _last([each.released for each in stop.attachments])
    return TIMED_OUT if released is None else max(released - stop.stopped, 0) * 1000


def driver_detach_ms(attachment: Attachment) -> float | None:
    if attachment.released is None or attachment.release_asked is None:
        return None
    return (attachment.released - attachment.release_asked) * 1000


def _stuck_in(start: Start, ends: dict[str, float | None]) -> str:
    if start.image_seen or start.mounted:  # whatever was missed, the volumes are there
        return "start"
    return next(phase for phase, end in ends.items() if end is None)


def _last(moments: list[float | None]) -> float | None:
    seen = [each for each in moments if each is not None]
    return max(seen) if len(seen) == len(moments) else None
