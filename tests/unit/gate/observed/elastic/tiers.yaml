operator: ECK, commit 7b93383d8, before 3.6.0
ran: mock server, simulated nodes
manifest:
  apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  metadata: {name: logs}
  spec:
    version: 8.19.0
    image: lab.invalid/elasticsearch:8.19.0
    volumeClaimDeletePolicy: DeleteOnScaledownOnly
    secureSettings:
    - {secretName: bucket}
    nodeSets:
    - name: master
      count: 3
      config:
        node.roles: [master]
      zoneAwareness: {}
    - name: hot
      count: 2
      config:
        node.roles: [data_hot, data_content, ingest]
      zoneAwareness:
        zones: [a, b]
      resources:
        requests: {cpu: '4', memory: 16Gi}
        limits: {memory: 16Gi}
      podTemplate:
        metadata:
          labels: {tier: hot}
        spec:
          priorityClassName: databases
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: workload
                    operator: In
                    values: [database]
            podAntiAffinity: &id002
              requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {elasticsearch.k8s.elastic.co/node-data_hot: 'true'}
      volumeClaimTemplates:
      - metadata: {name: elasticsearch-data}
        spec:
          accessModes: [ReadWriteOnce]
          storageClassName: fast
          resources:
            requests: {storage: 500Gi}
    - name: coordinating
      count: 1
      config:
        node.roles: []
      podTemplate:
        spec:
          volumes:
          - name: elasticsearch-data
            emptyDir: {}
          containers:
          - name: elasticsearch
            resources:
              limits: {cpu: '1', memory: 4Gi}
objects: {configmaps: 2, persistentvolumeclaims: 5, poddisruptionbudgets.policy: 1, secrets: 17, services: 6,
  statefulsets.apps: 3}
defaultClass: lab
pods:
- name: logs-es-coordinating-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: logs-es-coordinating-5f87957fd9,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'false', elasticsearch.k8s.elastic.co/node-data_cold: 'false',
    elasticsearch.k8s.elastic.co/node-data_content: 'false', elasticsearch.k8s.elastic.co/node-data_frozen: 'false',
    elasticsearch.k8s.elastic.co/node-data_hot: 'false', elasticsearch.k8s.elastic.co/node-data_warm: 'false',
    elasticsearch.k8s.elastic.co/node-ingest: 'false', elasticsearch.k8s.elastic.co/node-master: 'false',
    elasticsearch.k8s.elastic.co/node-ml: 'false', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'false',
    elasticsearch.k8s.elastic.co/node-transform: 'false', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: logs-es-coordinating, elasticsearch.k8s.elastic.co/version: 8.19.0,
    statefulset.kubernetes.io/pod-name: logs-es-coordinating-0}
  spec:
    affinity: &id007
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - {key: topology.kubernetes.io/zone, operator: Exists}
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - podAffinityTerm:
            labelSelector:
              matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: logs}
            topologyKey: kubernetes.io/hostname
          weight: 100
    initContainers:
    - &id003
      name: elastic-internal-init-filesystem
      resources:
        limits: {cpu: 100m, memory: 50Mi}
        requests: {cpu: 100m, memory: 50Mi}
    - &id004
      name: elastic-internal-init-keystore
      resources:
        limits: {cpu: 500m, memory: 196Mi}
        requests: {cpu: 500m, memory: 196Mi}
    - name: elastic-internal-suspend
      resources: &id001
        limits: {cpu: '1', memory: 4Gi}
        requests: {cpu: '1', memory: 4Gi}
    containers:
    - name: elasticsearch
      resources: *id001
- name: logs-es-hot-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: logs-es-hot-6f6d6bf6b5,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'false', elasticsearch.k8s.elastic.co/node-data_cold: 'false',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'false',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'false',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'false',
    elasticsearch.k8s.elastic.co/node-ml: 'false', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'false',
    elasticsearch.k8s.elastic.co/node-transform: 'false', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: logs-es-hot, elasticsearch.k8s.elastic.co/version: 8.19.0,
    statefulset.kubernetes.io/pod-name: logs-es-hot-0, tier: hot}
  spec: &id005
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: workload
              operator: In
              values: [database]
            - key: topology.kubernetes.io/zone
              operator: In
              values: [a, b]
      podAntiAffinity: *id002
    topologySpreadConstraints:
    - labelSelector:
        matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/statefulset-name: logs-es-hot}
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
    priorityClassName: databases
    initContainers:
    - *id003
    - *id004
    - name: elastic-internal-suspend
      resources:
        limits: {memory: 16Gi}
        requests: {cpu: '4', memory: 16Gi}
    containers:
    - name: elasticsearch
      resources:
        limits: {memory: 16Gi}
        requests: {cpu: '4', memory: 16Gi}
  claims:
  - name: elasticsearch-data-logs-es-hot-0
    size: 500Gi
    class: fast
    labels: &id006 {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: logs,
      elasticsearch.k8s.elastic.co/statefulset-name: logs-es-hot}
