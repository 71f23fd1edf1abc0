{{- define "seatrial.ingress.operatorRules" -}}
# IngressScaleTest
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses]
  verbs: [list, watch]
{{- end }}

{{- define "seatrial.ingress.runnerRules" -}}
# IngressScaleTest
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch, delete] # the churn patches selectors
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, create, patch, delete]
# The prober stops when its test is deleted or suspended, or has no heartbeat from the operator.
- apiGroups: [seatrial.dev]
  resources: [ingressscaletests]
  verbs: [watch]
{{- end -}}

# seatrial grant --read-controller
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-controller-reader
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events] # only an Event shows that a liveness probe caused a restart
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [get]
---
# seatrial grant --scale-controller. It covers only the scale subresource: whoever may patch the
# Deployment itself can run any code with the controller's account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-controller-scaler
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [get, patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
---
# seatrial grant --read-usage
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seatrial-usage-reader
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes/metrics]
    verbs: [get]
