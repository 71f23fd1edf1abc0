operator: Strimzi 1.2.0
ran: no server, simulated nodes
manifest:
  apiVersion: kafka.strimzi.io/v1
  kind: Kafka
  metadata: {name: edge}
  spec:
    kafka:
      version: 4.3.1
      listeners:
      - {name: plain, port: 9092, type: internal, tls: false}
      - {name: external, port: 9094, type: nodeport, tls: true}
      template:
        pod:
          metadata:
            labels: {app.kubernetes.io/name: events, app.kubernetes.io/instance: prod}
          schedulerName: default-scheduler
companions:
- apiVersion: kafka.strimzi.io/v1
  kind: KafkaNodePool
  metadata:
    name: mixed
    labels: {strimzi.io/cluster: edge, app.kubernetes.io/part-of: platform}
  spec:
    replicas: 3
    roles: [controller, broker]
    resources:
      limits: {cpu: '1', memory: 2Gi}
    storage: {type: ephemeral, sizeLimit: 5Gi}
    template:
      kafkaContainer:
        env:
        - {name: TZ, value: UTC}
objects: {configmaps: 3, poddisruptionbudgets.policy: 1, rolebindings.rbac.authorization.k8s.io: 1, roles.rbac.authorization.k8s.io: 1,
  secrets: 9, serviceaccounts: 1, services: 6, services.nodeports: 4}
defaultClass: lab
pods:
- name: edge-mixed-0
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: edge, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka,
    app.kubernetes.io/part-of: strimzi-edge, strimzi.io/broker-role: 'true', strimzi.io/cluster: edge,
    strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset, strimzi.io/controller-name: edge-mixed,
    strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: edge-kafka, strimzi.io/pod-name: edge-mixed-0,
    strimzi.io/pool-name: mixed}
  spec: &id002
    initContainers:
    - name: kafka-init
      resources: &id001
        limits: {cpu: '1', memory: 2Gi}
        requests: {cpu: '1', memory: 2Gi}
    containers:
    - name: kafka
      resources: *id001
- name: edge-mixed-1
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: edge, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka,
    app.kubernetes.io/part-of: strimzi-edge, strimzi.io/broker-role: 'true', strimzi.io/cluster: edge,
    strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset, strimzi.io/controller-name: edge-mixed,
    strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: edge-kafka, strimzi.io/pod-name: edge-mixed-1,
    strimzi.io/pool-name: mixed}
  spec: *id002
- name: edge-mixed-2
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: edge, app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka,
    app.kubernetes.io/part-of: strimzi-edge, strimzi.io/broker-role: 'true', strimzi.io/cluster: edge,
    strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset, strimzi.io/controller-name: edge-mixed,
    strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka, strimzi.io/name: edge-kafka, strimzi.io/pod-name: edge-mixed-2,
    strimzi.io/pool-name: mixed}
  spec: *id002
