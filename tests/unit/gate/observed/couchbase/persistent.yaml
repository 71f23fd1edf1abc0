operator: couchbase-operator 32097d2d (2.10, unreleased), on the CRDs of 2.8.1
ran: a mock server, real nodes
manifest:
  apiVersion: couchbase.com/v2
  kind: CouchbaseCluster
  metadata: {name: shop}
  spec:
    image: couchbase/server:7.6.2
    antiAffinity: true
    security:
      adminSecret: couchbase-admin
      podSecurityContext: {fsGroup: 1000}
    cluster: {autoFailoverTimeout: 90s}
    logging:
      server:
        enabled: true
        sidecar:
          image: lab.invalid/sleeper:1
          resources:
            requests: {cpu: 10m, memory: 32Mi}
    servers: &id012
    - name: all
      size: 2
      services: [data, index, query]
      env:
      - {name: RELEASE, value: one}
      resources:
        requests: {cpu: 250m, memory: 1024Mi}
        limits: {memory: 2Gi}
      volumeMounts: {default: disk, data: disk}
      pod: &id001
        metadata:
          labels: {team: shop}
        spec:
          nodeSelector: {pool: databases}
          tolerations: &id002
          - {key: dedicated, operator: Equal, value: databases, effect: NoSchedule}
    volumeClaimTemplates:
    - metadata: {name: disk}
      spec:
        storageClassName: lab
        resources:
          requests: {storage: 2Gi}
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
    autoFailoverTimeout: 1m30s
    dataServiceMemoryQuota: 256Mi
    eventingServiceMemoryQuota: 256Mi
    indexServiceMemoryQuota: 256Mi
    indexStorageSetting: memory_optimized
    searchServiceMemoryQuota: 256Mi
  logging: &id006
    server:
      configurationName: fluent-bit-config
      manageConfiguration: true
      sidecar: {configurationMountPath: /fluent-bit/config/}
  networking: &id008 {adminConsoleServiceType: NodePort, exposedFeatureServiceType: NodePort, waitForAddressReachable: 10m0s,
    waitForAddressReachableDelay: 2m0s}
  perServiceClassPDB: false
  security:
    rbac: {}
    uiSessionTimeout: 0
  servers: &id007
  - env:
    - {name: RELEASE, value: one}
    name: all
    pod: *id001
    resources:
      limits: {memory: 2Gi}
      requests: {cpu: 250m, memory: 1Gi}
    services: [data, index, query]
    size: 2
    volumeMounts: {data: disk, default: disk}
  xdcr: {}
objects: {persistentvolumeclaims: 4, poddisruptionbudgets.policy: 1, secrets: 3, services: 2}
defaultClass: lab
pods:
- name: shop-0000
  owner: CouchbaseCluster
  labels: &id009 {app: couchbase, couchbase_cluster: shop, couchbase_node: shop-0000, couchbase_node_conf: all,
    couchbase_server: 'true', couchbase_service_data: enabled, couchbase_service_index: enabled, couchbase_service_query: enabled,
    team: shop}
  spec: &id004
    nodeSelector: {pool: databases}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {couchbase_cluster: shop}
          topologyKey: kubernetes.io/hostname
    tolerations: *id002
    initContainers:
    - name: couchbase-server-init
      resources:
        limits: {cpu: 500m, memory: 128Mi}
        requests: {cpu: 500m, memory: 128Mi}
    containers:
    - name: couchbase-server
      resources:
        limits: {memory: 2Gi}
        requests: {cpu: 250m, memory: 1Gi}
    - name: logging
      resources:
        requests: {cpu: 10m, memory: 32Mi}
  claims:
  - name: shop-0000-data-00
    size: 2Gi
    class: lab
    labels: &id003 {app: couchbase, couchbase_cluster: shop, couchbase_node: shop-0000, couchbase_volume: disk}
  - name: shop-0000-default-00
    size: 2Gi
    class: lab
    labels: *id003
- name: shop-0001
  owner: CouchbaseCluster
  labels: &id010 {app: couchbase, couchbase_cluster: shop, couchbase_node: shop-0001, couchbase_node_conf: all,
    couchbase_server: 'true', couchbase_service_data: enabled, couchbase_service_index: enabled, couchbase_service_query: enabled,
    team: shop}
  spec: *id004
  claims:
  - name: shop-0001-data-00
    size: 2Gi
    class: lab
    labels: &id005 {app: couchbase, couchbase_cluster: shop, couchbase_node: shop-0001, couchbase_volume: disk}
  - name: shop-0001-default-00
    size: 2Gi
    class: lab
    labels: *id005
