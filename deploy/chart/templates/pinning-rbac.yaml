{{- define "seatrial.pinning.operatorRules" -}}
# CpuPinningAudit
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
{{- end -}}

{{- if .Values.audit.enabled }}
# Lets the operator run an audit's pods. This role is bound only in seatrial-audit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-audit-runner
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [limitranges] # to choose requests and limits that they admit
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
# Lets an audit read how many CPUs the running pods requested. An audit that has
# workloads.enabled: false does not need this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-audit-workloads
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seatrial-audit-workloads
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    seatrial.dev/grant: seatrial-audit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-audit-workloads}
subjects:
  - {kind: ServiceAccount, name: seatrial-runner, namespace: seatrial-audit}
---
# Lets the operator delete that binding if the namespace seatrial-audit is deleted, so that the
# next namespace of that name does not inherit it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-grant-cleanup:seatrial-audit
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    seatrial.dev/grant: seatrial-audit
    seatrial.dev/grant-cleanup: "true"
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [seatrial-audit-workloads]
    verbs: [delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: ["seatrial-grant-cleanup:seatrial-audit"]
    verbs: [delete]
---
{{ include "seatrial.grant" (dict "namespace" "seatrial-audit" "role" "seatrial-audit-runner" "operator" .Release.Namespace) }}
{{- end }}
