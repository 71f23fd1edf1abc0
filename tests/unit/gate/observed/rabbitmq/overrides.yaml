operator: RabbitMQ's cluster-operator, 06cda8e (after 2.22.3), with its webhooks
ran: Real nodes. The server was a mock, and sidecars slept.
manifest:
  apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  metadata: {name: tasks}
  spec:
    image: lab.invalid/rabbitmq-mock:4.2
    replicas: 3
    delayStartSeconds: 0
    resources: &id002
      requests: {cpu: 100m, memory: 512Mi}
      limits: {cpu: 500m, memory: 512Mi}
    secretBackend:
      vault: {role: rabbitmq, defaultUserPath: secret/data/rabbitmq, defaultUserUpdaterImage: 'lab.invalid/sidecar:1'}
    override:
      statefulSet:
        spec:
          template:
            metadata:
              labels: {team: shop}
            spec:
              priorityClassName: databases
              nodeSelector: {workload: databases}
              containers:
              - name: rabbitmq
                volumeMounts:
                - {name: quorum, mountPath: /var/lib/rabbitmq/quorum}
              - &id001
                name: logs
                image: lab.invalid/sidecar:1
                resources:
                  requests: {cpu: 20m, memory: 32Mi}
              topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: topology.kubernetes.io/zone
                whenUnsatisfiable: DoNotSchedule
                labelSelector:
                  matchLabels: {team: shop}
          volumeClaimTemplates:
          - metadata: {name: persistence}
            spec:
              accessModes: [ReadWriteOnce]
              resources:
                requests: {storage: 5Gi}
          - metadata: {name: quorum}
            spec:
              accessModes: [ReadWriteOnce]
              storageClassName: lab
              resources:
                requests: {storage: 2Gi}
stored:
  override:
    statefulSet:
      spec:
        template:
          spec:
            containers:
            - name: rabbitmq
              resources: {}
              volumeMounts:
              - {mountPath: /var/lib/rabbitmq/quorum, name: quorum}
            - *id001
  persistence: {storage: 10Gi}
  rabbitmq: {}
  secretBackend:
    externalSecret: {name: ''}
    vault:
      tls: {}
  service: {type: ClusterIP}
  terminationGracePeriodSeconds: 604800
  tls: {}
objects: {configmaps: 2, persistentvolumeclaims: 6, rolebindings.rbac.authorization.k8s.io: 1, roles.rbac.authorization.k8s.io: 1,
  secrets: 1, serviceaccounts: 1, services: 2, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: tasks-server-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: tasks, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: tasks-server-658d9fb968, statefulset.kubernetes.io/pod-name: tasks-server-0,
    team: shop}
  spec: &id003
    nodeSelector: {workload: databases}
    topologySpreadConstraints:
    - labelSelector:
        matchLabels: {app.kubernetes.io/name: tasks, team: shop}
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
    priorityClassName: databases
    initContainers:
    - name: setup-container
      resources:
        limits: {cpu: 20m, memory: 64Mi}
        requests: {cpu: 20m, memory: 64Mi}
    containers:
    - name: rabbitmq
      resources: *id002
    - name: logs
      resources:
        requests: {cpu: 20m, memory: 32Mi}
    - name: default-user-credential-updater
      resources:
        limits: {cpu: 500m, memory: 128Mi}
        requests: {cpu: 10m, memory: 512Ki}
  claims:
  - name: persistence-tasks-server-0
    size: 5Gi
    class: lab
    labels: {app.kubernetes.io/name: tasks}
  - name: quorum-tasks-server-0
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/name: tasks}
- name: tasks-server-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: tasks, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: tasks-server-658d9fb968, statefulset.kubernetes.io/pod-name: tasks-server-1,
    team: shop}
  spec: *id003
  claims:
  - name: quorum-tasks-server-1
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/name: tasks}
  - name: persistence-tasks-server-1
    size: 5Gi
    class: lab
    labels: {app.kubernetes.io/name: tasks}
- name: tasks-server-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: tasks, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: tasks-server-658d9fb968, statefulset.kubernetes.io/pod-name: tasks-server-2,
    team: shop}
  spec: *id003
  claims:
  - name: persistence-tasks-server-2
    size: 5Gi
    class: lab
    labels: {app.kubernetes.io/name: tasks}
  - name: quorum-tasks-server-2
    size: 2Gi
    class: lab
    labels: {app.kubernetes.io/name: tasks}
