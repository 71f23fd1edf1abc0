"""The reconcile stage that tears down a GatedDatabaseCluster ("gate") on deletion or after its ttl.

Under deletionPolicy Delete it runs the beforeDelete steps, deletes the bootstrap steps' objects,
the database with its companion objects and the provision steps' objects, and then runs the teardown
steps. In every other case it keeps the database.
"""

from collections.abc import Iterable
from contextlib import suppress

from seatrial.gate.actions import ReportLeftovers
from seatrial.gate.errors import Failed, NotServed
from seatrial.gate.lookups import GetAsOperator
from seatrial.gate.reconcile import claims, creation, database, deletion, ownership, steps
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.gate.reconcile.step_objects import is_job_or_pod
from seatrial.kube.errors import Refused
from seatrial.kube.objects import is_deleting
from seatrial.kube.resources import CLAIMS, CRDS, NAMESPACES, Resource
from seatrial.model.codes.gate import GateCode
from seatrial.model.duration import format_duration
from seatrial.model.gate import GATED_DATABASE_CLUSTER, GatePhase, Health, ObjectRecord
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import Finding
from seatrial.model.verdict import warning
from seatrial.runtime.retries import MAX_BACKOFF_SECONDS


def tear_down(scope: Scope) -> Report | None:
    """Once a gate is being deleted or has expired, this stage keeps all the others from running."""
    if not scope.gate.deleting:
        return _expire(scope)
    report = _finalize(scope)
    scope.finished = report is None
    return report or Report("The gate can now be deleted.")


def _expire(scope: Scope) -> Report | None:
    """Tear down once the ttl has passed. The user can cancel that until something is deleted."""
    status, ttl = scope.status, scope.spec.ttl
    if status.stage(GatePhase.EXPIRED):  # The data is gone, so extending the ttl changes nothing.
        return Report(status.summary or "", status.findings)
    is_due = bool(ttl and scope.is_due(scope.gate.created + ttl))
    is_called_off = scope.retains or (not is_due and _is_at_before_delete(scope))
    if is_called_off and status.stage(GatePhase.DELETING):
        status.forget(GatePhase.DELETING)
        # The database stays, so a later deletion must take a new backup.
        status.steps = [each for each in status.steps if each.stage is not StepStage.BEFORE_DELETE]
    if not status.stage(GatePhase.DELETING) and not is_due:
        return None
    outcome = _take_down(scope)
    if isinstance(outcome, Report):
        return outcome
    scope.begin(GatePhase.EXPIRED).finished_at = scope.time
    left = "".join(f" {each.message}" for each in outcome) or " Everything is torn down."
    length = f" of {format_duration(ttl)}" if ttl else ""
    return Report(f"The ttl{length} has run out.{left}", outcome)


def _is_at_before_delete(scope: Scope) -> bool:
    """Whether a beforeDelete step has yet to succeed, which means that nothing has been deleted."""
    stage, status = StepStage.BEFORE_DELETE, scope.status
    wanted = (status.step(stage, each.name) for each in scope.spec.before_delete)
    return not all(each and each.is_done for each in (*status.steps_of(stage), *wanted))


def _finalize(scope: Scope) -> Report | None:
    """Returns None once the gate's finalizer can be removed."""
    gate, status = scope.gate, scope.status
    with suppress(Refused):
        # This also deletes an orphaned Lease, which nothing else would.
        ownership.is_orphaned(scope)
    if not (status.database or status.steps) or status.stage(GatePhase.EXPIRED):
        return None
    if _is_being_deleted(scope, NAMESPACES, gate.namespace):
        scope.act(ReportLeftovers(_lost_with_namespace(scope)))
        return None
    unrun = scope.spec.before_delete or scope.spec.teardown
    if scope.retains:
        return _retain(scope, "its teardown steps do not run under Retain." if unrun else None)
    if _is_being_deleted(scope, CRDS, GATED_DATABASE_CLUSTER.crd_name):
        return _retain(scope, f"its CRD is being deleted, so {gate.database} is retained.")
    if ownership.is_orphaned(scope):
        why = f"it was deleted with --cascade=orphan, so {gate.database} is retained."
        return _retain(scope, why)
    outcome = _take_down(scope)
    return outcome if isinstance(outcome, Report) else None


