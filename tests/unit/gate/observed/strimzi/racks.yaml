operator: Strimzi 1.2.0
ran: Kafka 4.3.1, simulated nodes
manifest:
  apiVersion: kafka.strimzi.io/v1
  kind: Kafka
  metadata:
    name: stream
    labels: {team: data}
  spec:
    kafka:
      version: 4.3.1
      rack: {topologyKey: topology.kubernetes.io/zone}
      listeners:
      - {name: tls, port: 9093, type: internal, tls: true}
      template:
        pod:
          priorityClassName: databases
          affinity: &id004
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: workload
                    operator: In
                    values: [database]
    cruiseControl:
      resources:
        requests: {cpu: 500m, memory: 1Gi}
    kafkaExporter:
      resources:
        requests: {cpu: 100m, memory: 64Mi}
    entityOperator:
      topicOperator: {}
      template:
        pod:
          tolerations:
          - {key: workload, value: database, effect: NoSchedule}
companions:
- apiVersion: kafka.strimzi.io/v1
  kind: KafkaNodePool
  metadata:
    name: controllers
    labels: {strimzi.io/cluster: stream}
  spec:
    replicas: 1
    roles: [controller]
    resources:
      requests: {cpu: 500m, memory: 2Gi}
    storage: {type: persistent-claim, size: 10Gi, deleteClaim: true}
- apiVersion: kafka.strimzi.io/v1
  kind: KafkaNodePool
  metadata:
    name: brokers
    labels: {strimzi.io/cluster: stream, tier: hot}
  spec:
    replicas: 3
    roles: [broker]
    resources:
      requests: {cpu: '4', memory: 16Gi}
      limits: {memory: 16Gi}
    storage:
      type: jbod
      volumes:
      - {id: 0, type: persistent-claim, size: 500Gi, class: fast, kraftMetadata: shared}
      - {id: 1, type: persistent-claim, size: 500Gi, class: fast}
    template:
      pod:
        topologySpreadConstraints: &id001
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {strimzi.io/pool-name: brokers}
objects: {configmaps: 6, deployments.apps: 3, persistentvolumeclaims: 7, poddisruptionbudgets.policy: 4,
  rolebindings.rbac.authorization.k8s.io: 2, roles.rbac.authorization.k8s.io: 2, secrets: 15, serviceaccounts: 4,
  services: 3}
defaultClass: lab
pods:
- name: stream-brokers-0
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-stream, strimzi.io/broker-role: 'true',
    strimzi.io/cluster: stream, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: stream-brokers, strimzi.io/controller-role: 'false', strimzi.io/kind: Kafka,
    strimzi.io/name: stream-kafka, strimzi.io/pod-name: stream-brokers-0, strimzi.io/pool-name: brokers,
    tier: hot}
  spec: &id003
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - {key: topology.kubernetes.io/zone, operator: Exists}
    topologySpreadConstraints: *id001
    initContainers:
    - name: kafka-init
      resources:
        limits: {memory: 16Gi}
        requests: {cpu: '4', memory: 16Gi}
    containers:
    - name: kafka
      resources:
        limits: {memory: 16Gi}
        requests: {cpu: '4', memory: 16Gi}
  claims:
  - name: data-0-stream-brokers-0
    size: 500Gi
    class: fast
    labels: &id002 {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
      app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-stream, strimzi.io/cluster: stream,
      strimzi.io/component-type: kafka, strimzi.io/kind: Kafka, strimzi.io/name: stream-kafka, strimzi.io/pool-name: brokers,
      tier: hot}
  - name: data-1-stream-brokers-0
    size: 500Gi
    class: fast
    labels: *id002
- name: stream-brokers-1
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-stream, strimzi.io/broker-role: 'true',
    strimzi.io/cluster: stream, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: stream-brokers, strimzi.io/controller-role: 'false', strimzi.io/kind: Kafka,
    strimzi.io/name: stream-kafka, strimzi.io/pod-name: stream-brokers-1, strimzi.io/pool-name: brokers,
    tier: hot}
  spec: *id003
  claims:
  - name: data-0-stream-brokers-1
    size: 500Gi
    class: fast
    labels: *id002
  - name: data-1-stream-brokers-1
    size: 500Gi
    class: fast
    labels: *id002
- name: stream-brokers-2
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-stream, strimzi.io/broker-role: 'true',
    strimzi.io/cluster: stream, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: stream-brokers, strimzi.io/controller-role: 'false', strimzi.io/kind: Kafka,
    strimzi.io/name: stream-kafka, strimzi.io/pod-name: stream-brokers-2, strimzi.io/pool-name: brokers,
    tier: hot}
  spec: *id003
  claims:
  - name: data-0-stream-brokers-2
    size: 500Gi
    class: fast
    labels: *id002
  - name: data-1-stream-brokers-2
    size: 500Gi
    class: fast
    labels: *id002
- name: stream-controllers-3
  owner: StrimziPodSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-stream, strimzi.io/broker-role: 'false',
    strimzi.io/cluster: stream, strimzi.io/component-type: kafka, strimzi.io/controller: strimzipodset,
    strimzi.io/controller-name: stream-controllers, strimzi.io/controller-role: 'true', strimzi.io/kind: Kafka,
    strimzi.io/name: stream-kafka, strimzi.io/pod-name: stream-controllers-3, strimzi.io/pool-name: controllers}
  spec:
    affinity: *id004
    priorityClassName: databases
    containers:
    - name: kafka
      resources:
        requests: {cpu: 500m, memory: 2Gi}
  claims:
  - name: data-stream-controllers-3
    size: 10Gi
    class: lab
    labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
      app.kubernetes.io/name: kafka, app.kubernetes.io/part-of: strimzi-stream, strimzi.io/cluster: stream,
      strimzi.io/component-type: kafka, strimzi.io/kind: Kafka, strimzi.io/name: stream-kafka, strimzi.io/pool-name: controllers}
- name: stream-cruise-control-699776d8f7-tr6jh
  owner: ReplicaSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: cruise-control, app.kubernetes.io/part-of: strimzi-stream, pod-template-hash: 699776d8f7,
    strimzi.io/cluster: stream, strimzi.io/component-type: cruise-control, strimzi.io/kind: Kafka, strimzi.io/name: stream-cruise-control,
    team: data}
  spec:
    containers:
    - name: cruise-control
      resources:
        requests: {cpu: 500m, memory: 1Gi}
- name: stream-entity-operator-85f88b4cf5-k4lrq
  owner: ReplicaSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: entity-operator, app.kubernetes.io/part-of: strimzi-stream, pod-template-hash: 85f88b4cf5,
    strimzi.io/cluster: stream, strimzi.io/component-type: entity-operator, strimzi.io/kind: Kafka, strimzi.io/name: stream-entity-operator,
    team: data}
  spec:
    tolerations:
    - {effect: NoSchedule, key: workload, value: database}
    containers:
    - {name: topic-operator}
- name: stream-kafka-exporter-5b667fdbbf-xwkbv
  owner: ReplicaSet
  labels: {app.kubernetes.io/instance: stream, app.kubernetes.io/managed-by: strimzi-cluster-operator,
    app.kubernetes.io/name: kafka-exporter, app.kubernetes.io/part-of: strimzi-stream, pod-template-hash: 5b667fdbbf,
    strimzi.io/cluster: stream, strimzi.io/component-type: kafka-exporter, strimzi.io/kind: Kafka, strimzi.io/name: stream-kafka-exporter,
    team: data}
  spec:
    containers:
    - name: stream-kafka-exporter
      resources:
        requests: {cpu: 100m, memory: 64Mi}
