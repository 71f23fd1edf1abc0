"""The spec and status of AttachLatencyProbe, which times the start of pods with volumes."""

from typing import Annotated, Literal

from pydantic import Field

from seatrial.model.base import Model, Rule, rules
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import Duration, PositiveDuration, at_least, in_cel
from seatrial.model.fail_on import CodesOf
from seatrial.model.fields import DnsLabel, ObjectName, Quantity
from seatrial.model.kind import Kind
from seatrial.model.selector import LabelSelector
from seatrial.model.stats import Distribution
from seatrial.model.trial import TrialSpec, TrialStatus

MAX_SAMPLES = 10_000


class AttachThresholds(Model):
    pod_ready_p95: PositiveDuration = 20
    """The limit for the 95th percentile from pod creation to Ready."""
    attach_p95: PositiveDuration | None = None
    """The limit for the 95th percentile of the attach phase."""
    detach_p95: PositiveDuration | None = None
    """The limit for the 95th percentile from a pod stopping to its volumes being detached."""
    fsync_p99: PositiveDuration | None = None
    """The limit for the 99th percentile of the synced writes that spec.io asks for. etcd needs
    10ms."""
    fail_on: Annotated[list[str], CodesOf(AttachCode)] | None = None
    """Codes of findings that fail the run whatever their usual severity, such as Regressed."""

    @property
    def longest(self) -> float:
        """The longest of the limits for starts and stops."""
        return max(self.pod_ready_p95, self.attach_p95 or 0, self.detach_p95 or 0)


class Io(Model):
    writes: int = Field(default=1000, ge=100, le=10_000)
    """How many writes each timed pod makes. On a slow volume, it stops after 20 s."""
    write_bytes: int = Field(default=4096, ge=512, le=65_536)
    """The size of each write."""


class Observe(Model):
    window: Annotated[Duration, at_least("1s")] = 600
    """How long each run watches for new pods. After that, it waits for the pods that are still
    starting."""
    selector: LabelSelector | None = None
    """Which pods to time. The default is every pod with a PersistentVolumeClaim."""
    namespaces: Annotated[list[DnsLabel], Field(min_length=1, max_length=50)] | None = None
    """The namespaces whose pods are timed. The default is the probe's own. Any other namespace must
    be granted with seatrial grant --observe."""


