"""The records that a CpuPinningAudit fills in while it measures, and that its judge reads."""

from collections import Counter
from dataclasses import dataclass, field, replace

from seatrial.model.pinning import NodeResult, Verdict
from seatrial.model.status import Finding
from seatrial.pinning.pod.snapshot import Kubelet, Snapshot

PROBE_CONTAINER = "probe"


@dataclass(frozen=True)
class Obstacle:
    """Why a node, probe or container could not be checked, and what the user can do about it."""

    message: str
    remedy: str


@dataclass(frozen=True)
class Container:
    """A running container, and how many exclusive CPUs the static policy should give it."""

    name: str
    id: str
    expected_cpu_counts: tuple[int, ...] = ()
    """How many exclusive CPUs it should have. Empty for none; during a resize, any of these."""
    ineligible: str | None = None
    """Why it gets no exclusive CPUs although its resources look as if it should."""
    ephemeral: bool = False
    runtime_placed: bool = False
    """True if its pod's annotations ask the runtime for other CPUs than the kubelet assigned."""
    obstacle: Obstacle | None = None
    must_share: bool = False
    """True if its pod's spec is known, and no kubelet would give it exclusive CPUs."""


@dataclass(frozen=True)
class Pod:
    uid: str
    """The UID that the kubelet uses. For a static pod, that differs from the API object's."""
    namespace: str
    name: str
    containers: tuple[Container, ...]
    runtime_class: str = ""
    init_containers: frozenset[str] = frozenset()
    """The init containers other than sidecars. The kubelet may reuse their CPUs for later ones."""
    selected: bool = True
    """False if the spec leaves the pod out. It is then only checked for using others' CPUs."""
    dra_driver: bool = False
    """True if its image is that of the DRA CPU driver."""
    why_unpinned: str | None = None
    """Why its first container has no exclusive CPUs, if none is pinned or looks pinned."""


@dataclass(frozen=True)
class Observation:
    """The state of one node at one time: its pods from the API server, and an agent's snapshot."""

    pods: tuple[Pod, ...]
    """Listed before the snapshot was taken, so that it has all their containers' assignments."""
    snapshot: Snapshot
    has_all_pods: bool = False
    """True if `pods` are all that the API server has on the node."""
    turn: int = 0
    """Which of the node's probes were running. Workloads are checked only in the first turn."""


@dataclass
class Probe:
    """An idle test pod that the audit starts, to see on which CPUs a runtime puts it."""

    pod: str
    runtime_class: str
    cpus: int | None
    """How many exclusive CPUs it asks for. None for a BestEffort probe of the shared pool."""
    uid: str | None = None
    """Set once the pod is running."""
    ineligible: str | None = None
    """How admission changed the pod, if it no longer qualifies for the CPUs that it asked for."""
    guest_cpus: str | None = None
    obstacle: Obstacle | None = None
    turn: int = 0
    """Probes run in turns if the node has too few free CPUs for all of them at once."""


@dataclass(frozen=True)
class NodeOutcome:
    """The verdict and findings of one node, which are much smaller than its snapshots."""

    result: NodeResult
    """The node's result, without its workloads and its topology."""
    full_result_json: str | None
    """The complete result. None for most nodes of a large cluster, since the status has room for
    only a few."""
    findings: list[Finding]
    unmeasured: list[Finding]
    workloads: Counter[tuple[str, Verdict]]
    """How many workloads there are, by RuntimeClass and verdict."""
    namespaces: frozenset[str] | None
    """The namespaces that have a selected, running pod here. None if the node was not observed."""


@dataclass
class Node:
    name: str
    kubelet_version: str | None = None
    container_runtime: str | None = None
    baseline: Snapshot | None = None
    """A snapshot from before the probes, which gives the CPU policy and the size of a core."""
    probes: list[Probe] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    """Taken while the probes run, each by a new agent and more than a reconcile period apart."""
    from_saved_snapshot: bool = False
    """True if the only observation comes from a file, so that no second one can be taken."""
    obstacle: Obstacle | None = None
    outcome: NodeOutcome | None = None
    """Replaces the snapshots once the node is judged, since a cluster's snapshots are large."""

    @property
    def snapshot(self) -> Snapshot | None:
        return self.observations[0].snapshot if self.observations else self.baseline

    @property
    def kubelet(self) -> Kubelet | None:
        return self.snapshot.kubelet if self.snapshot else None

    def in_turn(self, turn: int) -> "Node":
        """The node with only that turn's probes and observations."""
        return replace(
            self,
            probes=[each for each in self.probes if each.turn == turn],
            observations=[each for each in self.observations if each.turn == turn],
        )

    @property
    def turns(self) -> list["Node"]:
        last = max((each.turn for each in self.probes), default=0)
        return [self.in_turn(each) for each in range(last + 1)]

    def finish(self, outcome: NodeOutcome) -> None:
        self.outcome, self.baseline, self.observations = outcome, None, []


@dataclass
class Facts:
    kubernetes_version: str | None
    nodes: list[Node]
