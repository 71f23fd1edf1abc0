"""The finding codes that all kinds share."""

from seatrial.model.codes import Code


class CommonCode(Code):
    """The first five also come from a gate, and each of them blocks it. A gate also gives
    `ImageUnavailable` and `InternalError`, and the rest come only from trials. A trial that meets
    `RequestRefused` or `InternalError` before its run has started is blocked too.
    """

    MISSING_GRANT = "MissingGrant"
    """The namespace's runner lacks a right, or Seatrial's own roles are incomplete.

    Effect: Blocked.
    Remedy: Run the [`seatrial grant`](security.md#grants) command that it gives, or apply the
    install again.
    """

    INVALID_SPEC = "InvalidSpec"
    """The CRDs are of another release than the operator, a gate is [too large or too
    deep](security.md#limits), or a probe's `observe.selector` has an invalid key.

    Effect: Blocked.
    Remedy: Correct the field that it names, and install the operator's own CRDs.
    """

    STATUS_UNREADABLE = "StatusUnreadable"
    """The stored status has a value that this release cannot safely act on, as after a rollback.
    The operator keeps that value, and a deletion leaves any database in place.

    Effect: Blocked.
    Remedy: Upgrade again. Or delete the resource and create it again, with `database.adopt` if it
    is a gate.
    """

    REQUEST_REFUSED = "RequestRefused"
    """A quota or an admission policy refused a request. A scale test counts the rejected routes.

    Effect: Inconclusive.
    Remedy: Change the spec, or the quota or policy that it quotes.
    """

    API_UNAVAILABLE = "ApiUnavailable"
    """A request still failed after 90 s of retries. Or the API server's trouble spoilt a scale
    test's cold start, six of its timed changes in a row, or its wait for a route. An outage of the
    API server itself leaves a `Ready` gate as it is.

    Effect: Inconclusive.
    Remedy: Check the API server, its webhooks, and that a scale test's prober may reach it.
    """

    CLASS_NOT_FOUND = "ClassNotFound"
    """No storage, ingress, gateway or runtime class has that name, or none is the default.

    Effect: Blocked.
    Remedy: Create it, or name one of those that it lists.
    """

    THRESHOLD_EXCEEDED = "ThresholdExceeded"
    """A figure is over its limit in `thresholds`.

    Effect: Failed.
    Remedy: Follow its remedy. In a probe, that is for the one cause that cost the slow starts the
    most time.
    """

    THRESHOLD_NOT_CHECKED = "ThresholdNotChecked"
    """There were too few samples, or none of that kind.

    Effect: Inconclusive.
    Remedy: Fix what the other findings name, or remove a threshold that does not apply.
    """

    REGRESSED = "Regressed"
    """A median is [clearly slower](trials.md#regressions) than in the resource's earlier passing
    runs. It names what moved, and any version that has changed since.

    Effect: Warning.
    Remedy: Look at what changed. To accept the new speed, change `baselineRevision`.
    """

    BASELINE_STARTED = "BaselineStarted"
    """`thresholds.failOn` lists `Regressed`, but there is no earlier passing run to compare with.

    Effect: Info.
    Remedy: Nothing to do.
    """

    TIMEOUT_TOO_SHORT = "TimeoutTooShort"
    """The run is not expected to finish within `timeout`.

    Effect: Warning, during the run.
    Remedy: Raise `timeout` and rerun, or ask for less.
    """

    TIMED_OUT = "TimedOut"
    """`timeout` ran out. It says how far the run had come. A scale test also gets this once it
    has kept a test of another namespace waiting for an hour, or at once if it must space its
    changes too far apart to end in time.

    Effect: Inconclusive.
    Remedy: Fix what it was stuck on, raise `timeout`, or ask for less.
    """

    IMAGE_UNAVAILABLE = "ImageUnavailable"
    """Seatrial's image cannot be pulled. For a gate, it names an image of the database or of a
    step.

    Effect: Inconclusive; a Warning for a gate.
    Remedy: Check the operator's image, and `pods.imagePullSecrets`. In a gate, correct the image's
    name or its pull secrets.
    """

    POD_NOT_STARTED = "PodNotStarted"
    """One of its pods did not start. In a probe also: a start timed out with nothing to be said
    against storage, or after an earlier phase had used up most of its time.

    Effect: Inconclusive; a Warning for an observed pod.
    Remedy: Check the pod's Events, `pods`, and [the phase](attach-latency-probe.md#phases) that it
    names.
    """

    POD_LOST = "PodLost"
    """Something else deleted one of its pods, or a scale test's backend went down.

    Effect: Inconclusive.
    Remedy: Run it again when no node is being drained.
    """

    PROGRAM_FAILED = "ProgramFailed"
    """One of its pods gave no final report, or its log was rotated.

    Effect: Inconclusive.
    Remedy: Keep the pod with `cleanup: OnSuccess`, and check that `kubectl logs` reaches it.
    """

    INTERRUPTED = "Interrupted"
    """Restarts of the operator, or lost rights, cut the run short three times. Or a scale
    test's prober stopped because the operator's heartbeat did not reach it.

    Effect: Inconclusive.
    Remedy: Check the operator's memory limit, or the right that it names.
    """

    INTERNAL_ERROR = "InternalError"
    """The operator met a bug. The details are only in its log.

    Effect: Inconclusive; a gate is blocked.
    Remedy: Report it, with that log.
    """

    CLEANUP_INCOMPLETE = "CleanupIncomplete"
    """Objects could not be deleted, or had not gone 2 minutes later.

    Effect: Warning; the next run is blocked.
    Remedy: See with `kubectl describe` what holds them: a finalizer, or a node that is down.
    """
