"""The figures of an IngressScaleTest."""

from collections import Counter

from pydantic import Field

from seatrial.model.base import Model
from seatrial.model.stats import Distribution
from seatrial.model.status import Text


class Reloads(Model):
    count: int
    """Reloads that ended during the step, summed over the replicas, whoever caused them. For a
    controller that applies changes in place, its updates."""
    failed: int | None = None
    """Those of them that failed, if the controller tells."""
    duration: Distribution | None = None
    """Of the good reloads that began once the step's routes were loaded."""
    source: str
    """Where these figures come from: Logs or Metrics."""


class TrafficResult(Model):
    requests: int
    """Requests that were sent and judged, on new and on keep-alive connections."""
    failed: dict[str, int] = Field(default_factory=dict)
    """Those that failed, by cause: Refused, Reset, Timeout, Unreachable, TlsError, WrongAnswer, a
    status such as Http503, or Other beyond the ten most frequent."""
    skipped: int = 0
    """Requests that the prober could not send on time or could not judge. They count for nothing
    else."""
    latency: Distribution | None = None
    """Of the good requests on new connections, to three digits, and of those that timed out."""
    longest_gap_ms: float
    """The longest time for which one replica gave no good answer. With no trouble it is about the
    spacing of that replica's requests."""
    dropped_connections: dict[str, int] = Field(default_factory=dict)
    """Held connections that were cut, by kind: WebSocket, or KeepAlive with a request under way."""
    dropped_after: Distribution | None = None
    """From the first change in a dropped connection's life until it was cut."""
    idle_closes: int = 0
    """Keep-alive connections that were closed between requests, which is no fault."""


class ChangeResult(Model):
    kind: str
    """Create, Update or Delete."""
    propagation: Distribution | None = None
    """From sending such a change until every replica has it."""
    errors: dict[str, int] = Field(default_factory=dict)
    """Answers for the route being changed that were neither the old nor the new one, by cause."""
    longest_error_ms: float | None = None
    """The longest time from a replica's first such answer until it had the change."""


class ReplicaResult(Model):
    name: str
    """The pod's name, or the address that was asked."""
    propagation: Distribution | None = None
    """From sending a change until this replica has it."""
    failed_requests: int
    """Requests of the steady traffic to this replica that failed."""
    unserved_routes: int | None = None
    """Routes that it never served."""
    peak_memory_bytes: int | None = None
    """The most memory that it was seen to use."""
    peak_cpu_millis: int | None = None
    """The most CPU that it used between two readings, in thousandths of a core."""


class Cost(Model):
    peak_memory_bytes: int | None = None
    """The most memory that any replica was seen to use."""
    peak_cpu_millis: int | None = None
    """The most CPU that any replica used between two readings, in thousandths of a core."""
    mean_cpu_millis: int | None = None
    """The mean of the busiest replica, over the step."""
    source: str | None = None
    """Where memory and CPU come from: Metrics, the controller's own, or Kubelet."""
    restarts: int = 0
    """Replicas that went down. The first ends the run."""
    oom_kills: int = 0
    """Those of them that ran out of memory."""
    liveness_kills: int = 0
    """Those of them that failed their liveness probe."""


class NamedRoutes(Model):
    count: int
    """How many."""
    names: list[str]
    """The first few."""


class StepResult(Model):
    routes: int
    """Routes in place, beside two canaries and the step's timed changes."""
    replica_count: int | None = None
    """The controller's size. Absent if it was asked by address."""
    passed: bool
    """Whether the step was finished, and kept to every threshold."""
    write_ms: float | None = None
    """How long the paced writes that fill this step took."""
    load_ms: float | None = None
    """From the first of those writes until every replica serves all routes. Absent if that never
    happened, and in the replica sweep, which writes none."""
    admission: Distribution | None = None
    """Of the write of each timed change, including admission webhooks."""
    propagation: Distribution | None = None
    """From sending a change of any kind until every replica has it. It includes admission."""
    resolution_ms: float | None = None
    """The most by which a sample can be late, since replicas are asked at intervals."""
    changes: list[ChangeResult] = Field(default_factory=list)
    """The same by kind of change."""
    retaken: int = 0
    """Changes that were timed again because the prober stalled, their write was retried or the API
    server had been out of reach."""
    failed_writes: int = 0
    """Tries at writing a route that failed in an admission webhook, as by its timeout."""
    delayed_writes: int = 0
    """Tries that got a 429, any other 5xx or no answer, and were made again."""
    rejected: NamedRoutes | None = None
    """Routes that the API server refused."""
    unserved: NamedRoutes | None = None
    """Routes that some replica never served."""
    replicas: list[ReplicaResult] = Field(default_factory=list)
    """Each replica; the worst 10 if there are more."""
    omitted_replicas: int | None = None
    """How many better replicas were left out."""
    reloads: Reloads | None = None
    """Absent, with a finding, if reloads could not be observed."""
    traffic: TrafficResult | None = None
    """The steady traffic during the step."""
    controller: Cost | None = None
    """What the step cost the controller."""

    @property
    def peak_memory_bytes(self) -> int | None:
        return self.controller.peak_memory_bytes if self.controller else None

    @property
    def reload_duration(self) -> Distribution | None:
        return self.reloads.duration if self.reloads else None

    @property
    def failed_steady(self) -> Counter[str]:
        """Requests of the steady traffic, by cause."""
        return Counter(self.traffic.failed if self.traffic else {})

    @property
    def failed_in_updates(self) -> Counter[str]:
        """Requests to routes being updated, by cause. Other changes leave no route in service."""
        return Counter(next((each.errors for each in self.changes if each.kind == "Update"), {}))


