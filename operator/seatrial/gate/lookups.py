"""One-off reads that a GatedDatabaseCluster's ("gate's") reconcile needs, beyond its informers.

The reconcile does no I/O. It requests a lookup, and the controller calls its `fetch` and caches the
result with the lookup as the key. So changing a compared field, such as `cache_key`, causes a new
read. The lookups that make dry runs are in `dryrun`.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from seatrial.gate.api import Api, ObjectRef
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
    """Finds the API resource for a kind. Raises UnknownKind if it is not served."""

    api_version: str
    kind: str

    async def fetch(self, api: Api) -> Resource:
        return await api.operator.kinds.find(self.api_version, self.kind)


@dataclass(frozen=True)
class HasStatus:
    """Whether the kind has a status. None if its schema does not tell."""

    resource: Resource

    async def fetch(self, api: Api) -> bool | None:
        return await api.operator.kinds.declares_status(self.resource)


@dataclass(frozen=True)
class Get:
    """Gets an object by name. The gate's own writes to that object update the cached result."""

    ref: ObjectRef
    cache_key: Hashable = None
    """Pass a new value to read the object again."""

    async def fetch(self, api: Api) -> Json | None:
        return await api.get(self.ref)


@dataclass(frozen=True)
class GetAsOperator:
    """Gets a cluster-scoped object with the operator's own permissions."""

    resource: Resource
    name: str
    cache_key: Hashable = None

    async def fetch(self, api: Api) -> Json | None:
        return await api.operator.get(self.resource, None, self.name)


@dataclass(frozen=True)
class List:
    """Lists the objects, and also returns the list's resource version."""

    query: Query

    async def fetch(self, api: Api) -> tuple[list[Json], str]:
        return await api.runner.list_all(self.query)


@dataclass(frozen=True)
class ListGates:
    """Lists the gates in this gate's namespace, without their specs."""

    async def fetch(self, api: Api) -> list[Json]:
        query = Query(Resource.of(GATED_DATABASE_CLUSTER), api.gate.namespace)
        gates, _ = await api.operator.list_all(query)
        return [{key: each.get(key) for key in ("metadata", "status")} for each in gates]


@dataclass(frozen=True)
class Evaluate:
    """Evaluates a CEL expression over an object."""

    expression: str
    version: Hashable
    """Identifies the object's state, so that the result is cached until the object changes."""
    obj: Json = field(compare=False)

    async def fetch(self, _: Api) -> Answer:
        return await evaluate(self.expression, self.obj)


@dataclass(frozen=True)
class History:
    """Replays the versions of a step's object since a resource version.

    The result is None if the API server no longer has that history.
    """

    ref: ObjectRef
    since: str
    record: ObjectRecord = field(compare=False)

    async def fetch(self, api: Api) -> list[Json] | None:
        def is_its_end(change: Change) -> bool:
            return change.type == "DELETED" and api.gate.owns(change.object, self.record)

        with suppress(Expired, UnknownKind):
            changes = await changes_since(api.runner, of_name(self.ref), self.since, is_its_end)
            return [each.object for each in changes if api.gate.owns(each.object, self.record)]
        return None


@dataclass(frozen=True)
class DeletionRefusal:
    """Finds out by a dry run why an object's deletion is stuck, as when a webhook is down.

    It tries whatever must happen next: the delete, or the removal of finalizers. The result is the
    API server's error, if there is one.
    """

    ref: ObjectRef
    obj: Json = field(compare=False)
    cache_key: Hashable = None

    async def fetch(self, api: Api) -> str | None:
        resource, obj = self.ref.resource, self.obj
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


def of_name(ref: ObjectRef) -> Query:
    return Query(ref.resource, ref.namespace, fields=f"metadata.name={ref.name}")
