# The image of the operator and of every pod that it creates. Build one with `make image`.
# Nodes pull a tag only once, so give each build a new one.
image: seatrial:0.1.0

# Secrets with which all those pods pull it, such as [{name: registry}]. A pod reads them from its
# own namespace, so they must exist in the release's, in each granted one, in seatrial-audit and
# in seatrial-reservations.
imagePullSecrets: []

# Alternatively, the chart creates the pull Secret seatrial-registry in each of those namespaces:
# --set-file dockerConfigJson=config.json. Whoever can create pods there can read it.
dockerConfigJson: ""

# The namespaces in which Seatrial may work. The chart creates `seatrial`; any other must exist already.
# Removing a name revokes its grant, and keeps the namespace and its databases.
grantedNamespaces: [seatrial]

audit:
  # False leaves out the privileged namespace seatrial-audit and the rights of CpuPinningAudits.
  enabled: true

# Further replicas stand by, and take over when the leader's Lease expires.
replicas: 1

# text or json.
logFormat: text

# See docs/measurements.md#sizing.
# There is no CPU limit, since throttling would delay the timestamps that the trials measure with.
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 512Mi}

# These apply only to the operator's pods. A trial's pods follow its spec.pods.
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# Also render the operator's Namespace. This is only for `helm template`: `helm install` needs the
# namespace to exist first, so give it --create-namespace instead.
createNamespace: false

# See docs/monitoring.md. The ServiceMonitor and the rules need prometheus-operator's CRDs.
monitoring:
  service:
    # For a scrape configuration of your own. Enabling the ServiceMonitor also creates the Service.
    enabled: false
  serviceMonitor:
    enabled: false
    # The labels by which your Prometheus selects ServiceMonitors, such as {release: kube-prometheus-stack}.
    labels: {}
    # Such as 30s. The default is Prometheus's own.
    interval: ""
  rules:
    enabled: false
    # The labels by which your Prometheus selects PrometheusRules.
    labels: {}
    # Added to every alert, for routing.
    alertLabels: {}
    # The names of alerts to leave out.
    disabled: []
  dashboard:
    enabled: false
    # The namespace in which Grafana's sidecar looks for dashboards. The default is the release's namespace.
    namespace: ""
    labels: {grafana_dashboard: "1"}
    annotations: {}
