operator: Percona Operator for MongoDB, commit b15af5003, before 1.23.0
ran: no server, simulated nodes
manifest:
  apiVersion: psmdb.percona.com/v1
  kind: PerconaServerMongoDB
  metadata: {name: profiles}
  spec:
    image: lab.invalid/mongod:8.2
    initImage: lab.invalid/psmdb-operator:1.23.0
    updateStrategy: RollingUpdate
    replsets:
    - name: rs0
      size: 4
      resources:
        requests: {cpu: '1', memory: 2Gi}
      expose: {enabled: true, type: ClusterIP}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests: {storage: 20Gi}
      arbiter:
        enabled: true
        size: 1
        resources:
          requests: {cpu: 100m, memory: 256Mi}
      nonvoting:
        enabled: true
        size: 1
        resources:
          requests: {cpu: 500m, memory: 2Gi}
        affinity: {antiAffinityTopologyKey: none}
      hidden:
        enabled: true
        size: 1
        resources:
          requests: {cpu: 500m, memory: 1Gi}
        affinity:
          advanced: &id003
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: topology.kubernetes.io/zone
                    operator: In
                    values: [c]
        volumeSpec:
          persistentVolumeClaim:
            storageClassName: fast
            resources:
              requests: {storage: 40Gi}
    search:
      enabled: true
      image: lab.invalid/mongot:1
      resources:
        requests: {cpu: '2', memory: 2Gi}
      nodeSelector: {workload: database}
      storage:
        persistentVolumeClaim:
          resources:
            requests: {storage: 10Gi}
    backup:
      enabled: true
      image: lab.invalid/pbm:2
      resources:
        requests: {cpu: 200m, memory: 500M}
stored:
  backup: {startingDeadlineSeconds: 120}
  crVersion: 1.23.0
  search: {size: 1}
objects: {configmaps: 4, persistentvolumeclaims: 7, poddisruptionbudgets.policy: 4, secrets: 6, services: 9,
  statefulsets.apps: 5}
defaultClass: lab
pods:
- name: profiles-rs0-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: profiles-rs0-7bc65fdf87,
    statefulset.kubernetes.io/pod-name: profiles-rs0-0}
  spec: &id002
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: &id001 {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: profiles,
              app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/name: percona-server-mongodb,
              app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: rs0}
          topologyKey: kubernetes.io/hostname
    initContainers:
    - name: mongo-init
      resources:
        requests: {cpu: '1', memory: 2Gi}
    containers:
    - name: mongod
      resources:
        requests: {cpu: '1', memory: 2Gi}
    - &id004
      name: backup-agent
      resources:
        requests: {cpu: 200m, memory: 500M}
  claims:
  - name: mongod-data-profiles-rs0-0
    size: 20Gi
    class: lab
    labels: *id001
- name: profiles-rs0-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '1', controller-revision-hash: profiles-rs0-7bc65fdf87,
    statefulset.kubernetes.io/pod-name: profiles-rs0-1}
  spec: *id002
  claims:
  - name: mongod-data-profiles-rs0-1
    size: 20Gi
    class: lab
    labels: *id001
- name: profiles-rs0-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '2', controller-revision-hash: profiles-rs0-7bc65fdf87,
    statefulset.kubernetes.io/pod-name: profiles-rs0-2}
  spec: *id002
  claims:
  - name: mongod-data-profiles-rs0-2
    size: 20Gi
    class: lab
    labels: *id001
- name: profiles-rs0-3
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '3', controller-revision-hash: profiles-rs0-7bc65fdf87,
    statefulset.kubernetes.io/pod-name: profiles-rs0-3}
  spec: *id002
  claims:
  - name: mongod-data-profiles-rs0-3
    size: 20Gi
    class: lab
    labels: *id001
- name: profiles-rs0-arbiter-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: arbiter, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: profiles-rs0-arbiter-5bfb5c7c4d,
    statefulset.kubernetes.io/pod-name: profiles-rs0-arbiter-0}
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {app.kubernetes.io/component: arbiter, app.kubernetes.io/instance: profiles,
              app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/name: percona-server-mongodb,
              app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: rs0}
          topologyKey: kubernetes.io/hostname
    initContainers:
    - name: mongo-init
      resources:
        requests: {cpu: 100m, memory: 256Mi}
    containers:
    - name: mongod-arbiter
      resources:
        requests: {cpu: 100m, memory: 256Mi}
- name: profiles-rs0-hidden-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: hidden, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: profiles-rs0-hidden-7cd84d69b,
    statefulset.kubernetes.io/pod-name: profiles-rs0-hidden-0}
  spec:
    affinity: *id003
    initContainers:
    - name: mongo-init
      resources:
        requests: {cpu: 500m, memory: 1Gi}
    containers:
    - name: mongod-hidden
      resources:
        requests: {cpu: 500m, memory: 1Gi}
    - *id004
  claims:
  - name: mongod-data-profiles-rs0-hidden-0
    size: 40Gi
    class: fast
    labels: {app.kubernetes.io/component: hidden, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
      app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
      app.kubernetes.io/replset: rs0}
- name: profiles-rs0-nv-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: nonVoting, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: profiles-rs0-nv-6b5c7c74b6,
    statefulset.kubernetes.io/pod-name: profiles-rs0-nv-0}
  spec:
    initContainers:
    - name: mongo-init
      resources:
        requests: {cpu: 500m, memory: 2Gi}
    containers:
    - name: mongod-nv
      resources:
        requests: {cpu: 500m, memory: 2Gi}
    - *id004
  claims:
  - name: mongod-data-profiles-rs0-nv-0
    size: 20Gi
    class: lab
    labels: {app.kubernetes.io/component: nonVoting, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
      app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
      app.kubernetes.io/replset: rs0}
- name: profiles-rs0-search-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: search, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: profiles-rs0-search-6798cd8cc,
    statefulset.kubernetes.io/pod-name: profiles-rs0-search-0}
  spec:
    nodeSelector: {workload: database}
    initContainers:
    - {name: mongo-init}
    containers:
    - name: mongot
      resources:
        requests: {cpu: '2', memory: 2Gi}
  claims:
  - name: mongot-data-profiles-rs0-search-0
    size: 10Gi
    class: lab
    labels: {app.kubernetes.io/component: search, app.kubernetes.io/instance: profiles, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
      app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
      app.kubernetes.io/replset: rs0}
