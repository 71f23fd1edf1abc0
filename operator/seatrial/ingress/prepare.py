"""A scale test's preflight: find the ingress controller, and see if it is safe to load."""

import logging

from seatrial.ingress.facts import Facts, Target
from seatrial.ingress.measuring.certificates import refuse_certificate_orders
from seatrial.ingress.measuring.control_plane import find_control_plane
from seatrial.ingress.measuring.discovery import ControllerSearch, find_controller, profile_for
from seatrial.ingress.measuring.guards import pressure_on
from seatrial.ingress.measuring.route_secrets import issues_certificates
from seatrial.ingress.measuring.scaling import check_scalable
from seatrial.ingress.measuring.targets import find_target
from seatrial.ingress.profiles import Profile
from seatrial.kube.resources import NODES
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)


async def controller_in_use(run: Run[IngressSpec]) -> str:
    """Return the name of the lock that keeps two tests from loading one controller at once.

    It names the product, such as Traefik, because several classes and Gateways can share one
    install.
    """
    return profile_for(run.spec, await find_target(run)).title


async def prepare(run: Run[IngressSpec]) -> Facts:
    """Look up what a run needs, without creating anything. Raise Blocked if it cannot start."""
    spec, target = run.spec, await find_target(run)
    profile = profile_for(spec, target)
    refuse_load_balancers(spec, target, profile)
    controller = await find_controller(run.owner, ControllerSearch(spec, target, profile))
    refuse_certificate_orders(spec, target, controller)
    certificates = await issues_certificates(run, profile, controller)
    if spec.replicas or spec.cold_start:
        await check_scalable(run.owner, controller)
    if spec.guards.node_pressure:
        async with run.cluster.watch(NODES) as nodes:
            if finding := pressure_on({pod.node for pod in controller.pods}, nodes):
                raise Blocked.by(finding)
    reads_kubelets = run.cluster.prober_reads_kubelets and await run.owner.runner.may(
        "get", NODES, None, "metrics"
    )
    version = await run.cluster.client.server_version()
    log.debug(
        "Testing %s, which is served by %s with %d replicas; kubelets may be read: %s",
        target,
        profile.title,
        len(controller.replicas),
        reads_kubelets,
    )
    facts = Facts(version, target, profile, controller, reads_kubelets)
    facts.issues_certificates = certificates
    await find_control_plane(run.owner, spec, facts)
    return facts


def refuse_load_balancers(spec: IngressSpec, target: Target, profile: Profile) -> None:
    """Raise Blocked if the controller could create a cloud load balancer for every test route."""
    shared = (
        profile.sharing_annotation
        and profile.sharing_annotation in (spec.routes.annotations or {}).items()
    )
    if profile.load_balancer_per_route and not shared:
        alternative = (
            ", or spec.routes.annotations to {}: {}".format(*profile.sharing_annotation)
            if profile.sharing_annotation
            else ""
        )
        raise Blocked(
            IngressCode.LOAD_BALANCER_PER_ROUTE,
            str(target),
            f"The controller {target.controller} can create a load balancer for each Ingress,"
            f" and this test would create {spec.steps[-1]:,}.",
            f"Set spec.ingressClassName to a class whose routes share their proxies{alternative}.",
        )
