"""The spec of a GatedDatabaseCluster ("the gate").

A gate creates a database only once the cluster has capacity for all its pods, and runs steps before
and after that. The docstring under each field becomes that field's description in the CRD.
"""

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
"""etcd's default size limit for one object, minus the size of the largest status."""
_NESTING = (dict, list)

Expression = Annotated[str, Field(min_length=1, max_length=2048)]
Timeout = Annotated[Duration, at_least("1s")]
_BY_NAME: Json = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}


class ManifestMetadata(Model):
    model_config = ConfigDict(extra="allow")

    name: ObjectName
    """The object's name."""
    namespace: DnsLabel | None = None
    """The object's namespace, by default the gate's.

    Only a step may set another one, which must be allowed with `seatrial grant --resource-in`.
    """


class Manifest(Model):
    model_config = ConfigDict(extra="allow")

    api_version: Annotated[
        str, Field(max_length=317, pattern="^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$")
    ]
    """The object's API group and version."""
    kind: Annotated[str, Field(max_length=63, pattern="^[A-Za-z][-A-Za-z0-9]*$")]
    """The object's kind.

    Only a step may create a cluster-scoped kind, which must be allowed with `seatrial grant
    --cluster-resource`.
    """
    metadata: ManifestMetadata
    """The object's metadata, with any labels and annotations."""


class Workload(Model):
    """The expressions that tell whether the database or a step's object is ready or has failed."""

    ready_when: Expression | None = None
    """A CEL expression over metadata, spec and status that is true once the object is ready."""
    failed_when: Expression | None = None
    """A CEL expression that is true when the object has failed. It is checked before readyWhen."""


class Database(Workload):
    template: Manifest
    """The database's complete manifest. The gate creates it once there is capacity for its pods.

    Later edits are applied, and an edit that adds pods first waits for capacity. The name, kind and
    group cannot be changed once the database exists.
    """
    companions: Annotated[list[Manifest], Field(max_length=MAX_COMPANIONS)] = Field(
        default_factory=list
    )
    """Other objects that the gate creates with the database and keeps applied, such as
    KafkaNodePools.
    """
    adopt: bool = False
    """Take over an existing database of this name, or the PersistentVolumeClaims that one left
    behind, and skip the bootstrap steps.
    """
    reuse_claims: bool = False
    """Create the database even if PersistentVolumeClaims of an earlier one of this name exist, and
    run the bootstrap steps on their data.
    """
    timeout: Timeout = 1800
    """How long the database may take to become ready after it is created or updated."""


class Step(Workload):
    name: DnsLabel
    """The step's name. A step with this name runs at most once."""
    resource: Manifest
    """The complete manifest of the object that the step creates.

    Later edits are applied, unless the object is a one-off task such as a Job or a restore.
    """
    timeout: Timeout = 3600
    """How long the object may take to become ready."""
    runs_once: bool | None = None
    """Whether the object is a one-off task, to which edits are never applied.

    By default the gate decides this from the object's kind.
    """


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
    """The trial's name."""
    namespace: DnsLabel | None = None
    """The trial's namespace, by default the gate's."""
    max_age: Timeout | None = None
    """The longest time since the trial passed that the gate accepts.

    By default there is no limit.
    """


class VolumeSpec(Model):
    storage_class_name: ObjectName | None = None
    """The PersistentVolumeClaim's StorageClass. By default the cluster's default class is used."""
    size: Quantity
    """The storage that the PersistentVolumeClaim requests."""


