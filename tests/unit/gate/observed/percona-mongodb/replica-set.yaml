operator: Percona Operator for MongoDB, commit b15af5003, before 1.23.0
ran: MongoDB 8.3.7, simulated nodes
manifest:
  apiVersion: psmdb.percona.com/v1
  kind: PerconaServerMongoDB
  metadata:
    name: catalog
    finalizers: [percona.com/delete-psmdb-pods-in-order]
  spec:
    image: lab.invalid/mongod:8.0
    initImage: lab.invalid/psmdb-operator:1.23.0
    updateStrategy: SmartUpdate
    upgradeOptions: {apply: disabled}
    replsets:
    - name: rs0
      size: 3
      labels: {team: storefront}
      resources:
        requests: {cpu: '1', memory: 4Gi}
        limits: {memory: 4Gi}
      nodeSelector: {workload: database}
      tolerations:
      - {key: workload, value: database, effect: NoSchedule}
      topologySpreadConstraints: &id004
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests: {storage: 50Gi}
    logcollector:
      enabled: true
      image: lab.invalid/fluentbit:4
      resources:
        requests: {cpu: 50m, memory: 100M}
stored: {crVersion: 1.23.0}
objects: {persistentvolumeclaims: 3, poddisruptionbudgets.policy: 1, secrets: 7, services: 1, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: catalog-rs0-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: catalog-rs0-6fb558667d,
    statefulset.kubernetes.io/pod-name: catalog-rs0-0, team: storefront}
  spec: &id003
    nodeSelector: {workload: database}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector: &id001
            matchLabels: &id002 {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog,
              app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/name: percona-server-mongodb,
              app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: rs0, team: storefront}
          topologyKey: kubernetes.io/hostname
    topologySpreadConstraints:
    - labelSelector: *id001
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
    tolerations:
    - {effect: NoSchedule, key: workload, value: database}
    initContainers:
    - name: mongo-init
      resources:
        limits: {memory: 4Gi}
        requests: {cpu: '1', memory: 4Gi}
    containers:
    - name: mongod
      resources:
        limits: {memory: 4Gi}
        requests: {cpu: '1', memory: 4Gi}
    - name: logs
      resources:
        requests: {cpu: 50m, memory: 100M}
    - name: logrotate
      resources:
        requests: {cpu: 50m, memory: 100M}
  claims:
  - name: mongod-data-catalog-rs0-0
    size: 50Gi
    class: lab
    labels: *id002
- name: catalog-rs0-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '1', controller-revision-hash: catalog-rs0-6fb558667d,
    statefulset.kubernetes.io/pod-name: catalog-rs0-1, team: storefront}
  spec: *id003
  claims:
  - name: mongod-data-catalog-rs0-1
    size: 50Gi
    class: lab
    labels: *id002
- name: catalog-rs0-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
    app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '2', controller-revision-hash: catalog-rs0-6fb558667d,
    statefulset.kubernetes.io/pod-name: catalog-rs0-2, team: storefront}
  spec: *id003
  claims:
  - name: mongod-data-catalog-rs0-2
    size: 50Gi
    class: lab
    labels: *id002
states:
- at: 0
  truth: starting
  database:
    spec: {crVersion: 1.23.0}
    generation: 2
    labels: {seatrial.dev/owner: 2f59a7fa-2bc9-449b-80fe-7a1ebc6c417c}
    finalizers: [percona.com/delete-psmdb-pods-in-order]
- at: 2
  truth: starting
  database:
    status: {observedGeneration: 2, ready: 0, size: 3, state: initializing}
  pods:
    catalog-rs0-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
        app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
        app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0', statefulset.kubernetes.io/pod-name: catalog-rs0-0,
        team: storefront}
- at: 7
  truth: starting
  pods:
    catalog-rs0-0: {state: Ready}
    catalog-rs0-1:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
        app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
        app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '1', statefulset.kubernetes.io/pod-name: catalog-rs0-1,
        team: storefront}
- at: 15
  truth: starting
  database:
    status: {ready: 2}
  pods:
    catalog-rs0-1: {state: Ready}
    catalog-rs0-2:
      state: Ready
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: catalog, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
        app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb,
        app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '2', statefulset.kubernetes.io/pod-name: catalog-rs0-2,
        team: storefront}
