"""Records the history of the cluster's VolumeAttachments, from watches of them and of Nodes.

Watches of different kinds are not ordered against each other, so nothing here assumes an order.

Most attachments and nodes have nothing to do with a run. To save memory and time, an existing
attachment gets a record only once it changes or is looked up, and a Node's volume lists are read
only while the node is down or an attach is in progress there.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable

from seatrial.attach.errors import attach_cause, with_error
from seatrial.attach.facts import Attachment
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, is_deleting, is_ready, name_of, uid_of
from seatrial.model.base import Json

STUCK_SECONDS = 120
"""How long the controller manager waits for an attach or a detach before it reports a timeout."""

_CSI_PREFIX = "kubernetes.io/csi/"

Lookup = Callable[[str], Json | None]


class AttachmentTracker:
    def __init__(self, node: Lookup, csi_node: Lookup, keep_seconds: float) -> None:
        """An attachment's record is kept for `keep_seconds` after it was detached."""
        self._node, self._csi_node = node, csi_node
        self._keep_seconds = keep_seconds
        self._opened = 0.0
        self._preexisting: dict[str, list[Json]] = {}
        """By volume, the objects that were attached when the run began and have no record yet."""
        self._by_uid: dict[str, Attachment] = {}
        self._by_volume: dict[str, list[Attachment]] = {}
        self._by_node: defaultdict[str, dict[str, Attachment]] = defaultdict(dict)
        """By node and then by name, the attachments that still exist."""
        self._deleted_nodes: dict[str, Json] = {}
        """The Nodes that were deleted while they still had volumes in use."""
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)
        """By driver, the UIDs of the attachments that its attacher has yet to attach or detach."""
        self._last_error: dict[str, Json] = {}
        self._detached: deque[Attachment] = deque()

    def open(self, attachments: Iterable[Json], at: float) -> None:
        """Take in the VolumeAttachments that exist when the run begins."""
        self._opened = at
        # There may be tens of thousands, so this loop avoids the slower `dig`.
        for obj in attachments:
            volume = obj["spec"]["source"].get("persistentVolumeName")
            if obj.get("status", {}).get("attached") and "deletionTimestamp" not in obj["metadata"]:
                self._preexisting.setdefault(volume, []).append(obj)
            else:
                self.on_attachment(Change("ADDED", obj, at))

    def of(self, volume: str | None) -> list[Attachment]:
        """The known attachments of a PersistentVolume, oldest first."""
        if volume is None:
            return []
        self._track_preexisting(volume)
        return self._by_volume.get(volume, [])

    def stuck(self, asked_before: float) -> list[Attachment]:
        """The unfinished attaches and detaches that have failed, or began before that moment."""
        waiting = (self._by_uid[uid] for uids in self._waiting.values() for uid in sorted(uids))
        return [
            each
            for each in waiting
            if (each.detach_error if each.detach_requested else each.failures)
            or (each.detach_requested or each.requested) <= asked_before
        ]

    def registration(self, driver: str | None, node: str | None) -> Json | None:
        """The driver's entry in the node's CSINode."""
        drivers = dig(self._csi_node(node or ""), "spec", "drivers") or []
        return next((each for each in drivers if each["name"] == driver), None)

    def on_attachment(self, change: Change) -> None:
        obj, at, uid = change.object, change.at, uid_of(change.object)
        volume = dig(obj, "spec", "source", "persistentVolumeName")
        # An inline volume has no claim, so it is never timed.
        if volume is None:
            return
        self._track_preexisting(volume)
        record = self._by_uid.get(uid) or self._add(obj, volume, at)
        if dig(obj, "metadata", "finalizers"):
            record.picked_up = record.picked_up or at
        if dig(obj, "status", "attached") and not record.attached:
            record.attached = at
            self._recount_for_failed(record.node)
        if is_deleting(obj) or change.type == "DELETED":
            record.detach_requested = record.detach_requested or at
        self._record_errors(record, obj, at)
        waiting = self._waiting[record.driver]
        (waiting.add if record.detach_requested or not record.attached else waiting.discard)(uid)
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

    def _track_preexisting(self, volume: str) -> None:
        for obj in self._preexisting.pop(volume, ()):
            record = self._add(obj, volume, self._opened)
            record.attached = record.listed = record.in_use = self._opened

    def _add(self, obj: Json, volume: str, at: float) -> Attachment:
        driver = obj["spec"]["attacher"]
        record = Attachment(volume, obj["spec"]["nodeName"], driver, requested=at)
        record.queued_ahead = len(self._waiting[driver])
        self._by_uid[uid_of(obj)] = self._by_node[record.node][name_of(obj)] = record
        self._by_volume.setdefault(volume, []).append(record)
        present = self._node(record.node)
        if node := present or self._deleted_nodes.get(record.node):
            _read_node(node, {name_of(obj): record}, at, down=not (present and is_ready(node)))
        return record

    def _record_errors(self, record: Attachment, obj: Json, at: float) -> None:
        """Keep each error when it appears, because a later success erases it from the object."""
        record.detach_error = dig(obj, "status", "detachError", "message") or record.detach_error
        error = dig(obj, "status", "attachError")
        if not error or error == self._last_error.get(uid_of(obj)):
            return
        self._last_error[uid_of(obj)] = error
        message = error.get("message") or "no reason is given"
        cause = attach_cause(message)
        count = 1 + sum(each.count for each in record.failures if each.cause is cause)
        record.failures = with_error(record.failures, cause, message, at, count)
        record.picked_up = record.picked_up or at
        record.attached_on_node = self._count_attached_on_node(record)
        record.node_limit = dig(
            self.registration(record.driver, record.node), "allocatable", "count"
        )

    def _recount_for_failed(self, node: str) -> None:
        """Update `attached_on_node` for the node's failing attachments.

        An error about a full node can arrive before the attaches that filled the node have
        completed.
        """
        for each in self._by_node[node].values():
            if each.failures and not each.attached:
                each.attached_on_node = max(
                    each.attached_on_node or 0, self._count_attached_on_node(each)
                )

    def _count_attached_on_node(self, record: Attachment) -> int:
        """Count the driver's volumes that are attached to the record's node.

        Both sources are needed: the records lack the preexisting attachments, and the Node's status
        lags behind the newest.
        """
        prefix = f"{_CSI_PREFIX}{record.driver}^"
        listed = [it for it in _listed(self._node(record.node)) if it.startswith(prefix)]
        others = self._by_node[record.node].items()
        attached = {name for name, it in others if it.driver == record.driver and it.attached}
        return len(attached | {attachment_name(each, record.node) for each in listed})

    def _close(self, record: Attachment, obj: Json, at: float) -> None:
        record.detached = at
        del self._by_uid[uid_of(obj)]
        self._last_error.pop(uid_of(obj), None)
        self._waiting[record.driver].discard(uid_of(obj))
        self._by_node[record.node].pop(name_of(obj), None)
        self._detached.append(record)
        while (self._detached[0].detached or at) < at - self._keep_seconds:
            old = self._detached.popleft()
            self._by_volume[old.volume] = [each for each in self.of(old.volume) if each is not old]
            if not self._by_volume[old.volume]:
                del self._by_volume[old.volume]


