"""The finding codes of AttachLatencyProbe."""

from seatrial.model.codes import Code


class AttachCode(Code):
    """The codes up to `SlowContainerCreate` name the causes of slow starts. Seatrial attributes
    each part of a start's time to one cause at most. A *cause* is an Error if it made one of the
    probe's own starts time out. It is a Warning if it made an observed start time out, or if it was
    the longest delay in a sample that exceeded a threshold. It is Info if it delayed a quarter of
    the starts by the time in the table or more.

    A *fault* is a cause that is always at least a Warning, even if it happened only once, and even
    in a start that was not timed: a warm-up, a retake, an unfinished start, or an observed pod that
    was discarded or is older than the window.
    """

    PROVISIONER_UNRESPONSIVE = "ProvisionerUnresponsive"
    """Kubernetes asked a provisioner for a new volume, and the claim's Events show a late answer or
    none. Usually the provisioner is not running.

    Effect: Cause, from 10 s, even in a warm-up; never an Error.
    Remedy: Check that the provisioner runs, and that the StorageClass spells its name right.
    """

    SLOW_PROVISION = "SlowProvision"
    """The storage driver was slow to create a volume, after the provisioner had taken up the claim.

    Effect: Cause, from 10 s, even in a warm-up; never an Error.
    Remedy: Check the driver's controller.
    """

    PROVISION_ERROR = "ProvisionError"
    """A volume could not be created. The finding quotes the claim's Event.

    Effect: Fault; never an Error.
    Remedy: Check the StorageClass, and read the provisioner's log.
    """

    MULTI_ATTACH = "MultiAttach"
    """A pod waited in the phase `detachWait` for another node to release its volume. This is normal
    when a pod moves.

    Effect: Cause, from 2 s.
    Remedy: Give a Deployment the `Recreate` strategy. Do not turn attachment off: it stops two
    nodes from writing at once.
    """

    FORCE_DETACH_WAIT = "ForceDetachWait"
    """A pod waited for a volume that a node which was not Ready still listed as in use. Kubernetes
    forces such a detach after 6 minutes.

    Effect: Fault.
    Remedy: Once you are sure that the node is powered off, taint it
    `node.kubernetes.io/out-of-service:NoExecute`.
    """

    SLOW_DETACH = "SlowDetach"
    """The driver was slow to detach a volume, or a volume was never detached. This is reported even
    if no pod waited for it.

    Effect: Cause, from 2 s.
    Remedy: Check the driver's controller. If the node never released the volume, check the node.
    """

    SLOW_CONTROLLER_MANAGER = "SlowControllerManager"
    """The controller manager was slow to request an attachment (phase `detachWait`) or to notice
    that it was done (phase `nodeStatus`).

    Effect: Cause, from 3 s.
    Remedy: Check the controller manager's load and `--kube-api-qps`.
    """

    ATTACH_QUEUE = "AttachQueue"
    """An attachment waited in external-attacher's queue before the driver was called. The finding
    says how many attachments were ahead of it.

    Effect: Cause, from 2 s.
    Remedy: Check that external-attacher runs, and raise its `--worker-threads` and
    `--kube-api-qps`.
    """

    SLOW_ATTACH = "SlowAttach"
    """The storage driver was slow to attach a volume, after external-attacher had called it.

    Effect: Cause, from 2 s.
    Remedy: Check the driver's controller.
    """

    ATTACH_ERROR = "AttachError"
    """The driver failed to attach a volume. The finding quotes the error, and gives the node's
    number of volumes and its limit.

    Effect: Fault.
    Remedy: Read the log of the driver's controller.
    """

    ATTACH_LIMIT = "AttachLimit"
    """The scheduler, the driver or the kubelet said that a node had reached its limit of attached
    volumes.

    Effect: Fault.
    Remedy: Use more or larger nodes. If the driver refuses below the limit in the CSINode, lower
    the limit that it reports.
    """

    DRIVER_NOT_REGISTERED = "DriverNotRegistered"
    """A pod reached a node before the CSI driver had registered there. The finding gives the node's
    age.

    Effect: Fault.
    Remedy: Check the driver's DaemonSet, and taint new nodes until its pod is ready.
    """

    NODE_STATUS_TICK = "NodeStatusTick"
    """The volumes were attached, but the kubelet waited for its next node status update before
    mounting them (phase `kubeletReport`).

    Effect: Cause, from 2 s.
    Remedy: Shorten `nodeStatusUpdateFrequency`, at the price of more writes to the API server.
    """

    MOUNT_TIMEOUT = "MountTimeout"
    """A call to the driver's node plugin exceeded the kubelet's limit of 2 minutes. The finding
    says whether staging or mounting timed out, and gives the volume's size.

    Effect: Fault.
    Remedy: Look in the plugin's log for formatting or a filesystem check.
    """

    MOUNT_ERROR = "MountError"
    """Staging or mounting a volume failed. The finding counts the failures and quotes the error.

    Effect: Fault.
    Remedy: Read the node plugin's log.
    """

    OTHER_VOLUME_ERROR = "OtherVolumeError"
    """A volume that has no claim, such as a Secret or a ConfigMap, could not be mounted. The
    finding quotes the error.

    Effect: Warning; Inconclusive if it keeps one of the probe's own pods from starting.
    Remedy: Create or repair what the error names.
    """

    OWNERSHIP_CHANGE = "OwnershipChange"
    """A pod waited in the phase `mount` while the kubelet changed the owner of every file for
    `fsGroup`. The evidence is the files' change times or the kubelet's Event. For an observed pod
    that only sets `fsGroup`, this cause is suspected.

    Effect: Cause, from 3 s; 0.1 s with `files`.
    Remedy: Set `fsGroupChangePolicy: OnRootMismatch`.
    """

    SLOW_MOUNT = "SlowMount"
    """The phase `mount` was slow, and no other finding explains it. The driver's node plugin is
    suspected.

    Effect: Cause, from 3 s.
    Remedy: Check the driver's node plugin, and the CNI.
    """

    SLOW_CONTAINER_CREATE = "SlowContainerCreate"
    """The runtime was slow to create a container, between the Events `Pulled` and `Created`.
    SELinux relabelling of the volumes is suspected.

    Effect: Cause, from 10 s.
    Remedy: Mount with a context (`seLinuxChangePolicy`, or `ReadWriteOncePod`), or check the
    node's load.
    """

    VOLUME_TOO_SMALL = "VolumeTooSmall"
    """`size` is under `1Mi`, leaves less than 1 KiB for each of `files`, or is less than twice what
    `io` writes.

    Effect: Blocked.
    Remedy: Raise `size`. ext4 has room for about 65,000 files per GiB.
    """

    CLASS_RETAINS_VOLUMES = "ClassRetainsVolumes"
    """The StorageClass has `reclaimPolicy: Retain`, so each run would leave its disks behind.

    Effect: Blocked.
    Remedy: Use a class with `reclaimPolicy: Delete`, or set `allowRetain`.
    """

    CLASS_CANNOT_PROVISION = "ClassCannotProvision"
    """The StorageClass has no provisioner, so a probe would use up PersistentVolumes that were
    created by hand.

    Effect: Blocked.
    Remedy: Use another class.
    """

    DATA_LOST = "DataLost"
    """A pod did not find the marker or the files that the previous pod had written to the volume.

    Effect: Failed.
    Remedy: Keep data off this class until the driver's maintainers have explained it.
    """

    VOLUME_UNWRITABLE = "VolumeUnwritable"
    """A pod could not write to a volume that the previous pod had written to, or one of the
    synced writes of `io` did not return.

    Effect: Failed.
    Remedy: Keep data off this class until the driver's maintainers have explained it.
    """

    STUCK_TERMINATING = "StuckTerminating"
    """A deleted pod did not go away.

    Effect: Failed; a Warning if observed.
    Remedy: Check its finalizers, and that node's kubelet and node plugin.
    """

    NOT_PROVISIONED = "NotProvisioned"
    """The probe's claims were never bound. Another finding names the cause.

    Effect: Inconclusive.
    Remedy: Check the provisioner.
    """

    POD_MISPLACED = "PodMisplaced"
    """One of the probe's pods was put on another node than the one that its affinity required, so
    its start is no sample.

    Effect: Inconclusive.
    Remedy: Exempt Seatrial's pods from the webhook or the scheduler that overrides node affinity.
    """

    FILES_NOT_CREATED = "FilesNotCreated"
    """The probe could not create as many files on the volumes as `files` asks for.

    Effect: Inconclusive.
    Remedy: Raise `size`, which sets the number of inodes.
    """

    IO_NOT_MEASURED = "IoNotMeasured"
    """A pod could not make the writes that `io` asks for. The finding quotes the error.

    Effect: Inconclusive.
    Remedy: Check that the volume has room, and that the pod may write to it.
    """

    NO_FAILOVER_NODE = "NoFailoverNode"
    """The placement `Failover` found no second node that can use the volumes. The finding says why.

    Effect: Inconclusive.
    Remedy: Add a node to the volumes' zone, or widen `pods`.
    """

    NO_ELIGIBLE_NODE = "NoEligibleNode"
    """The placement `EveryNode` found no node that can run the probe's pods. The finding says why.

    Effect: Inconclusive.
    Remedy: Check `pods`, and that the driver runs on those nodes.
    """

    NODE_UNAVAILABLE = "NodeUnavailable"
    """One of the probe's nodes was lost or cordoned, or an observed pod timed out on a node that
    was gone or not Ready.

    Effect: Inconclusive; a fault if observed.
    Remedy: Find out what became of the node, and run it again.
    """

    STARTS_MISSED = "StartsMissed"
    """The watch of pods disconnected and could not resume, so Seatrial may have missed some starts.
    As Info, the finding counts the pods that were created between two windows.

    Effect: Inconclusive, or Info.
    Remedy: Run it again. To narrow the gaps, lengthen `window` and shorten `interval`.
    """

    TIMING_UNRELIABLE = "TimingUnreliable"
    """One sample could not be timed in six attempts, because a watch disconnected or the operator
    stalled each time.

    Effect: Inconclusive.
    Remedy: Check the API server's health and the operator's CPU.
    """

    BACKOFF_STEPS = "BackoffSteps"
    """A pod waited in exponential backoff, because an attach or a mount failed twice or more.

    Effect: Warning.
    Remedy: Remove the failure that the other findings name.
    """

    SLOW_NODE = "SlowNode"
    """On one node, attach and mount took over twice as long as on a typical node, and over 2 s
    longer. Errors and the attacher's queue are not counted. As a Warning, this finding replaces
    `SlowAttach` and `SlowMount` for that node.

    Effect: Warning; Info on one start.
    Remedy: Check that node's load, its driver pod and its path to storage.
    """

    DATA_NOT_CHECKED = "DataNotChecked"
    """No pod could write to the volumes, so no data was read back.

    Effect: Warning.
    Remedy: Check the driver's `fsGroupPolicy`. For block volumes, set the runtime's
    `device_ownership_from_security_context`.
    """

    NODES_SKIPPED = "NodesSkipped"
    """The placement `EveryNode` could not run pods on some eligible nodes. The finding says why.

    Effect: Warning.
    Remedy: Narrow `pods.nodeSelector`, or use a `WaitForFirstConsumer` class.
    """

    NO_ATTACH_REQUIRED = "NoAttachRequired"
    """The driver's volumes need no attachment, so the results have no attach phases.

    Effect: Info.
    Remedy: None.
    """

    VOLUMES_RETAINED = "VolumesRetained"
    """The run left its volumes behind, as `allowRetain` permits. The finding names them.

    Effect: Info.
    Remedy: Delete those PersistentVolumes, and the disks behind them.
    """
