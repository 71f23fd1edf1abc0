"""What a run gathers."""

from collections import Counter
from dataclasses import dataclass, field

from seatrial.model.pinning import NodeResult, Verdict
from seatrial.model.status import Finding
from seatrial.pinning.pod.snapshot import Kubelet, Snapshot

PROBE_CONTAINER = "probe"


@dataclass(frozen=True)
class Obstacle:
    """Why something could not be checked."""

    message: str
    remedy: str


@dataclass(frozen=True)
class Container:
    """One that is running, and what it asked for."""

    name: str
    id: str
    owed: tuple[int, ...] = ()
    """How many CPUs of its own it is due, if any. During a resize, either of two numbers."""
    ineligible: str | None = None
    """Why it is due none although it looks pinned."""
    ephemeral: bool = False
    runtime_placed: bool = False
    """Its pod has asked the runtime for other CPUs than the kubelet's."""
    obstacle: Obstacle | None = None


@dataclass(frozen=True)
class Pod:
    uid: str
    """As the kubelet has it."""
    namespace: str
    name: str
    containers: tuple[Container, ...]
    runtime_class: str = ""
    init_containers: frozenset[str] = frozenset()
    """Those that run to completion, and whose CPUs the later ones may be given again."""
    selected: bool = True
    """The others matter only as neighbours."""


@dataclass(frozen=True)
class Look:
    pods: tuple[Pod, ...]
    """Listed before the snapshot, which therefore has the assignments of all their containers."""
    snapshot: Snapshot


@dataclass
class Probe:
    pod: str
    runtime_class: str
    cpus: int | None
    """How many exclusive CPUs it asks for. None probes the shared pool."""
    uid: str | None = None
    """Known once it runs."""
    ineligible: str | None = None
    """How admission changed the pod, so that the kubelet owes it no exclusive CPUs."""
    guest_cpus: str | None = None
    obstacle: Obstacle | None = None


@dataclass(frozen=True)
class NodeOutcome:
    result: NodeResult
    """Less its workloads and its topology."""
    whole_result: str | None
    """As JSON. None for most of a large cluster, since a status has room for only a few nodes."""
    findings: list[Finding]
    unmeasured: list[Finding]
    workloads: Counter[tuple[str, Verdict]]
    """By RuntimeClass and verdict."""
    namespaces: frozenset[str] | None
    """Those in which a running workload was selected. None if the node was not looked at."""


@dataclass
class Node:
    name: str
    kubelet_version: str | None = None
    container_runtime: str | None = None
    baseline: Snapshot | None = None
    """Taken before any probe, to learn the policy and the size of a core."""
    probes: list[Probe] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    """Each by a fresh agent, more than a reconcile period apart, while any probes run."""
    one_look_only: bool = False
    """The look is from a file, so no second one can be had."""
    obstacle: Obstacle | None = None
    outcome: NodeOutcome | None = None
    """Takes the place of the snapshots once the node is done, as those of a cluster are large."""

    @property
    def snapshot(self) -> Snapshot | None:
        return self.looks[0].snapshot if self.looks else self.baseline

    @property
    def kubelet(self) -> Kubelet | None:
        return self.snapshot.kubelet if self.snapshot else None

    def conclude(self, outcome: NodeOutcome) -> None:
        self.outcome, self.baseline, self.looks = outcome, None, []


@dataclass
class Facts:
    kubernetes_version: str | None
    nodes: list[Node]
