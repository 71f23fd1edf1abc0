"""GatedDatabaseCluster, and the facts that it keeps in its status."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from seatrial.model.base import Model, Rule
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate_spec import GateSpec, StepStage, Workload
from seatrial.model.kind import Kind
from seatrial.model.status import Finding, Status, Text

GROWING = "Growing"
"""The stage in which an edit waits for room. The other stages are named for their phases."""
MAX_AHEAD = 20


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
    """Work that has begun."""

    name: str
    """The stage's phase, Growing while an edit waits for room, or the step's name."""
    started_at: datetime
    """When it began. Its timeout counts from here."""
    finished_at: datetime | None = None
    """When it succeeded."""
    failure: Finding | None = None
    """Why the gate gave it up."""


class ObjectRecord(Model):
    """An object that the gate has created, or is about to."""

    api_version: str
    """Its API group and version."""
    kind: str
    """Its kind."""
    name: str
    """Its name."""
    namespace: str | None = None
    """Its namespace, if its manifest names one."""
    digest: str
    """A digest of the manifest from which it was made, by which an edit is noticed."""
    uid: str | None = None
    """Its UID. Absent while only the intent to create it is recorded."""
    fields: str | None = None
    """Digests of the paths in its manifest, by which an edit removes the fields that it drops."""

    @property
    def subject(self) -> str:
        """How messages name it."""
        return f"{self.kind}/{self.name}"

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.api_version.rpartition("/")[0], self.kind

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same in every version of its API."""
        return *self.group_kind, self.name

    @property
    def is_secret(self) -> bool:
        return self.group_kind == ("", "Secret")


class CompanionRecord(ObjectRecord):
    content: str | None = None
    """A digest of the object as it was applied, by which another's change is noticed."""


class DatabaseRecord(ObjectRecord):
    adopted: bool | None = None
    """True if it, or its data, was there before the gate."""
    pods: dict[str, int] = Field(default_factory=dict)
    """The size of each pool when the template was last applied."""
    handed_over_at: datetime | None = None
    """When room was freed for pods that have not all come yet. Until then their nodes are held."""
    admitted_generation: int | None = None
    """The generation for which room has been reserved, until its template has been written."""
    stated_pools: str | None = None
    """A digest of spec.capacity.pools when the template was last applied, less their counts."""
    claims: list[str] | None = None
    """The UIDs of the claims that deleteClaims may delete."""
    health: Health = Health.UNKNOWN
    """Its health when last seen."""
    message: Text | None = None
    """The evidence for that."""
    stopped: bool | None = None
    """True while it is stopped on purpose, as by hibernation."""
    paused: bool | None = None
    """True while its operator has been told to leave it alone."""
    ready_spec: str | None = None
    """A digest of its spec when it was last ready, by which an update is noticed."""
    changed_at: datetime | None = None
    """Since when, after an edit, it has had a healthy status that does not say of which spec."""
    pod_revisions: dict[str, str] | None = None
    """By the beginning of each pod's UID, a digest of what it was made from, such as its size and
    image. An edit of that is done once the database's operator has replaced the pod."""
    updating_since: datetime | None = None
    """When an update ended its readiness. The database's timeout counts from here."""
    retrying_since: datetime | None = None
    """Since when its operator has reported an error that it retries, with all its pods Ready."""


