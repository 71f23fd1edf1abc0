"""The spec of a GatedDatabaseCluster."""

import json
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from seatrial.model.base import Json, Model, Rule, rules
from seatrial.model.duration import Duration, at_least, at_most
from seatrial.model.fields import DnsLabel, Labels, ObjectName, Quantity, Toleration
from seatrial.model.selector import LabelSelector

MAX_PODS = 1000
MAX_STEPS = 32
MAX_COMPANIONS = 32
MAX_DEPTH = 100
MAX_SPEC_KIB = 1280
"""What etcd stores in one object by default, less the largest status."""
_NESTING = (dict, list)

Expression = Annotated[str, Field(min_length=1, max_length=2048)]
Timeout = Annotated[Duration, at_least("1s")]
_BY_NAME: Json = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}


class ManifestMetadata(Model):
    model_config = ConfigDict(extra="allow")

    name: ObjectName
    """The object's name."""
    namespace: DnsLabel | None = None
    """By default the gate's own. Only a step may name another, and needs a grant for it."""


class Manifest(Model):
    model_config = ConfigDict(extra="allow")

    api_version: Annotated[
        str, Field(max_length=317, pattern="^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$")
    ]
    """The object's API group and version."""
    kind: Annotated[str, Field(max_length=63, pattern="^[A-Za-z][-A-Za-z0-9]*$")]
    """The object's kind. Only a step's may be cluster-scoped, and needs a grant for that."""
    metadata: ManifestMetadata
    """The object's metadata, with any labels and annotations."""


class Workload(Model):
    """What the database and every step have in common."""

    ready_when: Expression | None = None
    """A CEL expression over metadata, spec and status that is true once the object is ready."""
    failed_when: Expression | None = None
    """A CEL expression that is true when the object has failed. It outranks readyWhen."""


class Database(Workload):
    template: Manifest
    """The database's whole manifest. It is created once, when there is room for its pods.

    A later edit is applied, and one that adds pods waits for room for them. Once the database
    exists, its name, kind and group cannot be changed.
    """
    companions: Annotated[list[Manifest], Field(max_length=MAX_COMPANIONS)] = Field(
        default_factory=list
    )
    """Objects that are created with the database and kept applied, such as KafkaNodePools."""
    adopt: bool = False
    """Take over a database of this name, or the claims that one left, and skip bootstrap."""
    reuse_claims: bool = False
    """Create the database although claims of its name exist, and run bootstrap on their data."""
    timeout: Timeout = 1800
    """How long the database may take from being created, or updated, to being ready."""


class Step(Workload):
    name: DnsLabel
    """Identifies the step. A step of this name runs at most once."""
    resource: Manifest
    """The whole manifest of the object that the step creates.

    A later edit is applied, unless the object is one piece of work, such as a Job or a restore.
    """
    timeout: Timeout = 3600
    """How long the object may take to become ready."""
    runs_once: bool | None = None
    """Whether the object is one piece of work, so that no edit is applied to it. By default its
    kind decides."""


Steps = Annotated[list[Step], Field(max_length=MAX_STEPS, json_schema_extra=_BY_NAME)]


class Requirement(Model):
    model_config = rules(
        Rule(
            "self.kind != 'CpuPinningAudit' || !has(self.__namespace__)",
            "a CpuPinningAudit is in no namespace",
            ".namespace",
        )
    )

    kind: Literal["AttachLatencyProbe", "CpuPinningAudit", "IngressScaleTest"]
    """The trial's kind."""
    name: ObjectName
    """Its name."""
    namespace: DnsLabel | None = None
    """Its namespace, if that is not the gate's."""
    max_age: Timeout | None = None
    """How old its verdict may be when the gate goes on."""


class VolumeSpec(Model):
    storage_class_name: ObjectName | None = None
    """The claim's StorageClass, if not the default one."""
    size: Quantity
    """What the claim requests."""


class Affinity(Model):
    node_affinity: Json | None = None
    """As in a pod's spec."""
    pod_affinity: Json | None = None
    """As in a pod's spec."""
    pod_anti_affinity: Json | None = None
    """As in a pod's spec."""


