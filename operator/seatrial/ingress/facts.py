"""Plain records of what a scale test observed. `measure` fills them in, and `judge` reads them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from seatrial.ingress.pod.config import LOGS, METRICS, Replica
from seatrial.ingress.pod.records import (
    ROTATE,
    Churned,
    ColdStart,
    Ended,
    HeldBack,
    HoldReason,
    Loaded,
    Loading,
    NotServed,
    Reading,
    Rejected,
    Retaken,
    Rollout,
    RolloutBegan,
    RolloutRecord,
    RolloutsStopped,
    Sample,
    StepEnded,
    StepRecord,
    StopReason,
    TrafficCounts,
    WriteFailed,
    Written,
)
from seatrial.ingress.profiles import Profile
from seatrial.ingress.timeline import Timeline
from seatrial.model.base import Json
from seatrial.model.codes import Code
from seatrial.model.codes.ingress import IngressCode

RESTARTED, LOST_READINESS = IngressCode.CONTROLLER_RESTARTED, IngressCode.CONTROLLER_LOST_READINESS


@dataclass(frozen=True)
class Target:
    """The IngressClass or Gateway that the test's routes attach to."""

    kind: str
    """IngressClass or Gateway."""
    name: str
    controller: str
    """The controller's name as the class gives it, such as k8s.io/ingress-nginx."""
    metadata: Json = field(default_factory=dict)
    """The metadata of the IngressClass or GatewayClass, which may show where the controller
    runs."""
    namespace: str | None = None
    listener: Json = field(default_factory=dict)

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


@dataclass(frozen=True)
class ControllerPod:
    """One replica of the ingress controller, as it was before a prober started."""

    replica: Replica
    uid: str
    container: str
    """The name of the container that serves traffic."""
    image: str
    restarts: int
    node: str = ""
    memory_limit: int | None = None
    deployment: str | None = None
    cert_resolver_entry_points: frozenset[str] = frozenset()
    """The Traefik entry points that order a TLS certificate for every host."""
    host_metrics_port: int | None = None
    """The port named metrics, if the pod is on its host's network."""


@dataclass(frozen=True)
class Controller:
    """The ingress controller under test."""

    namespace: str | None
    selector: Json
    """The label selector of its pods, in the API's form."""
    pods: list[ControllerPod]
    address: Replica | None = None
    """A load balancer that gets the requests instead of the pods. If it is set, `pods` is empty."""

    @property
    def replicas(self) -> list[Replica]:
        return [self.address] if self.address else [pod.replica for pod in self.pods]


@dataclass
class Reloads:
    """The configuration reloads of one replica during one step."""

    good: int = 0
    failed: int = 0
    ms: list[float] = field(default_factory=list)
    """The durations of the successful reloads that began after the step's routes were loaded."""


@dataclass
class Usage:
    """The memory and CPU that one replica used during one step, according to one source."""

    peak_memory: int | None = None
    high_water: int | None = None
    """The kernel's record of the container's peak, if the container set a new one in this step."""
    peak_cores: float | None = None
    cpu_seconds: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class GuardViolation:
    """A problem of one replica, such as a restart, for which a safety guard stopped the run."""

    code: Code
    replica: str
    evidence: str
    """What happened, worded to follow the replica's name: "went down (OOMKilled)"."""
    uid: str = ""
    started_at: str = ""
    """When the container in question had started."""
    exit_code: int | None = None
    oom_killed: bool = False
    by_liveness_probe: bool = False
    short_of_memory: bool = False
    """Whether lack of memory is the known or suspected cause."""
    namespace: str | None = None
    """The pod's namespace, if it belongs to the control plane."""


