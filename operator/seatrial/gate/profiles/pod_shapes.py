"""The building blocks with which a vendor's profile predicts its operator's pods and claims.

A database's operator creates the pods only after the database exists, but capacity is reserved
before that. So a profile derives each pod's shape from the manifest: its resources, labels,
scheduling rules and claims, without images or commands.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from seatrial.gate.profiles.fields import annotation, at, section, sections
from seatrial.gate.profiles.profile import (
    NAME_PREFIX,
    DeletesClaims,
    MatchLabels,
    Profile,
    Reading,
    Replicas,
    Rollout,
    UnknownLabels,
)
from seatrial.kube.objects import name_of
from seatrial.model.base import Json

Containers = dict[str, Json]
"""Each container's `resources`, and its `restartPolicy` if it has one, by the container's name."""


@dataclass(frozen=True)
class PodShape:
    """A group of identical pods. `Replicas` describes the fields that both have."""

    name: str
    count: int
    labels: Json
    """Only the labels that every release of the operator sets, and that identify these pods."""
    containers: Containers
    placement: Json = field(default_factory=dict)
    claims: Sequence[Json] = ()
    init: Containers = field(default_factory=dict)
    resources: Json | None = None
    """The pod-level resources."""
    other_labels: Json = field(default_factory=dict)
    """Further labels that the operator's latest release sets on all these pods."""
    unknown_labels: UnknownLabels = field(default_factory=dict)
    omitted: Sequence[str] = ()
    job_labels: MatchLabels = field(default_factory=dict)
    rollout: Rollout | None = None

    def replicas(self) -> Replicas:
        if not all(isinstance(each, str) for each in (self.name, *self.labels.values())):
            raise TypeError("names and the values of labels must be text")
        spec = {**self.placement, "containers": _named(self.containers)}
        spec |= {"initContainers": _named(self.init)} if self.init else {}
        spec |= {"resources": self.resources} if self.resources else {}
        pod = {"metadata": {"labels": self.labels}, "spec": spec}
        return Replicas(
            self.name,
            self.count,
            pod,
            self.claims,
            self.other_labels,
            self.unknown_labels,
            self.omitted,
            self.job_labels,
            self.rollout,
        )


@dataclass(frozen=True)
class Sidecar:
    """A container that is added when a section of the spec has `enabled: true`."""

    name: str
    section: str
    resources: str = "resources"


PodShapes = Callable[[Json, Sequence[Json]], Iterable[PodShape]]
Claims = Callable[[Json], list[MatchLabels]]


def operator_profile(
    health: Callable[[Json], Reading],
    shapes: PodShapes,
    claims: Claims | None = None,
    deletes_claims: DeletesClaims = lambda _, __: None,
    *,
    objects: Callable[[Json], Mapping[str, int]] = lambda _: {},
    children: Callable[[Json], list[Json]] = lambda _: [],
    restore_job: Callable[[Json], str | None] = lambda _: None,
) -> Profile:
    """The profile of a kind whose pods an operator creates. With `claims`, it is a database."""

    def pods(obj: Json, companions: Sequence[Json]) -> list[Replicas]:
        return [each.replicas() for each in shapes(obj, companions) if each.count]

    return Profile(
        health,
        pods,
        database=bool(claims),
        has_operator=True,
        claims=claims,
        deletes_claims=deletes_claims,
        objects=objects,
        children=children,
        restore_job=restore_job,
    )


def sized(source: Json, path: str = "resources") -> Json:
    """A container with the resources at that path."""
    amounts = {side: section(source, f"{path}.{side}") for side in ("requests", "limits")}
    return {"resources": {side: each for side, each in amounts.items() if each}}


def fixed(**amounts: str) -> Json:
    """A container whose requests and limits are both these amounts."""
    return {"resources": {"requests": amounts, "limits": amounts}}


def containers_in(source: Json, path: str) -> Containers:
    return {
        each.get("name") or f"{path.rpartition('.')[2].lower()}-{index}": sized(each)
        | ({"restartPolicy": "Always"} if each.get("restartPolicy") == "Always" else {})
        for index, each in enumerate(sections(source, path))
    }


def enabled(spec: Json, *sidecars: Sidecar) -> Containers:
    parts = ((each, section(spec, each.section)) for each in sidecars)
    return {each.name: sized(part, each.resources) for each, part in parts if part.get("enabled")}


def claim(size: object, storage_class: object = None, template: Json | None = None) -> Json:
    """The spec of a claim. `size` and `storage_class` override the template."""
    size = size or at(template, "resources.requests.storage")
    storage_class = storage_class or at(template, "storageClassName")
    spec = {"resources": {"requests": {"storage": size}}} if size else {}
    return spec if storage_class is None else {**spec, "storageClassName": storage_class}


def claim_from(template: Json) -> Json:
    """The spec of a claim template. Kubernetes lets the beta annotation override its class."""
    named = at(template, annotation("volume.beta.kubernetes.io/storage-class"))
    return section(template, "spec") | ({} if named is None else {"storageClassName": named})


def claims_in(source: Json, path: str) -> list[Json]:
    return list(map(claim_from, sections(source, path)))


def claims_named(*stems: str) -> Claims:
    """Match a StatefulSet's claims by name prefix, in which `{}` stands for the database's name."""
    return lambda manifest: [{NAME_PREFIX: stem.format(name_of(manifest))} for stem in stems]


def claims_labelled(key: str, also: MatchLabels | None = None) -> Claims:
    """Match the claims whose label `key` is the database's name."""
    return lambda manifest: [{key: name_of(manifest), **(also or {})}]


def services_of(types: Sequence[object]) -> dict[str, int]:
    """Count Services for `Profile.objects`, given the type of each. None means ClusterIP."""
    return {
        "services": len(types),
        "services.loadbalancers": types.count("LoadBalancer"),
        "services.nodeports": types.count("NodePort"),
    }


def always_deleted(_: Json, __: Sequence[Json]) -> str:
    return "its operator makes the database their owner"


def deleted_by_policy(path: str) -> DeletesClaims:
    """Check the field at `path`, which is like a StatefulSet's claim retention policy."""

    def why(manifest: Json, _: Sequence[Json]) -> str | None:
        deletes = at(manifest, f"{path}.whenDeleted") == "Delete"
        return f"its {path}.whenDeleted asks for that" if deletes else None

    return why


def _named(containers: Containers) -> list[Json]:
    return [{"name": name, **fields} for name, fields in containers.items()]
