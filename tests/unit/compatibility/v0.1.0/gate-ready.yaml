apiVersion: seatrial.dev/v1alpha1
kind: GatedDatabaseCluster
metadata:
  creationTimestamp: '2026-12-25T18:51:04Z'
  generation: 1
  name: orders
  namespace: seatrial
  uid: ac75e7ae-109b-4299-9b36-7d359ad53ba0
spec:
  bootstrap:
  - name: service
    resource:
      apiVersion: v1
      kind: Service
      metadata:
        name: orders
      spec:
        ports:
        - port: 5432
        selector:
          app: orders
    timeout: 1h
  - name: app-user
    resource:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: orders-app-user
      spec:
        template:
          spec:
            containers:
            - command:
              - psql
              - -h
              - $(ORDERS_SERVICE_HOST)
              - -U
              - postgres
              - -c
              - CREATE ROLE app LOGIN
              image: lab.invalid/postgres
              imagePullPolicy: IfNotPresent
              name: psql
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop:
                  - ALL
            restartPolicy: OnFailure
            securityContext:
              runAsNonRoot: true
              runAsUser: 999
              seccompProfile:
                type: RuntimeDefault
    timeout: 1h
  capacity:
    nodes: []
    patience: 2m
    pools: []
    reserve: Placeholders
    timeout: 30m
  database:
    adopt: false
    companions: []
    reuseClaims: false
    template:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: orders
      spec:
        replicas: 1
        selector:
          matchLabels:
            app: orders
        serviceName: orders
        template:
          metadata:
            labels:
              app: orders
          spec:
            containers:
            - env:
              - name: POSTGRES_HOST_AUTH_METHOD
                value: trust
              image: lab.invalid/postgres
              imagePullPolicy: IfNotPresent
              name: postgres
              readinessProbe:
                exec:
                  command:
                  - pg_isready
                  - -h
                  - 127.0.0.1
                periodSeconds: 1
              resources:
                requests:
                  cpu: 250m
                  memory: 256Mi
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop:
                  - ALL
            nodeSelector:
              lab.seatrial.dev/group: database
            securityContext:
              runAsNonRoot: true
              runAsUser: 999
              seccompProfile:
                type: RuntimeDefault
    timeout: 30m
  deletionPolicy: Delete
  provision: []
  requires: []
  teardown: []
status:
  capacity:
    nodes: []
    pools:
    - name: pods
      placed: 1
      wanted: 1
  companions: []
  conditions:
  - lastTransitionTime: '2026-12-25T18:51:28Z'
    message: 'StatefulSet/orders is ready: 1 of 1 pod ready, 2 bootstrap steps done.'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T18:51:28Z'
    message: 'StatefulSet/orders is ready: 1 of 1 pod ready, 2 bootstrap steps done.'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Finished
  database:
    apiVersion: apps/v1
    digest: 1287514b0ba37c73
    health: Ready
    kind: StatefulSet
    message: 1 of 1 pod ready
    name: orders
    pods:
      pods: 1
    readySpec: 0fcebbc041952d32
    uid: 6f692733-9c91-4fb1-b7a6-55a515aac892
  findings: []
  observedGeneration: 1
  phase: Ready
  stages:
  - finishedAt: '2026-12-25T18:51:20Z'
    name: WaitingForNodes
    startedAt: '2026-12-25T18:51:04Z'
  - finishedAt: '2026-12-25T18:51:23Z'
    name: Creating
    startedAt: '2026-12-25T18:51:20Z'
  - finishedAt: '2026-12-25T18:51:28Z'
    name: Bootstrapping
    startedAt: '2026-12-25T18:51:23Z'
  steps:
  - finishedAt: '2026-12-25T18:51:23Z'
    name: service
    resource:
      apiVersion: v1
      digest: 2c5af0aedbdfc276
      kind: Service
      name: orders
      uid: adba4d6c-c11a-4be8-825d-e173396e2179
    stage: bootstrap
    startedAt: '2026-12-25T18:51:23Z'
    state: Succeeded
  - finishedAt: '2026-12-25T18:51:28Z'
    name: app-user
    resource:
      apiVersion: batch/v1
      digest: af20a56b941239ac
      kind: Job
      name: orders-app-user
      uid: b28ead76-02af-4c13-9190-2e1c75c76b68
    stage: bootstrap
    startedAt: '2026-12-25T18:51:23Z'
    state: Succeeded
  summary: 'StatefulSet/orders is ready: 1 of 1 pod ready, 2 bootstrap steps done.'
