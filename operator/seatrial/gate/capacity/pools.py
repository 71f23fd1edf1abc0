"""Pools: groups of identical database pods, with everything that affects their scheduling.

A pool is derived from a pod template, or is given in a GatedDatabaseCluster's spec.capacity.pools.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

from seatrial.gate.profiles.fields import unchecked
from seatrial.gate.profiles.profile import (
    PER_POD_CLAIM,
    MatchLabels,
    Replicas,
    Rollout,
    UnknownLabels,
)
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.gate_spec import PoolSpec
from seatrial.model.quantity import format_quantity, parse_quantity
from seatrial.runtime.pods import on_node

Amounts = dict[str, Fraction]
"""Quantities by resource name, such as {"cpu": 2}."""

_PLACEMENT = (
    "nodeSelector",
    "tolerations",
    "affinity",
    "topologySpreadConstraints",
    "runtimeClassName",  # Its overhead is added to placeholder pods too, so `requests` omits it.
    "schedulerName",
)


@dataclass(frozen=True)
class Volume:
    """A PersistentVolumeClaim that is created for each pod of a pool."""

    storage_class: str | None
    """None means the default class, and "" means no class at all."""
    size: Fraction
    attributes_class: str | None = None
    spec: Json = field(default_factory=dict, compare=False)
    """The claim's whole spec, if it is known. A static PersistentVolume has to match it."""


@dataclass(frozen=True)
class ContainerResources:
    """The requests and limits of one container."""

    requests: Amounts
    limits: Amounts


@dataclass(frozen=True)
class Pool:
    """`count` identical pods. The requests and limits are those of one pod."""

    name: str
    count: int
    requests: Amounts = field(default_factory=dict)
    limits: Amounts = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """The labels by which the real pods are found."""
    placement: Json = field(default_factory=dict)
    """The fields of a pod's spec that decide where it may run."""
    host_ports: list[Json] = field(default_factory=list)
    priority_class: str | None = None
    priority: int = 0
    overhead: Amounts = field(default_factory=dict)
    """The pod overhead of the RuntimeClass, which quotas count too."""
    volumes: list[Volume] = field(default_factory=list)
    mounted_claims: list[str] = field(default_factory=list)
    """The claims that the pods mount by name, which must therefore exist."""
    has_members: bool = False
    """Whether these pods are added to a database that is already running."""
    shares: list[ContainerResources] = field(default_factory=list)
    """Each container's resources, since a LimitRange may cap each.

    It is empty unless several containers add up to exactly the pod's size.
    """
    other_labels: Mapping[str, str] = field(default_factory=dict)
    """Further labels that the real pods have."""
    unknown_labels: UnknownLabels = field(default_factory=dict)
    job_labels: MatchLabels = field(default_factory=dict)
    rollout: Rollout | None = None
    objects: Mapping[str, int] = field(default_factory=dict)
    """Counts of other objects that a quota may limit, for the whole pool and not per pod."""

    def rules(self, *fields: str) -> Json:
        """The named fields of `placement`."""
        return {each: self.placement[each] for each in fields if each in self.placement}

    @property
    def job_selector(self) -> Json:
        """The selector for the pods of Jobs that prepare this pool's volumes, or {} if none do."""
        exact = {key: value for key, value in self.job_labels.items() if value is not None}
        others = [{"key": key, "operator": "Exists"} for key in self.job_labels if key not in exact]
        return {"matchLabels": exact, "matchExpressions": others} if self.job_labels else {}

    @property
    def selectors(self) -> list[Json]:
        """The selectors for the pool's pods and its Jobs' pods, where their labels are known."""
        own = {"matchLabels": self.labels} if self.labels else {}
        return [each for each in (own, self.job_selector) if each]

    @property
    def all_labels(self) -> dict[str, str]:
        """All labels that the real pods are known to have, which affinity rules may select."""
        return {**self.other_labels, **self.labels}


def pool_from_spec(spec: PoolSpec) -> Pool:
    """The pool for an entry of spec.capacity.pools."""
    return Pool(
        spec.name,
        spec.count,
        requests=_amounts(spec.requests),
        labels=spec.pod_labels or {},
        placement=_placement(spec.to_json()),
        priority_class=spec.priority_class_name,
        volumes=[
            Volume(each.storage_class_name, parse_quantity(each.size)) for each in spec.volumes
        ],
    )


