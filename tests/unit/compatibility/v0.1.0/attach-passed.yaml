apiVersion: seatrial.dev/v1alpha1
kind: AttachLatencyProbe
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"seatrial.dev/v1alpha1","kind":"AttachLatencyProbe","metadata":{"annotations":{},"name":"three-volumes","namespace":"seatrial"},"spec":{"iterations":10,"spread":"1s","storageClassName":"lab","thresholds":{"podReadyP95":"20s"},"volumes":3}}
  creationTimestamp: "2026-12-29T17:42:34Z"
  finalizers:
  - seatrial.dev/cleanup
  generation: 1
  name: three-volumes
  namespace: seatrial
  resourceVersion: "29541"
  uid: 8aa3c0fe-f22e-40c7-bb5c-3edc938b9a23
spec:
  accessMode: ReadWriteOnce
  allowRetain: false
  cleanup: Always
  concurrency: 1
  historyLimit: 10
  iterations: 10
  placement: SameNode
  sampleTimeout: 10m
  size: 1Gi
  spread: 1s
  storageClassName: lab
  suspend: false
  thresholds:
    podReadyP95: 20s
  timeout: 1h
  volumeMode: Filesystem
  volumes: 3
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:43:39Z"
    message: Ready in 2.40 s (p95 3.18 s) over 10 starts with 3 volumes; the longest
      phase is the last, from image pull to Ready, at 881 ms.
    observedGeneration: 1
    reason: Passed
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:43:39Z"
    message: Ready in 2.40 s (p95 3.18 s) over 10 starts with 3 volumes; the longest
      phase is the last, from image pull to Ready, at 881 ms.
    observedGeneration: 1
    reason: Passed
    status: "True"
    type: Finished
  findings: []
  history:
  - figures:
      attachP95Ms: 302.3
      detachP95Ms: 1340.4
      podReadyP50Ms: 2404.9
      podReadyP95Ms: 3175.7
    finishedAt: "2026-12-29T17:43:39Z"
    number: 1
    phase: Passed
    startedAt: "2026-12-29T17:42:34Z"
    summary: Ready in 2.40 s (p95 3.18 s) over 10 starts with 3 volumes; the longest
      phase is the last, from image pull to Ready, at 881 ms.
  observedGeneration: 1
  phase: Passed
  results:
    apiRequests: 52
    attachQueue:
      count: 10
      maxMs: 77.9
      meanMs: 40
      minMs: 19.1
      p50Ms: 34.8
      p95Ms: 77.9
      stddevMs: 18.3
      timedOut: 0
    classes: []
    containersStarted:
      count: 10
      maxMs: 3175.7
      meanMs: 2404.8
      minMs: 1940.9
      p50Ms: 2404.9
      p95Ms: 3175.7
      stddevMs: 371.3
      timedOut: 0
    detach:
      count: 10
      maxMs: 1340.4
      meanMs: 847.8
      minMs: 500.8
      p50Ms: 641.7
      p95Ms: 1340.4
      stddevMs: 334.2
      timedOut: 0
    driver: csi.lab.seatrial.dev
    driverDetach:
      count: 30
      maxMs: 168.8
      meanMs: 48.9
      minMs: 23.6
      p50Ms: 37
      p95Ms: 148.4
      stddevMs: 33.2
      timedOut: 0
    firstMount:
      count: 1
      maxMs: 572.4
      meanMs: 572.4
      minMs: 572.4
      p50Ms: 572.4
      p95Ms: 572.4
      timedOut: 0
    iterations:
    - detachMs: 1056.6
      node: node-2
      number: 1
      phasesMs:
        attach: 255
        detachWait: 82.2
        kubeletReport: 0
        mount: 713.9
        nodeStatus: 342.1
        schedule: 18.2
        start: 960.7
      pod: alp-three-volumes-8aa3c0-start-1
      podReadyMs: 2372.1
    - detachMs: 644.2
      node: node-2
      number: 2
      phasesMs:
        attach: 238.1
        detachWait: 105.1
        kubeletReport: 292.8
        mount: 1106.7
        nodeStatus: 356.6
        schedule: 11.1
        start: 1065.3
      pod: alp-three-volumes-8aa3c0-start-2
      podReadyMs: 3175.7
    - detachMs: 1296
      node: node-2
      number: 3
      phasesMs:
        attach: 244.8
        detachWait: 143.3
        kubeletReport: 0
        mount: 698.6
        nodeStatus: 361.1
        schedule: 5.5
        start: 1082
      pod: alp-three-volumes-8aa3c0-start-3
      podReadyMs: 2535.3
    - detachMs: 635.7
      node: node-2
      number: 4
      phasesMs:
        attach: 259.8
        detachWait: 183.7
        kubeletReport: 0
        mount: 700.6
        nodeStatus: 368.6
        schedule: 23.5
        start: 901.5
      pod: alp-three-volumes-8aa3c0-start-4
      podReadyMs: 2437.7
    - detachMs: 1201
      node: node-2
      number: 5
      phasesMs:
        attach: 302.3
        detachWait: 51.1
        kubeletReport: 0
        mount: 836.2
        nodeStatus: 296.7
        schedule: 23.8
        start: 687.6
      pod: alp-three-volumes-8aa3c0-start-5
      podReadyMs: 2197.7
    - detachMs: 552.7
      node: node-2
      number: 6
      phasesMs:
        attach: 275
        detachWait: 77.6
        kubeletReport: 0
        mount: 944.3
        nodeStatus: 326.6
        schedule: 16.5
        start: 534.5
      pod: alp-three-volumes-8aa3c0-start-6
      podReadyMs: 2174.5
    - detachMs: 639.1
      node: node-2
      number: 7
      phasesMs:
        attach: 242.8
        detachWait: 9.5
        kubeletReport: 462.4
        mount: 561.1
        nodeStatus: 362
        schedule: 6.3
        start: 1061.4
      pod: alp-three-volumes-8aa3c0-start-7
      podReadyMs: 2705.5
    - detachMs: 1340.4
      node: node-2
      number: 8
      phasesMs:
        attach: 246.6
        detachWait: 21.1
        kubeletReport: 419.7
        mount: 646.6
        nodeStatus: 355.7
        schedule: 4.1
        start: 860.2
      pod: alp-three-volumes-8aa3c0-start-8
      podReadyMs: 2554.1
    - detachMs: 500.8
      node: node-2
      number: 9
      phasesMs:
        attach: 224
        detachWait: 151.7
        kubeletReport: 0
        mount: 590.8
        nodeStatus: 380.5
        schedule: 7.4
        start: 586.6
      pod: alp-three-volumes-8aa3c0-start-9
      podReadyMs: 1940.9
    - detachMs: 611.6
      node: node-2
      number: 10
      phasesMs:
        attach: 242.8
        detachWait: 27
        kubeletReport: 85.8
        mount: 661.4
        nodeStatus: 359.3
        schedule: 8.6
        start: 569.1
      pod: alp-three-volumes-8aa3c0-start-10
      podReadyMs: 1954.1
    kubernetesVersion: v1.34.3
    nodes:
    - attach:
        count: 10
        maxMs: 302.3
        meanMs: 253.1
        minMs: 224
        p50Ms: 245.7
        p95Ms: 302.3
        stddevMs: 22
        timedOut: 0
      kubeletVersion: v1.34.3
      mount:
        count: 10
        maxMs: 1106.7
        meanMs: 746
        minMs: 561.1
        p50Ms: 699.6
        p95Ms: 1106.7
        stddevMs: 169.4
        timedOut: 0
      name: node-2
      podReady:
        count: 10
        maxMs: 3175.7
        meanMs: 2404.8
        minMs: 1940.9
        p50Ms: 2404.9
        p95Ms: 3175.7
        stddevMs: 371.3
        timedOut: 0
    phases:
      attach:
        count: 10
        maxMs: 302.3
        meanMs: 253.1
        minMs: 224
        p50Ms: 245.7
        p95Ms: 302.3
        stddevMs: 22
        timedOut: 0
      detachWait:
        count: 10
        maxMs: 183.7
        meanMs: 85.2
        minMs: 9.5
        p50Ms: 79.9
        p95Ms: 183.7
        stddevMs: 60
        timedOut: 0
      kubeletReport:
        count: 10
        maxMs: 462.4
        meanMs: 126.1
        minMs: 0
        p50Ms: 0
        p95Ms: 462.4
        stddevMs: 189.8
        timedOut: 0
      mount:
        count: 10
        maxMs: 1106.7
        meanMs: 746
        minMs: 561.1
        p50Ms: 699.6
        p95Ms: 1106.7
        stddevMs: 169.4
        timedOut: 0
      nodeStatus:
        count: 10
        maxMs: 380.5
        meanMs: 350.9
        minMs: 296.7
        p50Ms: 357.9
        p95Ms: 380.5
        stddevMs: 23.9
        timedOut: 0
      schedule:
        count: 10
        maxMs: 23.8
        meanMs: 12.5
        minMs: 4.1
        p50Ms: 9.9
        p95Ms: 23.8
        stddevMs: 7.4
        timedOut: 0
      start:
        count: 10
        maxMs: 1082
        meanMs: 830.9
        minMs: 534.5
        p50Ms: 880.8
        p95Ms: 1082
        stddevMs: 218.7
        timedOut: 0
    podReady:
      count: 10
      maxMs: 3175.7
      meanMs: 2404.8
      minMs: 1940.9
      p50Ms: 2404.9
      p95Ms: 3175.7
      stddevMs: 371.3
      timedOut: 0
    provision:
      count: 3
      maxMs: 227.8
      meanMs: 198.4
      minMs: 166.7
      p50Ms: 200.6
      p95Ms: 227.8
      stddevMs: 30.6
      timedOut: 0
    retaken: 0
    storageClassName: lab
    volumeBindingMode: WaitForFirstConsumer
    volumes: 3
  run:
    attempt: 1
    finishedAt: "2026-12-29T17:43:39Z"
    generation: 1
    number: 1
    specHash: 59c2afc80dfa094c
    startedAt: "2026-12-29T17:42:34Z"
  summary: Ready in 2.40 s (p95 3.18 s) over 10 starts with 3 volumes; the longest
    phase is the last, from image pull to Ready, at 881 ms.
