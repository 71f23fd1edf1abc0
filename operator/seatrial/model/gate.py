"""The GatedDatabaseCluster resource ("the gate") and its status.

A gate creates a database only once the cluster has capacity for all its pods, and then runs setup
steps. The status holds everything that the operator needs to resume after a restart. The docstring
under each field becomes that field's description in the CRD.
"""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from seatrial.model.base import Model, Rule
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate_spec import GateSpec, StepStage, Workload
from seatrial.model.kind import Kind
from seatrial.model.status import Finding, Status, Text

GROWING = "Growing"
"""The stage in which an edit waits for capacity. Every other stage is named after its phase."""
MAX_AHEAD = 20
"""`CapacityStatus.ahead` stops counting here, so a long queue causes few status writes."""


class GatePhase(StrEnum):
    PENDING = "Pending"
    WAITING_FOR_TRIALS = "WaitingForTrials"
    PROVISIONING = "Provisioning"
    WAITING_FOR_NODES = "WaitingForNodes"
    CREATING = "Creating"
    BOOTSTRAPPING = "Bootstrapping"
    READY = "Ready"
    UPDATING = "Updating"
    DEGRADED = "Degraded"
    FAILED = "Failed"
    DELETING = "Deleting"
    EXPIRED = "Expired"


class Health(StrEnum):
    READY = "Ready"
    PROGRESSING = "Progressing"
    UPDATING = "Updating"
    FAILED = "Failed"
    DELETED = "Deleted"
    REPLACED = "Replaced"
    UNKNOWN = "Unknown"

    @classmethod
    def _missing_(cls, value: object) -> "Health":
        """A later release's value, as after a rollback, makes the gate judge it again."""
        return cls.UNKNOWN


class StepState(StrEnum):
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    SKIPPED = "Skipped"
    FAILED = "Failed"
    UNKNOWN = "Unknown"
    RETRYING = "Retrying"
    RESUMING = "Resuming"


class Span(Model):
    """A stage or a step that has started."""

    name: str
    """The name of the step or stage.

    A stage is named after its phase, or is Growing while an edit waits for capacity.
    """
    started_at: datetime
    """When it started. Its timeout is counted from this time."""
    finished_at: datetime | None = None
    """When it succeeded."""
    failure: Finding | None = None
    """The error with which it failed or timed out."""


class ObjectRecord(Model):
    """An object that the gate has created, or is about to create."""

    api_version: str
    """The object's API group and version."""
    kind: str
    """The object's kind."""
    name: str
    """The object's name."""
    namespace: str | None = None
    """The object's namespace, if its manifest sets one."""
    digest: str
    """A hash of the manifest that was last applied. The gate compares it to detect an edit."""
    uid: str | None = None
    """The object's UID. It is absent until the gate knows that the object was created."""
    fields: str | None = None
    """Hashes of the field paths in the manifest that was last applied.

    The gate uses them to remove from the object any field that an edit removes from the manifest.
    """

    @property
    def subject(self) -> str:
        """The object as messages name it: Kind/name."""
        return f"{self.kind}/{self.name}"

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.api_version.rpartition("/")[0], self.kind

    @property
    def identity(self) -> tuple[str, str, str]:
        """The group, kind and name, which are the same in every version of the object's API."""
        return *self.group_kind, self.name

    @property
    def is_secret(self) -> bool:
        return self.group_kind == ("", "Secret")


class CompanionRecord(ObjectRecord):
    content: str | None = None
    """A hash of the object as it was applied. The gate uses it to detect changes made by others."""


class DatabaseRecord(ObjectRecord):
    adopted: bool | None = None
    """True if the database, or its data, existed before the gate did."""
    pods: dict[str, int] = Field(default_factory=dict)
    """The number of pods in each pool when the template was last applied."""
    handed_over_at: datetime | None = None
    """When the gate freed the reserved capacity for the database's pods.

    It is set until all those pods are scheduled, and meanwhile the gate keeps autoscalers from
    removing their nodes.
    """
    admitted_generation: int | None = None
    """The gate's generation for which capacity is reserved.

    It is cleared once the template of that generation has been applied.
    """
    stated_pools: str | None = None
    """A hash of spec.capacity.pools, without the counts, when the template was last applied."""
    claims: list[str] | None = None
    """The UIDs of the PersistentVolumeClaims that spec.deleteClaims may delete."""
    health: Health = Health.UNKNOWN
    """The database's health when the gate last checked it."""
    message: Text | None = None
    """Why the gate judged the database to have that health."""
    stopped: bool | None = None
    """True while the database is stopped on purpose, for example by hibernation."""
    paused: bool | None = None
    """True while the database's operator has been told not to reconcile it."""
    ready_spec: str | None = None
    """A hash of the database's spec when it was last ready.

    The gate uses it to detect an update.
    """
    changed_at: datetime | None = None
    """When the database first reported itself healthy after an edit.

    It is set only if its status has no observedGeneration, in which case it must stay healthy for
    10 seconds.
    """
    pod_revisions: dict[str, str] | None = None
    """For each pod, by the start of its UID, a hash of the settings it was created with, such as
    its resources and image. An edit of those is complete once the pod has been replaced.
    """
    updating_since: datetime | None = None
    """When an update made the database unready. spec.database.timeout is counted from this time."""
    retrying_since: datetime | None = None
    """Since when the database's operator has been retrying an error while all pods are Ready."""