class AttachSpec(TrialSpec):
    model_config = rules(
        Rule(
            "!has(self.concurrency) || self.volumes * self.concurrency <= 500",
            "volumes times concurrency must be at most 500",
            ".concurrency",
        ),
        Rule(
            f"!has(self.concurrency) || self.iterations * self.concurrency <= {MAX_SAMPLES}",
            f"iterations times concurrency must be at most {MAX_SAMPLES}",
            ".concurrency",
        ),
        Rule(
            "self.volumeMode != 'Block'"
            " || !(has(self.files) || has(self.fsGroup) || has(self.fsGroupChangePolicy))",
            "a block volume has no files, fsGroup or fsGroupChangePolicy",
            ".volumeMode",
        ),
        Rule(
            "!has(self.observe) || self.placement == 'SameNode' && self.concurrency == 1"
            " && !(has(self.files) || has(self.fsGroup) || has(self.fsGroupChangePolicy))",
            "creates no pods, so it cannot be used with placement, concurrency, files or fsGroup",
            ".observe",
        ),
        Rule(
            "!has(self.observe) || !has(self.thresholds.detachP95)",
            "times only starts, so it cannot be used with thresholds.detachP95",
            ".observe",
        ),
        Rule(
            "!has(self.observe) || !has(self.io)",
            "creates no pods, so it cannot be used with io",
            ".observe",
        ),
        Rule(
            "has(self.io) || !has(self.thresholds) || !has(self.thresholds.fsyncP99)",
            "needs spec.io, which may be empty: io: {}",
            ".thresholds.fsyncP99",
        ),
        Rule(
            f"!has(self.observe) || {in_cel('self.observe.window')} < {in_cel('self.timeout')}",
            "must be shorter than spec.timeout",
            ".observe.window",
        ),
    )

    storage_class_name: ObjectName | None = None
    """The StorageClass of the volumes. The default is the cluster's default class. With observe,
    only pods with a claim of this class are timed."""
    allow_retain: bool = False
    """Accept a StorageClass whose reclaimPolicy is Retain. Each run then leaves its disks behind,
    and you must delete them."""
    volumes: int = Field(default=1, ge=1, le=64)
    """How many volumes each pod has."""
    size: Quantity = "1Gi"
    """The size of each volume."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"] = "ReadWriteOnce"
    """The access mode of each volume."""
    volume_mode: Literal["Filesystem", "Block"] = "Filesystem"
    """Whether each volume is mounted as a filesystem, or given to the pod as a block device."""
    iterations: int = Field(default=10, ge=1, le=1000)
    """How many starts to time. An untimed warm-up start comes first, to provision the volumes and
    pull the image. With the placement EveryNode, the iterations are divided evenly among the nodes,
    rounding up."""
    placement: Literal["SameNode", "Failover", "EveryNode"] = "SameNode"
    """Where each pod starts. SameNode reuses one node, and waits for the volumes to detach between
    starts. Failover starts each pod on another node as soon as the previous pod is gone. EveryNode
    starts pods on each eligible node in turn."""
    concurrency: int = Field(default=1, ge=1, le=100)
    """How many pods start at the same time. Each has its own volumes."""
    files: Annotated[int, Field(ge=1, le=5_000_000)] | None = None
    """Fill each volume with this many empty files, to measure how long the kubelet takes to change
    their ownership for fsGroup."""
    fs_group: Annotated[int, Field(ge=0, le=2**31 - 1)] | None = None
    """The fsGroup in the pods' securityContext. If it is not set, the pods use 65532, or the
    group that a policy such as OpenShift's assigns. The kubelet then changes the volumes' ownership
    only during the warm-up."""
    fs_group_change_policy: Literal["Always", "OnRootMismatch"] | None = None
    """The fsGroupChangePolicy in the pods' securityContext. The default is Always if fsGroup is
    set, and otherwise OnRootMismatch."""
    io: Io | None = None
    """Also time small writes that are each followed by fdatasync, as a database's log makes them.
    Each timed pod does so on its first volume."""
    observe: Observe | None = None
    """Time the starts of real workloads instead. The probe then creates no pods or volumes."""
    sample_timeout: Annotated[Duration, at_least("1s")] = 600
    """How long one start or detach may take before it times out and counts as infinitely slow. If a
    threshold is longer than this, that threshold is used instead."""
    spread: Duration = 10
    """The longest random pause before each start and stop. Without a pause, every sample would
    begin at the same point between two of the kubelet's node status updates. Set it to the
    kubelet's nodeStatusUpdateFrequency."""
    thresholds: AttachThresholds = Field(default_factory=AttachThresholds)
    """The limits that the results must meet for the probe to pass."""

    @property
    def effective_sample_timeout(self) -> float:
        """sampleTimeout, raised to the longest threshold.

        Otherwise a sample could time out, and fail a threshold that it might still have met.
        """
        return max(self.sample_timeout, self.thresholds.longest)


class Phases(Model):
    schedule: Distribution | None = None
    """From pod creation until the scheduler has assigned a node."""
    detach_wait: Distribution | None = None
    """From scheduling until the VolumeAttachment is created. This includes waiting for another node
    to release the volume."""
    attach: Distribution | None = None
    """From the creation of the VolumeAttachment until the driver has attached the last volume."""
    node_status: Distribution | None = None
    """From the attach until the controller manager lists the volumes in the Node's
    status.volumesAttached."""
    kubelet_report: Distribution | None = None
    """From that listing until the kubelet adds the volumes to the Node's status.volumesInUse. The
    kubelet does so only in its periodic status update, every 10 s by default."""
    mount: Distribution | None = None
    """From the previous phase until the pod's first Pulling or Pulled Event. This covers staging,
    mounting and creating the pod sandbox, and is accurate to about 0.5 s."""
    start: Distribution | None = None
    """From the first Pulling or Pulled Event until the pod is Ready."""


class Iteration(Model):
    """One timed start. Its phases, with unattributedMs, add up to podReadyMs."""

    number: int
    """The iteration's number, from 1. Pods that start at the same time have the same number."""
    pod: str | None = None
    """The pod's name, or namespace/name for an observed pod."""
    node: str | None = None
    """The node that the pod was scheduled on."""
    from_node: str | None = None
    """With Failover, the node that had the volumes before."""
    pod_ready_ms: float | None = None
    """From pod creation to Ready. Absent if the start timed out."""
    phases_ms: dict[str, float] = Field(default_factory=dict)
    """The time in each phase, named as in results.phases."""
    unattributed_ms: float | None = None
    """Time that could not be assigned to one phase, because the end of a phase was never seen."""
    stuck_in: str | None = None
    """The phase in which the start timed out."""
    reused_attachment: bool | None = None
    """True if a volume was still attached to the node when the pod was created. The mount phase may
    then include a wait for the kubelet's next node status update."""
    detach_ms: float | None = None
    """From the previous pod stopping until that pod's volumes were detached."""
    recovery_ms: float | None = None
    """From the moment when the previous pod of this name stopped being Ready until this pod was
    Ready."""


