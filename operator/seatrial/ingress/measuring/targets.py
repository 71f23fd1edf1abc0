"""Finding the IngressClass, or the Gateway and its listener, that a spec names."""

from seatrial.ingress.facts import Target
from seatrial.kube.errors import Denied
from seatrial.kube.objects import name_of
from seatrial.kube.resources import INGRESS_CLASSES, Resource
from seatrial.model.base import Json
from seatrial.model.ingress import GatewayReference, IngressSpec, Routes
from seatrial.runtime.classes import find_class
from seatrial.runtime.problems import Blocked, missing_grant
from seatrial.runtime.run import Run

GATEWAY_GROUP = "gateway.networking.k8s.io"
HTTP_ROUTES = Resource(f"{GATEWAY_GROUP}/v1", "HTTPRoute", "httproutes")
GATEWAYS = Resource(f"{GATEWAY_GROUP}/v1", "Gateway", "gateways")
GATEWAY_CLASSES = Resource(f"{GATEWAY_GROUP}/v1", "GatewayClass", "gatewayclasses", False)


async def find_target(run: Run[IngressSpec]) -> Target:
    if reference := run.spec.gateway_ref:
        return await _find_gateway(run, reference)
    found = await find_class(
        run.cluster,
        INGRESS_CLASSES,
        run.spec.ingress_class_name,
        field="spec.ingressClassName",
    )
    return Target("IngressClass", name_of(found), found["spec"]["controller"], found["metadata"])


async def _find_gateway(run: Run[IngressSpec], reference: GatewayReference) -> Target:
    name, namespace = reference.name, reference.namespace or run.owner.namespace
    subject = f"Gateway/{namespace}/{name}"
    try:
        gateway = await run.owner.runner.get(GATEWAYS, namespace, name)
    except Denied as problem:
        flag = f"--read-controller {namespace}"
        raise missing_grant(run.owner.namespace, problem, flag) from problem
    if gateway is None:
        message = f"The namespace {namespace} has no Gateway named {name}."
        remedy = "Correct spec.gatewayRef, or install the Gateway API and create the Gateway."
        raise Blocked("GatewayNotFound", subject, message, remedy)
    spec = gateway["spec"]
    listener = choose_listener(subject, spec["listeners"], reference.section_name, run.spec.routes)
    found = await find_class(
        run.cluster, GATEWAY_CLASSES, spec["gatewayClassName"], field="its gatewayClassName"
    )
    controller = found["spec"]["controllerName"]
    return Target("Gateway", name, controller, found["metadata"], namespace, listener)


def choose_listener(subject: str, listeners: list[Json], name: str | None, routes: Routes) -> Json:
    protocol = "HTTPS" if routes.tls else "HTTP"
    for listener in listeners:
        hosts = listener.get("hostname", "*")
        takes_ours = hosts.startswith("*") and f".{routes.domain}".endswith(hosts[1:])
        if listener["protocol"] == protocol and takes_ours and name in (None, listener["name"]):
            return listener
    named = f" named {name}" if name else ""
    known = ", ".join(
        f"{each['name']} ({each['protocol']}, {each.get('hostname', 'any host')})"
        for each in listeners
    )
    raise Blocked(
        "ListenerNotFound",
        subject,
        f"It has no {protocol} listener{named} for hosts below {routes.domain}, only {known}.",
        "Set spec.routes.tls, spec.routes.domain and spec.gatewayRef.sectionName to fit one.",
    )
