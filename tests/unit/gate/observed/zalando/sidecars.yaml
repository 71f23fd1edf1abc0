operator: Zalando's postgres-operator, a7aaad0 (after 2.0.1), with its shipped ConfigMap
ran: Real nodes. Real Patroni 4.0.3 and PostgreSQL 17.10 in a stand-in for Spilo's image. Poolers were
  mocks, and sidecars slept.
manifest:
  apiVersion: acid.zalan.do/v1
  kind: postgresql
  metadata: {name: catalog}
  spec:
    teamId: shop
    dockerImage: lab.invalid/spilo:17
    numberOfInstances: 2
    postgresql: {version: '17'}
    volume: {size: 1Gi}
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {cpu: 200m, memory: 200Mi}
    enableMasterLoadBalancer: true
    sidecars:
    - name: exporter
      image: lab.invalid/sidecar:1
      resources: &id002
        requests: {cpu: 20m, memory: 32Mi}
        limits: {cpu: 100m, memory: 64Mi}
    - {name: logs, image: 'lab.invalid/sidecar:1'}
    initContainers:
    - name: prepare
      image: lab.invalid/sidecar:1
      command: ['true']
      resources:
        requests: {cpu: 300m}
    topologySpreadConstraints: &id001
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels: {cluster-name: catalog}
objects: {persistentvolumeclaims: 2, poddisruptionbudgets.policy: 2, rolebindings.rbac.authorization.k8s.io: 1,
  secrets: 2, serviceaccounts: 1, services: 3, services.loadbalancers: 1, services.nodeports: 1, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: catalog-0
  owner: StatefulSet
  labels: {application: spilo, apps.kubernetes.io/pod-index: '0', cluster-name: catalog, controller-revision-hash: catalog-67d4fc4dc6,
    spilo-role: master, statefulset.kubernetes.io/pod-name: catalog-0, team: shop}
  spec: &id003
    topologySpreadConstraints: *id001
    initContainers:
    - name: prepare
      resources:
        requests: {cpu: 300m}
    containers:
    - name: postgres
      resources:
        limits: {cpu: 250m, memory: 250Mi}
        requests: {cpu: 50m, memory: 128Mi}
    - name: exporter
      resources: *id002
    - name: logs
      resources:
        limits: {cpu: '1', memory: 500Mi}
        requests: {cpu: 100m, memory: 100Mi}
  claims:
  - name: pgdata-catalog-0
    size: 1Gi
    class: lab
    labels: {application: spilo, cluster-name: catalog, team: shop}
- name: catalog-1
  owner: StatefulSet
  labels: {application: spilo, apps.kubernetes.io/pod-index: '1', cluster-name: catalog, controller-revision-hash: catalog-67d4fc4dc6,
    spilo-role: replica, statefulset.kubernetes.io/pod-name: catalog-1, team: shop}
  spec: *id003
  claims:
  - name: pgdata-catalog-1
    size: 1Gi
    class: lab
    labels: {application: spilo, cluster-name: catalog, team: shop}