@dataclass
class Step:
    """What was observed at one number of routes."""

    routes: int
    replicas: list[str]
    sweep_size: int | None = None
    """The controller's replica count, if this step belongs to the sweep over spec.replicas."""
    created: int = 0
    write_ms: float | None = None
    loaded: bool = False
    load_ms: float | None = None
    finished: bool = False
    discarded: bool = False
    """A pod, a node or a route was lost during the step, so its figures are unreliable."""
    stopped_by_guard: bool = False
    samples: list[Sample] = field(default_factory=list)
    rotations: list[Sample] = field(default_factory=list)
    rollouts: list[Rollout] = field(default_factory=list)
    rolling: TrafficCounts | None = None
    """While a rollout is in progress, the steady traffic since it began."""
    rollouts_stopped: str | None = None
    endpoint_changes: int = 0
    retaken: int = 0
    traffic: TrafficCounts = field(default_factory=TrafficCounts)
    failed_writes: int = 0
    delayed_writes: int = 0
    rejected: list[str] = field(default_factory=list)
    unserved: NotServed | None = None
    generation_bytes: int | None = None
    reloads: dict[str, Reloads] = field(default_factory=lambda: defaultdict(Reloads))
    usage: dict[tuple[str, str], Usage] = field(default_factory=lambda: defaultdict(Usage))
    """The keys are the replica's name and the source of the figures."""
    timeline: Timeline = field(default_factory=Timeline)
    read_errors: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each replica and source, the error that kept it from being read when the step ended."""

    def add(self, record: StepRecord) -> None:
        """Apply one record from the prober's log."""
        match record:
            case Loading(created):
                self.created = created
            case Written(ms):
                self.write_ms = ms
            case Loaded(ms):
                self.loaded, self.load_ms = True, ms
            case Sample():
                (self.rotations if record.change == ROTATE else self.samples).append(record)
            case Retaken():
                self.retaken += 1
            case Rejected(route):
                self.rejected.append(route)
            case NotServed():
                self.unserved = record
            case TrafficCounts():
                self._add_traffic(record)
            case StepEnded():
                self.generation_bytes = record.generation_bytes
                self.finished, self.read_errors = True, dict(self.read_errors)

    def add_rollout(self, record: RolloutRecord, profile: Profile) -> None:
        match record:
            case RolloutBegan():
                self.rolling = self.rolling or TrafficCounts()
            case Rollout():
                steady = self._take_steady_failures(record, profile)
                requests, failed = record.requests + steady.total(), steady + Counter(record.failed)
                self.rollouts.append(replace(record, requests=requests, failed=dict(failed)))
            case RolloutsStopped(evidence):
                self.rolling, self.rollouts_stopped = None, evidence
            case Churned(changes):
                self.endpoint_changes += changes

    def _add_traffic(self, counts: TrafficCounts) -> None:
        self.traffic.add(counts)
        if self.rolling:
            self.rolling.add(counts)

    def _take_steady_failures(self, rollout: Rollout, profile: Profile) -> Counter[str]:
        """End a rollout, and move those failures of the steady traffic to it that it can explain.

        It can if the controller may reload for endpoints, and none came before the new endpoint.
        """
        during, traffic, self.rolling = self.rolling or TrafficCounts(), self.traffic, None
        may_reload = profile.reloads_for_endpoints and not profile.in_place
        if not may_reload or any(at < rollout.ready for _, at in during.failed_at):
            return Counter()
        failed = Counter(during.by_cause)
        traffic.requests -= failed.total()
        traffic.by_cause = dict(Counter(traffic.by_cause) - failed)
        traffic.by_replica = dict(Counter(traffic.by_replica) - Counter(during.by_replica))
        traffic.failed_at = [each for each in traffic.failed_at if each not in during.failed_at]
        return failed


