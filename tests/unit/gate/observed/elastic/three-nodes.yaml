operator: ECK, commit 7b93383d8, before 3.6.0
ran: mock server, simulated nodes
manifest:
  apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  metadata: {name: search}
  spec:
    version: 9.1.0
    image: lab.invalid/elasticsearch:9.1.0
    nodeSets:
    - name: default
      count: 3
      podTemplate:
        spec:
          nodeSelector: {workload: database}
          tolerations:
          - {key: workload, value: database, effect: NoSchedule}
          initContainers:
          - name: sysctl
            command: [sysctl, -w, vm.max_map_count=262144]
          containers: &id001
          - name: elasticsearch
            resources:
              requests: {cpu: '2', memory: 8Gi}
              limits: {memory: 8Gi}
      volumeClaimTemplates: &id004
      - metadata: {name: elasticsearch-data}
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 100Gi}
objects: {configmaps: 2, persistentvolumeclaims: 3, poddisruptionbudgets.policy: 1, secrets: 12, services: 4,
  statefulsets.apps: 1}
defaultClass: lab
pods:
- name: search-es-default-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: search-es-default-bbc99bb5,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: search, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'true', elasticsearch.k8s.elastic.co/node-data_cold: 'true',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'true',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'true',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'true', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'true',
    elasticsearch.k8s.elastic.co/node-transform: 'true', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: search-es-default, elasticsearch.k8s.elastic.co/version: 9.1.0,
    statefulset.kubernetes.io/pod-name: search-es-default-0}
  spec: &id002
    nodeSelector: {workload: database}
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - podAffinityTerm:
            labelSelector:
              matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: search}
            topologyKey: kubernetes.io/hostname
          weight: 100
    tolerations:
    - {effect: NoSchedule, key: workload, value: database}
    initContainers:
    - name: elastic-internal-init-filesystem
      resources:
        limits: {cpu: 100m, memory: 50Mi}
        requests: {cpu: 100m, memory: 50Mi}
    - name: elastic-internal-suspend
      resources:
        limits: {memory: 8Gi}
        requests: {cpu: '2', memory: 8Gi}
    - name: sysctl
      resources:
        limits: {memory: 8Gi}
        requests: {cpu: '2', memory: 8Gi}
    containers: *id001
  claims:
  - name: elasticsearch-data-search-es-default-0
    size: 100Gi
    class: lab
    labels: &id003 {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: search,
      elasticsearch.k8s.elastic.co/statefulset-name: search-es-default}
- name: search-es-default-1
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '1', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: search-es-default-bbc99bb5,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: search, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'true', elasticsearch.k8s.elastic.co/node-data_cold: 'true',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'true',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'true',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'true', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'true',
    elasticsearch.k8s.elastic.co/node-transform: 'true', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: search-es-default, elasticsearch.k8s.elastic.co/version: 9.1.0,
    statefulset.kubernetes.io/pod-name: search-es-default-1}
  spec: *id002
  claims:
  - name: elasticsearch-data-search-es-default-1
    size: 100Gi
    class: lab
    labels: *id003
- name: search-es-default-2
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '2', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: search-es-default-bbc99bb5,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: search, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'true', elasticsearch.k8s.elastic.co/node-data_cold: 'true',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'true',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'true',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'true', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'true',
    elasticsearch.k8s.elastic.co/node-transform: 'true', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: search-es-default, elasticsearch.k8s.elastic.co/version: 9.1.0,
    statefulset.kubernetes.io/pod-name: search-es-default-2}
  spec: *id002
  claims:
  - name: elasticsearch-data-search-es-default-2
    size: 100Gi
    class: lab
    labels: *id003
states:
- at: 0
  truth: starting
  database:
    generation: 1
    labels: {seatrial.dev/owner: 3238a16c-0124-4eb7-8548-e836e10a758c}
    annotations: {argocd.argoproj.io/compare-options: IgnoreExtraneous, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false',
      helm.sh/resource-policy: keep, kustomize.toolkit.fluxcd.io/prune: disabled}
