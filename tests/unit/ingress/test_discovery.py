from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from seatrial.ingress.facts import Controller, Target
from seatrial.ingress.measuring.certificates import refuse_certificate_orders
from seatrial.ingress.measuring.discovery import (
    ControllerSearch,
    active_pods,
    find_controller,
    replicas,
)
from seatrial.ingress.measuring.targets import choose_listener, find_target
from seatrial.ingress.prepare import refuse_load_balancers
from seatrial.ingress.profiles import profile_of
from seatrial.kube.errors import Denied
from seatrial.model.ingress import IngressSpec, Routes
from seatrial.runtime.errors import Blocked
from tests.support.ingress import NGINX, TRAEFIK, pod

USUAL = ["ingress-nginx", "kube-system"]
ENVOY = "gateway.envoyproxy.io/gatewayclass-controller"


def search(controller_name=NGINX, release=None, listener=None, **spec):
    metadata = {"name": "public", "annotations": {"meta.helm.sh/release-namespace": release}}
    kind, namespace = ("Gateway", "team") if listener else ("IngressClass", None)
    target = Target(kind, "front", controller_name, metadata, namespace, listener or {})
    return ControllerSearch(IngressSpec.model_validate(spec), target, profile_of(controller_name))


@pytest.mark.parametrize(
    ("given", "release", "expected"),
    [
        (None, None, USUAL),
        (None, "edge", ["edge", *USUAL]),
        (None, "kube-system", ["kube-system", "ingress-nginx"]),
        (None, "edge; reboot", USUAL),
        ("mine", "edge", ["mine"]),
    ],
)
def test_where_the_controller_is_looked_for(given, release, expected):
    assert search(release=release, controller={"namespace": given}).namespaces == expected


@pytest.mark.parametrize(
    ("port", "expected"), [(None, ("proxy", 8000)), (9000, ("proxy", 9000)), (81, ("side", 81))]
)
def test_the_port_decides_the_container_and_a_pending_pod_is_left_out(port, expected):
    (found,) = replicas(
        [pod("a"), pod("b", phase="Pending", conditions=[])], search(controller={"port": port})
    )

    assert (found.container, found.replica.port) == expected


@pytest.mark.parametrize(
    ("pods", "code"),
    [
        ([pod("a"), pod("b", conditions=[])], "ControllerNotReady"),
        ([pod("a", phase="Pending", conditions=[])], "ControllerNotReady"),
        ([pod("a"), pod("b", podIP=None)], "ControllerNotReady"),
        ([pod(f"a{number}") for number in range(101)], "TooManyReplicas"),
    ],
)
def test_an_unfit_controller_gets_no_load(pods, code):
    with pytest.raises(Blocked) as blocked:
        replicas(pods, search())
    assert blocked.value.finding.code == code


async def find(wanted, found):
    """The selectors with which pods were listed."""
    owner = AsyncMock()
    owner.runner.list_all.return_value = [found], "1"
    await find_controller(owner, wanted)
    return [call.args[0].labels for call in owner.runner.list_all.call_args_list]


async def test_only_the_controllers_pods_are_listed():
    wanted = search(controller={"selector": {"matchLabels": {"app": "proxy"}}})

    assert await find(wanted, pod("a")) == ["app=proxy"]


async def test_a_key_that_no_label_can_have_is_named():
    with pytest.raises(Blocked, match="'app,tier' is not valid in a label"):
        await find(search(controller={"selector": {"matchLabels": {"app,tier": "a"}}}), pod("a"))


async def test_the_two_haproxy_controllers_are_told_apart_by_their_image():
    theirs = pod("a")
    theirs["metadata"]["labels"] = {"run": "haproxy-ingress"}
    theirs["spec"]["containers"][1]["image"] = "haproxytech/kubernetes-ingress:3.2"

    assert await find(search("haproxy.org/ingress-controller/haproxy"), theirs)
    with pytest.raises(Blocked, match="No pod of HAProxy Ingress"):
        await find(search("haproxy-ingress.github.io/controller"), theirs)


