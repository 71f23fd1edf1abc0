"""The writes that a reconcile can ask for. Each gives the object as it was stored, if any."""

from dataclasses import dataclass, replace

from seatrial.gate.api import Api, Place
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
"""Not the manager that applies templates, since an apply would then remove what was patched."""


@dataclass(frozen=True)
class Write:
    """An action on one object."""

    place: Place

    @property
    def key(self) -> tuple[object, ...]:
        return type(self), self.place

    def __str__(self) -> str:
        """For the log, so it must not show a manifest's values as the default repr does."""
        return f"{type(self).__name__} {self.place.resource.kind}/{self.place.name}"


@dataclass(frozen=True)
class Create(Write):
    """Creates the database or a companion."""

    template: Template

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.template.digest

    async def run(self, api: Api) -> Json:
        with refusals(self.template, str(self.template)):
            owner = api.context.owner
            return await owner.create(self.place.resource, self.template.body, dependent=False)


@dataclass(frozen=True)
class CreateOnce(Write):
    """Creates a step's object. After Unavailable it may or may not have been created."""

    template: Template

    @classmethod
    def key_for(cls, place: Place) -> tuple[object, ...]:
        """Its outcome counts even if the step has been edited or has left the spec since."""
        return cls, place

    async def run(self, api: Api) -> Json:
        place, body = self.place, api.stamped(self.template.body)
        with refusals(self.template, str(self.template)):
            return await api.runner.create_at_most_once(place.resource, place.namespace, body)


@dataclass(frozen=True)
class Apply(Write):
    """Applies a template to the object with that UID, and never to a successor."""

    template: Template
    uid: str

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.template.digest

    async def run(self, api: Api) -> Json:
        with refusals(self.template, f"the edit of {self.template}"):
            existing = await api.get(self.place)
            if existing is None or uid_of(existing) != self.uid:
                raise Conflict("it has been deleted")
            stored = await api.apply(self.place, existing, self.template.body)
            # An adopted object has the marks of whatever applied it, which an apply leaves.
            if removal := tracking_removal_patch(stored["metadata"]):
                return await api.runner.patch(self.place.resource, stored, {"metadata": removal})
            return stored


@dataclass(frozen=True)
class CreateOwn(Write):
    """Creates an object that Seatrial has written itself, and that goes with the gate."""

    body: Json
    reserved: bool = False
    """Whether it is in the reservations' namespace, where no owner reference can reach."""

    async def run(self, api: Api) -> Json | None:
        place, body = self.place, self.body
        if place.resource == PODS:
            body = with_pull_secrets(body, api.context.cluster.pull_secrets)
        if not self.reserved:
            return await api.context.owner.create(place.resource, body)
        client, metadata = api.client(reserved=True), body["metadata"]
        labels = metadata["labels"] | {OWNER_LABEL: api.gate.uid}
        body = body | {"metadata": metadata | {"labels": labels}}
        try:
            return await client.create(place.resource, place.namespace, body)
        except AlreadyExists:  # An earlier try succeeded, and its reply was lost.
            return await client.get(place.resource, place.namespace, place.name)


@dataclass(frozen=True)
class Patch(Write):
    obj: Json
    changes: Json
    subresource: str = ""
    reserved: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, str(self.changes)

    async def run(self, api: Api) -> Json:
        client = api.client(reserved=self.reserved)
        resource = replace(self.place.resource, subresource=self.subresource)
        return await client.patch(resource, self.obj, self.changes, manager=_PATCH_MANAGER)


@dataclass(frozen=True)
class Delete(Write):
    obj: Json
    propagation: str = "Background"
    reserved: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, uid_of(self.obj)

    async def run(self, api: Api) -> None:
        client = api.client(reserved=self.reserved)
        await client.delete(self.place.resource, self.obj, propagation=self.propagation)


@dataclass(frozen=True)
class Warn:
    """Posts an Event, for what a status would show too briefly or too late."""

    finding: Finding

    @property
    def key(self) -> tuple[object, ...]:
        return Warn, self.finding.message

    def __str__(self) -> str:
        return f"Warn {self.finding.code}"

    async def run(self, api: Api) -> None:
        about, finding = reference_to(api.context.body), self.finding
        await post_event(api.operator, about, finding.code, finding.message, warning=True)


@dataclass(frozen=True)
class SkipTeardown:
    """Says what a deletion leaves behind."""

    message: str

    @property
    def key(self) -> tuple[object, ...]:
        return SkipTeardown, self.message

    async def run(self, api: Api) -> None:
        await api.context.skip_teardown(self.message)
