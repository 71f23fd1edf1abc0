"""Strips pods, claims and Events down to what the probe reads, before informers cache them.

A whole pod takes about 40 kB of memory, and an observed namespace may have thousands.
"""

from seatrial.kube.objects import trimmed
from seatrial.kube.shapes import IDENTITY, pruned
from seatrial.model.base import Json

PROVISIONER = "volume.kubernetes.io/storage-provisioner"
WRITTEN = "written"
"""A key that is added to a pod's metadata: the API server's time of the latest write to the pod."""
UNUSED = "unused"
"""A key that is added to each of a pod's volumes that no container mounts."""

_STATE = {
    "state": {
        "running": {},
        "terminated": {"startedAt": ...},
        "waiting": {"reason": ..., "message": ...},
    }
}
_POD = {
    "metadata": IDENTITY | {"creationTimestamp": ..., "deletionGracePeriodSeconds": ...},
    "spec": {
        "nodeName": ...,
        "securityContext": {"fsGroup": ..., "fsGroupChangePolicy": ...},
        "volumes": {"name": ..., "persistentVolumeClaim": ..., "ephemeral": {}},
    },
    "status": {
        "phase": ...,
        "reason": ...,
        "message": ...,
        "startTime": ...,
        "conditions": {"type": ..., "status": ..., "message": ...},
        "containerStatuses": _STATE,
        "initContainerStatuses": _STATE,
    },
}
_CONDITIONS = ("Ready", "PodScheduled", "PodReadyToStartContainers")
_CLAIM = {
    "metadata": IDENTITY | {"annotations": {PROVISIONER: ...}},
    "spec": {"volumeName": ..., "storageClassName": ..., "volumeMode": ...},
    "status": {"phase": ..., "accessModes": ..., "capacity": {"storage": ...}},
}
_EVENT = {
    "metadata": IDENTITY,
    "involvedObject": {"uid": ...},
    **dict.fromkeys(["reason", "message", "count"], ...),
}


def pod(obj: Json) -> Json:
    # A pod without claims is never timed.
    if not any(map(_is_claim, obj["spec"].get("volumes") or [])):
        return {"metadata": pruned(obj["metadata"], IDENTITY)}
    return any_pod(obj)


def any_pod(obj: Json) -> Json:
    slim = pruned(obj, _POD)
    spec, status, used = slim["spec"], slim["status"], _used_volumes(obj["spec"])
    slim["metadata"][WRITTEN] = _written(obj)
    spec["volumes"] = [
        each if each["name"] in used else each | {UNUSED: True}
        for each in filter(_is_claim, spec.get("volumes", []))
    ]
    status["conditions"] = [it for it in status.get("conditions", []) if it["type"] in _CONDITIONS]
    return slim


def own_pod(obj: Json) -> Json:
    obj["metadata"][WRITTEN] = _written(obj)
    return trimmed(obj)


def claim(obj: Json) -> Json:
    return pruned(obj, _CLAIM)


def event(obj: Json) -> Json:
    return pruned(obj, _EVENT)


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
