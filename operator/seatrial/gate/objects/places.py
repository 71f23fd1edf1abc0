"""Where a record's object lives, and whether what is there is the gate's."""

from dataclasses import dataclass

from seatrial.gate.context import Gate
from seatrial.gate.judging.health import needs_schema
from seatrial.gate.objects.grants import grant_flag
from seatrial.gate.objects.refusals import unknown_kind
from seatrial.gate.templates import Template
from seatrial.kube.errors import UnknownKind
from seatrial.kube.objects import uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.gate import ObjectRecord


@dataclass(frozen=True)
class Place:
    resource: Resource
    namespace: str | None
    """None for a cluster-scoped kind."""

    @property
    def remoteness(self) -> str:
        """For one outside the gate's namespace."""
        return "names another namespace" if self.namespace else "is not namespaced"


async def locate(gate: Gate, record: ObjectRecord) -> Place:
    try:
        resource = await gate.cluster.client.kinds.find(record.api_version, record.kind)
    except UnknownKind:
        raise unknown_kind(record) from None
    home = gate.owner.namespace
    namespace = (record.namespace or home) if resource.namespaced else None
    gate.grant_flags.add(grant_flag(resource, namespace, home))
    return Place(resource, namespace)


async def fetch(gate: Gate, record: ObjectRecord) -> Json | None:
    """Whatever has the record's name now."""
    place = await locate(gate, record)
    return await gate.owner.runner.get(place.resource, place.namespace, record.name)


async def only_has_to_exist(gate: Gate, template: Template, record: ObjectRecord) -> bool:
    """Whether nothing else tells its readiness, and its kind is known to have no status."""
    if not needs_schema(template):
        return False
    place = await locate(gate, record)
    return await gate.cluster.client.kinds.declares_status(place.resource) is False


def is_ours(gate: Gate, record: ObjectRecord, obj: Json) -> bool:
    """Where only the intent was recorded, the owner's label has to tell."""
    return uid_of(obj) == record.uid if record.uid else gate.owner.owns(obj)
