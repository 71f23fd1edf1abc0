{{- define "seatrial.gate.operatorRules" -}}
# GatedDatabaseCluster: to check that a node can serve the database's volumes.
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [list, watch]
{{- end }}

{{- define "seatrial.gate.runnerRules" -}}
# GatedDatabaseCluster. `seatrial grant --resource` adds other kinds.
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events, persistentvolumeclaims, resourcequotas]
  verbs: [list, watch]
- apiGroups: [seatrial.dev]
  resources: [attachlatencyprobes, ingressscaletests]
  verbs: [list, watch]
# For deleteClaims.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [delete]
# A gate owns an empty Lease, which loses its owner if the gate is deleted with
# --cascade=orphan. That tells the gate to keep its database, even if the operator was down.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, delete]
{{- end -}}

# seatrial grant --read-trials
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-trial-reader
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [seatrial.dev]
    resources: [attachlatencyprobes, ingressscaletests]
    verbs: [list, watch]
---
# seatrial grant --read-audits
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-audit-reader
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [seatrial.dev]
    resources: [cpupinningaudits]
    verbs: [list, watch]
---
# Lets the operator run the pods that reserve capacity for gates. This role is bound only in
# seatrial-reservations.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-reservation-runner
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods/status] # to nominate a reservation to its node
    verbs: [patch]
---
{{ include "seatrial.grant" (dict "namespace" "seatrial-reservations" "role" "seatrial-reservation-runner" "operator" .Release.Namespace) }}