@pytest.mark.parametrize(("listening", "port"), [(80, 10080), (8080, 8080)])
def test_a_gateways_own_pods_are_found_on_the_port_of_its_listener(listening, port):
    wanted = search(ENVOY, listener={"port": listening})

    assert list(wanted.selectors[0]["matchLabels"].values()) == ["front", "team"]
    assert wanted.namespaces == ["team", "envoy-gateway-system"]
    assert replicas([pod("a")], wanted)[0].replica.port == port


@pytest.mark.parametrize(
    ("routes", "name", "expected"),
    [
        ({}, None, "any"),
        ({"domain": "example.com"}, None, "wild"),
        ({"domain": "load.example.com"}, None, "wild"),
        ({"domain": "notexample.com"}, None, "any"),
        ({"tls": True}, None, "secure"),
        ({}, "wild", None),
    ],
)
def test_a_listener_must_take_the_routes_hosts(routes, name, expected):
    listeners = [
        {"name": "one", "protocol": "HTTP", "hostname": "example.com"},
        {"name": "any", "protocol": "HTTP"},
        {"name": "wild", "protocol": "HTTP", "hostname": "*.example.com"},
        {"name": "secure", "protocol": "HTTPS"},
    ]

    with nullcontext() if expected else pytest.raises(Blocked, match="no HTTP listener named wild"):
        assert choose_listener("Gateway/a", listeners, name, Routes(**routes))["name"] == expected


@pytest.mark.parametrize(
    ("allowed", "from_elsewhere", "admits"),
    [
        (None, False, True),
        (None, True, False),
        ({"namespaces": {"from": "Same"}}, True, False),
        ({"namespaces": {"from": "All"}}, True, True),
        ({"namespaces": {"from": "Selector"}}, True, True),
        ({"kinds": [{"kind": "GRPCRoute"}]}, False, False),
        ({"kinds": [{"kind": "GRPCRoute"}, {"kind": "HTTPRoute"}]}, False, True),
    ],
)
def test_a_listener_must_admit_the_routes(allowed, from_elsewhere, admits):
    listener = {"name": "web", "protocol": "HTTP", "allowedRoutes": allowed}

    with nullcontext() if admits else pytest.raises(Blocked, match="web takes no HTTPRoutes"):
        assert choose_listener("a", [listener], None, Routes(), from_elsewhere=from_elsewhere)


@pytest.mark.parametrize(
    ("controllers", "spec", "further"),
    [
        ([ENVOY], {}, " --read-controller envoy-gateway-system"),
        ([ENVOY], {"coldStart": True}, " --scale-controller envoy-gateway-system"),
        ([ENVOY], {"controller": {"namespace": "own"}}, " --read-controller own"),
        ([ENVOY], {"controller": {"address": "a.test"}}, ""),
        ([ENVOY, "traefik.io/gateway-controller"], {}, ""),
        (["istio.io/gateway-controller"], {}, ""),
        (["example.com/own"], {}, ""),
        ([], {}, ""),
    ],
)
async def test_one_grant_covers_a_gateway_and_its_controller(controllers, spec, further):
    classes = [{"metadata": {}, "spec": {"controllerName": each}} for each in controllers]
    run = SimpleNamespace(
        spec=IngressSpec(gatewayRef={"name": "front", "namespace": "infra"}, **spec),
        owner=AsyncMock(namespace="team", **{"runner.get.side_effect": Denied("seatrial-runner")}),
        cluster=SimpleNamespace(watch=lambda _: nullcontext(classes)),
    )

    with pytest.raises(Blocked) as blocked:
        await find_target(run)

    assert blocked.value.finding.remedy.endswith(f"grant team --read-controller infra{further}")


@pytest.mark.parametrize(("own", "expected"), [(None, 2**30), ("1Mi", 2**20)])
def test_the_pods_memory_limit_holds_for_a_container_with_none(own, expected):
    proxy = pod("a")
    proxy["spec"]["resources"] = {"limits": {"memory": "1Gi"}}
    proxy["spec"]["containers"][1]["resources"] = {"limits": {"memory": own}}

    assert replicas([proxy], search())[0].memory_limit == expected


