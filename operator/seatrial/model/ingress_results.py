"""The models of status.results of an IngressScaleTest.

Their docstrings describe the CRD's fields.
"""

from collections import Counter

from pydantic import Field

from seatrial.model.base import Model
from seatrial.model.stats import Distribution
from seatrial.model.status import Text


class Reloads(Model):
    count: int
    """The reloads that ended during the step, summed over the replicas, whatever caused them. For a
    controller that does not reload, this counts its configuration updates."""
    failed: int | None = None
    """How many of them failed, if the controller reports that."""
    duration: Distribution | None = None
    """The durations of the successful reloads that began after the step's routes were loaded."""
    source: str
    """Where these figures come from: Logs or Metrics."""


class TrafficResult(Model):
    requests: int
    """The number of requests, on new and on keep-alive connections."""
    failed: dict[str, int] = Field(default_factory=dict)
    """The failed requests, by cause: Refused, Reset, Timeout, Unreachable, TlsError, WrongAnswer,
    WrongCertificate, or a status such as Http503. Causes beyond the ten most frequent are summed as
    Other."""
    skipped: int = 0
    """Requests that the prober itself could not send on time or could not evaluate, or that failed
    while the test's own backend stalled. No other figure includes them."""
    latency: Distribution | None = None
    """The latency of requests on new connections that succeeded or timed out, to three digits."""
    longest_gap_ms: float
    """The longest time without a successful response from one replica. If nothing fails, it is
    about the interval between that replica's requests."""
    dropped_connections: dict[str, int] = Field(default_factory=dict)
    """Held connections that were cut, by kind: WebSocket, or KeepAlive with a request in flight."""
    dropped_after: Distribution | None = None
    """How long dropped connections lasted after the first route change that they saw."""
    idle_closes: int = 0
    """Keep-alive connections that the controller closed between requests, or just as one was sent.
    That is harmless."""


class ChangeResult(Model):
    kind: str
    """Create, Update or Delete."""
    propagation: Distribution | None = None
    """The time from sending such a change until every replica serves it."""
    errors: dict[str, int] = Field(default_factory=dict)
    """Responses for the changing route that matched neither its old nor its new state, by cause."""
    longest_error_ms: float | None = None
    """The longest time from a replica's first such response until it served the change."""


class RolloutResult(Model):
    new_endpoint: Distribution | None = None
    """The time from a new pod's being Ready until every replica has sent it a request."""
    old_endpoint: Distribution | None = None
    """How long the old pod still got requests from some replica after it began to terminate."""
    requests: int
    """The requests to the backend that was rolled out, and on a controller that may reload for
    endpoints, any of the steady traffic that failed meanwhile."""
    failed: dict[str, int] = Field(default_factory=dict)
    """Those that failed, by cause."""
    recommended_pre_stop_seconds: int | None = None
    """The preStop sleep with which a backend's rollout should lose no request at this size. It is
    1.25 times the sum of the slowest oldEndpoint and the slowest route change, which an endpoint's
    removal may have to wait for, plus 1 s."""

    @property
    def failed_requests(self) -> int:
        return sum(self.failed.values())


class ReplicaResult(Model):
    name: str
    """The pod's name, or spec.controller.address."""
    propagation: Distribution | None = None
    """The time from sending a change until this replica serves it."""
    failed_requests: int
    """Requests of the steady traffic to this replica that failed."""
    unserved_routes: int | None = None
    """The number of routes that this replica never served."""
    new_endpoint_ms: float | None = None
    """Its longest time to send a new pod a request."""
    old_endpoint_ms: float | None = None
    """The longest that it sent requests to a terminating pod."""
    certificate_rotation_ms: float | None = None
    """Its longest time to present a renewed certificate."""
    peak_memory_bytes: int | None = None
    """The most memory that it was seen to use."""
    peak_cpu_millis: int | None = None
    """The most CPU that it used between two readings, in thousandths of a core."""


