"""AttachLatencyProbe: measures where the time goes when a pod with volumes starts.

A probe starts and stops its own pods, or with `spec.observe` watches real workloads. `prepare`
checks the spec against the cluster, `measure` records timestamps in `facts`, and `judge` turns
those into results and findings.
"""
