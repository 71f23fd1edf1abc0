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
    container, end it: the kubelet never moves those. If the kubelet itself gave the CPUs to both,
    see `KubeletStateInconsistent`.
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

    KUBELET_STATE_INCONSISTENT = "KubeletStateInconsistent"
    """The kubelet's `cpu_manager_state` has a CPU both in the shared pool and assigned, or assigned
    to two pods. Or it has lost a CPU, lists one that is offline, or assigns one to a pod that is
    gone or to a container that does not qualify.

    Effect: Failed if a CPU is given out twice, and otherwise a Warning.
    Remedy: Drain the node, stop the kubelet, delete that file, and start the kubelet again.
    """

    HOST_THREADS = "HostThreads"
    """Processes or kernel threads of the host may run on exclusive CPUs. The finding names them,
    starting with those that last ran there. Kernel threads that belong to one CPU are left out.

    Effect: Warning.
    Remedy: Confine the host's services to the reserved CPUs with systemd's `AllowedCPUs=`, and the
    kernel's threads with its boot parameters or TuneD.
    """

    INTERRUPTS = "MovableInterrupts"
    """Device interrupts may be delivered to exclusive CPUs. The finding names them, and says how
    often they were handled there. Those that only the kernel can move are left out.

    Effect: Warning.
    Remedy: Write the reserved CPUs to their `smp_affinity_list`, and configure irqbalance.
    """

    ISOLATION_MISMATCH = "IsolationMismatch"
    """The boot parameter `isolcpus` or `nohz_full` has a reserved CPU, or lacks one that the
    kubelet may assign. Or threads are left to the load balancer on CPUs where `isolcpus` has turned
    it off.

    Effect: Warning.
    Remedy: List exactly the CPUs that are not reserved. Use `isolcpus=managed_irq` unless every
    application pins its own threads.
    """

    CPU_THROTTLED = "CpuThrottled"
    """A CPU quota, its own or its pod's, has throttled a pinned container since it started: in
    at least 1,000 periods, or in at least 10 that make up 0.1% of all.

    Effect: Warning.
    Remedy: Recreate the pod on Kubernetes 1.33 or later, or set `cpuCFSQuota: false`.
    """

    REMOTE_MEMORY = "RemoteMemory"
    """At least a tenth of a pinned container's memory, and at least 16Mi, is on other NUMA nodes
    than its CPUs. Or its cpuset allows no memory from their nodes.

    Effect: Warning.
    Remedy: Set `memoryManagerPolicy: Static` and `topologyManagerPolicy: single-numa-node`.
    """

    MASK_INHERITED = "MaskInherited"
    """All threads of a container are limited to the same part of its cpuset, and that part matches
    the container runtime's own mask or, if that is unknown, the reserved CPUs. The application is
    suspected not to have chosen it.

    Effect: Warning.
    Remedy: Confine the runtime with `AllowedCPUs=` instead of `CPUAffinity=`, or upgrade it.
    """

    POLICY_NOT_STATIC = "PolicyNotStatic"
    """The kubelet's CPU manager policy is not `static`, so it assigns no exclusive CPUs. This is
    not reported under `expect.policy: none`. A node with the DRA CPU driver is `Unverifiable`.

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
    is fractional, its pod has pod-level resources, or a resize has not been applied. For the pods
    of `workloads.selector`, it also reports a node without the static policy, and a pod in which
    nothing looks pinned.

    Effect: Warning; Failed if it looks pinned and `workloads.selector` selects it. Inconclusive,
    even if ignored, for a probe that admission changed.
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
    confirmed; the DRA CPU driver assigns the CPUs; or there was nothing to check. Other nodes go
    on.

    Effect: Inconclusive. Info if only the data for a Warning is missing.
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
