"""What is kept of other people's objects. A whole pod takes some 40 kB of memory."""

from typing import Any

from seatrial.attach.measuring.recorder import PROVISIONER
from seatrial.model.base import Json

Shape = dict[str, Any]
"""The keys to keep, each with the shape of its value, or `...` for all of it."""

_NAME = dict.fromkeys(["name", "namespace", "uid", "resourceVersion", "deletionTimestamp"], ...)
_STATE = {"state": {"running": {}, "waiting": {"reason": ..., "message": ...}}}
_POD = {
    "metadata": _NAME | {"deletionGracePeriodSeconds": ...},
    "spec": {
        "nodeName": ...,
        "securityContext": {"fsGroup": ..., "fsGroupChangePolicy": ...},
        "volumes": {"name": ..., "persistentVolumeClaim": {"claimName": ...}, "ephemeral": {}},
    },
    "status": {
        "phase": ...,
        "startTime": ...,
        "conditions": {"type": ..., "status": ..., "message": ...},
        "containerStatuses": _STATE,
        "initContainerStatuses": _STATE,
    },
}
_CLAIM = {
    "metadata": _NAME | {"annotations": {PROVISIONER: ...}},
    "spec": {"volumeName": ..., "storageClassName": ..., "volumeMode": ...},
    "status": {"accessModes": ..., "capacity": {"storage": ...}},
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
    slim: Json = _pruned(obj, _POD)
    spec, status = slim["spec"], slim["status"]
    spec["volumes"] = [each for each in spec.get("volumes", []) if len(each) > 1]
    wanted = ("Ready", "PodScheduled")
    status["conditions"] = [each for each in status.get("conditions", []) if each["type"] in wanted]
    # No start is timed without a claim.
    return slim if spec["volumes"] else {"metadata": slim["metadata"]}


def claim(obj: Json) -> Json:
    return dict(_pruned(obj, _CLAIM))


def attachment(obj: Json) -> Json:
    return dict(_pruned(obj, _ATTACHMENT))


def volume(obj: Json) -> Json:
    return dict(_pruned(obj, _VOLUME))


def _pruned(value: Any, shape: Shape) -> Any:
    if isinstance(value, list):
        return [_pruned(each, shape) for each in value]
    return {
        key: value[key] if inner is ... else _pruned(value[key], inner)
        for key, inner in shape.items()
        if value.get(key) is not None
    }
