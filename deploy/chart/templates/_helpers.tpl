{{- define "seatrial.labels" -}}
app.kubernetes.io/name: seatrial
{{- end }}

{{/*
The metadata of the objects that an uninstall must keep, because they may hold data. The annotations
tell Helm, Argo CD and Flux not to delete them. The label makes the API server refuse to delete them
(see deletion-protection.yaml), and makes `seatrial manifests --uninstall` leave them out.
*/}}
{{- define "seatrial.keptMetadata" -}}
annotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  kustomize.toolkit.fluxcd.io/prune: disabled
labels:
  {{- include "seatrial.labels" . | nindent 2 }}
  seatrial.dev/keep: "true"
{{- end }}

{{/* The names of the pull secrets, with spaces between them. */}}
{{- define "seatrial.pullSecrets" -}}
{{- range .Values.imagePullSecrets }}{{ .name }} {{ end }}
{{- if .Values.dockerConfigJson }}seatrial-registry{{ end }}
{{- end }}

{{/* The objects that a plain `seatrial grant` creates. */}}
{{- define "seatrial.grant" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial-runner
  namespace: {{ quote .namespace }}
  labels: {seatrial.dev/grant: {{ quote .namespace }}}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-runner
  namespace: {{ quote .namespace }}
  labels: {seatrial.dev/grant: {{ quote .namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .role }}}
subjects:
  - {kind: ServiceAccount, name: seatrial-runner, namespace: {{ quote .namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-impersonator
  namespace: {{ quote .namespace }}
  labels: {seatrial.dev/grant: {{ quote .namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-impersonator}
subjects:
  - {kind: ServiceAccount, name: seatrial, namespace: {{ .operator }}}
{{- end }}
