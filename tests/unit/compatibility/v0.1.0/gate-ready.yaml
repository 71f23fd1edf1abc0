apiVersion: seatrial.dev/v1alpha1
kind: GatedDatabaseCluster
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"seatrial.dev/v1alpha1","kind":"GatedDatabaseCluster","metadata":{"annotations":{},"name":"orders","namespace":"seatrial"},"spec":{"bootstrap":[{"name":"service","resource":{"apiVersion":"v1","kind":"Service","metadata":{"name":"orders"},"spec":{"ports":[{"port":5432}],"selector":{"app":"orders"}}}},{"name":"app-user","resource":{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"orders-app-user"},"spec":{"template":{"spec":{"containers":[{"command":["psql","-h","$(ORDERS_SERVICE_HOST)","-U","postgres","-c","CREATE ROLE app LOGIN"],"image":"lab.invalid/postgres","imagePullPolicy":"IfNotPresent","name":"psql","securityContext":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}}],"restartPolicy":"OnFailure","securityContext":{"runAsNonRoot":true,"runAsUser":999,"seccompProfile":{"type":"RuntimeDefault"}}}}}}}],"database":{"template":{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"orders"},"spec":{"replicas":1,"selector":{"matchLabels":{"app":"orders"}},"serviceName":"orders","template":{"metadata":{"labels":{"app":"orders"}},"spec":{"containers":[{"env":[{"name":"POSTGRES_HOST_AUTH_METHOD","value":"trust"}],"image":"lab.invalid/postgres","imagePullPolicy":"IfNotPresent","name":"postgres","readinessProbe":{"exec":{"command":["pg_isready","-h","127.0.0.1"]},"periodSeconds":1},"resources":{"requests":{"cpu":"250m","memory":"256Mi"}},"securityContext":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}}],"nodeSelector":{"lab.seatrial.dev/group":"database"},"securityContext":{"runAsNonRoot":true,"runAsUser":999,"seccompProfile":{"type":"RuntimeDefault"}}}}}}},"deletionPolicy":"Delete"}}
  creationTimestamp: "2026-12-29T17:43:44Z"
  finalizers:
  - seatrial.dev/cleanup
  generation: 1
  name: orders
  namespace: seatrial
  resourceVersion: "29676"
  uid: 001131bd-887b-4449-8d4d-ca2bb0848db4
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
  - lastTransitionTime: "2026-12-29T17:44:06Z"
    message: 'StatefulSet/orders is ready: 1 of 1 pod ready, 2 bootstrap steps done.'
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:44:06Z"
    message: 'StatefulSet/orders is ready: 1 of 1 pod ready, 2 bootstrap steps done.'
    observedGeneration: 1
    reason: Ready
    status: "True"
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
    uid: 8afe2210-7d9e-430b-8b47-830d28a72b65
  findings: []
  observedGeneration: 1
  phase: Ready
  stages:
  - finishedAt: "2026-12-29T17:43:59Z"
    name: WaitingForNodes
    startedAt: "2026-12-29T17:43:45Z"
  - finishedAt: "2026-12-29T17:44:02Z"
    name: Creating
    startedAt: "2026-12-29T17:43:59Z"
  - finishedAt: "2026-12-29T17:44:06Z"
    name: Bootstrapping
    startedAt: "2026-12-29T17:44:02Z"
  steps:
  - finishedAt: "2026-12-29T17:44:02Z"
    name: service
    resource:
      apiVersion: v1
      digest: 2c5af0aedbdfc276
      kind: Service
      name: orders
      uid: 6d29dbd3-d0f5-493a-be8c-dbe2bd222e7f
    stage: bootstrap
    startedAt: "2026-12-29T17:44:02Z"
    state: Succeeded
  - finishedAt: "2026-12-29T17:44:06Z"
    name: app-user
    resource:
      apiVersion: batch/v1
      digest: af20a56b941239ac
      kind: Job
      name: orders-app-user
      uid: ae751075-e116-4ce9-894e-d82e264e3930
    stage: bootstrap
    startedAt: "2026-12-29T17:44:02Z"
    state: Succeeded
  summary: 'StatefulSet/orders is ready: 1 of 1 pod ready, 2 bootstrap steps done.'
