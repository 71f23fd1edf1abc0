# The trial stays between rollouts, so that each run is compared with the earlier ones.
apiVersion: seatrial.dev/v1alpha1
kind: AttachLatencyProbe
metadata:
  name: rollout-storage
  namespace: seatrial
spec:
  timeout: 20m
  thresholds:
    podReadyP95: 45s
    failOn: [Regressed, AttachError]
