"""The finding codes of AttachLatencyProbe."""

from seatrial.model.codes import Code


class AttachCode(Code):
    """The first codes name the causes of slow starts. Each part of each start goes to one cause at
    most. A *cause* is an Error if one of the probe's own starts timed out on it. It is a Warning
    if an observed start did, or if it was the largest part of a sample that broke a threshold. It
    is Info if a quarter of the starts spent the time in the table on it.

    A *fault* is a cause that is at least a Warning, even if it happened once and in a start that
    was not timed: a warm-up, a retake, an unfinished start, or an observed pod that was discarded
    or predates the window.
    """

    MULTI_ATTACH = "MultiAttach"
    """In `detachWait`: another node still had the volume. This is usual in a move.

    Effect: Cause, from 2 s.
    Remedy: Give a Deployment the `Recreate` strategy. Keep the attach step, which stops two nodes
    from writing at once.
    """

    FORCE_DETACH_WAIT = "ForceDetachWait"
    """That node was not Ready, and still listed the volume in use. Kubernetes forces the detach
    after 6 minutes.

    Effect: Fault.
    Remedy: Once the node is surely off, taint it `node.kubernetes.io/out-of-service:NoExecute`.
    """

    SLOW_CONTROLLER_MANAGER = "SlowControllerManager"
    """In `detachWait` or `nodeStatus`: nothing else was in the way.

    Effect: Cause, from 3 s.
    Remedy: Check the controller manager's load and `--kube-api-qps`.
    """

    ATTACH_QUEUE = "AttachQueue"
    """In `attach`: the time until the attacher set its finalizer. It counts the attachments ahead.

    Effect: Cause, from 2 s.
    Remedy: Check that external-attacher runs, and raise its `--worker-threads` and
    `--kube-api-qps`.
    """

    SLOW_ATTACH = "SlowAttach"
    """In `attach`: the time after that.

    Effect: Cause, from 2 s.
    Remedy: Check the driver's controller.
    """

    ATTACH_ERROR = "AttachError"
    """It quotes the driver, and sets the node's volumes beside its limit.

    Effect: Fault.
    Remedy: Read the log of the driver's controller.
    """

    ATTACH_LIMIT = "AttachLimit"
    """The scheduler or the driver said that the node was full.

    Effect: Fault.
    Remedy: Use more or larger nodes. If the driver refuses below the limit in its CSINode, lower
    that.
    """

    DRIVER_NOT_REGISTERED = "DriverNotRegistered"
    """A pod reached a node before its driver. It gives the node's age.

    Effect: Fault.
    Remedy: Check the driver's DaemonSet, and taint new nodes until its pod is ready.
    """

    NODE_STATUS_TICK = "NodeStatusTick"
    """In `kubeletReport`: the volumes were attached, and the kubelet had yet to report.

    Effect: Cause, from 2 s.
    Remedy: Shorten `nodeStatusUpdateFrequency`, at the price of more writes to the API server.
    """

    MOUNT_TIMEOUT = "MountTimeout"
    """A call to the node plugin ran out of its 2 minutes. It names the step and the volume's size.

    Effect: Fault.
    Remedy: Look in the plugin's log for formatting or a filesystem check.
    """

    MOUNT_ERROR = "MountError"
    """Staging or mounting failed. It counts the failures and quotes the error.

    Effect: Fault.
    Remedy: Read the node plugin's log.
    """

    OWNERSHIP_CHANGE = "OwnershipChange"
    """In `mount`: shown by the files' change times or the kubelet's Event. Suspected if an
    observed pod only sets `fsGroup`.

    Effect: Cause, from 3 s; 0.1 s with `files`.
    Remedy: Set `fsGroupChangePolicy: OnRootMismatch`.
    """

    SLOW_MOUNT = "SlowMount"
    """What is left of `mount`. The node plugin is suspected.

    Effect: Cause, from 3 s.
    Remedy: Check it, and the CNI.
    """

    SLOW_CONTAINER_CREATE = "SlowContainerCreate"
    """In `start`: the time from `Pulled` to `Created`. SELinux relabelling is suspected.

    Effect: Cause, from 10 s.
    Remedy: Mount with a context (`seLinuxChangePolicy`, or `ReadWriteOncePod`), or check the
    node's load.
    """

    VOLUME_TOO_SMALL = "VolumeTooSmall"
    """`size` is under `1Mi`, or leaves less than 1 KiB for each of `files`.

    Effect: Held up.
    Remedy: Raise `size`. ext4 has room for about 65,000 files per GiB.
    """

    CLASS_RETAINS_VOLUMES = "ClassRetainsVolumes"
    """Each run would leave its disks behind.

    Effect: Held up.
    Remedy: Use a class with `reclaimPolicy: Delete`, or set `allowRetain`.
    """

    CLASS_CANNOT_PROVISION = "ClassCannotProvision"
    """The class has no provisioner, so a probe would use up prepared volumes.

    Effect: Held up.
    Remedy: Use another class.
    """

    DATA_LOST = "DataLost"
    """A pod did not find the note or the files of the last one.

    Effect: Failed.
    Remedy: Keep data off this class until that is explained.
    """

    VOLUME_UNWRITABLE = "VolumeUnwritable"
    """A pod could not write where the last one could.

    Effect: Failed.
    Remedy: The same.
    """

    STUCK_TERMINATING = "StuckTerminating"
    """A deleted pod did not go away.

    Effect: Failed; a Warning if observed.
    Remedy: Check its finalizers, and that node's kubelet and node plugin.
    """

    SLOW_DETACH = "SlowDetach"
    """The driver's part of a detach took 2 s or more.

    Effect: Failed if it never ended; a Warning if it broke a threshold; else Info.
    Remedy: Check the driver's controller, or the node if that never gave the volume up.
    """

    NOT_PROVISIONED = "NotProvisioned"
    """The claims were never bound. It quotes the provisioner or the scheduler.

    Effect: Inconclusive.
    Remedy: Check the provisioner, and that the pod fits on some node.
    """

    FILES_NOT_CREATED = "FilesNotCreated"
    """The volumes could not take `files`.

    Effect: Inconclusive.
    Remedy: Raise `size`, which sets the number of inodes.
    """

    NO_FAILOVER_NODE = "NoFailoverNode"
    """No second node can take the volumes. It says why.

    Effect: Inconclusive.
    Remedy: Add a node to their zone, or widen `pods`.
    """

    NO_ELIGIBLE_NODE = "NoEligibleNode"
    """`EveryNode` found no node to visit. It says why.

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
    """The watch of pods could not resume after a break, so starts may have come and gone unseen.
    As Info, it counts the pods that were created between two windows.

    Effect: Inconclusive, or Info.
    Remedy: Run it again. To narrow the gaps, lengthen `window` and shorten `interval`.
    """

    TIMING_UNRELIABLE = "TimingUnreliable"
    """One sample was spoilt six times in a row.

    Effect: Inconclusive.
    Remedy: Check the API server's health and the operator's CPU.
    """

    BACKOFF_STEPS = "BackoffSteps"
    """An attach or a mount failed twice or more in one start. Or, suspected, the waits cluster at
    powers of two on a kubelet older than 1.24.

    Effect: Warning.
    Remedy: Remove the failure that the other findings name, or upgrade the kubelets.
    """

    SLOW_NODE = "SlowNode"
    """Its attach and mount took twice as long as a typical node's and 2 s more, apart from faults
    and the attacher's queue. As a Warning it replaces `SlowAttach` and `SlowMount` there.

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
    """`EveryNode` could not visit these nodes. It says why.

    Effect: Warning.
    Remedy: Narrow `pods.nodeSelector`, or use a `WaitForFirstConsumer` class.
    """

    NO_ATTACH_REQUIRED = "NoAttachRequired"
    """The driver does not attach, so those phases are absent.

    Effect: Info.
    Remedy: None.
    """

    VOLUMES_RETAINED = "VolumesRetained"
    """It names the volumes that `allowRetain` has left.

    Effect: Info.
    Remedy: Delete them, and the disks behind them.
    """
