# The check's account. It can read one trial and start it, which RBAC cannot tell from editing it.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rollout-check, namespace: seatrial}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rollout-check, namespace: seatrial}
rules:
  - apiGroups: [seatrial.dev]
    resources: [attachlatencyprobes]
    resourceNames: [rollout-storage]
    verbs: [get, list, watch, patch] # patch sets the rerun annotation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rollout-check, namespace: seatrial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollout-check}
subjects: [{kind: ServiceAccount, name: rollout-check, namespace: seatrial}]
