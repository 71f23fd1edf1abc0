"""The codes, messages and remedies of a CpuPinningAudit's findings."""

from seatrial.model.codes.pinning import PinningCode
from seatrial.model.cpusets import describe_cpus
from seatrial.model.status import Finding
from seatrial.model.verdict import error, info, warning
from seatrial.pinning.facts import Node, Obstacle, Probe
from seatrial.pinning.judging.expectations import KNOWN_OPTIONS, SettingComparison
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.targets import Target
from seatrial.pinning.judging.wording import short_list

UNFINISHED = Obstacle(
    "The run ended before the check.", "Fix what ended the run, and run it again."
)
ENDED = Obstacle(
    "Its pod ended before the check.", "Look for the cause in the Events of seatrial-audit."
)
DRA_DRIVER = Obstacle(
    "Its CPUs are assigned by the DRA CPU driver and not by the kubelet, and Seatrial cannot read"
    " that driver's assignments.",
    "Leave the node out with spec.excludeNodes, or ignore PolicyNotStatic to have it skipped.",
)
_RETAKE = (
    "Take it with this release, and check that no security module hides /proc or /sys. The memory"
    " of a Kata pod can be read only with sandbox_cgroup_only."
)
_TO_PIN = (
    "To pin it, ask for whole CPUs, give every container of the pod limits equal to its requests,"
    " and set no pod-level resources."
)
RESET_STATE = (
    "The fault is the kubelet's, and not the runtime's. Keep its log, drain the node, stop the"
    " kubelet, delete cpu_manager_state, and start the kubelet again."
)
NO_STATE = Obstacle(
    "The kubelet's cpu_manager_state was not found.",
    "Take the snapshot on a node, as root. If the kubelet's root has moved, give --kubelet-root.",
)
RESERVED_UNKNOWN = Obstacle(
    "Neither the kubelet's PodResources socket nor its configuration gave the reserved CPUs, so"
    " Seatrial cannot tell whether a pinned pod runs on them.",
    "Check that no security module keeps the agent from pod-resources/kubelet.sock. For a saved"
    " snapshot, give --reserved-cpus.",
)
UNCHECKABLE = {
    Mismatch.UNSEEN: Obstacle(
        "Its threads are not visible on the host: its runtime is suspected to be a sandbox that"
        " Seatrial does not know.",
        "Leave that runtime out of the audit. If it is no sandbox, check that no security module"
        " hides processes from the agent.",
    ),
    Mismatch.CPUSET_UNREAD: Obstacle(
        "Its threads cannot run on some of its CPUs. Its cgroup's cpuset could not be read, so"
        " Seatrial cannot tell whether the application chose that or the runtime did.",
        "Check that the cpuset controller is on, and that no security module hides /sys/fs/cgroup"
        " from the agent.",
    ),
    Mismatch.VCPUS_UNNAMED: Obstacle(
        "Its hypervisor does not name its vCPU threads, so they cannot be counted or told apart.",
        "Use QEMU 11 or later, or start it with -name debug-threads=on, as Kata's Go runtime does"
        " if its hypervisor section has enable_debug.",
    ),
}

