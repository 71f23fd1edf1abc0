operator: ECK, commit 7b93383d8, before 3.6.0
ran: mock server, simulated nodes
manifest:
  apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  metadata: {name: audit}
  spec:
    version: 9.1.0
    image: lab.invalid/elasticsearch:9.1.0
    http:
      service:
        spec: {type: NodePort}
    updateStrategy:
      changeBudget: {maxSurge: 1, maxUnavailable: 1}
    monitoring:
      metrics:
        elasticsearchRefs:
        - {name: search, namespace: gate-eck}
      logs:
        elasticsearchRefs:
        - {name: search, namespace: gate-eck}
    nodeSets:
    - name: all
      count: 3
      podTemplate:
        spec:
          affinity: {}
          topologySpreadConstraints: &id001
          - maxSkew: 1
            topologyKey: topology.kubernetes.io/zone
            whenUnsatisfiable: DoNotSchedule
            labelSelector:
              matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: audit}
          initContainers:
          - name: install-plugins
            command: [bin/elasticsearch-plugin, install, --batch, analysis-icu]
            resources:
              requests: {cpu: 500m, memory: 512Mi}
          containers:
          - &id002
            name: elasticsearch
            resources:
              requests: {cpu: 250m, memory: 4Gi}
              limits: {memory: 4Gi}
          - &id003
            name: metricbeat
            resources:
              requests: {cpu: 100m, memory: 200Mi}
          - name: exporter
            image: lab.invalid/exporter:1
            resources:
              requests: {cpu: 25m, memory: 64Mi}
objects: {configmaps: 2, persistentvolumeclaims: 3, poddisruptionbudgets.policy: 1, secrets: 16, services: 4,
  services.nodeports: 1, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: audit-es-all-0
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '0', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: audit-es-all-7dbcfcb5f8,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: audit, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'true', elasticsearch.k8s.elastic.co/node-data_cold: 'true',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'true',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'true',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'true', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'true',
    elasticsearch.k8s.elastic.co/node-transform: 'true', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: audit-es-all, elasticsearch.k8s.elastic.co/version: 9.1.0,
    statefulset.kubernetes.io/pod-name: audit-es-all-0}
  spec: &id004
    topologySpreadConstraints: *id001
    initContainers:
    - name: elastic-internal-init-filesystem
      resources:
        limits: {cpu: 100m, memory: 50Mi}
        requests: {cpu: 100m, memory: 50Mi}
    - name: elastic-internal-suspend
      resources:
        limits: {memory: 4Gi}
        requests: {cpu: 250m, memory: 4Gi}
    - name: install-plugins
      resources:
        requests: {cpu: 500m, memory: 512Mi}
    containers:
    - *id002
    - *id003
    - name: exporter
      resources:
        requests: {cpu: 25m, memory: 64Mi}
    - {name: filebeat}
  claims:
  - name: elasticsearch-data-audit-es-all-0
    size: 1Gi
    class: lab
    labels: &id005 {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: audit,
      elasticsearch.k8s.elastic.co/statefulset-name: audit-es-all}
- name: audit-es-all-1
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '1', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: audit-es-all-7dbcfcb5f8,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: audit, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'true', elasticsearch.k8s.elastic.co/node-data_cold: 'true',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'true',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'true',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'true', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'true',
    elasticsearch.k8s.elastic.co/node-transform: 'true', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: audit-es-all, elasticsearch.k8s.elastic.co/version: 9.1.0,
    statefulset.kubernetes.io/pod-name: audit-es-all-1}
  spec: *id004
  claims:
  - name: elasticsearch-data-audit-es-all-1
    size: 1Gi
    class: lab
    labels: *id005
- name: audit-es-all-2
  owner: StatefulSet
  labels: {apps.kubernetes.io/pod-index: '2', common.k8s.elastic.co/type: elasticsearch, controller-revision-hash: audit-es-all-7dbcfcb5f8,
    eck.k8s.elastic.co/watched: 'true', elasticsearch.k8s.elastic.co/cluster-name: audit, elasticsearch.k8s.elastic.co/http-scheme: https,
    elasticsearch.k8s.elastic.co/node-data: 'true', elasticsearch.k8s.elastic.co/node-data_cold: 'true',
    elasticsearch.k8s.elastic.co/node-data_content: 'true', elasticsearch.k8s.elastic.co/node-data_frozen: 'true',
    elasticsearch.k8s.elastic.co/node-data_hot: 'true', elasticsearch.k8s.elastic.co/node-data_warm: 'true',
    elasticsearch.k8s.elastic.co/node-ingest: 'true', elasticsearch.k8s.elastic.co/node-master: 'true',
    elasticsearch.k8s.elastic.co/node-ml: 'true', elasticsearch.k8s.elastic.co/node-remote_cluster_client: 'true',
    elasticsearch.k8s.elastic.co/node-transform: 'true', elasticsearch.k8s.elastic.co/node-voting_only: 'false',
    elasticsearch.k8s.elastic.co/statefulset-name: audit-es-all, elasticsearch.k8s.elastic.co/version: 9.1.0,
    statefulset.kubernetes.io/pod-name: audit-es-all-2}
  spec: *id004
  claims:
  - name: elasticsearch-data-audit-es-all-2
    size: 1Gi
    class: lab
    labels: *id005
