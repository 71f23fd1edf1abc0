operator: mariadb-operator 8970edf8
ran: MariaDB 10.11.19, real nodes
manifest:
  apiVersion: k8s.mariadb.com/v1alpha1
  kind: MariaDB
  metadata: {name: ledger}
  spec:
    replicas: 3
    galera:
      enabled: true
      initContainer:
        image: lab.invalid/mariadb-operator:26
        resources:
          requests: {cpu: 200m, memory: 64Mi}
      providerOptions: {gcache.size: 16M}
    storage:
      volumeClaimTemplate:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
    tls: {enabled: false}
    resources:
      requests: {cpu: 100m, memory: 256Mi}
    topologySpreadConstraints: &id001
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels: {app.kubernetes.io/instance: ledger}
stored:
  galera: &id005
    agent:
      gracefulShutdownTimeout: 1s
      image: lab.invalid/mariadb-operator:26
      kubernetesAuth: {enabled: true}
      port: 5555
      probePort: 5566
    availableWhenDonor: false
    config:
      reuseStorageVolume: false
      volumeClaimTemplate:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Mi}
    galeraLibPath: /usr/lib/galera/libgalera_smm.so
    primary: {autoFailover: true, podIndex: 0}
    recovery: {clusterBootstrapTimeout: 10m0s, clusterDownscaleTimeout: 5m0s, clusterHealthyTimeout: 30s,
      clusterMonitorInterval: 10s, clusterUpscaleTimeout: 5m0s, enabled: true, minClusterSize: 1, podRecoveryTimeout: 5m0s,
      podSyncTimeout: 5m0s}
    replicaThreads: 1
    sst: mariabackup
  image: mariadb:10.11.19
  port: 3306
  replicasAllowEvenNumber: false
  rootEmptyPassword: false
  rootPasswordSecretKeyRef: {generate: true, key: password, name: ledger-root}
  serviceAccountName: ledger
  storage: {ephemeral: false, resizeInUseVolumes: true, waitForVolumeResize: true}
  suspend: false
  updateStrategy: {autoUpdateDataPlane: false, type: ReplicasFirstPrimaryLast}
objects: {configmaps: 1, persistentvolumeclaims: 6, poddisruptionbudgets.policy: 1, rolebindings.rbac.authorization.k8s.io: 1,
  roles.rbac.authorization.k8s.io: 1, secrets: 2, serviceaccounts: 1, services: 4, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: ledger-0
  owner: StatefulSet
  labels: {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '0',
    controller-revision-hash: ledger-5fc6b78684, k8s.mariadb.com/role: primary, statefulset.kubernetes.io/pod-name: ledger-0}
  spec: &id002
    topologySpreadConstraints: *id001
    initContainers:
    - name: init
      resources:
        requests: {cpu: 200m, memory: 64Mi}
    containers:
    - name: mariadb
      resources:
        requests: {cpu: 100m, memory: 256Mi}
    - {name: agent}
  claims:
  - name: storage-ledger-0
    size: 5Gi
    class: lab
    labels: &id003 {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, pvc.k8s.mariadb.com/role: storage}
  - name: galera-ledger-0
    size: 100Mi
    class: lab
    labels: &id004 {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, pvc.k8s.mariadb.com/role: config}
- name: ledger-1
  owner: StatefulSet
  labels: {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '1',
    controller-revision-hash: ledger-5fc6b78684, k8s.mariadb.com/role: replica, statefulset.kubernetes.io/pod-name: ledger-1}
  spec: *id002
  claims:
  - name: storage-ledger-1
    size: 5Gi
    class: lab
    labels: *id003
  - name: galera-ledger-1
    size: 100Mi
    class: lab
    labels: *id004
- name: ledger-2
  owner: StatefulSet
  labels: {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '2',
    controller-revision-hash: ledger-5fc6b78684, k8s.mariadb.com/role: replica, statefulset.kubernetes.io/pod-name: ledger-2}
  spec: *id002
  claims:
  - name: storage-ledger-2
    size: 5Gi
    class: lab
    labels: *id003
  - name: galera-ledger-2
    size: 100Mi
    class: lab
    labels: *id004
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
      galera: *id005
      storage: {ephemeral: false, resizeInUseVolumes: true, waitForVolumeResize: true}
      image: mariadb:10.11.19
      rootEmptyPassword: false
      rootPasswordSecretKeyRef: {generate: true, key: password, name: ledger-root}
      serviceAccountName: ledger
      updateStrategy: {autoUpdateDataPlane: false, type: ReplicasFirstPrimaryLast}
    generation: 2
    status:
      conditions:
        Ready: {message: Not ready, reason: StatefulSetNotReady, status: 'False'}
      currentPrimary: ledger-0
      currentPrimaryPodIndex: 0
      defaultVersion: '10.11'
- at: 5
  truth: starting
  database:
    status:
      conditions:
        GaleraInitialized: {message: Galera initializing, reason: GaleraInitialized, status: 'False'}
  pods:
    ledger-init-s5k94:
      state: Pending
      life: 1
      owner: Job
      labels: {batch.kubernetes.io/controller-uid: 633a8b24-f8a9-4642-9fb2-9a38e6946373, batch.kubernetes.io/job-name: ledger-init,
        controller-uid: 633a8b24-f8a9-4642-9fb2-9a38e6946373, job-name: ledger-init}
- at: 21
  truth: starting
  database:
    status:
      conditions:
        Ready: {message: Initializing, reason: Initializing}
  pods:
    ledger-init-s5k94: {state: Ready}
- at: 43
  truth: starting
  pods:
    ledger-init-s5k94: {state: Succeeded}
- at: 44
  truth: starting
  database:
    status:
      conditions:
        GaleraInitialized: {message: Galera initialized, status: 'True'}
  pods:
    ledger-init-s5k94: {state: Gone}
- at: 45
  truth: starting
  database:
    status:
      conditions:
        Ready: {message: Not ready, reason: StatefulSetNotReady}
  pods:
    ledger-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '0',
        controller-revision-hash: ledger-5fc6b78684, statefulset.kubernetes.io/pod-name: ledger-0}
    ledger-1:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '1',
        controller-revision-hash: ledger-5fc6b78684, statefulset.kubernetes.io/pod-name: ledger-1}
    ledger-2:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/instance: ledger, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '2',
        controller-revision-hash: ledger-5fc6b78684, statefulset.kubernetes.io/pod-name: ledger-2}
- at: 102
  truth: starting
  database:
    status:
      conditions:
        Updated: {message: Updated, reason: Updated, status: 'True'}
  pods:
    ledger-0: {state: Ready}
- at: 211
  truth: starting
  database:
    status: {replicas: 1}
  pods:
    ledger-0:
      state: Running
      labels: {k8s.mariadb.com/role: primary}
    ledger-1: {state: Running}
- at: 221
  truth: starting
  pods:
    ledger-0: {state: Ready}
    ledger-1: {state: Ready}
- at: 247
  truth: starting
  database:
    status: {replicas: 2}
  pods:
    ledger-1:
      labels: {k8s.mariadb.com/role: replica}
    ledger-2: {state: Ready}
- at: 248
  truth: ready
  database:
    status:
      conditions:
        Ready: {message: Running, reason: StatefulSetReady, status: 'True'}
        GaleraReady: {message: Galera ready, reason: GaleraReady, status: 'True'}
        GaleraConfigured: {message: Galera configured, reason: GaleraConfigured, status: 'True'}
      replicas: 3
  pods:
    ledger-2:
      labels: {k8s.mariadb.com/role: replica}
- at: 664
  truth: deleted
  database: {deleting: true}
