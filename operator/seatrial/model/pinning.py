"""The spec and status of CpuPinningAudit, which checks that pods run on their assigned CPUs."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from seatrial.model.base import Model, Rule, rules
from seatrial.model.codes.pinning import PinningCode
from seatrial.model.duration import Duration, at_least
from seatrial.model.fail_on import CodesOf
from seatrial.model.fields import DnsLabel, Labels
from seatrial.model.kind import Kind
from seatrial.model.selector import LabelSelector
from seatrial.model.status import Text
from seatrial.model.trial import TrialSpec, TrialStatus

DEFAULT_RUNTIME = ""
"""Stands for the default runtime among the names of RuntimeClasses."""

Ignorable = Literal[
    "NotPinned",
    "WrongCpus",
    "OnReservedCpus",
    "ExclusiveCpusShared",
    "SharedPoolNarrowed",
    "SplitCore",
    "SpansNumaNodes",
    "VcpuCollision",
    "TooFewVcpus",
    "SandboxHelperEscapes",
    "PolicyNotStatic",
    "NotEligible",
    "UnexpectedConfig",
    "KubeletStateInconsistent",
    "HostThreads",
    "MovableInterrupts",
    "IsolationMismatch",
    "CpuThrottled",
    "RemoteMemory",
    "MaskInherited",
]
_RuntimeName = Annotated[str, Field(max_length=253, pattern="^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$")]
_CpuCount = Annotated[int, Field(ge=1, le=512)]
_SPAN = "[0-9]{1,4}(-[0-9]{1,4})?"
_CPU_LIST = f"^{_SPAN}(,{_SPAN})*$"
_CpuList = Annotated[
    str,
    Field(max_length=256, pattern=_CPU_LIST),
    Rule(
        f"!self.matches('{_CPU_LIST}') || self.split(',').all(span,"
        " !span.contains('-') || int(span.split('-')[0]) <= int(span.split('-')[1]))",
        "each range must be ascending, as in 0-3,8",
    ),
]
_Folder = Annotated[
    str,
    Field(max_length=256, pattern="^(/[^/]+)+/?$"),
    Rule("!self.matches('/[.][.](/|$)')", "must not contain .."),
]


class Probes(Model):
    enabled: bool = True
    """Whether to start probe pods. If false, only the workloads that already run are checked."""
    runtime_class_names: list[_RuntimeName] = Field(
        default=[DEFAULT_RUNTIME],
        min_length=1,
        max_length=8,
        json_schema_extra={"x-kubernetes-list-type": "set"},
    )
    """The RuntimeClasses to probe. The empty string stands for the default runtime."""
    cpus: Annotated[list[_CpuCount], Field(min_length=1, max_length=8)] | None = None
    """The sizes of the pinned probes. For each entry and each runtime, one pod asks for that many
    exclusive CPUs. The default is one pod that asks for one whole core, however many CPUs that is
    on each node."""
    shared: bool = True
    """Also start one BestEffort pod per runtime, to check that it runs on exactly the shared pool:
    the CPUs that no container has exclusively."""


class Workloads(Model):
    enabled: bool = True
    """Whether to check the pods that already run. If false, only the probes are checked, and the
    audit lists no pods outside the namespace seatrial-audit."""
    namespaces: Annotated[list[DnsLabel], Field(min_length=1, max_length=256)] | None = None
    """Check only the pods in these namespaces. The default is all namespaces."""
    selector: LabelSelector | None = None
    """Check only the pods that match this label selector. A container of theirs that looks pinned
    but is not then fails the audit."""


class Expectation(Model):
    policy: Literal["static", "none"] | None = None
    """The cpuManagerPolicy that the kubelet should have."""
    reserved_cpus: _CpuList | None = None
    """The CPUs that the kubelet should reserve, and so never assign exclusively, as a list such as
    0-1,8."""
    options: Annotated[dict[str, Literal["true", "false"]], Field(max_length=16)] | None = None
    """Entries that the kubelet's cpuManagerPolicyOptions should have. Options that are not listed
    here may be on or off."""


class PinningThresholds(Model):
    model_config = rules(
        Rule(
            "!has(self.failOn) || !has(self.ignore)"
            " || self.failOn.all(code, !(code in self.ignore))",
            "must not have a code that is also in ignore",
            ".failOn",
        )
    )

    whole_cores: bool = False
    """Fail if a container's exclusive CPUs cover only part of a physical core. This makes the
    finding SplitCore an Error."""
    single_numa_node: bool = False
    """Fail if a container's exclusive CPUs are on more than one NUMA node. This makes the finding
    SpansNumaNodes an Error."""
    ignore: list[Ignorable] = Field(default_factory=list, max_length=32)
    """Codes of findings that are reported as Info, and do not fail the audit."""
    fail_on: Annotated[list[str], CodesOf(PinningCode)] | None = None
    """Codes of findings that fail the run whatever their usual severity, such as SplitCore."""


class PinningSpec(TrialSpec):
    model_config = rules(
        Rule(
            "!has(self.probes) || self.probes.enabled"
            " || !has(self.workloads) || self.workloads.enabled || has(self.expect)",
            "with neither probes nor workloads nor expect there is nothing to audit",
            ".probes.enabled",
        )
    )

    node_selector: Labels = Field(default={"kubernetes.io/os": "linux"})
    """Labels of the nodes to audit. Tainted and cordoned nodes are audited too."""
    exclude_nodes: LabelSelector | None = None
    """Nodes to leave out, although nodeSelector matches them."""
    parallelism: int = Field(default=20, ge=1, le=100)
    """How many nodes are audited at a time."""
    probes: Probes = Field(default_factory=Probes)
    """The test pods that the audit starts on each node. They take turns if the node has too few
    free CPUs for all of them."""
    workloads: Workloads = Field(default_factory=Workloads)
    """Which of the pods that already run are checked. The audit never changes them."""
    expect: Expectation | None = None
    """The kubelet settings that the selected nodes should have. A node that differs gets the
    finding UnexpectedConfig."""
    kubelet_root: _Folder | None = None
    """The kubelet's root directory on the nodes. The default is each kubelet's --root-dir, or
    /var/lib/kubelet."""
    reconcile_period: Annotated[Duration, at_least("1s")] | None = None
    """How long the kubelet may need to correct a container's CPUs. The audit looks again after
    twice this time, and reports a mismatch only if it is still there. The default, and the minimum,
    is each kubelet's cpuManagerReconcilePeriod; 10s is assumed where that cannot be read."""
    thresholds: PinningThresholds = Field(default_factory=PinningThresholds)
    """Which findings fail the audit."""


