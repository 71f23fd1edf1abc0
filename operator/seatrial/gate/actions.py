"""The API writes that a GatedDatabaseCluster's ("gate's") reconcile can request.

The reconcile does no I/O. It returns these actions, and the controller calls `run` on each, which
returns the object as the API server stored it, if there is one. Actions with the same `key` count
as repeats of each other, and share a backoff.
"""

from dataclasses import dataclass, replace

from seatrial.gate.api import Api, ObjectRef
from seatrial.gate.errors import refusals
from seatrial.gate.templates import Template
from seatrial.kube.errors import AlreadyExists, Conflict
from seatrial.kube.objects import uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.status import Finding
from seatrial.runtime.events import post_event, reference_to
from seatrial.runtime.pods import with_pull_secrets
from seatrial.runtime.pruning import tracking_removal_patch

_PATCH_MANAGER = "seatrial-gate"
"""The field manager for patches.

It differs from the one that applies templates, whose next apply would otherwise remove the patched
fields.
"""


@dataclass(frozen=True)
class Write:
    """An action on one object."""

    ref: ObjectRef

    @property
    def key(self) -> tuple[object, ...]:
        return type(self), self.ref

    def __str__(self) -> str:
        """For the log, so it must not show a manifest's values as the default repr does."""
        return f"{type(self).__name__} {self.ref.resource.kind}/{self.ref.name}"


@dataclass(frozen=True)
class Create(Write):
    """Creates the database, or a companion: an object that is applied together with it."""

    template: Template

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.template.digest

    async def run(self, api: Api) -> Json:
        with refusals(self.template, str(self.template)):
            owner = api.context.owner
            return await owner.create(self.ref.resource, self.template.body, dependent=False)


@dataclass(frozen=True)
class CreateOnce(Write):
    """Creates a step's object, and never resends the request.

    If it raises Unavailable, the object may or may not have been created.
    """

    template: Template

    @classmethod
    def key_for(cls, ref: ObjectRef) -> tuple[object, ...]:
        """The key omits the template, so the outcome is found even if the step was since edited."""
        return cls, ref

    async def run(self, api: Api) -> Json:
        ref, body = self.ref, api.stamped(self.template.body)
        with refusals(self.template, str(self.template)):
            return await api.runner.create_at_most_once(ref.resource, ref.namespace, body)


@dataclass(frozen=True)
class Apply(Write):
    """Applies a template to the object with that UID, and never to a newer one of the same name."""

    template: Template
    uid: str

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.template.digest

    async def run(self, api: Api) -> Json:
        with refusals(self.template, f"the edit of {self.template}"):
            existing = await api.get(self.ref)
            if existing is None or uid_of(existing) != self.uid:
                raise Conflict("it has been deleted")
            stored = await api.apply(self.ref, existing, self.template.body)
            # An adopted object still has the labels and annotations by which its former GitOps tool
            # would prune it. An apply does not remove them, so a patch does.
            if removal := tracking_removal_patch(stored["metadata"]):
                return await api.runner.patch(self.ref.resource, stored, {"metadata": removal})
            return stored


@dataclass(frozen=True)
class CreateOwned(Write):
    """Creates one of Seatrial's own helper objects, which is deleted along with the gate."""

    body: Json
    reserved: bool = False
    """Whether it goes in the namespace for reservations.

    Owner references cannot cross namespaces, so there it only gets the owner label.
    """

    async def run(self, api: Api) -> Json | None:
        ref, body = self.ref, self.body
        if ref.resource == PODS:
            body = with_pull_secrets(body, api.context.cluster.pull_secrets)
        if not self.reserved:
            return await api.context.owner.create(ref.resource, body)
        client, metadata = api.client(reserved=True), body["metadata"]
        labels = metadata["labels"] | {OWNER_LABEL: api.gate.uid}
        body = body | {"metadata": metadata | {"labels": labels}}
        try:
            return await client.create(ref.resource, ref.namespace, body)
        except AlreadyExists:  # An earlier try succeeded, and its reply was lost.
            return await client.get(ref.resource, ref.namespace, ref.name)


@dataclass(frozen=True)
class Patch(Write):
    """Sends a merge patch for `obj`, or for one of its subresources."""

    obj: Json
    changes: Json
    subresource: str = ""
    reserved: bool = False
    """Whether the object is in the namespace for reservations, which has its own client."""

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, str(self.changes)

    async def run(self, api: Api) -> Json:
        client = api.client(reserved=self.reserved)
        resource = replace(self.ref.resource, subresource=self.subresource)
        return await client.patch(resource, self.obj, self.changes, manager=_PATCH_MANAGER)


@dataclass(frozen=True)
class Delete(Write):
    """Deletes `obj`, and never a newer object of the same name."""

    obj: Json
    propagation: str = "Background"
    reserved: bool = False
    """Whether the object is in the namespace for reservations, which has its own client."""

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, uid_of(self.obj)

    async def run(self, api: Api) -> None:
        client = api.client(reserved=self.reserved)
        await client.delete(self.ref.resource, self.obj, propagation=self.propagation)


@dataclass(frozen=True)
class PostWarning:
    """Posts a Warning Event, for something that the status would show too briefly or too late."""

    finding: Finding

    @property
    def key(self) -> tuple[object, ...]:
        return PostWarning, self.finding.message

    def __str__(self) -> str:
        return f"Warn {self.finding.code}"

    async def run(self, api: Api) -> None:
        about, finding = reference_to(api.context.body), self.finding
        await post_event(api.operator, about, finding.code, finding.message, warning=True)


@dataclass(frozen=True)
class ReportLeftovers:
    """Reports, in an Event and a metric, what the deletion of a gate leaves behind."""

    message: str

    @property
    def key(self) -> tuple[object, ...]:
        return ReportLeftovers, self.message

    async def run(self, api: Api) -> None:
        await api.context.report_leftovers(self.message)
