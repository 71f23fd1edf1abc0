"""What Seatrial knows about each ingress controller: how to find its pods and observe its reloads.

A profile is chosen by spec.controller.profile, or else by the IngressClass or GatewayClass.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from seatrial.model.base import Json
from seatrial.model.ingress import ControllerTarget, ProfileName, ReloadLog


@dataclass(frozen=True)
class LogPatterns:
    """The log lines that mark a reload.

    Patterns match from the start of a line, so that a request quoted in an access log cannot match.
    """

    began: re.Pattern[bytes] | None
    succeeded: re.Pattern[bytes]
    failed: re.Pattern[bytes] | None
    error: re.Pattern[bytes] | None = None
    """A line in which the proxy says why it did not take a configuration. The group `quote` is the
    part to show."""


@dataclass(frozen=True)
class Metrics:
    """The controller's Prometheus endpoint."""

    port: int
    series: Mapping[str, str]
    """The series to read, under the keys that `measuring/readings.py` explains."""
    path: str = "/metrics"


@dataclass(frozen=True)
class Profile:
    title: str = ""
    labels: tuple[Mapping[str, str], ...] = ()
    """The labels that select only the pods that serve traffic: one set for each way to install
    it. Values may use {router}, the class's name without OpenShift's prefix."""
    gateway_labels: tuple[Mapping[str, str], ...] = ()
    """Like `labels`, for a controller that can run separate pods for each Gateway. Values may use
    the Gateway's {name}, {namespace} and {class_name}."""
    namespaces: tuple[str, ...] = ()
    """The namespaces in which those pods usually run, the likeliest first."""
    in_gateway_namespace: bool = False
    """Whether a Gateway's pods usually run in the Gateway's namespace instead."""
    image: str = ""
    """Part of the pods' image name. It is needed where another controller uses the same labels."""
    ports: tuple[int, int] = (80, 443)
    """The HTTP and HTTPS ports to use if the pods have no ports with the usual names."""
    unnamed_ports: tuple[int, int] | None = None
    """These replace `ports` for pods that declare them as container ports."""
    port_for_listener: Callable[[int], int] = lambda port: port
    """Maps the port of a Gateway's listener to the port on which the pods serve it."""
    opens_port_late: bool = False
    """Whether the pods may refuse connections until they have their first route, as Envoy does."""
    in_place: bool | None = None
    """Whether the controller applies changes without a reload. None if that is unknown."""
    every_change_reloads: bool = False
    log: LogPatterns | None = None
    metrics: Metrics | None = None
    reload_span: str | None = None
    """Tells the user which part of a reload the measured duration covers."""
    webhook_advice: str = ""
    """Tells the user how to make the controller's own admission webhook faster."""
    class_flag: str | None = None
    """The flag that gives a pod its controller name, and so tells installs apart."""
    websocket_annotation: tuple[str, str] | None = None
    """The annotation that an Ingress needs to carry WebSockets. Its value may use the Ingress's
    {service} and {path}."""
    drain_seconds: float | None = None
    """How long after a change the controller closes old connections, by default. It is 0 if the
    controller leaves them open, and None if that is unknown."""
    reload_seconds: float = 1
    """The shortest time from one reload to the next, by default."""
    reloads_for_endpoints: bool = True
    """Whether a controller that reloads may also do so when only endpoints change."""
    control_plane: tuple[tuple[str, str], ...] = ()
    """If separate pods feed the proxies, the labels to try for them, each as a key and a value. A
    value may use the Gateway's {name}."""
    default_certificate: Literal["Always", "IfConfigured", "Never"] = "Always"
    """Whether it serves an Ingress with TLS that names no Secret."""
    secrets_beside_pods: bool = False
    """Whether it looks for an Ingress's Secret in its pods' namespace, and not the Ingress's."""
    load_balancer_per_route: bool = False
    sharing_annotation: tuple[str, str] | None = None
    """The route annotation, as key and value, that makes routes share one load balancer."""


def _after(header: str, *messages: str) -> re.Pattern[bytes]:
    """Match a line that starts with the pattern `header` and then one of the literal messages."""
    return re.compile(f"{header}({'|'.join(map(re.escape, messages))})".encode())


def _contour_port(listener: int) -> int:
    port = (listener + 8000 - 1) % 65535 + 1
    return port + 1023 if port < 1024 else port


