"""Changing the controller's size, and giving it back.

The original size is in the test's status before anything changes, so that it outlives a crash.
A note on the Deployment would take the right to patch that, and so to run any code as the
controller, which can usually read every Secret.
"""

import asyncio

from seatrial.ingress.facts import Controller
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied
from seatrial.kube.objects import dig, name_of, uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec, IngressStatus, ScaledController
from seatrial.runtime.errors import Blocked, CannotMeasure, missing_grant
from seatrial.runtime.owner import Owner
from seatrial.runtime.run import Run

_SCALES = Resource("apps/v1", "Deployment", "deployments", subresource="scale")
_AUTOSCALERS = Resource("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")


async def check_scalable(owner: Owner, controller: Controller) -> Json:
    """Gives the Deployment's Scale."""
    namespace, (name, *others) = controller.namespace, {pod.deployment for pod in controller.pods}
    remedy = "Remove spec.replicas and spec.coldStart"
    if not await owner.runner.may("patch", _SCALES, namespace, "scale"):
        evidence = f"it may not scale the controller in {namespace}"
        raise missing_grant(owner.namespace, evidence, f"--scale-controller {namespace}")
    scale = await owner.runner.get(_SCALES, namespace, name) if name and not others else None
    if scale is None:
        message = "The controller's pods are not those of one Deployment."
        raise Blocked(IngressCode.CANNOT_SCALE, "spec.replicas", message, f"{remedy}.")
    for autoscaler in (await owner.runner.list_all(Query(_AUTOSCALERS, namespace)))[0]:
        target = autoscaler["spec"]["scaleTargetRef"]
        if (target["kind"], target["name"]) == ("Deployment", name):
            subject = f"HorizontalPodAutoscaler/{name_of(autoscaler)}"
            message = f"{subject} decides the size of the Deployment {name}."
            raise Blocked(
                IngressCode.CANNOT_SCALE, subject, message, f"{remedy}, or the autoscaler."
            )
    return scale


async def resize(run: Run[IngressSpec], controller: Controller, replicas: int | None) -> None:
    """None is one more than it has."""
    status, scale = _status(run), await check_scalable(run.owner, controller)
    if (note := status.scaled) and _size(scale) != note.set_to[-1]:
        raise CannotMeasure(
            IngressCode.CONTROLLER_CHANGED,
            f"Deployment/{note.namespace}/{note.name}",
            f"Something else scaled the Deployment {note.namespace}/{note.name} from"
            f" {note.set_to[-1]} to {_size(scale)} during the run.",
            "Pause whatever else sets the controller's size, and run it again.",
        )
    replicas = replicas or _size(scale) + 1
    status.scaled = status.scaled or ScaledController(
        namespace=scale["metadata"]["namespace"],
        name=name_of(scale),
        uid=uid_of(scale),
        original_replicas=_size(scale),
    )
    status.scaled.set_to.append(replicas)
    await run.save()
    patching = asyncio.create_task(
        run.owner.runner.patch(_SCALES, scale, {"spec": {"replicas": replicas}})
    )
    try:
        await asyncio.shield(patching)
    finally:
        await asyncio.wait([patching])  # abandoned, it could land after `restore_size` has looked


async def restore_size(run: Run[IngressSpec]) -> None:
    status, runner = _status(run), run.owner.runner
    if (note := status.scaled) is None:
        return
    try:
        scale = await runner.get(_SCALES, note.namespace, note.name)
        if scale and uid_of(scale) == note.uid and _size(scale) in note.set_to:
            await runner.patch(_SCALES, scale, {"spec": {"replicas": note.original_replicas}})
    except Denied as problem:
        raise Blocked(
            IngressCode.CONTROLLER_NOT_RESTORED,
            f"Deployment/{note.namespace}/{note.name}",
            f"The runner may no longer scale the Deployment {note.namespace}/{note.name} back to"
            f" {note.original_replicas}. To do that yourself, run: kubectl scale deployment"
            f" {note.name} -n {note.namespace} --replicas {note.original_replicas}",
            f"Run: seatrial grant {run.owner.namespace} --scale-controller {note.namespace}",
        ) from problem
    status.scaled = None
    await run.save()


def _size(scale: Json) -> int:
    return dig(scale, "spec", "replicas") or 0


def _status(run: Run[IngressSpec]) -> IngressStatus:
    assert isinstance(run.status, IngressStatus)
    return run.status