class StepRecord(Span):
    stage: StepStage
    """The list in the spec that the step is in, or was in before it was removed."""
    state: StepState
    """The step's state."""
    resource: ObjectRecord
    """The object that the step creates."""
    judged_by: Workload | None = None
    """The step's readyWhen and failedWhen, kept while it runs in case it is removed from the spec.
    """
    watch_from: str | None = None
    """A resource version from before the step's object was created, kept while the step runs.

    The gate watches from it to replay any changes that it missed.
    """
    revision: str | None = None
    """A hash of the step as it was last tried. A failed step is retried when an edit changes it."""
    exit_code: int | None = None
    """The last non-zero exit code of a container in the step's Job or Pod."""

    def close(self, state: StepState, failure: Finding | None = None) -> None:
        """Set the step's outcome, and drop the fields that are no longer needed."""
        self.state, self.failure = state, failure
        if not self.is_open:
            self.judged_by = self.watch_from = None
        if self.is_done:
            self.revision = self.exit_code = None

    def retry(self) -> None:
        """After a timeout, wait for the same object again. After other failures, replace it."""
        self.state = StepState.RESUMING if self.timed_out else StepState.RETRYING
        self.failure = None

    def reopen(self, at: datetime) -> None:
        """Mark a finished step as running, to apply an edit. It keeps its `finished_at`."""
        self.state, self.started_at, self.finished_at = (
            StepState.RUNNING,
            at,
            self.finished_at or at,
        )

    @property
    def has_succeeded(self) -> bool:
        """Whether the step ever succeeded. If so its object may hold data, so retries keep it."""
        return self.finished_at is not None

    @property
    def is_running(self) -> bool:
        """Whether the step is doing its work, as opposed to applying an edit after it succeeded."""
        return self.state is StepState.RUNNING and not self.has_succeeded

    @property
    def timed_out(self) -> bool:
        return self.failure is not None and self.failure.code == GateCode.STEP_TIMEOUT

    @property
    def is_done(self) -> bool:
        return self.state in (StepState.SUCCEEDED, StepState.SKIPPED)

    @property
    def is_open(self) -> bool:
        """Whether the step's object may still be running, as it may be after a timeout."""
        return self.timed_out or self.state in (StepState.RUNNING, StepState.RESUMING)


class PoolStatus(Model):
    name: str
    """The pool's name."""
    wanted: int
    """How many of the pool's pods need capacity."""
    placed: int
    """How many of the placeholders for those pods are scheduled on a usable node."""
    reason: Text | None = None
    """Why the other placeholders are not. It is the scheduler's message, if there is one."""
    size: Text | None = None
    """One pod's requests compared with the largest eligible node, if nodes lack resources."""
    avoided: Text | None = None
    """Why the gate keeps the placeholders off a node that the scheduler would choose."""
    autoscaler: Text | None = None
    """The latest Event from cluster-autoscaler or Karpenter about the placeholders."""


class NodeCountStatus(Model):
    wanted: int
    """How many nodes are required: the minReady of the entry in spec.capacity.nodes."""
    ready: int
    """How many nodes match the selector and can run the database's pods."""
    reason: Text | None = None
    """Why the other nodes that match the selector cannot be used."""


class CapacityStatus(Model):
    pools: list[PoolStatus] = Field(default_factory=list)
    """The progress of each pool's placeholders."""
    nodes: list[NodeCountStatus] = Field(default_factory=list)
    """The node count for each entry of spec.capacity.nodes."""
    obstacle: Text | None = None
    """A problem that blocks the database on every node, such as a ResourceQuota that is too small.
    """
    ahead: int | None = None
    """How many other gates hold capacity or quota that this gate waits for. It stops at 20."""
    behind_since: datetime | None = None
    """Since when the gate has waited for those gates.

    This time does not count toward its timeout.
    """
    seconds_behind: int | None = None
    """How many seconds the gate waited for other gates in earlier periods of this wait."""


