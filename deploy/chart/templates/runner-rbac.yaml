{{- define "seatrial.basicRunnerRules" -}}
# Every trial, and a gate's placeholder pods.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [limitranges] # to choose requests and limits that they admit
  verbs: [list]
{{ include "seatrial.attach.runnerRules" . }}
{{ include "seatrial.ingress.runnerRules" . }}
{{ include "seatrial.gate.runnerRules" . }}
{{- end -}}

# These roles give nothing until a grant binds them in a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-impersonator
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [seatrial-runner]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-runner
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  {{- include "seatrial.basicRunnerRules" . | nindent 2 }}
  # IngressScaleTest, for a Gateway.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch, create, patch, delete]
  # GatedDatabaseCluster, to see whether a new MariaDB has its first database, user and grant.
  - apiGroups: [k8s.mariadb.com]
    resources: [databases, grants, users]
    verbs: [get, list, watch]
---
# The part of seatrial-runner that the built-in role `admin` also has. Kubernetes lets nobody bind
# rights that they lack, so `seatrial grant` binds this role when a namespace's admin runs it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-runner-basic
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  {{- include "seatrial.basicRunnerRules" . | nindent 2 }}
