apiVersion: seatrial.dev/v1alpha1
kind: IngressScaleTest
metadata:
  creationTimestamp: '2026-12-25T18:51:08Z'
  generation: 1
  name: edge
  namespace: seatrial
  uid: 58553abc-0dc3-424f-8f99-a12dcea9e5d9
spec:
  changes:
  - Create
  cleanup: Always
  coldStart: false
  controller:
    insecureKubeletTLS: false
  guards:
    failingTraffic: true
    memoryPercent: 90
    nodePressure: true
  historyLimit: 10
  propagationTimeout: 5m
  routes:
    backends: Shared
    domain: seatrial.test
    paths: 1
    tls: false
  samples: 10
  steps:
  - 100
  - 1000
  suspend: false
  thresholds:
    failedRequests: 0
    failedWrites: 0
    propagationP95: 10s
  timeout: 1h
  traffic:
    heldConnections: 10
    requestsPerSecond: 50
    watchFor: 0s
  writesPerSecond: 100
status:
  conditions:
  - lastTransitionTime: '2026-12-25T18:52:12Z'
    message: At 1,000 routes a change takes 514 ms (p95 834 ms) over 10 samples; 0 of 2,300 requests failed.
    observedGeneration: 1
    reason: Passed
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T18:52:12Z'
    message: At 1,000 routes a change takes 514 ms (p95 834 ms) over 10 samples; 0 of 2,300 requests failed.
    observedGeneration: 1
    reason: Passed
    status: 'True'
    type: Finished
  findings:
  - code: NoReloads
    message: 'Traefik does not reload: it applies changes in place.'
    remedy: Go by propagation, which is measured from outside for any controller.
    severity: Info
    subject: IngressClass/traefik
  history:
  - figures:
      failedRequests: 0
      largestPassingStep: 1000
      peakMemoryBytes: 73328920
      propagationP50Ms: 513.9
      propagationP95Ms: 833.5
      routes: 1000
    finishedAt: '2026-12-25T18:52:12Z'
    number: 1
    phase: Passed
    startedAt: '2026-12-25T18:51:08Z'
    summary: At 1,000 routes a change takes 514 ms (p95 834 ms) over 10 samples; 0 of 2,300 requests failed.
  observedGeneration: 1
  phase: Passed
  results:
    capacity:
      growth:
        fromRoutes: 100
        memoryBytesPerRoute: 43154
        propagationExponent: 0.25
        toRoutes: 1000
      largestPassingStep: 1000
      recommended:
        cpuRequest: 400m
        extrapolated: []
        livenessToleranceSeconds: 30
        memoryLimit: 144Mi
        memoryRequest: 96Mi
        reasoning:
        - 2 replicas are the fewest above one that were seen to hold 1,000 routes. Each holds every route,
          so more do not speed up a change.
        - Memory peaked at 70Mi. The request is 1.25 times that and the limit 2 times, since readings
          can miss a brief peak.
        - A replica used up to 289m of CPU over a step of constant changes. The request is 1.25 times
          that. Add what your own traffic takes.
        - The longest reload or gap in answers took 627 ms. A liveness probe should bear 2 times that,
          and at least the default of 30 s.
        replicas: 2
    controller:
      appliesChanges: InPlace
      image: lab.invalid/busybox:latest
      name: traefik.io/ingress-controller
      namespace: traefik
      replicas: 2
    heldAfterChangeMs: 41573.8
    ingressClassName: traefik
    kubernetesVersion: v1.34.3
    replicaSweep: []
    steps:
    - admission:
        count: 10
        maxMs: 18.6
        meanMs: 9.7
        minMs: 4.6
        p50Ms: 8.4
        p95Ms: 18.6
        stddevMs: 5
        timedOut: 0
      changes:
      - errors: {}
        kind: Create
        propagation:
          count: 10
          maxMs: 566.7
          meanMs: 283.4
          minMs: 131
          p50Ms: 285.9
          p95Ms: 566.7
          stddevMs: 147.4
          timedOut: 0
      controller:
        livenessKills: 0
        meanCpuMillis: 158
        oomKills: 0
        peakCpuMillis: 307
        peakMemoryBytes: 34490648
        restarts: 0
        source: Metrics
      delayedWrites: 0
      failedWrites: 0
      loadMs: 1498.7
      passed: true
      propagation:
        count: 10
        maxMs: 566.7
        meanMs: 283.4
        minMs: 131
        p50Ms: 285.9
        p95Ms: 566.7
        stddevMs: 147.4
        timedOut: 0
      reloads:
        count: 28
        source: Metrics
      replicaCount: 2
      replicas:
      - failedRequests: 0
        name: traefik-678bc4d6f-4pxck
        peakCpuMillis: 307
        peakMemoryBytes: 33831176
        propagation:
          count: 10
          maxMs: 566.7
          meanMs: 268.1
          minMs: 72.5
          p50Ms: 285.9
          p95Ms: 566.7
          stddevMs: 156
          timedOut: 0
      - failedRequests: 0
        name: traefik-678bc4d6f-jzs9h
        peakCpuMillis: 229
        peakMemoryBytes: 34490648
        propagation:
          count: 10
          maxMs: 513.3
          meanMs: 226.5
          minMs: 55.2
          p50Ms: 168.9
          p95Ms: 513.3
          stddevMs: 157.8
          timedOut: 0
      resolutionMs: 67.6
      retaken: 0
      routes: 100
      traffic:
        droppedConnections: {}
        failed: {}
        idleCloses: 0
        latency:
          count: 668
          maxMs: 111
          meanMs: 8.5
          minMs: 0.7
          p50Ms: 3.1
          p95Ms: 36
          stddevMs: 14
          timedOut: 0
        longestGapMs: 120.8
        requests: 748
        skipped: 0
      writeMs: 1030.1
    - admission:
        count: 10
        maxMs: 12.3
        meanMs: 6.7
        minMs: 3.8
        p50Ms: 6.2
        p95Ms: 12.3
        stddevMs: 2.8
        timedOut: 0
      changes:
      - errors: {}
        kind: Create
        propagation:
          count: 10
          maxMs: 833.5
          meanMs: 558.2
          minMs: 391.9
          p50Ms: 513.9
          p95Ms: 833.5
          stddevMs: 151.5
          timedOut: 0
      controller:
        livenessKills: 0
        meanCpuMillis: 289
        oomKills: 0
        peakCpuMillis: 584
        peakMemoryBytes: 73328920
        restarts: 0
        source: Metrics
      delayedWrites: 0
      failedWrites: 0
      loadMs: 11247.2
      passed: true
      propagation:
        count: 10
        maxMs: 833.5
        meanMs: 558.2
        minMs: 391.9
        p50Ms: 513.9
        p95Ms: 833.5
        stddevMs: 151.5
        timedOut: 0
      reloads:
        count: 35
        source: Metrics
      replicaCount: 2
      replicas:
      - failedRequests: 0
        name: traefik-678bc4d6f-jzs9h
        peakCpuMillis: 584
        peakMemoryBytes: 73328920
        propagation:
          count: 10
          maxMs: 833.5
          meanMs: 537.8
          minMs: 381.6
          p50Ms: 485.5
          p95Ms: 833.5
          stddevMs: 164.4
          timedOut: 0
      - failedRequests: 0
        name: traefik-678bc4d6f-4pxck
        peakCpuMillis: 575
        peakMemoryBytes: 67553560
        propagation:
          count: 10
          maxMs: 825.2
          meanMs: 500.6
          minMs: 353.3
          p50Ms: 462.8
          p95Ms: 825.2
          stddevMs: 143.9
          timedOut: 0
      resolutionMs: 49.5
      retaken: 0
      routes: 1000
      traffic:
        droppedConnections: {}
        failed: {}
        idleCloses: 0
        latency:
          count: 1385
          maxMs: 1070
          meanMs: 60.7
          minMs: 1.1
          p50Ms: 10.3
          p95Ms: 288
          stddevMs: 113.3
          timedOut: 0
        longestGapMs: 626.8
        requests: 1552
        skipped: 0
      writeMs: 10531.6
  run:
    attempt: 1
    finishedAt: '2026-12-25T18:52:12Z'
    generation: 1
    number: 1
    specHash: b14dcfa354175258
    startedAt: '2026-12-25T18:51:08Z'
  summary: At 1,000 routes a change takes 514 ms (p95 834 ms) over 10 samples; 0 of 2,300 requests failed.
