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
      config: {default.replication.factor: 3, min.insync.replicas: 2}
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
    replicas: 3
    roles: [broker, controller]
    resources:
      requests: {cpu: '1', memory: 4Gi}
      limits: {memory: 4Gi}
    storage: {type: persistent-claim, size: 100Gi}
    template:
      pod:
        tolerations:
        - {key: workload, value: database, effect: NoSchedule}
        affinity: &id001
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {strimzi.io/name: bus-kafka}
objects: {configmaps: 5, deployments.apps: 1, persistentvolumeclaims: 3, poddisruptionbudgets.policy: 2,
  rolebindings.rbac.authorization.k8s.io: 3, roles.rbac.authorization.k8s.io: 2, secrets: 11, serviceaccounts: 2,
  services: 2}
defaultClass: lab
pods:
- name: bus-all-0
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka,
    app.kubernetes.io/part-of: strimzi-bus, seatrial.dev/owner: 03557485-e763-4a77-b938-1b801c534b1b,
    strimzi.io/broker-role: 'true', strimzi.io/cluster: bus, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: bus-all, strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: bus-kafka,
    strimzi.io/pod-name: bus-all-0, strimzi.io/pool-name: all}
  spec: &id002
    affinity: *id001
    tolerations:
    - {effect: NoSchedule, key: workload, value: database}
    containers:
    - name: kafka
      resources:
        limits: {memory: 4Gi}
        requests: {cpu: '1', memory: 4Gi}
  claims:
  - name: data-bus-all-0
    size: 100Gi
    class: lab
    labels: &id003 {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator,
      app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-bus, seatrial.dev/owner: 03557485-e763-4a77-b938-1b801c534b1b,
      strimzi.io/cluster: bus, strimzi.io/component-type: kafka, strimzi.io/kind: Kafka, strimzi.io/name: bus-kafka,
      strimzi.io/pool-name: all}
- name: bus-all-1
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka,
    app.kubernetes.io/part-of: strimzi-bus, seatrial.dev/owner: 03557485-e763-4a77-b938-1b801c534b1b,
    strimzi.io/broker-role: 'true', strimzi.io/cluster: bus, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: bus-all, strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: bus-kafka,
    strimzi.io/pod-name: bus-all-1, strimzi.io/pool-name: all}
  spec: *id002
  claims:
  - name: data-bus-all-1
    size: 100Gi
    class: lab
    labels: *id003
- name: bus-all-2
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka,
    app.kubernetes.io/part-of: strimzi-bus, seatrial.dev/owner: 03557485-e763-4a77-b938-1b801c534b1b,
    strimzi.io/broker-role: 'true', strimzi.io/cluster: bus, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: bus-all, strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: bus-kafka,
    strimzi.io/pod-name: bus-all-2, strimzi.io/pool-name: all}
  spec: *id002
  claims:
  - name: data-bus-all-2
    size: 100Gi
    class: lab
    labels: *id003
- name: bus-entity-operator-77b9cbdcfb-52988
  owner: ReplicaSet
  labels: {app.kubernetes.io/instance: bus, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: entity-operator,
    app.kubernetes.io/part-of: strimzi-bus, pod-template-hash: 77b9cbdcfb, seatrial.dev/owner: 03557485-e763-4a77-b938-1b801c534b1b,
    strimzi.io/cluster: bus, strimzi.io/component-type: entity-operator, strimzi.io/kind: Kafka, strimzi.io/name: bus-entity-operator}
  spec:
    containers:
    - name: topic-operator
      resources:
        requests: {cpu: 100m, memory: 256Mi}
    - name: user-operator
      resources:
        requests: {cpu: 100m, memory: 256Mi}