_RUNTIME_REMEDY = (
    "Check that the runtime applies the container's cpuset, and that nothing else on the node,"
    " such as an NRI plugin or a tuning daemon, rewrites it."
)
_KUBELET_REMEDY = "Read the CPU manager's lines in the kubelet's log, and recreate the pod."
_FAULTS = {
    Mismatch.NOTHING_ASSIGNED: (PinningCode.NOT_PINNED, _KUBELET_REMEDY),
    Mismatch.WRONG_NUMBER_ASSIGNED: (PinningCode.WRONG_CPUS, _KUBELET_REMEDY),
    Mismatch.RESERVED_ASSIGNED: (
        PinningCode.ON_RESERVED_CPUS,
        "Reserve whole cores in reservedSystemCPUs, and recreate the pod.",
    ),
    Mismatch.ASSIGNED_TWICE: (PinningCode.EXCLUSIVE_CPUS_SHARED, RESET_STATE),
    Mismatch.WIDER: (PinningCode.NOT_PINNED, _RUNTIME_REMEDY),
    Mismatch.ELSEWHERE: (PinningCode.WRONG_CPUS, _RUNTIME_REMEDY),
    Mismatch.ON_RESERVED: (PinningCode.ON_RESERVED_CPUS, _RUNTIME_REMEDY),
    Mismatch.ON_CPUS_OF_OTHERS: (PinningCode.EXCLUSIVE_CPUS_SHARED, _RUNTIME_REMEDY),
    Mismatch.NARROWER_THAN_POOL: (PinningCode.SHARED_POOL_NARROWED, _RUNTIME_REMEDY),
    Mismatch.SPLIT_CORE: (
        PinningCode.SPLIT_CORE,
        "Ask for whole cores, reserve whole cores, and set the policy option full-pcpus-only.",
    ),
    Mismatch.SPANS_NUMA_NODES: (
        PinningCode.SPANS_NUMA_NODES,
        "Ask for no more than a NUMA node has, and set topologyManagerPolicy to single-numa-node.",
    ),
    Mismatch.VCPU_COLLISION: (
        PinningCode.VCPU_COLLISION,
        "Give the pod as many exclusive CPUs as it has vCPUs, or turn vCPU pinning off.",
    ),
    Mismatch.TOO_FEW_VCPUS: (
        PinningCode.TOO_FEW_VCPUS,
        "Check how the runtime chooses the number of vCPUs. It cannot use the CPU quota for that,"
        " because a pinned container has none.",
    ),
    Mismatch.HELPER_ESCAPES: (
        PinningCode.SANDBOX_HELPER_ESCAPES,
        "Keep the helpers in the pod's cgroup. In Kata, set sandbox_cgroup_only to true.",
    ),
    Mismatch.MASK_INHERITED: (
        PinningCode.MASK_INHERITED,
        "Confine the runtime with a cpuset, such as systemd's AllowedCPUs=, and not with"
        " CPUAffinity=, or upgrade it to a release that resets the mask. Then recreate the pod.",
    ),
    Mismatch.THROTTLED: (
        PinningCode.CPU_THROTTLED,
        "From Kubernetes 1.33, the kubelet sets no quota on a new pinned pod, unless the feature"
        " gate DisableCPUQuotaWithExclusiveCPUs is off. Recreate the pod on such a kubelet, or set"
        " cpuCFSQuota to false.",
    ),
    Mismatch.MEMORY_ELSEWHERE: (
        PinningCode.REMOTE_MEMORY,
        "Set memoryManagerPolicy to Static and topologyManagerPolicy to single-numa-node, and"
        " recreate the pod. If the application places its own memory, check its NUMA settings.",
    ),
    Mismatch.MEMORY_BOUND_ELSEWHERE: (
        PinningCode.REMOTE_MEMORY,
        "Set topologyManagerPolicy to single-numa-node, so that the kubelet takes CPUs and memory"
        " from the same node, and recreate the pod.",
    ),
}
_DEFAULT_MESSAGE = "The kubelet gave {who} {promise}; the kernel lets it run on {actual}. {detail}"
_MESSAGES = {
    Mismatch.SPLIT_CORE: "The kubelet gave {who} {actual}; whole cores are {expected}. {detail}",
    Mismatch.SPANS_NUMA_NODES: "The kubelet gave {who} {actual}, which are on more than one NUMA"
    " node: {detail}.",
    Mismatch.VCPU_COLLISION: "Although {who} has {expected}, several vCPUs are pinned to the same"
    " CPU. {detail}",
    Mismatch.MASK_INHERITED: "All threads of {who} are limited to {actual}, by a mask that is"
    " suspected to be inherited and not chosen. {detail}.",
    Mismatch.THROTTLED: "Although {who} has {expected}, {detail}.",
    **dict.fromkeys(
        (Mismatch.MEMORY_ELSEWHERE, Mismatch.MEMORY_BOUND_ELSEWHERE),
        "The kubelet gave {who} {expected} {detail}.",
    ),
}


def describe_probe(probe: Probe) -> str:
    kind = f"{probe.cpus}-CPU" if probe.cpus else "BestEffort"
    runtime = f"runtime {probe.runtime_class}" if probe.runtime_class else "the default runtime"
    return f"the {kind} probe of {runtime}"


def fault_finding(node: Node, who: str, target: Target, fault: Fault) -> Finding:
    code, remedy = _FAULTS[fault.mismatch]
    expected = describe_cpus(fault.expected)
    pool = "its own and the shared pool" if target.exclusive_cpus else "the shared pool"
    message = _MESSAGES.get(fault.mismatch, _DEFAULT_MESSAGE).format(
        who=who,
        expected=expected,
        promise=expected if target.is_exclusive else f"{pool}, {expected}",
        actual=describe_cpus(fault.actual),
        detail=fault.detail,
    )
    if target.sandbox == "gVisor" and remedy == _RUNTIME_REMEDY:
        remedy = (
            "gVisor runs the whole pod in one sandbox, and does not apply its containers' cpusets"
            " to that. Use another runtime on nodes with pinned pods."
        )
    if target.ephemeral:
        remedy = "End the ephemeral container. The kubelet never moves one off a pinned CPU."
    return error(code, subject_of(node), message, remedy)


def unsettled(suspicion: Finding) -> Obstacle:
    """The reason for a fault that was seen, but that no later observation could confirm."""
    return Obstacle(
        f"{suspicion.code} is suspected, but Seatrial could not confirm that it outlasts the"
        f" kubelet's reconcile period. {suspicion.message}",
        "Check again while no pinned pods are starting or stopping on the node.",
    )


