operator: CloudNativePG after 1.30.0 (a95a534d)
ran: real PostgreSQL 17.10, real nodes
manifest:
  apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  metadata: {name: db}
  spec:
    instances: 1
    storage: {size: 1Gi}
    resources:
      requests: {cpu: 100m}
stored: &id003
  affinity: {podAntiAffinityType: preferred}
  bootstrap:
    initdb: {database: app, encoding: UTF8, localeCType: C, localeCollate: C, owner: app}
  enablePDB: true
  enableSuperuserAccess: false
  failoverDelay: 0
  imageName: lab.invalid/postgresql:17.10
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
objects: {configmaps: 1, persistentvolumeclaims: 1, poddisruptionbudgets.policy: 1, rolebindings.rbac.authorization.k8s.io: 1,
  roles.rbac.authorization.k8s.io: 1, secrets: 4, serviceaccounts: 1, services: 3, jobs.batch: 1, pods: 1}
defaultClass: lab
pods:
- name: db-1
  owner: Cluster
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', cnpg.io/cluster: db, cnpg.io/instanceName: db-1,
    cnpg.io/instanceRole: primary, cnpg.io/podRole: instance, role: primary}
  spec:
    affinity: &id001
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
    initContainers:
    - name: bootstrap-controller
      resources:
        requests: {cpu: 100m}
    containers:
    - name: postgres
      resources:
        requests: {cpu: 100m}
  claims: &id002
  - name: db-1
    size: 1Gi
    class: lab
    labels: {app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cloudnative-pg, app.kubernetes.io/name: postgresql,
      cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/instanceRole: primary, cnpg.io/pvcRole: PG_DATA,
      role: primary}
- name: db-1-initdb-x7c4h
  owner: Job
  labels: {app.kubernetes.io/component: database, app.kubernetes.io/instance: db, app.kubernetes.io/managed-by: cloudnative-pg,
    app.kubernetes.io/name: postgresql, app.kubernetes.io/version: '17', batch.kubernetes.io/controller-uid: 5620e624-8a70-443e-86f8-a25748be2918,
    batch.kubernetes.io/job-name: db-1-initdb, cnpg.io/cluster: db, cnpg.io/instanceName: db-1, cnpg.io/jobRole: initdb,
    controller-uid: 5620e624-8a70-443e-86f8-a25748be2918, job-name: db-1-initdb}
  spec:
    affinity: *id001
    initContainers:
    - name: bootstrap-controller
      resources:
        requests: {cpu: 100m}
    containers:
    - name: initdb
      resources:
        requests: {cpu: 100m}
  claims: *id002
states:
- at: 0
  truth: starting
  database:
    spec: *id003
    generation: 1
- at: 3
  truth: starting
  database:
    status:
      conditions: &id004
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
    db-1-initdb-x7c4h:
      state: Pending
      life: 1
      owner: Job
      labels: {cnpg.io/cluster: db, cnpg.io/jobRole: initdb}
- at: 20
  truth: starting
  pods:
    db-1-initdb-x7c4h: {state: Ready}
- at: 41
  truth: starting
  pods:
    db-1-initdb-x7c4h: {state: Running}
- at: 44
  truth: starting
  pods:
    db-1-initdb-x7c4h: {state: Succeeded}
- at: 48
  truth: starting
  pods:
    db-1:
      state: Pending
      life: 1
      owner: Cluster
      labels: {cnpg.io/cluster: db, cnpg.io/podRole: instance}
- at: 50
  truth: starting
  database:
    status: {phase: Waiting for the instances to become active, phaseReason: Some instances are not yet
        active. Please wait.}
- at: 64
  truth: starting
  pods:
    db-1: {state: Running}
- at: 66
  truth: starting
  database:
    status: {currentPrimary: db-1}
- at: 73
  truth: starting
  pods:
    db-1: {state: Ready}
- at: 77
  truth: starting
  database:
    status: {readyInstances: 1}
- at: 85
  truth: starting
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: primary}
- at: 86
  truth: starting
  pods:
    db-1-initdb-x7c4h: {state: Gone}
- at: 88
  truth: ready
  database: &id005
    status:
      phaseReason: null
      conditions: &id006
        Ready: {message: Cluster is Ready, reason: ClusterIsReady, status: 'True'}
      phase: Cluster in healthy state
- at: 138
  truth: updating
  database:
    spec:
      resources:
        requests: {cpu: 150m}
    generation: 2
- at: 144
  truth: updating
  database:
    status:
      conditions: *id004
      phase: Primary instance is being restarted without a switchover
      phaseReason: 'original and target PodSpec differ in containers: container postgres differs in resources'
- at: 145
  truth: updating
  pods:
    db-1: {state: Terminating}