class Cost(Model):
    peak_memory_bytes: int | None = None
    """The most memory that any replica was seen to use."""
    high_water_memory_bytes: int | None = None
    """The kernel's record of the most that a replica used, which includes the brief peak of a
    reload. Absent unless the controller reloads, and a replica set a new record in this step."""
    generation_bytes: int | None = None
    """An estimate from above of the memory that the old workers of one reload keep."""
    peak_cpu_millis: int | None = None
    """The most CPU that any replica used between two readings, in thousandths of a core."""
    mean_cpu_millis: int | None = None
    """The busiest replica's mean CPU use over the step, in thousandths of a core."""
    source: str | None = None
    """Where the memory and CPU figures come from: Metrics (the controller's own) or Kubelet."""
    restarts: int = 0
    """The number of replicas that went down. The first one ends the run."""
    oom_kills: int = 0
    """The number of replicas that lost their container, or one worker, for lack of memory."""
    liveness_kills: int = 0
    """How many replicas went down because they failed their liveness probe."""


class ControlPlaneCost(Model):
    peak_memory_bytes: int
    """The most memory that any of its pods was seen to use."""
    mean_cpu_millis: int | None = None
    """Its busiest pod's mean CPU use over the step, in thousandths of a core."""


class TimeSpent(Model):
    admission_ms: float
    """In the API server and its admission webhooks."""
    controller_ms: float
    """From then until the slowest replica served the change. The other fields split this, if the
    controller logs when its reloads begin and end."""
    before_reload_ms: float | None = None
    """Before the reload began: the controller's rate limit, an earlier reload, and computing the
    configuration."""
    reload_ms: float | None = None
    """In the logged reload."""
    after_reload_ms: float | None = None
    """After that, until the proxy served with the new configuration."""


class NamedRoutes(Model):
    count: int
    """The number of routes."""
    names: list[str]
    """The names of the first few."""


class StepResult(Model):
    routes: int
    """The number of routes, not counting the first two and those of the timed changes, the rollouts
    and the churn."""
    replica_count: int | None = None
    """The controller's replica count. Absent with spec.controller.address."""
    passed: bool
    """Whether the step was finished, and kept to every threshold."""
    write_ms: float | None = None
    """How long it took to create this step's routes, at spec.writesPerSecond."""
    load_ms: float | None = None
    """The time from the first of those writes until every replica served all routes. Absent if that
    never happened, and in replicaSweep, which creates no routes."""
    admission: Distribution | None = None
    """How long the API server took to accept each timed change, including admission webhooks."""
    propagation: Distribution | None = None
    """The time from sending a change of any kind until every replica serves it, including
    admission."""
    time_spent: TimeSpent | None = None
    """Where the time of a change went, on average."""
    resolution_ms: float | None = None
    """The most by which a sample can be too long, because replicas are polled at intervals."""
    changes: list[ChangeResult] = Field(default_factory=list)
    """Propagation and errors for each kind of change."""
    rollouts: RolloutResult | None = None
    """The rollouts of a backend. Absent in replicaSweep."""
    certificate_rotation: Distribution | None = None
    """The time from writing a renewed certificate until every replica presents it."""
    endpoint_changes: int | None = None
    """How many changes spec.rollouts.churn made during the step."""
    retaken: int = 0
    """Changes that were timed again because the prober or the backend stalled, their write was
    retried or the API server had been out of reach."""
    failed_writes: int = 0
    """Attempts to write a route that failed in an admission webhook, for example by timing out."""
    delayed_writes: int = 0
    """Attempts that got a 429, any other 5xx or no response, and were retried."""
    rejected: NamedRoutes | None = None
    """Routes that the API server refused."""
    unserved: NamedRoutes | None = None
    """Routes that some replica never served."""
    replicas: list[ReplicaResult] = Field(default_factory=list)
    """The figures of each replica, or of the worst 10 if there are more. A run of over 17 steps
    and sizes keeps fewer."""
    omitted_replicas: int | None = None
    """How many better replicas were left out."""
    reloads: Reloads | None = None
    """The controller's reloads. Absent, with a finding, if they could not be observed."""
    traffic: TrafficResult | None = None
    """The steady traffic during the step."""
    controller: Cost | None = None
    """The controller's memory, CPU and restarts during the step."""
    control_plane: ControlPlaneCost | None = None
    """The memory and CPU of the pods that feed the proxies, if those are separate."""

    @property
    def peak_memory_bytes(self) -> int | None:
        return self.controller.peak_memory_bytes if self.controller else None

    @property
    def highest_memory_bytes(self) -> int | None:
        """The higher of the readings' peak and the kernel's record."""
        recorded = self.controller.high_water_memory_bytes if self.controller else None
        return max(recorded or 0, self.peak_memory_bytes or 0) or None

    @property
    def reload_duration(self) -> Distribution | None:
        return self.reloads.duration if self.reloads else None

    @property
    def failed_steady(self) -> Counter[str]:
        """The failed requests of the steady traffic, by cause."""
        return Counter(self.traffic.failed if self.traffic else {})

    @property
    def failed_in_updates(self) -> Counter[str]:
        """The failed requests to routes that were being updated, by cause.

        Errors during a creation or deletion do not count, because no client could rely on the route
        then.
        """
        return Counter(next((each.errors for each in self.changes if each.kind == "Update"), {}))