class GateStatus(Status):
    trigger: str | None = None
    """The last value of the seatrial.dev/rerun annotation that the gate acted on."""
    stages: list[Span] = Field(default_factory=list)
    """The stages that have started, in order."""
    capacity: CapacityStatus | None = None
    """The capacity found for the database: now, or when the gate stopped waiting for it."""
    database: DatabaseRecord | None = None
    """The database and its health."""
    companions: list[CompanionRecord] = Field(default_factory=list)
    """The companion objects, including those that have since been removed from the spec."""
    steps: list[StepRecord] = Field(default_factory=list)
    """The steps that have started, including those that have since been removed from the spec."""
    holds_room: bool | None = None
    """True while the gate may have pods that hold capacity: placeholders, reservations or holders.
    """
    witness: str | None = None
    """The name of an empty Lease that the gate owns.

    If the Lease loses its owner reference, the gate knows that it was deleted with
    --cascade=orphan.
    """
    orphaned: bool | None = None
    """True once the gate has detected a deletion with --cascade=orphan.

    The database is then kept.
    """

    def answers(self, trigger: str | None) -> bool:
        return trigger is None or self.trigger == trigger

    def stage(self, name: str) -> Span | None:
        return next((each for each in self.stages if each.name == name), None)

    def has_finished(self, name: str) -> bool:
        stage = self.stage(name)
        return stage is not None and stage.finished_at is not None

    def is_in(self, name: str) -> bool:
        return self.stage(name) is not None and not self.has_finished(name)

    def forget(self, name: str) -> None:
        self.stages = [each for each in self.stages if each.name != name]

    def steps_of(self, stage: StepStage) -> list[StepRecord]:
        return [each for each in self.steps if each.stage is stage]

    def step(self, stage: StepStage, name: str) -> StepRecord | None:
        return next((each for each in self.steps_of(stage) if each.name == name), None)

    def companion(self, like: ObjectRecord) -> CompanionRecord | None:
        return next((each for each in self.companions if each.identity == like.identity), None)

    @property
    def records(self) -> list[ObjectRecord]:
        """The records of all objects that the gate has created, or is about to create."""
        database = [self.database] if self.database else []
        return [*database, *self.companions, *(each.resource for each in self.steps)]

    @property
    def may_hold_room(self) -> bool:
        """Whether the gate may have pods that hold capacity.

        A status stored by an older release has no `holds_room`, so the stages are checked too.
        """
        handing_over = self.database is not None and self.database.handed_over_at is not None
        return (
            bool(self.holds_room)
            or handing_over
            or self.is_in(GatePhase.WAITING_FOR_NODES)
            or self.is_in(GROWING)
        )

    @property
    def has_database(self) -> bool:
        """Whether the database was ever created."""
        return self.database is not None and self.database.uid is not None

    @property
    def has_lost_database(self) -> bool:
        lost = (Health.DELETED, Health.REPLACED)
        return self.database is not None and self.database.health in lost


def _fixed_once_created(in_template: str, in_status: str, message: str, part: str = "") -> Rule:
    """A CEL rule that forbids changing a part of the template once the database exists.

    The value recorded in the status is allowed too. That lets a user undo an edit which was
    accepted just before the database's creation was recorded.
    """
    new, old = (f"{each}.spec.database.template{in_template}" for each in ("self", "oldSelf"))
    return Rule(
        "!has(oldSelf.status) || !has(oldSelf.status.database) || !has(oldSelf.status.database.uid)"
        f" || {new}{part} == {old}{part} || {new} == oldSelf.status.database{in_status}",
        f"{message} cannot be changed once the database exists: that needs another gate",
        f".spec.database.template{in_template}",
    )


GATED_DATABASE_CLUSTER = Kind(
    name="GatedDatabaseCluster",
    short_name="gdc",
    description="Creates a database only once its pods will fit, and then bootstraps it.",
    spec=GateSpec,
    status=GateStatus,
    rules=(
        _fixed_once_created(".metadata.name", ".name", "the name"),
        _fixed_once_created(".kind", ".kind", "the kind"),
        _fixed_once_created(".apiVersion", ".apiVersion", "the group", ".split('/')[0]"),
    ),
)
