"""Watching the object of one record."""

from dataclasses import dataclass, field

from seatrial.gate.context import Gate
from seatrial.gate.objects.places import is_ours, locate
from seatrial.gate.objects.refusals import unknown_kind
from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.errors import UnknownKind
from seatrial.kube.mirror import Change
from seatrial.kube.objects import uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.gate import ObjectRecord


@dataclass
class Followed:
    """The objects of one name, of which only the one in a given record matters."""

    gate: Gate
    resource: Resource
    latest: Json | None = None
    _last_states: dict[str, Json] = field(default_factory=dict)

    def expect(self, created: Json) -> None:
        """Stand in with the reply to its creation until the watch has caught up."""
        if uid_of(created) not in self._last_states:
            self.latest = created

    def present(self, record: ObjectRecord) -> Json | None:
        return self.latest if self.latest and is_ours(self.gate, record, self.latest) else None

    def is_replaced(self, record: ObjectRecord) -> bool:
        return self.latest is not None and not is_ours(self.gate, record, self.latest)

    def last_seen(self, record: ObjectRecord) -> Json | None:
        """Also of one that is gone: a Job may delete itself the moment that it completes."""
        return self.present(record) or self._last_states.get(record.uid or "")

    def note(self, change: Change) -> bool:
        # The items of a list of a built-in kind do not say what they are.
        header = {"apiVersion": self.resource.api_version, "kind": self.resource.kind}
        obj, uid = header | change.object, uid_of(change.object)
        expecting = self.latest is not None and uid_of(self.latest) not in (uid, *self._last_states)
        self._last_states[uid] = obj
        if not expecting:
            self.latest = None if change.type == "DELETED" else obj
        return True


async def follow(gate: Gate, watcher: Watcher, record: ObjectRecord) -> Followed:
    place = await locate(gate, record)
    followed = Followed(gate, place.resource)
    query = Query(place.resource, place.namespace, fields=f"metadata.name={record.name}")
    try:
        await watcher.objects(query, followed.note)
    except UnknownKind:  # its CRD has gone since it was looked up
        raise unknown_kind(record) from None
    return followed
