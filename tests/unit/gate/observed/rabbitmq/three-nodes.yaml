operator: RabbitMQ's cluster-operator, 06cda8e (after 2.22.3), with its webhooks
ran: Real nodes. The server was a mock, and sidecars slept.
manifest:
  apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  metadata:
    name: queue
    labels: {environment: production}
  spec:
    image: lab.invalid/rabbitmq-mock:4.2
    replicas: 3
    delayStartSeconds: 0
    resources:
      requests: {cpu: 200m, memory: 1Gi}
      limits: {memory: 1Gi}
    persistence: {storage: 20Gi, storageClassName: lab}
    service: {type: LoadBalancer}
    tolerations: &id002
    - {key: dedicated, operator: Equal, value: databases, effect: NoSchedule}
    affinity: &id001
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: workload
              operator: In
              values: [databases]
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app.kubernetes.io/name: queue}
stored:
  override: {}
  rabbitmq: {}
  secretBackend:
    externalSecret: {name: ''}
  terminationGracePeriodSeconds: 604800
  tls: {}
objects: {configmaps: 2, persistentvolumeclaims: 3, secrets: 2, serviceaccounts: 1, services: 2, services.loadbalancers: 1,
  services.nodeports: 3, statefulsets.apps: 1}
defaultClass: lab
pods:
- name: queue-server-0
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: queue-server-56d5986f56, statefulset.kubernetes.io/pod-name: queue-server-0}
  spec: &id003
    affinity: *id001
    topologySpreadConstraints:
    - labelSelector:
        matchLabels: {app.kubernetes.io/name: queue}
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: ScheduleAnyway
    tolerations: *id002
    initContainers:
    - name: setup-container
      resources:
        limits: {cpu: 20m, memory: 64Mi}
        requests: {cpu: 20m, memory: 64Mi}
    containers:
    - name: rabbitmq
      resources:
        limits: {memory: 1Gi}
        requests: {cpu: 200m, memory: 1Gi}
  claims:
  - name: persistence-queue-server-0
    size: 20Gi
    class: lab
    labels: &id004 {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq}
- name: queue-server-1
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: queue-server-56d5986f56, statefulset.kubernetes.io/pod-name: queue-server-1}
  spec: *id003
  claims:
  - name: persistence-queue-server-1
    size: 20Gi
    class: lab
    labels: *id004
- name: queue-server-2
  owner: StatefulSet
  labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq,
    apps.kubernetes.io/pod-index: '2', controller-revision-hash: queue-server-56d5986f56, statefulset.kubernetes.io/pod-name: queue-server-2}
  spec: *id003
  claims:
  - name: persistence-queue-server-2
    size: 20Gi
    class: lab
    labels: *id004
states:
- at: 0
  truth: starting
  database:
    spec: {terminationGracePeriodSeconds: 604800}
    generation: 1
    labels: {environment: production, seatrial.dev/owner: 3a31eb4a-2a57-43e7-a4f6-bc25830f0a1e}
- at: 8
  truth: starting
  database:
    spec:
      override: {}
      rabbitmq: {}
      secretBackend:
        externalSecret: {name: ''}
      tls: {}
    generation: 2
    finalizers: [deletion.finalizers.rabbitmqclusters.rabbitmq.com]
    status:
      conditions:
        AllReplicasReady: {message: Could not find StatefulSet, reason: MissingStatefulSet, status: Unknown}
        ClusterAvailable: {message: Could not verify available service endpoints, reason: CouldNotRetrieveEndpoints,
          status: Unknown}
        ReconcileSuccess: {reason: Initialising, status: Unknown}
- at: 13
  truth: starting
  database:
    status:
      conditions:
        AllReplicasReady: {message: 0/3 Pods ready, reason: NotAllPodsReady, status: 'False'}
        ClusterAvailable: &id007 {message: The service has no endpoints available, reason: NoEndpointsAvailable,
          status: 'False'}
  pods:
    queue-server-0:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq,
        apps.kubernetes.io/pod-index: '0', statefulset.kubernetes.io/pod-name: queue-server-0}
    queue-server-1:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq,
        apps.kubernetes.io/pod-index: '1', statefulset.kubernetes.io/pod-name: queue-server-1}
    queue-server-2:
      state: Pending
      life: 1
      owner: StatefulSet
      labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/name: queue, app.kubernetes.io/part-of: rabbitmq,
        apps.kubernetes.io/pod-index: '2', statefulset.kubernetes.io/pod-name: queue-server-2}
