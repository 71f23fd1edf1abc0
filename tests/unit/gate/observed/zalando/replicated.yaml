operator: Zalando's postgres-operator, a7aaad0 (after 2.0.1), with its shipped ConfigMap
ran: Real nodes. Real Patroni 4.0.3 and PostgreSQL 17.10 in a stand-in for Spilo's image. Poolers were
  mocks, and sidecars slept.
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
