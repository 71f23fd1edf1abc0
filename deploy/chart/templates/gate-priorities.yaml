# The pods that a gate creates rank below every ordinary pod. They stay above -10, because
# cluster-autoscaler adds no node for a pending pod below that. Kubernetes refuses to change a
# PriorityClass's value, so a new value needs a new name.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-waiting
  labels: {{- include "seatrial.labels" . | nindent 4 }}
value: -2
preemptionPolicy: PreemptLowerPriority
description: A waiting gate's placeholders, which preempt only expendable pods.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-preempting
  labels: {{- include "seatrial.labels" . | nindent 4 }}
value: -1
preemptionPolicy: PreemptLowerPriority
description: The placeholders of the one gate that may preempt those of other waiting gates.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-reserved
  labels: {{- include "seatrial.labels" . | nindent 4 }}
value: -1
preemptionPolicy: Never
description: Pods that keep other gates from taking the capacity that a starting database needs.
