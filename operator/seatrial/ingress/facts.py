"""What a run gathers."""

from collections import defaultdict
from dataclasses import dataclass, field

from seatrial.ingress.pod.orders import LOGS, METRICS, Replica
from seatrial.ingress.pod.records import (
    ColdStart,
    Ended,
    Loaded,
    Loading,
    NotServed,
    Reading,
    Rejected,
    Retaken,
    Sample,
    StepEnded,
    StepRecord,
    Stop,
    Tally,
    WriteFailed,
    Written,
)
from seatrial.ingress.profiles import Profile
from seatrial.model.base import Json
from seatrial.model.codes import Code
from seatrial.model.codes.ingress import IngressCode

RESTARTED, LOST_READINESS = IngressCode.CONTROLLER_RESTARTED, IngressCode.CONTROLLER_LOST_READINESS


@dataclass(frozen=True)
class Target:
    """What the routes attach to."""

    kind: str
    """IngressClass or Gateway."""
    name: str
    controller: str
    metadata: Json = field(default_factory=dict)
    """Of the class, which may tell where its controller runs."""
    namespace: str | None = None
    listener: Json = field(default_factory=dict)

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


@dataclass(frozen=True)
class ControllerPod:
    """A replica, as it was before a round."""

    replica: Replica
    uid: str
    container: str
    """The one that serves traffic."""
    image: str
    restarts: int
    node: str = ""
    memory_limit: int | None = None
    deployment: str | None = None
    ordering_entry_points: frozenset[str] = frozenset()
    """Where it orders a certificate for every host."""


@dataclass(frozen=True)
class Controller:
    namespace: str | None
    selector: Json
    """A label selector, in the API's form."""
    pods: list[ControllerPod]
    address: Replica | None = None
    """Asked in place of pods, of which there are then none."""

    @property
    def replicas(self) -> list[Replica]:
        return [self.address] if self.address else [pod.replica for pod in self.pods]


@dataclass
class Reloads:
    """Of one replica in one step."""

    good: int = 0
    failed: int = 0
    ms: list[float] = field(default_factory=list)
    """Only of good ones that began once the step's routes were loaded."""


@dataclass
class Usage:
    """Of one replica in one step, from one source."""

    peak_memory: int | None = None
    peak_cores: float | None = None
    cpu_seconds: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class Trip:
    """A replica's trouble, for which a guard stopped the run."""

    code: Code
    replica: str
    evidence: str
    """It goes on from the replica's name."""
    uid: str = ""
    started_at: str = ""
    """Of the container that went down."""
    exit_code: int | None = None
    oom_killed: bool = False
    by_liveness_probe: bool = False
    short_of_memory: bool = False
    """Known or suspected."""


@dataclass
class Step:
    routes: int
    replicas: list[str]
    swept_to: int | None = None
    """The controller's size, if this is a step of the replica sweep."""
    created: int = 0
    write_ms: float | None = None
    loaded: bool = False
    load_ms: float | None = None
    finished: bool = False
    discarded: bool = False
    """A pod, a node or a route was lost during it, so it says nothing reliable."""
    tripped: bool = False
    samples: list[Sample] = field(default_factory=list)
    retaken: int = 0
    traffic: Tally = field(default_factory=Tally)
    failed_writes: int = 0
    delayed_writes: int = 0
    rejected: list[str] = field(default_factory=list)
    unserved: NotServed | None = None
    reloads: dict[str, Reloads] = field(default_factory=lambda: defaultdict(Reloads))
    usage: dict[tuple[str, str], Usage] = field(default_factory=lambda: defaultdict(Usage))
    """By replica and source."""
    trouble: dict[tuple[str, str], str] = field(default_factory=dict)
    """By replica and source, why it could not be read when the step ended."""

    def add(self, record: StepRecord) -> None:
        match record:
            case Loading(created):
                self.created = created
            case Written(ms):
                self.write_ms = ms
            case Loaded(ms):
                self.loaded, self.load_ms = True, ms
            case Sample():
                self.samples.append(record)
            case Retaken():
                self.retaken += 1
            case Rejected(route):
                self.rejected.append(route)
            case NotServed():
                self.unserved = record
            case Tally():
                self.traffic.add(record)
            case StepEnded():
                self.finished, self.trouble = True, dict(self.trouble)


@dataclass
class Facts:
    kubernetes_version: str
    target: Target
    profile: Profile
    controller: Controller
    """As it was before the run."""
    reads_kubelets: bool = False
    steps: list[Step] = field(default_factory=list)
    current: Step | None = None
    """To which whatever happens now is put down."""
    sweeping_to: int | None = None
    cold_start: ColdStart | None = None
    ended: Ended | None = None
    """How the latest round ended."""
    complete: bool = False
    trip: Trip | None = None
    disturbed: bool = False
    """Something was lost, so the latest round's failures are not the controller's."""
    unprobed: set[str] = field(default_factory=set)
    """Replicas that were still pending at the start, or came later."""
    readings: dict[tuple[str, str], tuple[Reading, Step | None]] = field(default_factory=dict)
    """The latest by replica and source, with the step whose routes were then loaded."""
    trouble: dict[tuple[str, str], str] = field(default_factory=dict)
    """By replica and source, why it cannot be read now."""
    failed_writes: list[WriteFailed] = field(default_factory=list)
    """In the whole run, which includes the canaries."""

    @property
    def reload_source(self) -> str | None:
        if self.controller.address:
            return None
        return LOGS if self.profile.log else METRICS if self.profile.metrics else None

    def begin_step(self, routes: int, replicas: list[str]) -> None:
        created = self.steps[-1].created if self.steps else 0
        self.current = Step(routes, replicas, self.sweeping_to, created)
        self.current.trouble = self.trouble  # the same until the step ends
        self.steps.append(self.current)

    def note_write(self, failure: WriteFailed) -> None:
        self.failed_writes.append(failure)
        if self.current:
            self.current.delayed_writes += failure.delayed
            self.current.failed_writes += not failure.delayed

    def note_end(self, ended: Ended) -> None:
        self.ended = ended
        if ended.stop in (Stop.BACKEND_UNREACHABLE, Stop.ROUTE_LOST):
            self.note_disturbance()

    def note_trip(self, trip: Trip) -> None:
        self.trip = self.trip or trip
        if self.current:
            self.current.tripped = True

    def note_disturbance(self) -> None:
        self.disturbed = True
        if self.current:
            self.current.discarded = True
