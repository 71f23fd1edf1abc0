"""Proposes an IngressScaleTest for each IngressClass, and for one Gateway of each GatewayClass.

It skips a controller if a test could cost money there, or if its pods cannot be identified.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from seatrial.cli.starters.starter import Proposal, Skipped, Starter
from seatrial.ingress.facts import Target
from seatrial.ingress.measuring.certificates import cert_resolver_entry_points
from seatrial.ingress.measuring.discovery import ControllerSearch, active_pods
from seatrial.ingress.measuring.targets import GATEWAY_CLASSES, GATEWAYS, choose_listener
from seatrial.ingress.profiles import profile_of
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied, NotFound, UnknownKind
from seatrial.kube.objects import dig, label_of, name_of
from seatrial.kube.resources import INGRESS_CLASSES, NAMESPACES, PODS
from seatrial.model.base import Json
from seatrial.model.ingress import INGRESS_SCALE_TEST, IngressSpec, Routes
from seatrial.model.selector import as_text, matches
from seatrial.runtime.errors import Blocked

PodFinder = Callable[[Json], list[Json]]
"""The cluster's pods for a label selector."""

_INSTANCE = "app.kubernetes.io/instance"
_STEPS = (10, 50)


def propose_for_classes(client: BlockingClient) -> Iterator[Proposal]:
    if not (classes := client.items(INGRESS_CLASSES)):
        yield Skipped("Ingresses", "the cluster has no IngressClass.")
    for each in classes:
        target = Target("IngressClass", name_of(each), each["spec"]["controller"], each["metadata"])
        yield proposal_for(target, partial(_pods, client))


def propose_for_gateways(client: BlockingClient, namespace: str) -> Iterator[Proposal]:
    try:
        classes, gateways = client.items(GATEWAY_CLASSES), client.items(GATEWAYS)
    except UnknownKind:
        return
    labels = {"kubernetes.io/metadata.name": namespace}
    with suppress(NotFound, Denied):
        labels = client.get(NAMESPACES, None, namespace)["metadata"]["labels"]
    for each in classes:
        own = [it for it in gateways if it["spec"]["gatewayClassName"] == name_of(each)]
        if target := next(usable_gateways(each, own, namespace, labels), None):
            yield proposal_for(target, partial(_pods, client))
        elif own:
            yield Skipped(
                f"the GatewayClass {name_of(each)}",
                f"none of its Gateways has an HTTP listener that takes routes for {Routes().domain}"
                f" from the namespace {namespace}.",
            )


def usable_gateways(
    gateway_class: Json, gateways: list[Json], namespace: str, labels: dict[str, str]
) -> Iterator[Target]:
    """The Gateways that would serve a route from that namespace, each with its listener."""
    controller, metadata = gateway_class["spec"]["controllerName"], gateway_class["metadata"]
    for each in gateways:
        name, where = name_of(each), each["metadata"]["namespace"]
        listeners = [
            it for it in each["spec"]["listeners"] if _admits(it, where == namespace, labels)
        ]
        with suppress(Blocked):
            listener = choose_listener(name, listeners, None, Routes())
            yield Target("Gateway", name, controller, metadata, where, listener)


def proposal_for(target: Target, find_pods: PodFinder) -> Proposal:
    subject = f"the {target.kind} {target.name}"
    search = ControllerSearch(IngressSpec(), target, profile_of(target.controller, target.metadata))
    if search.profile.load_balancer_per_route:
        return Skipped(subject, f"{target.controller} can create a load balancer for each route.")
    if not search.selectors:
        return Skipped(
            subject,
            f"Seatrial does not know {target.controller}, nor what a route costs there. A test"
            " needs spec.controller.",
        )
    found = (pod for each in search.selectors for pod in active_pods(find_pods(each), each))
    pods = _own_pods(search, list(filter(search.is_proxy, found)))
    namespaces = sorted({each["metadata"]["namespace"] for each in pods})
    if len(namespaces) != 1:
        where = (
            f"runs in {' and '.join(namespaces)}"
            if namespaces
            else "has no pods with its usual labels"
        )
        return Skipped(subject, f"{search.profile.title} {where}. A test needs spec.controller.")
    containers = (each for pod in pods for each in pod["spec"]["containers"])
    if target.kind == "IngressClass" and any(map(cert_resolver_entry_points, containers)):
        return Skipped(
            subject, "its certificate resolver would order a certificate for each route."
        )
    return _starter(search, namespaces[0])


def _starter(search: ControllerSearch, controller_namespace: str) -> Starter:
    target, profile = search.target, search.profile
    name, through = target.name, dict[str, object](ingressClassName=target.name)
    if target.kind == "Gateway":
        reference = {"name": name, "namespace": target.namespace}
        name = f"gateway-{target.namespace}-{name}"
        through = {"gatewayRef": {**reference, "sectionName": target.listener["name"]}}
    spec = {
        **through,
        "controller": {"namespace": controller_namespace},
        "steps": list(_STEPS),
        "samples": 5,  # `report --baseline` needs at least five to compare medians
        "writesPerSecond": 10,
        "traffic": {"requestsPerSecond": 10, "heldConnections": 2},
    }
    about = (
        f"Adds up to {_STEPS[-1]} routes to the live {profile.title} in {controller_namespace},"
        " times single changes, then removes them."
    )
    if not profile.in_place:
        about += (
            " It reloads for these routes as for any other, which can cut long-lived connections."
        )
    reads = list(filter(None, [controller_namespace, target.namespace]))
    return Starter(
        INGRESS_SCALE_TEST,
        name,
        spec,
        about,
        reads,
        advice="Raise steps gradually.",
        causes_reloads=not profile.in_place,
    )


def _own_pods(search: ControllerSearch, pods: list[Json]) -> list[Json]:
    """A cluster can hold several installs of one controller, each with a class of its own."""
    metadata = search.target.metadata
    release = dig(metadata, "annotations", "meta.helm.sh/release-namespace")
    instance = dig(metadata, "labels", _INSTANCE)
    for where in (search.target.namespace if search.profile.gateway_labels else None, release):
        pods = [it for it in pods if it["metadata"]["namespace"] == where] or pods
    return [it for it in pods if instance and label_of(it, _INSTANCE) == instance] or pods


def _admits(listener: Json, in_same_namespace: bool, labels: dict[str, str]) -> bool:
    kinds = [each["kind"] for each in dig(listener, "allowedRoutes", "kinds") or []]
    rule = dig(listener, "allowedRoutes", "namespaces") or {}
    by_origin = {
        "All": True,
        "Same": in_same_namespace,
        "Selector": "selector" in rule and matches(rule["selector"], labels),
    }
    return by_origin.get(rule.get("from", "Same"), False) and (not kinds or "HTTPRoute" in kinds)


def _pods(client: BlockingClient, selector: Json) -> list[Json]:
    return client.items(PODS, labels=as_text(selector))
