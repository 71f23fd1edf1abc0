operator: mariadb-operator 8970edf8
ran: MariaDB 10.11.19, real nodes. Its first Database, User and Grant are not recorded, so the states
  leave out spec.database
manifest:
  apiVersion: k8s.mariadb.com/v1alpha1
  kind: MariaDB
  metadata: {name: shop}
  spec:
    username: shop
    database: shop
    storage: {size: 2Gi}
    myCnf: '[mariadb]

      max_connections=200

      '
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1024Mi}
    nodeSelector: {pool: databases}
    tolerations: &id001
    - {key: dedicated, operator: Equal, value: databases, effect: NoSchedule}
    podMetadata:
      labels: {team: shop}
    service: {type: LoadBalancer}
    metrics: {enabled: true}
stored:
  image: mariadb:10.11.19
  metrics: &id003
    exporter: {image: 'lab.invalid/sleeper:1', port: 9104}
    passwordSecretKeyRef: {generate: true, key: password, name: shop-metrics-password}
    username: shop-metrics
  myCnfConfigMapKeyRef: {key: my.cnf, name: shop-config}
  passwordSecretKeyRef: {generate: true, key: password, name: shop-password}
  port: 3306
  replicas: 1
  replicasAllowEvenNumber: false
  rootEmptyPassword: false
  rootPasswordSecretKeyRef: {generate: true, key: password, name: shop-root}
  serviceAccountName: shop
  storage: &id002
    ephemeral: false
    resizeInUseVolumes: true
    volumeClaimTemplate:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 2Gi}
    waitForVolumeResize: true
  suspend: false
  tls: {enabled: true}
  updateStrategy: {autoUpdateDataPlane: false, type: ReplicasFirstPrimaryLast}
objects: {configmaps: 4, cronjobs.batch: 1, jobs.batch: 3, persistentvolumeclaims: 2, secrets: 7, serviceaccounts: 5,
  services: 2, services.loadbalancers: 1, services.nodeports: 1, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: again-n5scd
  owner: Job
  labels: {batch.kubernetes.io/controller-uid: 3c6439ea-64ef-4029-bf23-3720c151bf46, batch.kubernetes.io/job-name: again,
    controller-uid: 3c6439ea-64ef-4029-bf23-3720c151bf46, job-name: again}
  spec:
    initContainers:
    - {name: mariadb-operator}
    containers:
    - {name: mariadb}
  claims:
  - name: once
    size: 100Mi
    class: lab
    labels: {}
  foreign: It is a step's, and not the database's.
- name: once-5ldrt
  owner: Job
  labels: {batch.kubernetes.io/controller-uid: 6c7c7dd5-d84b-4e61-95d7-db804a125fb7, batch.kubernetes.io/job-name: once,
    controller-uid: 6c7c7dd5-d84b-4e61-95d7-db804a125fb7, job-name: once}
  spec:
    initContainers:
    - {name: mariadb}
    containers:
    - {name: mariadb-operator}
  claims:
  - name: once
    size: 100Mi
    class: lab
    labels: {}
  foreign: It is a step's, and not the database's.
- name: schema-9mzms
  owner: Job
  labels: {batch.kubernetes.io/controller-uid: 7b567005-df99-4fe5-8991-8d7bb97588b7, batch.kubernetes.io/job-name: schema,
    controller-uid: 7b567005-df99-4fe5-8991-8d7bb97588b7, job-name: schema}
  spec:
    containers:
    - {name: mariadb}
  foreign: It is a step's, and not the database's.
- name: shop-0
  owner: StatefulSet
  labels: {app.kubernetes.io/instance: shop, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '0',
    controller-revision-hash: shop-7b9f75d659, k8s.mariadb.com/role: primary, statefulset.kubernetes.io/pod-name: shop-0,
    team: shop}
  spec:
    nodeSelector: {pool: databases}
    tolerations: *id001
    containers:
    - name: mariadb
      resources:
        limits: {memory: 1Gi}
        requests: {cpu: 100m, memory: 256Mi}
  claims:
  - name: storage-shop-0
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/instance: shop, app.kubernetes.io/name: mariadb, pvc.k8s.mariadb.com/role: storage}
states:
- at: 0
  truth: starting
  database:
    spec:
      database: null
      storage: *id002
      metrics: *id003
      image: mariadb:10.11.19
      myCnfConfigMapKeyRef: {key: my.cnf, name: shop-config}
      passwordSecretKeyRef: {generate: true, key: password, name: shop-password}
      port: 3306
      replicas: 1
      replicasAllowEvenNumber: false
      rootEmptyPassword: false
      rootPasswordSecretKeyRef: {generate: true, key: password, name: shop-root}
      serviceAccountName: shop
      suspend: false
      tls: {enabled: true}
      updateStrategy: {autoUpdateDataPlane: false, type: ReplicasFirstPrimaryLast}
    generation: 2
    status:
      conditions:
        Ready: {message: Not ready, reason: StatefulSetNotReady, status: 'False'}
      currentPrimary: shop-0
      currentPrimaryPodIndex: 0
      defaultVersion: '10.11'
