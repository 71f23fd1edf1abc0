apiVersion: seatrial.dev/v1alpha1
kind: AttachLatencyProbe
metadata:
  creationTimestamp: '2026-12-25T18:51:06Z'
  generation: 1
  name: three-volumes
  namespace: seatrial
  uid: 200d190a-bcf3-41f4-b919-14436c6839dd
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
  - lastTransitionTime: '2026-12-25T18:52:23Z'
    message: Ready in 2.22 s (p95 6.08 s) over 10 starts with 3 volumes; the longest phase is the last,
      from image pull to Ready, at 1.02 s.
    observedGeneration: 1
    reason: Passed
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T18:52:23Z'
    message: Ready in 2.22 s (p95 6.08 s) over 10 starts with 3 volumes; the longest phase is the last,
      from image pull to Ready, at 1.02 s.
    observedGeneration: 1
    reason: Passed
    status: 'True'
    type: Finished
  findings: []
  history:
  - figures:
      attachP95Ms: 270.2
      detachP95Ms: 1252.7
      podReadyP50Ms: 2219.9
      podReadyP95Ms: 6081.2
    finishedAt: '2026-12-25T18:52:23Z'
    number: 1
    phase: Passed
    startedAt: '2026-12-25T18:51:06Z'
    summary: Ready in 2.22 s (p95 6.08 s) over 10 starts with 3 volumes; the longest phase is the last,
      from image pull to Ready, at 1.02 s.
  observedGeneration: 1
  phase: Passed
  results:
    apiRequests: 54
    attachQueue:
      count: 10
      maxMs: 56.9
      meanMs: 25.7
      minMs: 8.3
      p50Ms: 23.7
      p95Ms: 56.9
      stddevMs: 13.8
      timedOut: 0
    classes: []
    containersStarted:
      count: 10
      maxMs: 6081.2
      meanMs: 2616.3
      minMs: 1748.2
      p50Ms: 2219.9
      p95Ms: 6081.2
      stddevMs: 1296.5
      timedOut: 0
    detach:
      count: 10
      maxMs: 1252.7
      meanMs: 1005
      minMs: 695.7
      p50Ms: 977.6
      p95Ms: 1252.7
      stddevMs: 179.6
      timedOut: 0
    driver: csi.lab.seatrial.dev
    driverDetach:
      count: 30
      maxMs: 62.1
      meanMs: 29.8
      minMs: 9.3
      p50Ms: 26.6
      p95Ms: 56
      stddevMs: 13.1
      timedOut: 0
    firstMount:
      count: 1
      maxMs: 1431.6
      meanMs: 1431.6
      minMs: 1431.6
      p50Ms: 1431.6
      p95Ms: 1431.6
      timedOut: 0
    iterations:
    - detachMs: 1252.7
      node: node-1
      number: 1
      phasesMs:
        attach: 229.7
        detachWait: 138.7
        kubeletReport: 0
        mount: 705.7
        nodeStatus: 384.2
        schedule: 1.1
        start: 1074
      pod: alp-three-volumes-200d19-start-1
      podReadyMs: 2533.4
    - detachMs: 853.6
      node: node-1
      number: 2
      phasesMs:
        attach: 270.2
        detachWait: 0.9
        kubeletReport: 276.9
        mount: 693.6
        nodeStatus: 323.6
        schedule: 12.5
        start: 173.5
      pod: alp-three-volumes-200d19-start-2
      podReadyMs: 1751.1
    - detachMs: 989.9
      node: node-1
      number: 3
      phasesMs:
        attach: 254.1
        detachWait: 96.3
        kubeletReport: 0
        mount: 312.4
        nodeStatus: 359.5
        schedule: 14
        start: 1052.1
      pod: alp-three-volumes-200d19-start-3
      podReadyMs: 2088.5
    - detachMs: 1219.1
      node: node-1
      number: 4
      phasesMs:
        attach: 232.3
        detachWait: 32.2
        kubeletReport: 0
        mount: 2671.9
        nodeStatus: 362.7
        schedule: 15.7
        start: 2766.4
      pod: alp-three-volumes-200d19-start-4
      podReadyMs: 6081.2
    - detachMs: 1023
      node: node-1
      number: 5
      phasesMs:
        attach: 241
        detachWait: 49.5
        kubeletReport: 263.5
        mount: 496.6
        nodeStatus: 356.8
        schedule: 5
        start: 869.7
      pod: alp-three-volumes-200d19-start-5
      podReadyMs: 2282.2
    - detachMs: 695.7
      node: node-1
      number: 6
      phasesMs:
        attach: 230.6
        detachWait: 94.7
        kubeletReport: 0
        mount: 627.8
        nodeStatus: 384.7
        schedule: 13.5
        start: 1107.3
      pod: alp-three-volumes-200d19-start-6
      podReadyMs: 2458.5
    - detachMs: 891.5
      node: node-1
      number: 7
      phasesMs:
        attach: 206.1
        detachWait: 48.2
        kubeletReport: 495.1
        mount: 1122.6
        nodeStatus: 363.6
        schedule: 10.9
        start: 982.8
      pod: alp-three-volumes-200d19-start-7
      podReadyMs: 3229.2
    - detachMs: 965.3
      node: node-1
      number: 8
      phasesMs:
        attach: 245.5
        detachWait: 406.5
        kubeletReport: 0
        mount: 317.2
        nodeStatus: 354.7
        schedule: 4.1
        start: 420.1
      pod: alp-three-volumes-200d19-start-8
      podReadyMs: 1748.2
    - detachMs: 941.4
      node: node-1
      number: 9
      phasesMs:
        attach: 228.1
        detachWait: 47.5
        kubeletReport: 0
        mount: 420.3
        nodeStatus: 344.7
        schedule: 35
        start: 1081.9
      pod: alp-three-volumes-200d19-start-10
      podReadyMs: 2157.5
    - detachMs: 1218.2
      node: node-1
      number: 10
      phasesMs:
        attach: 218.2
        detachWait: 79.5
        kubeletReport: 0
        mount: 328.5
        nodeStatus: 387.6
        schedule: 5.7
        start: 813.6
      pod: alp-three-volumes-200d19-start-11
      podReadyMs: 1833
    kubernetesVersion: v1.34.3
    nodes:
    - attach:
        count: 10
        maxMs: 270.2
        meanMs: 235.6
        minMs: 206.1
        p50Ms: 231.4
        p95Ms: 270.2
        stddevMs: 18.1
        timedOut: 0
      kubeletVersion: v1.34.3
      mount:
        count: 10
        maxMs: 2671.9
        meanMs: 769.7
        minMs: 312.4
        p50Ms: 562.2
        p95Ms: 2671.9
        stddevMs: 713.2
        timedOut: 0
      name: node-1
      podReady:
        count: 10
        maxMs: 6081.2
        meanMs: 2616.3
        minMs: 1748.2
        p50Ms: 2219.9
        p95Ms: 6081.2
        stddevMs: 1296.5
        timedOut: 0
    phases:
      attach:
        count: 10
        maxMs: 270.2
        meanMs: 235.6
        minMs: 206.1
        p50Ms: 231.4
        p95Ms: 270.2
        stddevMs: 18.1
        timedOut: 0
      detachWait:
        count: 10
        maxMs: 406.5
        meanMs: 99.4
        minMs: 0.9
        p50Ms: 64.5
        p95Ms: 406.5
        stddevMs: 114.7
        timedOut: 0
      kubeletReport:
        count: 10
        maxMs: 495.1
        meanMs: 103.6
        minMs: 0
        p50Ms: 0
        p95Ms: 495.1
        stddevMs: 177.6
        timedOut: 0
      mount:
        count: 10
        maxMs: 2671.9
        meanMs: 769.7
        minMs: 312.4
        p50Ms: 562.2
        p95Ms: 2671.9
        stddevMs: 713.2
        timedOut: 0
      nodeStatus:
        count: 10
        maxMs: 387.6
        meanMs: 362.2
        minMs: 323.6
        p50Ms: 361.1
        p95Ms: 387.6
        stddevMs: 19.8
        timedOut: 0
      schedule:
        count: 10
        maxMs: 35
        meanMs: 11.7
        minMs: 1.1
        p50Ms: 11.7
        p95Ms: 35
        stddevMs: 9.5
        timedOut: 0
      start:
        count: 10
        maxMs: 2766.4
        meanMs: 1034.1
        minMs: 173.5
        p50Ms: 1017.4
        p95Ms: 2766.4
        stddevMs: 683.7
        timedOut: 0
    podReady:
      count: 10
      maxMs: 6081.2
      meanMs: 2616.3
      minMs: 1748.2
      p50Ms: 2219.9
      p95Ms: 6081.2
      stddevMs: 1296.5
      timedOut: 0
    provision:
      count: 3
      maxMs: 191.8
      meanMs: 184.9
      minMs: 172.3
      p50Ms: 190.6
      p95Ms: 191.8
      stddevMs: 10.9
      timedOut: 0
    retaken: 1
    storageClassName: lab
    volumeBindingMode: WaitForFirstConsumer
    volumes: 3
  run:
    attempt: 1
    finishedAt: '2026-12-25T18:52:23Z'
    generation: 1
    number: 1
    specHash: 59c2afc80dfa094c
    startedAt: '2026-12-25T18:51:06Z'
  summary: Ready in 2.22 s (p95 6.08 s) over 10 starts with 3 volumes; the longest phase is the last,
    from image pull to Ready, at 1.02 s.