class Verdict(StrEnum):
    # The order matters: results are sorted by it, worst first.
    FAILED = "Failed"
    INCONCLUSIVE = "Inconclusive"
    PASSED = "Passed"
    SKIPPED = "Skipped"

    @classmethod
    def _missing_(cls, value: object) -> "Verdict":
        """A later release's verdict, as after a rollback, is neither a pass nor a failure."""
        return cls.INCONCLUSIVE


class Tally(Model):
    total: int = 0
    """How many there are in all."""
    passed: int = 0
    """How many were checked and had no errors, other than those in spec.thresholds.ignore."""
    failed: int = 0
    """How many had a finding of severity Error."""
    inconclusive: int = 0
    """How many could not be checked, wholly or in part."""
    skipped: int = 0
    """How many had nothing to check, such as nodes without the static policy when PolicyNotStatic
    is ignored."""


class Totals(Model):
    nodes: Tally
    """The nodes that were selected."""
    probes: Tally
    """The probe pods on those nodes."""
    workloads: Tally
    """The selected running containers on those nodes. A pod in a sandbox, such as a Kata virtual
    machine, counts as one."""


class Placement(Model):
    pod: str
    """The pod's name."""
    runtime_class_name: str | None = None
    """The pod's RuntimeClass. Absent for the default runtime."""
    verdict: Verdict
    """Passed, Failed or Inconclusive."""
    exclusive_cpus: str | None = None
    """The CPUs that the kubelet assigned to it exclusively, as a list such as 2-3,8."""
    kubelet_cpus: str | None = None
    """The CPUs on which it should run, according to the kubelet: its exclusive CPUs, or else the
    shared pool."""
    kernel_cpus: str | None = None
    """The CPUs on which the kernel lets any of its threads run."""
    threads: int | None = None
    """How many threads were checked."""
    sandbox: Text | None = None
    """The hypervisor or sandbox kernel that it runs in, such as QEMU or gVisor. The audit checked
    that program's threads on the host."""
    vcpus: int | None = None
    """How many vCPU threads the hypervisor has."""
    codes: list[str] = Field(default_factory=list)
    """The codes of its findings."""


