"""Attributes the time of each phase of a pod's start to a cause, such as a slow driver.

There is one function per phase. It yields the steps of that phase in order, each with its cause and
the moment when it ended. The cause is None where the evidence points to nothing in particular. The
same steps describe a phase that was slow and one that never ended, so both get the same cause.
"""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from seatrial.attach.errors import error_code
from seatrial.attach.facts import Attachment, Failures, Provisioning, Start, Volume
from seatrial.attach.judging.phases import phase_times, slowest_attachment
from seatrial.model.codes.attach import AttachCode

_UNREADABLE_CLAIM = "error processing PVC"

# By default the kubelet updates its node's status every 10 s, with up to 4% of jitter.
NODE_STATUS_SECONDS = 10.4
# After a failure, a retry waits this long at first, and twice as long each time up to a limit.
# The sidecars are the attacher and the provisioner.
_KUBELETS_BACKOFF, _SIDECARS_BACKOFF = (0.5, 122), (1, 300)


class Delay(NamedTuple):
    """A part of one phase, and what caused it."""

    phase: str
    cause: AttachCode | None
    """The code of the finding that explains the delay, if the evidence points to one."""
    ms: float
    """Infinite if the pod was stuck in this phase."""


class Step(NamedTuple):
    cause: AttachCode | None
    ended: float | None = None
    """None if it lasted for the rest of the phase, in which case no later step counts."""


def delays_of(start: Start) -> list[Delay]:
    spent = phase_times(start).with_stuck_ms
    return [delay for phase, ms in spent.items() for delay in _delays_in(start, phase, ms)]


def _delays_in(start: Start, phase: str, total_ms: float) -> list[Delay]:
    """Cut a phase at the ends of its steps. The parts add up to the phase."""
    times, is_stuck = phase_times(start), total_ms == math.inf
    began = times.began.get(phase, math.inf)
    elapsed = times.stuck_ms if is_stuck else total_ms
    spent: dict[AttachCode | None, float] = {}
    so_far = 0.0
    for cause, ended in _STEPS[phase](start):
        until = elapsed if ended is None else min(max((ended - began) * 1000, so_far), elapsed)
        spent[cause], so_far = spent.get(cause, 0) + until - so_far, until
        if ended is None:
            break
    if is_stuck:
        # A step that had only just begun is not to blame for the time that an earlier one used up.
        longest = max(spent, key=spent.__getitem__)
        if start.rejection or start.node_lost:
            longest = AttachCode.ATTACH_LIMIT if start.rejection else AttachCode.NODE_UNAVAILABLE
            spent = {}
        spent[longest] = math.inf
    return [Delay(phase, cause, ms) for cause, ms in spent.items() if ms or not total_ms]


def last_provisioned(start: Start) -> tuple[Volume, Provisioning] | None:
    """The volume whose creation held up the pod the longest, preferring one with an error."""
    awaited = [
        (volume, made)
        for volume in start.volumes
        if (made := volume.provisioning)
        # If a Bound claim has no Event of success, the provisioner's Events were lost or not sent.
        and (volume.name is None or (made.succeeded or 0) > (start.created or 0))
    ]
    return max(
        awaited,
        key=lambda it: (it[1].succeeded or math.inf, bool(it[1].failures), bool(it[1].picked_up)),
        default=None,
    )


def last_blocker(start: Start) -> Attachment | None:
    """The earlier attachment whose detach ended the phase detachWait, or has yet to."""
    waiting = [each for each in start.volumes if each.needs_attach and not each.attachment]
    slowest = slowest_attachment(start)
    volumes = waiting or [each for each in start.volumes if each.attachment is slowest]
    blockers = (blocker for each in volumes for blocker in each.blockers)
    return max(blockers, key=lambda it: (it.detached or math.inf, it.on_lost_node), default=None)


def error_codes(start: Start) -> Iterator[AttachCode]:
    """Yield the causes that an error proves, however little it delayed the pod and even if the
    start was not timed."""
    if awaited := last_provisioned(start):
        yield from map(error_code, awaited[1].failures)
    if start.limit_message or start.rejection:
        yield AttachCode.ATTACH_LIMIT
    if any(each.on_lost_node for each in start.blockers):
        yield AttachCode.FORCE_DETACH_WAIT
    for attachment in start.attachments:
        yield from map(error_code, attachment.failures)
    yield from map(error_code, start.mount_errors)


def _schedule(start: Start) -> Iterator[Step]:
    waits = list(map(Step, cycle([None, AttachCode.ATTACH_LIMIT]), [*start.limit_changes, None]))
    if awaited := last_provisioned(start):
        # The scheduler may look for a node both before and after a volume is created.
        asked = awaited[1].asked
        yield from (Step(cause, min(ended or asked, asked)) for cause, ended in waits)
        yield from _provisioning(awaited[1])
    yield from waits


def _provisioning(made: Provisioning) -> Iterator[Step]:
    yield Step(None, made.asked)
    yield Step(AttachCode.PROVISIONER_UNRESPONSIVE, made.picked_up)
    for cause, ended in _retries(made.failures, _SIDECARS_BACKOFF, go_on=not made.succeeded):
        yield Step(cause, ended and min(ended, made.succeeded or ended))
    yield Step(AttachCode.SLOW_PROVISION, made.succeeded)


