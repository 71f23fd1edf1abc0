"""The text of the findings about slow pod starts: a description, evidence and remedy per cause."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from seatrial.attach.errors import error_code
from seatrial.attach.facts import Attachment, Failure, Start
from seatrial.attach.judging.attribution import (
    NODE_STATUS_SECONDS,
    last_blocker,
    last_provisioned,
)
from seatrial.attach.judging.phases import phase_times, slowest_attachment
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import format_duration, format_ms
from seatrial.model.verdict import counted

PHASE_REMEDIES = {
    "schedule": "That time is spent in scheduling and provisioning: check for full nodes, and"
    " check the volumes' zones.",
    "detachWait": "That time is spent waiting for an earlier detach or for the controller manager:"
    " check the volumes' VolumeAttachments.",
    "attach": "That time is spent in the storage driver: check its controller and"
    " external-attacher.",
    "nodeStatus": "The controller manager took that long to notice the attachment. Storage is not"
    " the cause: check the controller manager's load and API rate limit.",
    "kubeletReport": "The kubelet mounts a volume only after its next node status update. Storage"
    " is not the cause: lower the kubelet's nodeStatusUpdateFrequency, at the cost of more writes"
    " to the API server.",
    "mount": "That time is spent on staging, mounting and the pod sandbox: check the driver's"
    " node plugin and the CNI.",
    "start": "That time is spent on image pulls, the Secrets and ConfigMaps of the containers, the"
    " runtime and the pod's own readiness. Storage is not the cause.",
    "detach": "A detach waits for the kubelet's next node status update, and then for the driver:"
    " check both.",
}
"""For each phase, what to tell the user when it is slow and no more specific cause is known."""


@dataclass(frozen=True)
class Cause:
    """How to report one cause of slow starts, and the shortest delay that is worth reporting."""

    what: str
    """Completes the sentence "3 of 10 starts …"."""
    remedy: str
    evidence: Callable[[Start], str] = lambda _: ""
    """Returns a sentence of detail about the worst affected start."""
    floor_ms: float = 2000
    """A shorter delay is normal, and is reported only if it made the start exceed a threshold."""
    is_fault: bool = False
    """True if even one occurrence deserves a warning."""
    precedes_samples: bool = False
    """True if a probe meets it only in its warm-up. It is then reported although that is no sample,
    and leaves the run Inconclusive if it never ends."""


def _provisioning_evidence(start: Start) -> str:
    awaited = last_provisioned(start)
    assert awaited is not None
    volume, made = awaited
    if made.failures:
        errors = counted(sum(each.count for each in made.failures), "error")
        latest = made.failures[-1].message
        return f"The claim {volume.claim} had {errors}, and the last was: {latest}"
    if made.picked_up is None:
        return (
            f"Kubernetes asked {volume.provisioner} for the claim {volume.claim}, which has no"
            " Event from that provisioner. It is probably not running."
        )
    return f"The provisioner of the claim {volume.claim} is {volume.provisioner}."


def _queue_evidence(start: Start) -> str:
    slowest = slowest_attachment(start)
    if slowest is None or slowest.queued_ahead is None:
        return ""
    return f"The attacher had {counted(slowest.queued_ahead, 'other attachment')} in its queue."


def _slow_attach_evidence(start: Start) -> str:
    slowest = slowest_attachment(start)
    timeouts = (
        (it for it in slowest.failures if it.cause is AttachCode.SLOW_ATTACH) if slowest else ()
    )
    return "".join(f"The attacher said: {each.message}" for each in timeouts)


def _tick_evidence(start: Start) -> str:
    if phase_times(start).with_stuck_ms["kubeletReport"] < 2 * NODE_STATUS_SECONDS * 1000:
        return ""
    return "The default interval is 10 s, so look in the kubelet's log for updates that fail."


def _lost_node_evidence(start: Start) -> str:
    return _describe_blocker(next(each for each in start.blockers if each.on_lost_node))


def _blocker_evidence(start: Start) -> str:
    blocker = last_blocker(start)
    assert blocker is not None
    return _describe_blocker(blocker)


def _describe_blocker(blocker: Attachment) -> str:
    if blocker.from_events:
        return (
            f"An Event says that another node had {blocker.volume}. The time includes the driver's"
            " detach, and 6 minutes for a forced one if that node was lost."
        )
    text = f"{blocker.volume} was attached to {blocker.node}"
    if blocker.on_lost_node:
        return (
            f"{text}, which was not Ready and still listed it in use. Kubernetes then forces the"
            " detach 6 minutes after the old pod is gone."
        )
    if blocker.detach_error:
        return f"{text}, and its detach failed: {blocker.detach_error}"
    if blocker.detach_requested is None:
        return f"{text}, where it is still in use."
    if blocker.detached is None:
        return f"{text}, and the driver has not detached it."
    took = format_ms((blocker.detached - blocker.detach_requested) * 1000)
    return f"{text}; the driver's detach took {took}."


def _attach_error_evidence(code: AttachCode, start: Start) -> str:
    """Describe the most frequent such error, preferring an attachment that never succeeded."""
    found = [
        (each, it) for each in start.attachments for it in each.failures if error_code(it) is code
    ]
    worst = max(found, key=lambda it: (not it[0].attached, it[1].count), default=None)
    return describe_attach_errors(*worst) if worst else ""


def describe_attach_errors(failed: Attachment, failure: Failure) -> str:
    errors = f"After {counted(failure.count, 'error')} the last was: {failure.message}"
    if failed.attached_on_node is None:
        return errors
    offered = "no limit" if failed.node_limit is None else f"a limit of {failed.node_limit}"
    return (
        f"{failed.node} had {counted(failed.attached_on_node, 'volume')} of the driver, and its"
        f" CSINode reports {offered}. {errors}"
    )


def _limit_evidence(start: Start) -> str:
    said = [
        _attach_error_evidence(AttachCode.ATTACH_LIMIT, start),
        start.rejection and f"The kubelet failed the pod: {start.rejection}",
        start.limit_message and f"The scheduler said: {start.limit_message}",
    ]
    return " ".join(filter(None, said))


def _unregistered_evidence(start: Start) -> str:
    failures = [*start.mount_failures, *(it for each in start.attachments for it in each.failures)]
    text = next(it.message for it in failures if it.cause is AttachCode.DRIVER_NOT_REGISTERED)
    if start.node_age is None:
        return text
    return f"{start.node} was {format_duration(max(start.node_age, 0))} old: {text}"


def _mount_evidence(code: AttachCode, start: Start) -> str:
    failure = next(each for each in start.mount_failures if each.cause is code)
    step = (
        "Staging"
        if "MountDevice" in failure.message or "SetUpDevice" in failure.message
        else "Mounting"
    )
    size = next((each.size for each in start.volumes if f'"{each.name}"' in failure.message), None)
    formats = start.is_warm_up and code is not AttachCode.OTHER_VOLUME_ERROR
    return (
        f"{step} a volume{f' of {size}' if size else ''} failed {counted(failure.count, 'time')}"
        f"{', on its first mount, which formats it' if formats else ''}: {failure.message}"
    )


def _ownership_evidence(start: Start) -> str:
    if start.report and start.report.ownership_seconds is not None:
        return f"This was measured from the ctimes of {counted(start.report.files, 'file')}."
    return start.ownership_event or (
        "This is suspected, not proven: the time came after the attach, and the pod sets fsGroup"
        " without fsGroupChangePolicy OnRootMismatch."
    )


CAUSES = {
    AttachCode.PROVISIONER_UNRESPONSIVE: Cause(
        "waited for the provisioner to take up a claim",
        "Check that the provisioner is installed and that its controller runs, and that the"
        " StorageClass spells its name right.",
        _provisioning_evidence,
        floor_ms=10_000,
        precedes_samples=True,
    ),
    AttachCode.SLOW_PROVISION: Cause(
        "waited for the driver to create a volume",
        "That time is spent in the storage driver: check its controller and external-provisioner.",
        _provisioning_evidence,
        floor_ms=10_000,
        precedes_samples=True,
    ),
    AttachCode.PROVISION_ERROR: Cause(
        "hit an error in the creation of a volume",
        "Check that the StorageClass exists, its parameters, and the log of its provisioner.",
        _provisioning_evidence,
        is_fault=True,
        precedes_samples=True,
    ),
    AttachCode.SLOW_ATTACH: Cause(
        "waited for the driver to attach a volume", PHASE_REMEDIES["attach"], _slow_attach_evidence
    ),
    AttachCode.SLOW_DETACH: Cause(
        "waited for the driver to detach a volume",
        "Check the logs of the storage driver's controller and of its external-attacher.",
        _blocker_evidence,
    ),
    AttachCode.ATTACH_QUEUE: Cause(
        "waited for the attacher, before the driver was even called",
        "That is a backlog, not slow storage: check that external-attacher runs, and raise its"
        " --worker-threads, --kube-api-qps and --kube-api-burst.",
        _queue_evidence,
    ),
    AttachCode.NODE_STATUS_TICK: Cause(
        "waited for the kubelet's next node status update, with the volumes already attached",
        PHASE_REMEDIES["kubeletReport"],
        _tick_evidence,
    ),
    AttachCode.SLOW_CONTROLLER_MANAGER: Cause(
        "waited for the controller manager to ask for an attachment or to notice it",
        "Storage is not the cause: check that the controller manager runs, its load and its"
        " --kube-api-qps.",
        floor_ms=3000,
    ),
    AttachCode.SLOW_MOUNT: Cause(
        "waited for the mount and the sandbox",
        PHASE_REMEDIES["mount"],
        lambda _: "The node plugin is suspected: Kubernetes does not show where a mount ends.",
        floor_ms=3000,
    ),
    AttachCode.OWNERSHIP_CHANGE: Cause(
        "waited for the kubelet to change the owner of every file",
        "Set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext.",
        _ownership_evidence,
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
        "A volume moves only after the old pod has ended, the old node has updated its status and"
        " the driver has detached it. Give a Deployment the Recreate strategy. Do not turn"
        " attachment off: it is what stops two nodes from writing at once.",
        _blocker_evidence,
    ),
    AttachCode.FORCE_DETACH_WAIT: Cause(
        "waited for a volume on a lost node",
        "Once you are sure that the node is powered off, taint it"
        " node.kubernetes.io/out-of-service:NoExecute, which detaches its volumes at once. Before"
        " you shut a node down, drain it and wait for its volumes to detach.",
        _lost_node_evidence,
        is_fault=True,
    ),
    AttachCode.NODE_UNAVAILABLE: Cause(
        "had a node that was gone or not Ready",
        "Storage is not the cause: find out what happened to the node.",
        is_fault=True,
    ),
    AttachCode.ATTACH_ERROR: Cause(
        "hit an attach error",
        "Check the driver's controller log.",
        partial(_attach_error_evidence, AttachCode.ATTACH_ERROR),
        is_fault=True,
    ),
    AttachCode.ATTACH_LIMIT: Cause(
        "hit a node's limit of attached volumes",
        "Spread volumes over more or larger nodes. If the driver refuses below the limit in the"
        " CSINode, lower the limit that it reports.",
        _limit_evidence,
        is_fault=True,
    ),
    AttachCode.DRIVER_NOT_REGISTERED: Cause(
        "reached a node before the driver had registered there",
        "Check the driver's DaemonSet, and have new nodes carry a taint until its pod is ready.",
        _unregistered_evidence,
        is_fault=True,
    ),
    AttachCode.MOUNT_TIMEOUT: Cause(
        "had a call to the node plugin time out",
        "The kubelet gives a call 2 minutes. Look in the plugin's log for formatting or a"
        " filesystem check.",
        partial(_mount_evidence, AttachCode.MOUNT_TIMEOUT),
        is_fault=True,
    ),
    AttachCode.MOUNT_ERROR: Cause(
        "hit a mount error",
        "Check the node plugin's log.",
        partial(_mount_evidence, AttachCode.MOUNT_ERROR),
        is_fault=True,
    ),
    AttachCode.OTHER_VOLUME_ERROR: Cause(
        "waited for a volume that has no claim, such as a Secret",
        "The claims' storage is not the cause: create or repair what the error names.",
        partial(_mount_evidence, AttachCode.OTHER_VOLUME_ERROR),
        is_fault=True,
        precedes_samples=True,
    ),
}


def describe_start(start: Start) -> str:
    """Name a start in a message: `start 3 on node-a`, `the warm-up`, or `shop/db-0 on node-a`."""
    if start.namespace:
        name = f"{start.namespace}/{start.pod}"
    else:
        name = f"start {start.number}" if start.number else "the warm-up"
    return f"{name} on {start.node}" if start.node else name
