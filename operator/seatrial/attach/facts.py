"""The records that an AttachLatencyProbe fills in while it measures, and that its judge reads.

A timestamp is the `time.monotonic()` at which a change arrived on a watch, or None if that change
was never seen.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from seatrial.attach.pod.records import SyncReport, VolumeReport
from seatrial.model.codes.attach import AttachCode
from seatrial.model.stats import TIMED_OUT, percentile

POD_WEIGHT = 10**12
"""What all synced writes of one pod weigh. It is large so that their shares can be integers."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The attempts at one operation, such as a mount, that failed for the same cause."""

    cause: AttachCode
    first: float
    last: float
    message: str
    """The latest error."""
    count: int = 1


Failures = tuple[Failure, ...]
"""One operation's failures. The one that occurred most recently comes last."""


@dataclass(slots=True)
class Attachment:
    """The history of one VolumeAttachment, including when its Node's status listed it."""

    volume: str
    node: str
    driver: str
    requested: float
    """When the VolumeAttachment was created."""
    picked_up: float | None = None
    """When external-attacher added its finalizer, which it does just before it calls the driver, or
    else when it reported its first error."""
    attached: float | None = None
    listed: float | None = None
    """When the volume appeared in the Node's status.volumesAttached."""
    in_use: float | None = None
    """When the volume appeared in the Node's status.volumesInUse."""
    detach_requested: float | None = None
    """When the VolumeAttachment got its deletionTimestamp."""
    detached: float | None = None
    """When the VolumeAttachment was gone."""
    queued_ahead: int | None = None
    """How many of the driver's attachments were waiting for the attacher when this was created."""
    failures: Failures = ()
    """The failed attempts to attach."""
    detach_error: str | None = None
    attached_on_node: int | None = None
    """How many of the driver's volumes were attached to the node, at the latest attach error."""
    node_limit: int | None = None
    """How many of the driver's volumes the node can take, according to its CSINode."""
    on_lost_node: bool = False
    """True if the node was gone or not Ready while it still listed the volume as in use."""
    timing_reliable: bool = True
    """True if the timestamps of the detach can be trusted."""
    from_events: bool = False
    """True if the VolumeAttachment itself was not seen, so that only a pod's Events tell of it."""


@dataclass(slots=True)
class Provisioning:
    """The creation of one claim's volume, as the claim's Events tell it."""

    asked: float
    """When Kubernetes first asked for the volume."""
    picked_up: float | None = None
    """When the provisioner first answered."""
    succeeded: float | None = None
    failures: Failures = ()


@dataclass(slots=True)
class Volume:
    """One PersistentVolumeClaim, as one pod uses it."""

    claim: str
    name: str | None = None
    """The name of the PersistentVolume, once the claim is Bound."""
    storage_class: str | None = None
    size: str | None = None
    unused: bool = False
    """True if no container mounts the volume, so that the kubelet does not wait for it."""
    read_only: bool = False
    needs_attach: bool = False
    """True if the pod had to wait for an attachment, whether or not one was seen."""
    reused: bool = False
    """True if the volume was still attached to the node when the pod was created."""
    supports_fs_group: bool = False
    """True if the driver lets the kubelet change the ownership of the volume's files."""
    provisioner: str | None = None
    provisioning: Provisioning | None = None
    attachment: Attachment | None = None
    blockers: list[Attachment] = field(default_factory=list)
    """Earlier attachments of the volume that had to be detached before this pod could have it."""


@dataclass(frozen=True, slots=True)
class PhaseTimes:
    """The duration of one start, split into phases."""

    phases_ms: dict[str, float]
    unattributed_ms: float = 0
    stuck_in: str | None = None
    """The phase that the pod was in when it timed out. None if it became Ready."""
    stuck_ms: float = TIMED_OUT
    """How long the pod had been in `stuck_in` when it timed out. Infinite if that is unknown."""
    began: dict[str, float] = field(default_factory=dict)
    """When each phase began, where that is known."""

    @property
    def ran_out_of_time(self) -> bool:
        """True if an earlier phase took longer than `stuck_in` had, so that one is to blame."""
        return self.stuck_ms < max(self.phases_ms.values(), default=0)

    @property
    def with_stuck_ms(self) -> dict[str, float]:
        """`phases_ms`, with the phase in which the pod was stuck counted as infinitely slow."""
        if self.stuck_in is None or self.ran_out_of_time:
            return self.phases_ms
        return {**self.phases_ms, self.stuck_in: TIMED_OUT}


