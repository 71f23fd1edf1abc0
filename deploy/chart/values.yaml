# The image of the operator and of every pod that it creates. Build one with `make image`.
# Nodes pull a tag only once, so give each build a new one.
image: seatrial:0.1.0

# Secrets with which all those pods pull it, such as [{name: registry}]. A pod reads them from its
# own namespace, so they must exist in the release's, in each granted one, in seatrial-audit and
# in seatrial-reservations.
imagePullSecrets: []

# Or have the chart put such a Secret, seatrial-registry, into each namespace that it knows:
# --set-file dockerConfigJson=config.json. Whoever can create pods there can read it.
dockerConfigJson: ""

# Where Seatrial may work. The chart creates `seatrial`; any other must exist already.
# Dropping a name takes back the grant, and leaves the namespace and its databases.
grantedNamespaces: [seatrial]

audit:
  # False leaves out the privileged namespace seatrial-audit and the rights of CpuPinningAudits.
  enabled: true

# Further replicas stand by, and take over when the leader's Lease expires.
replicas: 1

# text or json.
logFormat: text

# See docs/measurements.md#sizing.
# There is no CPU limit, since throttling would delay the stamps that measurements rest on.
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 512Mi}

# For the operator's pods alone. A trial's pods follow its spec.pods.
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# Helm needs its release's namespace beforehand (--create-namespace), so this is for `helm template`.
createNamespace: false

# See docs/monitoring.md. The ServiceMonitor and the rules need prometheus-operator's CRDs.
monitoring:
  service:
    # For a scrape configuration of your own. The ServiceMonitor brings the Service with it.
    enabled: false
  serviceMonitor:
    enabled: false
    # What your Prometheus selects by, such as {release: kube-prometheus-stack}.
    labels: {}
    # Such as 30s. The default is Prometheus's own.
    interval: ""
  rules:
    enabled: false
    # What your Prometheus selects by.
    labels: {}
    # Added to every alert, for routing.
    alertLabels: {}
    # The names of alerts to leave out.
    disabled: []
  dashboard:
    enabled: false
    # Where Grafana's sidecar looks. The default is the release's namespace.
    namespace: ""
    labels: {grafana_dashboard: "1"}
    annotations: {}
