operator: Percona Operator for MySQL (XtraDB Cluster), commit b3b0b10a7, before 1.20.0
ran: mock server, simulated nodes
manifest:
  apiVersion: pxc.percona.com/v1
  kind: PerconaXtraDBCluster
  metadata:
    name: shop
    finalizers: [percona.com/delete-pxc-pods-in-order]
  spec:
    updateStrategy: SmartUpdate
    upgradeOptions: {apply: disabled}
    initContainer: {image: 'lab.invalid/pxc-operator:1.20.0'}
    pxc:
      size: 3
      image: lab.invalid/pxc:8.0.42
      resources:
        requests: {cpu: '2', memory: 8Gi}
        limits: {memory: 8Gi}
      nodeSelector: {workload: database}
      tolerations:
      - {key: workload, value: database, effect: NoSchedule}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests: {storage: 100Gi}
    haproxy:
      enabled: true
      size: 2
      image: lab.invalid/haproxy:2.8
      resources:
        requests: {cpu: 200m, memory: 256Mi}
    logcollector:
      enabled: true
      image: lab.invalid/fluentbit:4
      resources:
        requests: {cpu: 50m, memory: 100M}
stored: {crVersion: 1.20.0}
objects: {configmaps: 1, persistentvolumeclaims: 3, poddisruptionbudgets.policy: 2, secrets: 4, services: 4,
  statefulsets.apps: 2}
defaultClass: lab
pods:
- name: shop-haproxy-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: shop-haproxy-66df89b569, statefulset.kubernetes.io/pod-name: shop-haproxy-0}
  spec: &id002
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
              app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster}
          topologyKey: kubernetes.io/hostname
    initContainers:
    - &id003
      name: pxc-init
      resources: &id001
        limits: {cpu: 50m, memory: 50M}
        requests: {cpu: 50m, memory: 50M}
    - name: haproxy-init
      resources: *id001
    containers:
    - name: haproxy
      resources:
        requests: {cpu: 200m, memory: 256Mi}
    - {name: pxc-monit}
- name: shop-haproxy-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: shop-haproxy-66df89b569, statefulset.kubernetes.io/pod-name: shop-haproxy-1}
  spec: *id002
- name: shop-pxc-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: shop-pxc-765cd6695d, statefulset.kubernetes.io/pod-name: shop-pxc-0}
  spec: &id005
    nodeSelector: {workload: database}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: &id004 {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
              app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster}
          topologyKey: kubernetes.io/hostname
    tolerations:
    - {effect: NoSchedule, key: workload, value: database}
    initContainers:
    - *id003
    containers:
    - name: logs
      resources:
        requests: {cpu: 50m, memory: 100M}
    - name: logrotate
      resources:
        requests: {cpu: 50m, memory: 100M}
    - name: pxc
      resources:
        limits: {memory: 8Gi}
        requests: {cpu: '2', memory: 8Gi}
  claims:
  - name: datadir-shop-pxc-0
    size: 100Gi
    class: lab
    labels: *id004
- name: shop-pxc-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: shop-pxc-765cd6695d, statefulset.kubernetes.io/pod-name: shop-pxc-1}
  spec: *id005
  claims:
  - name: datadir-shop-pxc-1
    size: 100Gi
    class: lab
    labels: *id004
- name: shop-pxc-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: shop-pxc-765cd6695d, statefulset.kubernetes.io/pod-name: shop-pxc-2}
  spec: *id005
  claims:
  - name: datadir-shop-pxc-2
    size: 100Gi
    class: lab
    labels: *id004
states:
- at: 0
  truth: starting
  database:
    spec: {crVersion: 1.20.0}
    generation: 2
    labels: {seatrial.dev/owner: 08d5329e-8b93-4a64-95fd-f029621adaa2}
    finalizers: [percona.com/delete-pxc-pods-in-order]
- at: 3
  truth: starting
  database:
    status:
      backup: {}
      logcollector: {}
      observedGeneration: 2
      pmm: {}
      ready: 0
      size: 5
      state: initializing
  pods:
    shop-haproxy-0:
      state: Running
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
        app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
        apps.kubernetes.io/pod-index: '0', statefulset.kubernetes.io/pod-name: shop-haproxy-0}
    shop-pxc-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
        app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
        apps.kubernetes.io/pod-index: '0', statefulset.kubernetes.io/pod-name: shop-pxc-0}
