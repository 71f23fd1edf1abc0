"""The records that a scale test's prober prints to its log, one JSON line each, for the operator.

A step is one number of routes from spec.steps. A replica is one pod of the ingress controller.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

K = TypeVar("K")

_MAX_TIMED_FAILURES = 100

TIMEOUT, UNREACHABLE = "Timeout", "Unreachable"
"""The failure causes of a request that got no response at all, as from a dead node."""
REFUSED, UNRESOLVED = "Refused", "Unresolved"
NO_UPSTREAM = ("Http502", "Http503", "Http504", TIMEOUT)
"""The failure causes of a request for which the proxy got no response from the backend."""
WRONG_CERTIFICATE = "WrongCertificate"
"""The failure cause of a request that was forwarded, but not under its route's own certificate."""
STALE = "Stale"
"""The result for a replica whose kubelet has stopped giving new readings."""
ROTATE = "Rotate"
"""The kind of change that renews a route's certificate."""


@dataclass(frozen=True)
class StepBegan:
    """The records that follow belong to this step."""

    routes: int


@dataclass(frozen=True)
class Loading:
    """Progress while routes are being added: this many exist so far."""

    created: int


@dataclass(frozen=True)
class Written:
    """The step's routes have all been created."""

    ms: float


@dataclass(frozen=True)
class Loaded:
    """Every replica serves all of the step's routes."""

    ms: float | None


@dataclass(frozen=True)
class StepEnded:
    generation_bytes: int | None = None
    """The most memory that one generation of the controller's workers is estimated to take."""


class HoldReason(StrEnum):
    MEMORY = "Memory"
    MEMORY_UNKNOWN = "MemoryUnknown"
    ADMISSION = "Admission"


@dataclass(frozen=True)
class HeldBack:
    """The prober delays its writes to protect the controller or an admission webhook."""

    reason: HoldReason
    evidence: str
    ms: float | None = None
    """How long the delay lasted. None while it goes on."""
    released: bool = False
    """Whether the prober closed its held connections meanwhile."""
    seconds_per_reload: float = 0
    """The average pace that the prober keeps to while memory cannot be read."""


@dataclass(frozen=True)
class CleanupPlan:
    """How the routes can be deleted, if the run ends now, without too many old workers."""

    wait_seconds: float | None
    """Wait for this long, and then delete them at full speed. None if the usual pace is safe."""


@dataclass(frozen=True)
class Sample:
    """One timed route change. Its times count from when the write was sent to the API server."""

    admission_ms: float
    served_ms: list[float | None]
    """When each replica served the change, in the configuration's order. None if it never did."""
    change: str = "Create"
    resolution_ms: float = 0
    errors: dict[str, int] = field(default_factory=dict)
    """Counts of the responses that matched neither the old route nor the new one, by cause."""
    error_ms: float = 0
    route: str = ""
    sent: float = 0
    """When the write was sent, on the prober's monotonic clock. With `route`, it lets tests compare
    the sample with an independent record."""


@dataclass(frozen=True)
class Quiet:
    """The test had no change under way between these times, on the prober's monotonic clock.

    The prober prints this as the interval ends, so the operator also learns that clock from it.
    """

    began: float
    ended: float


@dataclass(frozen=True)
class BackendStalled:
    """The test's own backend answered no request for this long."""

    ms: float


@dataclass(frozen=True)
class RolloutBegan:
    """The operator is to start this generation of the rolling backend, and delete the last one."""

    generation: int


@dataclass(frozen=True)
class Rollout:
    """One timed rollout. Each list has a time for each replica, or None if that never came."""

    new_ms: list[float | None]
    """The time from the new pod's being Ready until its first answer."""
    old_ms: list[float | None]
    """The time from the old pod's deletion until only the new one answered."""
    requests: int
    failed: dict[str, int]
    ready: float = 0
    terminating: float = 0
    """Those two starts on the prober's monotonic clock, for comparing with another record."""


@dataclass(frozen=True)
class RolloutsStopped:
    """Why this step lacks some of its rollouts."""

    evidence: str


@dataclass(frozen=True)
class Churned:
    """The background churn has changed the endpoints of this many more Services."""

    changes: int


@dataclass(frozen=True)
class Retaken:
    """A stall of the prober or an API server error made a sample unreliable, so it is repeated."""


@dataclass(frozen=True)
class WriteFailed:
    """One attempt to write a route failed."""

    evidence: str
    delayed: bool = False
    """False if an admission webhook failed. True for any other transient error, such as a 429."""


@dataclass(frozen=True)
class Rejected:
    """The API server refused to create this route."""

    route: str


@dataclass(frozen=True)
class NotServed:
    """Routes that some replica still did not serve when the timeout ran out."""

    count: int
    routes: list[str]
    """The names of the first few."""
    by_replica: dict[str, int]