states:
- at: 0
  truth: starting
  database:
    spec:
      security: {uiSessionTimeout: 0}
      cluster:
        analyticsServiceMemoryQuota: 1Gi
        autoCompaction:
          databaseFragmentationThreshold: {percent: 30}
          tombstonePurgeInterval: 72h
          viewFragmentationThreshold: {percent: 30}
        autoFailoverMaxCount: 1
        autoFailoverOnDataDiskIssuesTimePeriod: 120s
        dataServiceMemoryQuota: 256Mi
        eventingServiceMemoryQuota: 256Mi
        indexServiceMemoryQuota: 256Mi
        indexStorageSetting: memory_optimized
        searchServiceMemoryQuota: 256Mi
      logging: *id006
      perServiceClassPDB: false
    generation: 1
- at: 61
  truth: starting
  database:
    spec:
      security:
        rbac: {}
      cluster:
        autoFailoverTimeout: 1m30s
        autoCompaction:
          tombstonePurgeInterval: 72h0m0s
          timeWindow: {}
        autoFailoverOnDataDiskIssuesTimePeriod: 2m0s
      servers: *id007
      backup: {image: '', serviceAccountName: couchbase-backup}
      buckets: {}
      networking: *id008
      xdcr: {}
    generation: 4
    finalizers: [foregroundDeletion]
    status:
      size: 0
      members: {}
      conditions:
        Available: &id015 {message: The cluster is being created, reason: Creating, status: 'False'}
- at: 86
  truth: starting
  database:
    generation: 5
    status: {currentVersion: 7.6.2}
  pods:
    shop-0000:
      state: Pending
      life: 1
      owner: CouchbaseCluster
      labels: *id009
- at: 131
  truth: starting
  pods:
    shop-0000: {state: Running}
- at: 146
  truth: starting
  database:
    generation: 7
    status:
      size: 1
      members:
        ready: [shop-0000]
      conditions:
        Balanced: &id011 {message: Data is equally distributed across all nodes in the cluster, reason: Balanced,
          status: 'True'}
- at: 158
  truth: starting
  database:
    generation: 8
    status:
      conditions:
        Scaling: {message: The operator is attempting to scale the cluster, reason: ClusterScaling, status: 'True'}
        ScalingUp: {message: Scaling Server Class all from 1 to 2, reason: ScalingUp, status: 'True'}
  pods:
    shop-0001:
      state: Pending
      life: 1
      owner: CouchbaseCluster
      labels: *id010
- at: 200
  truth: starting
  database:
    generation: 10
    status:
      size: 2
      members:
        unready: [shop-0001]
      conditions: &id016
        Balanced: {message: The operator is attempting to rebalance the data to correct this issue, reason: Unbalanced,
          status: 'False'}
        Rebalancing: {message: Rebalancing the cluster, reason: Rebalancing, status: 'True'}
  pods:
    shop-0001: {state: Running}
- at: 207
  truth: starting
  database:
    generation: 13
    status:
      members:
        unready: null
        ready: [shop-0000, shop-0001]
      conditions: &id017
        Rebalancing: null
        Balanced: *id011
- at: 208
  truth: starting
  pods:
    shop-0000: {state: Ready}
    shop-0001: {state: Ready}
- at: 212
  truth: ready
  database:
    generation: 14
    status:
      conditions:
        Scaling: null
        ScalingUp: null
        Available: {message: null, reason: Available, status: 'True'}
- at: 282
  truth: stopped
  database:
    spec:
      cluster: {autoFailoverTimeout: 90s}
      servers: *id012
      hibernate: true
    generation: 15
- at: 293
  truth: stopped
  database:
    spec: &id013
      cluster: {autoFailoverTimeout: 1m30s}
      servers: *id007
    generation: 16
    status:
      size: 1
      members:
        ready: [shop-0000]
  pods:
    shop-0000: {state: Gone}
    shop-0001: {state: Gone}
- at: 296
  truth: stopped
  database:
    generation: 19
    status:
      size: 0
      members:
        ready: null
        unready: [shop-0000, shop-0001]
      conditions:
        Available: null
        Balanced: null
        Hibernating: {message: Cluster hibernating, reason: Hibernating, status: 'True'}
