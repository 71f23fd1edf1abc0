"""The spec and status of IngressScaleTest. The CRD is generated from these models."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seatrial.model.base import Model, Rule, rules
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import Duration, PositiveDuration, at_least, at_most
from seatrial.model.fail_on import CodesOf
from seatrial.model.fields import DnsLabel, ObjectName, Quantity
from seatrial.model.ingress_results import IngressResults
from seatrial.model.kind import Kind
from seatrial.model.selector import LabelSelector
from seatrial.model.trial import TrialSpec, TrialStatus

MAX_REPLICAS = 100

# On thousands of test routes, these would order certificates, DNS records or load balancers, or
# hand the routes to another controller.
_COSTLY_ANNOTATIONS = [
    "cert-manager.io/",
    "acme.cert-manager.io/",
    "certmanager.k8s.io/",
    "kubernetes.io/tls-acme",
    "kubernetes.io/ingress.class",
    "networking.gke.io/managed-certificates",
    "traefik.ingress.kubernetes.io/router.tls.certresolver",
    "haproxy-ingress.github.io/cert-signer",
    "external-dns.",
]

Steps = Annotated[
    list[Annotated[int, Field(ge=1, le=100_000)]],
    Field(min_length=1, max_length=20),
    Rule(
        "self.isSorted() && self.all(step, self.indexOf(step) == self.lastIndexOf(step))",
        "must rise from each step to the next",
    ),
]
NarrowSelector = Annotated[
    LabelSelector,
    Rule(
        "has(self.matchLabels) && size(self.matchLabels) > 0"
        " || has(self.matchExpressions) && size(self.matchExpressions) > 0",
        "must not be empty, which would select every pod",
    ),
]
RouteAnnotations = Annotated[
    dict[str, Annotated[str, Field(max_length=2048)]],
    Field(max_length=16),
    Rule(
        f"self.all(key, !{_COSTLY_ANNOTATIONS}.exists(costly, key.startsWith(costly)))",
        "must not ask for certificates, DNS records or another class",
    ),
]
Port = Annotated[int, Field(ge=1, le=65535)]
LogText = Annotated[str, Field(min_length=4, max_length=200)]
Count = Annotated[int, Field(ge=0, le=1_000_000_000)]
ProfileName = Literal[
    "IngressNginx",
    "F5Nginx",
    "NginxGatewayFabric",
    "Traefik",
    "HAProxyTechnologies",
    "HAProxyIngress",
    "OpenShiftRouter",
    "Contour",
    "EnvoyGateway",
    "Istio",
]
_NO_REPEATS = {"x-kubernetes-list-type": "set"}


class GatewayReference(Model):
    name: ObjectName
    """The Gateway's name."""
    namespace: DnsLabel | None = None
    """The Gateway's namespace. The default is the test's namespace."""
    section_name: ObjectName | None = None
    """The name of a listener. The default is the most specific HTTP listener (HTTPS with
    routes.tls) that accepts subdomains of routes.domain from the test's namespace."""


class Routes(Model):
    model_config = rules(
        Rule("!has(self.secretName) || self.tls", "needs tls: true", ".secretName"),
        Rule(
            "!(has(self.secretName) && has(self.certificates))",
            "excludes secretName",
            ".certificates",
        ),
    )

    backends: Literal["Shared", "PerRoute", "Missing"] = "Shared"
    """What the routes that `steps` counts point at: one Service (Shared), a headless Service each
    (PerRoute), or Services that do not exist (Missing). Timed changes always have a real
    backend."""
    paths: int = Field(default=1, ge=1, le=16)
    """The number of paths in each route."""
    tls: bool = False
    """Serve the routes over HTTPS. The prober sends each host as SNI. It accepts any
    certificate, unless `certificates` is set."""
    secret_name: ObjectName | None = None
    """An existing TLS Secret for every Ingress. The default is the controller's own certificate.
    If it has none, each host gets a Secret, which needs `seatrial grant --certificates`."""
    certificates: Literal["PerRoute"] | None = None
    """PerRoute gives every host a Secret with a certificate of its own, from a throwaway CA. A
    route then counts as served only with that certificate. This implies tls, and needs
    `seatrial grant --certificates`."""
    rotations: int = Field(default=3, ge=0, le=1000)
    """How many certificate rotations are timed at each step, with `certificates`."""
    annotations: RouteAnnotations | None = None
    """Annotations for every route. Those that ask for certificates or DNS records are refused."""
    domain: Annotated[ObjectName, Field(max_length=100)] = "seatrial.test"
    """The domain of the routes' hosts. Each host has a random part, so it cannot collide with a
    real one. The domain need not resolve."""

    @model_validator(mode="after")
    def _certificates_imply_tls(self) -> Self:
        if self.certificates and not self.tls:
            self.tls = True
        return self


