operator: CloudNativePG after 1.30.0 (a95a534d)
ran: real PostgreSQL 17.10, real nodes
manifest:
  apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  metadata: {name: db}
  spec:
    instances: 2
    enableSuperuserAccess: true
    storage: {size: 1Gi}
    ephemeralVolumeSource:
      volumeClaimTemplate:
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 512Mi}
    resources:
      limits: {cpu: '1', memory: 512Mi}
    affinity:
      podAntiAffinityType: required
      nodeAffinity: &id001
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: kubernetes.io/os
              operator: In
              values: [linux]
      nodeSelector: {lab.seatrial.dev/group: database}
      additionalPodAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - &id002
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: batch}
    managed:
      services:
        disabledDefaultServices: [r]
        additional:
        - selectorType: rw
          serviceTemplate:
            metadata: {name: db-outside}
            spec: {type: LoadBalancer}
companions:
- apiVersion: postgresql.cnpg.io/v1
  kind: Pooler
  metadata: {name: pool}
  spec:
    cluster: {name: db}
    instances: 2
    type: rw
    pgbouncer: {poolMode: transaction}
    template:
      metadata:
        labels: {app: pool}
      spec:
        nodeSelector: {lab.seatrial.dev/group: workers}
        containers: &id005
        - name: pgbouncer
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 128Mi}
stored:
  bootstrap:
    initdb: {database: app, encoding: UTF8, localeCType: C, localeCollate: C, owner: app}
  enablePDB: true
  ephemeralVolumeSource:
    volumeClaimTemplate:
      metadata: {}
  failoverDelay: 0
  imageName: lab.invalid/postgresql:17.10
  logLevel: info
  managed:
    services:
      additional:
      - selectorType: rw
        serviceTemplate:
          metadata: {name: db-outside}
          spec: {type: LoadBalancer}
        updateStrategy: patch
  maxSyncReplicas: 0
  minSyncReplicas: 0
  monitoring:
    customQueriesConfigMap:
    - {key: queries, name: cnpg-default-monitoring}
    disableDefaultQueries: false
    enablePodMonitor: false
  postgresGID: 26
  postgresUID: 26
  postgresql:
    parameters: {archive_mode: 'on', archive_timeout: 5min, dynamic_shared_memory_type: posix, full_page_writes: 'on',
      log_destination: csvlog, log_directory: /controller/log, log_filename: postgres, log_rotation_age: '0',
      log_rotation_size: '0', log_truncate_on_rotation: 'false', logging_collector: 'on', max_parallel_workers: '32',
      max_replication_slots: '32', max_worker_processes: '32', shared_memory_type: mmap, shared_preload_libraries: '',
      ssl_max_protocol_version: TLSv1.3, ssl_min_protocol_version: TLSv1.3, wal_keep_size: 512MB, wal_level: logical,
      wal_log_hints: 'on', wal_receiver_timeout: 5s, wal_sender_timeout: 5s}
    syncReplicaElectionConstraint: {enabled: false}
  primaryUpdateMethod: restart
  primaryUpdateStrategy: unsupervised
  probes:
    liveness:
      isolationCheck: {connectionTimeout: 1000, enabled: true, requestTimeout: 1000}
  replicationSlots:
    highAvailability: {enabled: true, slotPrefix: _cnpg_}
    synchronizeReplicas: {enabled: true}
    updateInterval: 30
  smartShutdownTimeout: 180
  startDelay: 3600
  stopDelay: 1800
  storage: {resizeInUseVolumes: true}
  switchoverDelay: 3600
differences: {instances.claims: A recorded pod lists only its named claims. The count of four in `objects`
    includes the two ephemeral ones.}
objects: {configmaps: 1, deployments.apps: 1, persistentvolumeclaims: 4, poddisruptionbudgets.policy: 1,
  rolebindings.rbac.authorization.k8s.io: 2, roles.rbac.authorization.k8s.io: 2, secrets: 6, serviceaccounts: 2,
  services: 4, services.loadbalancers: 1, services.nodeports: 1, jobs.batch: 2, pods: 2}
defaultClass: lab
pods:
- name: db-1
  owner: Cluster
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', cnpg.io/cluster: db, cnpg.io/instanceName: db-1,
    cnpg.io/instanceRole: primary, cnpg.io/podRole: instance, role: primary}
  spec: &id004
    nodeSelector: {lab.seatrial.dev/group: database}
    affinity: &id008
      nodeAffinity: *id001
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchExpressions:
            - key: cnpg.io/cluster
              operator: In
              values: [db]
            - key: cnpg.io/podRole
              operator: In
              values: [instance]
          topologyKey: kubernetes.io/hostname
        - *id002
    initContainers: &id009
    - name: bootstrap-controller
      resources: &id003
        limits: {cpu: '1', memory: 512Mi}
        requests: {cpu: '1', memory: 512Mi}
    containers:
    - name: postgres
      resources: *id003
  claims: &id010
  - name: db-1
    size: 1Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_DATA,
      role: primary}
- name: db-2
  owner: Cluster
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', cnpg.io/cluster: db, cnpg.io/instanceName: db-2,
    cnpg.io/instanceRole: replica, cnpg.io/podRole: instance, role: replica}
  spec: *id004
  claims: &id011
  - name: db-2
    size: 1Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_DATA,
      role: replica}
- name: pool-86f6db9447-mwpqn
  owner: ReplicaSet
  labels: &id006 {app: pool, app.kubernetes.io/component: pooler, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, cnpg.io/cluster: db, cnpg.io/podRole: pooler, cnpg.io/poolerName: pool,
    pod-template-hash: 86f6db9447}
  spec: &id007
    nodeSelector: {lab.seatrial.dev/group: workers}
    initContainers:
    - {name: bootstrap-controller}
    containers: *id005
- name: pool-86f6db9447-xcnjn
  owner: ReplicaSet
  labels: *id006
  spec: *id007
- name: db-1-initdb-jl4xc
  owner: Job
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', batch.kubernetes.io/controller-uid: eb576ded-cf8c-4f2f-af8c-536baa31b8bb,
    batch.kubernetes.io/job-name: db-1-initdb, cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/jobRole: initdb,
    controller-uid: eb576ded-cf8c-4f2f-af8c-536baa31b8bb, job-name: db-1-initdb}
  spec:
    nodeSelector: {lab.seatrial.dev/group: database}
    affinity: *id008
    initContainers: *id009
    containers:
    - name: initdb
      resources: *id003
  claims: *id010
- name: db-2-join-9vpfd
  owner: Job
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', batch.kubernetes.io/controller-uid: 25319997-24ec-49fa-91cf-b75b94fe2235,
    batch.kubernetes.io/job-name: db-2-join, cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/jobRole: join,
    controller-uid: 25319997-24ec-49fa-91cf-b75b94fe2235, job-name: db-2-join}
  spec:
    nodeSelector: {lab.seatrial.dev/group: database}
    affinity: *id008
    initContainers: *id009
    containers:
    - name: join
      resources: *id003
  claims: *id011