def _read_node(node: Json, records: dict[str, Attachment], at: float, *, down: bool) -> None:
    """Update the records of a node's attachments from the volume lists in its status."""
    if not down and all(it.listed and it.in_use and not it.on_lost_node for it in records.values()):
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
        if record.detach_requested is None:
            record.on_lost_node = down and name in in_use


def _listed(node: Json | None) -> list[str]:
    return [each["name"] for each in dig(node, "status", "volumesAttached") or []]


def attachment_name(unique_name: str, node: str) -> str:
    """The name of the VolumeAttachment for an entry in a Node's volumesAttached or volumesInUse.

    Kubernetes derives both from the volume's handle, so they can be matched without reading the
    PersistentVolume. For a migrated in-tree volume, that would not even show the handle.
    """
    driver, _, handle = unique_name.removeprefix(_CSI_PREFIX).partition("^")
    return "csi-" + hashlib.sha256(f"{handle}{driver}{node}".encode()).hexdigest()


def claim_of(volume: Json | None, namespaces: Container[str], storage_class: str | None) -> Json:
    """The claimRef of a PersistentVolume of these namespaces and this class, or else an empty dict.

    It stays after the claim is deleted, which is when a detach that is stuck is hardest to notice.
    """
    claim: Json = dig(volume, "spec", "claimRef") or {}
    has_class = storage_class in (None, dig(volume, "spec", "storageClassName"))
    return claim if has_class and claim.get("namespace", "") in namespaces else {}
