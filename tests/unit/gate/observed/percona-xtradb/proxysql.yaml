operator: Percona Operator for MySQL (XtraDB Cluster), commit b3b0b10a7, before 1.20.0
ran: mock server, simulated nodes
manifest:
  apiVersion: pxc.percona.com/v1
  kind: PerconaXtraDBCluster
  metadata:
    name: billing
    finalizers: [percona.com/delete-pxc-pvc, percona.com/delete-proxysql-pvc]
  spec:
    secretsName: pxc-users
    updateStrategy: RollingUpdate
    initContainer:
      image: lab.invalid/pxc-operator:1.20.0
      resources: &id002
        requests: {cpu: 100m, memory: 100M}
        limits: {cpu: 200m, memory: 200M}
    pxc:
      size: 3
      image: lab.invalid/pxc:8.0.42
      labels: {team: payments}
      priorityClassName: databases
      resources: &id006
        requests: {cpu: '4', memory: 16Gi}
        limits: {cpu: '4', memory: 16Gi}
      affinity: {antiAffinityTopologyKey: topology.kubernetes.io/zone}
      expose: {enabled: true, type: ClusterIP}
      sidecars:
      - name: audit
        image: lab.invalid/busybox
        resources:
          requests: {cpu: 20m, memory: 32Mi}
      sidecarPVCs:
      - metadata: {name: audit}
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 5Gi}
      volumeSpec:
        persistentVolumeClaim:
          storageClassName: fast
          resources:
            requests: {storage: 500Gi}
    proxysql:
      enabled: true
      size: 3
      image: lab.invalid/proxysql:2.7
      resources:
        requests: {cpu: 600m, memory: 1G}
      sidecarResources:
        requests: {cpu: 50m, memory: 64Mi}
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests: {storage: 2G}
    pmm: {enabled: true, image: 'lab.invalid/pmm-client:3', serverHost: monitoring-service}
stored: {crVersion: 1.20.0}
objects: {configmaps: 1, persistentvolumeclaims: 9, poddisruptionbudgets.policy: 2, secrets: 3, services: 7,
  statefulsets.apps: 2}
defaultClass: lab
pods:
- name: billing-proxysql-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: proxysql, app.kubernetes.io/instance: billing, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: billing-proxysql-566767dd8b, statefulset.kubernetes.io/pod-name: billing-proxysql-0}
  spec: &id004
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector: &id001
            matchLabels: &id003 {app.kubernetes.io/component: proxysql, app.kubernetes.io/instance: billing,
              app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/name: percona-xtradb-cluster,
              app.kubernetes.io/part-of: percona-xtradb-cluster}
          topologyKey: kubernetes.io/hostname
    topologySpreadConstraints:
    - labelSelector: *id001
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
    initContainers:
    - &id005
      name: pxc-init
      resources: *id002
    - name: proxysql-init
      resources: *id002
    containers:
    - {name: pmm-client}
    - name: proxysql
      resources:
        requests: {cpu: 600m, memory: 1G}
    - name: pxc-monit
      resources:
        requests: {cpu: 50m, memory: 64Mi}
    - name: proxysql-monit
      resources:
        requests: {cpu: 50m, memory: 64Mi}
  claims:
  - name: proxydata-billing-proxysql-0
    size: 2G
    class: lab
    labels: *id003
- name: billing-proxysql-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: proxysql, app.kubernetes.io/instance: billing, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: billing-proxysql-566767dd8b, statefulset.kubernetes.io/pod-name: billing-proxysql-1}
  spec: *id004
  claims:
  - name: proxydata-billing-proxysql-1
    size: 2G
    class: lab
    labels: *id003
- name: billing-proxysql-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: proxysql, app.kubernetes.io/instance: billing, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: billing-proxysql-566767dd8b, statefulset.kubernetes.io/pod-name: billing-proxysql-2}
  spec: *id004
  claims:
  - name: proxydata-billing-proxysql-2
    size: 2G
    class: lab
    labels: *id003
- name: billing-pxc-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: billing, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: billing-pxc-8685dc8ff6, statefulset.kubernetes.io/pod-name: billing-pxc-0,
    team: payments}
  spec: &id008
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: &id007 {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: billing,
              app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/name: percona-xtradb-cluster,
              app.kubernetes.io/part-of: percona-xtradb-cluster}
          topologyKey: topology.kubernetes.io/zone
    priorityClassName: databases
    initContainers:
    - *id005
    containers:
    - {name: pmm-client}
    - name: pxc
      resources: *id006
    - name: audit
      resources:
        requests: {cpu: 20m, memory: 32Mi}
  claims:
  - name: datadir-billing-pxc-0
    size: 500Gi
    class: fast
    labels: *id007
  - name: audit-billing-pxc-0
    size: 5Gi
    class: lab
    labels: *id007
- name: billing-pxc-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: billing, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: billing-pxc-8685dc8ff6, statefulset.kubernetes.io/pod-name: billing-pxc-1,
    team: payments}
  spec: *id008
  claims:
  - name: datadir-billing-pxc-1
    size: 500Gi
    class: fast
    labels: *id007
  - name: audit-billing-pxc-1
    size: 5Gi
    class: lab
    labels: *id007
- name: billing-pxc-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: billing, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: billing-pxc-8685dc8ff6, statefulset.kubernetes.io/pod-name: billing-pxc-2,
    team: payments}
  spec: *id008
  claims:
  - name: audit-billing-pxc-2
    size: 5Gi
    class: lab
    labels: *id007
  - name: datadir-billing-pxc-2
    size: 500Gi
    class: fast
    labels: *id007
