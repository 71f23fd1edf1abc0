apiVersion: seatrial.dev/v1alpha1
kind: CpuPinningAudit
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"seatrial.dev/v1alpha1","kind":"CpuPinningAudit","metadata":{"annotations":{},"name":"unpinned-runtime"},"spec":{"nodeSelector":{"lab.seatrial.dev/group":"pinning"},"probes":{"cpus":[1],"runtimeClassNames":["unpinned"]}}}
  creationTimestamp: "2026-12-29T17:45:29Z"
  finalizers:
  - seatrial.dev/cleanup
  generation: 1
  name: unpinned-runtime
  resourceVersion: "32000"
  uid: 166c4916-6de9-4341-a16b-051648279ba9
spec:
  cleanup: Always
  historyLimit: 10
  nodeSelector:
    lab.seatrial.dev/group: pinning
  parallelism: 20
  probes:
    cpus:
    - 1
    enabled: true
    runtimeClassNames:
    - unpinned
    shared: true
  suspend: false
  thresholds:
    ignore: []
    singleNumaNode: false
    wholeCores: false
  timeout: 1h
  workloads:
    enabled: true
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:45:42Z"
    message: 1 of 1 node failed with NotPinned, OnReservedCpus, ExclusiveCpusShared;
      0 of 2 probes passed.
    observedGeneration: 1
    reason: Failed
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:45:42Z"
    message: 1 of 1 node failed with NotPinned, OnReservedCpus, ExclusiveCpusShared;
      0 of 2 probes passed.
    observedGeneration: 1
    reason: Failed
    status: "True"
    type: Stalled
  - lastTransitionTime: "2026-12-29T17:45:42Z"
    message: 1 of 1 node failed with NotPinned, OnReservedCpus, ExclusiveCpusShared;
      0 of 2 probes passed.
    observedGeneration: 1
    reason: Failed
    status: "True"
    type: Finished
  findings:
  - code: NotPinned
    message: 'The kubelet gave the 1-CPU probe of runtime unpinned CPU 1; the kernel
      lets it run on CPUs 0-1. Not confined to its own CPUs: 1 of 1 thread (python).'
    remedy: Check that the runtime applies the container's cpuset, and that nothing
      else on the node, such as an NRI plugin or a tuning daemon, rewrites it.
    severity: Error
    subject: Node/pinning
  - code: OnReservedCpus
    message: The kubelet gave the 1-CPU probe of runtime unpinned CPU 1; the kernel
      lets it run on CPUs 0-1. The kubelet reserves CPU 0.
    remedy: Check that the runtime applies the container's cpuset, and that nothing
      else on the node, such as an NRI plugin or a tuning daemon, rewrites it.
    severity: Error
    subject: Node/pinning
  - code: ExclusiveCpusShared
    message: The kubelet gave the BestEffort probe of runtime unpinned the shared
      pool, CPU 0; the kernel lets it run on CPUs 0-1. The kubelet promised CPU 1
      to seatrial-audit/cpa-unpinned-runtime-166c49-0-probe-0/probe alone.
    remedy: Check that the runtime applies the container's cpuset, and that nothing
      else on the node, such as an NRI plugin or a tuning daemon, rewrites it.
    severity: Error
    subject: Node/pinning
  history:
  - figures:
      nodesFailed: 1
      nodesInconclusive: 0
      nodesPassed: 0
    finishedAt: "2026-12-29T17:45:42Z"
    number: 1
    phase: Failed
    startedAt: "2026-12-29T17:45:29Z"
    summary: 1 of 1 node failed with NotPinned, OnReservedCpus, ExclusiveCpusShared;
      0 of 2 probes passed.
  observedGeneration: 1
  phase: Failed
  results:
    configurations:
    - containerRuntime: containerd://1.6.20
      kubeletVersion: v1.34.3
      nodes:
        failed: 1
        inconclusive: 0
        passed: 0
        skipped: 0
        total: 1
      options: []
      policy: static
      reservedCpus: "0"
      topologyPolicy: none
      verdict: Failed
    kubernetesVersion: v1.34.3
    nodes:
    - codes: []
      containerRuntime: containerd://1.6.20
      kubeletVersion: v1.34.3
      name: pinning
      onlineCpus: 0-1
      options: []
      policy: static
      probes:
      - codes:
        - NotPinned
        - OnReservedCpus
        exclusiveCpus: "1"
        guestCpus: 0-1
        kernelCpus: 0-1
        kubeletCpus: "1"
        pod: cpa-unpinned-runtime-166c49-0-probe-0
        requestedCpus: 1
        runtimeClassName: unpinned
        threads: 1
        verdict: Failed
      - codes:
        - ExclusiveCpusShared
        guestCpus: 0-1
        kernelCpus: 0-1
        kubeletCpus: "0"
        pod: cpa-unpinned-runtime-166c49-0-probe-1
        runtimeClassName: unpinned
        threads: 1
        verdict: Failed
      reservedCpus: "0"
      sharedPool: "0"
      topology:
      - cores: 0 1
        numaNode: 0
        socket: 0
      topologyPolicy: none
      verdict: Failed
      workloads: []
    runtimeClasses:
    - name: unpinned
      probes:
        failed: 2
        inconclusive: 0
        passed: 0
        skipped: 0
        total: 2
      verdict: Failed
      workloads:
        failed: 0
        inconclusive: 0
        passed: 0
        skipped: 0
        total: 0
    totals:
      nodes:
        failed: 1
        inconclusive: 0
        passed: 0
        skipped: 0
        total: 1
      probes:
        failed: 2
        inconclusive: 0
        passed: 0
        skipped: 0
        total: 2
      workloads:
        failed: 0
        inconclusive: 0
        passed: 0
        skipped: 0
        total: 0
  run:
    attempt: 1
    finishedAt: "2026-12-29T17:45:42Z"
    generation: 1
    number: 1
    specHash: d88e72abbc78cc87
    startedAt: "2026-12-29T17:45:29Z"
  summary: 1 of 1 node failed with NotPinned, OnReservedCpus, ExclusiveCpusShared;
    0 of 2 probes passed.
