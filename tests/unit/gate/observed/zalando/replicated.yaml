operator: Zalando's postgres-operator, a7aaad0 (after 2.0.1), with its shipped ConfigMap
ran: Real nodes. Real Patroni 4.0.3 and PostgreSQL 17.10 in a stand-in for Spilo's image. The operator
  stalled at the end of the rollout, and was restarted.
manifest:
  apiVersion: acid.zalan.do/v1
  kind: postgresql
  metadata: {name: orders}
  spec:
    teamId: shop
    dockerImage: lab.invalid/spilo:17
    numberOfInstances: 2
    postgresql: {version: '17'}
    volume: {size: 5Gi}
    users:
      orders: [createdb]
    databases: {orders: orders}
objects: {persistentvolumeclaims: 2, poddisruptionbudgets.policy: 2, rolebindings.rbac.authorization.k8s.io: 1,
  secrets: 3, serviceaccounts: 1, services: 3, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: orders-0
  owner: StatefulSet
  labels: {application: spilo, apps.kubernetes.io/pod-index: '0', cluster-name: orders, controller-revision-hash: orders-64746d4b95,
    spilo-role: master, statefulset.kubernetes.io/pod-name: orders-0, team: shop}
  spec: &id001
    containers:
    - name: postgres
      resources:
        limits: {cpu: '1', memory: 500Mi}
        requests: {cpu: 100m, memory: 100Mi}
  claims:
  - name: pgdata-orders-0
    size: 5Gi
    class: lab
    labels: {application: spilo, cluster-name: orders, team: shop}
- name: orders-1
  owner: StatefulSet
  labels: {application: spilo, apps.kubernetes.io/pod-index: '1', cluster-name: orders, controller-revision-hash: orders-64746d4b95,
    spilo-role: replica, statefulset.kubernetes.io/pod-name: orders-1, team: shop}
  spec: *id001
  claims:
  - name: pgdata-orders-1
    size: 5Gi
    class: lab
    labels: {application: spilo, cluster-name: orders, team: shop}
states:
- at: 0
  truth: starting
  database:
    generation: 1
    labels: {seatrial.dev/owner: 1e429be9-6041-4b5c-a8c1-e1fd74bdb6a5}
    status: {PostgresClusterStatus: Creating}
- at: 19
  truth: starting
  pods:
    orders-0:
      state: Ready
      life: 1
      owner: StatefulSet
      labels: {application: spilo, apps.kubernetes.io/pod-index: '0', cluster-name: orders, statefulset.kubernetes.io/pod-name: orders-0,
        team: shop}
    orders-1:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {application: spilo, apps.kubernetes.io/pod-index: '1', cluster-name: orders, statefulset.kubernetes.io/pod-name: orders-1,
        team: shop}
- at: 46
  truth: starting
  pods:
    orders-0:
      annotations: {}
    orders-1: {state: Ready}
- at: 241
  truth: starting
  pods: &id002
    orders-0:
      labels: {spilo-role: master}
    orders-1:
      labels: {spilo-role: replica}
      annotations: {}
- at: 252
  truth: ready
  database:
    status: {PostgresClusterStatus: Running}
- at: 288
  truth: updating
  database:
    spec:
      resources:
        requests: {cpu: 150m, memory: 200Mi}
    generation: 2
- at: 289
  truth: updating
  database:
    status: {PostgresClusterStatus: Updating}
- at: 292
  truth: updating
  pods:
    orders-0:
      annotations: {zalando-postgres-operator-rolling-update-required: 'true'}
    orders-1:
      annotations: {zalando-postgres-operator-rolling-update-required: 'true'}
- at: 316
  truth: updating
  pods:
    orders-1: {state: Terminating}
- at: 335
  truth: updating
  pods:
    orders-1:
      annotations: null
      state: Pending
      life: 2
      labels: {spilo-role: null}
- at: 348
  truth: updating
  pods:
    orders-1: {state: Ready}
- at: 382
  truth: updating
  pods:
    orders-0:
      labels: {spilo-role: null}
    orders-1:
      labels: {spilo-role: master}
      annotations: {}
- at: 383
  truth: updating
  pods:
    orders-0: {state: Terminating}
- at: 417
  truth: updating
  pods:
    orders-0: {annotations: null, state: Pending, life: 2}
- at: 435
  truth: updating
  pods:
    orders-0: {state: Ready}
- at: 469
  truth: updating
  pods:
    orders-0:
      labels: {spilo-role: replica}
      annotations: {}
- at: 574
  truth: ready
  database:
    status: {PostgresClusterStatus: Running}
- at: 595
  truth: stopped
  database:
    spec: {numberOfInstances: 0}
    generation: 3
    status: {PostgresClusterStatus: Updating}
- at: 599
  truth: stopped
  pods:
    orders-0:
      labels: {spilo-role: master}
    orders-1:
      state: Terminating
      labels: {spilo-role: null}
- at: 611
  truth: stopped
  database:
    status: {PostgresClusterStatus: Running}
  pods:
    orders-0:
      state: Terminating
      labels: {spilo-role: null}
    orders-1: {state: Gone}
- at: 622
  truth: updating
  database:
    spec: {numberOfInstances: 2}
    generation: 4
  pods:
    orders-0: {state: Gone}
- at: 623
  truth: updating
  database:
    status: {PostgresClusterStatus: Updating}
- at: 626
  truth: updating
  pods:
    orders-0: {annotations: null, state: Pending, life: 3}
- at: 650
  truth: updating
  pods:
    orders-0:
      state: Ready
      annotations: {}
    orders-1: {annotations: null, state: Ready, life: 3}
- at: 657
  truth: updating
  pods: *id002
- at: 663
  truth: ready
  database:
    status: {PostgresClusterStatus: Running}
- at: 682
  truth: deleted
  database: {deleting: true}
