"""The cluster's attachments, joined with what their nodes say of them.

Watches of different kinds are not ordered against each other, so nothing here assumes an order.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from seatrial.attach.facts import Attachment
from seatrial.kube.mirror import Change
from seatrial.kube.objects import dig, is_deleting, is_ready, name_of, uid_of
from seatrial.model.base import Json

_CSI_PREFIX = "kubernetes.io/csi/"

Lookup = Callable[[str], Json | None]


@dataclass
class _Node:
    """All by the name of the VolumeAttachment."""

    attachments: dict[str, Attachment] = field(default_factory=dict)
    listed: dict[str, float] = field(default_factory=dict)
    in_use: dict[str, float] = field(default_factory=dict)
    ready: bool = False


class Ledger:
    def __init__(self, csi_node: Lookup, keep_seconds: float) -> None:
        """An attachment is remembered for `keep_seconds` after it has gone."""
        self._csi_node = csi_node
        self._keep_seconds = keep_seconds
        self._nodes: defaultdict[str, _Node] = defaultdict(_Node)
        self._by_uid: dict[str, Attachment] = {}
        self._by_volume: dict[str, list[Attachment]] = {}
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)
        self._last_error: dict[str, Json] = {}
        self._released: deque[Attachment] = deque()

    def of(self, volume: str | None) -> list[Attachment]:
        """Oldest first."""
        return self._by_volume.get(volume or "", [])

    def on_attachment(self, change: Change) -> None:
        obj, at, uid = change.object, change.at, uid_of(change.object)
        volume = dig(obj, "spec", "source", "persistentVolumeName")
        if volume is None:  # an inline volume, which no claim leads to
            return
        record = self._by_uid.get(uid) or self._open(obj, volume, at)
        if dig(obj, "metadata", "finalizers"):
            record.picked_up = record.picked_up or at
        if dig(obj, "status", "attached"):
            record.attached = record.attached or at
        if is_deleting(obj) or change.type == "DELETED":
            record.release_asked = record.release_asked or at
        self._note_errors(record, obj)
        waiting = self._waiting[record.driver]
        (waiting.add if record.release_asked or not record.attached else waiting.discard)(uid)
        if change.type == "DELETED":
            self._close(record, obj, at)

    def on_node(self, change: Change) -> None:
        obj, name = change.object, name_of(change.object)
        node = self._nodes[name]

        def first_seen(volumes: list[str], known: dict[str, float]) -> dict[str, float]:
            names = (attachment_name(each, name) for each in volumes)
            return {each: known.get(each, change.at) for each in names}

        listed = [each["name"] for each in dig(obj, "status", "volumesAttached") or []]
        node.listed = first_seen(listed, node.listed)
        node.in_use = first_seen(dig(obj, "status", "volumesInUse") or [], node.in_use)
        node.ready = change.type != "DELETED" and is_ready(obj)
        for each in node.attachments:
            _join(node, each)
        if change.type == "DELETED" and not node.attachments:
            del self._nodes[name]

    def _open(self, obj: Json, volume: str, at: float) -> Attachment:
        driver = obj["spec"]["attacher"]
        record = Attachment(volume, obj["spec"]["nodeName"], driver, requested=at)
        record.ahead = len(self._waiting[driver])
        self._by_uid[uid_of(obj)] = record
        self._by_volume.setdefault(volume, []).append(record)
        node = self._nodes[record.node]
        node.attachments[name_of(obj)] = record
        _join(node, name_of(obj))
        return record

    def _note_errors(self, record: Attachment, obj: Json) -> None:
        """Success erases an error from the object, so each is kept as it passes."""
        record.detach_error = dig(obj, "status", "detachError", "message") or record.detach_error
        error = dig(obj, "status", "attachError")
        if not error or error == self._last_error.get(uid_of(obj)):
            return
        self._last_error[uid_of(obj)] = error
        record.attach_errors += 1
        record.attach_error = error.get("message") or "no reason is given"
        others = self._nodes[record.node].attachments.values()
        record.neighbours = sum(1 for o in others if o.driver == record.driver and o.attached)
        for entry in dig(self._csi_node(record.node), "spec", "drivers") or []:
            if entry["name"] == record.driver:
                record.slots = dig(entry, "allocatable", "count")

    def _close(self, record: Attachment, obj: Json, at: float) -> None:
        record.released = at
        del self._by_uid[uid_of(obj)]
        self._last_error.pop(uid_of(obj), None)
        self._waiting[record.driver].discard(uid_of(obj))
        self._nodes[record.node].attachments.pop(name_of(obj), None)
        self._released.append(record)
        while (self._released[0].released or at) < at - self._keep_seconds:
            old = self._released.popleft()
            self._by_volume[old.volume] = [each for each in self.of(old.volume) if each is not old]
            if not self._by_volume[old.volume]:
                del self._by_volume[old.volume]


def _join(node: _Node, name: str) -> None:
    record = node.attachments[name]
    record.listed = record.listed or node.listed.get(name)
    record.in_use = record.in_use or node.in_use.get(name)
    if record.release_asked is None:
        record.stranded = not node.ready and name in node.in_use


def attachment_name(unique_name: str, node: str) -> str:
    """The VolumeAttachment for an entry of a node's status.

    Kubernetes derives both from the volume's handle, so they can be matched without reading the
    PersistentVolume, which would not even show the handle of a migrated in-tree volume.
    """
    driver, _, handle = unique_name.removeprefix(_CSI_PREFIX).partition("^")
    return "csi-" + hashlib.sha256(f"{handle}{driver}{node}".encode()).hexdigest()
