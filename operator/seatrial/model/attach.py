"""AttachLatencyProbe."""

from typing import Annotated, Literal

from pydantic import Field

from seatrial.model.base import Model, Rule, rules
from seatrial.model.duration import Duration, PositiveDuration, at_least, in_cel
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

    @property
    def longest(self) -> float:
        return max(self.pod_ready_p95, self.attach_p95 or 0, self.detach_p95 or 0)


class Observe(Model):
    window: Annotated[Duration, at_least("1s")] = 600
    """How long each run looks for new pods. It then waits for those that are still starting."""
    selector: LabelSelector | None = None
    """Which pods to time. The default is every pod with a claim."""
    namespaces: Annotated[list[DnsLabel], Field(min_length=1, max_length=50)] | None = None
    """Where. The default is the probe's own; any other needs seatrial grant --observe."""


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
            "creates nothing, so it takes no placement, concurrency, files or fsGroup",
            ".observe",
        ),
        Rule(
            "!has(self.observe) || !has(self.thresholds.detachP95)",
            "times starts, so it takes no thresholds.detachP95",
            ".observe",
        ),
        Rule(
            f"!has(self.observe) || {in_cel('self.observe.window')} < {in_cel('self.timeout')}",
            "must be shorter than spec.timeout",
            ".observe.window",
        ),
    )

    storage_class_name: ObjectName | None = None
    """The class of the volumes. The default is the cluster's default class. With observe, only
    pods with a claim of this class are timed."""
    allow_retain: bool = False
    """Accept a class that retains volumes, although each run then leaves its disks behind."""
    volumes: int = Field(default=1, ge=1, le=64)
    """Volumes per pod."""
    size: Quantity = "1Gi"
    """The size of each volume."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"] = "ReadWriteOnce"
    """The access mode of each volume."""
    volume_mode: Literal["Filesystem", "Block"] = "Filesystem"
    """Whether each volume is mounted, or given to the pod as a device."""
    iterations: int = Field(default=10, ge=1, le=1000)
    """Timed starts, after one warm-up that provisions the volumes and pulls the image. EveryNode
    shares them evenly among the nodes, rounding up."""
    placement: Literal["SameNode", "Failover", "EveryNode"] = "SameNode"
    """SameNode waits for a full detach between starts. Failover starts on another node as soon as
    the pod is gone. EveryNode visits each eligible node."""
    concurrency: int = Field(default=1, ge=1, le=100)
    """Pods that start together, each with its own volumes."""
    files: Annotated[int, Field(ge=1, le=5_000_000)] | None = None
    """Fill each volume with this many empty files, to measure a change of their ownership."""
    fs_group: Annotated[int, Field(ge=0, le=2**31 - 1)] | None = None
    """The pods' fsGroup. Without it they use 65532, and only the warm-up changes ownership."""
    fs_group_change_policy: Literal["Always", "OnRootMismatch"] | None = None
    """As in a pod. The default is Always if fsGroup is set."""
    observe: Observe | None = None
    """Create nothing, and time the starts of real workloads."""
    sample_timeout: Annotated[Duration, at_least("1s")] = 600
    """How long one start or detach may take before it counts as never ending. A threshold that is
    longer takes its place."""
    spread: Duration = 10
    """The longest random pause before each start and stop, so that samples do not lock onto the
    kubelet's status tick. Set it to that tick."""
    thresholds: AttachThresholds = Field(default_factory=AttachThresholds)
    """What must hold for a pass."""

    @property
    def patience(self) -> float:
        """Never less than a threshold, or a sample that timed out might have been fast enough."""
        return max(self.sample_timeout, self.thresholds.longest)


class Phases(Model):
    schedule: Distribution | None = None
    """Until the pod has a node."""
    detach_wait: Distribution | None = None
    """Until the attachment is asked for, which waits for any other node to release the volume."""
    attach: Distribution | None = None
    """Until the driver has attached the last volume."""
    node_status: Distribution | None = None
    """Until the controller manager lists the volumes in the node's status."""
    kubelet_report: Distribution | None = None
    """Until the kubelet reports the volumes in use, which it does only on its status tick."""
    mount: Distribution | None = None
    """Until the first image event: staging, mounting and the sandbox. Good to about 0.5 s."""
    start: Distribution | None = None
    """Until the pod is Ready."""


