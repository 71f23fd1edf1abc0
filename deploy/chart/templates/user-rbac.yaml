# Kubernetes adds these rules to the built-in roles `view`, `edit` and `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-view
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [seatrial.dev]
    resources: [attachlatencyprobes, cpupinningaudits, gateddatabaseclusters, ingressscaletests]
    verbs: [get, list, watch]
---
# Kubernetes adds these rules to `edit` and `admin`. Those users gain no power, since they can
# already create pods that run as the runner. They may not write audits, which read the nodes, or
# statuses, which would let them forge a verdict.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-edit
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [seatrial.dev]
    resources: [attachlatencyprobes, gateddatabaseclusters, ingressscaletests]
    verbs: [create, update, patch, delete, deletecollection]
