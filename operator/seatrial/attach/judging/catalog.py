"""What each cause means, how its evidence reads, and what to do about it."""

from collections.abc import Callable
from dataclasses import dataclass

from seatrial.attach.facts import Start
from seatrial.attach.judging.phases import slowest_attachment
from seatrial.attach.judging.shares import hit_volume_limit, refused_attachment
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import format_duration, format_ms
from seatrial.model.verdict import counted

PHASE_OWNERS = {
    "schedule": "That is the scheduler's time, and any provisioning: check for full nodes and the"
    " volumes' zones.",
    "detachWait": "That is the wait for an earlier detach, or for the controller manager: check"
    " the volumes' VolumeAttachments.",
    "attach": "That is the storage driver's time: check its controller and external-attacher.",
    "nodeStatus": "That is the controller manager noticing the attachment, not storage: check its"
    " load and API rate limit.",
    "kubeletReport": "That is the wait for the kubelet's status tick, not storage: a shorter"
    " nodeStatusUpdateFrequency shortens it, for more writes to the API server.",
    "mount": "That is staging, mounting and the sandbox: check the driver's node plugin and CNI.",
    "start": "That is image pulls, the container runtime and the pod's own readiness, not storage.",
    "detach": "That is the kubelet's status tick and then the driver: check both.",
}


@dataclass(frozen=True)
class Cause:
    what: str
    """Completes "3 of 10 starts …"."""
    remedy: str
    evidence: Callable[[Start], str] = lambda _: ""
    """More about the worst of them."""
    floor_ms: float = 2000
    """Less than this is normal, unless it broke a threshold."""
    is_fault: bool = False
    """Once is worth a warning."""


def _queue(start: Start) -> str:
    slowest = slowest_attachment(start)
    assert slowest is not None
    return f"The attacher had {counted(slowest.ahead, 'other attachment')} to see to."


def _holder(start: Start) -> str:
    holder = max(start.holders, key=lambda each: (each.stranded, each.node != start.node))
    said = f"{holder.volume} was attached to {holder.node}"
    if holder.stranded:
        return (
            f"{said}, which was not Ready and still listed it in use. Kubernetes then forces the"
            " detach 6 minutes after the old pod is gone."
        )
    if holder.detach_error:
        return f"{said}, and its detach failed: {holder.detach_error}"
    if holder.release_asked is None:
        return f"{said}, where it is still in use."
    if holder.released is None:
        return f"{said}, and the driver has not detached it."
    took = format_ms((holder.released - holder.release_asked) * 1000)
    return f"{said}; the driver's detach took {took}."


def _refusal(start: Start) -> str:
    refused = refused_attachment(start)
    assert refused is not None
    offered = "no limit" if refused.slots is None else f"a limit of {refused.slots}"
    return (
        f"{refused.node} had {counted(refused.neighbours, 'volume')} of the driver, and its CSINode"
        f" gives {offered}. After {counted(refused.attach_errors, 'error')} the last was:"
        f" {refused.attach_error}"
    )


def _limit(start: Start) -> str:
    return (
        f"The scheduler said: {start.unschedulable}" if hit_volume_limit(start) else _refusal(start)
    )


def _unregistered(start: Start) -> str:
    refused = refused_attachment(start)
    said = start.mount_failure.message if start.mount_failure else refused and refused.attach_error
    if start.node_age is None:
        return str(said)
    return f"{start.node} was {format_duration(max(start.node_age, 0))} old: {said}"


def _mount_failure(start: Start) -> str:
    failure = start.mount_failure
    assert failure is not None
    step = (
        "Staging"
        if "MountDevice" in failure.message or "SetUpDevice" in failure.message
        else "Mounting"
    )
    size = next((each.size for each in start.volumes if f'"{each.name}"' in failure.message), None)
    return (
        f"{step} a volume{f' of {size}' if size else ''} failed {counted(failure.count, 'time')}"
        f"{', on its first mount, which formats it' if start.is_warm_up else ''}: {failure.message}"
    )


