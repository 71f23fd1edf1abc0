"""The records with which a prober reports."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

K = TypeVar("K")

TIMEOUT, UNREACHABLE = "Timeout", "Unreachable"
"""The causes of a request that met with silence, as one to a dead node does."""


@dataclass(frozen=True)
class StepBegan:
    """The records that follow belong to this step."""

    routes: int


@dataclass(frozen=True)
class Loading:
    created: int


@dataclass(frozen=True)
class Written:
    """The step's routes have all been created."""

    ms: float


@dataclass(frozen=True)
class Loaded:
    """Every replica serves them."""

    ms: float | None


@dataclass(frozen=True)
class StepEnded:
    pass


@dataclass(frozen=True)
class Sample:
    """One timed change. Its times count from when its write was sent."""

    admission_ms: float
    served_ms: list[float | None]
    """For each replica, in the order of the orders. None if it never had the change."""
    change: str = "Create"
    resolution_ms: float = 0
    errors: dict[str, int] = field(default_factory=dict)
    """Answers that were neither the old nor the new one, by cause."""
    error_ms: float = 0
    route: str = ""
    sent: float = 0
    """By the prober's clock. With `route`, it lets a sample be held against another record."""


@dataclass(frozen=True)
class Retaken:
    """A change was spoilt by the prober or by the API server. Another takes its place."""


@dataclass(frozen=True)
class WriteFailed:
    """One try at a write failed: in a webhook, unless it was only `delayed`."""

    evidence: str
    delayed: bool = False


@dataclass(frozen=True)
class Rejected:
    route: str


@dataclass(frozen=True)
class NotServed:
    count: int
    routes: list[str]
    """The first few."""
    by_replica: dict[str, int]


@dataclass
class Tally:
    """Steady traffic since the last tally."""

    requests: int = 0
    skipped: int = 0
    longest_gap_ms: float = 0
    by_cause: dict[str, int] = field(default_factory=dict)
    by_replica: dict[str, int] = field(default_factory=dict)
    """The same failures as `by_cause`."""
    latencies_ms: dict[float, int] = field(default_factory=dict)
    """How many good requests took each time."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Held connections, by kind."""
    dropped_after_ms: dict[float, int] = field(default_factory=dict)
    idle_closes: int = 0
    held_after_change_ms: float = 0

    def add(self, other: "Tally") -> None:
        self.requests += other.requests
        self.skipped += other.skipped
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
    """The series of a `Meter`, less those that its page lacks."""

    replica: str
    source: str
    at: float
    """In seconds, on a clock that is the same for all readings of one meter."""
    values: dict[str, float]


@dataclass(frozen=True)
class Unreadable:
    replica: str
    source: str
    evidence: str


@dataclass(frozen=True)
class Watching:
    """The controller may now be given its new replica."""


@dataclass(frozen=True)
class ColdStart:
    """Times count from the pod's creation."""

    replica: str
    ready_ms: float | None
    serving_ms: float | None
    unserved_while_ready_ms: float | None


class Stop(StrEnum):
    """Why the prober gave up. Each is the code of a finding. A missing grant has no verdict."""

    CANARY_NOT_SERVED = "CanaryNotServed"
    CATCH_ALL = "CatchAll"
    LOAD_BALANCER_PER_ROUTE = "LoadBalancerPerRoute"
    NEVER_SERVED = "NeverServed"
    TRAFFIC_FAILING = "TrafficFailing"
    NEAR_MEMORY_LIMIT = "NearMemoryLimit"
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
    """The last record."""

    stop: Stop | None = None
    evidence: str = ""


class Stopped(Exception):
    """Raised anywhere in the prober to end the run with that record."""

    def __init__(self, stop: Stop, evidence: str) -> None:
        super().__init__(evidence)
        self.record = Ended(stop, evidence)


StepRecord = (
    Loading | Written | Loaded | Sample | Retaken | Rejected | NotServed | Tally | StepEnded
)
Record = StepBegan | StepRecord | WriteFailed | Reading | Unreadable | Watching | ColdStart | Ended


def memory_of(reading: Reading) -> int | None:
    memory = reading.values.get("memory")
    return None if memory is None else max(int(memory - reading.values.get("released", 0)), 0)


def ms(seconds: float) -> float:
    return round(seconds * 1000, 1)


def bucket_ms(seconds: float) -> float:
    """To three digits, so that a histogram stays small."""
    return float(f"{seconds * 1000:.3g}")