- at: 34
  truth: starting
  database:
    status:
      conditions:
        ClusterAvailable: {message: null, reason: AtLeastOneEndpointAvailable, status: 'True'}
- at: 67
  truth: starting
  database: &id005
    status:
      conditions:
        AllReplicasReady: {message: null, reason: AllPodsAreReady, status: 'True'}
  pods: &id008
    queue-server-0: {state: Ready}
    queue-server-1: {state: Ready}
    queue-server-2: {state: Ready}
- at: 68
  truth: ready
  database:
    status:
      conditions:
        ReconcileSuccess: {reason: Success, status: 'True', message: Finish reconciling}
      observedGeneration: 2
- at: 86
  truth: updating
  database:
    spec:
      resources:
        requests: {cpu: 250m}
    generation: 3
- at: 92
  truth: updating
  pods:
    queue-server-2: {state: Terminating}
- at: 103
  truth: updating
  database: &id006
    status:
      conditions:
        AllReplicasReady: {reason: NotAllPodsReady, status: 'False', message: 2/3 Pods ready}
  pods:
    queue-server-2: {state: Pending, life: 2}
- at: 132
  truth: updating
  pods:
    queue-server-2: {state: Ready}
- at: 132
  truth: updating
  database: *id005
  pods:
    queue-server-1: {state: Terminating}
- at: 141
  truth: updating
  database: *id006
  pods:
    queue-server-1: {state: Pending, life: 2}
- at: 169
  truth: updating
  database: *id005
  pods:
    queue-server-0: {state: Terminating}
    queue-server-1: {state: Ready}
- at: 175
  truth: updating
  database: *id006
  pods:
    queue-server-0: {state: Pending, life: 2}
- at: 202
  truth: updating
  database: *id005
  pods:
    queue-server-0: {state: Ready}
- at: 204
  truth: ready
  database:
    status: {observedGeneration: 3}
- at: 214
  truth: paused
  database:
    labels: {rabbitmq.com/pauseReconciliation: 'true'}
- at: 242
  truth: ready
  database:
    labels: {rabbitmq.com/pauseReconciliation: null}
- at: 263
  truth: stopped
  database:
    spec: {replicas: 0}
    generation: 4
- at: 273
  truth: stopped
  database:
    status:
      conditions:
        AllReplicasReady: {reason: ScaledToZero, status: 'False'}
  pods:
    queue-server-0: {state: Terminating}
    queue-server-1: {state: Terminating}
    queue-server-2: {state: Terminating}
- at: 288
  truth: stopped
  database:
    status:
      conditions:
        ClusterAvailable: *id007
      observedGeneration: 4
  pods:
    queue-server-0: {state: Gone}
    queue-server-1: {state: Gone}
    queue-server-2: {state: Gone}
- at: 323
  truth: updating
  database:
    spec: {replicas: 3}
    generation: 5
- at: 347
  truth: updating
  database:
    status:
      conditions:
        AllReplicasReady: {reason: NotAllPodsReady, message: 0/3 Pods ready}
  pods:
    queue-server-0: {state: Pending, life: 3}
    queue-server-1: {state: Pending, life: 3}
    queue-server-2: {state: Pending, life: 3}
- at: 403
  truth: updating
  database:
    status:
      conditions:
        AllReplicasReady: {message: 1/3 Pods ready}
        ClusterAvailable: {message: null, reason: AtLeastOneEndpointAvailable, status: 'True'}
      observedGeneration: 5
  pods: *id008
- at: 403
  truth: ready
  database: *id005
- at: 420
  truth: updating
  database:
    spec: {replicas: 1}
    generation: 6
- at: 423
  truth: failed
  judged: {Updating: 'The operator has refused the scale-down, but the condition does not tell of which
      edit it is. The gate quotes it.'}
  database:
    status:
      conditions:
        ReconcileSuccess: {reason: UnsupportedOperation, status: 'False', message: Cluster Scale down
            not supported; tried to scale cluster from 3 nodes to 1 nodes}
- at: 441
  truth: deleted
  database: {generation: 7, deleting: true}
