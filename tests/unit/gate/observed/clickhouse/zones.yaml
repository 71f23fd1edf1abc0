operator: Altinity's clickhouse-operator, 50e8d04 (after 0.25.6), with its shipped settings
ran: Real nodes. The server was a mock, and sidecars slept.
manifest:
  apiVersion: clickhouse.altinity.com/v1
  kind: ClickHouseInstallation
  metadata: {name: logs}
  spec:
    defaults:
      templates: {dataVolumeClaimTemplate: data}
    configuration:
      clusters:
      - name: main
        layout:
          shardsCount: 1
          replicas:
          - templates: {podTemplate: zone-a}
          - templates: {podTemplate: zone-b}
    templates:
      podTemplates:
      - name: zone-a
        zone:
          values: [a]
        spec: &id001
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - &id002
                  matchExpressions:
                  - key: workload
                    operator: In
                    values: [databases]
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {clickhouse.altinity.com/chi: '{chi}'}
          containers:
          - name: clickhouse
            image: lab.invalid/clickhouse:25.3
            resources:
              requests: {cpu: 100m, memory: 1Gi}
              limits: {memory: 2Gi}
      - name: zone-b
        zone:
          values: [b]
        spec: *id001
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 10Gi}
objects: {configmaps: 5, persistentvolumeclaims: 2, poddisruptionbudgets.policy: 1, services: 3, statefulsets.apps: 2}
defaultClass: lab
pods:
- name: chi-logs-main-0-0-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: logs,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-zones, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0', controller-revision-hash: chi-logs-main-0-0-5495689d74,
    statefulset.kubernetes.io/pod-name: chi-logs-main-0-0-0}
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - *id002
          - matchExpressions:
            - key: topology.kubernetes.io/zone
              operator: In
              values: [a]
      podAntiAffinity: &id003
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {clickhouse.altinity.com/chi: logs}
          topologyKey: kubernetes.io/hostname
    containers: &id004
    - name: clickhouse
      resources:
        limits: {memory: 2Gi}
        requests: {cpu: 100m, memory: 1Gi}
  claims:
  - name: data-chi-logs-main-0-0-0
    size: 10Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: logs, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-zones, clickhouse.altinity.com/object-version: d35dd629e55ccc541d8ec2d30aa2393deab27fcf,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '0', clickhouse.altinity.com/shard: '0'}
- name: chi-logs-main-0-1-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: logs,
    clickhouse.altinity.com/cluster: main, clickhouse.altinity.com/namespace: clickhouse-zones, clickhouse.altinity.com/ready: 'yes',
    clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0', controller-revision-hash: chi-logs-main-0-1-6c5d4d946f,
    statefulset.kubernetes.io/pod-name: chi-logs-main-0-1-0}
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - *id002
          - matchExpressions:
            - key: topology.kubernetes.io/zone
              operator: In
              values: [b]
      podAntiAffinity: *id003
    containers: *id004
  claims:
  - name: data-chi-logs-main-0-1-0
    size: 10Gi
    class: lab
    labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: logs, clickhouse.altinity.com/cluster: main,
      clickhouse.altinity.com/namespace: clickhouse-zones, clickhouse.altinity.com/object-version: ac1cd84ff7a73bcfd36b37ffd094844b50fa8f64,
      clickhouse.altinity.com/reclaimPolicy: Delete, clickhouse.altinity.com/replica: '1', clickhouse.altinity.com/shard: '0'}
