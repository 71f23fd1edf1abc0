"""Before a round's failures are held against the controller: what else could explain them."""

import asyncio
from contextlib import suppress

from seatrial.ingress.facts import Controller, Facts, Step
from seatrial.ingress.measuring.guards import node_lost
from seatrial.ingress.measuring.targets import HTTP_ROUTES, find_target
from seatrial.ingress.pod.records import Stop
from seatrial.ingress.pod.routes import STEADY, RouteSet
from seatrial.kube.client import Client
from seatrial.kube.errors import KubeError, Refused
from seatrial.kube.objects import name_of
from seatrial.kube.resources import INGRESSES, SERVICES
from seatrial.kube.transport import Params
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked, CannotMeasure
from seatrial.runtime.run import Run

_KUBELET_SECONDS = 10
_PAUSE_SECONDS = 0.5
_GONE = (CommonCode.CLASS_NOT_FOUND, IngressCode.GATEWAY_NOT_FOUND, IngressCode.LISTENER_NOT_FOUND)


async def rule_out_other_causes(
    run: Run[IngressSpec], facts: Facts, controller: Controller, routes: RouteSet, backend: Json
) -> None:
    """Raises CannotMeasure if something that the requests needed has gone."""
    step, runner = facts.current, run.owner.runner
    if step:
        failing = {*step.traffic.by_replica, *(step.unserved.by_replica if step.unserved else ())}
    else:  # the cold start keeps no tally
        stop = facts.ended.stop if facts.ended else None
        blamed = stop in (Stop.TRAFFIC_FAILING, Stop.NEVER_SERVED)
        failing = {replica.name for replica in controller.replicas if blamed}
    if not failing or facts.disturbed:
        return
    await _confirm_routes(runner, routes, [STEADY, *_wanted_but_unserved(step)])
    await _confirm_target(run, facts)
    for pod in controller.pods:
        if (name := pod.replica.name) in failing:
            await confirm_alive(runner, str(controller.namespace), name, pod.container, pod.node)
    node = backend["spec"]["nodeName"]
    await confirm_alive(runner, routes.namespace, name_of(backend), "backend", node)


def _wanted_but_unserved(step: Step | None) -> list[str]:
    if not step or not step.unserved:
        return []
    deleted = {sample.route for sample in step.samples if sample.change == "Delete"}
    return [route for route in step.unserved.routes if route not in deleted]


async def _confirm_routes(runner: Client, routes: RouteSet, names: list[str]) -> None:
    """They also go with their CRD."""
    kind = INGRESSES if isinstance(routes.parent, str) else HTTP_ROUTES
    for resource, name in [*((kind, name) for name in names), (SERVICES, "backend")]:
        if not await runner.get(resource, routes.namespace, routes.object_name(name)):
            subject = f"{resource.kind}/{routes.object_name(name)}"
            remedy = "Keep whatever deleted it away from this namespace, and run it again."
            raise CannotMeasure(
                IngressCode.ROUTE_LOST, subject, f"Something else deleted {subject}.", remedy
            )


async def _confirm_target(run: Run[IngressSpec], facts: Facts) -> None:
    try:
        await find_target(run)
    except Blocked as problem:
        if problem.finding.code not in _GONE:
            raise
        message = f"{facts.target} was changed or deleted during the run. {problem}"
        remedy = "Run it again when the controller is not being reconfigured."
        raise CannotMeasure(
            IngressCode.CONTROLLER_CHANGED, str(facts.target), message, remedy
        ) from problem


async def confirm_alive(
    client: Client, namespace: str, pod: str, container: str, node: str
) -> None:
    """Raises NodeTrouble unless the pod's kubelet answers.

    Kubernetes takes most of a minute to notice a node that died without a word. A request for one
    line of log reaches the kubelet at once, or does not.
    """
    if await _has_log(client, namespace, pod, container):
        return
    await client.server_version()  # waits for the API server, if that is what did not answer
    if not await _has_log(client, namespace, pod, container):
        raise node_lost(pod, node)


async def _has_log(client: Client, namespace: str, pod: str, container: str) -> bool:
    params: Params = {"container": container, "follow": "false", "tailLines": 1}
    with suppress(TimeoutError):
        async with asyncio.timeout(_KUBELET_SECONDS):
            while True:
                try:
                    async with client.logs(namespace, pod, params):
                        return True
                except Refused:
                    return True
                except KubeError:
                    await asyncio.sleep(_PAUSE_SECONDS)
    return False
