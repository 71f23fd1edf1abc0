operator: Strimzi 1.2.0
ran: Kafka 4.3.1, simulated nodes
manifest:
  apiVersion: kafka.strimzi.io/v1
  kind: Kafka
  metadata: {name: bus}
  spec:
    kafka:
      version: 4.3.1
      listeners:
      - {name: plain, port: 9092, type: internal, tls: false}
    entityOperator:
      topicOperator:
        resources:
          requests: {cpu: 100m, memory: 256Mi}
      userOperator:
        resources:
          requests: {cpu: 100m, memory: 256Mi}
companions:
- apiVersion: kafka.strimzi.io/v1
  kind: KafkaNodePool
  metadata:
    name: all
    labels: {strimzi.io/cluster: bus}
  spec:
    replicas: 1
    roles: [broker, controller]
    resources:
      requests: {cpu: '1', memory: 4Gi}
      limits: {memory: 4Gi}
    storage: {type: persistent-claim, size: 100Gi}
objects: {configmaps: 3, deployments.apps: 1, persistentvolumeclaims: 1, poddisruptionbudgets.policy: 2,
  rolebindings.rbac.authorization.k8s.io: 3, roles.rbac.authorization.k8s.io: 2, secrets: 9, serviceaccounts: 2,
  services: 2}
defaultClass: lab
pods:
- name: bus-all-0
  owner: StrimziPodSet
  labels: &id001 {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-bus, seatrial.dev/owner: 22b11062-c2b6-475c-b3e6-30897ddf98fe,
    strimzi.io/broker-role: 'true', strimzi.io/cluster: bus, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: bus-all, strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: bus-kafka,
    strimzi.io/pod-name: bus-all-0, strimzi.io/pool-name: all}
  spec:
    containers:
    - name: kafka
      resources:
        limits: {memory: 4Gi}
        requests: {cpu: '1', memory: 4Gi}
  claims:
  - name: data-bus-all-0
    size: 100Gi
    class: lab
    labels: {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator,
      app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-bus, seatrial.dev/owner: 22b11062-c2b6-475c-b3e6-30897ddf98fe,
      strimzi.io/cluster: bus, strimzi.io/component-type: kafka, strimzi.io/kind: Kafka, strimzi.io/name: bus-kafka,
      strimzi.io/pool-name: all}
- name: bus-entity-operator-548469857d-jrml5
  owner: ReplicaSet
  labels: &id002 {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: entity-operator, app.kubernetes.io/part-of: strimzi-bus, pod-template-hash: 548469857d,
    seatrial.dev/owner: 22b11062-c2b6-475c-b3e6-30897ddf98fe, strimzi.io/cluster: bus, strimzi.io/component-type: entity-operator,
    strimzi.io/kind: Kafka, strimzi.io/name: bus-entity-operator}
  spec:
    containers:
    - name: topic-operator
      resources:
        requests: {cpu: 100m, memory: 256Mi}
    - name: user-operator
      resources:
        requests: {cpu: 100m, memory: 256Mi}
states:
- at: 0
  truth: starting
  database:
    generation: 1
    labels: {seatrial.dev/owner: 22b11062-c2b6-475c-b3e6-30897ddf98fe}
    annotations: {argocd.argoproj.io/compare-options: IgnoreExtraneous, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false',
      helm.sh/resource-policy: keep, kustomize.toolkit.fluxcd.io/prune: disabled}
- at: 0
  truth: starting
  database:
    status:
      conditions:
        NotReady: {message: Kafka cluster is being deployed, reason: Creating, status: 'True'}
      observedGeneration: 0
- at: 13
  truth: starting
  pods:
    bus-all-0:
      state: Pending
      life: 1
      owner: StrimziPodSet
      labels: *id001
- at: 14
  truth: starting
  pods:
    bus-all-0: {state: Running}
- at: 133
  truth: starting
  pods:
    bus-all-0: {state: Ready}
- at: 135
  truth: starting
  pods:
    bus-entity-operator-548469857d-jrml5:
      state: Running
      life: 1
      owner: ReplicaSet
      labels: *id002
- at: 137
  truth: starting
  pods:
    bus-entity-operator-548469857d-jrml5: {state: Ready}
- at: 138
  truth: ready
  database:
    status:
      conditions:
        NotReady: null
        Ready: {status: 'True'}
      observedGeneration: 1
- at: 168
  truth: ready
  pods:
    bus-all-0: {life: 2}
- at: 368
  truth: paused
  database:
    annotations: {strimzi.io/pause-reconciliation: 'true'}
    status:
      conditions:
        Ready: null
        ReconciliationPaused: {status: 'True'}
- at: 376
  truth: updating
  database:
    annotations: {strimzi.io/pause-reconciliation: null}
- at: 377
  truth: ready
  database:
    status:
      conditions:
        ReconciliationPaused: null
        Ready: {status: 'True'}
- at: 394
  truth: deleted
  database: {deleting: true}