def policy_not_static(node: Node, policy: str) -> Finding:
    otherwise = (
        "give --ignore PolicyNotStatic"
        if node.from_saved_snapshot
        else "leave the node out with spec.excludeNodes, or add PolicyNotStatic to"
        " spec.thresholds.ignore"
    )
    return error(
        PinningCode.POLICY_NOT_STATIC,
        subject_of(node),
        f"The CPU manager policy of {node.name} is {policy}, so its kubelet assigns no exclusive"
        " CPUs.",
        f"Set cpuManagerPolicy to static there, or {otherwise}.",
    )


def unexpected_config(node: Node, differences: list[SettingComparison]) -> Finding:
    parts = (f"{each.setting} is {each.actual}, not {each.expected}" for each in differences)
    return error(
        PinningCode.UNEXPECTED_CONFIG,
        subject_of(node),
        f"On {node.name}, {'; '.join(parts)}.",
        "Correct the kubelet's configuration and restart it, or correct spec.expect.",
    )


def unknown_options(names: list[str]) -> Finding:
    return warning(
        PinningCode.UNKNOWN_OPTION,
        "spec.expect.options",
        f"Seatrial knows no policy option named {short_list(names)}, and saw none on any kubelet.",
        f"Check the spelling. The known options are {', '.join(KNOWN_OPTIONS)}.",
    )


def settings_unknown(unknown: list[SettingComparison]) -> Obstacle:
    return Obstacle(
        f"Its {', '.join(each.setting for each in unknown)} could not be read: the kubelet is"
        " built into another program, or its configuration file is unreadable or has changed"
        " since it started.",
        "Restart the kubelet if its configuration has changed, or remove that setting from"
        " spec.expect.",
    )


def not_in_snapshot(code: str) -> Obstacle:
    return Obstacle(f"failOn lists {code}, but the snapshot lacks what that check needs.", _RETAKE)


def checks_left_out(node: Node, codes: list[str]) -> Finding:
    message = f"The snapshot of {node.name} lacks the data to check for {', '.join(codes)}."
    return info(PinningCode.UNVERIFIABLE, subject_of(node), message, _RETAKE)


def changed_probe(node: Node, probe: Probe) -> Finding:
    return warning(
        PinningCode.NOT_ELIGIBLE,
        subject_of(node),
        f"On {node.name}, admission changed {describe_probe(probe)}: {probe.ineligible}.",
        "Exempt the namespace seatrial-audit from the webhook or policy that changes its pods.",
    )


def not_eligible(node: Node, target: Target, reason: str, *, named: bool) -> Finding:
    """`named` is true if the audit's selector asks for this application in particular."""
    return (error if named else warning)(
        PinningCode.NOT_ELIGIBLE,
        subject_of(node),
        f"Although it looks pinned, {target.name} has the shared pool,"
        f" {describe_cpus(target.kubelet_cpus)}: {reason}.",
        _TO_PIN,
    )


def nothing_pinned(node: Node, target: Target, reason: str) -> Finding:
    message = f"The selector names {target.name}, but nothing in its pod is pinned: {reason}."
    return warning(PinningCode.NOT_ELIGIBLE, subject_of(node), message, _TO_PIN)


def on_ordinary_node(node: Node, target: Target) -> Finding:
    return error(
        PinningCode.NOT_ELIGIBLE,
        subject_of(node),
        f"Although it looks pinned, {target.name} runs on {node.name}, whose kubelet does not have"
        " the static CPU policy.",
        "Give its pods a nodeSelector for the nodes that have that policy.",
    )


def unverifiable(node: Node, obstacle: Obstacle, who: str | None = None) -> Finding:
    what = f"On {node.name}, {who}" if who else f"The node {node.name}"
    message = f"{what} could not be checked. {obstacle.message.rstrip('. ')}."
    return warning(PinningCode.UNVERIFIABLE, subject_of(node), message, obstacle.remedy)


def no_matching_workloads(namespaces: list[str], *, by_selector: bool) -> Finding:
    what = "that matches the selector " if by_selector else ""
    where = f"in {short_list(namespaces)} " if namespaces else ""
    return warning(
        PinningCode.NO_MATCHING_WORKLOADS,
        "spec.workloads",
        f"No pod {where}{what}runs on the audited nodes.",
        "Correct spec.workloads, or select the nodes on which those pods run.",
    )


def nothing_checked() -> Finding:
    return warning(
        PinningCode.UNVERIFIABLE,
        "spec",
        "Nothing was checked: no node with the static CPU policy had a probe or a selected pod.",
        "Select nodes that have that policy, and pods that run on them.",
    )


def nothing_in_snapshot(node: Node) -> Finding:
    return warning(
        PinningCode.UNVERIFIABLE,
        subject_of(node),
        "Nothing was checked: the snapshot has no running container under the static CPU policy.",
        "Take it as root, in the host's PID namespace, on a node with that policy and with pods.",
    )


def subject_of(node: Node) -> str:
    return f"Node/{node.name}"
