apiVersion: seatrial.dev/v1alpha1
kind: IngressScaleTest
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"seatrial.dev/v1alpha1","kind":"IngressScaleTest","metadata":{"annotations":{},"name":"edge","namespace":"seatrial"},"spec":{"samples":10,"steps":[100,1000],"thresholds":{"failedRequests":0,"propagationP95":"10s"}}}
  creationTimestamp: "2026-12-29T17:44:12Z"
  finalizers:
  - seatrial.dev/cleanup
  generation: 1
  name: edge
  namespace: seatrial
  resourceVersion: "31895"
  uid: c8a916b3-8111-440a-af4a-2e777a3e54f9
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
  - lastTransitionTime: "2026-12-29T17:45:21Z"
    message: At 1,000 routes a change takes 738 ms (p95 1.47 s) over 10 samples; 0
      of 2,621 requests failed.
    observedGeneration: 1
    reason: Passed
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:45:21Z"
    message: At 1,000 routes a change takes 738 ms (p95 1.47 s) over 10 samples; 0
      of 2,621 requests failed.
    observedGeneration: 1
    reason: Passed
    status: "True"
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
      peakMemoryBytes: 75643176
      propagationP50Ms: 737.5
      propagationP95Ms: 1471.7
      routes: 1000
    finishedAt: "2026-12-29T17:45:21Z"
    number: 1
    phase: Passed
    startedAt: "2026-12-29T17:44:12Z"
    summary: At 1,000 routes a change takes 738 ms (p95 1.47 s) over 10 samples; 0
      of 2,621 requests failed.
  observedGeneration: 1
  phase: Passed
  results:
    capacity:
      growth:
        fromRoutes: 100
        memoryBytesPerRoute: 38971
        propagationExponent: 0.51
        toRoutes: 1000
      largestPassingStep: 1000
      recommended:
        cpuRequest: 450m
        extrapolated: []
        livenessToleranceSeconds: 30
        memoryLimit: 160Mi
        memoryRequest: 96Mi
        reasoning:
        - One replica cannot survive a restart, and 2 are the fewest beyond that which
          were seen to hold 1,000 routes. Each holds every route, so more do not speed
          up a change.
        - Memory peaked at 73Mi. The request is 1.25 times that and the limit 2 times,
          since readings can miss a brief peak.
        - A replica used up to 334m of CPU over a step of constant changes. The request
          is 1.25 times that, rounded up to 50m. Add what your own traffic takes.
        - The longest reload or gap in answers took 262 ms. A liveness probe should
          bear 2 times that, and at least the default of 30 s.
        replicas: 2
    controller:
      appliesChanges: InPlace
      image: lab.invalid/busybox:latest
      name: traefik.io/ingress-controller
      namespace: traefik
      replicas: 2
    heldAfterChangeMs: 46966.5
    ingressClassName: traefik
    kubernetesVersion: v1.34.3
    replicaSweep: []
    steps:
    - admission:
        count: 10
        maxMs: 15.6
        meanMs: 7.4
        minMs: 3.9
        p50Ms: 6.8
        p95Ms: 15.6
        stddevMs: 3.5
        timedOut: 0
      changes:
      - errors: {}
        kind: Create
        propagation:
          count: 10
          maxMs: 465.8
          meanMs: 249.3
          minMs: 70.5
          p50Ms: 227.1
          p95Ms: 465.8
          stddevMs: 116.2
          timedOut: 0
      controller:
        livenessKills: 0
        meanCpuMillis: 213
        oomKills: 0
        peakCpuMillis: 608
        peakMemoryBytes: 40569144
        restarts: 0
        source: Metrics
      delayedWrites: 0
      failedWrites: 0
      loadMs: 1781.3
      passed: true
      propagation:
        count: 10
        maxMs: 465.8
        meanMs: 249.3
        minMs: 70.5
        p50Ms: 227.1
        p95Ms: 465.8
        stddevMs: 116.2
        timedOut: 0
      reloads:
        count: 30
        source: Metrics
      replicaCount: 2
      replicas:
      - failedRequests: 0
        name: traefik-678bc4d6f-ljw58
        peakCpuMillis: 338
        peakMemoryBytes: 40569144
        propagation:
          count: 10
          maxMs: 465.8
          meanMs: 196.8
          minMs: 53.8
          p50Ms: 149.6
          p95Ms: 465.8
          stddevMs: 139.6
          timedOut: 0
      - failedRequests: 0
        name: traefik-678bc4d6f-44445
        peakCpuMillis: 608
        peakMemoryBytes: 39614760
        propagation:
          count: 10
          maxMs: 300.7
          meanMs: 202.4
          minMs: 70.5
          p50Ms: 217.6
          p95Ms: 300.7
          stddevMs: 73.4
          timedOut: 0
      resolutionMs: 85.3
      retaken: 0
      routes: 100
      traffic:
        droppedConnections: {}
        failed: {}
        idleCloses: 0
        latency:
          count: 608
          maxMs: 135
          meanMs: 12.6
          minMs: 0.9
          p50Ms: 2.8
          p95Ms: 73
          stddevMs: 24
          timedOut: 0
        longestGapMs: 133.7
        requests: 678
        skipped: 0
      writeMs: 1380.1
    - admission:
        count: 10
        maxMs: 40.7
        meanMs: 10.9
        minMs: 4.9
        p50Ms: 7.2
        p95Ms: 40.7
        stddevMs: 10.8
        timedOut: 0
      changes:
      - errors: {}
        kind: Create
        propagation:
          count: 10
          maxMs: 1471.7
          meanMs: 797.9
          minMs: 404
          p50Ms: 737.5
          p95Ms: 1471.7
          stddevMs: 335.6
          timedOut: 0
      controller:
        livenessKills: 0
        meanCpuMillis: 334
        oomKills: 0
        peakCpuMillis: 682
        peakMemoryBytes: 75643176
        restarts: 0
        source: Metrics
      delayedWrites: 0
      failedWrites: 0
      loadMs: 11614.7
      passed: true
      propagation:
        count: 10
        maxMs: 1471.7
        meanMs: 797.9
        minMs: 404
        p50Ms: 737.5
        p95Ms: 1471.7
        stddevMs: 335.6
        timedOut: 0
      reloads:
        count: 48
        source: Metrics
      replicaCount: 2
      replicas:
      - failedRequests: 0
        name: traefik-678bc4d6f-44445
        peakCpuMillis: 616
        peakMemoryBytes: 75643176
        propagation:
          count: 10
          maxMs: 1471.7
          meanMs: 730.7
          minMs: 352.6
          p50Ms: 737.5
          p95Ms: 1471.7
          stddevMs: 333
          timedOut: 0
      - failedRequests: 0
        name: traefik-678bc4d6f-ljw58
        peakCpuMillis: 682
        peakMemoryBytes: 75606328
        propagation:
          count: 10
          maxMs: 1281.4
          meanMs: 735.8
          minMs: 336.1
          p50Ms: 612.4
          p95Ms: 1281.4
          stddevMs: 325.3
          timedOut: 0
      resolutionMs: 45.8
      retaken: 1
      routes: 1000
      traffic:
        droppedConnections: {}
        failed: {}
        idleCloses: 0
        latency:
          count: 1767
          maxMs: 385
          meanMs: 30.2
          minMs: 1.1
          p50Ms: 10.8
          p95Ms: 119
          stddevMs: 43.9
          timedOut: 0
        longestGapMs: 261.5
        requests: 1943
        skipped: 0
      writeMs: 10543.4
  run:
    attempt: 1
    finishedAt: "2026-12-29T17:45:21Z"
    generation: 1
    number: 1
    specHash: b14dcfa354175258
    startedAt: "2026-12-29T17:44:12Z"
  summary: At 1,000 routes a change takes 738 ms (p95 1.47 s) over 10 samples; 0 of
    2,621 requests failed.