class ColdStartResult(Model):
    routes: int
    """Routes in place."""
    ready_ms: float | None = None
    """From the new pod's creation until it was Ready."""
    serving_ms: float | None = None
    """From its creation until it served every route."""
    unserved_while_ready_ms: float | None = None
    """For how long it was Ready, and so got traffic, while it did not serve every route."""


class Growth(Model):
    from_routes: int
    """The last step but one that was finished."""
    to_routes: int
    """The last."""
    propagation_exponent: float | None = None
    """The power of the number of routes with which the median change grew between them: 0 is
    flat, 1 linear."""
    memory_bytes_per_route: int | None = None
    """By how much each added route raised a replica's peak."""


class Recommendation(Model):
    replicas: int
    """How many replicas to run."""
    memory_request: str | None = None
    """For the container that serves traffic."""
    memory_limit: str | None = None
    """Likewise."""
    cpu_request: str | None = None
    """Likewise. A CPU limit would only slow its reloads."""
    startup_probe_seconds: int | None = None
    """How long a startup probe should allow."""
    readiness_delay_seconds: int | None = None
    """The readiness probe's initialDelaySeconds, if a replica is Ready before it serves."""
    liveness_tolerance_seconds: int | None = None
    """How long the liveness probe should fail before it kills: its period times its threshold."""
    reasoning: list[Text] = Field(default_factory=list)
    """How each figure follows from what was measured."""
    extrapolated: list[str] = Field(default_factory=list)
    """The fields here that go beyond what was measured."""


class Capacity(Model):
    largest_passing_step: int | None = None
    """The most routes at which all was well: 0 if the first step fell short, and absent if it could
    not be measured. Nothing is known beyond the last step."""
    growth: Growth | None = None
    """How cost grew."""
    recommended: Recommendation | None = None
    """For the largest passing step, on nodes like these and with next to no traffic."""


class ControllerResult(Model):
    name: str
    """As its class names it."""
    namespace: str | None = None
    """Where its pods run."""
    image: Text | None = None
    """The image that serves its traffic."""
    replicas: int | None = None
    """How many replicas it had."""
    address: str | None = None
    """What was asked in place of pods."""
    applies_changes: str | None = None
    """ByReload or InPlace, if that is known."""
    reload_span: Text | None = None
    """What a reload's duration covers, which differs among controllers."""


class IngressResults(Model):
    kubernetes_version: str
    """The version of the API server."""
    ingress_class_name: str | None = None
    """The class that was measured."""
    gateway: str | None = None
    """The Gateway that was measured, as NAMESPACE/NAME."""
    controller: ControllerResult
    """The controller that was measured."""
    steps: list[StepResult] = Field(default_factory=list)
    """The steps that were begun, in order."""
    replica_sweep: list[StepResult] = Field(default_factory=list)
    """The last step again, at each size of spec.replicas."""
    cold_start: ColdStartResult | None = None
    """The added replica."""
    held_after_change_ms: float | None = None
    """The longest for which a WebSocket was watched after a change."""
    capacity: Capacity | None = None
    """What the controller can carry, and what it needs for that."""

    @property
    def all_steps(self) -> list[StepResult]:
        return [*self.steps, *self.replica_sweep]

    @property
    def largest_timed_step(self) -> StepResult | None:
        return next((step for step in reversed(self.steps) if step.propagation), None)

    @property
    def failed_requests(self) -> int:
        """What thresholds.failedRequests limits."""
        return sum((step.failed_steady + step.failed_in_updates).total() for step in self.all_steps)