@dataclass(slots=True)
class Start:
    """The start of one pod, from its creation until it is Ready or times out."""

    number: int
    """The iteration, from 1. A warm-up, or an observed pod older than the window, has 0 and is
    never a sample."""
    pod: str
    namespace: str = ""
    """Set only for an observed pod. Empty for the probe's own pods."""
    volume_set: int = 0
    """Which of the probe's sets of volumes the pod used. Pods use a set one after the other."""
    node: str | None = None
    kubelet_version: str | None = None
    node_age: float | None = None
    volumes: list[Volume] = field(default_factory=list)

    created: float | None = None
    scheduled: float | None = None
    image_seen: float | None = None
    """When the first Pulling or Pulled Event arrived, which is taken as the end of the mount."""
    pulled: float | None = None
    container_created: float | None = None
    running: float | None = None
    ready: float | None = None
    gave_up_at: float | None = None
    """When the pod timed out, or was deleted before it was Ready."""
    down_since: float | None = None
    """When the previous pod of the same name stopped being Ready."""

    watch_lag: float = 0
    """How much longer the slowest of the pod's changes took to arrive than the fastest. It is
    accurate to a second."""
    mounted: bool = False
    """True if the pod's volumes are known to be mounted, even if the time of that is unknown."""
    has_container: bool = False
    """True if a container is known to have been created, even if the time of that is unknown."""
    in_use_unseen: bool = False
    """True if the time at which the kubelet reported the volumes in use is unknown. The wait for
    that report is then a part of the phase mount."""
    timed_out: bool = False
    node_lost: bool = False
    """True if the pod's node was gone or not Ready when Seatrial gave up on the pod."""
    timing_reliable: bool = False
    """True if no disconnected watch or stalled event loop can have delayed the timestamps."""
    is_sample: bool = False
    """True if this start counts towards the results and the thresholds."""

    unschedulable: str | None = None
    """The scheduler's latest explanation of why the pod has no node."""
    limit_message: str | None = None
    """Its latest explanation that named the nodes' limit of volumes."""
    limit_changes: tuple[float, ...] = ()
    """When it began to name that limit, when it stopped, and so on."""
    rejection: str | None = None
    """The kubelet's message, if it failed the pod because the node can attach no more volumes."""
    waiting_reason: str | None = None
    """The kubelet's latest explanation of why the pod has not started."""
    mount_failures: Failures = ()
    mount_recovered: bool = False
    """True if the kubelet has got further since the latest failed mount."""
    container_failed: bool = False
    """True if an error, such as a missing Secret, kept the first container from being created."""
    other_failure: bool = False
    """True if the pod's network or sandbox failed, or the kubelet could not read a claim. Each of
    those would otherwise look like a slow mount."""
    always_changes_owner: bool = False
    """True if its fsGroup settings make the kubelet change every file's owner at each mount."""
    ownership_event: str | None = None
    ownership_since: float | None = None
    """When the kubelet began to change the files' owner, going by its first Event about that."""
    report: VolumeReport | None = None
    """What the probe's own pod found on its volumes."""
    cached_phase_times: PhaseTimes | None = field(default=None, init=False)
    """A cache for `phases.phase_times`."""

    @property
    def is_warm_up(self) -> bool:
        return not self.number and not self.namespace

    @property
    def attachments(self) -> list[Attachment]:
        return [each.attachment for each in self.volumes if each.attachment]

    @property
    def blockers(self) -> list[Attachment]:
        return [blocker for each in self.volumes for blocker in each.blockers]

    @property
    def mount_errors(self) -> Failures:
        """`mount_failures`, less the one failure that is usual while the kubelet fills its cache of
        Secrets and ConfigMaps."""
        other = AttachCode.OTHER_VOLUME_ERROR
        return tuple(it for it in self.mount_failures if it.count > 1 or it.cause is not other)

    @property
    def storage_class(self) -> str:
        names = {each.storage_class or "(none)" for each in self.volumes}
        return "+".join(sorted(names)) or "(none)"


