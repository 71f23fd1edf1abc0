"""The finding codes of CpuPinningAudit."""

from seatrial.model.codes import Code


class PinningCode(Code):
    """A finding about a pod shows the expected and the actual CPUs. Workloads of one node with the
    same fault share one finding. `thresholds.ignore` turns any code up to `NotEligible` into Info,
    and the codes after it cannot be ignored. What would end another trial, such as
    `PodNotStarted`, makes only that node or probe `Unverifiable`.
    """

    NOT_PINNED = "NotPinned"
    """A pinned container may run on its CPUs and on others too, or it is eligible and the kubelet
    gave it none.

    Effect: Failed.
    Remedy: Check that the runtime applies the cpuset, and that no NRI plugin or tuning daemon
    rewrites it. If the kubelet erred, read its CPU manager's log and recreate the pod.
    """

    WRONG_CPUS = "WrongCpus"
    """It runs elsewhere, cannot use all of its CPUs, or was given another number of them. Or a
    shared container may run on CPUs that the kubelet gives to nobody.

    Effect: Failed.
    Remedy: As for `NotPinned`.
    """

    ON_RESERVED_CPUS = "OnReservedCpus"
    """A pinned container was given reserved CPUs, or may run on them. For a shared container, only
    under `strict-cpu-reservation`.

    Effect: Failed.
    Remedy: If it was given them, reserve whole cores in `reservedSystemCPUs` and recreate the pod.
    Otherwise check the runtime.
    """

    EXCLUSIVE_CPUS_SHARED = "ExclusiveCpusShared"
    """A container may run on CPUs promised to another, or two pinned ones have strayed to the same
    CPUs.

    Effect: Failed; a Warning for an ephemeral container.
    Remedy: Check the intruder's runtime. End an ephemeral container, which the kubelet never
    moves.
    """

    SHARED_POOL_NARROWED = "SharedPoolNarrowed"
    """A shared container cannot use the whole pool.

    Effect: Failed.
    Remedy: Check the runtime, as for `NotPinned`.
    """

    SPLIT_CORE = "SplitCore"
    """A pinned container has part of a core. That is taken as intended under
    `distribute-cpus-across-cores`.

    Effect: Warning; Failed under `wholeCores` or `full-pcpus-only`.
    Remedy: Ask for whole cores, reserve whole cores, and set `full-pcpus-only`.
    """

    SPANS_NUMA_NODES = "SpansNumaNodes"
    """Its CPUs are on several NUMA nodes. That is taken as intended under
    `distribute-cpus-across-numa`, and within a socket under `align-by-socket`.

    Effect: Warning; Failed under `singleNumaNode` or the topology policy `single-numa-node`.
    Remedy: Ask for no more than a NUMA node has, and set that topology policy.
    """

    VCPU_COLLISION = "VcpuCollision"
    """Two vCPUs, of one pod or of two, are pinned to the same CPU. It is checked under any policy.

    Effect: Failed.
    Remedy: Give the pod as many exclusive CPUs as it has vCPUs, or turn vCPU pinning off.
    """

    TOO_FEW_VCPUS = "TooFewVcpus"
    """A sandbox has fewer vCPUs than exclusive CPUs.

    Effect: Failed.
    Remedy: Check how the runtime sizes its machine: a pinned container has no CPU quota to go by.
    """

    SANDBOX_HELPER_ESCAPES = "SandboxHelperEscapes"
    """A hypervisor's other threads or helpers may run outside the pod's CPUs.

    Effect: Failed.
    Remedy: In Kata, set `sandbox_cgroup_only` to true.
    """

    POLICY_NOT_STATIC = "PolicyNotStatic"
    """The kubelet promises no pod exclusive CPUs. It is not reported under `expect.policy: none`.

    Effect: Failed.
    Remedy: Set `cpuManagerPolicy: static`. On a mixed cluster, use `excludeNodes` or ignore this
    code.
    """

    UNEXPECTED_CONFIG = "UnexpectedConfig"
    """The node differs from `expect`.

    Effect: Failed.
    Remedy: Correct the kubelet's configuration and restart it, or correct `expect`.
    """

    NOT_ELIGIBLE = "NotEligible"
    """A container [looks pinned](cpu-pinning-audit.md#what-is-judged) and is not. It says why: the
    container and resource that spoil its QoS class, a fractional request, pod-level resources, or
    a resize that is not in force.

    Effect: Warning. Inconclusive, even if ignored, for a probe that admission changed.
    Remedy: Ask for whole CPUs, with limits equal to requests in every container. For a probe,
    exempt `seatrial-audit` from the webhook.
    """

    AUDIT_DISABLED = "AuditDisabled"
    """Seatrial is [installed](install.md) with the audit turned off.

    Effect: Held up.
    Remedy: Set the chart's `audit.enabled`, or run the operator without `--no-audit`.
    """

    NO_MATCHING_NODES = "NoMatchingNodes"
    """No node has the labels, or all are excluded.

    Effect: Held up.
    Remedy: Label the nodes, or change `nodeSelector` or `excludeNodes`.
    """

    UNVERIFIABLE = "Unverifiable"
    """A node is not Ready, full or not Linux; a pod was refused or did not start; threads are not
    visible; the reserved CPUs or an expected setting could not be read; a mismatch was not
    confirmed; or there was nothing to check. Other nodes go on.

    Effect: Inconclusive.
    Remedy: Follow its remedy, which is for that reason.
    """

    NO_MATCHING_WORKLOADS = "NoMatchingWorkloads"
    """One of `workloads.namespaces`, or `workloads.selector`, matches no running pod on any
    audited node.

    Effect: Warning; Inconclusive with no probes.
    Remedy: Correct `workloads`, or select the nodes on which those pods run.
    """

    UNKNOWN_OPTION = "UnknownOption"
    """A name in `expect.options` is unknown to Seatrial and on in no kubelet. It is still
    compared.

    Effect: Warning.
    Remedy: Check its spelling.
    """