@unchecked()
def pool_of(replicas: Replicas) -> Pool:
    """The pool for a pod template. Raises Unreadable if the template is malformed."""
    pod, spec = replicas.pod, replicas.pod["spec"]
    placement = _placement(spec)
    if node := spec.get("nodeName"):
        placement["affinity"] = {**placement.get("affinity", {}), **on_node(node)}
    containers = [*spec["containers"], *(spec.get("initContainers") or [])]
    stated_ports = [port for each in containers for port in each.get("ports") or []]
    # The API server defaults hostPort like this in a pod, but not in a template.
    if spec.get("hostNetwork"):
        stated_ports = [{**each, "hostPort": each["containerPort"]} for each in stated_ports]
    ports = [
        {
            key: port[key]
            for key in ("containerPort", "hostPort", "hostIP", "protocol")
            if key in port
        }
        for port in stated_ports
        if port.get("hostPort")
    ]
    # Pod-level resources take precedence over the sum of the containers.
    requests = {
        **_amounts(dig(spec, "resources", "limits")),
        **_size(spec, "requests"),
        **_amounts(dig(spec, "resources", "requests")),
    }
    limits = {**_size(spec, "limits"), **_amounts(dig(spec, "resources", "limits"))}
    volumes = spec.get("volumes") or []
    ephemeral = (dig(each, "ephemeral", "volumeClaimTemplate", "spec") for each in volumes)
    return Pool(
        replicas.name,
        replicas.count,
        requests,
        limits,
        labels=dig(pod, "metadata", "labels") or {},
        placement=placement,
        host_ports=ports,
        priority_class=spec.get("priorityClassName"),
        priority=spec.get("priority") or 0,
        overhead=_amounts(spec.get("overhead")),
        volumes=[volume_of(each) for each in (*replicas.claims, *ephemeral) if each is not None],
        mounted_claims=claims_mounted_by(pod),
        shares=_shares(spec, ContainerResources(requests, limits)),
        other_labels=replicas.other_labels,
        unknown_labels=replicas.unknown_labels,
        job_labels=replicas.job_labels,
        rollout=replicas.rollout,
    )


def claims_mounted_by(pod: Json) -> list[str]:
    volumes = pod["spec"].get("volumes") or []
    names = (dig(each, "persistentVolumeClaim", "claimName") for each in volumes)
    return [each for each in names if each not in (None, PER_POD_CLAIM)]


def volume_of(claim: Json) -> Volume:
    size = dig(claim, "resources", "requests", "storage") or 0
    attributes = claim.get("volumeAttributesClassName")
    return Volume(claim.get("storageClassName"), parse_quantity(size), attributes, claim)


def _size(spec: Json, side: str) -> Amounts:
    """The pod's peak requests or limits. Sidecars keep running, but other init containers exit."""
    of = partial(_container_size, side=side)
    sidecars: list[Amounts] = []
    moments = []
    for container in spec.get("initContainers") or []:
        moments.append(total([*sidecars, of(container)]))
        if container.get("restartPolicy") == "Always":
            sidecars.append(of(container))
    moments.append(total([*sidecars, *map(of, spec["containers"])]))
    return largest(moments)


def _container_size(container: Json, side: str) -> Amounts:
    limits = _amounts(dig(container, "resources", "limits"))  # A request defaults to its limit.
    return {**limits, **_amounts(dig(container, "resources", side))}


def _shares(spec: Json, whole: ContainerResources) -> list[ContainerResources]:
    """Each container's resources, if there are several and they add up to `whole`."""
    sidecars = (
        it for it in spec.get("initContainers") or [] if it.get("restartPolicy") == "Always"
    )
    shares = [
        ContainerResources(requests, _container_size(each, "limits"))
        for each in (*spec["containers"], *sidecars)
        if (requests := _container_size(each, "requests"))
    ]
    summed = ContainerResources(
        total(it.requests for it in shares), total(it.limits for it in shares)
    )
    return shares if len(shares) > 1 and summed == whole else []


def largest(amounts: Iterable[Amounts]) -> Amounts:
    """The maximum of each resource."""
    result: Amounts = {}
    for each in amounts:
        result |= {name: max(amount, result.get(name, amount)) for name, amount in each.items()}
    return result


def total(amounts: Iterable[Amounts]) -> Amounts:
    """The sum of each resource."""
    result: Amounts = {}
    for each in amounts:
        result |= {name: amount + result.get(name, 0) for name, amount in each.items()}
    return result


def quantities(amounts: Amounts) -> dict[str, str]:
    return {name: format_quantity(amounts[name]) for name in sorted(amounts)}


def _amounts(written: Json | None) -> Amounts:
    amounts = {}
    for name, each in (written or {}).items():
        try:
            amounts[name] = parse_quantity(each)
        except ValueError as problem:
            raise ValueError(f"{name} is {problem}") from None
    return amounts


def _placement(spec: Json) -> Json:
    return {key: spec[key] for key in _PLACEMENT if spec.get(key)}
