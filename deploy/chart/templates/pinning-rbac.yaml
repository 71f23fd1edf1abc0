{{- define "seatrial.pinning.operatorRules" -}}
# CpuPinningAudit
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
{{- end -}}

{{- if .Values.audit.enabled }}
# An audit's own pods. It is bound in seatrial-audit alone.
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
# What running pods asked for. An audit with workloads.enabled: false does without it.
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
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-audit-workloads}
subjects:
  - {kind: ServiceAccount, name: seatrial-runner, namespace: seatrial-audit}
---
{{ include "seatrial.grant" (dict "namespace" "seatrial-audit" "role" "seatrial-audit-runner" "operator" .Release.Namespace) }}
{{- end }}
