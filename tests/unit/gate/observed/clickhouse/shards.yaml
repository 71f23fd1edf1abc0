operator: Altinity's clickhouse-operator, 50e8d04 (after 0.25.6), with its shipped settings
ran: Real nodes. The server was a mock, and sidecars slept.
manifest:
  apiVersion: clickhouse.altinity.com/v1
  kind: ClickHouseInstallation
  metadata:
    name: analytics
    labels: {environment: production}
  spec:
    defaults:
      storageManagement: {provisioner: Operator}
      templates: {podTemplate: server, dataVolumeClaimTemplate: data, logVolumeClaimTemplate: logs}
    configuration:
      clusters:
      - name: main
        layout: {shardsCount: 2, replicasCount: 2}
    templates:
      podTemplates:
      - name: server
        podDistribution:
        - {type: ShardAntiAffinity, topologyKey: topology.kubernetes.io/zone}
        spec:
          priorityClassName: databases
          nodeSelector: {workload: databases}
          tolerations: &id001
          - {key: dedicated, operator: Equal, value: databases, effect: NoSchedule}
          containers:
          - name: clickhouse
            image: lab.invalid/clickhouse:25.3
            resources:
              requests: {cpu: 100m, memory: 1Gi}
              limits: {memory: 2Gi}
          - {name: clickhouse-log, image: 'lab.invalid/sidecar:1'}
          - name: backup
            image: lab.invalid/sidecar:1
            resources:
              requests: {cpu: 20m, memory: 64Mi}
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 50Gi}
      - name: logs
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 1Gi}
differences: {main-*.podAntiAffinity: 'The real rule also selects the label of its own namespace, which
    every pod that the rule can see carries.'}
objects: {configmaps: 7, persistentvolumeclaims: 8, poddisruptionbudgets.policy: 1, services: 5, statefulsets.apps: 4}
defaultClass: lab
pods:
- name: chi-analytics-main-0-0-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0', controller-revision-hash: chi-analytics-main-0-0-5d657955b6,
    environment: production, statefulset.kubernetes.io/pod-name: chi-analytics-main-0-0-0}
  spec: &id002
    nodeSelector: {workload: databases}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
              clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/shard: '0'}
          topologyKey: topology.kubernetes.io/zone
    priorityClassName: databases
    tolerations: *id001
    containers: &id003
    - name: clickhouse
      resources:
        limits: {memory: 2Gi}
        requests: {cpu: 100m, memory: 1Gi}
    - {name: clickhouse-log}
    - name: backup
      resources:
        requests: {cpu: 20m, memory: 64Mi}
  claims:
  - name: data-chi-analytics-main-0-0-0
    size: 50Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: f51c4e8753dfbc5a45d57bcfecd6b9607fd4fc5f,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0',
      environment: production}
  - name: logs-chi-analytics-main-0-0-0
    size: 1Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: 35e9d2c8ef26bfd7f310602e0385e982f9292eb9,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0',
      environment: production}
- name: chi-analytics-main-0-1-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0', controller-revision-hash: chi-analytics-main-0-1-7fdd5c579f,
    environment: production, statefulset.kubernetes.io/pod-name: chi-analytics-main-0-1-0}
  spec: *id002
  claims:
  - name: data-chi-analytics-main-0-1-0
    size: 50Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: 206bc61c83fc4fab9651b93e026e249a223bcb10,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0',
      environment: production}
  - name: logs-chi-analytics-main-0-1-0
    size: 1Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: cef09bd33847a4053ddcc994a4f984b9e2ee65fc,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0',
      environment: production}
- name: chi-analytics-main-1-0-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '1', controller-revision-hash: chi-analytics-main-1-0-57c488f6c8,
    environment: production, statefulset.kubernetes.io/pod-name: chi-analytics-main-1-0-0}
  spec: &id004
    nodeSelector: {workload: databases}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
              clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/shard: '1'}
          topologyKey: topology.kubernetes.io/zone
    priorityClassName: databases
    tolerations: *id001
    containers: *id003
  claims:
  - name: data-chi-analytics-main-1-0-0
    size: 50Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: a94a042acd710e9b974a181c8b72580db923afea,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '1',
      environment: production}
  - name: logs-chi-analytics-main-1-0-0
    size: 1Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: 39cfdef73759dd27434fa19336d7ddd16b3dd623,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '1',
      environment: production}
- name: chi-analytics-main-1-1-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '1', controller-revision-hash: chi-analytics-main-1-1-7dbb9dd547,
    environment: production, statefulset.kubernetes.io/pod-name: chi-analytics-main-1-1-0}
  spec: *id004
  claims:
  - name: data-chi-analytics-main-1-1-0
    size: 50Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: 8677d83beb8dd664a63f55e1b23bb9ab692bbbae,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '1',
      environment: production}
  - name: logs-chi-analytics-main-1-1-0
    size: 1Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: analytics, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-shards, clickhouse.altinity.com/object-version: 22b59b7782e7a03be38a6abe9ba80b36f9083581,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '1',
      environment: production}
