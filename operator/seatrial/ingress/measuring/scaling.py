"""Scales the ingress controller's Deployment for a test, and restores its replica count afterwards.

The original count is stored in the test's status before anything changes, so that it survives a
crash of the operator. An annotation on the Deployment would need the right to patch it. That right
allows running any code as the controller, which can usually read every Secret.
"""

import asyncio
import logging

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

log = logging.getLogger(__name__)

_SCALES = Resource("apps/v1", "Deployment", "deployments", subresource="scale")
_AUTOSCALERS = Resource("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")


async def check_scalable(owner: Owner, controller: Controller) -> Json:
    """Return the Deployment's Scale subresource. Raise Blocked if the test may not change it."""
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
    """Scale the controller to `replicas`, or add one replica if that is None."""
    status, scale = _status(run), await check_scalable(run.owner, controller)
    if (scaled := status.scaled) and _size(scale) != scaled.set_to[-1]:
        raise CannotMeasure(
            IngressCode.CONTROLLER_CHANGED,
            f"Deployment/{scaled.namespace}/{scaled.name}",
            f"Something else scaled the Deployment {scaled.namespace}/{scaled.name} from"
            f" {scaled.set_to[-1]} to {_size(scale)} during the run.",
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
    log.debug("Scaling the controller from %d to %d replicas", _size(scale), replicas)
    patching = asyncio.create_task(
        run.owner.runner.patch(_SCALES, scale, {"spec": {"replicas": replicas}})
    )
    try:
        await asyncio.shield(patching)
    finally:
        # Even if the run is cancelled, wait for the patch. Otherwise it could take effect after
        # `restore_size` has read the size.
        await asyncio.wait([patching])


async def restore_size(run: Run[IngressSpec]) -> None:
    """Restore the controller's original size, unless someone else has scaled it since."""
    status, runner = _status(run), run.owner.runner
    if (scaled := status.scaled) is None:
        return
    try:
        scale = await runner.get(_SCALES, scaled.namespace, scaled.name)
        if scale and uid_of(scale) == scaled.uid and _size(scale) in scaled.set_to:
            log.debug("Restoring the controller to %d replicas", scaled.original_replicas)
            await runner.patch(_SCALES, scale, {"spec": {"replicas": scaled.original_replicas}})
        else:
            log.debug("Not restoring the controller's size: it was scaled or replaced by others")
    except Denied as problem:
        raise Blocked(
            IngressCode.CONTROLLER_NOT_RESTORED,
            f"Deployment/{scaled.namespace}/{scaled.name}",
            f"The runner may no longer scale the Deployment {scaled.namespace}/{scaled.name} back"
            f" to {scaled.original_replicas}. To do that yourself, run: kubectl scale deployment"
            f" {scaled.name} -n {scaled.namespace} --replicas {scaled.original_replicas}",
            f"Run: seatrial grant {run.owner.namespace} --scale-controller {scaled.namespace}",
        ) from problem
    status.scaled = None
    await run.save()


def _size(scale: Json) -> int:
    return dig(scale, "spec", "replicas") or 0


def _status(run: Run[IngressSpec]) -> IngressStatus:
    assert isinstance(run.status, IngressStatus)
    return run.status
