operator: CloudNativePG after 1.30.0 (a95a534d)
ran: real PostgreSQL 17.10, real nodes
manifest:
  apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  metadata:
    name: db
    labels: {team: shop}
  spec:
    instances: 3
    imageName: lab.invalid/postgresql:17.10
    primaryUpdateMethod: switchover
    priorityClassName: databases
    inheritedMetadata:
      labels: {tier: data}
    postgresql:
      parameters: {shared_buffers: 32MB}
    storage: {size: 2Gi, storageClass: lab}
    walStorage:
      pvcTemplate:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
    tablespaces:
    - name: archive
      storage: {size: 3Gi}
    resources:
      requests: {cpu: 50m, memory: 256Mi}
      limits: {memory: 512Mi}
    affinity:
      nodeSelector: {lab.seatrial.dev/group: workers}
      tolerations: &id002
      - {key: dedicated, operator: Equal, value: databases, effect: NoSchedule}
    topologySpreadConstraints: &id001
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {cnpg.io/cluster: db}
stored: &id010
  affinity: {podAntiAffinityType: preferred}
  bootstrap:
    initdb: {database: app, encoding: UTF8, localeCType: C, localeCollate: C, owner: app}
  enablePDB: true
  enableSuperuserAccess: false
  failoverDelay: 0
  logLevel: info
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
  tablespaces:
  - name: archive
    owner: {name: app}
    storage: {resizeInUseVolumes: true, size: 3Gi}
    temporary: false
  walStorage: {resizeInUseVolumes: true}
objects: {configmaps: 1, persistentvolumeclaims: 9, poddisruptionbudgets.policy: 2, rolebindings.rbac.authorization.k8s.io: 1,
  roles.rbac.authorization.k8s.io: 1, secrets: 4, serviceaccounts: 1, services: 3, jobs.batch: 3, pods: 3}
defaultClass: lab
pods:
- name: db-1
  owner: Cluster
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', cnpg.io/cluster: db, cnpg.io/instanceName: db-1,
    cnpg.io/instanceRole: primary, cnpg.io/podRole: instance, role: primary, tier: data}
  spec: &id003
    nodeSelector: {lab.seatrial.dev/group: workers}
    affinity: &id004
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - podAffinityTerm:
            labelSelector:
              matchExpressions:
              - key: cnpg.io/cluster
                operator: In
                values: [db]
              - key: cnpg.io/podRole
                operator: In
                values: [instance]
            topologyKey: kubernetes.io/hostname
          weight: 100
    topologySpreadConstraints: *id001
    priorityClassName: databases
    tolerations: *id002
    initContainers: &id005
    - name: bootstrap-controller
      resources:
        limits: {memory: 512Mi}
        requests: {cpu: 50m, memory: 256Mi}
    containers:
    - name: postgres
      resources:
        limits: {memory: 512Mi}
        requests: {cpu: 50m, memory: 256Mi}
  claims: &id006
  - name: db-1
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_DATA,
      role: primary, tier: data}
  - name: db-1-wal
    size: 1Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_WAL,
      role: primary, tier: data}
  - name: db-1-tbs-archive
    size: 3Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_TABLESPACE,
      cnpg.io/tablespaceName: archive, role: primary, tier: data}
- name: db-2
  owner: Cluster
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', cnpg.io/cluster: db, cnpg.io/instanceName: db-2,
    cnpg.io/instanceRole: replica, cnpg.io/podRole: instance, role: replica, tier: data}
  spec: *id003
  claims: &id007
  - name: db-2
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_DATA,
      role: replica, tier: data}
  - name: db-2-wal
    size: 1Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_WAL,
      role: replica, tier: data}
  - name: db-2-tbs-archive
    size: 3Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_TABLESPACE,
      cnpg.io/tablespaceName: archive, role: replica, tier: data}
