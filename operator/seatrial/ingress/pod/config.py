"""The configuration that the operator passes to a scale test's prober pod, as one JSON argument."""

import json
from dataclasses import asdict, dataclass, field

from seatrial.ingress.pod.routes import RouteSet

KUBELET, METRICS, LOGS = "Kubelet", "Metrics", "Logs"
"""The sources of figures about the ingress controller."""

ROLLING_START_SECONDS = 120
"""How long a pod of a rollout may take to start, before the rollouts are left out."""


@dataclass(frozen=True)
class Replica:
    """A place that the prober sends requests to: usually one pod of the ingress controller."""

    name: str
    address: str
    port: int


@dataclass(frozen=True)
class ScrapeTarget:
    """A Prometheus endpoint that has metrics about one replica."""

    replica: str
    source: str
    url: str
    """For a kubelet, only the scheme, host and port."""
    series: dict[str, str] = field(default_factory=dict)
    """The series to read, such as `updates_total{status="full"}`, by the key to report them
    under."""
    verify_tls: bool = True
    memory_ceiling: int | None = None
    """The prober stops when the replica uses more bytes than this, even if the operator is down."""
    labels: str = ""
    """For a kubelet, whose series are always the same, the labels that select the container."""


@dataclass(frozen=True)
class MemoryBudget:
    """The memory that one replica of a reloading controller may grow into.

    The defaults describe a small node, for replicas that are hidden behind a load balancer.
    """

    replica: str
    limit: int | None = None
    node_memory: int = 8 * 2**30
    node_cpus: int = 2
    replicas_on_node: int = 1


@dataclass(frozen=True)
class ColdStartTarget:
    """Where the new controller pod will appear whose cold start the prober is to time."""

    namespace: str
    selector: str


@dataclass(frozen=True)
class ScaleTestReference:
    """The IngressScaleTest that a prober works for, or the ConfigMap that stands in for it."""

    api_version: str
    namespace: str
    name: str
    uid: str
    kind: str = "IngressScaleTest"

    @property
    def collection(self) -> str:
        root = "apis" if "/" in self.api_version else "api"
        return f"/{root}/{self.api_version}/namespaces/{self.namespace}/{self.kind.lower()}s"

    @property
    def selectors(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.name}"}


@dataclass(frozen=True)
class ProberConfig:
    """The work of one prober pod. Round 0 creates the routes, and later rounds reuse them."""

    test: ScaleTestReference
    routes: RouteSet
    replicas: list[Replica]
    backend: Replica
    """The prober also contacts the backend directly, to tell its failures from the controller's."""
    steps: list[int]
    samples: int
    requests_per_second: int
    serve_timeout: float
    """Seconds after which a route counts as never served."""
    round: int = 0
    changes: list[str] = field(default_factory=lambda: ["Create"])
    rollouts: int = 0
    rotations: int = 0
    churn_services: int = 0
    churn_per_second: int = 1
    writes_per_second: int = 100
    held_connections: int = 0
    watch_for: float = 0
    quiet_for: float = 0
    """Seconds without a change in the first step, to see whether the controller reloads anyway."""
    opens_port_late: bool = False
    """Whether a replica may refuse connections until it has its first route, as Envoy does."""
    stop_on_failing_traffic: bool = True
    via_load_balancer: bool = False
    """Whether the only entry of `replicas` is a load balancer, with any number of pods behind
    it."""
    scrape_targets: list[ScrapeTarget] = field(default_factory=list)
    memory_budgets: list[MemoryBudget] = field(default_factory=list)
    guard_reloads: bool = True
    reloads_for_endpoints: bool = True
    paced_samples: int | None = None
    """If writes are paced, a step ends after this many samples of each kind."""
    reload_seconds: float = 1
    """The shortest time from one reload of the controller to the next."""
    drain_seconds: float | None = None
    """How long the controller keeps old workers, if it has a limit for that."""
    cold_start: ColdStartTarget | None = None
    """If this is set, the prober times a cold start instead of route changes."""

    def to_argument(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_argument(cls, text: str) -> "ProberConfig":
        fields = json.loads(text)
        fields.update(
            test=ScaleTestReference(**fields["test"]),
            routes=RouteSet(**fields["routes"]),
            replicas=[Replica(**each) for each in fields["replicas"]],
            backend=Replica(**fields["backend"]),
            scrape_targets=[ScrapeTarget(**each) for each in fields["scrape_targets"]],
            memory_budgets=[MemoryBudget(**each) for each in fields["memory_budgets"]],
            cold_start=fields["cold_start"] and ColdStartTarget(**fields["cold_start"]),
        )
        return cls(**fields)


def checks_per_second(writes_per_second: int) -> int:
    """Return the rate limit, over all replicas, for requests that check if routes are served."""
    return min(max(5 * writes_per_second, 500), 2000)


def removals_per_second(writes_per_second: int) -> float:
    """Cleanup may be faster than the writes, because few admission webhooks inspect deletions."""
    return 2 * writes_per_second
