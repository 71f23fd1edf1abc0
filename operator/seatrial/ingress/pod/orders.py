"""What the operator tells a prober."""

import json
from dataclasses import asdict, dataclass, field

from seatrial.ingress.pod.routes import RouteSet

KUBELET, METRICS, LOGS = "Kubelet", "Metrics", "Logs"
"""Where figures about the controller come from."""


@dataclass(frozen=True)
class Replica:
    name: str
    address: str
    port: int


@dataclass(frozen=True)
class Meter:
    """A page of Prometheus metrics about one replica."""

    replica: str
    source: str
    url: str
    series: dict[str, str]
    """By the name under which it is reported, a series such as `updates_total{status="full"}`."""
    verify_tls: bool = True
    memory_ceiling: int | None = None
    """Above this many bytes the prober stops, even if the operator is not there to stop it."""


@dataclass(frozen=True)
class Newcomer:
    """Where the replica will appear whose cold start is to be timed."""

    namespace: str
    selector: str


@dataclass(frozen=True)
class ScaleTestReference:
    """The IngressScaleTest that a prober works for."""

    api_version: str
    namespace: str
    name: str
    uid: str

    @property
    def collection(self) -> str:
        return f"/apis/{self.api_version}/namespaces/{self.namespace}/ingressscaletests"

    @property
    def selectors(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.name}"}


@dataclass(frozen=True)
class Orders:
    """For one round. The first fills the steps, and later ones find those routes in place."""

    test: ScaleTestReference
    routes: RouteSet
    replicas: list[Replica]
    backend: Replica
    """Asked directly, to tell its failure from the controller's."""
    steps: list[int]
    samples: int
    requests_per_second: int
    patience: float
    """Seconds after which a route counts as never served."""
    round: int = 0
    changes: list[str] = field(default_factory=lambda: ["Create"])
    writes_per_second: int = 100
    held_connections: int = 0
    watch_for: float = 0
    stop_on_failing_traffic: bool = True
    balanced: bool = False
    """The one replica is a load balancer, with any number behind it."""
    meters: list[Meter] = field(default_factory=list)
    newcomer: Newcomer | None = None

    def to_argument(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_argument(cls, text: str) -> "Orders":
        fields = json.loads(text)
        fields.update(
            test=ScaleTestReference(**fields["test"]),
            routes=RouteSet(**fields["routes"]),
            replicas=[Replica(**each) for each in fields["replicas"]],
            backend=Replica(**fields["backend"]),
            meters=[Meter(**each) for each in fields["meters"]],
            newcomer=fields["newcomer"] and Newcomer(**fields["newcomer"]),
        )
        return cls(**fields)


def checks_per_second(writes_per_second: int) -> int:
    """How often all replicas together may be asked whether they serve a route."""
    return min(max(5 * writes_per_second, 500), 2000)
