"""Finds the IngressClass, or the Gateway and its listener, that a scale test's routes attach to."""

from contextlib import suppress

from seatrial.ingress.facts import Target
from seatrial.ingress.measuring.discovery import ControllerSearch, controller_flag, profile_for
from seatrial.kube.errors import Denied, UnknownKind
from seatrial.kube.objects import dig, name_of
from seatrial.kube.resources import INGRESS_CLASSES, Resource
from seatrial.model.base import Json
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import GatewayReference, IngressSpec, Routes
from seatrial.runtime.classes import find_class
from seatrial.runtime.errors import Blocked, missing_grant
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
        flags = await _flags_for_a_gateway(run, namespace)
        raise missing_grant(run.owner.namespace, problem, flags) from problem
    if gateway is None:
        message = f"The namespace {namespace} has no Gateway named {name}."
        remedy = "Correct spec.gatewayRef, or install the Gateway API and create the Gateway."
        raise Blocked(IngressCode.GATEWAY_NOT_FOUND, subject, message, remedy)
    spec = gateway["spec"]
    listener = choose_listener(
        subject,
        spec["listeners"],
        reference.section_name,
        run.spec.routes,
        from_elsewhere=namespace != run.owner.namespace,
    )
    found = await find_class(
        run.cluster, GATEWAY_CLASSES, spec["gatewayClassName"], field="its gatewayClassName"
    )
    controller = found["spec"]["controllerName"]
    return Target("Gateway", name, controller, found["metadata"], namespace, listener)


async def _flags_for_a_gateway(run: Run[IngressSpec], namespace: str) -> str:
    """Return the `seatrial grant` flags for reading a Gateway in `namespace`.

    The Gateway's class is unknown until it can be read. If the controllers of all GatewayClasses
    run in one namespace, the flags cover that too, so that the user need not grant twice.
    """
    spec, namespaces = run.spec, {run.spec.controller.namespace}
    if not spec.controller.namespace and not spec.controller.address:
        with suppress(UnknownKind):
            async with run.cluster.watch(GATEWAY_CLASSES) as classes:
                namespaces = {_likely_namespace(spec, each, namespace) for each in classes}
    flags = {namespace: f"--read-controller {namespace}"}
    if len(namespaces) == 1 and (controller_namespace := namespaces.pop()):
        flags[controller_namespace] = controller_flag(spec, controller_namespace)
    return " ".join(flags.values())


def _likely_namespace(spec: IngressSpec, gateway_class: Json, gateway_namespace: str) -> str | None:
    """Guess the namespace of a GatewayClass's proxy pods. `beside` is the Gateway's namespace."""
    controller = gateway_class["spec"]["controllerName"]
    target = Target("Gateway", "", controller, gateway_class["metadata"])
    profile = profile_for(spec, target)
    if profile.in_gateway_namespace:
        return gateway_namespace
    return next(iter(ControllerSearch(spec, target, profile).namespaces), None)


def choose_listener(
    subject: str,
    listeners: list[Json],
    name: str | None,
    routes: Routes,
    *,
    from_elsewhere: bool = False,
) -> Json:
    """Return the listener that will serve the test's routes.

    Raise Blocked if there is none. `from_elsewhere` says that the routes are in another namespace
    than the Gateway.
    """
    protocol = "HTTPS" if routes.tls else "HTTP"
    fitting = [
        each
        for each in listeners
        if each["protocol"] == protocol
        and name in (None, each["name"])
        and (hosts := each.get("hostname", "*")).startswith("*")
        and f".{routes.domain}".endswith(hosts[1:])
    ]
    if admitting := [each for each in fitting if _admits_routes(each, from_elsewhere)]:
        # A request goes to the listener with the most specific hostname, and to no other.
        return max(admitting, key=lambda each: len(each.get("hostname", "")))
    if fitting:
        raise Blocked(
            IngressCode.LISTENER_NOT_FOUND,
            subject,
            f"Its listener {fitting[0]['name']} takes no HTTPRoutes from the test's namespace.",
            "Widen its allowedRoutes, or create the test in the Gateway's namespace.",
        )
    named = f" named {name}" if name else ""
    known = ", ".join(
        f"{each['name']} ({each['protocol']}, {each.get('hostname', 'any host')})"
        for each in listeners
    )
    raise Blocked(
        IngressCode.LISTENER_NOT_FOUND,
        subject,
        f"It has no {protocol} listener{named} for hosts below {routes.domain}, only {known}.",
        "Set spec.routes.tls, spec.routes.domain and spec.gatewayRef.sectionName to fit one.",
    )


def _admits_routes(listener: Json, from_elsewhere: bool) -> bool:
    """Whether allowedRoutes may admit our HTTPRoutes.

    A namespace selector is assumed to match, because the test's ServiceAccount may not read
    namespaces.
    """
    kinds = [each["kind"] for each in dig(listener, "allowedRoutes", "kinds") or []]
    only_its_own = dig(listener, "allowedRoutes", "namespaces", "from") in (None, "Same")
    return (not kinds or HTTP_ROUTES.kind in kinds) and not (from_elsewhere and only_its_own)
