"""What is known about ingress controllers, by the name that their classes give them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from seatrial.model.ingress import ReloadLog


@dataclass(frozen=True)
class LogPatterns:
    """For the start of a line, so that a request quoted in an access log cannot match."""

    began: re.Pattern[bytes] | None
    succeeded: re.Pattern[bytes]
    failed: re.Pattern[bytes] | None


@dataclass(frozen=True)
class Metrics:
    port: int
    series: Mapping[str, str]
    """By what they tell, for which see `readings`."""
    path: str = "/metrics"


@dataclass(frozen=True)
class Profile:
    title: str = ""
    labels: tuple[Mapping[str, str], ...] = ()
    """Of the pods that serve traffic and no others, for each way to install it."""
    gateway_labels: tuple[Mapping[str, str], ...] = ()
    """The same, where a Gateway can have pods of its own.

    Values may use the Gateway's {name}, {namespace} and {class_name}.
    """
    namespaces: tuple[str, ...] = ()
    """Where they usually run, likeliest first."""
    beside_gateway: bool = False
    """Whether a Gateway's pods are usually in its own namespace instead."""
    image: str = ""
    """Part of their image's name, where another controller uses the same labels."""
    ports: tuple[int, int] = (80, 443)
    """For HTTP and HTTPS, if the pods name none."""
    unnamed_ports: tuple[int, int] | None = None
    """Used in place of `ports` by pods that declare them."""
    port_for_listener: Callable[[int], int] = lambda port: port
    """Where the pods serve a Gateway's listener."""
    in_place: bool | None = None
    """Whether it applies changes with no reload."""
    every_change_reloads: bool = False
    log: LogPatterns | None = None
    metrics: Metrics | None = None
    reload_span: str | None = None
    drain_seconds: int = 0
    """How long after a reload it cuts old connections, by default."""
    load_balancer_per_route: bool = False
    shared_by: tuple[str, str] | None = None
    """The annotation with which its routes share a load balancer after all."""


def _after(header: str, *messages: str) -> re.Pattern[bytes]:
    return re.compile(f"{header}({'|'.join(map(re.escape, messages))})".encode())


def _contour_port(listener: int) -> int:
    port = (listener + 8000 - 1) % 65535 + 1
    return port + 1023 if port < 1024 else port


_NAME, _COMPONENT = "app.kubernetes.io/name", "app.kubernetes.io/component"
_GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name"
_KLOG = r'[IWE]\d{4} \S+ +\d+ \S+\] "?'
# The file matters: the package that runs HAProxy logs the error of a reload too.
_HAPROXY_LOG = r"\d{4}/\d\d/\d\d \S+ [A-Z]+ +(\S+/)?controller\.go:\d+ +(\[\S+\] )?"
_RELOAD_TASK = '{task="reload_haproxy"}'
_ENVOY_SERIES = {
    "reloads": "envoy_http_rds_config_reload",  # update_success counts unchanged tables too
    "failed": "envoy_http_rds_update_rejected",
}
# The whole page grows with the routes.
_ENVOY_PATH = "/stats/prometheus?filter=rds.*(config_reload|update_rejected)$"

