"""Looks for other explanations of failed requests, before a scale test blames the controller.

Requests also fail when someone deletes a route, its Service or its class, or when a node dies.
"""

import asyncio
import logging
from contextlib import suppress

import tenacity

from seatrial.ingress.facts import Controller, Facts, Step
from seatrial.ingress.measuring.guards import node_lost
from seatrial.ingress.measuring.targets import HTTP_ROUTES, find_target
from seatrial.ingress.pod.records import StopReason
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

log = logging.getLogger(__name__)

_KUBELET_SECONDS = 10
_PAUSE_SECONDS = 0.5
_GONE = (CommonCode.CLASS_NOT_FOUND, IngressCode.GATEWAY_NOT_FOUND, IngressCode.LISTENER_NOT_FOUND)


async def rule_out_other_causes(
    run: Run[IngressSpec], facts: Facts, controller: Controller, routes: RouteSet, backend: Json
) -> None:
    """If requests failed, raise CannotMeasure when an object or a node that they needed is gone."""
    step, runner = facts.current, run.owner.runner
    if step:
        failing = {*step.traffic.by_replica, *(step.unserved.by_replica if step.unserved else ())}
    # The first routes and a cold start have no step, and so no count of failures by replica.
    else:
        stop = facts.ended.stop if facts.ended else None
        blamed = stop in (StopReason.TRAFFIC_FAILING, StopReason.NEVER_SERVED)
        failing = {replica.name for replica in controller.replicas if blamed}
    failing.update(facts.ended.answers if facts.ended else ())
    if not failing or facts.disrupted:
        return
    log.debug("Requests to %d replicas failed: looking for lost objects and nodes", len(failing))
    await _confirm_routes(runner, routes, [STEADY, *_wanted_but_unserved(step)])
    await _confirm_target(run, facts)
    for pod in controller.pods:
        if (name := pod.replica.name) in failing:
            await confirm_alive(runner, str(controller.namespace), name, pod.container, pod.node)
    node = backend["spec"]["nodeName"]
    await confirm_alive(runner, routes.namespace, name_of(backend), "backend", node)


def _wanted_but_unserved(step: Step | None) -> list[str]:
    """Return the routes that were not served, except those that the prober itself deleted."""
    if not step or not step.unserved:
        return []
    deleted = {sample.route for sample in step.samples if sample.change == "Delete"}
    return [route for route in step.unserved.routes if route not in deleted]


async def _confirm_routes(runner: Client, routes: RouteSet, names: list[str]) -> None:
    """Raise CannotMeasure if a route or the backend's Service was deleted, or the routes' CRD."""
    kind = INGRESSES if isinstance(routes.parent, str) else HTTP_ROUTES
    for resource, name in [*((kind, name) for name in names), (SERVICES, "backend")]:
        if not await runner.get(resource, routes.namespace, routes.object_name(name)):
            subject = f"{resource.kind}/{routes.object_name(name)}"
            remedy = "Find out what deleted it, stop that, and run the test again."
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
    """Raise NodeTrouble unless the pod's kubelet answers.

    Kubernetes takes most of a minute to notice a node that has died. A request for one log line
    goes to the kubelet, so it shows at once whether the node is alive.
    """
    if await _has_log(client, namespace, pod, container):
        return
    # The API server may be what did not answer. This call waits until it is back.
    await client.server_version()
    if not await _has_log(client, namespace, pod, container):
        raise node_lost(pod, node)


async def _has_log(client: Client, namespace: str, pod: str, container: str) -> bool:
    params: Params = {"container": container, "follow": "false", "tailLines": 1}
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(KubeError), wait=tenacity.wait_fixed(_PAUSE_SECONDS)
    )

    async def open_log() -> None:
        # A refusal, such as a missing permission, is no sign of a dead node.
        with suppress(Refused):
            async with client.logs(namespace, pod, params):
                pass

    try:
        async with asyncio.timeout(_KUBELET_SECONDS):
            await retrying(open_log)
    except TimeoutError:
        return False
    return True