- at: 148
  truth: updating
  database:
    status: {readyInstances: null}
- at: 152
  truth: updating
  pods:
    db-1: {state: Gone}
- at: 157
  truth: updating
  pods:
    db-1:
      state: Pending
      life: 2
      labels: {cnpg.io/instanceRole: null}
- at: 169
  truth: updating
  pods:
    db-1: {state: Running}
- at: 179
  truth: updating
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: primary}
- at: 181
  truth: updating
  pods:
    db-1: {state: Ready}
- at: 182
  truth: updating
  database:
    status: {readyInstances: 1}
- at: 186
  truth: ready
  database: *id005
- at: 213
  truth: failed
  pods:
    db-1: {state: Terminating}
- at: 219
  truth: failed
  pods:
    db-1: {state: Gone}
- at: 220
  truth: failed
  database:
    status: {readyInstances: null}
- at: 221
  truth: failed
  pods:
    db-1:
      state: Pending
      life: 3
      labels: {cnpg.io/instanceRole: null}
- at: 223
  truth: failed
  database:
    status:
      conditions: *id004
      phase: Waiting for the instances to become active
      phaseReason: Some instances are not yet active. Please wait.
- at: 231
  truth: failed
  pods:
    db-1: {state: Running}
- at: 234
  truth: failed
  pods:
    db-1: {state: Ready}
- at: 236
  truth: failed
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: primary}
- at: 238
  truth: failed
  database:
    status: {readyInstances: 1}
- at: 240
  truth: ready
  database: *id005
- at: 268
  truth: stopped
  database:
    annotations: {cnpg.io/hibernation: 'on'}
- at: 270
  truth: stopped
  database:
    status:
      conditions:
        cnpg.io/hibernation: {message: Hibernation is in progress, reason: DeletingPods, status: 'False'}
- at: 273
  truth: stopped
  pods:
    db-1: {state: Terminating}
- at: 278
  truth: stopped
  database:
    status:
      readyInstances: null
      conditions:
        cnpg.io/hibernation: {message: Waiting for db-1 to be deleted, reason: WaitingPodsDeletion}
- at: 280
  truth: stopped
  pods:
    db-1: {state: Gone}
- at: 283
  truth: stopped
  database:
    status:
      conditions:
        cnpg.io/hibernation: {message: Cluster has been hibernated, reason: Hibernated, status: 'True'}
- at: 297
  truth: updating
  database:
    annotations: {cnpg.io/hibernation: 'off'}
- at: 299
  truth: updating
  database:
    status:
      conditions: {cnpg.io/hibernation: null}
- at: 302
  truth: updating
  pods:
    db-1:
      state: Pending
      life: 4
      labels: {cnpg.io/instanceRole: null}
- at: 316
  truth: updating
  pods:
    db-1: {state: Running}
- at: 322
  truth: updating
  pods:
    db-1:
      labels: {cnpg.io/instanceRole: primary}
- at: 326
  truth: updating
  pods:
    db-1: {state: Ready}
- at: 329
  truth: ready
  database:
    status: {readyInstances: 1}
- at: 356
  truth: stopped
  database:
    annotations: {cnpg.io/fencedInstances: '["*"]'}
- at: 386
  truth: stopped
  pods:
    db-1: {state: Running}
- at: 386
  truth: stopped
  database:
    status: {readyInstances: null}
- at: 417
  truth: updating
  database:
    annotations: {cnpg.io/fencedInstances: null}
- at: 426
  truth: updating
  pods:
    db-1: {state: Ready}
- at: 426
  truth: ready
  database:
    status: {readyInstances: 1}
- at: 453
  truth: paused
  database:
    annotations: {cnpg.io/reconciliationLoop: disabled}
- at: 458
  truth: ready
  database:
    annotations: {cnpg.io/reconciliationLoop: null}
- at: 479
  truth: ready
  judged: {Updating: 'A new priority class replaces no pod, but the status does not tell which spec it
      is about.'}
  database:
    spec: {priorityClassName: databases}
    generation: 3
- at: 509
  truth: updating
  database:
    spec:
      postgresql:
        parameters: {max_connections: '120'}
    generation: 4
- at: 510
  truth: updating
  database:
    status:
      conditions: *id004
      phase: Applying configuration
      phaseReason: PostgreSQL configuration changed
- at: 512
  truth: updating
  database:
    status: {phase: Primary instance is being restarted in-place, phaseReason: Postgres needs a restart
        to apply some configuration changes}
- at: 517
  truth: ready
  database:
    status:
      conditions: *id006
      phase: Cluster in healthy state
      phaseReason: Primary instance restarted in-place
- at: 520
  truth: ready
  database:
    status: {phaseReason: null}
- at: 565
  truth: deleted
  database: {deleting: true}
