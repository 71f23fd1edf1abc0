"""Fills in the record of each pod's start from the changes to pods and Events in one namespace.

It also links each of a pod's claims to its PersistentVolume and VolumeAttachments.
"""

from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime

from seatrial.attach.facts import Attachment, Start, Volume
from seatrial.attach.measuring.attachments import AttachmentTracker, Lookup
from seatrial.attach.measuring.events import (
    record_container_error,
    record_event,
    record_unschedulable,
    subject_of,
)
from seatrial.attach.measuring.provisioning import ProvisioningTracker
from seatrial.attach.measuring.slim import PROVISIONER, UNUSED, WRITTEN
from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, is_ready, name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.status import now
from seatrial.runtime.pods import why_waiting

_SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}
_BEFORE_ANY_CONTAINER = (None, "ContainerCreating", "PodInitializing")
AT_VOLUME_LIMIT = "VolumeAttachmentLimitExceeded"


@dataclass(slots=True)
class _WatchLag:
    """Detects that a pod's changes arrived late. A watch can hang and recover without an error."""

    state: tuple[object, ...] | None = None
    offsets: list[float] = field(default_factory=list)
    """For each write, its arrival time minus the API server's time for it. These are two different
    clocks, so only the differences between offsets mean anything."""

    def record(self, pod: Json, at: float) -> None:
        # Measure only changes to these fields, because they are sure to update the write time.
        state = dig(pod, "status", "startTime"), dig(pod, "status", "phase"), is_ready(pod)
        if state != self.state and (written := pod["metadata"].get(WRITTEN)):
            self.offsets.append(at - datetime.fromisoformat(written).timestamp())
        self.state = state

    @property
    def lag(self) -> float:
        # A slow admission webhook makes the creation look late, so its offset can be the minimum
        # but never the maximum.
        return max(self.offsets[1:]) - min(self.offsets) if len(self.offsets) > 1 else 0


class Recorder:
    def __init__(
        self, attachment_tracker: AttachmentTracker, claim: Lookup, driver: Lookup, node: Lookup
    ) -> None:
        self.provisioning_tracker = ProvisioningTracker()
        self._attachment_tracker = attachment_tracker
        self._claim, self._driver, self._node = claim, driver, node
        self._expected: dict[str, Start] = {}
        self._open: dict[str, Start] = {}
        """The starts that are being recorded, by UID, since pods may reuse a name."""
        self._watch_lags: dict[str, _WatchLag] = {}
        self._early_events: deque[Change] = deque(maxlen=200)
        """Recent Events of unknown pods. An Event can arrive before its pod does."""

    def expect(self, start: Start) -> None:
        """Record the next pod that is named `start.pod` into `start`."""
        self._expected[start.pod] = start

    def close(self, uid: str) -> None:
        """Stop recording a pod, and copy its attachments so that later changes don't alter them."""
        if (start := self._open.pop(uid, None)) is None:
            return
        start.watch_lag = self._watch_lags.pop(uid).lag
        if start.node and not start.ready:
            node = self._node(start.node)
            start.node_lost = node is None or not is_ready(node)
        self.refresh_volumes(start)
        for volume in start.volumes:
            volume.provisioning = volume.provisioning and replace(volume.provisioning)
            volume.attachment = volume.attachment and replace(volume.attachment)
            volume.blockers = [replace(each) for each in volume.blockers]

    def on_pod(self, change: Change) -> None:
        pod, at, uid = change.object, change.at, uid_of(change.object)
        if name_of(pod) in self._expected:
            self._begin(self._expected.pop(name_of(pod)), pod, at)
        if (start := self._open.get(uid)) is None or start.ready:
            return
        self._watch_lags[uid].record(pod, at)
        if start.node is None and (node := dig(pod, "spec", "nodeName")):
            start.node, start.scheduled = node, at
            self._describe_node(start, self._node(node))
        containers = dig(pod, "status", "containerStatuses")
        if containers and all(dig(each, "state", "running") is not None for each in containers):
            start.running = start.running or at
        _record_containers(start, pod)
        if dig(pod, "status", "reason") == AT_VOLUME_LIMIT:
            start.rejection = dig(pod, "status", "message") or AT_VOLUME_LIMIT
        if is_ready(pod):
            start.ready = at
            # Read the claims now, since they may be deleted with the pod at any moment.
            self.refresh_volumes(start)
        if condition_of(pod, "PodScheduled").get("status") == "False":
            record_unschedulable(start, why_waiting(pod) or "", at)
        else:
            start.waiting_reason = why_waiting(pod) or start.waiting_reason

    def on_event(self, change: Change) -> None:
        if change.type == "DELETED":
            return
        if start := self._open.get(subject_of(change.object) or ""):
            self._record_event(start, change)
        else:
            self._early_events.append(change)

    def refresh_volumes(self, start: Start) -> None:
        """Update the start's volumes from the current claims and attachments."""
        for volume in start.volumes:
            if claim := self._claim(volume.claim):
                self._refresh_volume(start, volume, claim)

    def _refresh_volume(self, start: Start, volume: Volume, claim: Json) -> None:
        assert start.created is not None
        # Trust volumeName only once the claim is Bound. Anyone can put the name of another tenant's
        # volume in a claim, but that claim then stays unbound.
        if dig(claim, "status", "phase") == "Bound":
            volume.name = dig(claim, "spec", "volumeName")
        volume.storage_class = dig(claim, "spec", "storageClassName")
        volume.size = dig(claim, "status", "capacity", "storage")
        volume.provisioner = dig(claim, "metadata", "annotations", PROVISIONER)
        volume.provisioning = self.provisioning_tracker.of(dig(claim, "metadata", "uid"))
        if volume.unused:
            return
        shared = not _SHARED_MODES.isdisjoint(dig(claim, "status", "accessModes") or [])
        driver = self._driver_of(volume.provisioner or "", start.node)
        policy = driver.get("fsGroupPolicy")
        has_files = dig(claim, "spec", "volumeMode") != "Block" and not volume.read_only
        volume.supports_fs_group = (
            has_files and policy != "None" and (policy == "File" or not shared)
        )
        known = self._attachment_tracker.of(volume.name)
        own = next((each for each in known if _is_own_attachment(each, start)), None)
        volume.reused = bool(own and own.attached and own.attached < start.created)
        volume.attachment = None if volume.reused else own
        # A volume that several nodes may share waits only for its earlier attachment to the same
        # node.
        volume.blockers = [
            each
            for each in known
            if each is not own
            and _blocks(each, own, start)
            and (each.node == start.node or not shared)
        ]
        volume.needs_attach = bool(known or driver.get("attachRequired")) and not volume.reused

    def _driver_of(self, name: str, node: str | None) -> Json:
        """The spec of a CSIDriver.

        A CSI driver need not have that object, and its volumes then require attachment.
        """
        spec: Json | None = dig(self._driver(name), "spec")
        return spec or {
            "attachRequired": self._attachment_tracker.registration(name, node) is not None
        }

    def _begin(self, start: Start, pod: Json, at: float) -> None:
        self._open[uid_of(pod)], self._watch_lags[uid_of(pod)] = start, _WatchLag()
        start.created = at
        start.volumes = volumes_of(pod)
        security = dig(pod, "spec", "securityContext") or {}
        start.always_changes_owner = (
            security.get("fsGroup") is not None
            and security.get("fsGroupChangePolicy") != "OnRootMismatch"
        )
        for early in self._early_events:
            if subject_of(early.object) == uid_of(pod):
                self._record_event(start, early)

    def _describe_node(self, start: Start, node: Json | None) -> None:
        start.kubelet_version = dig(node, "status", "nodeInfo", "kubeletVersion")
        if created := dig(node, "metadata", "creationTimestamp"):
            start.node_age = (now() - datetime.fromisoformat(created)).total_seconds()

    def _record_event(self, start: Start, change: Change) -> None:
        if any(each.name is None for each in start.volumes):
            self.refresh_volumes(start)
        record_event(start, change.object, change.at)


