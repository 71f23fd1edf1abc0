"""Finds the StorageClass, IngressClass or other class that a spec names, or the default one."""

from collections.abc import Iterable

from seatrial.kube.objects import dig, name_of
from seatrial.kube.resources import INGRESS_CLASSES, STORAGE_CLASSES, Resource
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.errors import Blocked

_DEFAULT_ANNOTATIONS = {
    INGRESS_CLASSES: ["ingressclass.kubernetes.io/is-default-class"],
    STORAGE_CLASSES: [
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ],
}


def choose_class(resource: Resource, classes: Iterable[Json], name: str | None) -> Json | None:
    """With no name, choose as Kubernetes does: the newest default, and then the first by name."""
    if name is not None:
        return next((each for each in classes if name_of(each) == name), None)
    keys = _DEFAULT_ANNOTATIONS.get(resource, [])
    defaults = [
        each
        for each in sorted(classes, key=name_of)
        if any(dig(each, "metadata", "annotations", key) == "true" for key in keys)
    ]
    return max(defaults, key=lambda each: each["metadata"]["creationTimestamp"], default=None)


async def find_class(cluster: Cluster, resource: Resource, name: str | None, *, field: str) -> Json:
    """If there is no such class, raise Blocked with a remedy that lists the existing ones."""
    async with cluster.watch(resource) as informer:
        classes = list(informer)
    if found := choose_class(resource, classes, name or None):
        return found
    missing = f"{resource.kind} named {name}" if name else f"default {resource.kind}"
    known = ", ".join(sorted(map(name_of, classes)))
    remedy = f"Create it, or set {field} to one of: {known}." if known else "Create it."
    subject = f"{resource.kind}/{name}" if name else field
    raise Blocked(CommonCode.CLASS_NOT_FOUND, subject, f"The cluster has no {missing}.", remedy)
