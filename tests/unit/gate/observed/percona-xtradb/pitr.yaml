operator: Percona Operator for MySQL (XtraDB Cluster), commit b3b0b10a7, before 1.20.0
ran: mock server, simulated nodes
manifest:
  apiVersion: pxc.percona.com/v1
  kind: PerconaXtraDBCluster
  metadata: {name: ledger}
  spec:
    initContainer: {image: 'lab.invalid/pxc-operator:1.20.0'}
    pxc:
      size: 5
      image: lab.invalid/pxc:8.0.42
      resources:
        limits: {cpu: '2', memory: 4Gi}
      affinity:
        advanced: &id003
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: workload
                  operator: In
                  values: [database]
      topologySpreadConstraints: &id004
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app.kubernetes.io/component: pxc}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests: {storage: 50Gi}
    haproxy:
      enabled: true
      size: 3
      image: lab.invalid/haproxy:2.8
      resources:
        requests: {cpu: 500m, memory: 512Mi}
      sidecarResources:
        requests: {cpu: 50m, memory: 64Mi}
      affinity: {antiAffinityTopologyKey: none}
      exposePrimary: {type: NodePort}
      exposeReplicas: {enabled: false}
    backup:
      image: lab.invalid/xtrabackup:8.0
      pitr:
        enabled: true
        storageName: bucket
        resources:
          requests: {cpu: 100m, memory: 200M}
          limits: {memory: 1G}
      storages:
        bucket:
          type: s3
          nodeSelector: {workload: database}
          labels: {duty: backup}
          s3: {bucket: ledger, region: lab, credentialsSecret: bucket, endpointUrl: 'http://127.0.0.1:9000'}
stored:
  backup: {runningDeadlineSeconds: 1200}
  crVersion: 1.20.0
objects: {configmaps: 1, deployments.apps: 1, persistentvolumeclaims: 5, poddisruptionbudgets.policy: 2,
  secrets: 4, services: 4, services.nodeports: 5, statefulsets.apps: 2}
defaultClass: lab
pods:
- name: ledger-haproxy-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: ledger-haproxy-69d8b8ff64, statefulset.kubernetes.io/pod-name: ledger-haproxy-0}
  spec: &id002
    initContainers:
    - &id005
      name: pxc-init
      resources: &id001
        limits: {cpu: 50m, memory: 50M}
        requests: {cpu: 50m, memory: 50M}
    - name: haproxy-init
      resources: *id001
    containers:
    - name: haproxy
      resources:
        requests: {cpu: 500m, memory: 512Mi}
    - name: pxc-monit
      resources:
        requests: {cpu: 50m, memory: 64Mi}
- name: ledger-haproxy-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: ledger-haproxy-69d8b8ff64, statefulset.kubernetes.io/pod-name: ledger-haproxy-1}
  spec: *id002
- name: ledger-haproxy-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: ledger-haproxy-69d8b8ff64, statefulset.kubernetes.io/pod-name: ledger-haproxy-2}
  spec: *id002
- name: ledger-pitr-5c95f486cf-qxcfg
  owner: ReplicaSet
  labels: {app.kubernetes.io/component: pitr, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    duty: backup, pod-template-hash: 5c95f486cf}
  spec:
    nodeSelector: {workload: database}
    initContainers:
    - name: pitr-init
      resources: *id001
    containers:
    - name: pitr
      resources:
        limits: {memory: 1G}
        requests: {cpu: 100m, memory: 200M}
- name: ledger-pxc-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: ledger-pxc-567df4ddd8, statefulset.kubernetes.io/pod-name: ledger-pxc-0}
  spec: &id006
    affinity: *id003
    topologySpreadConstraints: *id004
    initContainers:
    - *id005
    containers:
    - name: pxc
      resources:
        limits: {cpu: '2', memory: 4Gi}
        requests: {cpu: '2', memory: 4Gi}
  claims:
  - name: datadir-ledger-pxc-0
    size: 50Gi
    class: lab
    labels: &id007 {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
      app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster}
- name: ledger-pxc-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: ledger-pxc-567df4ddd8, statefulset.kubernetes.io/pod-name: ledger-pxc-1}
  spec: *id006
  claims:
  - name: datadir-ledger-pxc-1
    size: 50Gi
    class: lab
    labels: *id007
- name: ledger-pxc-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: ledger-pxc-567df4ddd8, statefulset.kubernetes.io/pod-name: ledger-pxc-2}
  spec: *id006
  claims:
  - name: datadir-ledger-pxc-2
    size: 50Gi
    class: lab
    labels: *id007
- name: ledger-pxc-3
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '3', controller-revision-hash: ledger-pxc-567df4ddd8, statefulset.kubernetes.io/pod-name: ledger-pxc-3}
  spec: *id006
  claims:
  - name: datadir-ledger-pxc-3
    size: 50Gi
    class: lab
    labels: *id007
- name: ledger-pxc-4
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: ledger, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '4', controller-revision-hash: ledger-pxc-567df4ddd8, statefulset.kubernetes.io/pod-name: ledger-pxc-4}
  spec: *id006
  claims:
  - name: datadir-ledger-pxc-4
    size: 50Gi
    class: lab
    labels: *id007
