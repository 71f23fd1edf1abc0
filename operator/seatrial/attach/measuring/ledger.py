"""The cluster's attachments, joined with what their nodes say of them.

Watches of different kinds are not ordered against each other, so nothing here assumes an order.
Most attachments and nodes have nothing to do with a run: it keeps no record of an attachment until
that changes or is asked for, and reads a node only while it is down or an attach is under way.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from seatrial.attach.facts import Attachment
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, is_deleting, is_ready, name_of, uid_of
from seatrial.model.base import Json

_CSI_PREFIX = "kubernetes.io/csi/"

Lookup = Callable[[str], Json | None]


class Ledger:
    def __init__(self, node: Lookup, csi_node: Lookup, keep_seconds: float) -> None:
        """An attachment is remembered for `keep_seconds` after it has gone."""
        self._node, self._csi_node = node, csi_node
        self._keep_seconds = keep_seconds
        self._opened = 0.0
        self._dormant: dict[str, list[Json]] = {}
        """By volume: those that were attached when the run began, and have no record yet."""
        self._by_uid: dict[str, Attachment] = {}
        self._by_volume: dict[str, list[Attachment]] = {}
        self._by_node: defaultdict[str, dict[str, Attachment]] = defaultdict(dict)
        """Those that still exist, by their names."""
        self._deleted_nodes: dict[str, Json] = {}
        """Only those that went with volumes in use."""
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)
        """By driver: the UIDs of those that its attacher has yet to attach or detach."""
        self._last_error: dict[str, Json] = {}
        self._released: deque[Attachment] = deque()

    def open(self, attachments: Iterable[Json], at: float) -> None:
        """Begin with those that exist."""
        self._opened = at
        for obj in attachments:  # there may be tens of thousands, so this avoids `dig`
            volume = obj["spec"]["source"].get("persistentVolumeName")
            if obj.get("status", {}).get("attached") and "deletionTimestamp" not in obj["metadata"]:
                self._dormant.setdefault(volume, []).append(obj)
            else:
                self.on_attachment(Change("ADDED", obj, at))

    def of(self, volume: str | None) -> list[Attachment]:
        """Oldest first."""
        if volume is None:
            return []
        self._wake(volume)
        return self._by_volume.get(volume, [])

    def registration(self, driver: str | None, node: str | None) -> Json | None:
        """The driver's entry in the node's CSINode."""
        drivers = dig(self._csi_node(node or ""), "spec", "drivers") or []
        return next((each for each in drivers if each["name"] == driver), None)

    def on_attachment(self, change: Change) -> None:
        obj, at, uid = change.object, change.at, uid_of(change.object)
        volume = dig(obj, "spec", "source", "persistentVolumeName")
        if volume is None:  # an inline volume, which no claim leads to
            return
        self._wake(volume)
        record = self._by_uid.get(uid) or self._add(obj, volume, at)
        if dig(obj, "metadata", "finalizers"):
            record.picked_up = record.picked_up or at
        if dig(obj, "status", "attached") and not record.attached:
            record.attached = at
            self._recount_refused(record.node)
        if is_deleting(obj) or change.type == "DELETED":
            record.release_asked = record.release_asked or at
        self._note_errors(record, obj)
        waiting = self._waiting[record.driver]
        (waiting.add if record.release_asked or not record.attached else waiting.discard)(uid)
        if change.type == "DELETED":
            self._close(record, obj, at)

    def on_node(self, change: Change) -> None:
        node, name, gone = change.object, name_of(change.object), change.type == "DELETED"
        if gone and dig(node, "status", "volumesInUse"):
            self._deleted_nodes[name] = node
        else:
            self._deleted_nodes.pop(name, None)
        if records := self._by_node.get(name):
            _read_node(node, records, change.at, down=gone or not is_ready(node))

    def _wake(self, volume: str) -> None:
        for obj in self._dormant.pop(volume, ()):
            record = self._add(obj, volume, self._opened)
            record.attached = record.listed = record.in_use = self._opened

    def _add(self, obj: Json, volume: str, at: float) -> Attachment:
        driver = obj["spec"]["attacher"]
        record = Attachment(volume, obj["spec"]["nodeName"], driver, requested=at)
        record.ahead = len(self._waiting[driver])
        self._by_uid[uid_of(obj)] = self._by_node[record.node][name_of(obj)] = record
        self._by_volume.setdefault(volume, []).append(record)
        present = self._node(record.node)
        if node := present or self._deleted_nodes.get(record.node):
            _read_node(node, {name_of(obj): record}, at, down=not (present and is_ready(node)))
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
        record.neighbours = self._attached_beside(record)
        record.slots = dig(self.registration(record.driver, record.node), "allocatable", "count")

    def _recount_refused(self, node: str) -> None:
        """A refusal is quicker than the attaches that took the last slots."""
        for each in self._by_node[node].values():
            if each.attach_error and not each.attached:
                each.neighbours = max(each.neighbours, self._attached_beside(each))

    def _attached_beside(self, record: Attachment) -> int:
        """The node's status has the dormant ones too, but is late with the newest."""
        prefix = f"{_CSI_PREFIX}{record.driver}^"
        listed = [it for it in _listed(self._node(record.node)) if it.startswith(prefix)]
        others = self._by_node[record.node].items()
        attached = {name for name, it in others if it.driver == record.driver and it.attached}
        return len(attached | {attachment_name(each, record.node) for each in listed})

    def _close(self, record: Attachment, obj: Json, at: float) -> None:
        record.released = at
        del self._by_uid[uid_of(obj)]
        self._last_error.pop(uid_of(obj), None)
        self._waiting[record.driver].discard(uid_of(obj))
        self._by_node[record.node].pop(name_of(obj), None)
        self._released.append(record)
        while (self._released[0].released or at) < at - self._keep_seconds:
            old = self._released.popleft()
            self._by_volume[old.volume] = [each for each in self.of(old.volume) if each is not old]
            if not self._by_volume[old.volume]:
                del self._by_volume[old.volume]


def _read_node(node: Json, records: dict[str, Attachment], at: float, *, down: bool) -> None:
    if not down and all(it.listed and it.in_use and not it.stranded for it in records.values()):
        return
    listed, in_use = (
        {attachment_name(each, name_of(node)) for each in volumes}
        for volumes in (_listed(node), dig(node, "status", "volumesInUse") or [])
    )
    for name, record in records.items():
        if name in listed:
            record.listed = record.listed or at
        if name in in_use:
            record.in_use = record.in_use or at
        if record.release_asked is None:
            record.stranded = down and name in in_use


def _listed(node: Json | None) -> list[str]:
    return [each["name"] for each in dig(node, "status", "volumesAttached") or []]


def attachment_name(unique_name: str, node: str) -> str:
    """The VolumeAttachment for an entry of a node's status.

    Kubernetes derives both from the volume's handle, so they can be matched without reading the
    PersistentVolume, which would not even show the handle of a migrated in-tree volume.
    """
    driver, _, handle = unique_name.removeprefix(_CSI_PREFIX).partition("^")
    return "csi-" + hashlib.sha256(f"{handle}{driver}{node}".encode()).hexdigest()