class StepRecord(Span):
    stage: StepStage
    """The list that it is, or was, in."""
    state: StepState
    """Where the step stands."""
    resource: ObjectRecord
    """The step's object."""
    judged_by: Workload | None = None
    """Its expressions until it ends, which are needed if it leaves the spec before that."""
    watch_from: str | None = None
    """Until it ends, a resource version from before its object, to read what the gate missed."""
    revision: str | None = None
    """A digest of the step as it was last tried. An edit that changes it retries a failed step."""
    exit_code: int | None = None
    """What a container of its Job or Pod last failed with."""

    def close(self, state: StepState, failure: Finding | None = None) -> None:
        self.state, self.failure = state, failure
        if not self.is_open:
            self.judged_by = self.watch_from = None
        if self.is_done:
            self.revision = self.exit_code = None

    def retry(self) -> None:
        self.state = StepState.RESUMING if self.timed_out else StepState.RETRYING
        self.failure = None

    def reopen(self, at: datetime) -> None:
        """For an edit of a step that is done. It keeps the time at which it succeeded."""
        self.state, self.started_at, self.finished_at = (
            StepState.RUNNING,
            at,
            self.finished_at or at,
        )

    @property
    def has_succeeded(self) -> bool:
        """Whether it ever has. Its object may then hold data, so no retry deletes that."""
        return self.finished_at is not None

    @property
    def is_running(self) -> bool:
        """Whether it is at its work, and not only taking up an edit."""
        return self.state is StepState.RUNNING and not self.has_succeeded

    @property
    def timed_out(self) -> bool:
        return self.failure is not None and self.failure.code == GateCode.STEP_TIMEOUT

    @property
    def is_done(self) -> bool:
        return self.state in (StepState.SUCCEEDED, StepState.SKIPPED)

    @property
    def is_open(self) -> bool:
        """Whether its object may still be at work."""
        return self.timed_out or self.state in (StepState.RUNNING, StepState.RESUMING)


class PoolStatus(Model):
    name: str
    """The pool's name."""
    wanted: int
    """Its pods."""
    placed: int
    """Its placeholders that have a usable node."""
    reason: Text | None = None
    """Why the others have none, in the scheduler's words where it has spoken."""
    size: Text | None = None
    """What one pod requests beside the largest node that it may use, if nodes have too little."""
    avoided: Text | None = None
    """Why the placeholders avoid a node that the scheduler would give them."""
    autoscaler: Text | None = None
    """What cluster-autoscaler or Karpenter last said about them."""


class NodeCountStatus(Model):
    wanted: int
    """The entry's minReady."""
    ready: int
    """The nodes that count."""
    reason: Text | None = None
    """Why other nodes that match the selector do not."""


class CapacityStatus(Model):
    pools: list[PoolStatus] = Field(default_factory=list)
    """One entry for each pool."""
    nodes: list[NodeCountStatus] = Field(default_factory=list)
    """One entry for each of spec.capacity.nodes."""
    obstacle: Text | None = None
    """What rules the database out on any node, such as a quota."""
    ahead: int | None = None
    """How many other gates hold room or quota that this one waits for, counted up to 20."""
    behind_since: datetime | None = None
    """Since when it has waited for those gates. That time does not count against its timeout."""
    seconds_behind: int | None = None
    """How long it waited for other gates before that."""


class GateStatus(Status):
    trigger: str | None = None
    """The last value of the seatrial.dev/rerun annotation that was acted on."""
    stages: list[Span] = Field(default_factory=list)
    """The stages that have begun, in order."""
    capacity: CapacityStatus | None = None
    """The room for the database, as it is now or as it was when the wait ended."""
    database: DatabaseRecord | None = None
    """The database and its health."""
    companions: list[CompanionRecord] = Field(default_factory=list)
    """Its companions, including those since removed from the spec."""
    steps: list[StepRecord] = Field(default_factory=list)
    """The steps that have begun, including those since removed from the spec."""
    holds_room: bool | None = None
    """True while it may have placeholders, reservations or holders."""
    witness: str | None = None
    """The Lease that it owns, by which it notices a deletion with --cascade=orphan."""
    orphaned: bool | None = None
    """True once it has noticed such a deletion, which keeps the database."""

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
        """Of all that the gate has created, or is about to."""
        database = [self.database] if self.database else []
        return [*database, *self.companions, *(each.resource for each in self.steps)]

    @property
    def may_hold_room(self) -> bool:
        """Whether it may have pods of its own. A stored status need not have `holds_room`."""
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
    """The status is the second choice, so that an edit which raced the creation can be undone."""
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