- name: db-3
  owner: Cluster
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', cnpg.io/cluster: db, cnpg.io/instanceName: db-3,
    cnpg.io/instanceRole: replica, cnpg.io/podRole: instance, role: replica, tier: data}
  spec: *id003
  claims: &id009
  - name: db-3
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-3, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_DATA,
      role: replica, tier: data}
  - name: db-3-wal
    size: 1Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-3, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_WAL,
      role: replica, tier: data}
  - name: db-3-tbs-archive
    size: 3Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-3, cnpg.io/instanceRole: replica, cnpg.io/pvcRole: PG_TABLESPACE,
      cnpg.io/tablespaceName: archive, role: replica, tier: data}
- name: db-1-initdb-hq4vs
  owner: Job
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', batch.kubernetes.io/controller-uid: 878f5f29-c8fe-4389-8268-196b0a98a70f,
    batch.kubernetes.io/job-name: db-1-initdb, cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/jobRole: initdb,
    controller-uid: 878f5f29-c8fe-4389-8268-196b0a98a70f, job-name: db-1-initdb, tier: data}
  spec:
    nodeSelector: {lab.seatrial.dev/group: workers}
    affinity: *id004
    topologySpreadConstraints: *id001
    priorityClassName: databases
    tolerations: *id002
    initContainers: *id005
    containers:
    - name: initdb
      resources:
        limits: {memory: 512Mi}
        requests: {cpu: 50m, memory: 256Mi}
  claims: *id006
- name: db-2-join-7lxf2
  owner: Job
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', batch.kubernetes.io/controller-uid: 85349ca4-5303-41bf-9dc6-c5e861290223,
    batch.kubernetes.io/job-name: db-2-join, cnpg.io/cluster: db, cnpg.io/instanceName: db-2, cnpg.io/jobRole: join,
    controller-uid: 85349ca4-5303-41bf-9dc6-c5e861290223, job-name: db-2-join, tier: data}
  spec: &id008
    nodeSelector: {lab.seatrial.dev/group: workers}
    affinity: *id004
    topologySpreadConstraints: *id001
    priorityClassName: databases
    tolerations: *id002
    initContainers: *id005
    containers:
    - name: join
      resources:
        limits: {memory: 512Mi}
        requests: {cpu: 50m, memory: 256Mi}
  claims: *id007
- name: db-3-join-vtscm
  owner: Job
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', batch.kubernetes.io/controller-uid: b80e364a-07c0-4e2b-ae2c-5345e4840dec,
    batch.kubernetes.io/job-name: db-3-join, cnpg.io/cluster: db, cnpg.io/instanceName: db-3, cnpg.io/jobRole: join,
    controller-uid: b80e364a-07c0-4e2b-ae2c-5345e4840dec, job-name: db-3-join, tier: data}
  spec: *id008
  claims: *id009
states:
- at: 0
  truth: starting
  database:
    spec: *id010
    generation: 1
    labels: {team: shop}
- at: 3
  truth: starting
  database:
    status:
      conditions: &id014
        Ready: {message: Cluster Is Not Ready, reason: ClusterIsNotReady, status: 'False'}
      phase: Setting up primary
      phaseReason: Creating primary instance db-1
- at: 4
  truth: starting
  database:
    status:
      instanceNames: [db-1]
- at: 5
  truth: starting
  pods:
    db-1-initdb-hq4vs:
      state: Pending
      life: 1
      owner: Job
      labels: {cnpg.io/cluster: db, cnpg.io/jobRole: initdb, tier: data}
- at: 20
  truth: starting
  pods:
    db-1-initdb-hq4vs: {state: Ready}
- at: 44
  truth: starting
  pods:
    db-1-initdb-hq4vs: {state: Running}
- at: 46
  truth: starting
  pods:
    db-1-initdb-hq4vs: {state: Succeeded}
- at: 48
  truth: starting
  pods:
    db-1: &id011
      state: Pending
      life: 1
      owner: Cluster
      labels: {cnpg.io/cluster: db, cnpg.io/podRole: instance, tier: data}
- at: 50
  truth: starting
  database: &id012
    status: {phase: Waiting for the instances to become active, phaseReason: Some instances are not yet
        active. Please wait.}
- at: 71
  truth: starting
  pods:
    db-1: {state: Running}
