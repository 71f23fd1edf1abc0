# The operator's own rights: its resources, its Lease, Events, and facts about the cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial
  namespace: {{ .Release.Namespace }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [seatrial.dev]
    resources: [attachlatencyprobes, cpupinningaudits, gateddatabaseclusters, ingressscaletests]
    verbs: [list, watch, patch]
  - apiGroups: [seatrial.dev]
    resources:
      - attachlatencyprobes/status
      - cpupinningaudits/status
      - gateddatabaseclusters/status
      - ingressscaletests/status
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io] # to see whether a CRD is being deleted
    resources: [customresourcedefinitions]
    resourceNames:
      - attachlatencyprobes.seatrial.dev
      - cpupinningaudits.seatrial.dev
      - gateddatabaseclusters.seatrial.dev
      - ingressscaletests.seatrial.dev
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [""] # to see whether a gate's or a grant's namespace is being deleted, or is gone
    resources: [namespaces]
    verbs: [get, list, watch]
  # To find the roles and bindings that a deleted namespace's grant has left outside it.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings, roles]
    verbs: [list]
  {{- include "seatrial.attach.operatorRules" . | nindent 2 }}
  {{- include "seatrial.ingress.operatorRules" . | nindent 2 }}
  {{- include "seatrial.gate.operatorRules" . | nindent 2 }}
  {{- if .Values.audit.enabled }}
  {{- include "seatrial.pinning.operatorRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seatrial
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial}
subjects:
  - {kind: ServiceAccount, name: seatrial, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seatrial-lease
  namespace: {{ .Release.Namespace }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit create by name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [seatrial]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-lease
  namespace: {{ .Release.Namespace }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seatrial-lease}
subjects:
  - {kind: ServiceAccount, name: seatrial, namespace: {{ .Release.Namespace }}}
