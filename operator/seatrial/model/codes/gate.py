"""The finding codes of GatedDatabaseCluster."""

from seatrial.model.codes import Code


class GateCode(Code):
    """Where the effect names an Event, the operator posts it on the gate, with the code as its
    reason.
    """

    KIND_NOT_FOUND = "KindNotFound"
    """The cluster does not serve a manifest's kind and version.

    Effect: Held up.
    Remedy: Install the operator that brings it, or correct them.
    """

    OUTSIDE_NAMESPACE = "OutsideNamespace"
    """A manifest is cluster-scoped or names another namespace, and is not a step that the runner
    may create.

    Effect: Held up.
    Remedy: Make it a step, and run the `seatrial grant` that it then gives.
    """

    NO_PROFILE = "NoProfile"
    """The gate cannot tell an object's pods or its health, or the template describes no pods.

    Effect: Held up.
    Remedy: Set the `capacity.pools` or `readyWhen` that it names, or correct the template.
    """

    TEMPLATE_REFUSED = "TemplateRefused"
    """Validation or admission refuses a manifest, its edit or its pods.

    Effect: Held up.
    Remedy: Correct it, or the policy that it quotes.
    """

    DUPLICATE_OBJECT = "DuplicateObject"
    """Two manifests describe one object.

    Effect: Held up.
    Remedy: Rename one.
    """

    SECRET_IN_GATE = "SecretInGate"
    """A manifest is a Secret with values, which the `view` role can read in the gate.

    Effect: Held up; a Warning for a gate that has begun or adopts.
    Remedy: Create [the Secret](gated-database-cluster.md#secrets) outside the gate, or use an
    ExternalSecret or a SealedSecret.
    """

    INVALID_EXPRESSION = "InvalidExpression"
    """An expression does not compile, or exceeds its limits.

    Effect: Held up.
    Remedy: Correct [it](gated-database-cluster.md#readiness).
    """

    TOO_MANY_PODS = "TooManyPods"
    """The pools have more than 1,000 pods.

    Effect: Held up.
    Remedy: Use `capacity.reserve: None` with `capacity.nodes`.
    """

    ALREADY_EXISTS = "AlreadyExists"
    """An object of that name is not the gate's, or is still being deleted.

    Effect: Held up.
    Remedy: Use another name. `database.adopt` takes over a database, and [the companions that
    belong with it](gated-database-cluster.md#data-that-was-there-before).
    """

    DATABASE_RENAMED = "DatabaseRenamed"
    """An edit changed the database's name, kind or group in the moment of its creation.

    Effect: Held up.
    Remedy: Put them back.
    """

    CLAIMS_EXIST = "ClaimsExist"
    """A new database would start on old data.

    Effect: Held up.
    Remedy: Delete the claims, or [keep the
    data](gated-database-cluster.md#data-that-was-there-before).
    """

    TRIAL_FAILED = "TrialFailed"
    """A required trial has failed, is Inconclusive or is held up.

    Effect: Held up.
    Remedy: Deal with its findings, and rerun it.
    """

    TRIAL_TOO_OLD = "TrialTooOld"
    """Its pass is older than `maxAge`.

    Effect: Held up.
    Remedy: Rerun it, or give it an `interval`.
    """

    CAPACITY_TIMEOUT = "CapacityTimeout"
    """No room was found within `capacity.timeout`, not counting time behind other gates. Nothing
    is reserved any more.

    Effect: Failed.
    Remedy: Add room and [retry](gated-database-cluster.md#retries), or edit the spec.
    """

    DATABASE_TIMEOUT = "DatabaseTimeout"
    """The database was not ready within `database.timeout`. It is left as it is.

    Effect: Failed.
    Remedy: Edit its template, or repair it and retry.
    """

    DATABASE_FAILED = "DatabaseFailed"
    """A new database says that it has failed, or its operator's restore Job has.

    Effect: Failed.
    Remedy: Repair it. The gate goes on if that happens within `database.timeout`. After a failed
    restore, create the database anew.
    """

    DATABASE_DELETED = "DatabaseDeleted"
    """Someone deleted the database. It is not created again.

    Effect: Failed.
    Remedy: To keep its data, apply its manifest and set `database.adopt`. For a new one, delete
    the gate and the claims, and apply the gate again.
    """

    DATABASE_REPLACED = "DatabaseReplaced"
    """Another object has its name. The gate neither judges nor deletes that.

    Effect: Failed.
    Remedy: Set `database.adopt`.
    """

    STEP_FAILED = "StepFailed"
    """A step's object has failed. Later steps do not run. For a Job or a Pod it gives the exit
    code and the `kubectl logs` command.

    Effect: Failed; held up in a deletion.
    Remedy: Fix the cause. An edit of the step retries it, and so does `seatrial rerun`.
    """

    STEP_TIMEOUT = "StepTimeout"
    """It was not ready within the step's `timeout`, and is left as it is.

    Effect: Failed.
    Remedy: Retry, to go on waiting.
    """

    OUTCOME_UNKNOWN = "OutcomeUnknown"
    """A step may have begun, and neither its object nor the API server's history tells how it
    ended.

    Effect: Failed.
    Remedy: If it did its work, remove it from the spec. Otherwise retry.
    """

    DATABASE_DEGRADED = "DatabaseDegraded"
    """The database is no longer ready, and no update accounts for that. The message says if it was
    stopped on purpose.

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

    Effect: Warning; the gate waits. Held up before provisioning.
    Remedy: Raise the quota, or free some of it.
    """

    STORAGE_MISSING = "StorageMissing"
    """A StorageClass, or a claim that the pods mount, does not exist, or that claim's volume is
    lost.

    Effect: Warning; the gate waits.
    Remedy: Create it, or correct the template.
    """

    VOLUME_OUT_OF_REACH = "VolumeOutOfReach"
    """A claim that binds immediately may get a volume where its pod may not run.

    Effect: Warning; the gate waits.
    Remedy: Use a class that is `WaitForFirstConsumer`, or set its `allowedTopologies`.
    """

    PLACEMENT_RULE_IGNORED = "PlacementRuleIgnored"
    """Placeholders cannot honour [a rule](database-profiles.md#placement-rules), so the gate may
    open although a pod will find no node.

    Effect: Warning.
    Remedy: Select the pods by the labels that `seatrial plan` shows, or state `capacity.pools` or
    `capacity.nodes`.
    """

    IMMEDIATE_BINDING = "ImmediateBinding"
    """Each pod is Unschedulable until its claim is bound, and its volume may be made where there
    is no room.

    Effect: Warning, and an Event.
    Remedy: Use a class with `volumeBindingMode: WaitForFirstConsumer`.
    """

    LOW_PRIORITY = "LowPriority"
    """cluster-autoscaler takes nodes with only such pods for empty.

    Effect: Warning, and an Event.
    Remedy: Give them a priority of -10 or more.
    """

    NODES_NOT_HELD = "NodesNotHeld"
    """A policy or a full node refused [a reservation or a holder](gate-capacity.md#reservations).
    The gate opens without it.

    Effect: Only an Event.
    Remedy: None.
    """

    CAPACITY_LOST = "CapacityLost"
    """A pod of the database is Unschedulable for want of room.

    Effect: Warning.
    Remedy: Add room, and taint the database's nodes.
    """

    VOLUME_NOT_READY = "VolumeNotReady"
    """One is Unschedulable because of its claims.

    Effect: Warning.
    Remedy: If it lasts, check them and their class.
    """

    STEP_CHANGED = "StepChanged"
    """[An edit of a step](gated-database-cluster.md#edits) was not applied, since its object runs
    only once or is not there.

    Effect: Warning, and an Event.
    Remedy: Give the step and its object new names, or retry if it has failed.
    """

    EDIT_WAITING = "EditWaiting"
    """An edit needs room or is refused, and a step is running.

    Effect: Warning.
    Remedy: Let the step end.
    """

    COMPANION_LEFT = "CompanionLeft"
    """A companion has left the spec, and its object stays.

    Effect: Warning.
    Remedy: Delete it once it holds nothing that you need.
    """

    COMPANION_RECREATED = "CompanionRecreated"
    """A companion was deleted, and has been created again.

    Effect: Only an Event.
    Remedy: Check whether it held data.
    """

    TEARDOWN_UNUSED = "TeardownUnused"
    """`beforeDelete`, `teardown` or `deleteClaims` is set, and `deletionPolicy` is `Retain`.

    Effect: Warning.
    Remedy: Set it to `Delete`.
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
    Remedy: Run the `seatrial grant` that it gives.
    """

    CLAIMS_LEFT = "ClaimsLeft"
    """A teardown has left these claims.

    Effect: Warning, and an Event.
    Remedy: Delete them once their data is not needed.
    """

    TEARDOWN_SKIPPED = "TeardownSkipped"
    """[Part of a teardown](gated-database-cluster.md#deletion-and-ttl) could not be done.

    Effect: Warning, and an Event in the operator's namespace.
    Remedy: Delete what it names, if you do not need it.
    """