def volumes_of(pod: Json) -> list[Volume]:
    """One Volume for each of the pod's claims, even if the pod lists a claim twice."""
    volumes: dict[str, Volume] = {}
    for each in dig(pod, "spec", "volumes") or []:
        source = each.get("persistentVolumeClaim") or {}
        claim = f"{name_of(pod)}-{each['name']}" if "ephemeral" in each else source.get("claimName")
        if claim:
            volume = volumes.setdefault(claim, Volume(claim, unused=True, read_only=True))
            volume.unused &= UNUSED in each
            volume.read_only &= bool(source.get("readOnly"))
    return list(volumes.values())


def _record_containers(start: Start, pod: Json) -> None:
    lists = (dig(pod, "status", it) or [] for it in ("initContainerStatuses", "containerStatuses"))
    # The condition is published late, so it shows that the mount has ended and not when.
    start.mounted |= condition_of(pod, "PodReadyToStartContainers").get("status") == "True"
    for state in (each.get("state") or {} for statuses in lists for each in statuses):
        # The kubelet also calls a container terminated if it fails a pod that never had one.
        if "running" in state or dig(state, "terminated", "startedAt"):
            start.mounted = start.has_container = True
        elif dig(state, "waiting", "reason") not in _BEFORE_ANY_CONTAINER:
            start.mounted = True
            record_container_error(start, state["waiting"].get("message") or "")


def _is_own_attachment(attachment: Attachment, start: Start) -> bool:
    """Whether this is the attachment that the pod uses, and not one that is being detached."""
    leaving = attachment.detach_requested
    in_time = leaving is None or (start.ready is not None and leaving > start.ready)
    return attachment.node == start.node and in_time


def _blocks(attachment: Attachment, own: Attachment | None, start: Start) -> bool:
    """Whether the attachment is an earlier one that still existed when the pod was scheduled."""
    if start.scheduled is None or (own and own.requested < attachment.requested):
        return False
    return attachment.detached is None or attachment.detached > start.scheduled
