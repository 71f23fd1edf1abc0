"""Turning one namespace's pods, claims and Events into the milestones of starts."""

from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime

from seatrial.attach.facts import Attachment, Start, Volume
from seatrial.attach.measuring.events import note_event, pod_of
from seatrial.attach.measuring.ledger import Ledger, Lookup
from seatrial.attach.measuring.slim import PROVISIONER, UNUSED, WRITTEN
from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, is_ready, name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.status import now
from seatrial.runtime.pods import why_waiting

_SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}
_BEFORE_ANY_CONTAINER = (None, "ContainerCreating", "PodInitializing")


@dataclass(slots=True)
class _Delivery:
    """How evenly a pod's changes arrived. A connection can hang and recover without breaking."""

    state: tuple[object, ...] | None = None
    offsets: list[float] = field(default_factory=list)
    """From the API server's time of each write to its arrival. Only their differences count."""

    def note(self, pod: Json, at: float) -> None:
        # Not every change has a time of its own, but these have.
        state = dig(pod, "status", "startTime"), dig(pod, "status", "phase"), is_ready(pod)
        if state != self.state and (written := pod["metadata"].get(WRITTEN)):
            self.offsets.append(at - datetime.fromisoformat(written).timestamp())
        self.state = state

    @property
    def lag(self) -> float:
        # A slow webhook makes a creation look late, so that one can only be the quickest.
        return max(self.offsets[1:]) - min(self.offsets) if len(self.offsets) > 1 else 0


class Recorder:
    def __init__(self, ledger: Ledger, claim: Lookup, driver: Lookup, node: Lookup) -> None:
        self._ledger = ledger
        self._claim, self._driver, self._node = claim, driver, node
        self._expected: dict[str, Start] = {}
        self._open: dict[str, Start] = {}
        """By UID, since a pod may have the name of an earlier one."""
        self._deliveries: dict[str, _Delivery] = {}
        self._strays: deque[Change] = deque(maxlen=200)
        """Events of unknown pods: one can overtake its pod."""

    def expect(self, start: Start) -> None:
        """Record the next pod of that name."""
        self._expected[start.pod] = start

    def close(self, uid: str) -> None:
        """Fix the record as it stands, whatever becomes of the pod and its volumes."""
        if (start := self._open.pop(uid, None)) is None:
            return
        start.watch_lag = self._deliveries.pop(uid).lag
        if start.node and not start.ready:
            node = self._node(start.node)
            start.node_lost = node is None or not is_ready(node)
        self.join(start)
        for volume in start.volumes:
            volume.attachment = volume.attachment and replace(volume.attachment)
            volume.holders = [replace(each) for each in volume.holders]

    def on_pod(self, change: Change) -> None:
        pod, at, uid = change.object, change.at, uid_of(change.object)
        if name_of(pod) in self._expected:
            self._begin(self._expected.pop(name_of(pod)), pod, at)
        if (start := self._open.get(uid)) is None or start.ready:
            return
        self._deliveries[uid].note(pod, at)
        if start.node is None and (node := dig(pod, "spec", "nodeName")):
            start.node, start.scheduled = node, at
            self._describe_node(start, self._node(node))
        containers = dig(pod, "status", "containerStatuses")
        if containers and all(dig(each, "state", "running") is not None for each in containers):
            start.running = start.running or at
        start.mounted |= _is_past_its_volumes(pod)
        if is_ready(pod):
            start.ready = at
            self.join(start)  # its claims may go with it at any moment
        if condition_of(pod, "PodScheduled").get("status") == "False":
            start.unschedulable = why_waiting(pod)
        else:
            start.complaint = why_waiting(pod) or start.complaint

    def on_event(self, change: Change) -> None:
        if change.type == "DELETED":
            return
        if start := self._open.get(pod_of(change.object) or ""):
            self._note_event(start, change)
        else:
            self._strays.append(change)

    def join(self, start: Start) -> None:
        """Bring the start's volumes up to date."""
        for volume in start.volumes:
            if claim := self._claim(volume.claim):
                self._join(start, volume, claim)

    def _join(self, start: Start, volume: Volume, claim: Json) -> None:
        assert start.created is not None
        # Anyone can write the name of a stranger's volume into a claim. It then stays unbound.
        if dig(claim, "status", "phase") == "Bound":
            volume.name = dig(claim, "spec", "volumeName")
        volume.storage_class = dig(claim, "spec", "storageClassName")
        volume.size = dig(claim, "status", "capacity", "storage")
        if volume.unused:
            return
        shared = not _SHARED_MODES.isdisjoint(dig(claim, "status", "accessModes") or [])
        driver = self._driver_of(claim, start.node)
        policy = driver.get("fsGroupPolicy")
        has_files = dig(claim, "spec", "volumeMode") != "Block" and not volume.read_only
        volume.ownable = has_files and policy != "None" and (policy == "File" or not shared)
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
        volume.attaches = bool(known or driver.get("attachRequired")) and not volume.reused

    def _driver_of(self, claim: Json, node: str | None) -> Json:
        """Its CSIDriver's spec. A driver need not have one, and its volumes are then attached."""
        name = dig(claim, "metadata", "annotations", PROVISIONER) or ""
        spec: Json | None = dig(self._driver(name), "spec")
        return spec or {"attachRequired": self._ledger.registration(name, node) is not None}

    def _begin(self, start: Start, pod: Json, at: float) -> None:
        self._open[uid_of(pod)], self._deliveries[uid_of(pod)] = start, _Delivery()
        start.created = at
        start.volumes = volumes_of(pod)
        security = dig(pod, "spec", "securityContext") or {}
        start.always_changes_owner = (
            security.get("fsGroup") is not None
            and security.get("fsGroupChangePolicy") != "OnRootMismatch"
        )
        for stray in self._strays:
            if pod_of(stray.object) == uid_of(pod):
                self._note_event(start, stray)

    def _describe_node(self, start: Start, node: Json | None) -> None:
        start.kubelet_version = dig(node, "status", "nodeInfo", "kubeletVersion")
        if born := dig(node, "metadata", "creationTimestamp"):
            start.node_age = (now() - datetime.fromisoformat(born)).total_seconds()

    def _note_event(self, start: Start, change: Change) -> None:
        if any(each.name is None for each in start.volumes):
            self.join(start)
        note_event(start, change.object, change.at)


def volumes_of(pod: Json) -> list[Volume]:
    """One for each claim, which a pod may name twice."""
    volumes: dict[str, Volume] = {}
    for each in dig(pod, "spec", "volumes") or []:
        source = each.get("persistentVolumeClaim") or {}
        claim = f"{name_of(pod)}-{each['name']}" if "ephemeral" in each else source.get("claimName")
        if claim:
            volume = volumes.setdefault(claim, Volume(claim, unused=True, read_only=True))
            volume.unused &= UNUSED in each
            volume.read_only &= bool(source.get("readOnly"))
    return list(volumes.values())


def _is_past_its_volumes(pod: Json) -> bool:
    lists = (dig(pod, "status", it) or [] for it in ("initContainerStatuses", "containerStatuses"))
    states = (each.get("state") or {} for statuses in lists for each in statuses)
    # The condition is published late, so it shows that the mount has ended and not when.
    return condition_of(pod, "PodReadyToStartContainers").get("status") == "True" or any(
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