class Churn(Model):
    services: int = Field(default=100, ge=1, le=5000)
    """The number of headless Services whose endpoints change. Each has a route, in addition to
    those of the steps."""
    changes_per_second: int = Field(default=5, ge=1, le=100)
    """How many of them gain or lose their endpoint each second."""


class Rollouts(Model):
    samples: int = Field(default=1, ge=0, le=100)
    """How many rollouts are timed at each step. 0 turns them off."""
    pre_stop: Annotated[Duration, at_most("1h")] = 0
    """How long the old pod keeps serving after it began to terminate, as with a preStop sleep."""
    churn: Churn | None = None
    """Keep changing the endpoints of other Services throughout the steps."""


class Traffic(Model):
    requests_per_second: int = Field(default=50, ge=1, le=500)
    """The total rate, spread evenly over the replicas. Each request uses a new connection."""
    held_connections: int = Field(default=10, ge=0, le=200)
    """The number of connections that stay open and are used once a second. Half are WebSockets, and
    half are keep-alive connections."""
    watch_for: Duration = 0
    """How long traffic continues after the last step's changes. Some controllers close old
    connections only minutes after a reload."""


class ReloadLog(Model):
    began: LogText | None = None
    """Text in the line that starts a reload. Without it reloads are counted but not timed."""
    succeeded: LogText
    """Text in the line that ends a successful reload."""
    failed: LogText | None = None
    """Text in the line that ends a failed reload."""


class ControlPlane(Model):
    namespace: DnsLabel | None = None
    """The namespace of its pods. The default is that of the proxies."""
    selector: NarrowSelector
    """Selects its pods."""


class ControllerTarget(Model):
    model_config = rules(
        Rule(
            "!has(self.address) || !(has(self.selector) || has(self.reloadLog))",
            "excludes selector and reloadLog, which are about pods",
            ".address",
        )
    )

    profile: ProfileName | None = None
    """Which controller serves the class, if the class does not show it. For example, Traefik can
    serve a class that names ingress-nginx."""
    namespace: DnsLabel | None = None
    """The namespace of the controller's pods."""
    selector: NarrowSelector | None = None
    """Selects the controller's pods that serve traffic."""
    address: Annotated[str, Field(max_length=253, pattern="^[A-Za-z0-9.:-]+$")] | None = None
    """The DNS name or IP address of a load balancer or a Service. Requests then go there instead of
    to each pod."""
    port: Port | None = None
    """The port on which the controller serves the routes. The default is the port of the Gateway's
    listener, or the container port named http or web (with TLS, https or websecure), or else 80
    (443)."""
    metrics_port: Port | None = None
    """The port of a known controller's metrics, if it is not the usual one."""
    drain_time: Duration | None = None
    """How long after a change the controller closes old connections, or 0s if it never does. The
    default is that of a known controller. thresholds.droppedConnections needs it."""
    reload_log: ReloadLog | None = None
    """The log lines that mark a reload, for a controller that Seatrial does not know."""
    control_plane: ControlPlane | None = None
    """The pods that feed the proxies, if they are separate ones, which the test then guards and
    sizes too. Those of Contour, Envoy Gateway and Istio are found by default."""
    insecure_kubelet_tls: bool = Field(default=False, alias="insecureKubeletTLS")
    """Read memory and CPU from kubelets even if the cluster's CA did not sign their certificates.
    Anyone who impersonates a kubelet then gets the token of the ServiceAccount seatrial-runner."""


