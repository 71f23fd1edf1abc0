"""What is kept of other people's objects. A whole pod takes some 40 kB of memory."""

from typing import Any

from seatrial.kube.objects import trimmed
from seatrial.model.base import Json

PROVISIONER = "volume.kubernetes.io/storage-provisioner"
WRITTEN = "written"
"""Added to a pod's metadata: the API server's time of the latest write to it."""
UNUSED = "unused"
"""Added to a pod's volume that no container mounts."""

Shape = dict[str, Any]
"""The keys to keep, each with the shape of its value, or `...` for all of it."""

_NAME = dict.fromkeys(["name", "namespace", "uid", "resourceVersion", "deletionTimestamp"], ...)
_STATE = {"state": {"running": {}, "waiting": {"reason": ..., "message": ...}}}
_POD = {
    "metadata": _NAME | {"creationTimestamp": ..., "deletionGracePeriodSeconds": ...},
    "spec": {
        "nodeName": ...,
        "securityContext": {"fsGroup": ..., "fsGroupChangePolicy": ...},
        "volumes": {"name": ..., "persistentVolumeClaim": ..., "ephemeral": {}},
    },
    "status": {
        "phase": ...,
        "startTime": ...,
        "conditions": {"type": ..., "status": ..., "message": ...},
        "containerStatuses": _STATE,
        "initContainerStatuses": _STATE,
    },
}
_CONDITIONS = ("Ready", "PodScheduled", "PodReadyToStartContainers")
_CLAIM = {
    "metadata": _NAME | {"annotations": {PROVISIONER: ...}},
    "spec": {"volumeName": ..., "storageClassName": ..., "volumeMode": ...},
    "status": {"phase": ..., "accessModes": ..., "capacity": {"storage": ...}},
}
_ATTACHMENT = {
    "metadata": _NAME | {"finalizers": ...},
    "spec": {"attacher": ..., "nodeName": ..., "source": {"persistentVolumeName": ...}},
    "status": {"attached": ..., "attachError": ..., "detachError": ...},
}
_VOLUME = {
    "metadata": _NAME,
    "spec": {
        "claimRef": {"name": ..., "namespace": ...},
        "nodeAffinity": ...,
        "persistentVolumeReclaimPolicy": ...,
    },
}


def pod(obj: Json) -> Json:
    if not any(map(_is_claim, obj["spec"].get("volumes") or [])):  # so it is never timed
        return {"metadata": _pruned(obj["metadata"], _NAME)}
    slim: Json = _pruned(obj, _POD)
    spec, status, used = slim["spec"], slim["status"], _used_volumes(obj["spec"])
    slim["metadata"][WRITTEN] = _written(obj)
    spec["volumes"] = [
        each if each["name"] in used else each | {UNUSED: True}
        for each in filter(_is_claim, spec["volumes"])
    ]
    status["conditions"] = [it for it in status.get("conditions", []) if it["type"] in _CONDITIONS]
    return slim


def own_pod(obj: Json) -> Json:
    obj["metadata"][WRITTEN] = _written(obj)
    return trimmed(obj)


def claim(obj: Json) -> Json:
    return dict(_pruned(obj, _CLAIM))


def attachment(obj: Json) -> Json:
    return dict(_pruned(obj, _ATTACHMENT))


def volume(obj: Json) -> Json:
    return dict(_pruned(obj, _VOLUME))


def _is_claim(volume: Json) -> bool:
    return "persistentVolumeClaim" in volume or "ephemeral" in volume


def _used_volumes(spec: Json) -> set[str]:
    return {
        use["name"]
        for containers in ("initContainers", "containers")
        for container in spec.get(containers) or []
        for uses in ("volumeMounts", "volumeDevices")
        for use in container.get(uses) or []
    }


def _written(obj: Json) -> str | None:
    writes = obj["metadata"].get("managedFields") or []
    return max((each["time"] for each in writes if each.get("time")), default=None)


def _pruned(value: Any, shape: Shape) -> Any:
    if isinstance(value, list):
        return [_pruned(each, shape) for each in value]
    return {
        key: value[key] if inner is ... else _pruned(value[key], inner)
        for key, inner in shape.items()
        if value.get(key) is not None
    }
