"""Turning one namespace's pods and Events into the milestones of starts."""

from collections import deque
from dataclasses import replace
from datetime import datetime

from seatrial.attach.facts import Attachment, MountFailure, Start, Volume
from seatrial.attach.measuring.ledger import Ledger, Lookup
from seatrial.kube.mirror import Change
from seatrial.kube.objects import condition_of, dig, is_ready, name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.status import now
from seatrial.runtime.pods import IMAGE_EVENTS, why_waiting

PROVISIONER = "volume.kubernetes.io/storage-provisioner"
_SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}
_MOUNT_FAILURES = ("FailedMount", "FailedMapVolume")
_BEFORE_ANY_CONTAINER = (None, "ContainerCreating", "PodInitializing")
_NAMES_NO_CAUSE = "Unable to attach or mount volumes"


class Recorder:
    def __init__(self, ledger: Ledger, claim: Lookup, driver: Lookup, node: Lookup) -> None:
        self._ledger = ledger
        self._claim, self._driver, self._node = claim, driver, node
        self._expected: dict[str, Start] = {}
        self._open: dict[str, Start] = {}
        """By UID, since a pod may have the name of an earlier one."""
        self._strays: deque[Change] = deque(maxlen=200)
        """Events of unknown pods: one can overtake its pod."""

    def expect(self, start: Start) -> None:
        """Record the next pod of that name."""
        self._expected[start.pod] = start

    def close(self, uid: str) -> None:
        """Fix the record as it stands, whatever becomes of the pod and its volumes."""
        if start := self._open.pop(uid, None):
            self.join(start)
            for volume in start.volumes:
                volume.attachment = volume.attachment and replace(volume.attachment)
                volume.holders = [replace(each) for each in volume.holders]

    def on_pod(self, change: Change) -> None:
        pod, at, uid = change.object, change.at, uid_of(change.object)
        if name_of(pod) in self._expected:
            self._begin(self._expected.pop(name_of(pod)), pod, at)
        if (start := self._open.get(uid)) is None:
            return
        if start.node is None and (node := dig(pod, "spec", "nodeName")):
            start.node, start.scheduled = node, at
            self._describe_node(start, self._node(node))
        containers = dig(pod, "status", "containerStatuses")
        if containers and all(dig(each, "state", "running") is not None for each in containers):
            start.running = start.running or at
        start.mounted |= _is_past_its_volumes(pod)
        if is_ready(pod) and start.ready is None:
            start.ready = at
            self.join(start)  # its claims may go with it at any moment
        if condition_of(pod, "PodScheduled").get("status") == "False":
            start.unschedulable = why_waiting(pod)
        else:
            start.complaint = why_waiting(pod) or start.complaint

    def on_event(self, change: Change) -> None:
        if change.type == "DELETED":
            return
        if start := self._open.get(dig(change.object, "involvedObject", "uid")):
            self._note_event(start, change.object, change.at)
        else:
            self._strays.append(change)

    def join(self, start: Start) -> None:
        """Bring the start's volumes up to date."""
        for volume in start.volumes:
            claim = self._claim(volume.claim)
            if claim is None or start.created is None:
                continue
            volume.name = dig(claim, "spec", "volumeName")
            volume.storage_class = dig(claim, "spec", "storageClassName")
            volume.size = dig(claim, "status", "capacity", "storage")
            shared = not _SHARED_MODES.isdisjoint(dig(claim, "status", "accessModes") or [])
            driver = self._driver(dig(claim, "metadata", "annotations", PROVISIONER) or "")
            policy = dig(driver, "spec", "fsGroupPolicy")
            is_block = dig(claim, "spec", "volumeMode") == "Block"
            volume.ownable = not is_block and policy != "None" and (policy == "File" or not shared)
            known = self._ledger.of(volume.name)
            own = next((each for each in known if _serves(each, start)), None)
            volume.reused = bool(own and own.attached and own.attached < start.created)
            volume.attachment = None if volume.reused else own
            # A shared volume waits only for its own earlier attachment to the same node.
            volume.holders = [
                each
                for each in known
                if each is not own
                and _precedes(each, own, start)
                and (each.node == start.node or not shared)
            ]
            needs_attach = bool(known or dig(driver, "spec", "attachRequired"))
            volume.attaches = needs_attach and not volume.reused

    def _begin(self, start: Start, pod: Json, at: float) -> None:
        self._open[uid_of(pod)] = start
        start.created = at
        start.volumes = [Volume(claim) for claim in claims_of(pod)]
        security = dig(pod, "spec", "securityContext") or {}
        start.always_changes_owner = (
            security.get("fsGroup") is not None
            and security.get("fsGroupChangePolicy") != "OnRootMismatch"
        )
        for stray in self._strays:
            if stray.object["involvedObject"].get("uid") == uid_of(pod):
                self._note_event(start, stray.object, stray.at)

    def _describe_node(self, start: Start, node: Json | None) -> None:
        start.kubelet_version = dig(node, "status", "nodeInfo", "kubeletVersion")
        if born := dig(node, "metadata", "creationTimestamp"):
            start.node_age = (now() - datetime.fromisoformat(born)).total_seconds()

    def _note_event(self, start: Start, event: Json, at: float) -> None:
        reason, message = event.get("reason") or "", event.get("message") or ""
        if reason in IMAGE_EVENTS:
            start.image_seen = start.image_seen or at
        if reason == "Pulled":
            start.pulled = start.pulled or at
        elif reason == "Created":
            start.container_created = start.container_created or at
        elif reason == "VolumePermissionChangeInProgress":
            start.ownership_event = message
        elif reason == "FailedScheduling":
            start.unschedulable = message
        elif reason == "NetworkNotReady":  # usual on a node that an autoscaler has just added
            start.complaint, start.other_failure = message, True
        elif reason.startswith("Failed") and _NAMES_NO_CAUSE not in message:
            start.complaint = message
            start.other_failure |= reason == "FailedCreatePodSandBox"
            if reason in _MOUNT_FAILURES:
                self._note_mount_failure(start, message, event.get("count") or 1, at)

    def _note_mount_failure(self, start: Start, message: str, count: int, at: float) -> None:
        self.join(start)
        if not any(f'"{volume.name}"' in message for volume in start.volumes):
            start.other_failure = True  # a Secret or a ConfigMap
        elif failure := start.mount_failure:
            failure.message, failure.count = message, max(failure.count, count)
        else:
            start.mount_failure = MountFailure(at, message, count)


def claims_of(pod: Json) -> list[str]:
    names = (
        f"{name_of(pod)}-{volume['name']}"
        if "ephemeral" in volume
        else dig(volume, "persistentVolumeClaim", "claimName")
        for volume in dig(pod, "spec", "volumes") or []
    )
    return list(dict.fromkeys(filter(None, names)))


def _is_past_its_volumes(pod: Json) -> bool:
    lists = (dig(pod, "status", it) or [] for it in ("initContainerStatuses", "containerStatuses"))
    states = (each.get("state") or {} for statuses in lists for each in statuses)
    return any(
        "running" in state or dig(state, "waiting", "reason") not in _BEFORE_ANY_CONTAINER
        for state in states
    )


def _serves(attachment: Attachment, start: Start) -> bool:
    leaving = attachment.release_asked
    in_time = leaving is None or (start.ready is not None and leaving > start.ready)
    return attachment.node == start.node and in_time


def _precedes(attachment: Attachment, own: Attachment | None, start: Start) -> bool:
    if start.scheduled is None or (own and own.requested < attachment.requested):
        return False
    return attachment.released is None or attachment.released > start.scheduled