class PoolSpec(Model):
    model_config = rules(
        Rule(
            "has(self.podLabels) || !(has(self.topologySpreadConstraints) || has(self.affinity)"
            " && (has(self.affinity.podAffinity) || has(self.affinity.podAntiAffinity)))",
            "is needed to tell which affinity and spread rules are about the database's own pods",
            ".podLabels",
        )
    )

    name: DnsLabel
    """Identifies the pool in the status."""
    count: int = Field(ge=1, le=MAX_PODS)
    """How many such pods the database has."""
    requests: Annotated[dict[str, Quantity], Field(max_length=16)] = Field(default_factory=dict)
    """What each pod requests, all its containers together."""
    pod_labels: Labels | None = None
    """Labels that these pods will have, by which the gate knows them. No placeholder gets them."""
    node_selector: Labels | None = None
    """Labels that their nodes must have."""
    tolerations: Annotated[list[Toleration], Field(max_length=32)] | None = None
    """Taints that they tolerate."""
    affinity: Affinity | None = None
    """Their affinity."""
    topology_spread_constraints: Annotated[list[Json], Field(max_length=16)] | None = None
    """Their spread constraints, as in a pod's spec."""
    runtime_class_name: ObjectName | None = None
    """Their RuntimeClass."""
    priority_class_name: ObjectName | None = None
    """Their PriorityClass, by which a quota may be scoped."""
    volumes: Annotated[list[VolumeSpec], Field(max_length=32)] = Field(default_factory=list)
    """The claims that each of them gets."""


class NodeCount(Model):
    selector: LabelSelector
    """Which nodes count."""
    min_ready: int = Field(default=1, ge=1, le=10_000)
    """How many of them must be Ready, open to the database's pods, and not being removed."""


class Capacity(Model):
    nodes: Annotated[list[NodeCount], Field(max_length=32)] = Field(default_factory=list)
    """Nodes that must be there before the database is created."""
    reserve: Literal["Placeholders", "None"] = "Placeholders"
    """Placeholders has the scheduler place a stand-in for each pod. None only counts nodes."""
    pools: Annotated[list[PoolSpec], Field(max_length=32)] = Field(
        default_factory=list, json_schema_extra=_BY_NAME
    )
    """The database's pods. For a known kind the default is what its template says."""
    timeout: Timeout = 1800
    """How long to wait for room. What was reserved is then released."""
    patience: Annotated[Timeout, at_most("10m")] = 120
    """How long the database's room stays reserved while its next pod has not appeared."""


class StepStage(StrEnum):
    """The lists of steps, by their fields in the spec."""

    PROVISION = "provision"
    BOOTSTRAP = "bootstrap"
    BEFORE_DELETE = "beforeDelete"
    TEARDOWN = "teardown"


class GateSpec(Model):
    model_config = rules(
        Rule(
            "!has(self.ttl) || self.deletionPolicy == 'Delete'",
            "needs deletionPolicy: Delete",
            ".ttl",
        )
    )

    requires: Annotated[list[Requirement], Field(max_length=32)] = Field(default_factory=list)
    """Trials that must have passed before anything is created."""
    provision: Steps = Field(default_factory=list)
    """Steps that make nodes. They run in order, each at most once, before the wait for room."""
    capacity: Capacity = Field(default_factory=Capacity)
    """The room that must exist before the database is created."""
    database: Database
    """The database, and how to tell that it is ready."""
    bootstrap: Steps = Field(default_factory=list)
    """Steps that run in order, each at most once, after the database is ready."""
    before_delete: Steps = Field(default_factory=list)
    """Steps that run in order before the database is deleted. If one fails, nothing is deleted."""
    teardown: Steps = Field(default_factory=list)
    """Steps that run in order after the database is deleted: only under deletionPolicy Delete."""
    deletion_policy: Literal["Retain", "Delete"] = "Retain"
    """Whether deleting the gate leaves the database and the steps' objects, or deletes them."""
    delete_claims: bool = False
    """Under deletionPolicy Delete, also delete the database's claims after the teardown steps."""
    ttl: Timeout | None = None
    """Tear everything down this long after the gate's creation. The gate itself stays."""

    @model_validator(mode="before")
    @classmethod
    def _within_bounds(cls, written: object) -> object:
        """No schema can bound a manifest, whose fields are free."""
        if is_deeper(written, MAX_DEPTH):
            message = "A manifest or an affinity is nested more than {most} levels deep"
            raise PydanticCustomError("too_deep", message, {"most": MAX_DEPTH})
        text = json.dumps(written, separators=(",", ":"), ensure_ascii=False, default=str)
        if len(text.encode(errors="replace")) > MAX_SPEC_KIB * 1024:
            message = "It is larger than {most} KiB, which leaves no room for a status"
            raise PydanticCustomError("too_large", message, {"most": MAX_SPEC_KIB})
        return written

    def steps(self, stage: StepStage) -> list[Step]:
        steps: list[Step] = getattr(self, stage.name.lower())
        return steps


def is_deeper(value: object, levels: int) -> bool:
    """Level by level, which is quick, and takes what YAML's aliases repeat only once."""
    level = {id(value): value} if isinstance(value, _NESTING) else {}
    while level and levels:
        parts = (each.values() if isinstance(each, dict) else each for each in level.values())
        level = {id(it): it for each in parts for it in each if isinstance(it, _NESTING) and it}
        levels -= 1
    return bool(level)
