"""The API clients of one GatedDatabaseCluster ("gate"), for its lookups and actions.

Whatever a spec asks for is done as the "runner": a ServiceAccount in the gate's namespace that the
operator impersonates. So a gate can never use the operator's own permissions.
"""

from contextlib import suppress
from dataclasses import dataclass

from seatrial.gate.errors import unknown_kind
from seatrial.gate.managed_fields import ownership_patch, remove_leftovers, restoring_patch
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
class ObjectRef:
    """The resource, namespace and name of an object, which need not exist."""

    resource: Resource
    namespace: str | None
    """None for a cluster-scoped kind."""
    name: str

    @classmethod
    def of(cls, resource: Resource, obj: Json) -> "ObjectRef":
        return cls(resource, obj["metadata"].get("namespace"), name_of(obj))

    @classmethod
    def of_record(cls, resource: Resource, record: ObjectRecord, home: str) -> "ObjectRef":
        """`home` is the gate's namespace, which is the default for a namespaced kind."""
        namespace = (record.namespace or home) if resource.namespaced else None
        return cls(resource, namespace, record.name)

    @property
    def why_outside(self) -> str:
        """For messages: in what way the object is outside the gate's namespace."""
        return "names another namespace" if self.namespace else "is not namespaced"


@dataclass(frozen=True)
class Api:
    """The clients for one gate, and the few requests that take more than one call."""

    context: ReconcileContext[GateSpec, GateStatus]
    gate: Gate

    @property
    def operator(self) -> Client:
        """The operator's own client. It reads cluster state, and never acts for a spec."""
        return self.context.cluster.client

    @property
    def runner(self) -> Client:
        return self.context.owner.runner

    def client(self, *, reserved: bool) -> Client:
        """The runner of the namespace for reservations if `reserved`, or else the gate's."""
        return reservation_runner(self.context.cluster) if reserved else self.runner

    async def locate(self, record: ObjectRecord) -> ObjectRef:
        with suppress(UnknownKind):
            resource = await self.operator.kinds.find(record.api_version, record.kind)
            return ObjectRef.of_record(resource, record, self.gate.namespace)
        raise unknown_kind(record)

    async def get(self, ref: ObjectRef) -> Json | None:
        return await self.runner.get(ref.resource, ref.namespace, ref.name)

    def stamped(self, body: Json) -> Json:
        """The body with the gate's owner label.

        It gets no owner reference, because a foreground deletion of the gate would then delete the
        object even under deletionPolicy Retain.
        """
        return self.context.owner.with_ownership(body, dependent=False)

    async def apply(
        self, ref: ObjectRef, existing: Json, body: Json, *, dry_run: bool = False
    ) -> Json:
        """Server-side apply the body, and remove the fields that an edit has dropped from it.

        `existing` must come from `get`, because informers drop managedFields. The module
        `managed_fields` explains the patches before and after the apply.
        """
        body, runner, resource = self.stamped(body), self.runner, ref.resource
        records = (each for each in self.context.status.records if each.uid == uid_of(existing))
        former = next((each.fields for each in records), None) or ""
        try:
            await runner.json_patch(
                resource, existing, patch := ownership_patch(existing, former, body)
            )
        except Denied:
            raise
        # managedFields has changed, perhaps by an earlier try whose reply was lost.
        except Refused:
            if (latest := await self.get(ref)) is None or uid_of(latest) != uid_of(existing):
                raise
            existing, patch = latest, ownership_patch(latest, former, body)
            await runner.json_patch(resource, existing, patch)
        try:
            stored = await runner.apply(resource, existing, body, dry_run=dry_run)
        finally:
            # The patch above was no dry run. The user may still revert the edit, so give the other
            # field managers their fields back.
            if dry_run and any(dig(it, "value", "manager") not in (None, MANAGER) for it in patch):
                await runner.json_patch(resource, existing, restoring_patch(existing))
        removal = remove_leftovers(stored, former, body)
        return stored if dry_run else await runner.json_patch(resource, stored, removal)


def reservation_runner(cluster: Cluster) -> Client:
    """The client for the namespace that holds reservations.

    It only creates pods that Seatrial defines, and never an object from a spec's manifests.
    """
    return cluster.client.acting_as(RESERVATION_NAMESPACE, RUNNER)
