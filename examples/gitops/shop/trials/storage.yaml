# Does a pod with a volume of the default class start in time?
apiVersion: seatrial.dev/v1alpha1
kind: AttachLatencyProbe
metadata:
  name: storage
  namespace: shop
spec:
  iterations: 5
  timeout: 20m
  interval: 1d
  thresholds:
    podReadyP95: 45s
