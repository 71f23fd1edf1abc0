"""The spec and status fields that all trials share.

A trial is a resource that measures something and gives a verdict: an IngressScaleTest, an
AttachLatencyProbe or a CpuPinningAudit. One execution of a trial is a run.
"""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from seatrial.model.base import Json, Model
from seatrial.model.duration import Duration, at_least
from seatrial.model.fields import (
    Annotations,
    Labels,
    LocalReference,
    ObjectName,
    Quantity,
    Toleration,
)
from seatrial.model.stats import Distribution
from seatrial.model.status import Finding, Status, Text

ResultsT = TypeVar("ResultsT", bound=Model)

RETRYING = "Retrying"
"""The reason of the condition Finished while an inconclusive repeat waits to be tried again."""


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    PASSED = "Passed"
    FAILED = "Failed"
    INCONCLUSIVE = "Inconclusive"

    @classmethod
    def _missing_(cls, value: object) -> "Phase":
        """A later release's verdict, as after a rollback, is neither a pass nor a failure."""
        return cls.INCONCLUSIVE


class ResourceAmounts(Model):
    cpu: Quantity | None = None
    """CPU, such as 250m."""
    memory: Quantity | None = None
    """Memory, such as 128Mi."""
    ephemeral_storage: Quantity | None = Field(default=None, alias="ephemeral-storage")
    """Local disk space, such as 1Gi."""


class PodResources(Model):
    requests: ResourceAmounts | None = None
    """The requests of each pod's container."""
    limits: ResourceAmounts | None = None
    """The limits of each pod's container."""


class PodOptions(Model):
    node_selector: Labels | None = None
    """Labels that a node must have to run the pods."""
    tolerations: Annotated[list[Toleration], Field(max_length=32)] | None = None
    """Taints that the pods tolerate."""
    labels: Labels | None = None
    """Labels to add to the pods."""
    annotations: Annotations | None = None
    """Annotations to add to the pods."""
    priority_class_name: ObjectName | None = None
    """The pods' PriorityClass."""
    image_pull_secrets: Annotated[list[LocalReference], Field(max_length=16)] | None = None
    """Secrets with which to pull Seatrial's image."""
    resources: PodResources | None = None
    """Requests and limits for every pod of a run. Seatrial chooses any that you leave out, within
    the namespace's LimitRanges. The probes of a CpuPinningAudit ignore cpu, because their CPU
    counts are what it tests."""


class TrialSpec(Model):
    timeout: Annotated[Duration, at_least("1s")] = 3600
    """How long a whole run may take. The results so far are kept when it runs out."""
    interval: Annotated[Duration, at_least("1s")] | None = None
    """Repeat the run this long after each one ends. A repeat that is inconclusive is retried up to
    three times, and the last verdict is kept meanwhile."""
    suspend: bool = False
    """Stop the current run, delete its objects, and start no new run."""
    cleanup: Literal["Always", "OnSuccess"] = "Always"
    """OnSuccess keeps the objects of a run that did not pass, until the next run or deletion."""
    history_limit: int = Field(default=10, ge=0, le=50)
    """How many finished runs status.history keeps."""
    pods: PodOptions | None = None
    """Settings of the pods that a run creates."""
    baseline_revision: Annotated[int, Field(ge=0, le=2**31 - 1)] | None = None
    """Set or change this number to accept a slowdown. That starts a run, with which later runs are
    compared for the finding Regressed."""

    @property
    def fail_on(self) -> list[str]:
        """thresholds.failOn. Each kind declares that field itself, to list its own codes."""
        return getattr(getattr(self, "thresholds", None), "fail_on", None) or []


class RunInfo(Model):
    number: int
    """Counts the runs of this resource, from 1."""
    attempt: int = 1
    """Counts the starts of this run. An interrupted run starts again, three times at most."""
    retries: int | None = None
    """How often this run was retried after an inconclusive result. Three times at most."""
    retry_at: datetime | None = None
    """When the next retry is due, while the run waits for it."""
    started_at: datetime
    """When this attempt started."""
    finished_at: datetime | None = None
    """When the run reached its verdict."""
    trigger: str | None = None
    """The value of the seatrial.dev/rerun annotation when the run started."""
    generation: int
    """The generation of the spec when the run started."""
    spec_hash: str
    """A digest of the fields that decide the verdict. A change of it starts a new run."""
    objects_kept: bool | None = None
    """True while the run's objects are kept, because spec.cleanup is OnSuccess."""


class PastRun(Model):
    number: int
    """The run's number."""
    phase: Phase
    """The run's verdict."""
    summary: Text
    """The run's summary."""
    started_at: datetime
    """When the run started."""
    finished_at: datetime
    """When the run reached its verdict."""
    retries: int | None = None
    """How often the run was retried after an inconclusive result."""
    figures: dict[str, float] = Field(default_factory=dict)
    """The run's main figures, by name."""


class PooledRuns(Model):
    """The timings of several passing runs, taken together."""

    runs: int
    """How many runs went into it."""
    first_run: int
    """The number of the first of them."""
    last_run: int
    """The number of the last of them."""
    timings: dict[str, Distribution] = Field(default_factory=dict)
    """Their samples, by the name of the figure."""
    versions: dict[str, Text] = Field(default_factory=dict)
    """The versions and settings that the last of them was measured on."""


class Baseline(Model):
    spec_hash: str
    """A digest of the fields that decide what is measured. A change of it starts a new baseline."""
    first: PooledRuns
    """The first five passing runs. They are kept, so that a slow drift is noticed."""
    recent: PooledRuns | None = None
    """The passing runs after those. The latest count most, so that an improvement is kept."""


class FinishedRun(Model):
    number: int
    """The run's number."""
    phase: Phase
    """The run's verdict."""
    started_at: datetime
    """When the run started."""
    finished_at: datetime
    """When the run reached its verdict."""
    findings: list[Finding] = Field(default_factory=list)
    """Its ten worst findings."""
    omitted_findings: int | None = None
    """How many further findings it had."""
    results: Json | None = None
    """What status.results was."""


class TrialStatus(Status, Generic[ResultsT]):
    run: RunInfo | None = None
    """The latest run."""
    results: ResultsT | None = None
    """The latest run's figures, and the versions and settings that they were measured on."""
    history: list[PastRun] = Field(default_factory=list)
    """Finished runs, newest first."""
    last_finished: FinishedRun | None = None
    """The last run that has a verdict, while a later one is pending or running."""
    baseline: Baseline | None = None
    """The earlier passing runs with which each run is compared, for the finding Regressed."""

    @property
    def awaits_retry(self) -> bool:
        finished = self.condition("Finished")
        return finished is not None and finished.reason == RETRYING

    def answers(self, trigger: str | None) -> bool:
        """Whether the latest run was started for this value of the rerun annotation, if any."""
        return trigger is None or (self.run is not None and self.run.trigger == trigger)
