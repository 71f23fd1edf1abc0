operator: Percona Operator for MongoDB, commit b15af5003, before 1.23.0
ran: no server, simulated nodes
manifest:
  apiVersion: psmdb.percona.com/v1
  kind: PerconaServerMongoDB
  metadata:
    name: events
    finalizers: [percona.com/delete-psmdb-pvc]
  spec:
    image: lab.invalid/mongod:8.0
    initImage: lab.invalid/psmdb-operator:1.23.0
    schedulerName: default-scheduler
    secrets: {users: psmdb-users}
    replsets:
    - name: rs0
      size: 3
      priorityClassName: databases
      resources: &id001
        requests: {cpu: '2', memory: 8Gi}
        limits: {cpu: '2', memory: 8Gi}
      affinity: {antiAffinityTopologyKey: topology.kubernetes.io/zone}
      volumeSpec: &id002
        persistentVolumeClaim:
          storageClassName: fast
          resources:
            requests: {storage: 200Gi}
    - name: rs1
      size: 3
      priorityClassName: databases
      resources: *id001
      affinity: {antiAffinityTopologyKey: topology.kubernetes.io/zone}
      volumeSpec: *id002
    sharding:
      enabled: true
      configsvrReplSet:
        size: 3
        resources:
          requests: {cpu: 500m, memory: 1Gi}
        volumeSpec:
          persistentVolumeClaim:
            resources:
              requests: {storage: 10Gi}
      mongos:
        size: 2
        labels: {tier: router}
        resources:
          requests: {cpu: 500m, memory: 512Mi}
        expose: {type: NodePort}
        sidecars:
        - name: tap
          image: lab.invalid/busybox
          resources:
            requests: {cpu: 10m, memory: 16Mi}
    pmm:
      enabled: true
      image: lab.invalid/pmm-client:3
      serverHost: monitoring-service
      resources:
        requests: {cpu: 100m, memory: 150M}
    backup:
      enabled: true
      image: lab.invalid/pbm:2
      resources:
        requests: {cpu: 200m, memory: 500M}
stored:
  backup: {startingDeadlineSeconds: 120}
  crVersion: 1.23.0
  pmm: {querySource: profiler}
objects: {persistentvolumeclaims: 9, poddisruptionbudgets.policy: 4, secrets: 5, services: 4, services.nodeports: 1,
  statefulsets.apps: 4}
defaultClass: lab
pods:
- name: events-cfg-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: cfg, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: cfg, apps.kubernetes.io/pod-index: '0', controller-revision-hash: events-cfg-7fddcd4c44,
    statefulset.kubernetes.io/pod-name: events-cfg-0}
  spec: &id004
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: &id003 {app.kubernetes.io/component: cfg, app.kubernetes.io/instance: events,
              app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/name: percona-server-mongodb,
              app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: cfg}
          topologyKey: kubernetes.io/hostname
    initContainers:
    - name: mongo-init
      resources:
        requests: {cpu: 500m, memory: 1Gi}
    containers:
    - name: mongod
      resources:
        requests: {cpu: 500m, memory: 1Gi}
    - &id007
      name: backup-agent
      resources:
        requests: {cpu: 200m, memory: 500M}
    - &id005
      name: pmm-client
      resources:
        requests: {cpu: 100m, memory: 150M}
  claims:
  - name: mongod-data-events-cfg-0
    size: 10Gi
    class: lab
    labels: *id003
- name: events-cfg-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: cfg, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: cfg, apps.kubernetes.io/pod-index: '1', controller-revision-hash: events-cfg-7fddcd4c44,
    statefulset.kubernetes.io/pod-name: events-cfg-1}
  spec: *id004
  claims:
  - name: mongod-data-events-cfg-1
    size: 10Gi
    class: lab
    labels: *id003
- name: events-cfg-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: cfg, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: cfg, apps.kubernetes.io/pod-index: '2', controller-revision-hash: events-cfg-7fddcd4c44,
    statefulset.kubernetes.io/pod-name: events-cfg-2}
  spec: *id004
  claims:
  - name: mongod-data-events-cfg-2
    size: 10Gi
    class: lab
    labels: *id003
- name: events-mongos-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongos, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: events-mongos-66d7d7d444, statefulset.kubernetes.io/pod-name: events-mongos-0,
    tier: router}
  spec: &id006
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: {app.kubernetes.io/component: mongos, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
              app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
              tier: router}
          topologyKey: kubernetes.io/hostname
    initContainers:
    - name: mongo-init
      resources:
        requests: {cpu: 500m, memory: 512Mi}
    containers:
    - name: mongos
      resources:
        requests: {cpu: 500m, memory: 512Mi}
    - name: tap
      resources:
        requests: {cpu: 10m, memory: 16Mi}
    - *id005
- name: events-mongos-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongos, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: events-mongos-66d7d7d444, statefulset.kubernetes.io/pod-name: events-mongos-1,
    tier: router}
  spec: *id006
- name: events-rs0-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: events-rs0-7d4955d9c8,
    statefulset.kubernetes.io/pod-name: events-rs0-0}
  spec: &id009
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: &id008 {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events,
              app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/name: percona-server-mongodb,
              app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: rs0}
          topologyKey: topology.kubernetes.io/zone
    priorityClassName: databases
    initContainers: &id010
    - name: mongo-init
      resources: *id001
    containers: &id011
    - name: mongod
      resources: *id001
    - *id007
    - *id005
  claims:
  - name: mongod-data-events-rs0-0
    size: 200Gi
    class: fast
    labels: *id008
- name: events-rs0-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '1', controller-revision-hash: events-rs0-7d4955d9c8,
    statefulset.kubernetes.io/pod-name: events-rs0-1}
  spec: *id009
  claims:
  - name: mongod-data-events-rs0-1
    size: 200Gi
    class: fast
    labels: *id008
- name: events-rs0-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '2', controller-revision-hash: events-rs0-7d4955d9c8,
    statefulset.kubernetes.io/pod-name: events-rs0-2}
  spec: *id009
  claims:
  - name: mongod-data-events-rs0-2
    size: 200Gi
    class: fast
    labels: *id008
- name: events-rs1-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs1, apps.kubernetes.io/pod-index: '0', controller-revision-hash: events-rs1-5b7648f595,
    statefulset.kubernetes.io/pod-name: events-rs1-0}
  spec: &id013
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels: &id012 {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events,
              app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/name: percona-server-mongodb,
              app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: rs1}
          topologyKey: topology.kubernetes.io/zone
    priorityClassName: databases
    initContainers: *id010
    containers: *id011
  claims:
  - name: mongod-data-events-rs1-0
    size: 200Gi
    class: fast
    labels: *id012
- name: events-rs1-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs1, apps.kubernetes.io/pod-index: '1', controller-revision-hash: events-rs1-5b7648f595,
    statefulset.kubernetes.io/pod-name: events-rs1-1}
  spec: *id013
  claims:
  - name: mongod-data-events-rs1-1
    size: 200Gi
    class: fast
    labels: *id012
- name: events-rs1-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: events, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs1, apps.kubernetes.io/pod-index: '2', controller-revision-hash: events-rs1-5b7648f595,
    statefulset.kubernetes.io/pod-name: events-rs1-2}
  spec: *id013
  claims:
  - name: mongod-data-events-rs1-2
    size: 200Gi
    class: fast
    labels: *id012