_NAME, _COMPONENT = "app.kubernetes.io/name", "app.kubernetes.io/component"
_GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name"
_KLOG = r'[IWE]\d{4} \S+ +\d+ \S+\] "?'
# The pattern names controller.go, because another of the controller's packages logs the same reload
# error.
_HAPROXY_LOG = r"\d{4}/\d\d/\d\d \S+ [A-Z]+ +(\S+/)?controller\.go:\d+ +(\[\S+\] )?"
_NGINX_ERROR = re.compile(rb"(nginx: |\d{4}/\d\d/\d\d \S+ )(?P<quote>\[emerg\] .*)")
_HAPROXY_ERROR = re.compile(rb"\s*(?P<quote>\[ALERT\] .*)")
_RELOAD_TASK = '{task="reload_haproxy"}'
_ENVOY_SERIES = {
    # Envoy's update_success is of no use here: it also counts unchanged route tables.
    "reloads": "envoy_http_rds_config_reload",
    "failed": "envoy_http_rds_update_rejected",
}
# The filter keeps the response small. Envoy's full list of metrics grows with the routes.
_ENVOY_PATH = "/stats/prometheus?filter=rds.*(config_reload|update_rejected)$"

_INGRESS_NGINX = Profile(
    "ingress-nginx",
    labels=(
        {_NAME: "ingress-nginx", _COMPONENT: "controller"},
        {_NAME: "rke2-ingress-nginx", _COMPONENT: "controller"},
    ),
    namespaces=("ingress-nginx", "kube-system"),
    class_flag="--controller-class",
    in_place=False,
    every_change_reloads=True,
    log=LogPatterns(
        began=_after(_KLOG, "Configuration changes detected, backend reload required"),
        succeeded=_after(_KLOG, "Backend successfully reloaded"),
        failed=_after(_KLOG, "Unexpected failure reloading the backend"),
        error=_NGINX_ERROR,
    ),
    reload_span="Rendering, checking and signalling, but not the start of new workers.",
    webhook_advice="The controller's own renders every Ingress on each write, unless you start it"
    " with --disable-full-test.",
    drain_seconds=240,
    reload_seconds=3,
    reloads_for_endpoints=False,
)
_AKS_APP_ROUTING = replace(
    _INGRESS_NGINX,
    labels=(
        {
            "app.kubernetes.io/managed-by": "aks-app-routing-operator",
            _COMPONENT: "ingress-controller",
        },
    ),
    namespaces=("app-routing-system",),
)
_F5_NGINX = Profile(
    "F5 NGINX",
    default_certificate="IfConfigured",
    labels=({_NAME: "nginx-ingress"},),
    namespaces=("nginx-ingress",),
    in_place=False,
    metrics=Metrics(
        9113,
        {
            "reloads": "nginx_ingress_controller_nginx_reloads_total",
            "failed": "nginx_ingress_controller_nginx_reload_errors_total",
            "last_ms": "nginx_ingress_controller_nginx_last_reload_milliseconds",
        },
    ),
    reload_span="From the signal until nginx has the new configuration, but not rendering.",
    websocket_annotation=("nginx.org/websocket-services", "{service}"),
    drain_seconds=0,
)
# Its reloads are logged by the control plane, which does not say which replica they concern.
_NGINX_GATEWAY_FABRIC = Profile(
    "NGINX Gateway Fabric",
    gateway_labels=({_GATEWAY_NAME: "{name}"},),
    namespaces=("nginx-gateway",),
    control_plane=((_NAME, "nginx-gateway-fabric"), (_NAME, "nginx-gateway")),
    in_gateway_namespace=True,
    in_place=False,
    drain_seconds=0,
)
_TRAEFIK = Profile(
    "Traefik",
    labels=({_NAME: "traefik"}, {_NAME: "rke2-traefik"}),
    drain_seconds=0,
    namespaces=("traefik", "kube-system"),
    in_place=True,
    metrics=Metrics(
        9100,
        {
            "reloads": "traefik_config_reloads_total",
            # "memory" less "released" is what GOMEMLIMIT counts. The resident size would include
            # the executable, which processes share.
            "memory": "go_memstats_sys_bytes",
            "released": "go_memstats_heap_released_bytes",
            "cpu": "process_cpu_seconds_total",
        },
    ),
)
_HAPROXY_TECHNOLOGIES = Profile(
    "HAProxy Technologies' controller",
    labels=({_NAME: "kubernetes-ingress"}, {"run": "haproxy-ingress"}),
    namespaces=("haproxy-controller",),
    image="kubernetes-ingress",
    ports=(8080, 8443),
    in_place=False,
    log=LogPatterns(
        began=None,
        succeeded=_after(_HAPROXY_LOG, "HAProxy reloaded"),
        failed=_after(
            _HAPROXY_LOG,
            "unable to Sync HAProxy configuration",
            "failed to reload",
            "cannot reload",
            "reload: unknown status",
        ),
        error=_HAPROXY_ERROR,
    ),
    drain_seconds=1800,
)
_HAPROXY_INGRESS = Profile(
    "HAProxy Ingress",
    labels=({_NAME: "haproxy-ingress"}, {"run": "haproxy-ingress"}),
    namespaces=("ingress-controller",),
    image="haproxy-ingress",
    in_place=False,
    metrics=Metrics(
        10254,
        {
            "reloads": 'haproxyingress_updates_total{status="full"}',
            "seconds": f"haproxyingress_controller_processing_time_seconds_sum{_RELOAD_TASK}",
            "timed": f"haproxyingress_controller_processing_count{_RELOAD_TASK}",
        },
    ),
    reload_span="The reload of HAProxy itself, but not rendering.",
    drain_seconds=600,
)
# Its metrics need a token, so reloads are read from the log, whose format depends on the release.
_OPENSHIFT_ROUTER = Profile(
    "OpenShift's router",
    labels=({"ingresscontroller.operator.openshift.io/deployment-ingresscontroller": "{router}"},),
    namespaces=("openshift-ingress",),
    in_place=False,
    log=LogPatterns(
        began=None,
        succeeded=_after(f'{_KLOG}(template:? +"?)?(level"=0 ")?(msg"=")?', "router reloaded"),
        failed=_after(f'({_KLOG}(Unhandled Error" err=")?|\t)', "error reloading router"),
        error=_HAPROXY_ERROR,
    ),
    drain_seconds=0,
    reload_seconds=5,
)
_CONTOUR_LABELS = ({_NAME: "contour", _COMPONENT: "envoy"}, {"app": "envoy"})
_CONTOUR = Profile(
    "Contour",
    default_certificate="Never",
    labels=_CONTOUR_LABELS,
    # The control plane of a provisioned Gateway has the Gateway's name label too, so the app label
    # is needed. A static Gateway has no pods of its own.
    gateway_labels=({_GATEWAY_NAME: "{name}", "app": "envoy-{name}"}, *_CONTOUR_LABELS),
    namespaces=("projectcontour",),
    in_gateway_namespace=True,
    image="envoy",
    ports=(8080, 8443),
    port_for_listener=_contour_port,
    opens_port_late=True,
    websocket_annotation=("projectcontour.io/websocket-routes", "{path}"),
    drain_seconds=0,
    in_place=True,
    control_plane=(("app", "contour-{name}"), ("app", "contour"), (_COMPONENT, "contour")),
    metrics=Metrics(8002, _ENVOY_SERIES, _ENVOY_PATH),
)
_ENVOY_GATEWAY = Profile(
    "Envoy Gateway",
    gateway_labels=(
        {
            "gateway.envoyproxy.io/owning-gateway-name": "{name}",
            "gateway.envoyproxy.io/owning-gateway-namespace": "{namespace}",
        },
        {"gateway.envoyproxy.io/owning-gatewayclass": "{class_name}"},  # with mergeGateways
    ),
    namespaces=("envoy-gateway-system",),
    opens_port_late=True,
    drain_seconds=0,
    port_for_listener=lambda port: port + 10_000 if port < 1024 else port,
    in_place=True,
    control_plane=(("control-plane", "envoy-gateway"),),
    metrics=Metrics(19001, _ENVOY_SERIES, _ENVOY_PATH),
)
# Istio has no usable reload metric: its proxies omit Envoy's route counters, and istiod's counters
# cover the whole mesh.
_ISTIO = Profile(
    "Istio",
    default_certificate="Never",
    secrets_beside_pods=True,
    # With the Helm chart, the label's value depends on the release's name.
    labels=({"istio": "ingressgateway"}, {"istio": "ingress"}),
    gateway_labels=({_GATEWAY_NAME: "{name}"},),
    namespaces=("istio-system", "istio-ingress"),
    in_gateway_namespace=True,
    # Pods installed by istioctl declare these ports. Those of the Helm chart declare none.
    unnamed_ports=(8080, 8443),
    opens_port_late=True,
    in_place=True,
    drain_seconds=45,
    control_plane=(("app", "istiod"),),
)
_LOAD_BALANCER_PER_ROUTE = Profile(load_balancer_per_route=True)

