# What `seatrial manifests` printed at the commit af63a0c, without the CRDs' schemas and columns.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-audit
  labels: {app.kubernetes.io/name: seatrial}
description: The pods of a CpuPinningAudit, which preempt nobody and give way to any ordinary pod.
value: -1
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-placeholder
  labels: {app.kubernetes.io/name: seatrial}
value: 0
preemptionPolicy: Never
description: Pods that hold room for a database, and never take it from another pod.
---
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial-system
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false',
    kustomize.toolkit.fluxcd.io/prune: disabled}
  labels: {app.kubernetes.io/name: seatrial, seatrial.dev/keep: 'true', pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false',
    kustomize.toolkit.fluxcd.io/prune: disabled}
  labels: {app.kubernetes.io/name: seatrial, seatrial.dev/keep: 'true', pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial-audit
  labels: {app.kubernetes.io/name: seatrial, pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial-runner
  namespace: seatrial
  labels: {seatrial.dev/grant: seatrial}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial
  namespace: seatrial-system
  labels: {app.kubernetes.io/name: seatrial}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial-runner
  namespace: seatrial-audit
  labels: {seatrial.dev/grant: seatrial-audit}
automountServiceAccountToken: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', helm.sh/resource-policy: keep,
    kustomize.toolkit.fluxcd.io/prune: disabled}
  labels: {app.kubernetes.io/name: seatrial, seatrial.dev/keep: 'true'}
  name: attachlatencyprobes.seatrial.dev
spec:
  group: seatrial.dev
  names:
    categories: [seatrial]
    kind: AttachLatencyProbe
    listKind: AttachLatencyProbeList
    plural: attachlatencyprobes
    shortNames: [alp]
    singular: attachlatencyprobe
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', helm.sh/resource-policy: keep,
    kustomize.toolkit.fluxcd.io/prune: disabled}
  labels: {app.kubernetes.io/name: seatrial, seatrial.dev/keep: 'true'}
  name: cpupinningaudits.seatrial.dev
spec:
  group: seatrial.dev
  names:
    categories: [seatrial]
    kind: CpuPinningAudit
    listKind: CpuPinningAuditList
    plural: cpupinningaudits
    shortNames: [cpa]
    singular: cpupinningaudit
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', helm.sh/resource-policy: keep,
    kustomize.toolkit.fluxcd.io/prune: disabled}
  labels: {app.kubernetes.io/name: seatrial, seatrial.dev/keep: 'true'}
  name: gateddatabaseclusters.seatrial.dev
spec:
  group: seatrial.dev
  names:
    categories: [seatrial]
    kind: GatedDatabaseCluster
    listKind: GatedDatabaseClusterList
    plural: gateddatabaseclusters
    shortNames: [gdc]
    singular: gateddatabasecluster
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', helm.sh/resource-policy: keep,
    kustomize.toolkit.fluxcd.io/prune: disabled}
  labels: {app.kubernetes.io/name: seatrial, seatrial.dev/keep: 'true'}
  name: ingressscaletests.seatrial.dev
spec:
  group: seatrial.dev
  names:
    categories: [seatrial]
    kind: IngressScaleTest
    listKind: IngressScaleTestList
    plural: ingressscaletests
    shortNames: [ist]
    singular: ingressscaletest
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-observer
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [pods, persistentvolumeclaims, events]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-trial-reader
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes, ingressscaletests]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-audit-reader
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: [seatrial.dev]
  resources: [cpupinningaudits]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-controller-reader
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [pods]
  verbs: [list, watch]
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-controller-scaler
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: [apps]
  resources: [deployments/scale]
  verbs: [get, patch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-usage-reader
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [nodes/metrics]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes, cpupinningaudits, gateddatabaseclusters, ingressscaletests]
  verbs: [list, watch, patch]
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes/status, cpupinningaudits/status, gateddatabaseclusters/status, ingressscaletests/status]
  verbs: [patch]
- apiGroups: ['']
  resources: [events]
  verbs: [create]
- apiGroups: ['']
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, volumeattachments, csidrivers, csinodes]
  verbs: [list, watch]
- apiGroups: ['']
  resources: [persistentvolumes]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, storageclasses, volumeattachments]
  verbs: [list, watch]
- apiGroups: ['']
  resources: [persistentvolumes]
  verbs: [list, watch]
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [gateddatabaseclusters.seatrial.dev]
  verbs: [get]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-audit-runner
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, create, delete]
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-audit-workloads
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [pods]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-impersonator
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [serviceaccounts]
  resourceNames: [seatrial-runner]
  verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-runner
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, create, delete]
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
- apiGroups: ['']
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch, create, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [list, watch]
- apiGroups: ['']
  resources: [services]
  verbs: [get, list, watch, create, delete]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ['']
  resources: [configmaps, services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ['']
  resources: [events, persistentvolumeclaims, resourcequotas]
  verbs: [list, watch]
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes, ingressscaletests]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-view
  labels: {app.kubernetes.io/name: seatrial, rbac.authorization.k8s.io/aggregate-to-view: 'true'}
rules:
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes, cpupinningaudits, gateddatabaseclusters, ingressscaletests]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-edit
  labels: {app.kubernetes.io/name: seatrial, rbac.authorization.k8s.io/aggregate-to-edit: 'true'}
rules:
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes, gateddatabaseclusters, ingressscaletests]
  verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seatrial
  labels: {app.kubernetes.io/name: seatrial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial}
subjects:
- {kind: ServiceAccount, name: seatrial, namespace: seatrial-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seatrial-audit-workloads
  labels: {app.kubernetes.io/name: seatrial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-audit-workloads}
subjects:
- {kind: ServiceAccount, name: seatrial-runner, namespace: seatrial-audit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seatrial-lease
  namespace: seatrial-system
  labels: {app.kubernetes.io/name: seatrial}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [seatrial]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-runner
  namespace: seatrial
  labels: {seatrial.dev/grant: seatrial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-runner}
subjects:
- {kind: ServiceAccount, name: seatrial-runner, namespace: seatrial}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-impersonator
  namespace: seatrial
  labels: {seatrial.dev/grant: seatrial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-impersonator}
subjects:
- {kind: ServiceAccount, name: seatrial, namespace: seatrial-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-lease
  namespace: seatrial-system
  labels: {app.kubernetes.io/name: seatrial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seatrial-lease}
subjects:
- {kind: ServiceAccount, name: seatrial, namespace: seatrial-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-runner
  namespace: seatrial-audit
  labels: {seatrial.dev/grant: seatrial-audit}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-audit-runner}
subjects:
- {kind: ServiceAccount, name: seatrial-runner, namespace: seatrial-audit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-impersonator
  namespace: seatrial-audit
  labels: {seatrial.dev/grant: seatrial-audit}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-impersonator}
subjects:
- {kind: ServiceAccount, name: seatrial, namespace: seatrial-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: seatrial
  namespace: seatrial-system
  labels: {app.kubernetes.io/name: seatrial}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: seatrial}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seatrial}
      annotations: {seatrial.dev/image: 'seatrial:0.1.0'}
    spec:
      serviceAccountName: seatrial
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: seatrial:0.1.0
        imagePullPolicy: IfNotPresent
        command: [python, -m, seatrial, run, --host=, --namespace=seatrial-system]
        args: [--log-format=text]
        env:
        - name: SEATRIAL_IMAGE
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''seatrial.dev/image'']'}
        ports:
        - {name: http, containerPort: 8080}
        startupProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 1
          failureThreshold: 120
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 2
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits: {memory: 512Mi}
          requests: {cpu: 250m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
