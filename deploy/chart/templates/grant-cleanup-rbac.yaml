# A grant that was printed for GitOps cannot name its Namespace as an owner, since it does not know
# the UID. It holds a ClusterRole with the label below instead, which lets the operator delete that
# grant's objects, by name, once the namespace is gone. This role gathers all of those.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-grant-cleanup
  labels: {{- include "seatrial.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {seatrial.dev/grant-cleanup: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seatrial-grant-cleanup
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-grant-cleanup}
subjects:
  - {kind: ServiceAccount, name: seatrial, namespace: {{ .Release.Namespace }}}