class ColdStartResult(Model):
    routes: int
    """The number of routes at the time."""
    ready_ms: float | None = None
    """The time from the new pod's creation until it was Ready."""
    serving_ms: float | None = None
    """The time from the new pod's creation until it served every route."""
    unserved_while_ready_ms: float | None = None
    """For how long it was Ready, and so got traffic, while it did not serve every route."""


class Growth(Model):
    from_routes: int
    """The number of routes at the second-largest step that was timed."""
    to_routes: int
    """The number of routes at the largest step that was timed."""
    propagation_exponent: float | None = None
    """How the median propagation time grew between those steps, as a power of the number of routes:
    0 is flat, 1 is linear and 2 is quadratic."""
    memory_bytes_per_route: int | None = None
    """By how much each added route raised a replica's peak memory."""


class ControlPlaneResources(Model):
    memory_request: str
    """The memory request for the control plane's container."""
    memory_limit: str
    """The memory limit for that container."""
    cpu_request: str | None = None
    """The CPU request for that container."""


class Recommendation(Model):
    replicas: int
    """How many replicas to run."""
    memory_request: str | None = None
    """The memory request for the container that serves traffic."""
    memory_limit: str | None = None
    """The memory limit for that container."""
    cpu_request: str | None = None
    """The CPU request for that container. No limit is recommended, because it would slow
    reloads."""
    old_worker_generations: int | None = None
    """How many generations of old workers memoryLimit allows above the measured peak. While clients
    hold connections, each reload leaves one until the drain time ends."""
    control_plane: ControlPlaneResources | None = None
    """Resources for the pods that feed the proxies, if those are separate."""
    startup_probe_seconds: int | None = None
    """How long a startup probe should allow."""
    readiness_delay_seconds: int | None = None
    """The readiness probe's initialDelaySeconds, if a replica is Ready before it serves."""
    liveness_tolerance_seconds: int | None = None
    """How long the liveness probe should tolerate failures: periodSeconds times
    failureThreshold."""
    reasoning: list[Text] = Field(default_factory=list)
    """How each figure follows from what was measured."""
    extrapolated: list[str] = Field(default_factory=list)
    """The fields here that go beyond what was measured."""


class Capacity(Model):
    largest_passing_step: int | None = None
    """The largest number of routes up to which every step passed. It is 0 if the first step failed,
    and absent if that could not be measured. Nothing is known beyond the last step."""
    growth: Growth | None = None
    """How propagation time and memory grew between the two largest steps."""
    recommended: Recommendation | None = None
    """Settings for the largest passing step, on similar nodes and with almost no traffic."""


class ControllerResult(Model):
    name: str
    """The controller's name in its IngressClass or GatewayClass."""
    namespace: str | None = None
    """The namespace of its pods."""
    image: Text | None = None
    """The image that serves its traffic."""
    replicas: int | None = None
    """How many replicas it had."""
    address: str | None = None
    """The load balancer that got the requests, if spec.controller.address is set."""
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
    """How long the replica took to start that spec.coldStart added."""
    held_after_change_ms: float | None = None
    """The longest time for which a WebSocket was seen to stay open after a route change."""
    capacity: Capacity | None = None
    """What the controller can carry, and what it needs for that."""

    @property
    def all_steps(self) -> list[StepResult]:
        return [*self.steps, *self.replica_sweep]

    @property
    def largest_timed_step(self) -> StepResult | None:
        return next((step for step in reversed(self.steps) if step.propagation), None)

    @property
    def dropped_connections(self) -> Counter[str]:
        """The held connections that were cut in the whole run, by kind."""
        counts = (step.traffic.dropped_connections for step in self.all_steps if step.traffic)
        return sum(map(Counter, counts), Counter[str]())

    @property
    def failed_requests(self) -> int:
        """The total that thresholds.failedRequests limits."""
        return sum((step.failed_steady + step.failed_in_updates).total() for step in self.all_steps)
