"""What must be in place before a test starts."""

from seatrial.ingress.facts import Facts, Target
from seatrial.ingress.measuring.certificates import refuse_certificate_orders
from seatrial.ingress.measuring.discovery import Search, find_controller
from seatrial.ingress.measuring.guards import pressure_on
from seatrial.ingress.measuring.scaling import check_scalable
from seatrial.ingress.measuring.targets import find_target
from seatrial.ingress.profiles import Profile, profile_of
from seatrial.kube.resources import NODES
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked
from seatrial.runtime.run import Run


async def controller_in_use(run: Run[IngressSpec]) -> str:
    """By make and not by class, since several classes and Gateways can share one install."""
    return profile_of((await find_target(run)).controller).title


async def prepare(run: Run[IngressSpec]) -> Facts:
    spec, target = run.spec, await find_target(run)
    profile = profile_of(target.controller, spec.controller.reload_log)
    refuse_load_balancers(spec, target, profile)
    controller = await find_controller(run.owner, Search(spec, target, profile))
    refuse_certificate_orders(spec, target, controller)
    if spec.replicas or spec.cold_start:
        await check_scalable(run.owner, controller)
    if spec.guards.node_pressure:
        async with run.cluster.watch(NODES) as nodes:
            if finding := pressure_on({pod.node for pod in controller.pods}, nodes):
                raise Blocked.by(finding)
    reads_kubelets = await run.owner.runner.may("get", NODES, None, "metrics")
    version = await run.cluster.client.server_version()
    return Facts(version, target, profile, controller, reads_kubelets)


def refuse_load_balancers(spec: IngressSpec, target: Target, profile: Profile) -> None:
    shared = profile.shared_by and profile.shared_by in (spec.routes.annotations or {}).items()
    if profile.load_balancer_per_route and not shared:
        way_out = (
            ", or spec.routes.annotations to {}: {}".format(*profile.shared_by)
            if profile.shared_by
            else ""
        )
        raise Blocked(
            IngressCode.LOAD_BALANCER_PER_ROUTE,
            str(target),
            f"The controller {target.controller} can create a load balancer for each Ingress,"
            f" and this test would create {spec.steps[-1]:,}.",
            f"Set spec.ingressClassName to a class whose routes share their proxies{way_out}.",
        )