_BY_NAME: dict[ProfileName, Profile] = {
    "IngressNginx": _INGRESS_NGINX,
    "F5Nginx": _F5_NGINX,
    "NginxGatewayFabric": _NGINX_GATEWAY_FABRIC,
    "Traefik": _TRAEFIK,
    "HAProxyTechnologies": _HAPROXY_TECHNOLOGIES,
    "HAProxyIngress": _HAPROXY_INGRESS,
    "OpenShiftRouter": _OPENSHIFT_ROUTER,
    "Contour": _CONTOUR,
    "EnvoyGateway": _ENVOY_GATEWAY,
    "Istio": _ISTIO,
}
_PROFILES = {
    "k8s.io/ingress-nginx": _INGRESS_NGINX,
    "webapprouting.kubernetes.azure.com": _AKS_APP_ROUTING,
    "approuting.kubernetes.azure.com": _AKS_APP_ROUTING,
    "gateway.nginx.org": _NGINX_GATEWAY_FABRIC,
    "openshift.io/ingress-to-route": _OPENSHIFT_ROUTER,
    "nginx.org/ingress-controller": _F5_NGINX,
    "traefik.io/ingress-controller": _TRAEFIK,
    "traefik.io/gateway-controller": _TRAEFIK,
    "haproxy.org/ingress-controller": _HAPROXY_TECHNOLOGIES,
    "haproxy-ingress.github.io/controller": _HAPROXY_INGRESS,
    # Contour's chart appends the namespace and the release to this name.
    "projectcontour.io": _CONTOUR,
    "gateway.envoyproxy.io/gatewayclass-controller": _ENVOY_GATEWAY,
    "istio.io/ingress-controller": _ISTIO,
    "istio.io/gateway-controller": _ISTIO,
    "ingress.k8s.aws/alb": _LOAD_BALANCER_PER_ROUTE,
    "eks.amazonaws.com/alb": _LOAD_BALANCER_PER_ROUTE,
    "k8s.io/ingress-gce": _LOAD_BALANCER_PER_ROUTE,
    # Tailscale starts a proxy pod for each Ingress.
    "tailscale.com/ts-ingress": _LOAD_BALANCER_PER_ROUTE,
    # Cilium creates a load balancer for each Ingress only in its default mode, but the class does
    # not show the mode.
    "cilium.io/ingress-controller": replace(
        _LOAD_BALANCER_PER_ROUTE,
        sharing_annotation=("ingress.cilium.io/loadbalancer-mode", "shared"),
    ),
}