- at: 76
  truth: starting
  database:
    status: {currentPrimary: db-1}
- at: 84
  truth: starting
  pods:
    db-1: {state: Ready}
- at: 87
  truth: starting
  database:
    status: {readyInstances: 1}
- at: 93
  truth: starting
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: primary}
- at: 93
  truth: starting
  database:
    status: {phase: Creating a new replica, phaseReason: Creating replica db-2-join}
- at: 94
  truth: starting
  pods:
    db-2-join-7lxf2: &id013
      state: Pending
      life: 1
      owner: Job
      labels: {cnpg.io/cluster: db, cnpg.io/jobRole: join, tier: data}
- at: 94
  truth: starting
  pods:
    db-2-join-7lxf2: {state: Unschedulable}
- at: 96
  truth: starting
  database:
    status:
      instanceNames: [db-1, db-2]
- at: 96
  truth: starting
  pods:
    db-2-join-7lxf2: {state: Pending}
- at: 108
  truth: starting
  pods:
    db-2-join-7lxf2: {state: Ready}
- at: 121
  truth: starting
  pods:
    db-2-join-7lxf2: {state: Running}
- at: 124
  truth: starting
  pods:
    db-2-join-7lxf2: {state: Succeeded}
- at: 129
  truth: starting
  pods:
    db-2: *id011
- at: 135
  truth: starting
  database: *id012
- at: 143
  truth: starting
  pods:
    db-2: {state: Running}
- at: 164
  truth: starting
  pods:
    db-2: {state: Ready}
- at: 165
  truth: starting
  pods:
    db-2:
      labels: {cnpg.io/instanceRole: replica}
- at: 167
  truth: starting
  database:
    status: {readyInstances: 2}
- at: 171
  truth: starting
  database:
    status: {phase: Creating a new replica, phaseReason: Creating replica db-3-join}
- at: 176
  truth: starting
  pods:
    db-3-join-vtscm: *id013
- at: 176
  truth: starting
  pods:
    db-3-join-vtscm: {state: Unschedulable}
- at: 179
  truth: starting
  pods:
    db-3-join-vtscm: {state: Pending}
- at: 181
  truth: starting
  database:
    status:
      instanceNames: [db-1, db-2, db-3]
- at: 190
  truth: starting
  pods:
    db-3-join-vtscm: {state: Ready}
- at: 195
  truth: starting
  pods:
    db-3-join-vtscm: {state: Running}
- at: 197
  truth: starting
  pods:
    db-3-join-vtscm: {state: Succeeded}
- at: 200
  truth: starting
  pods:
    db-3: *id011
- at: 203
  truth: starting
  database: *id012
- at: 209
  truth: starting
  pods:
    db-3: {state: Running}
- at: 225
  truth: starting
  pods:
    db-3: {state: Ready}
- at: 225
  truth: starting
  pods:
    db-3:
      labels: {cnpg.io/instanceRole: replica}
- at: 228
  truth: starting
  database:
    status: {readyInstances: 3}
- at: 235
  truth: starting
  pods:
    db-1-initdb-hq4vs: {state: Gone}
    db-2-join-7lxf2: {state: Gone}
    db-3-join-vtscm: {state: Terminating}
- at: 235
  truth: starting
  pods:
    db-3-join-vtscm: {state: Gone}
- at: 235
  truth: ready
  database: &id015
    status:
      phaseReason: null
      conditions:
        Ready: {message: Cluster is Ready, reason: ClusterIsReady, status: 'True'}
      phase: Cluster in healthy state
- at: 276
  truth: updating
  database:
    spec: {imageName: 'lab.invalid/postgresql:17.10-b'}
    generation: 2
- at: 289
  truth: updating
  database:
    status:
      conditions: *id014
      phase: Upgrading cluster
      phaseReason: 'Restarting instance db-3, because: the instance is using a different image: lab.invalid/postgresql:17.10
        -> lab.invalid/'
- at: 291
  truth: updating
  pods:
    db-3: {state: Terminating}
