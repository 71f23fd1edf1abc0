"""The finding codes of CpuPinningAudit."""

from seatrial.model.codes import Code


class PinningCode(Code):
    """A finding about a pod shows the expected and the actual CPUs. Workloads on one node that have
    the same fault share one finding. `thresholds.ignore` can turn the codes up to `NotEligible`
    into Info, but not the later ones. A problem that would end another trial, such as
    `PodNotStarted`, only makes that node or probe `Unverifiable`."""

    NOT_PINNED = "NotPinned"
    """A pinned container can run on other CPUs as well as its own, or the kubelet assigned no
    exclusive CPUs to a container that qualifies for them.

    Effect: Failed.
    Remedy: Check that the runtime applies the cpuset, and that no NRI plugin or tuning daemon
    rewrites it. If the kubelet erred, read its CPU manager's log and recreate the pod.
    """

    WRONG_CPUS = "WrongCpus"
    """A pinned container runs on CPUs that it was not assigned, cannot use all of its own, or was
    assigned the wrong number. Or an unpinned container can run on CPUs that the kubelet gives to no
    pod.

    Effect: Failed.
    Remedy: As for `NotPinned`.
    """

    ON_RESERVED_CPUS = "OnReservedCpus"
    """A pinned container was assigned reserved CPUs, or can run on them. An unpinned container is
    reported only under the policy option `strict-cpu-reservation`.

    Effect: Failed.
    Remedy: If the kubelet assigned them, reserve whole cores in `reservedSystemCPUs` and recreate
    the pod. Otherwise check the runtime.
    """

    EXCLUSIVE_CPUS_SHARED = "ExclusiveCpusShared"
    """A container can run on another container's exclusive CPUs, or two pinned containers run on
    the same wrong CPUs.

    Effect: Failed; a Warning for an ephemeral container.
    Remedy: Check the runtime of the container that is on the wrong CPUs. If it is an ephemeral
    container, end it: the kubelet never moves those.
    """

    SHARED_POOL_NARROWED = "SharedPoolNarrowed"
    """An unpinned container cannot use all CPUs of the shared pool.

    Effect: Failed.
    Remedy: Check the runtime, as for `NotPinned`.
    """

    SPLIT_CORE = "SplitCore"
    """A container's exclusive CPUs cover only part of a physical core. This is not reported under
    the policy option `distribute-cpus-across-cores`, which intends it.

    Effect: Warning; Failed under `wholeCores` or `full-pcpus-only`.
    Remedy: Ask for whole cores, reserve whole cores, and set `full-pcpus-only`.
    """

    SPANS_NUMA_NODES = "SpansNumaNodes"
    """A container's exclusive CPUs are on several NUMA nodes. This is not reported where a policy
    option intends it: `distribute-cpus-across-numa`, or `align-by-socket` within one socket.

    Effect: Warning; Failed under `singleNumaNode` or the topology policy `single-numa-node`.
    Remedy: Ask for no more than a NUMA node has, and set that topology policy.
    """

    VCPU_COLLISION = "VcpuCollision"
    """Two vCPUs, of the same pod or of different pods, are pinned to the same CPU. This is checked
    under any CPU manager policy.

    Effect: Failed.
    Remedy: Give the pod as many exclusive CPUs as it has vCPUs, or turn vCPU pinning off.
    """

    TOO_FEW_VCPUS = "TooFewVcpus"
    """A pod's virtual machine has fewer vCPUs than the pod has exclusive CPUs.

    Effect: Failed.
    Remedy: Check how the runtime chooses the number of vCPUs. It cannot use the CPU quota, because
    a pinned container has none.
    """

    SANDBOX_HELPER_ESCAPES = "SandboxHelperEscapes"
    """A hypervisor's helper threads or processes can run outside the pod's CPUs.

    Effect: Failed.
    Remedy: In Kata, set `sandbox_cgroup_only` to true.
    """

    POLICY_NOT_STATIC = "PolicyNotStatic"
    """The kubelet's CPU manager policy is not `static`, so it assigns no exclusive CPUs. This is
    not reported under `expect.policy: none`.

    Effect: Failed.
    Remedy: Set `cpuManagerPolicy: static`. On a mixed cluster, use `excludeNodes` or ignore this
    code.
    """

    UNEXPECTED_CONFIG = "UnexpectedConfig"
    """The kubelet's settings differ from `expect`.

    Effect: Failed.
    Remedy: Correct the kubelet's configuration and restart it, or correct `expect`.
    """

    NOT_ELIGIBLE = "NotEligible"
    """A container [looks pinned](cpu-pinning-audit.md#what-is-judged) and is not. The finding
    says why: its pod is not Guaranteed (and because of which container and resource), its request
    is fractional, its pod has pod-level resources, or a resize has not been applied.

    Effect: Warning. Inconclusive, even if ignored, for a probe that admission changed.
    Remedy: Ask for whole CPUs, with limits equal to requests in every container. For a probe,
    exempt `seatrial-audit` from the webhook.
    """

    AUDIT_DISABLED = "AuditDisabled"
    """Seatrial is [installed](install.md) with the audit turned off.

    Effect: Blocked.
    Remedy: Set the chart's `audit.enabled`, or run the operator without `--no-audit`.
    """

    NO_MATCHING_NODES = "NoMatchingNodes"
    """No node matches `nodeSelector`, or `excludeNodes` leaves out all that do.

    Effect: Blocked.
    Remedy: Label the nodes, or change `nodeSelector` or `excludeNodes`.
    """

    UNVERIFIABLE = "Unverifiable"
    """A node is not Ready, full or not Linux; a pod was refused or did not start; threads are not
    visible; the reserved CPUs or an expected setting could not be read; a mismatch was not
    confirmed; or there was nothing to check. Other nodes go on.

    Effect: Inconclusive.
    Remedy: Follow the remedy in the finding, which depends on the reason.
    """

    NO_MATCHING_WORKLOADS = "NoMatchingWorkloads"
    """One of `workloads.namespaces`, or `workloads.selector`, matches no running pod on any
    audited node.

    Effect: Warning; Inconclusive with no probes.
    Remedy: Correct `workloads`, or select the nodes on which those pods run.
    """

    UNKNOWN_OPTION = "UnknownOption"
    """`expect.options` names an option that Seatrial does not know and that no kubelet has on. The
    option is still compared.

    Effect: Warning.
    Remedy: Check its spelling.
    """