- at: 297
  truth: stopped
  database:
    generation: 20
    status: &id014
      conditions:
        Error: {message: 'validation failure list:

            cluster spec cannot be changed during hibernation', reason: ErrorEncountered, status: 'True'}
- at: 297
  truth: stopped
  database:
    generation: 21
    status:
      conditions: {Error: null}
- at: 313
  truth: updating
  database:
    spec:
      hibernate: null
      cluster: {autoFailoverTimeout: 90s}
      servers: *id012
    generation: 50
- at: 314
  truth: updating
  database:
    spec: *id013
    generation: 51
    status: *id014
- at: 316
  truth: updating
  database:
    generation: 53
    status:
      conditions:
        Hibernating: null
        Error: null
        Available: *id015
  pods:
    shop-0000: {state: Pending, life: 2}
- at: 333
  truth: updating
  database:
    generation: 54
    status:
      members:
        unready: [shop-0001]
        ready: [shop-0000]
  pods:
    shop-0000: {state: Running}
- at: 464
  truth: updating
  database:
    generation: 55
    status:
      conditions:
        Available: {message: 'The following nodes are down and not serving requests: shop-0001', reason: PartiallyAvailable}
  pods:
    shop-0001: {state: Pending, life: 2}
- at: 495
  truth: updating
  database:
    generation: 56
    status:
      members:
        unready: null
        ready: [shop-0000, shop-0001]
  pods:
    shop-0000: {state: Ready}
    shop-0001: {state: Ready}
- at: 500
  truth: ready
  database:
    generation: 57
    status:
      size: 2
      conditions:
        Available: {message: null, reason: Available, status: 'True'}
        Balanced: *id011
- at: 1197
  truth: updating
  database:
    spec:
      cluster: {autoFailoverTimeout: 90s}
      servers:
      - env:
        - {name: RELEASE, value: two}
        name: all
        pod: *id001
        resources:
          limits: {memory: 2Gi}
          requests: {cpu: 250m, memory: 1024Mi}
        services: [data, index, query]
        size: 2
        volumeMounts: {data: disk, default: disk}
    generation: 58
- at: 1238
  truth: updating
  database:
    spec:
      cluster: {autoFailoverTimeout: 1m30s}
      servers:
      - env:
        - {name: RELEASE, value: two}
        name: all
        pod: *id001
        resources:
          limits: {memory: 2Gi}
          requests: {cpu: 250m, memory: 1Gi}
        services: [data, index, query]
        size: 2
        volumeMounts: {data: disk, default: disk}
    generation: 59
    status:
      conditions:
        Upgrading: {message: Cluster upgrading (progress 1/2), reason: Upgrading, status: 'True'}
- at: 1238
  truth: updating
  pods:
    shop-0002:
      state: Pending
      life: 1
      owner: CouchbaseCluster
      labels: {app: couchbase, couchbase_cluster: shop, couchbase_node: shop-0002, couchbase_node_conf: all,
        couchbase_server: 'true', couchbase_service_data: enabled, couchbase_service_index: enabled, couchbase_service_query: enabled,
        team: shop}
- at: 1260
  truth: updating
  database:
    generation: 61
    status:
      size: 3
      members:
        unready: [shop-0002]
      conditions: *id016
  pods:
    shop-0002: {state: Running}
- at: 1267
  truth: updating
  database:
    generation: 63
    status: &id018
      conditions: *id017
- at: 1267
  truth: updating
  pods:
    shop-0000: {state: Gone}
- at: 1273
  truth: updating
  database:
    generation: 64
    status:
      size: 2
      members:
        unready: null
        ready: [shop-0001, shop-0002]
  pods:
    shop-0002: {state: Ready}
- at: 1277
  truth: updating
  pods:
    shop-0003:
      state: Pending
      life: 1
      owner: CouchbaseCluster
      labels: {app: couchbase, couchbase_cluster: shop, couchbase_node: shop-0003, couchbase_node_conf: all,
        couchbase_server: 'true', couchbase_service_data: enabled, couchbase_service_index: enabled, couchbase_service_query: enabled,
        team: shop}
- at: 1307
  truth: updating
  database:
    generation: 66
    status:
      size: 3
      members:
        unready: [shop-0003]
      conditions: *id016
  pods:
    shop-0003: {state: Running}
- at: 1316
  truth: updating
  database:
    generation: 68
    status: *id018
  pods:
    shop-0001: {state: Gone}
- at: 1326
  truth: updating
  database:
    generation: 70
    status:
      size: 2
      members:
        unready: null
        ready: [shop-0002, shop-0003]
      conditions: {Upgrading: null}
- at: 1328
  truth: ready
  pods:
    shop-0003: {state: Ready}
- at: 1450
  truth: deleted
  database: {deleting: true}