- at: 3
  truth: starting
  database:
    status: {health: unknown, observedGeneration: 1, phase: ApplyingChanges, version: 9.1.0}
  pods:
    search-es-default-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {apps.kubernetes.io/pod-index: '0', common.k8s.elastic.co/type: elasticsearch, eck.k8s.elastic.co/watched: 'true',
        elasticsearch.k8s.elastic.co/cluster-name: search, elasticsearch.k8s.elastic.co/http-scheme: https,
        elasticsearch.k8s.elastic.co/statefulset-name: search-es-default, elasticsearch.k8s.elastic.co/version: 9.1.0,
        statefulset.kubernetes.io/pod-name: search-es-default-0}
    search-es-default-1:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {apps.kubernetes.io/pod-index: '1', common.k8s.elastic.co/type: elasticsearch, eck.k8s.elastic.co/watched: 'true',
        elasticsearch.k8s.elastic.co/cluster-name: search, elasticsearch.k8s.elastic.co/http-scheme: https,
        elasticsearch.k8s.elastic.co/statefulset-name: search-es-default, elasticsearch.k8s.elastic.co/version: 9.1.0,
        statefulset.kubernetes.io/pod-name: search-es-default-1}
    search-es-default-2:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {apps.kubernetes.io/pod-index: '2', common.k8s.elastic.co/type: elasticsearch, eck.k8s.elastic.co/watched: 'true',
        elasticsearch.k8s.elastic.co/cluster-name: search, elasticsearch.k8s.elastic.co/http-scheme: https,
        elasticsearch.k8s.elastic.co/statefulset-name: search-es-default, elasticsearch.k8s.elastic.co/version: 9.1.0,
        statefulset.kubernetes.io/pod-name: search-es-default-2}
- at: 6
  truth: starting
  database:
    status: {availableNodes: 3}
  pods:
    search-es-default-0: {state: Ready}
    search-es-default-1: {state: Ready}
    search-es-default-2: {state: Ready}
- at: 16
  truth: ready
  database:
    status: {health: green, phase: Ready}
- at: 39
  truth: updating
  database:
    spec:
      nodeSets:
      - count: 3
        name: default
        podTemplate:
          spec:
            containers:
            - name: elasticsearch
              resources:
                limits: {memory: 8Gi}
                requests: {cpu: '3', memory: 8Gi}
            initContainers:
            - command: [sysctl, -w, vm.max_map_count=262144]
              name: sysctl
            nodeSelector: {workload: database}
            tolerations:
            - {effect: NoSchedule, key: workload, value: database}
        volumeClaimTemplates: *id004
    generation: 2
- at: 41
  truth: updating
  pods:
    search-es-default-2: {state: Terminating}
- at: 41
  truth: updating
  database:
    status: {observedGeneration: 2, phase: ApplyingChanges, availableNodes: 2}
- at: 45
  truth: updating
  pods:
    search-es-default-2: {state: Ready, life: 2}
- at: 50
  truth: updating
  pods:
    search-es-default-1: {life: 2}
- at: 52
  truth: updating
  database:
    status: {availableNodes: 3}
  pods:
    search-es-default-0: {state: Terminating}
- at: 55
  truth: updating
  database:
    status: {availableNodes: 2}
  pods:
    search-es-default-0: {state: Ready, life: 2}
- at: 57
  truth: updating
  database:
    status: {phase: Ready}
- at: 58
  truth: ready
  database:
    status: {availableNodes: 3}
- at: 80
  truth: paused
  database:
    annotations: {eck.k8s.elastic.co/pause-orchestration: 'true'}
- at: 84
  truth: paused
  database:
    status: {phase: ApplyingChanges}
- at: 107
  truth: ready
  database:
    annotations: {eck.k8s.elastic.co/pause-orchestration: null}
    status: {phase: Ready}
- at: 136
  truth: stopped
  database:
    annotations: {eck.k8s.elastic.co/suspend: 'search-es-default-0,search-es-default-1,search-es-default-2'}
- at: 137
  truth: stopped
  database:
    status: {phase: ApplyingChanges}
  pods:
    search-es-default-0: {state: Pending, life: 3}
    search-es-default-1: {state: Pending, life: 3}
    search-es-default-2: {state: Pending, life: 3}
- at: 203
  truth: deleted
  database:
    annotations: {eck.k8s.elastic.co/suspend: null}
    status: {phase: Ready}
    deleting: true
  pods:
    search-es-default-0: {state: Ready, life: 10}
    search-es-default-1: {state: Ready, life: 8}
    search-es-default-2: {state: Ready, life: 11}
