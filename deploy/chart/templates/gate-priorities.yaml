# A gate's pods rank below every ordinary pod, and above -10, below which cluster-autoscaler adds
# no node for a pending pod. Kubernetes refuses edits to a class's value, so a new one needs a new name.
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
description: The placeholders of the one gate that takes the room of other waiting gates.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-reserved
  labels: {{- include "seatrial.labels" . | nindent 4 }}
value: -1
preemptionPolicy: Never
description: Reservations and holders, which keep other gates out of a starting database's room.