_INGRESS_NGINX = Profile(
    "ingress-nginx",
    labels=(
        {_NAME: "ingress-nginx", _COMPONENT: "controller"},
        {_NAME: "rke2-ingress-nginx", _COMPONENT: "controller"},
    ),
    namespaces=("ingress-nginx", "kube-system"),
    in_place=False,
    every_change_reloads=True,
    log=LogPatterns(
        began=_after(_KLOG, "Configuration changes detected, backend reload required"),
        succeeded=_after(_KLOG, "Backend successfully reloaded"),
        failed=_after(_KLOG, "Unexpected failure reloading the backend"),
    ),
    reload_span="Rendering, checking and signalling, but not the start of new workers.",
    drain_seconds=240,
)
_F5_NGINX = Profile(
    "F5 NGINX",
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
)
_TRAEFIK = Profile(
    "Traefik",
    labels=({_NAME: "traefik"},),
    namespaces=("traefik", "kube-system"),
    in_place=True,
    metrics=Metrics(
        9100,
        {
            "reloads": "traefik_config_reloads_total",
            # What GOMEMLIMIT counts. The resident size would include the program's shared file.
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
_CONTOUR_LABELS = ({_NAME: "contour", _COMPONENT: "envoy"}, {"app": "envoy"})
_CONTOUR = Profile(
    "Contour",
    labels=_CONTOUR_LABELS,
    # A provisioned Gateway's name is on its control plane too. A static one has no pods of its own.
    gateway_labels=({_GATEWAY_NAME: "{name}", "app": "envoy-{name}"}, *_CONTOUR_LABELS),
    namespaces=("projectcontour",),
    beside_gateway=True,
    image="envoy",
    ports=(8080, 8443),
    port_for_listener=_contour_port,
    in_place=True,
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
    port_for_listener=lambda port: port + 10_000 if port < 1024 else port,
    in_place=True,
    metrics=Metrics(19001, _ENVOY_SERIES, _ENVOY_PATH),
)
# Its proxies leave out Envoy's counters of routes, and istiod's cover the whole mesh.
_ISTIO = Profile(
    "Istio",
    labels=({"istio": "ingressgateway"}, {"istio": "ingress"}),  # the chart's follows its release
    gateway_labels=({_GATEWAY_NAME: "{name}"},),
    namespaces=("istio-system", "istio-ingress"),
    beside_gateway=True,
    unnamed_ports=(8080, 8443),  # istioctl's pods; the chart's declare none
    in_place=True,
    drain_seconds=45,
)
_BUYS_LOAD_BALANCERS = Profile(load_balancer_per_route=True)

_PROFILES = {
    "k8s.io/ingress-nginx": _INGRESS_NGINX,
    "nginx.org/ingress-controller": _F5_NGINX,
    "traefik.io/ingress-controller": _TRAEFIK,
    "traefik.io/gateway-controller": _TRAEFIK,
    "haproxy.org/ingress-controller": _HAPROXY_TECHNOLOGIES,
    "haproxy-ingress.github.io/controller": _HAPROXY_INGRESS,
    "projectcontour.io": _CONTOUR,  # its chart goes on with the namespace and the release
    "gateway.envoyproxy.io/gatewayclass-controller": _ENVOY_GATEWAY,
    "istio.io/ingress-controller": _ISTIO,
    "istio.io/gateway-controller": _ISTIO,
    "ingress.k8s.aws/alb": _BUYS_LOAD_BALANCERS,
    "eks.amazonaws.com/alb": _BUYS_LOAD_BALANCERS,
    "k8s.io/ingress-gce": _BUYS_LOAD_BALANCERS,
    "tailscale.com/ts-ingress": _BUYS_LOAD_BALANCERS,  # a proxy pod for each
    # Only in its default mode, but the class does not tell which mode is in use.
    "cilium.io/ingress-controller": replace(
        _BUYS_LOAD_BALANCERS, shared_by=("ingress.cilium.io/loadbalancer-mode", "shared")
    ),
}


def profile_of(controller: str, log: ReloadLog | None = None) -> Profile:
    """A name may go on, as in `haproxy.org/ingress-controller/internal`."""
    domain, *path = controller.split("/")
    profile = _PROFILES.get("/".join([domain, *path[:1]])) or _PROFILES.get(domain, Profile())
    profile = replace(profile, title=profile.title or controller)
    if log is None:
        return profile
    # Plain text, since a user's regular expression could hold up the whole operator.
    began, failed = (_after(".*?", text) if text else None for text in (log.began, log.failed))
    return replace(
        profile,
        in_place=False,
        every_change_reloads=False,
        log=LogPatterns(began, _after(".*?", log.succeeded), failed),
        reload_span="Between the lines of spec.controller.reloadLog." if began else None,
    )
