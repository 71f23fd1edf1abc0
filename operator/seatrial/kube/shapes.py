"""Prunes cached objects to the fields that are read, for kinds with very many objects."""

from collections.abc import Callable
from functools import partial
from typing import Any

from seatrial.kube.objects import trimmed
from seatrial.kube.resources import PERSISTENT_VOLUMES, VOLUME_ATTACHMENTS, Resource
from seatrial.model.base import Json

Shape = dict[str, Any]
"""The keys to keep, each with the shape of its value, or `...` for all of it."""

IDENTITY = dict.fromkeys(["name", "namespace", "uid", "resourceVersion", "deletionTimestamp"], ...)

_ATTACHMENT = {
    "metadata": IDENTITY | {"finalizers": ...},
    "spec": {"attacher": ..., "nodeName": ..., "source": {"persistentVolumeName": ...}},
    "status": {"attached": ..., "attachError": ..., "detachError": ...},
}
_VOLUME = {
    "metadata": IDENTITY | {"labels": ...},
    "status": {"phase": ...},
    "spec": {
        **dict.fromkeys(["accessModes", "capacity", "storageClassName", "volumeMode"], ...),
        "claimRef": {"name": ..., "namespace": ...},
        "csi": {"driver": ...},
        "nodeAffinity": ...,
        "persistentVolumeReclaimPolicy": ...,
    },
}


def pruned(obj: Json, shape: Shape) -> Json:
    return {
        key: obj[key] if inner is ... else _pruned_value(obj[key], inner)
        for key, inner in shape.items()
        if obj.get(key) is not None
    }


def _pruned_value(value: Json | list[Json], shape: Shape) -> Json | list[Json]:
    return [pruned(it, shape) for it in value] if isinstance(value, list) else pruned(value, shape)


_TRANSFORMS = {
    VOLUME_ATTACHMENTS: partial(pruned, shape=_ATTACHMENT),
    PERSISTENT_VOLUMES: partial(pruned, shape=_VOLUME),
}


def shared_transform(resource: Resource) -> Callable[[Json], Json]:
    """The transform for a cluster-wide informer. Its users need the same one to share it."""
    return _TRANSFORMS.get(resource, trimmed)
