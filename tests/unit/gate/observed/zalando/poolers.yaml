operator: Zalando's postgres-operator, a7aaad0 (after 2.0.1), with its shipped ConfigMap
ran: Real nodes. Real Patroni 4.0.3 and PostgreSQL 17.10 in a stand-in for Spilo's image. Poolers were
  mocks, and sidecars slept.
manifest:
  apiVersion: acid.zalan.do/v1
  kind: postgresql
  metadata:
    name: billing
    labels: {environment: production}
  spec:
    teamId: shop
    dockerImage: lab.invalid/spilo:17
    numberOfInstances: 2
    postgresql: {version: '17'}
    volume: {size: 20Gi, storageClass: lab}
    resources:
      requests: {cpu: 200m, memory: 1Gi}
      limits: {memory: 1Gi}
    enableConnectionPooler: true
    enableReplicaConnectionPooler: true
    enableMasterPoolerLoadBalancer: true
    connectionPooler:
      dockerImage: lab.invalid/pgbouncer:1
      numberOfInstances: 1
      resources:
        requests: {cpu: 100m}
    enableLogicalBackup: true
    logicalBackupSchedule: 30 0 * * 0
    podPriorityClassName: databases
    tolerations: &id002
    - {key: dedicated, operator: Equal, value: databases, effect: NoSchedule}
    nodeAffinity: &id001
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - key: workload
            operator: In
            values: [databases]
objects: {cronjobs.batch: 1, deployments.apps: 2, persistentvolumeclaims: 2, poddisruptionbudgets.policy: 2,
  rolebindings.rbac.authorization.k8s.io: 1, secrets: 5, serviceaccounts: 1, services: 5, services.loadbalancers: 1,
  services.nodeports: 1, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: billing-0
  owner: StatefulSet
  labels: {application: spilo, apps.kubernetes.io/pod-index: '0', cluster-name: billing, controller-revision-hash: billing-6bb467c756,
    spilo-role: master, statefulset.kubernetes.io/pod-name: billing-0, team: shop}
  spec: &id003
    affinity: &id004
      nodeAffinity: *id001
    priorityClassName: databases
    tolerations: *id002
    containers:
    - name: postgres
      resources:
        limits: {cpu: '1', memory: 1Gi}
        requests: {cpu: 200m, memory: 1Gi}
  claims:
  - name: pgdata-billing-0
    size: 20Gi
    class: lab
    labels: {application: spilo, cluster-name: billing, team: shop}
- name: billing-1
  owner: StatefulSet
  labels: {application: spilo, apps.kubernetes.io/pod-index: '1', cluster-name: billing, controller-revision-hash: billing-6bb467c756,
    spilo-role: replica, statefulset.kubernetes.io/pod-name: billing-1, team: shop}
  spec: *id003
  claims:
  - name: pgdata-billing-1
    size: 20Gi
    class: lab
    labels: {application: spilo, cluster-name: billing, team: shop}
- name: billing-pooler-86784cc4cb-szb52
  owner: ReplicaSet
  labels: {application: db-connection-pooler, cluster-name: billing, connection-pooler: billing-pooler,
    pod-template-hash: 86784cc4cb, spilo-role: master, team: shop}
  spec: &id005
    affinity: *id004
    tolerations: *id002
    containers:
    - name: connection-pooler
      resources:
        limits: {cpu: '1', memory: 100Mi}
        requests: {cpu: 100m, memory: 100Mi}
- name: billing-pooler-repl-6c7c54df6-cqmfx
  owner: ReplicaSet
  labels: {application: db-connection-pooler, cluster-name: billing, connection-pooler: billing-pooler-repl,
    pod-template-hash: 6c7c54df6, spilo-role: replica, team: shop}
  spec: *id005