@dataclass
class Facts:
    """Everything that one run observed."""

    kubernetes_version: str
    target: Target
    profile: Profile
    controller: Controller
    """The controller as it was before the run."""
    reads_kubelets: bool = False
    issues_certificates: bool = False
    rollout_problem: str | None = None
    """Why the operator could not create something that the rollouts need."""
    steps: list[Step] = field(default_factory=list)
    current: Step | None = None
    """The step in progress. New observations are added to it."""
    sweep_size: int | None = None
    """The size from spec.replicas that is being tested now, if any."""
    cold_start: ColdStart | None = None
    ended: Ended | None = None
    """The last record of the latest prober, which says why it exited."""
    complete: bool = False
    violation: GuardViolation | None = None
    disrupted: bool = False
    """A pod, a node or a route was lost, so the latest failures are not the controller's fault."""
    unprobed: set[str] = field(default_factory=set)
    """Replicas that got no requests, because they were Pending at the start or came later."""
    readings: dict[tuple[str, str], tuple[Reading, Step | None]] = field(default_factory=dict)
    """The latest metrics of each replica and source, with the step that was fully loaded at that
    time, if any."""
    read_errors: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each replica and source, the error that keeps it from being read now."""
    reloads_outside_steps: dict[str, Reloads] = field(default_factory=lambda: defaultdict(Reloads))
    reload_errors: dict[str, str] = field(default_factory=dict)
    """For each replica that had a reload fail, its own words on the latest failure, if any."""
    failing_reloads: set[str] = field(default_factory=set)
    """The replicas whose latest reload failed."""
    backend_stalls_ms: list[float] = field(default_factory=list)
    failed_writes: list[WriteFailed] = field(default_factory=list)
    """The failed route writes of the whole run, including those before the first step."""
    held_back: dict[HoldReason, HeldBack] = field(default_factory=dict)
    """For each reason why the prober delayed its writes, the latest evidence and the total time."""
    waiting: HeldBack | None = None
    """Why the prober is delaying its writes now."""
    serial_reloads: bool = False
    """The controller was seen to put off a reload until its old workers have exited."""
    deferring_reloads: set[str] = field(default_factory=set)
    """The replicas that are putting off a reload in that way now."""
    control_plane: Controller | None = None
    """The pods that feed the proxies, if they are separate ones."""
    control_plane_missed: str | None = None
    """Why those pods were not found, although the controller has them."""

    @property
    def reload_source(self) -> str | None:
        """Where the controller's reloads can be observed, if anywhere."""
        if self.controller.address:
            return None
        return LOGS if self.profile.log else METRICS if self.profile.metrics else None

    @property
    def current_reloads(self) -> dict[str, Reloads]:
        """Where a reload that ends now is counted."""
        return self.current.reloads if self.current else self.reloads_outside_steps

    def begin_step(self, routes: int, replicas: list[str]) -> None:
        created = self.steps[-1].created if self.steps else 0
        self.current = Step(routes, replicas, self.sweep_size, created)
        # The step shares this dictionary, and takes a copy when it ends.
        self.current.read_errors = self.read_errors
        self.steps.append(self.current)

    def record_failed_write(self, failure: WriteFailed) -> None:
        self.failed_writes.append(failure)
        if self.current:
            self.current.delayed_writes += failure.delayed
            self.current.failed_writes += not failure.delayed

    def record_held_back(self, held: HeldBack) -> None:
        self.waiting = held if held.ms is None else None
        before = self.held_back.get(held.reason)
        if held.ms is None and held.reason != HoldReason.MEMORY_UNKNOWN:
            # A wait that never ends is explained by the reason for which the prober stops.
            return
        if before:
            total = (before.ms or 0) + (held.ms or 0)
            held = replace(held, ms=total, released=before.released or held.released)
        self.held_back[held.reason] = held

    def record_end(self, ended: Ended) -> None:
        self.ended = ended
        if ended.stop in (StopReason.BACKEND_UNREACHABLE, StopReason.ROUTE_LOST):
            self.record_disruption()

    def record_violation(self, violation: GuardViolation) -> None:
        self.violation = self.violation or violation
        if self.current:
            self.current.stopped_by_guard = True

    def record_disruption(self) -> None:
        self.disrupted = True
        if self.current:
            self.current.discarded = True
