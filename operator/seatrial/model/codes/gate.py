"""The finding codes of GatedDatabaseCluster."""

from seatrial.model.codes import Code


class GateCode(Code):
    """Where the effect names an Event, the operator posts it on the gate, with the code as its
    reason.
    """

    KIND_NOT_FOUND = "KindNotFound"
    """The cluster does not serve a manifest's kind and version.

    Effect: Blocked.
    Remedy: Install the operator that defines the kind, or correct `kind` and `apiVersion`.
    """

    OUTSIDE_NAMESPACE = "OutsideNamespace"
    """A manifest is cluster-scoped or in another namespace. Only a step may be, and it needs a
    grant.

    Effect: Blocked.
    Remedy: Create the object in a step, and run the `seatrial grant` command that the status shows.
    """

    NO_PROFILE = "NoProfile"
    """The gate cannot work out an object's pods or health, or the template describes no pods.

    Effect: Blocked.
    Remedy: Set `capacity.pools` or `readyWhen`, as the message says, or correct the template.
    """

    TEMPLATE_REFUSED = "TemplateRefused"
    """Validation or admission refuses a manifest, its edit or its pods.

    Effect: Blocked.
    Remedy: Correct the manifest, or the policy that the message quotes.
    """

    DUPLICATE_OBJECT = "DuplicateObject"
    """Two manifests in the spec name the same object.

    Effect: Blocked.
    Remedy: Rename one of them.
    """

    SECRET_IN_GATE = "SecretInGate"
    """A manifest is a Secret with values, which the `view` role can read in the gate.

    Effect: Blocked; a Warning for a gate that has begun or adopts.
    Remedy: Create [the Secret](gated-database-cluster.md#secrets) outside the gate, or use an
    ExternalSecret or a SealedSecret.
    """

    INVALID_EXPRESSION = "InvalidExpression"
    """`readyWhen` or `failedWhen` does not compile, or needs too much time or memory.

    Effect: Blocked.
    Remedy: Correct [the expression](gated-database-cluster.md#readiness).
    """

    TOO_MANY_PODS = "TooManyPods"
    """The pools have more than 1,000 pods.

    Effect: Blocked.
    Remedy: Use `capacity.reserve: None` with `capacity.nodes`.
    """

    ALREADY_EXISTS = "AlreadyExists"
    """An object with that name exists and is not the gate's, or is still being deleted.

    Effect: Blocked.
    Remedy: Use another name. `database.adopt` takes over a database, and [the companions that
    belong with it](gated-database-cluster.md#data-that-was-there-before).
    """

    DATABASE_RENAMED = "DatabaseRenamed"
    """An edit changed the database's name, kind or group just as the gate was creating it.

    Effect: Blocked.
    Remedy: Restore the earlier values.
    """

    CLAIMS_EXIST = "ClaimsExist"
    """PersistentVolumeClaims of an earlier database exist, so a new one would start on old data.

    Effect: Blocked.
    Remedy: Delete the claims, or [keep the
    data](gated-database-cluster.md#data-that-was-there-before).
    """

    TRIAL_FAILED = "TrialFailed"
    """A required trial has failed, is Inconclusive or is blocked.

    Effect: Blocked.
    Remedy: Fix what the trial found, and run `seatrial rerun` on the trial.
    """

    TRIAL_TOO_OLD = "TrialTooOld"
    """A required trial passed longer ago than `maxAge`.

    Effect: Blocked.
    Remedy: Run `seatrial rerun` on the trial, or give it an `interval`.
    """

    CAPACITY_TIMEOUT = "CapacityTimeout"
    """No capacity was found within `capacity.timeout`, not counting time spent waiting for other
    gates. The gate has released what it held.

    Effect: Failed.
    Remedy: Add capacity and [run `seatrial rerun`](gated-database-cluster.md#retries), or edit the
    spec.
    """

    DATABASE_TIMEOUT = "DatabaseTimeout"
    """The database was not ready within `database.timeout`. It is left as it is.

    Effect: Failed.
    Remedy: Edit its template, or repair it and run `seatrial rerun`.
    """

    DATABASE_FAILED = "DatabaseFailed"
    """A new database reports that it has failed, or its operator's restore Job has failed.

    Effect: Failed.
    Remedy: Repair the database. The gate continues if it recovers within `database.timeout`. After
    a failed restore, delete the gate, the database and its claims, and start again.
    """

    DATABASE_DELETED = "DatabaseDeleted"
    """Someone deleted the database. It is not created again.

    Effect: Failed.
    Remedy: To keep its data, apply its manifest and set `database.adopt`. For a new one, delete
    the gate and the claims, and apply the gate again.
    """

    DATABASE_REPLACED = "DatabaseReplaced"
    """The database was replaced by another object of the same name, which the gate neither checks
    nor deletes.

    Effect: Failed.
    Remedy: Set `database.adopt` to take it over.
    """

    STEP_FAILED = "StepFailed"
    """A step's object has failed, so later steps do not run. For a Job or a Pod the message has the
    exit code and the `kubectl logs` command.

    Effect: Failed; blocked in a deletion.
    Remedy: Fix the cause. Then edit the step, or run `seatrial rerun`.
    """

    STEP_TIMEOUT = "StepTimeout"
    """A step's object was not ready within the step's `timeout`. The object is left as it is.

    Effect: Failed.
    Remedy: Run `seatrial rerun` to keep waiting for it.
    """

    OUTCOME_UNKNOWN = "OutcomeUnknown"
    """A step may have started, but its object is gone and the API server's history does not show
    how it ended.

    Effect: Failed.
    Remedy: If the step did its work, remove it from the spec. Otherwise run `seatrial rerun`.
    """

    DATABASE_DEGRADED = "DatabaseDegraded"
    """The database is no longer ready, and is not being updated. The message says if it was stopped
    on purpose.

    Effect: `Degraded`.
    Remedy: Repair it, or start it again. The gate notices when it recovers.
    """

    TRIAL_PENDING = "TrialPending"
    """A required trial does not exist, is suspended, or has no verdict yet.

    Effect: Info; the gate waits.
    Remedy: Apply it, and let it run.
    """

    QUOTA_EXCEEDED = "QuotaExceeded"
    """The database would exceed a quota.

    Effect: Warning; the gate waits. Blocked before provisioning.
    Remedy: Raise the quota, or free some of it.
    """

    STORAGE_MISSING = "StorageMissing"
    """A StorageClass, or a claim that the pods mount, does not exist, or that claim's volume is
    lost.

    Effect: Warning; the gate waits.
    Remedy: Create it, or correct the template.
    """

    VOLUME_OUT_OF_REACH = "VolumeOutOfReach"
    """A claim that binds immediately may get a volume in a zone, or on a node, where its pod cannot
    run.

    Effect: Warning; the gate waits.
    Remedy: Use a StorageClass with `WaitForFirstConsumer`, or set its `allowedTopologies`.
    """

    PLACEMENT_RULE_IGNORED = "PlacementRuleIgnored"
    """Placeholders cannot reproduce [a scheduling rule](database-profiles.md#placement-rules), so
    the database may be created although one of its pods cannot be scheduled.

    Effect: Warning.
    Remedy: Select the pods by the labels that `seatrial plan` shows, or set `capacity.pools` or
    `capacity.nodes`.
    """

    IMMEDIATE_BINDING = "ImmediateBinding"
    """A StorageClass binds immediately. Each pod is Unschedulable until its claim is bound, and its
    volume may be created where no node has capacity.

    Effect: Warning, and an Event.
    Remedy: Use a class with `volumeBindingMode: WaitForFirstConsumer`.
    """

    LOW_PRIORITY = "LowPriority"
    """The database's pods have a priority below -10, so cluster-autoscaler treats their nodes as
    empty.

    Effect: Warning, and an Event.
    Remedy: Give them a priority of -10 or more.
    """

    NODES_NOT_HELD = "NodesNotHeld"
    """A policy or a full node refused [a reservation or holder pod](gate-capacity.md#reservations).
    The gate creates the database without it.

    Effect: Only an Event.
    Remedy: None.
    """

    CAPACITY_LOST = "CapacityLost"
    """A pod of the database is Unschedulable because the cluster lacks capacity.

    Effect: Warning.
    Remedy: Add capacity, and taint the database's nodes so that other pods keep off.
    """

    VOLUME_NOT_READY = "VolumeNotReady"
    """A pod of the database is Unschedulable because of its PersistentVolumeClaims.

    Effect: Warning.
    Remedy: If this lasts, check the claims and their StorageClass.
    """

    STEP_CHANGED = "StepChanged"
    """[An edit of a step](gated-database-cluster.md#edits) was not applied, because its object runs
    only once or no longer exists.

    Effect: Warning, and an Event.
    Remedy: Give the step and its object new names. If the step has failed, run `seatrial rerun`.
    """

    EDIT_WAITING = "EditWaiting"
    """An edit of the database needs capacity or is refused, so it waits until the running step has
    ended.

    Effect: Warning.
    Remedy: Wait for the step to end.
    """

    COMPANION_LEFT = "CompanionLeft"
    """A companion was removed from the spec, and its object still exists.

    Effect: Warning.
    Remedy: Delete it once it holds nothing that you need.
    """

    COMPANION_RECREATED = "CompanionRecreated"
    """A companion was deleted, and has been created again.

    Effect: Only an Event.
    Remedy: Check whether it held data.
    """

    TEARDOWN_UNUSED = "TeardownUnused"
    """`beforeDelete`, `teardown` or `deleteClaims` has no effect, because `deletionPolicy` is
    `Retain`.

    Effect: Warning.
    Remedy: Set `deletionPolicy` to `Delete`.
    """

    CLAIMS_GO_WITH_DATABASE = "ClaimsGoWithDatabase"
    """Deleting the gate [deletes the database's claims](database-profiles.md#claims).

    Effect: Info.
    Remedy: To keep the data, take a last backup in a `beforeDelete` step.
    """

    ORPHANING_UNGUARDED = "OrphaningUnguarded"
    """The gate could not create its Lease, so it may not notice `kubectl delete --cascade=orphan`.

    Effect: Warning.
    Remedy: Set `deletionPolicy` to `Retain` before such a deletion.
    """

    OUTLIVES_NAMESPACE = "OutlivesNamespace"
    """The runner may not patch a step's object outside the namespace, so deleting the namespace
    would leave it behind.

    Effect: Warning.
    Remedy: Run the `seatrial grant` command that the finding shows.
    """

    CLAIMS_LEFT = "ClaimsLeft"
    """PersistentVolumeClaims remain after the teardown. The message names them.

    Effect: Warning, and an Event.
    Remedy: Delete them once their data is not needed.
    """

    TEARDOWN_SKIPPED = "TeardownSkipped"
    """[Part of a teardown](gated-database-cluster.md#deletion-and-ttl) could not be done.

    Effect: Warning, and an Event in the operator's namespace.
    Remedy: Delete the objects that the message names, if you do not need them.
    """
