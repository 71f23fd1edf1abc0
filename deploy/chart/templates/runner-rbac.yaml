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
  # Every trial, and a gate's placeholders
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [limitranges] # to choose requests and limits that they admit
    verbs: [list]
  {{- include "seatrial.attach.runnerRules" . | nindent 2 }}
  {{- include "seatrial.ingress.runnerRules" . | nindent 2 }}
  {{- include "seatrial.gate.runnerRules" . | nindent 2 }}
