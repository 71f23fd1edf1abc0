"""The objects that a probe creates."""

from seatrial.attach.pod import visitor
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.runtime.pods import IDLE, on_node, trial_pod
from seatrial.runtime.run import Run

_IMAGE_GROUP = 65532
_DISK_GROUP = 6  # of block devices, on the common distributions


def claim_names(run: Run[AttachSpec], lane: int) -> list[str]:
    return [run.owner.name(f"volume-{lane}-{index}") for index in range(run.spec.volumes)]


def claim(spec: AttachSpec, name: str, storage_class: str | None) -> Json:
    return {
        "metadata": {"name": name},
        "spec": {
            "storageClassName": storage_class,
            "accessModes": [spec.access_mode],
            "volumeMode": spec.volume_mode,
            "resources": {"requests": {"storage": spec.size}},
        },
    }


def visitor_pod(
    run: Run[AttachSpec], serial: int, lane: int, node: str | None, *, fill: int = 0
) -> Json:
    """The pod that is timed. Its note on the volumes is its own name."""
    suffix = f"start-{serial}"
    claims = {f"volume-{index}": name for index, name in enumerate(claim_names(run, lane))}
    is_block = run.spec.volume_mode == "Block"
    paths = {volume: f"/{'dev' if is_block else 'mnt'}/{volume}" for volume in claims}
    arguments = [run.owner.name(suffix), str(fill), *paths.values()]
    pod = trial_pod(run, suffix, "visitor", visitor.__name__, arguments)
    spec = pod["spec"]
    spec["volumes"] = [
        {"name": volume, "persistentVolumeClaim": {"claimName": name}}
        for volume, name in claims.items()
    ]
    uses, where = ("volumeDevices", "devicePath") if is_block else ("volumeMounts", "mountPath")
    spec["containers"][0][uses] = [{"name": name, where: path} for name, path in paths.items()]
    spec["securityContext"] |= (
        {"supplementalGroups": [_DISK_GROUP]} if is_block else _owner(run.spec)
    )
    if node:
        spec["affinity"] = on_node(node)
    return pod


def holder_pod(run: Run[AttachSpec], serial: int, node: str) -> Json:
    """Pulls the image to a node, and keeps an autoscaler from removing it between two starts."""
    pod = trial_pod(run, f"holder-{serial}", "holder", IDLE)
    pod["spec"]["affinity"] = on_node(node)
    return pod


def _owner(spec: AttachSpec) -> Json:
    """A fresh disk belongs to root. Unless the spec asks, only the warm-up pays to change that."""
    if spec.fs_group is None:
        group, policy = _IMAGE_GROUP, "OnRootMismatch"
    else:
        group, policy = spec.fs_group, "Always"
    return {"fsGroup": group, "fsGroupChangePolicy": spec.fs_group_change_policy or policy}
