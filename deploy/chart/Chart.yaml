apiVersion: v2
name: seatrial
description: A Kubernetes operator that proves a cluster before it carries a workload.
type: application
version: 0.1.0
appVersion: 0.1.0
# The -0 admits the suffixes of managed clusters, such as -eks and -gke.
kubeVersion: ">=1.29.0-0"