def _detach_wait(start: Start) -> Iterator[Step]:
    # A pod that names its node is not scheduled, so it waits for its volumes to be created here.
    if awaited := last_provisioned(start):
        yield from _provisioning(awaited[1])
    if any(each.name is None and not each.unused for each in start.volumes):
        yield Step(None)
    if blocker := last_blocker(start):
        if blocker.on_lost_node:
            yield Step(AttachCode.FORCE_DETACH_WAIT, blocker.detach_requested)
        elif blocker.node != start.node:
            yield Step(AttachCode.MULTI_ATTACH, blocker.detach_requested)
        if blocker.from_events:
            yield Step(None)
        # After an error the controller manager backs off, and is late to see the detach end.
        yield Step(AttachCode.SLOW_DETACH, None if blocker.detach_error else blocker.detached)
        assert blocker.detached is not None
        yield _until_noticed(blocker.detach_requested or blocker.detached, blocker.detached)
    yield Step(AttachCode.SLOW_CONTROLLER_MANAGER)


def _attach(start: Start) -> Iterator[Step]:
    slowest = slowest_attachment(start)
    assert slowest is not None
    # The attacher sets no finalizer if the driver needs no call to attach.
    if slowest.picked_up or not (slowest.attached or slowest.failures or slowest.from_events):
        yield Step(AttachCode.ATTACH_QUEUE, slowest.picked_up)
    # A VolumeAttachment shows the time of each error, so without a new one a call is under way.
    sees_errors = start.timing_reliable and not slowest.from_events
    go_on = not (slowest.attached or sees_errors)
    yield from _retries(slowest.failures, _SIDECARS_BACKOFF, go_on=go_on)
    yield Step(None if slowest.from_events else AttachCode.SLOW_ATTACH)


def _node_status(start: Start) -> Iterator[Step]:
    slowest = slowest_attachment(start)
    assert slowest is not None
    # The controller manager has seen the same errors, and has a backoff of its own.
    yield from _retries(slowest.failures, _KUBELETS_BACKOFF, go_on=False)
    yield _until_noticed(slowest.requested, slowest.attached or slowest.requested)
    yield Step(AttachCode.SLOW_CONTROLLER_MANAGER)


def _until_noticed(began: float, ended: float) -> Step:
    """The longer an attach or a detach takes, the less often the controller manager checks it.

    A delay in proportion to the operation is therefore no sign of overload.
    """
    return Step(None, ended + 1 + min((ended - began) / 5, 7))


def _kubelet_report(start: Start) -> Iterator[Step]:
    unreadable = _UNREADABLE_CLAIM in (start.waiting_reason or "")
    yield Step(None if unreadable else AttachCode.NODE_STATUS_TICK)


def _mount(start: Start) -> Iterator[Step]:
    times = phase_times(start)
    if "mount" in times.began and (start.in_use_unseen or any(it.reused for it in start.volumes)):
        # The kubelet waits for its next node status update even if the volume is still attached.
        latest = times.began["mount"] + NODE_STATUS_SECONDS
        of_claims = (it for it in start.mount_errors if it.cause != AttachCode.OTHER_VOLUME_ERROR)
        proofs = [*(each.first for each in of_claims), start.ownership_since]
        yield Step(None, min([latest, *filter(None, proofs)]))
    go_on = times.stuck_in == "mount" and not start.mount_recovered
    yield from _retries(start.mount_errors, _KUBELETS_BACKOFF, go_on=go_on)
    if start.report and start.report.ownership_seconds is not None:
        chown_began = (start.image_seen or 0) - start.report.ownership_seconds
        yield from (Step(AttachCode.SLOW_MOUNT, chown_began), Step(AttachCode.OWNERSHIP_CHANGE))
    elif start.ownership_since:
        yield Step(AttachCode.SLOW_MOUNT, start.ownership_since)
        yield Step(AttachCode.OWNERSHIP_CHANGE)
    elif start.other_failure:
        yield Step(None)
    elif start.namespace and not start.timing_reliable:
        # The mount may have ended long ago, with an Event that the watch missed.
        yield Step(None)
    elif start.always_changes_owner and any(each.supports_fs_group for each in start.volumes):
        yield Step(AttachCode.OWNERSHIP_CHANGE)
    else:
        yield Step(AttachCode.SLOW_MOUNT)


def _start(start: Start) -> Iterator[Step]:
    is_seen = start.container_created or not (start.has_container or start.ready)
    if start.pulled and is_seen and start.timing_reliable and not start.container_failed:
        yield Step(None, start.pulled)
        yield Step(AttachCode.SLOW_CONTAINER_CREATE, start.container_created)
    yield Step(None)


def _retries(failures: Failures, backoff: tuple[float, float], *, go_on: bool) -> Iterator[Step]:
    """Charge each error with the time until its retry, or until another error took its place.

    With `go_on`, the latest error also gets the rest of the phase, because the Events of its
    repetitions may have been dropped.
    """
    for each in sorted(failures, key=lambda it: it.first):
        so_far = tuple(it for it in failures if it.first <= each.last)
        replaced = (it.first for it in failures if it not in so_far)
        yield Step(each.cause, min([each.last + _pause(so_far, each.last, *backoff), *replaced]))
    if failures and go_on:
        yield Step(failures[-1].cause)


def _pause(failures: Failures, at: float, first_pause: float, longest_pause: float) -> float:
    """The backoff after these failures, of which the latest was `at`.

    A pause that doubles is about as long as all the earlier ones together. That covers the failures
    that were not counted.
    """
    doubled = first_pause * 2.0 ** min(sum(each.count for each in failures) - 1, 9)
    together = at - min(each.first for each in failures) + first_pause
    return min(max(doubled, together), longest_pause)


_STEPS = {
    "schedule": _schedule,
    "detachWait": _detach_wait,
    "attach": _attach,
    "nodeStatus": _node_status,
    "kubeletReport": _kubelet_report,
    "mount": _mount,
    "start": _start,
}