def _ownership(start: Start) -> str:
    if start.visit and start.visit.ownership_seconds is not None:
        return f"The change times of its {counted(start.visit.files, 'file')} show it."
    return start.ownership_event or (
        "This is suspected, not proven: the time came after the attach, and the pod sets fsGroup"
        " without fsGroupChangePolicy OnRootMismatch."
    )


CAUSES = {
    AttachCode.SLOW_ATTACH: Cause(
        "waited for the driver to attach a volume", PHASE_OWNERS["attach"]
    ),
    AttachCode.ATTACH_QUEUE: Cause(
        "waited for the attacher, before the driver was even called",
        "That is a backlog, not slow storage: check that external-attacher runs, and raise its"
        " --worker-threads, --kube-api-qps and --kube-api-burst.",
        _queue,
    ),
    AttachCode.NODE_STATUS_TICK: Cause(
        "waited for the kubelet's node status tick, with the volumes already attached",
        PHASE_OWNERS["kubeletReport"],
    ),
    AttachCode.SLOW_CONTROLLER_MANAGER: Cause(
        "waited for the controller manager to ask for an attachment or to notice it",
        "That is not storage: check the controller manager's load and its --kube-api-qps.",
        floor_ms=3000,
    ),
    AttachCode.SLOW_MOUNT: Cause(
        "waited for the mount and the sandbox",
        PHASE_OWNERS["mount"],
        lambda _: "The node plugin is suspected: Kubernetes does not show where a mount ends.",
        floor_ms=3000,
    ),
    AttachCode.OWNERSHIP_CHANGE: Cause(
        "waited for the kubelet to change the owner of every file",
        "Set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext.",
        _ownership,
        floor_ms=3000,
    ),
    AttachCode.SLOW_CONTAINER_CREATE: Cause(
        "waited for the runtime to create a container, with the volumes already mounted",
        "With SELinux, mount with a context (seLinuxChangePolicy, or ReadWriteOncePod)."
        " Otherwise check the node's load.",
        lambda _: "Relabelling of the volumes' files is suspected.",
        floor_ms=10_000,
    ),
    AttachCode.MULTI_ATTACH: Cause(
        "waited for another node to release a volume",
        "A move waits for the old pod to end, the old node's status tick and the detach. Give a"
        " Deployment the Recreate strategy, and keep the attach step: it is what stops two nodes"
        " from writing at once.",
        _holder,
    ),
    AttachCode.FORCE_DETACH_WAIT: Cause(
        "waited for a volume on a lost node",
        "Once that node is surely off, taint it node.kubernetes.io/out-of-service:NoExecute,"
        " which detaches at once. Drain nodes until their volumes are detached.",
        _holder,
        is_fault=True,
    ),
    AttachCode.NODE_UNAVAILABLE: Cause(
        "had a node that was gone or not Ready",
        "That is not storage: find out what became of the node.",
        is_fault=True,
    ),
    AttachCode.ATTACH_ERROR: Cause(
        "met an attach error", "Check the driver's controller log.", _refusal, is_fault=True
    ),
    AttachCode.ATTACH_LIMIT: Cause(
        "met a node's limit of attached volumes",
        "Spread volumes over more or larger nodes. If the driver refuses below the limit in the"
        " CSINode, lower the limit that it reports.",
        _limit,
        is_fault=True,
    ),
    AttachCode.DRIVER_NOT_REGISTERED: Cause(
        "reached a node before the driver had registered there",
        "Check the driver's DaemonSet, and have new nodes carry a taint until its pod is ready.",
        _unregistered,
        is_fault=True,
    ),
    AttachCode.MOUNT_TIMEOUT: Cause(
        "had a call to the node plugin time out",
        "The kubelet gives a call 2 minutes. Look in the plugin's log for formatting or a"
        " filesystem check.",
        _mount_failure,
        is_fault=True,
    ),
    AttachCode.MOUNT_ERROR: Cause(
        "met a mount error", "Check the node plugin's log.", _mount_failure, is_fault=True
    ),
}


def called(start: Start) -> str:
    if start.namespace:
        name = f"{start.namespace}/{start.pod}"
    else:
        name = f"start {start.number}" if start.number else "the warm-up"
    return f"{name} on {start.node}" if start.node else name