class NodeResult(Model):
    name: str
    """The node's name."""
    kubelet_version: str | None = None
    """The version of the node's kubelet."""
    pod_ready: Distribution | None = None
    """From pod creation to Ready, on this node."""
    attach: Distribution | None = None
    """The attach phase on this node."""
    mount: Distribution | None = None
    """The mount phase on this node."""


class ClassResult(Model):
    name: str
    """The name of the StorageClass. For pods that use several classes, their names joined by +."""
    pod_ready: Distribution | None = None
    """From pod creation to Ready, with this class."""
    phases: Phases = Field(default_factory=Phases)
    """The time in each phase, for pods with this class."""


class IoResults(Model):
    """Synced writes, each timed from the start of the write to the end of its fdatasync."""

    writes: int
    """How many writes were timed, by all pods together."""
    p50_ms: float
    """The median of all writes. Each pod weighs the same, however many writes it made."""
    p99_ms: float
    """The 99th percentile of all writes, by nearest rank and with the same weights."""
    max_ms: float
    """The slowest write."""
    pod_p50: Distribution
    """Each pod's own median, as one sample."""
    pod_p99: Distribution
    """Each pod's own 99th percentile, as one sample."""


class AttachResults(Model):
    kubernetes_version: str
    """The version of the API server."""
    storage_class_name: str | None = None
    """The StorageClass that was measured. Absent if pods of every class were observed."""
    driver: str | None = None
    """The provisioner of the StorageClass."""
    driver_version: str | None = None
    """The driver's version, if a label or an annotation of its CSIDriver gives it."""
    volume_binding_mode: str | None = None
    """The volumeBindingMode of the StorageClass."""
    volumes: int | None = None
    """How many volumes each pod had. Absent for observed pods."""
    pod_ready: Distribution | None = None
    """From pod creation to Ready."""
    containers_started: Distribution | None = None
    """From pod creation until all containers are running. Unlike podReady, this leaves out
    readiness probes."""
    phases: Phases = Field(default_factory=Phases)
    """podReady, split into consecutive phases. A phase that does not apply is absent."""
    attach_queue: Distribution | None = None
    """The part of the attach phase before external-attacher called the driver."""
    ownership_change: Distribution | None = None
    """The part of the mount phase in which the kubelet changed the ownership of the files that
    spec.files asks for."""
    first_mount: Distribution | None = None
    """The mount phase of the warm-up, which includes formatting the volumes."""
    provision: Distribution | None = None
    """From the creation of each claim until it is Bound. With WaitForFirstConsumer, it starts when
    the scheduler has selected a node."""
    detach: Distribution | None = None
    """From a pod stopping to its volumes being detached."""
    driver_detach: Distribution | None = None
    """How long the driver took to detach each volume. The rest of detach is mostly the wait for the
    kubelet's next node status update."""
    recovery: Distribution | None = None
    """From the moment when an observed pod stops being Ready until a new pod of the same name is
    Ready."""
    io: IoResults | None = None
    """The synced writes that spec.io asks for."""
    retaken: int = 0
    """How many samples were taken again, because a watch disconnected or the operator stalled while
    they were timed."""
    discarded: int | None = None
    """How many observed starts were left out, because a watch disconnected, the operator stalled,
    or a slow pod ended before it was seen to be Ready."""
    abandoned: int | None = None
    """How many observed pods ended or were deleted before they were Ready, without having exceeded
    thresholds.podReadyP95."""
    api_requests: int = 0
    """How many API requests the measurement made. This includes watches, but not cleanup or status
    updates."""
    iterations: list[Iteration] = Field(default_factory=list)
    """The timed starts, in order. If there were more than 100, only the slowest 100 are listed."""
    omitted_iterations: int | None = None
    """How many faster starts were left out of iterations."""
    nodes: list[NodeResult] = Field(default_factory=list)
    """The results for each node on which pods started, slowest first. At most 50 are listed."""
    omitted_nodes: int | None = None
    """How many faster nodes were left out of nodes."""
    classes: list[ClassResult] = Field(default_factory=list)
    """The results of observed starts for each StorageClass, slowest first. At most 20 are
    listed."""
    omitted_classes: int | None = None
    """How many faster classes were left out of classes."""


class AttachStatus(TrialStatus[AttachResults]):
    pass


ATTACH_LATENCY_PROBE = Kind(
    name="AttachLatencyProbe",
    short_name="alp",
    description="Measures where the time goes between a pod with volumes being created and Ready.",
    spec=AttachSpec,
    status=AttachStatus,
)