def _is_being_deleted(scope: Scope, resource: Resource, name: str) -> bool:
    """Whether the gate's namespace or CRD is being deleted.

    This is read again every few seconds, since a gate that is already terminating gets no event.
    """
    obj = scope.snapshot.lookup(GetAsOperator(resource, name, scope.now // MAX_BACKOFF_SECONDS))
    return obj is None or is_deleting(obj)


def _retain(scope: Scope, why: str | None) -> Report | None:
    """Keep all the gate's objects, and report `why` in an Event."""
    if not ownership.disown(scope):
        scope.begin(GatePhase.DELETING)
        return Report("Removing the Namespace's owner reference from the steps' objects.")
    if why:
        scope.act(ReportLeftovers(why))
    return None


def _take_down(scope: Scope) -> Report | list[Finding]:
    """Returns a Report while it waits, and in the end the findings about what is left behind."""
    gate, status = scope.gate, scope.status
    stage = scope.begin(GatePhase.DELETING)
    with suppress(NotServed):
        creation.recover(scope)
    if _is_replaced(scope):
        why = f"{gate.database} is not the gate's, so it and the steps' objects are retained."
        return _retain(scope, why) or [_skipped(scope, why)]
    if report := _before_delete(scope):
        return report
    kept: list[ObjectRecord] = []
    if report := _remove_all(scope, kept):
        return report
    # If the database may still exist, the teardown steps could remove its nodes.
    is_gone = status.database not in kept
    if is_gone and (report := _run_teardown_steps(scope) or claims.delete(scope)):
        return report
    lingering = _served(scope, _made_by_steps(scope, StepStage.BOOTSTRAP), [])
    if report := _remove_each(scope, lingering):
        return report
    findings = claims.name_left(scope) if is_gone else []
    if kept:
        left = ", ".join(f"{each.subject} ({each.api_version})" for each in kept)
        why = f"{left} may remain, since the cluster serves no known version."
        findings.insert(0, _skipped(scope, why))
    stage.finished_at = scope.time
    return findings


def _remove_all(scope: Scope, kept: list[ObjectRecord]) -> Report | None:
    """Delete everything but claims, without waiting for bootstrap objects that are slow to go.

    The records of objects whose kind is not served are added to `kept`.
    """
    status, keep_waiting = scope.status, True
    # The finalizers of bootstrap objects may need the database. So delete it only after they are
    # gone, or one of them has proved slow.
    for record in _served(scope, _made_by_steps(scope, StepStage.BOOTSTRAP), kept):
        if (obj := deletion.request(scope, record)) and keep_waiting:
            if not deletion.is_slow(scope, obj):
                return Report(f"Waiting for {record.subject} to be deleted.")
            keep_waiting = False
    own = _served(
        scope, [*([status.database] if status.database else []), *status.companions[::-1]], kept
    )
    gone = [*own, *_made_by_steps(scope, StepStage.BOOTSTRAP)]
    if report := _remove_each(scope, own) or deletion.await_pods(scope, gone):
        return report
    return _remove_each(scope, _served(scope, _made_by_steps(scope, StepStage.PROVISION), kept))


def _remove_each(scope: Scope, records: Iterable[ObjectRecord]) -> Report | None:
    return next(filter(None, (deletion.await_object(scope, each) for each in records)), None)


def _served(
    scope: Scope, records: Iterable[ObjectRecord], kept: list[ObjectRecord]
) -> list[ObjectRecord]:
    """The records that can be deleted. Those with no served apiVersion are added to `kept`."""
    served = []
    for record in (it for it in records if it.group_kind != (CLAIMS.group, CLAIMS.kind)):
        try:
            scope.watch(deletion.in_served_version(scope, record))
            served.append(record)
        except NotServed:
            if not _is_absent_database(scope, record):
                kept.append(record)
    return served


def _before_delete(scope: Scope) -> Report | None:
    """Run the beforeDelete steps, unless the database never started and so has no data to save."""
    if scope.spec.before_delete or scope.spec.delete_claims:
        # Run the steps even if the database is gone: its claims may remain.
        with suppress(Failed, NotServed):
            database.observe(scope)
    if scope.status.steps_of(StepStage.BEFORE_DELETE) or _may_hold_data(scope):
        return steps.run(scope, StepStage.BEFORE_DELETE)
    if scope.spec.before_delete and scope.database:
        why = f"{scope.gate.database} never started, so its beforeDelete steps do not run."
        if not scope.snapshot.status.stage(GatePhase.DELETING):
            scope.act(ReportLeftovers(why))
    return None


def _may_hold_data(scope: Scope) -> bool:
    """False only for a new database that was never ready and is known to have no Ready pod."""
    record = scope.status.database
    if record is None or record.uid is None:
        return False
    if record.ready_spec or record.adopted or scope.spec.database.reuse_claims:
        return True
    if scope.database is None:
        return False
    members = scope.database.members
    return not members or any(each.pods is None or each.ready for each in members)


def _run_teardown_steps(scope: Scope) -> Report | None:
    """Run the teardown steps if anything was ever created, and then clean up their Jobs."""
    status = scope.status
    has_made_something = status.has_database or status.steps_of(StepStage.PROVISION)
    if has_made_something and (report := steps.run(scope, StepStage.TEARDOWN)):
        return report
    # Delete only these steps' Jobs and Pods. Any other object, such as a final snapshot, may be the
    # purpose of its step.
    last = [*status.steps_of(StepStage.BEFORE_DELETE), *status.steps_of(StepStage.TEARDOWN)]
    ended = (it.resource for it in reversed(last) if is_job_or_pod(it.resource))
    return _remove_each(scope, ended)


def _made_by_steps(scope: Scope, stage: StepStage) -> list[ObjectRecord]:
    """All objects that the stage's steps may have created, newest first."""
    steps = reversed(scope.status.steps_of(stage))
    return [each.resource for each in steps if each.resource.uid or not each.is_done]


def _is_replaced(scope: Scope) -> bool:
    """Whether someone else's object now has the database's name. The status may not show it yet."""
    record = scope.status.database or scope.gate.database.record
    with suppress(NotServed):
        obj = scope.follow(deletion.in_served_version(scope, record), successors=True)
        return obj is not None and not scope.gate.owns(obj, record)
    return False


def _is_absent_database(scope: Scope, record: ObjectRecord) -> bool:
    """Whether this is a database that was never created, or that was seen to be deleted."""
    database = scope.status.database
    return record is database and (database.uid is None or database.health is Health.DELETED)


def _skipped(scope: Scope, what: str) -> Finding:
    scope.act(ReportLeftovers(what))
    remedy = "Delete what you do not need."
    return warning(GateCode.TEARDOWN_SKIPPED, str(scope.gate.database), what, remedy)


def _lost_with_namespace(scope: Scope) -> str:
    """The message for a teardown that is skipped because the namespace is being deleted."""
    status = scope.status
    records = [
        *_made_by_steps(scope, StepStage.BOOTSTRAP),
        *filter(None, [status.database]),
        *status.companions[::-1],
        *_made_by_steps(scope, StepStage.PROVISION),
    ]
    made = ", ".join(each.subject for each in records)
    names = ", ".join(each.name for each in (*scope.spec.before_delete, *scope.spec.teardown))
    unrun = f" Its teardown steps do not run: {names}." if names else ""
    others = "remain" if scope.retains else "are deleted if the Namespace owns them"
    return (
        f"its namespace is being deleted. Of {made or 'its objects'}, those in the namespace"
        f" are deleted with it and any others {others}.{unrun}"
    )