@pytest.mark.parametrize("mode", [None, "dedicated", "shared"])
def test_cilium_is_refused_unless_the_routes_share_a_load_balancer(mode):
    annotations = {"ingress.cilium.io/loadbalancer-mode": mode} if mode else {}
    wanted = search("cilium.io/ingress-controller", routes={"annotations": annotations})

    with (
        nullcontext()
        if mode == "shared"
        else pytest.raises(Blocked, match="a load balancer for each")
    ):
        refuse_load_balancers(wanted.spec, wanted.target, wanted.profile)


TLS = "--entryPoints.websecure.http.tls"
RESOLVER = f"{TLS}.certResolver=acme"
VARIABLE = {"name": "TRAEFIK_ENTRYPOINTS_WEBSECURE_HTTP_TLS_CERTRESOLVER", "value": "acme"}


@pytest.mark.parametrize(
    ("settings", "joins", "refused"),
    [
        ({"args": [f"{TLS}=true"]}, None, False),
        ({"args": [RESOLVER]}, None, True),
        ({"args": RESOLVER.split("=")}, None, True),
        ({"env": [VARIABLE]}, None, True),
        ({"env": [{**VARIABLE, "value": ""}]}, None, False),
        ({"args": [RESOLVER, f"{TLS}.domains[0].main=example.com"]}, None, False),
        ({"args": [RESOLVER, "--entrypoints.other.http.tls.domains[0].main=a.b"]}, None, True),
        ({"args": [RESOLVER]}, "web", False),
        ({"args": [RESOLVER]}, "web, websecure", True),
    ],
)
def test_an_entry_point_that_orders_certificates_gets_no_routes(settings, joins, refused):
    annotations = {"traefik.ingress.kubernetes.io/router.entrypoints": joins} if joins else {}
    wanted, proxy = search(TRAEFIK, routes={"annotations": annotations}), pod("a")
    proxy["spec"]["containers"][1].update(settings)
    controller = Controller("edge", {}, replicas([proxy], wanted))

    with pytest.raises(Blocked, match="entry point websecure") if refused else nullcontext():
        refuse_certificate_orders(wanted.spec, wanted.target, controller)


@pytest.mark.parametrize(
    ("listening", "port"), [(80, 8080), (8080, 16080), (57535, 65535), (57536, 1024), (60000, 2465)]
)
def test_contour_shifts_high_ports_too(listening, port):
    wanted = search("projectcontour.io/gateway-controller", listener={"port": listening})

    assert replicas([pod("a")], wanted)[0].replica.port == port


NAME, COMPONENT = "app.kubernetes.io/name", "app.kubernetes.io/component"
GATEWAY = {"gateway.networking.k8s.io/gateway-name": "front"}
CONTOUR, ISTIO = "projectcontour.io/gateway-controller", "istio.io/ingress-controller"
HAPROXY, HAPROXY_INGRESS = "haproxy.org/ingress-controller", "haproxy-ingress.github.io/controller"


def container(name, image, *unnamed, **named):
    ports = [{"containerPort": port} for port in unnamed]
    ports += [{"name": key, "containerPort": port} for key, port in named.items()]
    return {"name": name, "image": image, "ports": ports}


def installed(labels, *containers, name="a"):
    found = pod(name)
    found["metadata"]["labels"], found["spec"]["containers"] = labels, list(containers)
    return found


async def controller_among(wanted, *pods):
    owner = AsyncMock()
    owner.runner.list_all.return_value = pods, "1"
    return await find_controller(owner, wanted)


