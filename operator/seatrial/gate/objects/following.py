"""Watching the object of one record."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field

from seatrial.gate.context import Gate
from seatrial.gate.objects.places import fetch, is_ours, locate
from seatrial.gate.objects.refusals import unknown_kind
from seatrial.gate.watcher import Interrupted, Watcher
from seatrial.kube.client import Query
from seatrial.kube.errors import Expired, UnknownKind
from seatrial.kube.history import changes_since
from seatrial.kube.mirror import Change, Mirror, by_name, within
from seatrial.kube.objects import label_of, uid_of
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate import ObjectRecord

_LAG_SECONDS = 5
_SHARED_SECONDS = 1


@dataclass
class Followed:
    """The objects of one name, of which only the one in a given record matters."""

    gate: Gate
    query: Query
    latest: Json | None = None
    _last_states: dict[str, Json] = field(default_factory=dict)
    _expected_by: float = math.inf

    def expect(self, created: Json) -> None:
        """Stand in with the reply to its creation until the watch has caught up."""
        if uid_of(created) not in self._last_states:
            self.latest, self._expected_by = created, time.time() + _LAG_SECONDS

    @property
    def doubt_at(self) -> float:
        """When to doubt the watch: if it was blind, the object may have come and gone."""
        return self._expected_by if self._is_expecting else math.inf

    def present(self, record: ObjectRecord) -> Json | None:
        return self.latest if self.latest and is_ours(self.gate, record, self.latest) else None

    def is_replaced(self, record: ObjectRecord) -> bool:
        return self.latest is not None and not is_ours(self.gate, record, self.latest)

    def last_seen(self, record: ObjectRecord) -> Json | None:
        """Also of one that is gone: a Job may delete itself the moment that it completes."""
        gone = (each for each in self._last_states.values() if is_ours(self.gate, record, each))
        return self.present(record) or next(gone, None)

    async def confirm_absence(self, record: ObjectRecord) -> None:
        """To a watch by label, an object that has only lost its label looks deleted."""
        if self.query.labels and self.latest is None:
            self.latest = await fetch(self.gate, record)
            if self.latest and uid_of(self.latest) in self._last_states:
                raise Interrupted  # the next pass follows it by name

    async def version(self) -> str:
        """The present, as a point to `catch_up` from."""
        return (await self.gate.owner.runner.list_all(self.query))[1]

    async def catch_up(self, record: ObjectRecord, since: str | None) -> bool:
        """Ask for what the watch may have missed. False if the API server no longer knows."""
        if (obj := await fetch(self.gate, record)) and is_ours(self.gate, record, obj):
            self.expect(obj)
            return True
        if self._is_expecting:
            self.latest = None

        def is_its_end(change: Change) -> bool:
            return change.type == "DELETED" and is_ours(self.gate, record, change.object)

        if since:
            runner = self.gate.owner.runner
            with suppress(Expired, UnknownKind):
                for change in await changes_since(runner, self.query, since, is_its_end):
                    self.note(change)
                return True
        return False

    def note(self, change: Change) -> bool:
        # The items of a list of a built-in kind do not say what they are.
        header = {"apiVersion": self.query.resource.api_version, "kind": self.query.resource.kind}
        obj = self._last_states[uid_of(change.object)] = header | change.object
        if not self._is_expecting:
            self.latest = None if change.type == "DELETED" else obj
        return True

    @property
    def _is_expecting(self) -> bool:
        return self.latest is not None and uid_of(self.latest) not in self._last_states


async def follow(gate: Gate, watcher: Watcher, record: ObjectRecord) -> Followed:
    place = await locate(gate, record)
    query = Query(place.resource, place.namespace, fields=f"metadata.name={record.name}")
    followed = Followed(gate, query)
    try:
        await watcher.objects(query, followed.note)
    except UnknownKind:  # its CRD has gone since it was looked up
        raise unknown_kind(record) from None
    return followed


async def follow_shared(gate: Gate, watcher: Watcher, record: ObjectRecord) -> Followed:
    """By one watch for the namespace's gates, or each would open a connection and renew it."""
    place = await locate(gate, record)
    followed = Followed(gate, Query(place.resource, place.namespace, labels=OWNER_LABEL))
    try:
        mirror = await watcher.among(followed.query, by_name(record.name), followed.note)
        if watched := mirror.get(record.name):
            followed.note(Change("ADDED", watched, time.monotonic()))
        if await _reaches_the_present(gate, mirror, record):
            return followed
    except UnknownKind:
        raise unknown_kind(record) from None
    return await follow(gate, watcher, record)


async def _reaches_the_present(gate: Gate, mirror: Mirror, record: ObjectRecord) -> bool:
    """False if it lags, or does not see the object. Versions are opaque, so each one is noted."""
    watched = mirror.get(record.name)
    versions = {_version_of(watched)} if watched else set()
    with mirror.subscribed(
        lambda change: versions.add(_version_of(change.object)), label=by_name(record.name)
    ):
        stored = await fetch(gate, record)
        if stored is None or label_of(stored, OWNER_LABEL) is None:
            return False
        return bool(await within(_SHARED_SECONDS, lambda: _version_of(stored) in versions, mirror))


def _version_of(obj: Json) -> str:
    return str(obj["metadata"]["resourceVersion"])
