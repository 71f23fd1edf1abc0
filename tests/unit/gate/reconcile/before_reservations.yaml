# What the operator had stored, in each phase, before gates had reservations. It was recorded by
# running that operator in the model world, so it is never edited by hand.
pending:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: &id002 {uid: 000068-uid, creationTimestamp: '2027-01-15T08:00:00Z', generation: 1, name: db,
    namespace: db}
  spec: &id003
    provision: &id037
    - name: nodes
      resource:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: nodes}
        spec: &id001
          template:
            spec:
              restartPolicy: Never
              containers:
              - name: job
                image: job
                command: ['true']
    bootstrap: &id038
    - name: restore
      resource:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: restore}
        spec: *id001
    deletionPolicy: Delete
    database: &id055
      template:
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec: &id022
          replicas: 2
          minReadySeconds: 5
          podManagementPolicy: OrderedReady
          selector:
            matchLabels: {app: db}
          template: &id039
            metadata:
              labels: {app: db}
            spec:
              containers: &id020
              - name: db
                image: db
                resources:
                  requests: {cpu: '1'}
  status:
    observedGeneration: 1
    phase: Pending
    summary: Checking what it needs.
    conditions:
    - {type: Ready, status: Unknown, reason: Pending, message: Checking what it needs., observedGeneration: 1,
      lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Reconciling, status: 'True', reason: Pending, message: Checking what it needs., observedGeneration: 1,
      lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Finished, status: 'False', reason: Pending, message: Checking what it needs., observedGeneration: 1,
      lastTransitionTime: '2027-01-15T08:00:00Z'}
    findings: []
    stages: []
    companions: []
    steps: []
