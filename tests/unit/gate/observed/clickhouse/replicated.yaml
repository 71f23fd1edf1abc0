operator: Altinity's clickhouse-operator, 50e8d04 (after 0.25.6), with its shipped settings
ran: Real nodes. The server was a mock, and sidecars slept.
manifest:
  apiVersion: clickhouse.altinity.com/v1
  kind: ClickHouseInstallation
  metadata: {name: metrics}
  spec:
    defaults:
      templates: {podTemplate: server, dataVolumeClaimTemplate: data}
    configuration:
      clusters:
      - name: main
        layout: {shardsCount: 1, replicasCount: 2}
    templates:
      podTemplates:
      - name: server
        podDistribution:
        - {type: ClickHouseAntiAffinity}
        spec:
          containers:
          - name: clickhouse
            image: lab.invalid/clickhouse:25.3
            resources:
              requests: {cpu: 100m, memory: 1Gi}
              limits: {memory: 2Gi}
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 10Gi}
differences: {main.podAntiAffinity: 'The real rule also selects the label of its own namespace, which
    every pod that the rule can see carries.'}
objects: {configmaps: 5, persistentvolumeclaims: 2, poddisruptionbudgets.policy: 1, services: 3, statefulsets.apps: 2}
defaultClass: lab
pods:
- name: chi-metrics-main-0-0-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-replicated, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0', controller-revision-hash: chi-metrics-main-0-0-596d954f56,
    seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e, statefulset.kubernetes.io/pod-name: chi-metrics-main-0-0-0}
  spec: &id001
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics, clickhouse.altinity.com/cluster: main,
              clickhouse.altinity.com/namespace: clickhouse-replicated}
          topologyKey: kubernetes.io/hostname
    containers:
    - name: clickhouse
      resources:
        limits: {memory: 2Gi}
        requests: {cpu: 100m, memory: 1Gi}
  claims:
  - name: data-chi-metrics-main-0-0-0
    size: 10Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-replicated, clickhouse.altinity.com/object-version: 93be88cf72356929254c47d032aa85f98252d44e,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0',
      seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e}
- name: chi-metrics-main-0-1-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-replicated, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0', controller-revision-hash: chi-metrics-main-0-1-69dbcc96bf,
    seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e, statefulset.kubernetes.io/pod-name: chi-metrics-main-0-1-0}
  spec: *id001
  claims:
  - name: data-chi-metrics-main-0-1-0
    size: 10Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-replicated, clickhouse.altinity.com/object-version: ee66e6db01faf6e8c5c1007b8133f82babaf8080,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0',
      seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e}
states:
- at: 0
  truth: starting
  database:
    generation: 1
    labels: {seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e}
- at: 22
  truth: starting
  database:
    finalizers: [finalizer.clickhouseinstallation.altinity.com]
    status: {status: InProgress}
- at: 24
  truth: starting
  database:
    status: {error: 'Update Service: clickhouse-replicated/chi-metrics-main-0-0 failed with error: just
        recreate the service in case of servi'}
- at: 26
  truth: starting
  pods:
    chi-metrics-main-0-0-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics,
        clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-replicated,
        clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0', seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e,
        statefulset.kubernetes.io/pod-name: chi-metrics-main-0-0-0}
- at: 69
  truth: starting
  pods:
    chi-metrics-main-0-0-0: {state: Ready}
- at: 90
  truth: starting
  database:
    status: {error: 'Update Service: clickhouse-replicated/chi-metrics-main-0-1 failed with error: just
        recreate the service in case of servi'}
  pods:
    chi-metrics-main-0-1-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: metrics,
        clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-replicated,
        clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0', seatrial.dev/owner: b6612da3-234f-4f88-bb59-bb7f92195a3e,
        statefulset.kubernetes.io/pod-name: chi-metrics-main-0-1-0}
- at: 125
  truth: starting
  pods:
    chi-metrics-main-0-1-0: {state: Ready}
- at: 155
  truth: ready
  database:
    status: {error: null, status: Completed}
- at: 169
  truth: updating
  database:
    spec:
      templates:
        podTemplates:
        - name: server
          podDistribution:
          - {type: ClickHouseAntiAffinity}
          spec:
            containers:
            - image: lab.invalid/clickhouse:25.3
              name: clickhouse
              resources:
                limits: {memory: 2Gi}
                requests: {cpu: 150m, memory: 1Gi}
    generation: 2
- at: 175
  truth: updating
  database:
    status: {status: InProgress}
- at: 187
  truth: updating
  pods:
    chi-metrics-main-0-0-0: {state: Terminating}
- at: 194
  truth: updating
  pods:
    chi-metrics-main-0-0-0: {state: Pending, life: 2}
- at: 213
  truth: updating
  pods:
    chi-metrics-main-0-0-0: {state: Ready}
- at: 243
  truth: updating
  pods:
    chi-metrics-main-0-1-0: {state: Pending, life: 2}
- at: 262
  truth: updating
  pods:
    chi-metrics-main-0-1-0: {state: Ready}
- at: 317
  truth: ready
  database:
    status: {status: Completed}
- at: 339
  truth: stopped
  database:
    spec: {stop: 'yes'}
    generation: 3
- at: 382
  truth: stopped
  database:
    status: {status: InProgress}
- at: 426
  truth: stopped
  pods:
    chi-metrics-main-0-0-0: {state: Gone}
- at: 448
  truth: stopped
  pods:
    chi-metrics-main-0-1-0: {state: Gone}
- at: 485
  truth: stopped
  database:
    status: {status: Completed}
- at: 492
  truth: updating
  database:
    spec: {stop: null}
    generation: 4
- at: 502
  truth: updating
  database:
    status: {status: InProgress}
- at: 517
  truth: updating
  pods:
    chi-metrics-main-0-0-0: {state: Pending, life: 3}
- at: 541
  truth: updating
  pods:
    chi-metrics-main-0-0-0: {state: Ready}
- at: 607
  truth: updating
  database:
    status: {error: 'Update Service: clickhouse-replicated/clickhouse-metrics failed with error: just
        recreate the service in case of service'}
  pods:
    chi-metrics-main-0-1-0: {state: Ready, life: 3}
- at: 644
  truth: ready
  database:
    status: {error: null, status: Completed}
- at: 666
  truth: deleted
  database: {generation: 5, deleting: true}
- at: 668
  truth: deleted
  database:
    status: {status: Terminating}