def profile_of(controller: str, metadata: Json | None = None) -> Profile:
    """Return the profile for a class with this controller name and metadata.

    The name may have a suffix, as in `haproxy.org/ingress-controller/internal`.
    """
    domain, *path = controller.split("/")
    profile = _PROFILES.get("/".join([domain, *path[:1]])) or _PROFILES.get(domain)
    # A second install of ingress-nginx needs a name of its own, and its chart labels the class.
    chart = ((metadata or {}).get("labels") or {}).get(_NAME, "")
    if not profile and "ingress-nginx" in f"{controller} {chart}":
        return _INGRESS_NGINX
    profile = profile or Profile()
    return replace(profile, title=profile.title or controller)


def with_settings(profile: Profile, settings: ControllerTarget) -> Profile:
    """Return the class's profile, overridden by what spec.controller says."""
    if settings.profile and (chosen := _BY_NAME[settings.profile]).title != profile.title:
        # No choice of profile may lift the refusal of a class that orders load balancers.
        profile = replace(
            chosen,
            load_balancer_per_route=profile.load_balancer_per_route,
            sharing_annotation=profile.sharing_annotation,
        )
    if settings.drain_time is not None:
        profile = replace(profile, drain_seconds=settings.drain_time)
    return _with_log(profile, settings.reload_log) if settings.reload_log else profile


def _with_log(profile: Profile, log: ReloadLog) -> Profile:
    # The spec's texts match literally, because a slow regular expression could block the operator.
    began, failed = (_after(".*?", text) if text else None for text in (log.began, log.failed))
    return replace(
        profile,
        in_place=False,
        every_change_reloads=False,
        log=LogPatterns(began, _after(".*?", log.succeeded), failed, _NGINX_ERROR),
        reload_span="Between the lines of spec.controller.reloadLog." if began else None,
    )
