operator: mariadb-operator 8970edf8
ran: MariaDB 10.11.19, real nodes
manifest:
  apiVersion: k8s.mariadb.com/v1alpha1
  kind: MariaDB
  metadata: {name: orders}
  spec:
    replicas: 2
    replication:
      enabled: true
      agent:
        resources:
          requests: {cpu: 10m, memory: 32Mi}
    storage: {size: 1Gi, storageClassName: lab}
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 512Mi}
    affinity: {antiAffinityEnabled: true}
    priorityClassName: databases
    inheritMetadata:
      labels: {team: orders}
    podDisruptionBudget: {maxUnavailable: 1}
    sidecarContainers:
    - name: shipper
      image: lab.invalid/sleeper:1
      resources:
        requests: {cpu: 5m, memory: 16Mi}
stored:
  affinity: &id001
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - labelSelector:
          matchExpressions:
          - key: app.kubernetes.io/instance
            operator: In
            values: [orders]
        topologyKey: kubernetes.io/hostname
  image: mariadb:10.11.19
  port: 3306
  replicasAllowEvenNumber: false
  replication: &id004
    agent:
      gracefulShutdownTimeout: 1s
      image: lab.invalid/mariadb-operator:26
      kubernetesAuth: {enabled: true}
      port: 5555
      probePort: 5566
    gtidStrictMode: true
    initContainer: {image: 'lab.invalid/mariadb-operator:26'}
    primary: {autoFailover: true, autoFailoverDelay: 0s, podIndex: 0}
    replica:
      gtid: CurrentPos
      replPasswordSecretKeyRef: {generate: true, key: password, name: orders-repl-password}
      syncTimeout: 10s
    semiSyncEnabled: true
    standaloneProbes: false
  rootEmptyPassword: false
  rootPasswordSecretKeyRef: {generate: true, key: password, name: orders-root}
  serviceAccountName: orders
  storage: &id005
    ephemeral: false
    resizeInUseVolumes: true
    volumeClaimTemplate:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
      storageClassName: lab
    waitForVolumeResize: true
  suspend: false
  tls: {enabled: true}
  updateStrategy: {autoUpdateDataPlane: false, type: ReplicasFirstPrimaryLast}
objects: {configmaps: 2, persistentvolumeclaims: 2, poddisruptionbudgets.policy: 1, rolebindings.rbac.authorization.k8s.io: 1,
  roles.rbac.authorization.k8s.io: 1, secrets: 7, serviceaccounts: 1, services: 4, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: orders-0
  owner: StatefulSet
  labels: {app.kubernetes.io/instance: orders, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '0',
    controller-revision-hash: orders-76477bb677, k8s.mariadb.com/role: primary, statefulset.kubernetes.io/pod-name: orders-0,
    team: orders}
  spec: &id002
    affinity: *id001
    priorityClassName: databases
    initContainers:
    - {name: init}
    containers:
    - name: mariadb
      resources:
        limits: {memory: 512Mi}
        requests: {cpu: 100m, memory: 256Mi}
    - name: agent
      resources:
        requests: {cpu: 10m, memory: 32Mi}
    - name: shipper
      resources:
        requests: {cpu: 5m, memory: 16Mi}
  claims:
  - name: storage-orders-0
    size: 1Gi
    class: lab
    labels: &id003 {app.kubernetes.io/instance: orders, app.kubernetes.io/name: mariadb, pvc.k8s.mariadb.com/role: storage}
- name: orders-1
  owner: StatefulSet
  labels: {app.kubernetes.io/instance: orders, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '1',
    controller-revision-hash: orders-76477bb677, k8s.mariadb.com/role: replica, statefulset.kubernetes.io/pod-name: orders-1,
    team: orders}
  spec: *id002
  claims:
  - name: storage-orders-1
    size: 1Gi
    class: lab
    labels: *id003
states:
- at: 0
  truth: starting
  database:
    spec: {port: 3306, replicasAllowEvenNumber: false, suspend: false}
    generation: 1
- at: 1
  truth: starting
  database:
    spec:
      replication: *id004
      storage: *id005
      affinity: *id001
      image: mariadb:10.11.19
      rootEmptyPassword: false
      rootPasswordSecretKeyRef: {generate: true, key: password, name: orders-root}
      serviceAccountName: orders
      tls: {enabled: true}
      updateStrategy: {autoUpdateDataPlane: false, type: ReplicasFirstPrimaryLast}
    generation: 2
- at: 1
  truth: starting
  database:
    status:
      conditions:
        Ready: {message: Not ready, reason: StatefulSetNotReady, status: 'False'}
      currentPrimary: orders-0
      currentPrimaryPodIndex: 0
      defaultVersion: '10.11'
- at: 5
  truth: starting
  pods:
    orders-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/instance: orders, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '0',
        controller-revision-hash: orders-76477bb677, statefulset.kubernetes.io/pod-name: orders-0, team: orders}
    orders-1:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/instance: orders, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '1',
        controller-revision-hash: orders-76477bb677, statefulset.kubernetes.io/pod-name: orders-1, team: orders}