class Affinity(Model):
    node_affinity: Json | None = None
    """The pods' node affinity, written as in a pod's spec."""
    pod_affinity: Json | None = None
    """The pods' affinity to other pods, written as in a pod's spec."""
    pod_anti_affinity: Json | None = None
    """The pods' anti-affinity to other pods, written as in a pod's spec."""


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
    """The name under which the pool appears in the status."""
    count: int = Field(ge=1, le=MAX_PODS)
    """How many pods the pool has."""
    requests: Annotated[dict[str, Quantity], Field(max_length=16)] = Field(default_factory=dict)
    """The resource requests of one pod, summed over its containers."""
    pod_labels: Labels | None = None
    """Labels that the real pods will have.

    The gate finds the pods by these labels, and does not put them on placeholders.
    """
    node_selector: Labels | None = None
    """Labels that the pods' nodes must have."""
    tolerations: Annotated[list[Toleration], Field(max_length=32)] | None = None
    """The pods' tolerations."""
    affinity: Affinity | None = None
    """The pods' affinity rules."""
    topology_spread_constraints: Annotated[list[Json], Field(max_length=16)] | None = None
    """The pods' topology spread constraints, written as in a pod's spec."""
    runtime_class_name: ObjectName | None = None
    """The pods' RuntimeClass."""
    priority_class_name: ObjectName | None = None
    """The pods' PriorityClass. It decides which scoped ResourceQuotas apply to them."""
    volumes: Annotated[list[VolumeSpec], Field(max_length=32)] = Field(default_factory=list)
    """The PersistentVolumeClaims that each pod gets."""


class NodeCount(Model):
    selector: LabelSelector
    """A label selector for the nodes to count."""
    min_ready: int = Field(default=1, ge=1, le=10_000)
    """How many of those nodes must be Ready, able to run the database's pods, and not being
    removed.
    """


class Capacity(Model):
    nodes: Annotated[list[NodeCount], Field(max_length=32)] = Field(default_factory=list)
    """Nodes that must exist before the database is created."""
    reserve: Literal["Placeholders", "None"] = "Placeholders"
    """How the gate checks capacity.

    With Placeholders it has the scheduler place an idle pod of the same size for each database pod.
    With None it only counts nodes.
    """
    pools: Annotated[list[PoolSpec], Field(max_length=32)] = Field(
        default_factory=list, json_schema_extra=_BY_NAME
    )
    """The database's pods, in groups of identical ones.

    For a kind that Seatrial knows, they are derived from the template by default.
    """
    timeout: Timeout = 1800
    """How long to wait for capacity.

    After that the gate fails and releases what it has reserved.
    """
    patience: Annotated[Timeout, at_most("10m")] = 120
    """How long other gates leave this database's capacity unused while its next pod has not
    appeared.
    """


class StepStage(StrEnum):
    """The four lists of steps. Each value is the name of the list's field in the spec."""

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
    """Steps that create nodes.

    They run in order, each at most once, before the gate waits for capacity.
    """
    capacity: Capacity = Field(default_factory=Capacity)
    """The capacity that must be available before the database is created."""
    database: Database
    """The database, and how to tell that it is ready."""
    bootstrap: Steps = Field(default_factory=list)
    """Steps that run in order, each at most once, after the database is ready."""
    before_delete: Steps = Field(default_factory=list)
    """Steps that run in order before the database is deleted. If one fails, nothing is deleted."""
    teardown: Steps = Field(default_factory=list)
    """Steps that run in order after the database is deleted. They need deletionPolicy Delete."""
    deletion_policy: Literal["Retain", "Delete"] = "Retain"
    """What happens to the database and the steps' objects when the gate is deleted: Retain keeps
    them, and Delete deletes them.
    """
    delete_claims: bool = False
    """With deletionPolicy Delete, also delete the database's PersistentVolumeClaims after the
    teardown steps.
    """
    ttl: Timeout | None = None
    """How long after the gate's creation its database and steps' objects are deleted.

    The gate itself remains, in the phase Expired.
    """

    @model_validator(mode="before")
    @classmethod
    def _within_bounds(cls, written: object) -> object:
        """Limit the spec's depth and size, which the CRD cannot do for free-form manifests."""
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
    """Whether the value is nested more than that many levels deep.

    It goes level by level and visits each object once per level, so that it stays fast when YAML
    aliases repeat an object many times.
    """
    level = {id(value): value} if isinstance(value, _NESTING) else {}
    while level and levels:
        parts = (each.values() if isinstance(each, dict) else each for each in level.values())
        level = {id(it): it for each in parts for it in each if isinstance(it, _NESTING) and it}
        levels -= 1
    return bool(level)
