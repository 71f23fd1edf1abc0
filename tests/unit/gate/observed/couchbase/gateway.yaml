operator: couchbase-operator 32097d2d (2.10, unreleased), on the CRDs of 2.8.1
ran: a mock server, real nodes
manifest:
  apiVersion: couchbase.com/v2
  kind: CouchbaseCluster
  metadata: {name: events}
  spec:
    image: couchbase/server:7.6.2
    security:
      adminSecret: couchbase-admin
      podSecurityContext: {fsGroup: 1000}
    networking:
      cloudNativeGateway: {image: 'lab.invalid/gateway:1'}
    logging:
      server:
        enabled: true
        sidecar: {image: 'lab.invalid/sleeper:1'}
      audit:
        enabled: true
        garbageCollection:
          sidecar:
            enabled: true
            image: lab.invalid/sleeper:1
            resources:
              requests: {cpu: 5m, memory: 16Mi}
    servers:
    - name: data
      size: 1
      services: [data, index]
      resources: &id001
        requests: {cpu: 100m, memory: 640Mi}
        limits: {cpu: '1', memory: 1Gi}
      volumeMounts: {default: local, data: local, index: local}
      pod:
        spec: {priorityClassName: databases}
    - &id002
      name: query
      size: 1
      services: [query]
      resources:
        requests: {cpu: 100m, memory: 256Mi}
      volumeMounts: {logs: logs}
    volumeClaimTemplates:
    - metadata:
        name: local
        annotations: {storage.couchbase.com/local: 'true'}
      spec:
        resources:
          requests: {storage: 4Gi}
    - metadata: {name: logs}
      spec:
        resources:
          requests: {storage: 1Gi}
stored:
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
    dataServiceMemoryQuota: 256Mi
    eventingServiceMemoryQuota: 256Mi
    indexServiceMemoryQuota: 256Mi
    indexStorageSetting: memory_optimized
    searchServiceMemoryQuota: 256Mi
  logging:
    audit:
      garbageCollection:
        sidecar: {age: 1h0m0s, interval: 20m0s}
    server:
      configurationName: fluent-bit-config
      manageConfiguration: true
      sidecar: {configurationMountPath: /fluent-bit/config/}
  networking:
    adminConsoleServiceType: NodePort
    cloudNativeGateway: {logLevel: info, terminationGracePeriodSeconds: 75}
    exposedFeatureServiceType: NodePort
    waitForAddressReachable: 10m0s
    waitForAddressReachableDelay: 2m0s
  perServiceClassPDB: false
  security:
    rbac: {}
    uiSessionTimeout: 0
  servers:
  - name: data
    pod:
      metadata: {}
      spec: {priorityClassName: databases}
    resources: *id001
    services: [data, index]
    size: 1
    volumeMounts: {data: local, default: local, index: local}
  - *id002
  xdcr: {}
objects: {configmaps: 1, persistentvolumeclaims: 2, poddisruptionbudgets.policy: 1, secrets: 3, services: 3}
defaultClass: lab
pods:
- name: events-0000
  owner: CouchbaseCluster
  labels: {app: couchbase, couchbase_cloud_native_gateway: enabled, couchbase_cluster: events, couchbase_node: events-0000,
    couchbase_node_conf: data, couchbase_server: 'true', couchbase_service_data: enabled, couchbase_service_index: enabled}
  spec:
    priorityClassName: databases
    initContainers:
    - name: couchbase-server-init
      resources:
        limits: {cpu: 500m, memory: 128Mi}
        requests: {cpu: 500m, memory: 128Mi}
    containers:
    - name: couchbase-server
      resources: *id001
    - {name: logging}
    - &id003
      name: audit-cleanup
      resources:
        requests: {cpu: 5m, memory: 16Mi}
    - {name: cloud-native-gateway}
  claims:
  - name: events-0000-data-00
    size: 4Gi
    class: lab
    labels: {app: couchbase, couchbase_cluster: events, couchbase_node: events-0000, couchbase_volume: local}
- name: events-0001
  owner: CouchbaseCluster
  labels: {app: couchbase, couchbase_cloud_native_gateway: enabled, couchbase_cluster: events, couchbase_node: events-0001,
    couchbase_node_conf: query, couchbase_server: 'true', couchbase_service_query: enabled}
  spec:
    containers:
    - name: couchbase-server
      resources:
        requests: {cpu: 100m, memory: 256Mi}
    - {name: logging}
    - *id003
    - {name: cloud-native-gateway}
  claims:
  - name: events-0001-logs-00
    size: 1Gi
    class: lab
    labels: {app: couchbase, couchbase_cluster: events, couchbase_node: events-0001, couchbase_volume: logs}
