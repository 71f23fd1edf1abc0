"""The reads that no informer gives. `dryrun` has those that try a template."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from seatrial.gate.api import Api, Place
from seatrial.gate.judging.expressions import Answer, evaluate
from seatrial.kube.client import Query
from seatrial.kube.errors import (
    Conflict,
    Denied,
    Expired,
    NotFound,
    Refused,
    Unavailable,
    UnknownKind,
)
from seatrial.kube.history import changes_since
from seatrial.kube.informer import Change
from seatrial.kube.objects import is_deleting
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER, ObjectRecord


@dataclass(frozen=True)
class FindKind:
    api_version: str
    kind: str

    async def answer(self, api: Api) -> Resource:
        return await api.operator.kinds.find(self.api_version, self.kind)


@dataclass(frozen=True)
class HasStatus:
    """Whether the kind has a status. None if its schema does not tell."""

    resource: Resource

    async def answer(self, api: Api) -> bool | None:
        return await api.operator.kinds.declares_status(self.resource)


@dataclass(frozen=True)
class Get:
    """Whatever has that name. The gate's own writes to it update the answer."""

    place: Place
    epoch: Hashable = None
    """A new value has it read again."""

    async def answer(self, api: Api) -> Json | None:
        return await api.get(self.place)


@dataclass(frozen=True)
class GetFact:
    """A cluster-scoped object that only the operator may read."""

    resource: Resource
    name: str
    epoch: Hashable = None

    async def answer(self, api: Api) -> Json | None:
        return await api.operator.get(self.resource, None, self.name)


@dataclass(frozen=True)
class List:
    """The objects as they are now, and the resource version of that moment."""

    query: Query

    async def answer(self, api: Api) -> tuple[list[Json], str]:
        return await api.runner.list_all(self.query)


@dataclass(frozen=True)
class Neighbours:
    """The gates of the namespace, less their specs."""

    async def answer(self, api: Api) -> list[Json]:
        query = Query(Resource.of(GATED_DATABASE_CLUSTER), api.gate.namespace)
        gates, _ = await api.operator.list_all(query)
        return [{key: each.get(key) for key in ("metadata", "status")} for each in gates]


@dataclass(frozen=True)
class Evaluate:
    expression: str
    version: Hashable
    """Identifies the state of the object."""
    obj: Json = field(compare=False)

    async def answer(self, _: Api) -> Answer:
        return await evaluate(self.expression, self.obj)


@dataclass(frozen=True)
class History:
    """The states of a step's object after a resource version. None if they are forgotten."""

    place: Place
    since: str
    record: ObjectRecord = field(compare=False)

    async def answer(self, api: Api) -> list[Json] | None:
        def is_its_end(change: Change) -> bool:
            return change.type == "DELETED" and api.gate.owns(change.object, self.record)

        with suppress(Expired, UnknownKind):
            changes = await changes_since(api.runner, of_name(self.place), self.since, is_its_end)
            return [each.object for each in changes if api.gate.owns(each.object, self.record)]
        return None


@dataclass(frozen=True)
class DeletionRefusal:
    """What the API server has against the next step of an object's deletion, by a dry run."""

    place: Place
    obj: Json = field(compare=False)
    epoch: Hashable = None

    async def answer(self, api: Api) -> str | None:
        resource, obj = self.place.resource, self.obj
        try:
            if is_deleting(obj) and obj["metadata"].get("finalizers"):
                await api.runner.patch(
                    resource, obj, {"metadata": {"finalizers": None}}, dry_run=True
                )
            else:
                await api.runner.delete(resource, obj, dry_run=True)
        except (Denied, NotFound, Conflict):
            return None
        except (Refused, Unavailable) as problem:
            return str(problem)
        return None


def of_name(place: Place) -> Query:
    return Query(place.resource, place.namespace, fields=f"metadata.name={place.name}")
