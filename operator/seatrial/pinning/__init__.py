"""CpuPinningAudit: compares the CPUs that the kubelet assigns with those that the kernel allows.

On each node, an agent pod takes a snapshot of the kubelet's assignments and of every pod's threads.
The audit checks the running workloads in it, and probes: idle test pods that it starts itself.
`measure` records the snapshots in `facts`, and `judge` turns those into results and findings.
"""
