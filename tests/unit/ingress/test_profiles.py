"""Which controller a class is taken for, and what follows from that."""

import socket
from dataclasses import replace
from typing import get_args
from unittest.mock import AsyncMock

import pytest

from seatrial.ingress.facts import Target
from seatrial.ingress.measuring.discovery import ControllerSearch, find_controller, profile_for
from seatrial.ingress.pod.prober import resolver
from seatrial.ingress.prepare import refuse_load_balancers
from seatrial.ingress.profiles import profile_of
from seatrial.model.ingress import IngressSpec, ProfileName
from seatrial.runtime.errors import Blocked
from tests.support.ingress import NGINX, ROUTES, TRAEFIK, pod

NAME, COMPONENT = "app.kubernetes.io/name", "app.kubernetes.io/component"
CHART = {NAME: "ingress-nginx", COMPONENT: "controller"}
AKS = {"app.kubernetes.io/managed-by": "aks-app-routing-operator", COMPONENT: "ingress-controller"}
ROUTER = "ingresscontroller.operator.openshift.io/deployment-ingresscontroller"
INTERNAL = "k8s.io/internal-ingress-nginx"


def search(controller, name="nginx", metadata=None, **settings):
    spec = IngressSpec.model_validate({"controller": settings})
    target = Target("IngressClass", name, controller, metadata or {})
    return ControllerSearch(spec, target, profile_for(spec, target))


def proxy(name, labels, *args):
    found = pod(name)
    found["metadata"]["labels"], found["spec"]["containers"][1]["args"] = labels, list(args)
    return found


async def find(wanted, *pods):
    owner = AsyncMock()
    owner.runner.list_all.return_value = pods, "1"
    return await find_controller(owner, wanted)


@pytest.mark.parametrize(
    ("wanted", "labels", "namespace", "drain"),
    [
        (search(INTERNAL), CHART, "ingress-nginx", 240),
        (search("example.com/a", metadata={"labels": CHART}), CHART, "ingress-nginx", 240),
        (search("example.com/a", profile="IngressNginx"), CHART, "ingress-nginx", 240),
        (search("webapprouting.kubernetes.azure.com/nginx"), AKS, "app-routing-system", 240),
        (search("approuting.kubernetes.azure.com/own"), AKS, "app-routing-system", 240),
        (search(TRAEFIK, namespace="kube-system"), {NAME: "rke2-traefik"}, "kube-system", 0),
        (
            search("openshift.io/ingress-to-route", "openshift-default"),
            {ROUTER: "default"},
            "openshift-ingress",
            0,
        ),
        pytest.param(
            search(
                NGINX,
                metadata={"annotations": {"meta.helm.sh/release-namespace": "ingress-nginx"}},
                profile="Traefik",
            ),
            {NAME: "traefik"},
            "traefik",
            0,
            id="Traefik has taken over the class",
        ),
        (search(NGINX, drainTime="10m"), CHART, "ingress-nginx", 600),
        (search("a.test/b", namespace="a", selector={"matchLabels": CHART}), CHART, "a", None),
    ],
)
async def test_a_controller_is_found_and_its_drain_time_known(wanted, labels, namespace, drain):
    found = await find(wanted, proxy("a", labels, f"--controller-class={wanted.target.controller}"))

    assert (found.namespace, wanted.profile.drain_seconds) == (namespace, drain)


@pytest.mark.parametrize(
    ("controller", "args", "expected"),
    [
        (NGINX, [f"--controller-class={INTERNAL}"], ["first"]),
        (INTERNAL, [f"--controller-class={INTERNAL}"], ["second"]),
        (INTERNAL, ["--controller-class", INTERNAL], ["second"]),
        (INTERNAL, ["--controller-class=$(CLASS)"], ["second"]),
        (INTERNAL, ["--ingress-class-by-name", "--ingress-class=nginx"], ["second"]),
    ],
)
async def test_two_installs_of_ingress_nginx_are_told_apart(controller, args, expected):
    pods = (
        proxy("first", {**CHART, "app": "first"}),
        proxy("second", {**CHART, "app": "second"}, *args),
    )

    found = await find(search(controller), *pods)

    assert [each.name for each in found.replicas] == expected
    assert [found.selector["matchLabels"]["app"]] == expected


async def test_another_installs_pods_are_not_taken_for_the_missing_ones():
    with pytest.raises(Blocked, match=f"and has --controller-class={INTERNAL}"):
        await find(search(INTERNAL), proxy("first", CHART))


@pytest.mark.parametrize("name", get_args(ProfileName))
def test_no_profile_lifts_the_refusal_of_load_balancers(name):
    wanted = search("ingress.k8s.aws/alb", profile=name)

    with pytest.raises(Blocked, match="load balancer for each"):
        refuse_load_balancers(wanted.spec, wanted.target, wanted.profile)


def test_nginx_gateway_fabric_runs_beside_its_gateway():
    controller = "gateway.nginx.org/nginx-gateway-controller"
    target = Target("Gateway", "front", controller, {}, "team", {"port": 80})

    wanted = ControllerSearch(IngressSpec(), target, profile_of(controller))

    assert wanted.selectors == [
        {"matchLabels": {"gateway.networking.k8s.io/gateway-name": "front"}}
    ]
    assert wanted.namespaces[0] == "team"


@pytest.mark.parametrize(
    ("controller", "expected"),
    [
        ("nginx.org/ingress-controller", {"nginx.org/websocket-services": "ist-edge-backend"}),
        ("projectcontour.io/contour", {"projectcontour.io/websocket-routes": "/steady/0a1b"}),
    ],
)
def test_the_route_that_carries_websockets_asks_for_them(controller, expected):
    annotation = profile_of(controller).websocket_annotation
    routes = replace(ROUTES, paths_per_route=2, steady_annotations=dict([annotation]))

    assert routes.manifest("steady")["metadata"]["annotations"] == expected
    assert routes.manifest("load-0")["metadata"]["annotations"] == {}


async def test_a_name_is_looked_up_once_and_outlasts_its_dns(monkeypatch):
    answers = [[(0, 0, 0, "", (address, 0)) for address in ("192.0.2.1", "192.0.2.2")]]

    def getaddrinfo(*_, **__):
        if not answers:
            raise socket.gaierror
        return answers.pop()

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(resolver, "_known", {})

    first = {(await resolver.addresses_of("front.edge"))[0] for _ in range(50)}
    monkeypatch.setattr(resolver, "_FRESH_SECONDS", -1)

    assert first == set(await resolver.addresses_of("front.edge")) == {"192.0.2.1", "192.0.2.2"}
