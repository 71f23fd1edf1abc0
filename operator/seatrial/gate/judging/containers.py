"""Reads pods' container statuses, to explain why a pod is not running or has failed. No I/O."""

from collections.abc import Iterable, Iterator

from seatrial.kube.objects import condition_of, dig, name_of
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.status import Finding
from seatrial.model.verdict import warning

_UNPULLABLE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


def statuses_of(pod: Json) -> list[Json]:
    keys = ("initContainerStatuses", "containerStatuses")
    return [each for key in keys for each in dig(pod, "status", key) or []]


def is_running_or_done(pod: Json) -> bool:
    """Whether one of the pod's main containers is running, or has succeeded."""
    states = (each.get("state") or {} for each in dig(pod, "status", "containerStatuses") or [])
    is_busy = any("running" in it or dig(it, "terminated", "exitCode") == 0 for it in states)
    return is_busy or dig(pod, "status", "phase") == "Succeeded"


def obstacle(pod: Json) -> str | None:
    """A sentence that says why the pod is stuck, if it is.

    It has the kubelet's reason but not its message, which may quote secret values of the manifest.
    """
    if condition_of(pod, "PodScheduled").get("reason") == "SchedulingGated":
        return f"The pod {name_of(pod)} is held by a scheduling gate."
    for image in unpullable([pod]):
        return image.message
    for container in statuses_of(pod):
        reason = dig(container, "state", "waiting", "reason")
        is_stuck = reason not in (None, "ContainerCreating", "PodInitializing")
        sentences = [f"The pod {name_of(pod)} is in {reason}."] if is_stuck else []
        if code := dig(container, "lastState" if is_stuck else "state", "terminated", "exitCode"):
            name, namespace = container["name"], pod["metadata"]["namespace"]
            logs = f"kubectl logs -n {namespace} {name_of(pod)} -c {name}"
            subject = "It last" if is_stuck else f"The pod {name_of(pod)}"
            sentences.append(f"{subject} exited with code {code}. Run `{logs}`.")
        if sentences:
            return " ".join(sentences)
    return None


def exit_code(pods: Iterable[Json]) -> int | None:
    """The exit code of a failed container, from the newest pod that has one."""
    newest_first = sorted(pods, key=lambda it: it["metadata"]["creationTimestamp"], reverse=True)
    codes = (
        dig(each, key, "terminated", "exitCode")
        for pod in newest_first
        for key in ("state", "lastState")
        for each in statuses_of(pod)
    )
    return next(filter(None, codes), None)


def unpullable(pods: Iterable[Json]) -> Iterator[Finding]:
    """A finding for each image that cannot be pulled.

    It is a warning, since the kubelet retries.
    """
    first: dict[str, Json] = {}
    for pod in pods:
        containers = [*(pod["spec"].get("initContainers") or []), *pod["spec"]["containers"]]
        images = {each["name"]: each.get("image", "") for each in containers}
        for each in statuses_of(pod):
            if dig(each, "state", "waiting", "reason") in _UNPULLABLE:
                first.setdefault(images[each["name"]], pod)
    for image, pod in first.items():
        message = f"The pod {name_of(pod)} cannot pull the image {image}."
        remedy = "Correct its name or the pull secrets. The pod's Events quote the registry."
        yield warning(CommonCode.IMAGE_UNAVAILABLE, f"Pod/{name_of(pod)}", message, remedy)