class Guards(Model):
    memory_percent: int = Field(default=90, ge=1, le=100)
    """Stop when a replica uses more than this share of its memory limit."""
    reload_headroom: bool = True
    """Before each change, wait until the reload fits in every replica's memory limit and on its
    node. If memory cannot be read, space the changes out instead."""
    node_pressure: bool = True
    """Stop when a replica's node reports memory, disk or PID pressure."""
    failing_traffic: bool = True
    """Stop when half of a replica's requests of the last 10 s have failed."""


class IngressThresholds(Model):
    failed_requests: Count = 0
    """How many requests may fail in the whole run. This counts the steady traffic, and requests to
    a route that is being updated."""
    failed_writes: Count = 0
    """How many attempts to write a route may fail in an admission webhook, for example by timing
    out."""
    dropped_connections: Count | None = None
    """How many held connections may be cut in the whole run."""
    propagation_p95: PositiveDuration | None = None
    """The limit for the 95th percentile of the time until every replica serves a change. It applies
    to each step and each kind of change."""
    reload_p95: PositiveDuration | None = None
    """The limit, at each step, for the 95th percentile of the reloads' duration."""
    new_endpoint_p95: PositiveDuration | None = None
    """The limit, at each step, for the 95th percentile of the time from a new pod's being Ready
    until every replica sends it requests."""
    old_endpoint_p95: PositiveDuration | None = None
    """The limit, at each step, for the 95th percentile of how long a terminating pod still gets
    requests."""
    rollout_failed_requests: Count | None = None
    """How many requests may fail in the rollouts of the whole run. They never count as
    failedRequests."""
    certificate_rotation_p95: PositiveDuration | None = None
    """The limit, at each step, for the 95th percentile of the time until every replica presents a
    renewed certificate."""
    memory: Quantity | None = None
    """The limit for any replica's peak memory."""
    fail_on: Annotated[list[str], CodesOf(IngressCode)] | None = None
    """Codes of findings that fail the run whatever their usual severity, such as Regressed."""


