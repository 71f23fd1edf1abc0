"""What the kubelet says of a pod's containers. No I/O."""

from collections.abc import Iterable, Iterator

from seatrial.kube.objects import dig, name_of
from seatrial.model.base import Json
from seatrial.model.status import Finding
from seatrial.model.verdict import warning

_UNPULLABLE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


def statuses_of(pod: Json) -> list[Json]:
    keys = ("initContainerStatuses", "containerStatuses")
    return [each for key in keys for each in dig(pod, "status", key) or []]


def has_started(pod: Json) -> bool:
    """Whether one of its main containers runs or has run."""
    containers = dig(pod, "status", "containerStatuses") or []
    states = (each.get(key) or {} for each in containers for key in ("state", "lastState"))
    return any("running" in state or "terminated" in state for state in states)


def exit_code(pods: Iterable[Json]) -> int | None:
    """That of a container that has failed, in the newest pod that has one."""
    newest_first = sorted(pods, key=lambda it: it["metadata"]["creationTimestamp"], reverse=True)
    codes = (
        dig(each, key, "terminated", "exitCode")
        for pod in newest_first
        for key in ("state", "lastState")
        for each in statuses_of(pod)
    )
    return next(filter(None, codes), None)


def unpullable(pods: Iterable[Json]) -> Iterator[Finding]:
    """One for each image. It is only a Warning, since the kubelet keeps trying."""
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
        yield warning("ImageUnavailable", f"Pod/{name_of(pod)}", message, remedy)
