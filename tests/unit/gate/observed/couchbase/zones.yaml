operator: couchbase-operator 32097d2d (2.10, unreleased), on the CRDs of 2.8.1
ran: a mock server, real nodes
manifest:
  apiVersion: couchbase.com/v2
  kind: CouchbaseCluster
  metadata: {name: orders}
  spec:
    image: couchbase/server:7.6.2
    security: {adminSecret: couchbase-admin}
    serverGroups: [zone-1, zone-2]
    autoResourceAllocation: {enabled: true, cpuRequests: 100m, cpuLimits: '1'}
    cluster: {dataServiceMemoryQuota: 512Mi}
    networking:
      exposeAdminConsole: true
      adminConsoleServices: [data]
      exposedFeatures: [client]
    servers:
    - name: data
      size: 2
      services: [data]
    - name: query
      size: 2
      services: [index, query]
stored:
  autoResourceAllocation: {overheadPercent: 25}
  backup: {image: '', serviceAccountName: couchbase-backup}
  buckets: {}
  cluster:
    analyticsServiceMemoryQuota: 1Gi
    autoCompaction:
      databaseFragmentationThreshold: {percent: 30}
      timeWindow: {}
      tombstonePurgeInterval: 72h0m0s
      viewFragmentationThreshold: {percent: 30}
    autoFailoverMaxCount: 1
    autoFailoverOnDataDiskIssuesTimePeriod: 2m0s
    autoFailoverTimeout: 2m0s
    eventingServiceMemoryQuota: 256Mi
    indexServiceMemoryQuota: 256Mi
    indexStorageSetting: memory_optimized
    searchServiceMemoryQuota: 256Mi
  logging: {}
  networking: {adminConsoleServiceType: NodePort, exposedFeatureServiceType: NodePort, waitForAddressReachable: 10m0s,
    waitForAddressReachableDelay: 2m0s}
  perServiceClassPDB: false
  security:
    rbac: {}
    uiSessionTimeout: 0
  servers:
  - name: data
    resources: {}
    services: [data]
    size: 2
  - name: query
    resources: {}
    services: [index, query]
    size: 2
  xdcr: {}
differences: {'*.nodeSelector': The operator picks one of the zones for each pod., '*.nodeAffinity': The
    plan allows every one of the zones instead., '*.topologySpreadConstraints': It stands for the operator's
    even choice of zones.}
objects: {poddisruptionbudgets.policy: 1, secrets: 2, services: 7, services.nodeports: 24}
defaultClass: lab
pods:
- name: orders-0000
  owner: CouchbaseCluster
  labels: {app: couchbase, couchbase_cluster: orders, couchbase_node: orders-0000, couchbase_node_conf: data,
    couchbase_server: 'true', couchbase_service_data: enabled}
  spec:
    nodeSelector: {topology.kubernetes.io/zone: zone-1}
    containers: &id001
    - name: couchbase-server
      resources:
        limits: {cpu: '1'}
        requests: {cpu: 100m, memory: 640Mi}
- name: orders-0001
  owner: CouchbaseCluster
  labels: {app: couchbase, couchbase_cluster: orders, couchbase_node: orders-0001, couchbase_node_conf: data,
    couchbase_server: 'true', couchbase_service_data: enabled}
  spec:
    nodeSelector: {topology.kubernetes.io/zone: zone-2}
    containers: *id001
- name: orders-0002
  owner: CouchbaseCluster
  labels: {app: couchbase, couchbase_cluster: orders, couchbase_node: orders-0002, couchbase_node_conf: query,
    couchbase_server: 'true', couchbase_service_index: enabled, couchbase_service_query: enabled}
  spec:
    nodeSelector: {topology.kubernetes.io/zone: zone-2}
    containers: &id002
    - name: couchbase-server
      resources:
        limits: {cpu: '1'}
        requests: {cpu: 100m, memory: 320Mi}
- name: orders-0003
  owner: CouchbaseCluster
  labels: {app: couchbase, couchbase_cluster: orders, couchbase_node: orders-0003, couchbase_node_conf: query,
    couchbase_server: 'true', couchbase_service_index: enabled, couchbase_service_query: enabled}
  spec:
    nodeSelector: {topology.kubernetes.io/zone: zone-1}
    containers: *id002