- name: logs-es-hot-1
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '1', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: logs-es-hot-6f6d6bf6b5,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'false', elasticsearch.k8s.elastic.co/node-data_cold: 'false',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'false',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'false',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'false',
    elasticsearch.k8s.elastic.co/node-ml: 'false', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'false',
    elasticsearch.k8s.elastic.co/node-transform: 'false', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: logs-es-hot, elasticsearch.k8s.elastic.co/version: 8.19.0,
    statefulset.kubernetes.io/pod-name: logs-es-hot-1, tier: hot}
  spec: *id005
  claims:
  - name: elasticsearch-data-logs-es-hot-1
    size: 500Gi
    class: fast
    labels: *id006
- name: logs-es-master-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: logs-es-master-b64445d7c,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'false', elasticsearch.k8s.elastic.co/node-data_cold: 'false',
    elasticsearch.k8s.elastic.co/node-data_content: 'false', elasticsearch.k8s.elastic.co/node-data_frozen: 'false',
    elasticsearch.k8s.elastic.co/node-data_hot: 'false', elasticsearch.k8s.elastic.co/node-data_warm: 'false',
    elasticsearch.k8s.elastic.co/node-ingest: 'false', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'false', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'false',
    elasticsearch.k8s.elastic.co/node-transform: 'false', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: logs-es-master, elasticsearch.k8s.elastic.co/version: 8.19.0,
    statefulset.kubernetes.io/pod-name: logs-es-master-0}
  spec: &id008
    affinity: *id007
    topologySpreadConstraints:
    - labelSelector:
        matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/statefulset-name: logs-es-master}
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
    initContainers:
    - *id003
    - *id004
    - name: elastic-internal-suspend
      resources:
        limits: {memory: 2Gi}
        requests: {memory: 2Gi}
    containers:
    - name: elasticsearch
      resources:
        limits: {memory: 2Gi}
        requests: {memory: 2Gi}
  claims:
  - name: elasticsearch-data-logs-es-master-0
    size: 1Gi
    class: lab
    labels: &id009 {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: logs,
      elasticsearch.k8s.elastic.co/statefulset-name: logs-es-master}
- name: logs-es-master-1
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '1', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: logs-es-master-b64445d7c,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'false', elasticsearch.k8s.elastic.co/node-data_cold: 'false',
    elasticsearch.k8s.elastic.co/node-data_content: 'false', elasticsearch.k8s.elastic.co/node-data_frozen: 'false',
    elasticsearch.k8s.elastic.co/node-data_hot: 'false', elasticsearch.k8s.elastic.co/node-data_warm: 'false',
    elasticsearch.k8s.elastic.co/node-ingest: 'false', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'false', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'false',
    elasticsearch.k8s.elastic.co/node-transform: 'false', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: logs-es-master, elasticsearch.k8s.elastic.co/version: 8.19.0,
    statefulset.kubernetes.io/pod-name: logs-es-master-1}
  spec: *id008
  claims:
  - name: elasticsearch-data-logs-es-master-1
    size: 1Gi
    class: lab
    labels: *id009
- name: logs-es-master-2
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '2', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: logs-es-master-b64445d7c,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: logs, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'false', elasticsearch.k8s.elastic.co/node-data_cold: 'false',
    elasticsearch.k8s.elastic.co/node-data_content: 'false', elasticsearch.k8s.elastic.co/node-data_frozen: 'false',
    elasticsearch.k8s.elastic.co/node-data_hot: 'false', elasticsearch.k8s.elastic.co/node-data_warm: 'false',
    elasticsearch.k8s.elastic.co/node-ingest: 'false', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'false', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'false',
    elasticsearch.k8s.elastic.co/node-transform: 'false', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: logs-es-master, elasticsearch.k8s.elastic.co/version: 8.19.0,
    statefulset.kubernetes.io/pod-name: logs-es-master-2}
  spec: *id008
  claims:
  - name: elasticsearch-data-logs-es-master-2
    size: 1Gi
    class: lab
    labels: *id009
