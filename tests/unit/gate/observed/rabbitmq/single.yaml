operator: RabbitMQ's cluster-operator, 06cda8e (after 2.22.3), with its webhooks
ran: Real nodes, and real RabbitMQ 4.2.5.
manifest:
  apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  metadata: {name: events}
  spec: {image: 'lab.invalid/rabbitmq:4.2.5', delayStartSeconds: 0}
stored:
  override: {}
  persistence: {storage: 10Gi}
  rabbitmq: {}
  replicas: 1
  resources: &id001
    limits: {cpu: '2', memory: 2Gi}
    requests: {cpu: '1', memory: 2Gi}
  secretBackend:
    externalSecret: {name: ''}
  service: {type: ClusterIP}
  terminationGracePeriodSeconds: 604800
  tls: {}
objects: {configmaps: 2, persistentvolumeclaims: 1, secrets: 2, serviceaccounts: 1, services: 2, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: events-server-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: events, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: events-server-5858cff4ff, statefulset.kubernetes.io/pod-name: events-server-0}
  spec:
    topologySpreadConstraints:
    - labelSelector:
        matchLabels: {app.kubernetes.io/name: events}
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: ScheduleAnyway
    initContainers:
    - name: setup-container
      resources:
        limits: {cpu: 20m, memory: 64Mi}
        requests: {cpu: 20m, memory: 64Mi}
    containers:
    - name: rabbitmq
      resources: *id001
  claims:
  - name: persistence-events-server-0
    size: 10Gi
    class: lab
    labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: events, app.kubernetes.io/part-of: rabbitmq}
