"""Builds the manifests of the claims and pods that an AttachLatencyProbe creates."""

from seatrial.attach.pod import volume_check
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.runtime.pod_identity import DEFAULT_ID
from seatrial.runtime.pods import IDLE, on_node, trial_pod
from seatrial.runtime.run import Run

# The group that owns block devices on the common Linux distributions.
_DISK_GROUP = 6


def claim_names(run: Run[AttachSpec], volume_set: int) -> list[str]:
    return [run.owner.name(f"volume-{volume_set}-{index}") for index in range(run.spec.volumes)]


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


def timed_pod(
    run: Run[AttachSpec], serial: int, volume_set: int, node: str | None, *, is_warm_up: bool
) -> Json:
    """The pod whose start is timed. It writes its name on each volume, for the next to read."""
    suffix = f"start-{serial}"
    claims = {f"volume-{index}": name for index, name in enumerate(claim_names(run, volume_set))}
    is_block = run.spec.volume_mode == "Block"
    paths = {volume: f"/{'dev' if is_block else 'mnt'}/{volume}" for volume in claims}
    fill, io = (run.spec.files or 0, None) if is_warm_up else (0, run.spec.io)
    amounts = fill, io.writes if io else 0, io.write_bytes if io else 0
    arguments = [run.owner.name(suffix), *map(str, amounts), *paths.values()]
    # "visitor" is the value of the role label, which users may select on, so it keeps its name.
    pod = trial_pod(run, suffix, "visitor", volume_check.__name__, arguments)
    spec = pod["spec"]
    spec["volumes"] = [
        {"name": volume, "persistentVolumeClaim": {"claimName": name}}
        for volume, name in claims.items()
    ]
    uses, where = ("volumeDevices", "devicePath") if is_block else ("volumeMounts", "mountPath")
    spec["containers"][0][uses] = [{"name": name, where: path} for name, path in paths.items()]
    spec["securityContext"] |= (
        {"supplementalGroups": [_DISK_GROUP]} if is_block else _fs_group_settings(run.spec)
    )
    if node:
        spec["affinity"] = on_node(node)
    return pod


def holder_pod(run: Run[AttachSpec], serial: int, node: str) -> Json:
    """An idle pod that pulls the image to a node, and keeps an autoscaler from removing that node
    between two starts."""
    pod = trial_pod(run, f"holder-{serial}", "holder", IDLE)
    pod["spec"]["affinity"] = on_node(node)
    return pod


def _fs_group_settings(spec: AttachSpec) -> Json:
    """The fsGroup and its change policy for the pod's securityContext.

    A new disk belongs to root, so the pod always needs an fsGroup to write. Unless the spec sets
    one, OnRootMismatch keeps the change of ownership out of every start but the warm-up.
    """
    if spec.fs_group is None:
        group, policy = DEFAULT_ID, "OnRootMismatch"
    else:
        group, policy = spec.fs_group, "Always"
    return {"fsGroup": group, "fsGroupChangePolicy": spec.fs_group_change_policy or policy}