- at: 13
  truth: starting
  database:
    status: {ready: 4}
  pods:
    shop-haproxy-0: {state: Ready}
    shop-pxc-0: {state: Ready}
    shop-haproxy-1:
      state: Ready
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: haproxy, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
        app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
        apps.kubernetes.io/pod-index: '1', statefulset.kubernetes.io/pod-name: shop-haproxy-1}
    shop-pxc-1:
      state: Ready
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
        app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
        apps.kubernetes.io/pod-index: '1', statefulset.kubernetes.io/pod-name: shop-pxc-1}
    shop-pxc-2:
      state: Ready
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
        app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster,
        apps.kubernetes.io/pod-index: '2', statefulset.kubernetes.io/pod-name: shop-pxc-2}
- at: 22
  truth: ready
  database:
    status: {ready: 5, state: ready}
- at: 47
  truth: updating
  database:
    spec:
      pxc:
        resources:
          requests: {cpu: '3'}
    generation: 3
- at: 51
  truth: updating
  pods:
    shop-pxc-2: {state: Terminating}
- at: 52
  truth: updating
  database:
    status: {observedGeneration: 3, ready: 2, state: initializing}
- at: 55
  truth: updating
  pods:
    shop-pxc-2: {state: Ready, life: 2}
- at: 72
  truth: updating
  database:
    status: {ready: 4}
  pods:
    shop-pxc-0: {state: Terminating}
    shop-pxc-1: {life: 2}
- at: 83
  truth: updating
  database:
    status: {ready: 5}
  pods:
    shop-pxc-0: {state: Ready, life: 2}
- at: 83
  truth: ready
  database:
    status: {state: ready}
- at: 107
  truth: updating
  database:
    spec:
      pxc: {size: 4}
    generation: 4
- at: 108
  truth: updating
  database:
    status:
      state: error
      message: ['Error: check safe defaults: PXC size must be an odd number. Set spec.unsafeFlags.pxcSize
          to true to disable this check']
- at: 120
  truth: updating
  database:
    spec:
      pxc: {size: 3}
    generation: 5
- at: 122
  truth: ready
  database:
    status: {message: null, observedGeneration: 5, state: ready}
- at: 146
  truth: stopped
  database:
    spec: {pause: true}
    generation: 6
- at: 147
  truth: stopped
  database:
    status: {observedGeneration: 6, ready: 0, size: 0, state: stopping}
  pods:
    shop-haproxy-1: {state: Terminating}
    shop-pxc-2: {state: Terminating}
- at: 153
  truth: stopped
  database:
    status: {state: paused}
  pods:
    shop-haproxy-0: {state: Gone}
    shop-pxc-0: {state: Gone}
    shop-haproxy-1: {state: Gone}
    shop-pxc-1: {state: Gone}
    shop-pxc-2: {state: Gone}
- at: 164
  truth: updating
  database:
    spec: {pause: null}
    generation: 7
  pods:
    shop-pxc-0: {state: Pending, life: 3}
- at: 164
  truth: updating
  database:
    status: {observedGeneration: 7, size: 5, state: initializing}
  pods:
    shop-haproxy-0: {state: Pending, life: 2}
- at: 171
  truth: updating
  database:
    status: {ready: 4}
  pods:
    shop-haproxy-0: {state: Ready}
    shop-pxc-0: {state: Ready}
    shop-haproxy-1: {state: Ready, life: 2}
    shop-pxc-1: {state: Ready, life: 3}
    shop-pxc-2: {state: Ready, life: 3}
- at: 171
  truth: ready
  database:
    status: {ready: 5, state: ready}
- at: 194
  truth: deleted
  database: {generation: 8, deleting: true}
- at: 198
  truth: deleted
  database:
    spec:
      pxc:
        expose: {}
        lifecycle: {}
        livenessProbes: {}
        readinessProbes: {}
        sidecarResources: {}
      haproxy:
        exposePrimary: {}
        lifecycle: {}
        livenessProbes: {}
        readinessProbes: {}
        sidecarResources: {}
      unsafeFlags: {}
    generation: 9
    status: {observedGeneration: 9, ready: 4, state: stopping}
  pods:
    shop-pxc-1: {state: Gone}
    shop-pxc-2: {state: Gone}