class IngressSpec(TrialSpec):
    model_config = rules(
        Rule(
            "!(has(self.ingressClassName) && has(self.gatewayRef))",
            "excludes ingressClassName",
            ".gatewayRef",
        ),
        Rule(
            "!(has(self.gatewayRef) && has(self.routes.secretName))",
            "is for Ingresses: a Gateway's listener has its own certificate",
            ".routes.secretName",
        ),
        Rule(
            "!(has(self.gatewayRef) && has(self.routes.certificates))",
            "is for Ingresses: a Gateway's listener has its own certificate",
            ".routes.certificates",
        ),
        Rule(
            "!has(self.thresholds) || !has(self.thresholds.certificateRotationP95)"
            " || has(self.routes.certificates) && self.routes.rotations > 0",
            "needs routes.certificates, and routes.rotations above 0",
            ".thresholds.certificateRotationP95",
        ),
        Rule(
            "!has(self.rollouts) || self.rollouts.samples > 0"
            " || !(has(self.thresholds.newEndpointP95)"
            " || has(self.thresholds.oldEndpointP95)"
            " || has(self.thresholds.rolloutFailedRequests))",
            "must be above 0 for the thresholds on rollouts",
            ".rollouts.samples",
        ),
        Rule(
            "!has(self.controller) || !has(self.controller.address)"
            " || !(has(self.replicas) || self.coldStart)",
            "excludes replicas and coldStart, which are about pods",
            ".controller.address",
        ),
    )

    ingress_class_name: ObjectName | None = None
    """Write Ingresses of this class. The default is the cluster's default class."""
    gateway_ref: GatewayReference | None = None
    """Write HTTPRoutes on this Gateway instead."""
    steps: Steps = Field(default=[100, 1000])
    """The numbers of routes at which changes are timed, in rising order."""
    samples: int = Field(default=20, ge=1, le=1000)
    """How many changes of each kind are timed at each step. They are made one at a time, at random
    intervals."""
    changes: list[Literal["Create", "Update", "Delete"]] = Field(
        default=["Create"], min_length=1, max_length=3, json_schema_extra={**_NO_REPEATS}
    )
    """The kinds of change to time. An update points a route at another Service."""
    propagation_timeout: Annotated[Duration, at_least("1s")] = 300
    """How long a route may take before it counts as never served, which ends the run. If a
    threshold for such a time is longer, that applies instead."""
    writes_per_second: int = Field(default=100, ge=1, le=10_000)
    """The highest rate at which routes are written. Cleanup deletes them at twice this rate, or
    faster if a controller that reloads is short of memory."""
    routes: Routes = Field(default_factory=Routes)
    """What the routes look like."""
    traffic: Traffic = Field(default_factory=Traffic)
    """Steady requests, on a fixed schedule, to a route that never changes."""
    rollouts: Rollouts = Field(default_factory=Rollouts)
    """Rollouts of a backend under traffic, in which a new pod replaces the old one."""
    controller: ControllerTarget = Field(default_factory=ControllerTarget)
    """Where the controller runs. Seatrial discovers whatever you leave out."""
    replicas: (
        Annotated[
            list[Annotated[int, Field(ge=1, le=MAX_REPLICAS)]],
            Field(min_length=1, max_length=8, json_schema_extra={**_NO_REPEATS}),
        ]
        | None
    ) = None
    """Scale the controller's Deployment to each of these sizes, and repeat the last step. Its
    original size is restored afterwards, even if the operator crashes."""
    cold_start: bool = False
    """Add one replica at the last step, and time it until it is Ready and until it serves."""
    guards: Guards = Field(default_factory=Guards)
    """Conditions that stop the run and remove its routes. A replica that restarts or loses Ready
    always does."""
    thresholds: IngressThresholds = Field(default_factory=IngressThresholds)
    """The limits that the run must keep to pass."""

    @property
    def names_no_certificate(self) -> bool:
        """Whether the routes use TLS, with neither an existing Secret nor a Gateway's listener."""
        return self.routes.tls and not (self.routes.secret_name or self.gateway_ref)

    @property
    def serve_timeout(self) -> float:
        """How long to wait for a change.

        It is never below a threshold, or a change that timed out might still have been fast
        enough to pass.
        """
        limits = self.thresholds
        endpoints = limits.new_endpoint_p95, limits.old_endpoint_p95
        times = (limits.propagation_p95, limits.certificate_rotation_p95, *endpoints)
        return max(self.propagation_timeout, *(each or 0 for each in times))


class ScaledController(Model):
    namespace: str
    """The Deployment's namespace."""
    name: str
    """The Deployment's name."""
    uid: str
    """The Deployment's UID."""
    original_replicas: int
    """The replica count to restore."""
    set_to: list[int] = Field(default_factory=list)
    """The replica counts that the run has set. If the Deployment has any other count, someone else
    set it, and it is not restored."""


class IngressStatus(TrialStatus[IngressResults]):
    scaled: ScaledController | None = None
    """The controller's original size. It is stored before the run scales the controller, and
    removed once that size is restored."""
    heartbeat_at: datetime | None = None
    """The operator updates this every 5 s while it supervises a prober pod. The prober stops its
    writes and its traffic if this has not changed for 30 s."""
    cleanup_after: datetime | None = None
    """It is set while the controller lacks the memory for the reloads of a slow cleanup. The routes
    are then deleted at full speed, and not before this time, by which old workers have exited."""


INGRESS_SCALE_TEST = Kind(
    name="IngressScaleTest",
    short_name="ist",
    description="Measures how long a route change takes as routes grow in number, whether"
    " traffic is served meanwhile, and what the controller needs for it.",
    spec=IngressSpec,
    status=IngressStatus,
)