@dataclass(slots=True)
class Stop:
    """The stop of one pod, from its deletion until its volumes are detached."""

    number: int
    """The number of the start that follows this stop."""
    pod: str
    node: str | None
    volume_set: int = 0
    attachments: list[Attachment] = field(default_factory=list)
    stopped: float | None = None
    """When the container ended. Detaching may begin then, before the Pod object is gone."""
    gone: float | None = None
    timed_out: bool = False
    is_sample: bool = False
    missed_attachments: bool = False
    """True if a watch had not yet shown all the pod's attachments, so its detach is unknown."""


@dataclass
class SyncedWrites:
    """The times of all pods' synced writes. They are merged as they arrive, to save memory."""

    count: int = 0
    weights: Counter[float] = field(default_factory=Counter)
    """By milliseconds, the weight of the writes that took so long. Each pod weighs the same,
    because a slow one runs out of time and makes fewer writes."""
    by_pod: list[tuple[Start, float, float]] = field(default_factory=list)
    """Each pod, with its median and its 99th percentile."""
    errors: list[tuple[Start, str]] = field(default_factory=list)
    hung: list[tuple[Start, float]] = field(default_factory=list)
    """The pods of which a write never returned, and for how many seconds they waited."""

    def add(self, start: Start, report: SyncReport) -> None:
        if times := Counter({key / 1000: count for key, count in report.microseconds.items()}):
            self.count += times.total()
            weight = POD_WEIGHT // times.total()
            self.weights.update({ms: count * weight for ms, count in times.items()})
            self.by_pod.append((start, percentile(times, 50), percentile(times, 99)))
        if report.hung_seconds:
            self.hung.append((start, report.hung_seconds))
        elif report.error or not times:
            self.errors.append((start, report.error or "its CPU limit paused every write."))


@dataclass
class Facts:
    """Everything that one run has measured so far."""

    kubernetes_version: str
    storage_class: str | None = None
    driver: str | None = None
    binding_mode: str | None = None
    driver_version: str | None = None
    planned: int = 0
    """How many samples the run means to take."""
    starts: list[Start] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    provision_ms: list[float] = field(default_factory=list)
    synced_writes: SyncedWrites = field(default_factory=SyncedWrites)
    retaken: int = 0
    discarded_ms: list[float] = field(default_factory=list)
    """For each observed start that could not be timed, the longest that it can have taken."""
    abandoned: int = 0
    namespaces: list[str] = field(default_factory=list)
    """The namespaces that were observed."""
    admitted: int = 0
    """How many observed pods were created during the window, whether or not they became samples."""
    unwatched_since: datetime | None = None
    """For an observing probe that repeats: when the previous run stopped watching."""
    stuck_attachments: list[Attachment] = field(default_factory=list)
    """The observed volumes' attaches and detaches that were failing or overdue at the end."""
    missed: int = 0
    """How many pods are known to have been created between two windows, and so were not timed."""
    relisted: list[str] = field(default_factory=list)
    """Observed namespaces whose pod watch had to list again, and so may have missed pods."""
    skipped_nodes: dict[str, str] = field(default_factory=dict)
    """For each node that the placement EveryNode could not use, the reason."""
    retains: bool = False
    """True if the StorageClass has reclaimPolicy Retain, so that the run's volumes stay behind."""
    api_requests: int = 0

    @property
    def samples(self) -> list[Start]:
        return [each for each in self.starts if each.is_sample]

    @property
    def timed_detachments(self) -> list[Attachment]:
        """The reliably timed detaches that the probe caused, or that an observed pod waited for."""
        stopped = [each for stop in self.stops if stop.is_sample for each in stop.attachments]
        observed = (start for start in self.samples if start.timing_reliable and start.namespace)
        return stopped + [
            each for start in observed for each in start.blockers if each.timing_reliable
        ]