- at: 295
  truth: updating
  database:
    status: {readyInstances: 2}
- at: 296
  truth: updating
  pods:
    db-3: {state: Gone}
- at: 306
  truth: updating
  database: *id012
- at: 320
  truth: updating
  pods:
    db-3:
      state: Pending
      life: 2
      labels: {cnpg.io/instanceRole: null}
- at: 328
  truth: updating
  pods:
    db-3: {state: Running}
- at: 332
  truth: updating
  pods:
    db-3: {state: Ready}
- at: 333
  truth: updating
  pods:
    db-3:
      labels: {cnpg.io/instanceRole: replica}
- at: 335
  truth: updating
  database:
    status: {readyInstances: 3}
- at: 337
  truth: updating
  database:
    status: {phase: Upgrading cluster, phaseReason: 'Restarting instance db-2, because: the instance is
        using a different image: lab.invalid/postgresql:17.10 -> lab.invalid/'}
- at: 339
  truth: updating
  pods:
    db-2: {state: Terminating}
- at: 340
  truth: updating
  database:
    status: {readyInstances: 2}
- at: 343
  truth: updating
  pods:
    db-2: {state: Gone}
- at: 344
  truth: updating
  database: *id012
- at: 347
  truth: updating
  pods:
    db-2:
      state: Pending
      life: 2
      labels: {cnpg.io/instanceRole: null}
- at: 356
  truth: updating
  pods:
    db-2: {state: Running}
- at: 365
  truth: updating
  pods:
    db-2:
      labels: {cnpg.io/instanceRole: replica}
- at: 366
  truth: updating
  pods:
    db-2: {state: Ready}
- at: 367
  truth: updating
  database:
    status: {readyInstances: 3}
- at: 371
  truth: updating
  database:
    status: {phase: Upgrading cluster, phaseReason: 'the instance is using a different image: lab.invalid/postgresql:17.10
        -> lab.invalid/postgresql:17.10-b'}
- at: 374
  truth: updating
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: unhealthy}
- at: 378
  truth: updating
  pods:
    db-1: {state: Running}
- at: 379
  truth: updating
  database:
    status: {readyInstances: 2}
- at: 380
  truth: updating
  database:
    status: {currentPrimary: db-2}
- at: 388
  truth: updating
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: replica}
    db-2:
      labels: {cnpg.io/instanceRole: primary}
- at: 402
  truth: updating
  pods:
    db-1: {state: Ready}
- at: 402
  truth: updating
  database:
    status: {readyInstances: 3}
- at: 405
  truth: updating
  database:
    status: {phaseReason: 'Restarting instance db-1, because: the instance is using a different image:
        lab.invalid/postgresql:17.10 -> lab.invalid/'}
- at: 406
  truth: updating
  pods:
    db-1: {state: Terminating}
- at: 407
  truth: updating
  database:
    status: {readyInstances: 2}
- at: 410
  truth: updating
  pods:
    db-1: {state: Gone}
- at: 412
  truth: updating
  database: *id012
- at: 418
  truth: updating
  pods:
    db-1:
      state: Pending
      life: 2
      labels: {cnpg.io/instanceRole: null}
- at: 426
  truth: updating
  pods:
    db-1: {state: Running}
- at: 431
  truth: updating
  pods:
    db-1: {state: Ready}
- at: 432
  truth: updating
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: replica}
- at: 433
  truth: updating
  database:
    status: {readyInstances: 3}
- at: 434
  truth: ready
  database: *id015
- at: 462
  truth: failed
  database:
    annotations: {cnpg.io/fencedInstances: '["db-3"]'}
- at: 482
  truth: failed
  pods:
    db-3: {state: Running}
- at: 483
  truth: failed
  database:
    status: {readyInstances: 2}
- at: 512
  truth: failed
  database: {annotations: null}
- at: 523
  truth: failed
  pods:
    db-3: {state: Ready}
- at: 524
  truth: ready
  database:
    status: {readyInstances: 3}
- at: 550
  truth: deleted
  database: {deleting: true}