- at: 52
  truth: starting
  database:
    status:
      conditions:
        Updated: {message: Updated, reason: Updated, status: 'True'}
  pods:
    orders-0: {state: Ready}
    orders-1: {state: Running}
- at: 57
  truth: starting
  pods:
    orders-1: {state: Ready}
- at: 60
  truth: starting
  database:
    status:
      conditions:
        ReplicationConfigured: {message: Replication configured, reason: ReplicationConfigured, status: 'True'}
- at: 65
  truth: ready
  database: &id007
    status:
      conditions:
        Ready: {message: Running, reason: StatefulSetReady, status: 'True'}
      replicas: 2
  pods:
    orders-0:
      labels: {k8s.mariadb.com/role: primary}
    orders-1:
      labels: {k8s.mariadb.com/role: replica}
- at: 217
  truth: updating
  database:
    spec:
      resources:
        requests: {cpu: 150m}
    generation: 3
- at: 224
  truth: updating
  database:
    status:
      conditions:
        Ready: {message: Pending update, reason: PendingUpdate}
        Updated: {message: Pending update, reason: PendingUpdate, status: 'False'}
- at: 225
  truth: updating
  pods:
    orders-1: {state: Terminating}
- at: 228
  truth: updating
  pods:
    orders-1: &id006
      state: Pending
      life: 2
      labels: {k8s.mariadb.com/role: null, controller-revision-hash: orders-7d79649c4}
- at: 229
  truth: updating
  database:
    status:
      conditions:
        Ready: {message: Updating, reason: Updating, status: 'False'}
        Updated: {message: Updating, reason: Updating}
      replicas: 1
- at: 260
  truth: updating
  pods:
    orders-1: {state: Ready}
- at: 262
  truth: updating
  database:
    spec:
      replication:
        primary: {podIndex: 1}
    generation: 4
    status: {replicas: 2}
- at: 263
  truth: updating
  database:
    status:
      conditions:
        Ready: {message: Switching primary to 'orders-1', reason: SwitchPrimary}
        PrimarySwitched: {message: Switching primary to 'orders-1', reason: SwitchPrimary, status: 'False'}
- at: 273
  truth: updating
  database:
    status:
      conditions:
        PrimarySwitched: {message: Switchover complete, status: 'True'}
      currentPrimary: orders-1
      currentPrimaryPodIndex: 1
  pods:
    orders-0:
      labels: {k8s.mariadb.com/role: replica}
    orders-1:
      labels: {k8s.mariadb.com/role: primary}
- at: 274
  truth: updating
  database:
    status:
      conditions:
        Ready: {message: Updating, reason: Updating}
  pods:
    orders-0: {state: Terminating}
- at: 280
  truth: updating
  database:
    status:
      conditions:
        Ready: {message: Not ready, reason: StatefulSetNotReady}
        Updated: {message: Updated, reason: Updated, status: 'True'}
      replicas: 1
  pods:
    orders-0: *id006
- at: 319
  truth: updating
  pods:
    orders-0: {state: Ready}
- at: 320
  truth: ready
  database: *id007
  pods:
    orders-0:
      labels: {k8s.mariadb.com/role: replica}
- at: 499
  truth: deleted
  database:
    spec:
      affinity: null
      replication:
        primary: {podIndex: 0}
    generation: 6
    status: {currentPrimary: orders-0, currentPrimaryPodIndex: 0}
    deleting: true
  pods:
    orders-0:
      life: 3
      labels: {controller-revision-hash: orders-58b77b8459, k8s.mariadb.com/role: primary}
    orders-1:
      life: 3
      labels: {controller-revision-hash: orders-58b77b8459, k8s.mariadb.com/role: replica}
