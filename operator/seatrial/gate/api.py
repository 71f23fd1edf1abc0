"""What questions and actions use to reach the API server."""

from contextlib import suppress
from dataclasses import dataclass

from seatrial.gate.errors import unknown_kind
from seatrial.gate.removal import ownership_patch, remove_leftovers, restoring_patch
from seatrial.gate.resource import Gate
from seatrial.kube.client import MANAGER, Client
from seatrial.kube.errors import Denied, Refused, UnknownKind
from seatrial.kube.objects import dig, name_of, uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import RESERVATION_NAMESPACE, RUNNER, Json
from seatrial.model.gate import GateStatus, ObjectRecord
from seatrial.model.gate_spec import GateSpec
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import ReconcileContext


@dataclass(frozen=True)
class Place:
    """Where one object is, or would be."""

    resource: Resource
    namespace: str | None
    """None for a cluster-scoped kind."""
    name: str

    @classmethod
    def of(cls, resource: Resource, obj: Json) -> "Place":
        return cls(resource, obj["metadata"].get("namespace"), name_of(obj))

    @classmethod
    def of_record(cls, resource: Resource, record: ObjectRecord, home: str) -> "Place":
        namespace = (record.namespace or home) if resource.namespaced else None
        return cls(resource, namespace, record.name)

    @property
    def remoteness(self) -> str:
        """For one outside the gate's namespace."""
        return "names another namespace" if self.namespace else "is not namespaced"


@dataclass(frozen=True)
class Api:
    context: ReconcileContext[GateSpec, GateStatus]
    gate: Gate

    @property
    def operator(self) -> Client:
        """For facts about the cluster, and never for what a spec asks."""
        return self.context.cluster.client

    @property
    def runner(self) -> Client:
        return self.context.owner.runner

    def client(self, *, reserved: bool) -> Client:
        return reservation_runner(self.context.cluster) if reserved else self.runner

    async def locate(self, record: ObjectRecord) -> Place:
        with suppress(UnknownKind):
            resource = await self.operator.kinds.find(record.api_version, record.kind)
            return Place.of_record(resource, record, self.gate.namespace)
        raise unknown_kind(record)

    async def get(self, place: Place) -> Json | None:
        return await self.runner.get(place.resource, place.namespace, place.name)

    def stamped(self, body: Json) -> Json:
        """With no owner reference, which foreground deletion would follow past Retain."""
        return self.context.owner.with_ownership(body, dependent=False)

    async def apply(
        self, place: Place, existing: Json, body: Json, *, dry_run: bool = False
    ) -> Json:
        """`existing` must come from `get`, since an informer drops who set which field."""
        body, runner, resource = self.stamped(body), self.runner, place.resource
        records = (each for each in self.context.status.records if each.uid == uid_of(existing))
        former = next((each.fields for each in records), None) or ""
        try:
            await runner.json_patch(
                resource, existing, patch := ownership_patch(existing, former, body)
            )
        except Denied:
            raise
        except Refused:  # Its managers have changed, as by a try whose reply was lost.
            if (latest := await self.get(place)) is None or uid_of(latest) != uid_of(existing):
                raise
            existing, patch = latest, ownership_patch(latest, former, body)
            await runner.json_patch(resource, existing, patch)
        try:
            stored = await runner.apply(resource, existing, body, dry_run=dry_run)
        finally:
            # The edit may be taken back, and what others have set must then stay theirs.
            if dry_run and any(dig(it, "value", "manager") not in (None, MANAGER) for it in patch):
                await runner.json_patch(resource, existing, restoring_patch(existing))
        removal = remove_leftovers(stored, former, body)
        return stored if dry_run else await runner.json_patch(resource, stored, removal)


def reservation_runner(cluster: Cluster) -> Client:
    """It creates only pods that Seatrial has written, and nothing from a spec's manifests."""
    return cluster.client.acting_as(RESERVATION_NAMESPACE, RUNNER)