- at: 1
  truth: starting
  pods:
    shop-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/instance: shop, app.kubernetes.io/name: mariadb, apps.kubernetes.io/pod-index: '0',
        controller-revision-hash: shop-7b9f75d659, statefulset.kubernetes.io/pod-name: shop-0, team: shop}
- at: 10
  truth: starting
  database:
    status:
      conditions:
        Updated: {message: Updated, reason: Updated, status: 'True'}
  pods:
    shop-0: {state: Running}
- at: 40
  truth: starting
  pods:
    shop-0: {state: Ready}
- at: 44
  truth: ready
  database: &id004
    status:
      conditions: &id005
        Ready: {message: Running, reason: StatefulSetReady, status: 'True'}
      replicas: 1
  pods:
    shop-0:
      labels: {k8s.mariadb.com/role: primary}
- at: 227
  truth: updating
  database:
    spec:
      myCnf: '[mariadb]

        max_connections=300

        '
      resources: {limits: null}
    generation: 3
- at: 228
  truth: updating
  database:
    status:
      conditions:
        Ready: {message: Pending update, reason: PendingUpdate}
        Updated: {message: Pending update, reason: PendingUpdate, status: 'False'}
- at: 229
  truth: updating
  pods:
    shop-0: {state: Terminating}
- at: 231
  truth: updating
  pods:
    shop-0:
      state: Pending
      life: 2
      labels: {k8s.mariadb.com/role: null, controller-revision-hash: shop-59ddb6447d}
- at: 231
  truth: updating
  database:
    status:
      replicas: null
      conditions:
        Ready: {message: Not ready, reason: StatefulSetNotReady, status: 'False'}
        Updated: {message: Updated, reason: Updated, status: 'True'}
- at: 234
  truth: updating
  pods:
    shop-0: {state: Running}
- at: 266
  truth: updating
  pods:
    shop-0: {state: Ready}
- at: 267
  truth: ready
  database: *id004
  pods:
    shop-0:
      labels: {k8s.mariadb.com/role: primary}
- at: 352
  truth: stopped
  database:
    spec:
      maintenance: {cordon: true, drainGracePeriodSeconds: 30, enabled: true}
    generation: 4
    status:
      conditions:
        Ready: {message: Cordoned, reason: Cordoned, status: 'False'}
- at: 372
  truth: ready
  database:
    spec: {maintenance: null}
    generation: 5
    status: &id006
      conditions: *id005
- at: 379
  truth: paused
  database:
    spec: {suspend: true}
    generation: 6
- at: 382
  truth: paused
  database:
    status:
      conditions:
        Ready: {message: Suspended, reason: Suspended, status: 'False'}
- at: 397
  truth: updating
  database:
    spec: {suspend: false}
    generation: 7
- at: 397
  truth: ready
  database:
    status: *id006
- at: 431
  truth: deleted
  database: {deleting: true}