provisioning:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec: *id003
  status:
    observedGeneration: 1
    phase: Provisioning
    summary: 'Step nodes: creating Job/nodes.'
    conditions:
    - {type: Ready, status: Unknown, reason: Provisioning, message: 'Step nodes: creating Job/nodes.',
      observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Reconciling, status: 'True', reason: Provisioning, message: 'Step nodes: creating Job/nodes.',
      observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Finished, status: 'False', reason: Provisioning, message: 'Step nodes: creating Job/nodes.',
      observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    findings: []
    progress: {done: 0, total: 4, step: 'Step nodes: creating Job/nodes.'}
    stages:
    - {name: Provisioning, startedAt: '2027-01-15T08:00:00Z'}
    companions: []
    steps:
    - name: nodes
      startedAt: '2027-01-15T08:00:00Z'
      stage: provision
      state: Running
      resource: {apiVersion: batch/v1, kind: Job, name: nodes, digest: 1ae8f415735ae003}
      judgedBy: {}
      watchFrom: '106'
- apiVersion: batch/v1
  kind: Job
  metadata: &id009
    uid: 00006c-uid
    creationTimestamp: '2027-01-15T08:00:00Z'
    generation: 1
    name: nodes
    namespace: db
    labels: {seatrial.dev/owner: 000068-uid}
    annotations: &id021 {argocd.argoproj.io/compare-options: IgnoreExtraneous, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false',
      helm.sh/resource-policy: keep, kustomize.toolkit.fluxcd.io/prune: disabled}
  spec: *id001
waiting:
- &id010
  apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec: *id003
  status:
    observedGeneration: 1
    phase: WaitingForNodes
    summary: '1 of 2 placed: 1 node has too little cpu.'
    conditions:
    - {type: Ready, status: Unknown, reason: WaitingForNodes, message: '1 of 2 placed: 1 node has too
        little cpu.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Reconciling, status: 'True', reason: WaitingForNodes, message: '1 of 2 placed: 1 node has
        too little cpu.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Finished, status: 'False', reason: WaitingForNodes, message: '1 of 2 placed: 1 node has too
        little cpu.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    findings: []
    progress: {done: 1, total: 4, step: '1 of 2 placed: 1 node has too little cpu.'}
    stages:
    - &id016 {name: Provisioning, startedAt: '2027-01-15T08:00:00Z', finishedAt: '2027-01-15T08:00:03Z'}
    - {name: WaitingForNodes, startedAt: '2027-01-15T08:00:03Z'}
    capacity: &id068
      pools:
      - {name: pods, wanted: 2, placed: 1, reason: '0/1 nodes are available: 1 Insufficient cpu.'}
      nodes: []
    database: &id069
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: 4d77292645bf8e00
      pods: {pods: 2}
      health: Unknown
    companions: []
    steps: &id017
    - &id025
      name: nodes
      startedAt: '2027-01-15T08:00:00Z'
      finishedAt: '2027-01-15T08:00:03Z'
      stage: provision
      state: Succeeded
      resource: {apiVersion: batch/v1, kind: Job, name: nodes, digest: 1ae8f415735ae003, uid: 00006c-uid}
- &id011
  status:
    phase: Pending
    conditions: []
  apiVersion: v1
  kind: Pod
  metadata:
    uid: 000072-uid
    creationTimestamp: '2027-01-15T08:00:03Z'
    generation: 2
    name: gdc-db-000068-32ed5a90-1
    namespace: db
    labels: &id004 {sidecar.istio.io/inject: 'false', seatrial.dev/role: placeholder, seatrial.dev/pool: pods,
      seatrial.dev/owner: 000068-uid}
    annotations: &id005 {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true',
      linkerd.io/inject: disabled}
    ownerReferences: &id006
    - {apiVersion: seatrial.dev/v1alpha1, kind: GatedDatabaseCluster, name: db, uid: 000068-uid, controller: true}
  spec:
    nodeSelector: {kubernetes.io/os: linux}
    restartPolicy: Always
    terminationGracePeriodSeconds: 0
    automountServiceAccountToken: false
    enableServiceLinks: false
    dnsPolicy: Default
    securityContext: &id007
      runAsNonRoot: true
      seccompProfile: {type: RuntimeDefault}
    containers: &id008
    - name: placeholder
      image: seatrial
      imagePullPolicy: IfNotPresent
      command: [python, -m, seatrial.inpod]
      resources:
        requests: {cpu: '1'}
        limits: {cpu: '1'}
      securityContext: &id012
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      ports: []
    priorityClassName: seatrial-placeholder
    tolerations: []
    priority: 0
    preemptionPolicy: Never
    nodeName: node-0
- status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available:
        1 Insufficient cpu.'}
  apiVersion: v1
  kind: Pod
  metadata:
    uid: 000073-uid
    creationTimestamp: '2027-01-15T08:00:03Z'
    generation: 1
    name: gdc-db-000068-32ed5a90-0
    namespace: db
    labels: *id004
    annotations: *id005
    ownerReferences: *id006
  spec: &id042
    nodeSelector: {kubernetes.io/os: linux}
    restartPolicy: Always
    terminationGracePeriodSeconds: 0
    automountServiceAccountToken: false
    enableServiceLinks: false
    dnsPolicy: Default
    securityContext: *id007
    containers: *id008
    priorityClassName: seatrial-placeholder
    tolerations: []
    priority: 0
    preemptionPolicy: Never
- &id015
  apiVersion: batch/v1
  kind: Job
  metadata: *id009
  spec: *id001
  status:
    conditions:
    - {type: Complete, status: 'True'}
opening:
- *id010
- *id011
- status:
    phase: Pending
    conditions: []
  apiVersion: v1
  kind: Pod
  metadata:
    uid: 000073-uid
    creationTimestamp: '2027-01-15T08:00:03Z'
    generation: 2
    name: gdc-db-000068-32ed5a90-0
    namespace: db
    labels: *id004
    annotations: *id005
    ownerReferences: *id006
  spec:
    nodeSelector: {kubernetes.io/os: linux}
    restartPolicy: Always
    terminationGracePeriodSeconds: 0
    automountServiceAccountToken: false
    enableServiceLinks: false
    dnsPolicy: Default
    securityContext: *id007
    containers: *id008
    priorityClassName: seatrial-placeholder
    tolerations: []
    priority: 0
    preemptionPolicy: Never
    nodeName: node-1
- &id018
  status:
    phase: Pending
    conditions: []
  apiVersion: v1
  kind: Pod
  metadata:
    uid: 000079-uid
    creationTimestamp: '2027-01-15T08:00:07Z'
    generation: 2
    name: gdc-db-000068-holder-332ac78c8bea
    namespace: db
    labels: &id013 {sidecar.istio.io/inject: 'false', seatrial.dev/role: holder, seatrial.dev/owner: 000068-uid}
    annotations: *id005
    ownerReferences: *id006
  spec:
    nodeSelector: {kubernetes.io/os: linux}
    restartPolicy: Always
    terminationGracePeriodSeconds: 0
    automountServiceAccountToken: false
    enableServiceLinks: false
    dnsPolicy: Default
    securityContext: *id007
    containers: &id014
    - name: holder
      image: seatrial
      imagePullPolicy: IfNotPresent
      command: [python, -m, seatrial.inpod]
      resources:
        requests: {cpu: '0', memory: '0'}
        limits: {cpu: 100m, memory: 32Mi}
      securityContext: *id012
    priorityClassName: seatrial-placeholder
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values: [node-0]
    tolerations: []
    priority: 0
    preemptionPolicy: Never
    nodeName: node-0
- &id019
  status:
    phase: Pending
    conditions: []
  apiVersion: v1
  kind: Pod
  metadata:
    uid: 00007a-uid
    creationTimestamp: '2027-01-15T08:00:07Z'
    generation: 2
    name: gdc-db-000068-holder-b845cc499bfd
    namespace: db
    labels: *id013
    annotations: *id005
    ownerReferences: *id006
  spec:
    nodeSelector: {kubernetes.io/os: linux}
    restartPolicy: Always
    terminationGracePeriodSeconds: 0
    automountServiceAccountToken: false
    enableServiceLinks: false
    dnsPolicy: Default
    securityContext: *id007
    containers: *id014
    priorityClassName: seatrial-placeholder
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values: [node-1]
    tolerations: []
    priority: 0
    preemptionPolicy: Never
    nodeName: node-1
- *id015
creating:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec: *id003
  status:
    observedGeneration: 1
    phase: Creating
    summary: 'StatefulSet/db is not ready: 0 of 2 pods ready.'
    conditions:
    - {type: Ready, status: Unknown, reason: Creating, message: 'StatefulSet/db is not ready: 0 of 2 pods
        ready.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Reconciling, status: 'True', reason: Creating, message: 'StatefulSet/db is not ready: 0 of
        2 pods ready.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Finished, status: 'False', reason: Creating, message: 'StatefulSet/db is not ready: 0 of
        2 pods ready.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    findings: []
    progress: {done: 2, total: 4, step: 'StatefulSet/db is not ready: 0 of 2 pods ready.'}
    stages:
    - *id016
    - &id023 {name: WaitingForNodes, startedAt: '2027-01-15T08:00:03Z', finishedAt: '2027-01-15T08:00:07Z'}
    - {name: Creating, startedAt: '2027-01-15T08:00:07Z'}
    capacity: &id024
      pools:
      - {name: pods, wanted: 2, placed: 2}
      nodes: []
    database:
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: 4d77292645bf8e00
      uid: 00007f-uid
      pods: {pods: 2}
      handedOverAt: '2027-01-15T08:00:07Z'
      health: Progressing
      message: 0 of 2 pods ready
    companions: []
    steps: *id017
- *id018
- *id019
- status:
    phase: Pending
    conditions: []
  metadata: &id026
    uid: 000082-uid
    creationTimestamp: '2027-01-15T08:00:07Z'
    generation: 2
    labels: {app: db, statefulset.kubernetes.io/pod-name: db-0}
    name: db-0
    namespace: db
    ownerReferences:
    - {kind: StatefulSet, name: db, uid: 00007f-uid}
  spec: &id027
    containers: *id020
    priority: 0
    preemptionPolicy: PreemptLowerPriority
    nodeName: node-1
  kind: Pod
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: &id029
    uid: 00007f-uid
    creationTimestamp: '2027-01-15T08:00:07Z'
    generation: 1
    name: db
    namespace: db
    labels: {seatrial.dev/owner: 000068-uid}
    annotations: *id021
  spec: *id022
  status: {readyReplicas: 0, updatedReplicas: 2, observedGeneration: 1}
- *id015
bootstrapping:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec: *id003
  status:
    observedGeneration: 1
    phase: Bootstrapping
    summary: 'Step restore: waiting for Job/restore: it has not completed yet.'
    conditions:
    - {type: Ready, status: Unknown, reason: Bootstrapping, message: 'Step restore: waiting for Job/restore:
        it has not completed yet.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Reconciling, status: 'True', reason: Bootstrapping, message: 'Step restore: waiting for Job/restore:
        it has not completed yet.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    - {type: Finished, status: 'False', reason: Bootstrapping, message: 'Step restore: waiting for Job/restore:
        it has not completed yet.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:00Z'}
    findings: []
    progress: {done: 3, total: 4, step: 'Step restore: waiting for Job/restore: it has not completed yet.'}
    stages:
    - *id016
    - *id023
    - &id030 {name: Creating, startedAt: '2027-01-15T08:00:07Z', finishedAt: '2027-01-15T08:00:17Z'}
    - {name: Bootstrapping, startedAt: '2027-01-15T08:00:17Z'}
    capacity: *id024
    database: &id031
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: 4d77292645bf8e00
      uid: 00007f-uid
      pods: {pods: 2}
      health: Ready
      message: 2 of 2 pods ready
      readySpec: 48855e62cac08a1b
    companions: []
    steps:
    - *id025
    - name: restore
      startedAt: '2027-01-15T08:00:17Z'
      stage: bootstrap
      state: Running
      resource: &id032 {apiVersion: batch/v1, kind: Job, name: restore, digest: e439679ce17bebf8, uid: 000091-uid}
      judgedBy: {}
      watchFrom: '143'
- &id033
  status: &id028
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
  metadata: *id026
  spec: *id027
  kind: Pod
- &id034
  status: *id028
  metadata:
    uid: 000087-uid
    creationTimestamp: '2027-01-15T08:00:12Z'
    generation: 2
    labels: {app: db, statefulset.kubernetes.io/pod-name: db-1}
    name: db-1
    namespace: db
    ownerReferences:
    - {kind: StatefulSet, name: db, uid: 00007f-uid}
  spec: &id057
    containers: *id020
    priority: 0
    preemptionPolicy: PreemptLowerPriority
    nodeName: node-0
  kind: Pod
- &id035
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: *id029
  spec: *id022
  status: &id058 {readyReplicas: 2, updatedReplicas: 2, observedGeneration: 1}
- *id015
- apiVersion: batch/v1
  kind: Job
  metadata: &id036
    uid: 000091-uid
    creationTimestamp: '2027-01-15T08:00:17Z'
    generation: 1
    name: restore
    namespace: db
    labels: {seatrial.dev/owner: 000068-uid}
    annotations: *id021
  spec: *id001
ready:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec: *id003
  status:
    observedGeneration: 1
    phase: Ready
    summary: 'StatefulSet/db is ready: 2 of 2 pods ready, 1 bootstrap step done.'
    conditions:
    - {type: Ready, status: 'True', reason: Ready, message: 'StatefulSet/db is ready: 2 of 2 pods ready,
        1 bootstrap step done.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:20Z'}
    - {type: Finished, status: 'True', reason: Ready, message: 'StatefulSet/db is ready: 2 of 2 pods ready,
        1 bootstrap step done.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:20Z'}
    findings: []
    stages:
    - *id016
    - *id023
    - *id030
    - &id040 {name: Bootstrapping, startedAt: '2027-01-15T08:00:17Z', finishedAt: '2027-01-15T08:00:20Z'}
    capacity: *id024
    database: *id031
    companions: []
    steps: &id041
    - *id025
    - name: restore
      startedAt: '2027-01-15T08:00:17Z'
      finishedAt: '2027-01-15T08:00:20Z'
      stage: bootstrap
      state: Succeeded
      resource: *id032
- *id033
- *id034
- *id035
- *id015
- &id043
  apiVersion: batch/v1
  kind: Job
  metadata: *id036
  spec: *id001
  status:
    conditions:
    - {type: Complete, status: 'True'}
growing:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: &id044 {uid: 000068-uid, creationTimestamp: '2027-01-15T08:00:00Z', generation: 2, name: db,
    namespace: db}
  spec: &id045
    provision: *id037
    bootstrap: *id038
    deletionPolicy: Delete
    database:
      template:
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec: &id046
          replicas: 3
          minReadySeconds: 5
          podManagementPolicy: OrderedReady
          selector:
            matchLabels: {app: db}
          template: *id039
  status:
    observedGeneration: 2
    phase: WaitingForNodes
    summary: 'StatefulSet/db stays as it is until its edit fits. 0 of 1 placed: 2 nodes have too little
      cpu.'
    conditions:
    - {type: Ready, status: Unknown, reason: WaitingForNodes, message: 'StatefulSet/db stays as it is
        until its edit fits. 0 of 1 placed: 2 nodes have too little cpu.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:28Z'}
    - {type: Reconciling, status: 'True', reason: WaitingForNodes, message: 'StatefulSet/db stays as it
        is until its edit fits. 0 of 1 placed: 2 nodes have too little cpu.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:28Z'}
    - {type: Finished, status: 'False', reason: WaitingForNodes, message: 'StatefulSet/db stays as it
        is until its edit fits. 0 of 1 placed: 2 nodes have too little cpu.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:28Z'}
    findings: []
    progress: {done: 4, total: 4, step: 'StatefulSet/db stays as it is until its edit fits. 0 of 1 placed:
        2 nodes have too little cpu.'}
    stages:
    - *id016
    - *id023
    - *id030
    - *id040
    - {name: Growing, startedAt: '2027-01-15T08:00:28Z'}
    capacity:
      pools:
      - {name: pods, wanted: 1, placed: 0, reason: '0/2 nodes are available: 2 Insufficient cpu.'}
      nodes: []
    database: *id031
    companions: []
    steps: *id041
- *id033
- *id034
- status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available:
        2 Insufficient cpu.'}
  apiVersion: v1
  kind: Pod
  metadata:
    uid: 00009a-uid
    creationTimestamp: '2027-01-15T08:00:28Z'
    generation: 1
    name: gdc-db-000068-32ed5a90-0
    namespace: db
    labels: *id004
    annotations: *id005
    ownerReferences: *id006
  spec: *id042
- *id035
- *id015
- *id043
updating:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id044
  spec: *id045
  status:
    observedGeneration: 2
    phase: Updating
    summary: 'StatefulSet/db is being updated: 2 of 3 pods ready.'
    conditions:
    - {type: Ready, status: Unknown, reason: Updating, message: 'StatefulSet/db is being updated: 2 of
        3 pods ready.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:28Z'}
    - {type: Reconciling, status: 'True', reason: Updating, message: 'StatefulSet/db is being updated:
        2 of 3 pods ready.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:28Z'}
    - {type: Finished, status: 'False', reason: Updating, message: 'StatefulSet/db is being updated: 2
        of 3 pods ready.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:28Z'}
    findings: []
    progress: {done: 4, total: 4, step: 'StatefulSet/db is being updated: 2 of 3 pods ready.'}
    stages: &id047
    - *id016
    - *id023
    - *id030
    - *id040
    - &id052 {name: Growing, startedAt: '2027-01-15T08:00:28Z', finishedAt: '2027-01-15T08:00:31Z'}
    capacity: &id048
      pools:
      - {name: pods, wanted: 1, placed: 1}
      nodes: []
    database:
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: dcc5b5610a59b7f3
      uid: 00007f-uid
      pods: {pods: 3}
      health: Updating
      message: 2 of 3 pods ready
      readySpec: 48855e62cac08a1b
      updatingSince: '2027-01-15T08:00:31Z'
    companions: []
    steps: *id041
- *id033
- *id034
- status:
    phase: Pending
    conditions: []
  metadata: &id049
    uid: 0000a3-uid
    creationTimestamp: '2027-01-15T08:00:31Z'
    generation: 2
    labels: {app: db, statefulset.kubernetes.io/pod-name: db-2}
    name: db-2
    namespace: db
    ownerReferences:
    - {kind: StatefulSet, name: db, uid: 00007f-uid}
  spec: &id050
    containers: *id020
    priority: 0
    preemptionPolicy: PreemptLowerPriority
    nodeName: node-2
  kind: Pod
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: &id051
    uid: 00007f-uid
    creationTimestamp: '2027-01-15T08:00:07Z'
    generation: 2
    name: db
    namespace: db
    labels: {seatrial.dev/owner: 000068-uid}
    annotations: *id021
  spec: *id046
  status: {readyReplicas: 2, updatedReplicas: 3, observedGeneration: 2}
- *id015
- *id043
degraded:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id044
  spec: *id045
  status:
    observedGeneration: 2
    phase: Degraded
    summary: 'StatefulSet/db is no longer ready: 0 of 3 pods ready.'
    conditions:
    - {type: Ready, status: 'False', reason: DatabaseDegraded, message: 'StatefulSet/db is no longer ready:
        0 of 3 pods ready.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:43Z'}
    - {type: Stalled, status: 'True', reason: DatabaseDegraded, message: 'StatefulSet/db is no longer
        ready: 0 of 3 pods ready.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:43Z'}
    - {type: Finished, status: 'True', reason: DatabaseDegraded, message: 'StatefulSet/db is no longer
        ready: 0 of 3 pods ready.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:36Z'}
    findings:
    - {code: DatabaseDegraded, severity: Error, subject: StatefulSet/db, message: 'StatefulSet/db is no
        longer ready: 0 of 3 pods ready.', remedy: See kubectl describe StatefulSet/db. The gate notices
        when it recovers.}
    stages: *id047
    capacity: *id048
    database:
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: dcc5b5610a59b7f3
      uid: 00007f-uid
      pods: {pods: 3}
      health: Progressing
      message: 0 of 3 pods ready
      readySpec: e7bd289f71056903
    companions: []
    steps: *id041
- *id034
- &id053
  status: *id028
  metadata: *id049
  spec: *id050
  kind: Pod
- status:
    phase: Pending
    conditions: []
  metadata: &id054
    uid: 0000ae-uid
    creationTimestamp: '2027-01-15T08:00:43Z'
    generation: 2
    labels: {app: db, statefulset.kubernetes.io/pod-name: db-0}
    name: db-0
    namespace: db
    ownerReferences:
    - {kind: StatefulSet, name: db, uid: 00007f-uid}
  spec: *id027
  kind: Pod
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: *id051
  spec: *id046
  status: {readyReplicas: 0, updatedReplicas: 3, observedGeneration: 2}
- *id015
- *id043
deleting:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: {uid: 000068-uid, creationTimestamp: '2027-01-15T08:00:00Z', generation: 2, name: db, namespace: db,
    deletionTimestamp: '2027-01-15T08:00:55Z'}
  spec: *id045
  status:
    observedGeneration: 2
    phase: Deleting
    summary: Deleting StatefulSet/db and the steps' objects.
    conditions:
    - {type: Ready, status: Unknown, reason: Deleting, message: Deleting StatefulSet/db and the steps'
        objects., observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:55Z'}
    - {type: Reconciling, status: 'True', reason: Deleting, message: Deleting StatefulSet/db and the steps'
        objects., observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:55Z'}
    - {type: Finished, status: 'False', reason: Deleting, message: Deleting StatefulSet/db and the steps'
        objects., observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:55Z'}
    findings: []
    stages:
    - *id016
    - *id023
    - *id030
    - *id040
    - *id052
    - {name: Deleting, startedAt: '2027-01-15T08:00:55Z'}
    capacity: *id048
    database:
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: dcc5b5610a59b7f3
      uid: 00007f-uid
      pods: {pods: 3}
      health: Ready
      message: 3 of 3 pods ready
      readySpec: e7bd289f71056903
    companions: []
    steps: *id041
- *id034
- *id053
- status: *id028
  metadata: *id054
  spec: *id027
  kind: Pod
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: *id051
  spec: *id046
  status: {readyReplicas: 3, updatedReplicas: 3, observedGeneration: 2}
- *id015
- *id043
step failed:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec:
    bootstrap:
    - name: restore
      resource:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: restore}
        spec: &id059
          template:
            spec:
              restartPolicy: Never
              containers:
              - name: job
                image: job
                command: ['false']
    database: *id055
  status:
    observedGeneration: 1
    phase: Failed
    summary: 'The step restore has failed: it has given up.'
    conditions:
    - {type: Ready, status: 'False', reason: StepFailed, message: 'The step restore has failed: it has
        given up.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:13Z'}
    - {type: Stalled, status: 'True', reason: StepFailed, message: 'The step restore has failed: it has
        given up.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:13Z'}
    - {type: Finished, status: 'True', reason: StepFailed, message: 'The step restore has failed: it has
        given up.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:13Z'}
    findings:
    - &id056 {code: StepFailed, severity: Error, subject: Job/restore, message: 'The step restore has
        failed: it has given up.', remedy: 'Fix the cause, and set the annotation seatrial.dev/rerun to
        a new value to run the step again.'}
    stages: &id060
    - &id070 {name: WaitingForNodes, startedAt: '2027-01-15T08:00:00Z', finishedAt: '2027-01-15T08:00:00Z'}
    - &id071 {name: Creating, startedAt: '2027-01-15T08:00:00Z', finishedAt: '2027-01-15T08:00:10Z'}
    - {name: Bootstrapping, startedAt: '2027-01-15T08:00:10Z'}
    capacity: *id024
    database: &id061
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      digest: 4d77292645bf8e00
      uid: 000074-uid
      pods: {pods: 2}
      health: Ready
      message: 2 of 2 pods ready
      readySpec: 48855e62cac08a1b
    companions: []
    steps: &id062
    - name: restore
      startedAt: '2027-01-15T08:00:10Z'
      failure: *id056
      stage: bootstrap
      state: Failed
      resource: {apiVersion: batch/v1, kind: Job, name: restore, digest: 75667110189669fd, uid: 000085-uid}
- &id063
  status: *id028
  metadata:
    uid: 000077-uid
    creationTimestamp: '2027-01-15T08:00:00Z'
    generation: 2
    labels: {app: db, statefulset.kubernetes.io/pod-name: db-0}
    name: db-0
    namespace: db
    ownerReferences:
    - {kind: StatefulSet, name: db, uid: 000074-uid}
  spec: *id057
  kind: Pod
- &id064
  status: *id028
  metadata:
    uid: 00007c-uid
    creationTimestamp: '2027-01-15T08:00:05Z'
    generation: 2
    labels: {app: db, statefulset.kubernetes.io/pod-name: db-1}
    name: db-1
    namespace: db
    ownerReferences:
    - {kind: StatefulSet, name: db, uid: 000074-uid}
  spec: *id057
  kind: Pod
- &id065
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    uid: 000074-uid
    creationTimestamp: '2027-01-15T08:00:00Z'
    generation: 1
    name: db
    namespace: db
    labels: {seatrial.dev/owner: 000068-uid}
    annotations: *id021
  spec: *id022
  status: *id058
- &id066
  apiVersion: batch/v1
  kind: Job
  metadata:
    uid: 000085-uid
    creationTimestamp: '2027-01-15T08:00:10Z'
    generation: 1
    name: restore
    namespace: db
    labels: {seatrial.dev/owner: 000068-uid}
    annotations: *id021
  spec: *id059
  status:
    conditions:
    - {type: Failed, status: 'True'}
step failed and edited:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id044
  spec:
    bootstrap: *id038
    database: *id055
  status:
    observedGeneration: 2
    phase: Failed
    summary: 'The step restore has failed: it has given up.'
    conditions:
    - {type: Ready, status: 'False', reason: StepFailed, message: 'The step restore has failed: it has
        given up.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:13Z'}
    - {type: Stalled, status: 'True', reason: StepFailed, message: 'The step restore has failed: it has
        given up.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:13Z'}
    - {type: Finished, status: 'True', reason: StepFailed, message: 'The step restore has failed: it has
        given up.', observedGeneration: 2, lastTransitionTime: '2027-01-15T08:00:13Z'}
    findings:
    - *id056
    - {code: StepChanged, severity: Warning, subject: 'spec.bootstrap[restore]', message: The step restore
        was edited after it began. The edit is not applied., remedy: Set the annotation seatrial.dev/rerun
        to a new value to run it as it is now.}
    stages: *id060
    capacity: *id024
    database: *id061
    companions: []
    steps: *id062
- *id063
- *id064
- *id065
- *id066
timed out:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec:
    capacity: {timeout: 5s}
    database: *id055
  status:
    observedGeneration: 1
    phase: Failed
    summary: 'No room was found within 5s. 1 of 2 placed: 1 node has too little cpu.'
    conditions:
    - {type: Ready, status: 'False', reason: CapacityTimeout, message: 'No room was found within 5s. 1
        of 2 placed: 1 node has too little cpu.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:07Z'}
    - {type: Stalled, status: 'True', reason: CapacityTimeout, message: 'No room was found within 5s.
        1 of 2 placed: 1 node has too little cpu.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:07Z'}
    - {type: Finished, status: 'True', reason: CapacityTimeout, message: 'No room was found within 5s.
        1 of 2 placed: 1 node has too little cpu.', observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:07Z'}
    findings:
    - &id067 {code: CapacityTimeout, severity: Error, subject: spec.capacity.timeout, message: 'No room
        was found within 5s. 1 of 2 placed: 1 node has too little cpu.', remedy: 'Nothing is reserved
        now. Add room and set the annotation seatrial.dev/rerun to a new value, or edit the spec.'}
    stages:
    - name: WaitingForNodes
      startedAt: '2027-01-15T08:00:00Z'
      failure: *id067
    capacity: *id068
    database: *id069
    companions: []
    steps: []
expired:
- apiVersion: seatrial.dev/v1alpha1
  kind: GatedDatabaseCluster
  metadata: *id002
  spec:
    deletionPolicy: Delete
    ttl: 20s
    database: *id055
  status:
    observedGeneration: 1
    phase: Expired
    summary: The ttl of 20s has run out. Everything is torn down.
    conditions:
    - {type: Ready, status: 'False', reason: Expired, message: The ttl of 20s has run out. Everything
        is torn down., observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:20Z'}
    - {type: Stalled, status: 'True', reason: Expired, message: The ttl of 20s has run out. Everything
        is torn down., observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:20Z'}
    - {type: Finished, status: 'True', reason: Expired, message: The ttl of 20s has run out. Everything
        is torn down., observedGeneration: 1, lastTransitionTime: '2027-01-15T08:00:20Z'}
    findings: []
    stages:
    - *id070
    - *id071
    - {name: Deleting, startedAt: '2027-01-15T08:00:20Z', finishedAt: '2027-01-15T08:00:20Z'}
    - {name: Expired, startedAt: '2027-01-15T08:00:20Z', finishedAt: '2027-01-15T08:00:20Z'}
    capacity: *id024
    database: *id061
    companions: []
    steps: []