- at: 20
  truth: ready
  database:
    status: {ready: 3, state: ready}
- at: 47
  truth: updating
  database:
    spec: &id005
      replsets:
      - labels: {team: storefront}
        name: rs0
        nodeSelector: {workload: database}
        resources:
          limits: {memory: 4Gi}
          requests: {cpu: '3', memory: 4Gi}
        size: 3
        tolerations:
        - {effect: NoSchedule, key: workload, value: database}
        topologySpreadConstraints: *id004
        volumeSpec:
          persistentVolumeClaim:
            resources:
              requests: {storage: 50Gi}
    generation: 3
- at: 48
  truth: updating
  database:
    status: {observedGeneration: 3, state: initializing}
- at: 49
  truth: updating
  pods:
    catalog-rs0-2: {state: Terminating}
- at: 51
  truth: updating
  database:
    status: {ready: 2}
  pods:
    catalog-rs0-2: {state: Pending, life: 2}
- at: 55
  truth: updating
  pods:
    catalog-rs0-2: {state: Ready}
- at: 66
  truth: updating
  database:
    status: {ready: 3}
  pods:
    catalog-rs0-0: {state: Terminating}
    catalog-rs0-1: {life: 2}
- at: 73
  truth: updating
  pods:
    catalog-rs0-0: {state: Ready, life: 2}
- at: 75
  truth: ready
  database:
    status: {state: ready}