@dataclass
class TrafficCounts:
    """Counts of the background requests and held connections since the previous such record."""

    requests: int = 0
    skipped: int = 0
    longest_gap_ms: float = 0
    by_cause: dict[str, int] = field(default_factory=dict)
    by_replica: dict[str, int] = field(default_factory=dict)
    """The failures of `by_cause` again, counted by replica."""
    latencies_ms: dict[float, int] = field(default_factory=dict)
    """A histogram: the number of successful requests for each latency."""
    dropped: dict[str, int] = field(default_factory=dict)
    """The held connections that the controller closed, by kind."""
    dropped_after_ms: dict[float, int] = field(default_factory=dict)
    idle_closes: int = 0
    held_after_change_ms: float = 0
    excused: int = 0
    """Requests that failed because the backend stalled. No other count includes them."""
    failed_at: list[tuple[str, float]] = field(default_factory=list)
    """The replica and the time of sending, for the first few failed requests."""

    def add(self, other: "TrafficCounts") -> None:
        self.requests += other.requests
        self.skipped += other.skipped
        self.excused += other.excused
        self.failed_at += other.failed_at[: _MAX_TIMED_FAILURES - len(self.failed_at)]
        self.idle_closes += other.idle_closes
        self.longest_gap_ms = max(self.longest_gap_ms, other.longest_gap_ms)
        self.held_after_change_ms = max(self.held_after_change_ms, other.held_after_change_ms)
        _add_counts(self.by_cause, other.by_cause)
        _add_counts(self.by_replica, other.by_replica)
        _add_counts(self.latencies_ms, other.latencies_ms)
        _add_counts(self.dropped, other.dropped)
        _add_counts(self.dropped_after_ms, other.dropped_after_ms)


def _add_counts(counts: dict[K, int], more: dict[K, int]) -> None:
    for key, count in more.items():
        counts[key] = counts.get(key, 0) + count


@dataclass(frozen=True)
class Reading:
    """The values from one scrape of a metrics endpoint. Series that it lacks are left out."""

    replica: str
    source: str
    at: float
    """The time in seconds. It can be compared only with other readings of the same endpoint."""
    values: dict[str, float]


@dataclass(frozen=True)
class Unreadable:
    """A metrics endpoint could not be scraped."""

    replica: str
    source: str
    evidence: str


@dataclass(frozen=True)
class ReadyForColdStart:
    """The prober is watching the controller's pods, so the operator may now add a replica."""


@dataclass(frozen=True)
class ColdStart:
    """How long a new replica took to start. The times count from its pod's creation."""

    replica: str
    ready_ms: float | None
    serving_ms: float | None
    unserved_while_ready_ms: float | None


class StopReason(StrEnum):
    """Why the prober stopped early. Each value is also the code of a finding."""

    CANARY_NOT_SERVED = "CanaryNotServed"
    CONTROLLER_UNREACHABLE = "ControllerUnreachable"
    BACKEND_NOT_REACHED = "BackendNotReached"
    CATCH_ALL = "CatchAll"
    LOAD_BALANCER_PER_ROUTE = "LoadBalancerPerRoute"
    NEVER_SERVED = "NeverServed"
    TRAFFIC_FAILING = "TrafficFailing"
    NEAR_MEMORY_LIMIT = "NearMemoryLimit"
    NO_ROOM_FOR_RELOAD = "NoRoomForReload"
    REPLICA_NOT_READY = "ReplicaNotReady"
    BACKEND_UNREACHABLE = "BackendUnreachable"
    ROUTE_LOST = "RouteLost"
    PROBER_OVERLOADED = "ProberOverloaded"
    MISSING_GRANT = "MissingGrant"
    REQUEST_REFUSED = "RequestRefused"
    API_UNAVAILABLE = "ApiUnavailable"
    INTERRUPTED = "Interrupted"


@dataclass(frozen=True)
class Ended:
    """The prober's last record. `stop` is None if it finished its work."""

    stop: StopReason | None = None
    evidence: str = ""
    answers: dict[str, str] = field(default_factory=dict)
    """The replicas that the stop is about, each with the result of its last request."""


class ProberStopped(Exception):
    """Raise this anywhere in the prober to make it exit with an `Ended` record."""

    def __init__(
        self, stop: StopReason, evidence: str, answers: dict[str, str] | None = None
    ) -> None:
        super().__init__(evidence)
        self.record = Ended(stop, evidence, answers or {})


RolloutRecord = RolloutBegan | Rollout | RolloutsStopped | Churned
StepRecord = (
    Loading | Written | Loaded | Sample | Retaken | Rejected | NotServed | TrafficCounts | StepEnded
)
Record = (
    StepBegan
    | StepRecord
    | Quiet
    | BackendStalled
    | RolloutRecord
    | WriteFailed
    | HeldBack
    | CleanupPlan
    | Reading
    | Unreadable
    | ReadyForColdStart
    | ColdStart
    | Ended
)


def memory_of(reading: Reading) -> int | None:
    memory = reading.values.get("memory")
    return None if memory is None else max(int(memory - reading.values.get("released", 0)), 0)


def peak_of(reading: Reading) -> int | None:
    """Return the most that the container has ever used, less the file cache that it can drop."""
    values = reading.values
    if not values.get("peak"):
        return None
    return int(values["peak"] - values.get("cache", 0))


def ms(seconds: float) -> float:
    return round(seconds * 1000, 1)


def bucket_ms(seconds: float) -> float:
    """Convert to milliseconds with three significant digits, so that histograms stay small."""
    return float(f"{seconds * 1000:.3g}")
