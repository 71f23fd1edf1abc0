"""What a run gathers. Times are seconds on one monotonic clock."""

from dataclasses import dataclass, field
from datetime import datetime

from seatrial.attach.pod.records import Visit
from seatrial.model.stats import TIMED_OUT


@dataclass(slots=True)
class Attachment:
    """The life of one VolumeAttachment, with what its node's status said of it."""

    volume: str
    node: str
    driver: str
    requested: float
    picked_up: float | None = None
    """The attacher put its finalizer on it, which it does just before it calls the driver."""
    attached: float | None = None
    listed: float | None = None
    """It appeared in the node's volumesAttached."""
    in_use: float | None = None
    """It appeared in the node's volumesInUse."""
    release_asked: float | None = None
    released: float | None = None
    ahead: int = 0
    """How many of the driver's attachments were waiting for the attacher when it was created."""
    attach_errors: int = 0
    attach_error: str | None = None
    detach_error: str | None = None
    neighbours: int = 0
    """The driver's attached volumes on that node, at the latest attach error."""
    slots: int | None = None
    """How many volumes the driver says that the node can take."""
    stranded: bool = False
    """Its node was gone or not Ready, and had not given up the volume."""
    exact: bool = True
    """The stamps of its release can be trusted."""


@dataclass(slots=True)
class Volume:
    """One claim of one pod."""

    claim: str
    name: str | None = None
    storage_class: str | None = None
    size: str | None = None
    unused: bool = False
    """No container mounts it, so the kubelet does not wait for it."""
    read_only: bool = False
    attaches: bool = False
    """The start had to wait for an attachment, whether or not one was seen."""
    reused: bool = False
    """It was still attached to the node when the pod was created."""
    ownable: bool = False
    """Its driver lets the kubelet change the ownership of its files."""
    attachment: Attachment | None = None
    holders: list[Attachment] = field(default_factory=list)
    """Earlier attachments that had to go first."""


@dataclass(slots=True)
class MountFailure:
    first: float
    message: str
    count: int


@dataclass(frozen=True, slots=True)
class Split:
    """The time of one start, by phase."""

    phases_ms: dict[str, float]
    unattributed_ms: float = 0
    stuck_in: str | None = None
    stuck_ms: float = TIMED_OUT
    """How long it had been in that phase when it was given up, if that is known."""

    @property
    def cut_off(self) -> bool:
        """An earlier phase used up its time, so the last one cannot be said to have stuck."""
        return self.stuck_ms < max(self.phases_ms.values(), default=0)

    @property
    def with_stuck_ms(self) -> dict[str, float]:
        if self.stuck_in is None or self.cut_off:
            return self.phases_ms
        return {**self.phases_ms, self.stuck_in: TIMED_OUT}


@dataclass(slots=True)
class Start:
    """One pod, from its creation until it is Ready."""

    number: int
    """0 is never timed: a warm-up, or an observed pod that is older than the window."""
    pod: str
    namespace: str = ""
    """Only an observed pod has one."""
    lane: int = 0
    """Pods of one lane use the same volumes, one after the other."""
    node: str | None = None
    kubelet_version: str | None = None
    node_age: float | None = None
    volumes: list[Volume] = field(default_factory=list)

    created: float | None = None
    scheduled: float | None = None
    image_seen: float | None = None
    pulled: float | None = None
    container_created: float | None = None
    running: float | None = None
    ready: float | None = None
    given_up: float | None = None
    """When it timed out, or was deleted before it was Ready."""
    down_since: float | None = None
    """When the pod that it replaces stopped being Ready."""

    watch_lag: float = 0
    """How much later than the others one of its pod's changes arrived, to within a second."""
    mounted: bool = False
    """It is known to have got past its volumes, though not when."""
    timed_out: bool = False
    node_lost: bool = False
    """Its node was gone or not Ready when it was given up."""
    exact: bool = False
    """No broken watch or stall can have skewed its stamps."""
    counts: bool = False
    """It is one of the run's samples."""

    unschedulable: str | None = None
    complaint: str | None = None
    """The latest reason for waiting on its node."""
    mount_failure: MountFailure | None = None
    other_failure: bool = False
    """Its network or sandbox failed, or a volume that is no claim: each looks like a slow mount."""
    always_changes_owner: bool = False
    ownership_event: str | None = None
    visit: Visit | None = None
    parts: Split | None = field(default=None, init=False)
    """A cache for `phases.split`."""

    @property
    def is_warm_up(self) -> bool:
        return not self.number and not self.namespace

    @property
    def attachments(self) -> list[Attachment]:
        return [each.attachment for each in self.volumes if each.attachment]

    @property
    def holders(self) -> list[Attachment]:
        return [holder for each in self.volumes for holder in each.holders]

    @property
    def storage_class(self) -> str:
        return "+".join(sorted({each.storage_class or "(none)" for each in self.volumes}))


@dataclass(slots=True)
class Stop:
    """One pod, from its deletion until its volumes are free."""

    number: int
    """That of the start that follows it."""
    pod: str
    node: str | None
    lane: int = 0
    attachments: list[Attachment] = field(default_factory=list)
    stopped: float | None = None
    """Its container ended. Detaching may begin then, before the pod is gone."""
    gone: float | None = None
    timed_out: bool = False
    counts: bool = False


@dataclass
class Facts:
    kubernetes_version: str
    storage_class: str | None = None
    driver: str | None = None
    binding_mode: str | None = None
    planned: int = 0
    starts: list[Start] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    provision_ms: list[float] = field(default_factory=list)
    retaken: int = 0
    discarded_ms: list[float] = field(default_factory=list)
    """For each observed start that could not be timed, the longest that it can have taken."""
    abandoned: int = 0
    namespaces: list[str] = field(default_factory=list)
    """Those that were observed."""
    admitted: int = 0
    """Observed pods that were created in the window, whatever became of them."""
    unwatched_since: datetime | None = None
    """For an observer that repeats: from when until this run nothing was timed."""
    missed: int = 0
    """Pods that were seen to have been created between two windows."""
    relisted: list[str] = field(default_factory=list)
    """Observed namespaces in which pods may have come and gone unseen."""
    skipped_nodes: dict[str, str] = field(default_factory=dict)
    retains: bool = False
    """The class keeps the volumes of the run."""
    api_requests: int = 0

    @property
    def samples(self) -> list[Start]:
        return [each for each in self.starts if each.counts]

    @property
    def timed_detachments(self) -> list[Attachment]:
        """Those of the probe's own pods, or those that an observed start had to wait for."""
        stopped = [each for stop in self.stops if stop.counts for each in stop.attachments]
        observed = (start for start in self.samples if start.exact and start.namespace)
        return stopped + [each for start in observed for each in start.holders if each.exact]
