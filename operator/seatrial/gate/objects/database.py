"""The database as it is now. Each look at it updates the status."""

from collections.abc import Iterable

from seatrial.gate.capacity.nodes import has_ended
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.context import Failed, Gate
from seatrial.gate.judging.health import read_health
from seatrial.gate.judging.members import (
    Members,
    companion_pools,
    live_pools,
    pods_matter,
    revision_for_all,
    selector_of,
    with_pods,
)
from seatrial.gate.judging.updates import note_health
from seatrial.gate.objects.companions import Companions
from seatrial.gate.objects.following import Followed, follow, follow_shared
from seatrial.gate.objects.stateful_pods import StatefulPods, is_stateful_set
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.objects import is_deleting, owners_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.gate import Health
from seatrial.model.status import Finding, now
from seatrial.model.verdict import error


class Database:
    def __init__(
        self,
        gate: Gate,
        watcher: Watcher,
        followed: Followed,
        companions: Companions,
        *,
        shared: bool,
    ) -> None:
        assert gate.status.database is not None
        self.record, self.companions = gate.status.database, companions
        self.members: list[Members] = []
        """As of the last `read`, which may leave out those of a ready database."""
        self._gate, self._watcher, self._followed = gate, watcher, followed
        self._shared_pods = StatefulPods(watcher, gate.owner.namespace) if shared else None

    @classmethod
    async def follow(cls, gate: Gate, watcher: Watcher, *, shared: bool = False) -> "Database":
        """`shared` watches suit a long wait, though they may lag, and keep less of a pod."""
        # By the template's version, which may be changed when the recorded one is no longer served.
        followed = await (follow_shared if shared else follow)(gate, watcher, gate.database.record)
        return cls(gate, watcher, followed, await Companions.follow(gate, watcher), shared=shared)

    async def confirmed(self) -> Json:
        """Like `current`, but the API server is asked if a shared watch has lost sight of it."""
        await self._followed.confirm_absence(self._gate.database.record)
        return self.current()

    def current(self) -> Json:
        """Raises Failed if it is gone."""
        obj = self._followed.present(self.record)
        if obj is not None and not is_deleting(obj):
            return obj
        replaced = self._followed.is_replaced(self.record)
        self.record.health = Health.REPLACED if replaced else Health.DELETED
        self.record.message = None
        raise Failed(loss_of(self._gate))

    @property
    def has_successor(self) -> bool:
        """Whether another object has its name, and is there to stay."""
        latest = self._followed.latest
        return bool(latest and self._followed.is_replaced(self.record) and not is_deleting(latest))

    async def read(self, *, with_members: bool = False) -> Reading:
        """Unless asked to, it watches no pods that do not matter: each watch holds a connection."""
        gate, obj, companions = self._gate, await self.confirmed(), self.companions.live()
        version = obj["metadata"]["resourceVersion"]
        if gate.last_reading is None or gate.last_reading[0] != version:
            gate.last_reading = version, await read_health(gate.database, obj)
        reading, first = gate.last_reading[1], self.record.ready_spec is None
        needed = with_members or pods_matter(reading, gate.database, first=first)
        self.members = await self._members(obj, companions) if needed else []
        reading = with_pods(reading, gate.database, self.members, first=first)
        note_health(self.record, [obj, *companions], reading, gate.spec.database.timeout, now())
        return reading

    async def _members(self, obj: Json, companions: list[Json]) -> list[Members]:
        revision = revision_for_all(obj)
        own, others = live_pools(self._gate.spec, obj, companions), companion_pools(companions)
        return [
            *[Members(each, await self._own_pods(obj, each), revision=revision) for each in own],
            *[Members(each, await self._pods_of(each), own=False) for each in others],
        ]

    async def _own_pods(self, obj: Json, pool: Pool) -> list[Json] | None:
        if not is_stateful_set(obj):
            return await self._pods_of(pool)
        if self._shared_pods:
            return _living(await self._shared_pods.of(obj))
        alike = await self._pods_of(pool)  # a backup's pods, say, may have the same labels
        return alike and [pod for pod in alike if uid_of(obj) in owners_of(pod)]

    async def _pods_of(self, pool: Pool) -> list[Json] | None:
        if (selector := selector_of(pool)) is None:
            return None
        query = Query(PODS, self._gate.owner.namespace, selector)
        return _living(await self._watcher.objects(query))


def _living(pods: Iterable[Json]) -> list[Json]:
    return [pod for pod in pods if not (is_deleting(pod) or has_ended(pod))]


def loss_of(gate: Gate) -> Finding:
    """For a gate that has lost its database."""
    name, record = str(gate.database), gate.status.database
    if record and record.health is Health.REPLACED:
        message = f"{name} was replaced by another of its name, which the gate does not judge."
        remedy = (
            "Set spec.database.adopt to take it over. Deleting the gate leaves this database"
            " and the steps' objects in place."
        )
        return error("DatabaseReplaced", name, message, remedy)
    message = (
        f"{name} was deleted, and the gate does not create it again. Any claims that it left"
        " still hold its data."
    )
    remedy = (
        "To keep the data, apply the database's own manifest and set spec.database.adopt. For"
        " a new database, delete the gate and those claims, and apply the gate again."
    )
    return error("DatabaseDeleted", name, message, remedy)
