"""Rebuilds the facts of pod starts, by replaying a cluster's objects into the probe's recorder."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from seatrial.attach.errors import attach_cause, with_error, with_event
from seatrial.attach.explaining.restarts import is_starting_again, without_earlier_runs
from seatrial.attach.explaining.timestamps import (
    SLACK_SECONDS,
    first_ready,
    first_running,
    moment,
    occurrences,
    true_since,
    was_never_ready,
    written,
)
from seatrial.attach.facts import Attachment, Facts, Failures, Start, Stop, Volume
from seatrial.attach.measuring import slim
from seatrial.attach.measuring.attachments import STUCK_SECONDS, AttachmentTracker
from seatrial.attach.measuring.events import is_about, subject_of
from seatrial.attach.measuring.recorder import AT_VOLUME_LIMIT, Recorder
from seatrial.kube.informer import Change
from seatrial.kube.objects import created_at, dig, has_ended, is_deleting, name_of, uid_of
from seatrial.model.base import Json

# Newer versions of Kubernetes use the second wording.
_HELD_ELSEWHERE = ("Multi-Attach error", "Waiting for detach")
# The controller manager also reports that it is waiting, which is no error of the driver.
_ONLY_WAITING = (*_HELD_ELSEWHERE, "timed out waiting for external-attacher", "is being deleted")


@dataclass(frozen=True)
class ClusterState:
    """What a cluster holds about some pods. A part is None if the user may not read it."""

    now: float
    pods: list[Json]
    claims: Mapping[str, Json]
    events: list[Json]
    attachments: list[Json] | None
    """The VolumeAttachments of the volumes in question."""
    nodes: Mapping[str, Json] | None
    csi_nodes: Mapping[str, Json]
    drivers: Mapping[str, Json]


def reconstruct(state: ClusterState, limit: float) -> tuple[Facts, dict[str, str]]:
    """Return the facts, and for each pod whose start cannot be explained, the reason.

    A pod counts as stuck if it is not Ready after `limit` seconds.
    """
    tracker = _tracker_of(state)
    recorder = Recorder(tracker, state.claims.get, state.drivers.get, (state.nodes or {}).get)
    events = defaultdict(list)
    for change in occurrences(state.events):
        recorder.provisioning_tracker.on_event(change)
        events[subject_of(change.object)].append(change)
    facts, left_out = Facts("", stuck_attachments=tracker.stuck(state.now - STUCK_SECONDS)), {}
    for number, pod in enumerate(state.pods, 1):
        start = Start(number, name_of(pod), pod["metadata"]["namespace"], timing_reliable=True)
        # A deletionTimestamp already includes the grace period.
        if (moment(pod["metadata"].get("deletionTimestamp")) or math.inf) + limit < state.now:
            name, node = f"{start.namespace}/{start.pod}", dig(pod, "spec", "nodeName")
            facts.stops.append(Stop(0, name, node, timed_out=True))
        current, own_events = pod, events[uid_of(pod)]
        if not _is_over(pod) and is_starting_again(pod, own_events):
            current, own_events = without_earlier_runs(pod, own_events)
            # Its node may have been down for some of the time, so only an error can blame storage.
            start.other_failure = True
        if reason := _why_unexplained(current):
            left_out[start.pod] = reason
            continue
        _replay(start, current, own_events, recorder, state)
        if not start.ready:
            failed_at = written(pod, "status", "phase") if start.rejection else None
            start.gave_up_at = failed_at or state.now
            start.timed_out = bool(start.rejection) or state.now - created_at(current) > limit
        start.is_sample = bool(start.ready) or start.timed_out
        facts.starts.append(start)
    return facts, left_out


def _tracker_of(state: ClusterState) -> AttachmentTracker:
    """Record each VolumeAttachment as it is now, and then move its milestones into the past."""
    tracker = AttachmentTracker((state.nodes or {}).get, state.csi_nodes.get, math.inf)
    for obj in sorted(state.attachments or [], key=created_at):
        failed_at = moment(dig(obj, "status", "attachError", "time"))
        tracker.on_attachment(Change("ADDED", obj, failed_at or state.now))
        record = tracker.of(obj["spec"]["source"]["persistentVolumeName"])[-1]
        record.requested, record.queued_ahead = created_at(obj), None
        record.detach_requested = moment(obj["metadata"].get("deletionTimestamp"))
        record.attached = record.attached and (written(obj, "status", "attached") or state.now)
        record.picked_up = record.picked_up and (
            written(obj, "metadata", "finalizers") or record.requested
        )
        if state.nodes is None:
            record.listed = record.in_use = record.attached
            record.attached_on_node = None
        elif record.node not in state.nodes and not record.detach_requested:
            record.on_lost_node = True
    return tracker


def _is_over(pod: Json) -> bool:
    return has_ended(pod) or is_deleting(pod)


def _why_unexplained(pod: Json) -> str | None:
    if first_running(pod) or dig(pod, "status", "reason") == AT_VOLUME_LIMIT:
        return None
    if _is_over(pod):
        return dig(pod, "status", "message") or "it has ended, or is being deleted."
    return None if was_never_ready(pod) else "its containers have restarted since it started."


def _replay(
    start: Start, pod: Json, events: list[Change], recorder: Recorder, state: ClusterState
) -> None:
    running, latest = first_running(pod), slim.any_pod(pod)
    # Without a time for Ready that can be trusted, the start ends when the containers ran.
    is_starting = was_never_ready(pod) and not _is_over(pod)
    ready = None if is_starting else first_ready(pod) or running
    events = [each for each in events if each.at <= (ready or math.inf) + SLACK_SECONDS]
    recorder.expect(start)
    unscheduled = {**latest, "spec": {**latest["spec"], "nodeName": None}, "status": {}}
    recorder.on_pod(Change("ADDED", unscheduled, created_at(pod)))
    for change in events:
        recorder.on_event(change)
    recorder.on_pod(Change("MODIFIED", latest, true_since(pod, "PodScheduled") or created_at(pod)))
    start.running, start.ready = running, ready
    recorder.close(uid_of(pod))

    sandbox = true_since(pod, "PodReadyToStartContainers")
    mounted_by = min(filter(None, [running, sandbox]), default=math.inf) + SLACK_SECONDS
    if (start.image_seen or 0) > mounted_by:  # That Event is of a restart.
        start.image_seen = start.pulled = None
    if node := state.nodes and state.nodes.get(start.node or ""):
        start.node_age = (start.scheduled or state.now) - created_at(node)
    start.node_lost &= state.nodes is not None
    for volume in (each for each in start.volumes if each.name and not each.unused):
        about = [each for each in events if is_about(each.object, volume.name)]
        _complete_volume(start, volume, about, mounted_by, is_listed=state.attachments is not None)
    start.in_use_unseen = bool(start.attachments)
    # Storage cannot be blamed for the mount of a pod whose volumes are unknown, or that has none.
    unknown = state.attachments is None and not start.attachments
    start.other_failure |= unknown or not start.volumes


def _complete_volume(
    start: Start, volume: Volume, events: list[Change], mounted_by: float, *, is_listed: bool
) -> None:
    """Add what only Events still tell: the errors before an attach, and earlier attachments."""
    if start.scheduled is None:
        return
    failed = [each for each in events if each.object.get("reason") == "FailedAttachVolume"]
    was_held = any(text in each.object["message"] for each in failed for text in _HELD_ELSEWHERE)
    errors = [it for it in failed if not any(x in it.object["message"] for x in _ONLY_WAITING)]
    successes = (it.at for it in events if it.object.get("reason") == "SuccessfulAttachVolume")
    noticed, own = next(successes, None), volume.attachment
    is_past = start.mounted or bool(start.rejection)
    if is_past:
        # The attachments that exist now may be younger than the start.
        volume.blockers = []
        own = own if own and (own.attached or math.inf) <= mounted_by else None
    if own is None and (is_past or not is_listed):
        # The kubelet creates a sandbox only after the mount, so even its failure proves the attach.
        was_attached = start.mounted or start.mount_recovered
        is_explained = start.mount_errors or start.other_failure or was_held
        if noticed or (not was_attached and (errors or not is_explained)):
            # Nothing says when another node let go of the volume, except that it was before these.
            asked = (errors[0].at if errors else noticed) if was_held else start.scheduled
            own = _from_events(volume, start.node, asked or start.scheduled)
            own.attached = own.listed = own.in_use = noticed
        if is_past:
            volume.needs_attach |= was_held
        else:
            volume.needs_attach = was_held and not was_attached
    if own:
        own.failures = _failures([it for it in errors if it.at >= own.requested], own.failures)
        own.listed = (noticed or own.attached) if own.listed or start.mounted else None
        own.in_use = own.listed if own.in_use or start.mounted else None
    volume.attachment = own
    is_new = volume.provisioning and (volume.provisioning.succeeded or 0) >= (start.created or 0)
    # A volume that is older than the pod may have had an attachment, which is gone without a trace.
    if not volume.blockers and ((own and not is_new) or (was_held and not is_listed)):
        earlier = _from_events(volume, None if was_held else start.node, start.scheduled)
        earlier.detach_requested = earlier.detached = own.requested if own else None
        volume.blockers = [earlier]


def _from_events(volume: Volume, node: str | None, requested: float) -> Attachment:
    name, driver = volume.name or "", volume.provisioner or ""
    return Attachment(name, node or "", driver, requested, timing_reliable=False, from_events=True)


def _failures(errors: list[Change], current: Failures) -> Failures:
    """The errors in a pod's Events, and the one that its VolumeAttachment shows now."""
    failures: Failures = ()
    for each in errors:
        failures = with_event(failures, attach_cause, each.object, each.at)
    for it in current:
        failures = with_error(failures, it.cause, it.message, it.last)
    return failures