class ProbeResult(Placement):
    requested_cpus: int | None = None
    """How many exclusive CPUs the probe asked for. Absent for a BestEffort probe."""
    guest_cpus: Text | None = None
    """The CPUs that the probe saw from inside its container when it started. They do not affect the
    verdict, because a sandbox numbers its CPUs from 0 wherever it runs on the host."""


class WorkloadResult(Placement):
    namespace: str
    """The pod's namespace."""
    container: str | None = None
    """The container's name. Absent if the whole pod runs in one sandbox."""


class CpuGroup(Model):
    socket: int
    """The socket's number."""
    numa_node: int
    """The NUMA node's number."""
    cores: str
    """The CPUs of each core, with spaces between cores. For example, 0,6 1,7 is two cores with two
    CPUs each."""


class KubeletSetup(Model):
    kubelet_version: Text | None = None
    """The kubelet's version."""
    container_runtime: Text | None = None
    """The name and version of the container runtime."""
    policy: Text | None = None
    """The kubelet's cpuManagerPolicy."""
    reserved_cpus: str | None = None
    """The CPUs that the kubelet reserves, and so never assigns exclusively. Absent if they could
    not be determined."""
    options: list[Text] | None = None
    """The cpuManagerPolicyOptions that are on. Absent if the kubelet's configuration could not be
    read."""
    topology_policy: Text | None = None
    """The kubelet's topologyManagerPolicy. Absent if its configuration could not be read."""


class NodeResult(KubeletSetup):
    name: str
    """The node's name."""
    verdict: Verdict
    """The worst verdict of the node itself, its probes and its workloads."""
    online_cpus: str | None = None
    """The CPUs that are online on the node."""
    shared_pool: str | None = None
    """The CPUs shared by all containers without exclusive CPUs, at the time when the probes ran."""
    topology: list[CpuGroup] = Field(default_factory=list)
    """The node's cores, by socket and NUMA node. Listed only for nodes with the static policy."""
    codes: list[str] = Field(default_factory=list)
    """The codes of the findings about the node itself."""
    probes: list[ProbeResult] = Field(default_factory=list)
    """The result of each probe on the node."""
    workloads: list[WorkloadResult] = Field(default_factory=list)
    """The node's workloads that have findings, exclusive CPUs or a sandbox, worst first."""
    omitted_workloads: int | None = None
    """How many such workloads were left out of the list to keep the status small."""


class RuntimeClassResult(Model):
    name: str | None = None
    """The RuntimeClass. Absent for the default runtime."""
    verdict: Verdict
    """The worst verdict of the runtime's probes and workloads. A probed runtime is Inconclusive at
    best if a node that may have the static policy could not be probed."""
    probes: Tally
    """The verdicts of the runtime's probes, on all nodes."""
    workloads: Tally
    """The verdicts of the runtime's workloads, on all nodes."""


class ConfigurationResult(KubeletSetup):
    verdict: Verdict
    """The worst verdict of the nodes that have these versions and settings."""
    nodes: Tally
    """The nodes that have these versions and settings."""


class PinningResults(Model):
    kubernetes_version: str | None = None
    """The version of the API server."""
    totals: Totals
    """Exact counts, which include the entries that the lists leave out."""
    runtime_classes: list[RuntimeClassResult] = Field(default_factory=list)
    """A verdict for each runtime, worst first."""
    omitted_runtime_classes: int | None = None
    """How many were left out of runtimeClasses."""
    configurations: list[ConfigurationResult] = Field(default_factory=list)
    """A verdict for each combination of versions and settings, worst first."""
    omitted_configurations: int | None = None
    """How many were left out of configurations."""
    nodes: list[NodeResult] = Field(default_factory=list)
    """The result of each node, worst first. Nodes are left out once the status reaches its size
    limit."""
    omitted_nodes: int | None = None
    """How many nodes were left out of nodes."""


class PinningStatus(TrialStatus[PinningResults]):
    pass


CPU_PINNING_AUDIT = Kind(
    name="CpuPinningAudit",
    short_name="cpa",
    description="Compares the CPUs that kubelets assign with those that the kernel allows.",
    spec=PinningSpec,
    status=PinningStatus,
    namespaced=False,
)