- at: 97
  truth: updating
  database:
    spec:
      replsets:
      - labels: {team: storefront}
        name: rs0
        nodeSelector: {workload: database}
        resources:
          limits: {memory: 4Gi}
          requests: {cpu: '3', memory: 4Gi}
        size: 4
        tolerations:
        - {effect: NoSchedule, key: workload, value: database}
        topologySpreadConstraints: *id004
        volumeSpec:
          persistentVolumeClaim:
            resources:
              requests: {storage: 50Gi}
    generation: 4
    status: {state: error, message: 'Error: wrong psmdb options: check safe defaults: replset size must
        be odd. Set spec.unsafeFlags.replsetSize to true to d'}
- at: 110
  truth: updating
  database:
    spec: *id005
    generation: 5
- at: 111
  truth: ready
  database:
    status: {message: null, observedGeneration: 5, state: ready}
- at: 133
  truth: stopped
  database:
    spec: {pause: true}
    generation: 6
- at: 136
  truth: stopped
  database:
    status: {observedGeneration: 6, state: stopping}
- at: 144
  truth: stopped
  database:
    status: {ready: 0, size: 0, state: paused}
  pods:
    catalog-rs0-0: {state: Terminating}
    catalog-rs0-1: {state: Gone}
    catalog-rs0-2: {state: Gone}
- at: 146
  truth: stopped
  pods:
    catalog-rs0-0: {state: Gone}
- at: 157
  truth: updating
  database:
    spec: {pause: null}
    generation: 7
- at: 158
  truth: updating
  database:
    status: {observedGeneration: 7, size: 3, state: initializing}
  pods:
    catalog-rs0-0: {state: Pending, life: 3}
- at: 174
  truth: updating
  database:
    status: {ready: 2}
  pods:
    catalog-rs0-0: {state: Ready}
    catalog-rs0-1: {state: Ready, life: 3}
    catalog-rs0-2: {state: Ready, life: 3}
- at: 179
  truth: ready
  database:
    status: {ready: 3, state: ready}
- at: 200
  truth: deleted
  database:
    spec:
      upgradeOptions: {versionServiceEndpoint: 'https://check.percona.com'}
      replsets:
      - affinity: {antiAffinityTopologyKey: kubernetes.io/hostname}
        arbiter: &id006
          enabled: false
          hookScript:
            configMapRef: {}
          resources: {}
          size: 0
        containerSecurityContext: {runAsNonRoot: true, runAsUser: 1001}
        expose: {enabled: false}
        hidden: *id006
        hookScript:
          configMapRef: {}
        labels: {team: storefront}
        livenessProbe: &id007
          exec:
            command: [/opt/percona/mongodb-healthcheck, k8s, liveness, --ssl, --sslInsecure, --sslCAFile,
              /etc/mongodb-ssl/ca.crt, --sslPEMKeyFile, /tmp/tls.pem, --startupDelaySeconds, '7200']
          failureThreshold: 4
          initialDelaySeconds: 60
          periodSeconds: 30
          startupDelaySeconds: 7200
          timeoutSeconds: 10
        name: rs0
        nodeSelector: {workload: database}
        nonvoting: *id006
        podDisruptionBudget: {maxUnavailable: 1}
        podSecurityContext: {fsGroup: 1001}
        readinessProbe: &id008
          exec:
            command: [/opt/percona/mongodb-healthcheck, k8s, readiness, --component, mongod, --ssl, --sslInsecure,
              --sslCAFile, /etc/mongodb-ssl/ca.crt, --sslPEMKeyFile, /tmp/tls.pem]
          failureThreshold: 8
          initialDelaySeconds: 10
          periodSeconds: 3
          successThreshold: 1
          timeoutSeconds: 2
        resources:
          limits: {memory: 4Gi}
          requests: {cpu: '3', memory: 4Gi}
        serviceAccountName: default
        size: 1
        storage: &id009
          engine: wiredTiger
          wiredTiger:
            collectionConfig: {}
            engineConfig: {cacheSizeRatio: 0.5}
            indexConfig: {prefixCompression: true}
        terminationGracePeriodSeconds: 60
        tolerations:
        - {effect: NoSchedule, key: workload, value: database}
        topologySpreadConstraints: *id004
        volumeSpec: &id010
          persistentVolumeClaim:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 50Gi}
      backup:
        configuration: {}
        enabled: false
        hookScript:
          configMapRef: {}
        image: ''
        pitr: {}
        resources: {}
        startingDeadlineSeconds: 120
      clusterServiceDNSMode: Internal
      clusterServiceDNSSuffix: svc.cluster.local
      imagePullPolicy: Always
      multiCluster: {DNSSuffix: svc.clusterset.local, enabled: false}
      pmm:
        image: ''
        querySource: profiler
        resources: {}
      secrets: {encryptionKey: catalog-mongodb-encryption-key, ssl: catalog-ssl, sslInternal: catalog-ssl-internal,
        users: percona-server-mongodb-users}
      sharding:
        balancer: {}
        enabled: false
      tls:
        allowInvalidCertificates: true
        certManagementPolicy: auto
        certValidityDuration: 2160h0m0s
        issuerConf: {group: cert-manager.io, kind: Issuer, name: ''}
        mode: preferTLS
      unsafeFlags: {}
    generation: 9
    deleting: true
- at: 201
  truth: deleted
  database:
    status: {observedGeneration: 9, ready: 2, size: 2, state: stopping}
  pods:
    catalog-rs0-2: {state: Terminating}
- at: 209
  truth: deleted
  database:
    spec:
      replsets:
      - affinity: {antiAffinityTopologyKey: kubernetes.io/hostname}
        arbiter: *id006
        containerSecurityContext: {runAsNonRoot: true, runAsUser: 1001}
        expose: {enabled: false}
        hidden: *id006
        hookScript:
          configMapRef: {}
        labels: {team: storefront}
        livenessProbe: *id007
        name: rs0
        nodeSelector: {workload: database}
        nonvoting: *id006
        podDisruptionBudget: {maxUnavailable: 1}
        podSecurityContext: {fsGroup: 1001}
        readinessProbe: *id008
        resources:
          limits: {memory: 4Gi}
          requests: {cpu: '3', memory: 4Gi}
        serviceAccountName: default
        size: 0
        storage: *id009
        terminationGracePeriodSeconds: 60
        tolerations:
        - {effect: NoSchedule, key: workload, value: database}
        topologySpreadConstraints: *id004
        volumeSpec: *id010
    generation: 10
    status: {observedGeneration: 10, ready: 0, size: 0}
  pods:
    catalog-rs0-0: {state: Gone}
    catalog-rs0-1: {state: Gone}
    catalog-rs0-2: {state: Gone}