class Iteration(Model):
    """One timed start. Its phases, with unattributedMs, add up to podReadyMs."""

    number: int
    """Counts from 1. Pods that start together share it."""
    pod: str | None = None
    """The pod's name; for an observed one, after its namespace."""
    node: str | None = None
    """The node that the pod was given."""
    from_node: str | None = None
    """With Failover, the node that had the volumes before."""
    pod_ready_ms: float | None = None
    """From pod creation to Ready. Absent if the start timed out."""
    phases_ms: dict[str, float] = Field(default_factory=dict)
    """The time in each phase, named as in results.phases."""
    unattributed_ms: float | None = None
    """Time that belongs to no single phase, because a milestone was never seen."""
    stuck_in: str | None = None
    """The phase in which the start timed out."""
    reused_attachment: bool | None = None
    """True if a volume was still attached. Its mount may then include a wait for the tick."""
    detach_ms: float | None = None
    """From the pod before it stopping to that pod's volumes being detached."""
    recovery_ms: float | None = None
    """From the pod that it replaces no longer being Ready to this one being Ready."""


class NodeResult(Model):
    name: str
    """The node's name."""
    kubelet_version: str | None = None
    """The version of its kubelet."""
    pod_ready: Distribution | None = None
    """From pod creation to Ready, on this node."""
    attach: Distribution | None = None
    """The attach phase on this node."""
    mount: Distribution | None = None
    """The mount phase on this node."""


class ClassResult(Model):
    name: str
    """The storage class. For pods that use several, their names joined by +."""
    pod_ready: Distribution | None = None
    """From pod creation to Ready, with this class."""
    phases: Phases = Field(default_factory=Phases)
    """Its phases."""


class AttachResults(Model):
    kubernetes_version: str
    """The version of the API server."""
    storage_class_name: str | None = None
    """The class that was measured. Absent if every class was observed."""
    driver: str | None = None
    """The class's provisioner."""
    volume_binding_mode: str | None = None
    """The class's binding mode."""
    volumes: int | None = None
    """Volumes per pod. Absent for observed pods."""
    pod_ready: Distribution | None = None
    """From pod creation to Ready."""
    containers_started: Distribution | None = None
    """From pod creation until all containers run, which leaves out readiness probes."""
    phases: Phases = Field(default_factory=Phases)
    """podReady, split at watched milestones. A phase that does not apply is absent."""
    attach_queue: Distribution | None = None
    """The part of the attach phase before the attacher called the driver."""
    ownership_change: Distribution | None = None
    """The part of the mount phase in which the kubelet changed the owner of spec.files."""
    first_mount: Distribution | None = None
    """The warm-up's mount phase, which includes formatting."""
    provision: Distribution | None = None
    """From each claim being ready to provision until it is bound."""
    detach: Distribution | None = None
    """From a pod stopping to its volumes being detached."""
    driver_detach: Distribution | None = None
    """The part of a detach that is the driver's, for each volume; the rest is mostly the tick."""
    recovery: Distribution | None = None
    """From an observed pod no longer being Ready to one of the same name being Ready."""
    retaken: int = 0
    """Samples that were taken again because a watch broke or the operator stalled meanwhile."""
    discarded: int | None = None
    """Observed starts that are left out for those reasons, or that were slow and ended untimed."""
    abandoned: int | None = None
    """Observed pods that ended or were deleted before they were Ready, within the thresholds."""
    api_requests: int = 0
    """Requests that the measurement made, watches included; not cleanup or status updates."""
    iterations: list[Iteration] = Field(default_factory=list)
    """The timed starts in order; the slowest 100 if there were more."""
    omitted_iterations: int | None = None
    """How many faster starts were left out of iterations."""
    nodes: list[NodeResult] = Field(default_factory=list)
    """The nodes on which pods started, slowest first; 50 at most."""
    omitted_nodes: int | None = None
    """How many faster nodes were left out of nodes."""
    classes: list[ClassResult] = Field(default_factory=list)
    """Observed starts by storage class, slowest first; 20 at most."""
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