SHUTDOWN = container("shutdown-manager", "projectcontour/contour:v1.33", 8090)
CONTOURS_ENVOY = container("proxy", "envoyproxy/envoy:v1.38", http=8080, https=8443, metrics=8002)
TECHNOLOGIES = container("proxy", "haproxytech/kubernetes-ingress:3.2", http=8080, https=8443)
INGRESSES = {
    "ingress-nginx": (
        NGINX,
        {NAME: "ingress-nginx", COMPONENT: "controller"},
        [container("proxy", "ingress-nginx/controller", http=80, https=443, webhook=8443)],
        (80, 443),
    ),
    "RKE2": (
        NGINX,
        {NAME: "rke2-ingress-nginx", COMPONENT: "controller"},
        [container("proxy", "rancher/nginx-ingress-controller", http=80, https=443)],
        (80, 443),
    ),
    "F5": (
        "nginx.org/ingress-controller",
        {NAME: "nginx-ingress"},
        [container("proxy", "nginx/nginx-ingress", http=80, https=443, prometheus=9113)],
        (80, 443),
    ),
    "Traefik": (
        TRAEFIK,
        {NAME: "traefik"},
        [container("proxy", "traefik", metrics=9100, traefik=8080, web=8000, websecure=8443)],
        (8000, 8443),
    ),
    "HAProxy Technologies' chart": (
        f"{HAPROXY}/haproxy",
        {NAME: "kubernetes-ingress"},
        [TECHNOLOGIES],
        (8080, 8443),
    ),
    "HAProxy Technologies' manifest": (
        HAPROXY,
        {"run": "haproxy-ingress"},
        [TECHNOLOGIES],
        (8080, 8443),
    ),
    "HAProxy Ingress's chart, with HAProxy as a sidecar": (
        HAPROXY_INGRESS,
        {NAME: "haproxy-ingress"},
        [
            container("haproxy-ingress", "jcmoraisjr/haproxy-ingress"),
            container("proxy", "haproxy", http=80, https=443),
        ],
        (80, 443),
    ),
    "HAProxy Ingress's manifest": (
        HAPROXY_INGRESS,
        {"run": "haproxy-ingress"},
        [container("proxy", "jcmoraisjr/haproxy-ingress", http=80, https=443)],
        (80, 443),
    ),
    "Contour's chart": (
        "projectcontour.io/edge/contour-contour",
        {NAME: "contour", COMPONENT: "envoy"},
        [SHUTDOWN, CONTOURS_ENVOY],
        (8080, 8443),
    ),
    "Contour's manifest": (
        "projectcontour.io/ingress-controller",
        {"app": "envoy"},
        [SHUTDOWN, CONTOURS_ENVOY],
        (8080, 8443),
    ),
    "istioctl": (
        ISTIO,
        {"istio": "ingressgateway"},
        [container("proxy", "istio/proxyv2", 15021, 8080, 8443, 15090)],
        (8080, 8443),
    ),
    "Istio's chart": (
        ISTIO,
        {"istio": "ingress"},
        [container("proxy", "istio/proxyv2", 15090)],
        (80, 443),
    ),
}


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("install", INGRESSES)
async def test_each_stock_install_is_found_on_its_port(install, tls):
    name, labels, containers, ports = INGRESSES[install]
    wanted = search(name, routes={"tls": tls})

    (found,) = (await controller_among(wanted, installed(labels, *containers))).pods

    assert (found.container, found.replica.port) == ("proxy", ports[tls])


@pytest.mark.parametrize(
    ("name", "labels", "port"),
    [
        pytest.param(CONTOUR, {**GATEWAY, "app": "envoy-front"}, 8080, id="provisioned Contour"),
        pytest.param(CONTOUR, {"app": "envoy"}, 8080, id="static Contour"),
        pytest.param(
            ENVOY, {"gateway.envoyproxy.io/owning-gatewayclass": "public"}, 10080, id="merged"
        ),
        pytest.param("istio.io/gateway-controller", GATEWAY, 80, id="Istio"),
    ],
)
async def test_a_gateways_selector_takes_its_proxies_and_no_control_plane(name, labels, port):
    proxy = installed(labels, container("proxy", "envoyproxy/envoy"))
    others = [installed({"istio": "ingressgateway"}, SHUTDOWN, name="b")]
    if name == CONTOUR:
        others.append(installed({**GATEWAY, "app": "contour-front"}, SHUTDOWN, name="c"))

    found = await controller_among(search(name, listener={"port": 80}), proxy, *others)

    assert [each.port for each in found.replicas] == [port]
    # The guards and the replica sweep go by the selector alone.
    assert active_pods([proxy, *others], found.selector) == [proxy]
