"""The reconcile stages in which a GatedDatabaseCluster ("gate") follows its database's health.

They wait until the database is ready for the first time, and afterwards report whether it is ready,
being updated, degraded or deleted.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from seatrial.gate import queries
from seatrial.gate.actions import Delete
from seatrial.gate.api import ObjectRef
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.errors import BLOCKING_ERRORS, Failed
from seatrial.gate.judging.health import read_health
from seatrial.gate.judging.members import (
    PoolMembers,
    companion_pools,
    is_stateful_set,
    live_pools,
    pod_findings,
    pods_matter,
    revision_for_all,
    selector_of,
    stuck_on_old_revision,
    why_stuck,
    with_pods,
)
from seatrial.gate.judging.updates import note_health, update_deadline, with_edit
from seatrial.gate.lookups import Get, List
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.reconcile import claims
from seatrial.gate.reconcile.scope import Database, Report, Scope, deadline_after
from seatrial.gate.templates import Template
from seatrial.kube.objects import has_ended, is_deleting, owners_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.codes import Code
from seatrial.model.codes.gate import GateCode
from seatrial.model.duration import format_duration
from seatrial.model.gate import GatePhase, Health, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.selector import as_text
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, error

_STATEFUL_PODS = "statefulset.kubernetes.io/pod-name"
_JOB_ENDS = ("Completed", "BackoffLimitExceeded", "DeadlineExceeded")


def observe(scope: Scope) -> None:
    """Read the database's health.

    Raises Failed if it is gone, so that no later stage acts on it.
    """
    gate, record = scope.gate, scope.status.database
    if record is None or record.uid is None:
        return
    # Use the template's apiVersion, which the user can change if the recorded one is no longer
    # served.
    obj = scope.follow(gate.database.record, successors=scope.status.has_lost_database)
    if obj is None or not gate.owns(obj, record) or is_deleting(obj):
        is_replaced = obj is not None and not gate.owns(obj, record)
        health = Health.REPLACED if is_replaced else Health.DELETED
        if record.health is not health:
            # Reconcile again, to start watching for a new database of this name.
            scope.requeue(scope.now)
        record.health, record.message = health, None
        raise Failed(loss_of(scope))
    companions = [it for each in gate.companions if (it := scope.follow(each.record))]
    reading, first = read_health(gate.database, obj, scope.evaluate), record.ready_spec is None
    is_needed = scope.status.may_hold_room or scope.spec.delete_claims
    is_needed = is_needed or pods_matter(reading, gate.database, first=first)
    members = members_of(scope, obj, companions) if is_needed else []
    reading = with_pods(reading, gate.database, members, first=first)
    if first and reading.health is Health.READY and not record.adopted:
        reading = _unready_child(scope, obj) or reading
    reading = with_edit(record, [obj, *companions], reading, members, scope.time)
    note_health(record, [obj, *companions], reading, scope.spec.database.timeout, scope.time)
    scope.requeue(update_deadline(record, scope.spec.database.timeout))
    scope.database = Database(obj, companions, reading, members)
    claims.record(scope)
    # A StatefulSet with OrderedReady replaces no pod while one is unready, even if the edit would
    # fix that pod. So delete it.
    for pod in stuck_on_old_revision(members):
        with suppress(*BLOCKING_ERRORS):
            scope.act(Delete(ObjectRef.of(PODS, pod), pod))


def _unready_child(scope: Scope, database: Json) -> Reading | None:
    """Check the objects that the database's operator creates for it, such as its first user.

    Some operators report a new database as ready before those exist.
    """
    profile = profile_of(database)
    for stub in profile.children(database) if profile else ():
        child = Template(scope.gate.database.field, stub)
        obj = scope.by_name(child.record)
        if obj is None:
            return Reading(Health.PROGRESSING, f"its operator has yet to create {child}")
        if (reading := read_health(child, obj, scope.evaluate)).health is not Health.READY:
            words = scope.gate.redact(reading.message)
            return Reading(Health.PROGRESSING, f"its {child} is not ready: {words}")
    return None


def members_of(scope: Scope, obj: Json, companions: Sequence[Json]) -> list[PoolMembers]:
    """The live pods of each pool, of the database and then of its companion objects."""
    own = []
    for pool in live_pools(scope.spec, obj, companions):
        if is_stateful_set(obj):  # Select by owner, since a backup's pods may have the same labels.
            query = queries.pods(scope.gate.namespace, _STATEFUL_PODS)
            pods: list[Json] | None = _living(scope.snapshot.objects(query, owners_of, uid_of(obj)))
        else:
            pods = pods_of(scope, pool)
        own.append(
            PoolMembers(pool, pods, revision=revision_for_all(obj), jobs=_jobs_of(scope, pool))
        )
    others = (PoolMembers(it, pods_of(scope, it), own=False) for it in companion_pools(companions))
    return [*own, *others]


def pods_of(scope: Scope, pool: Pool) -> list[Json] | None:
    if (selector := selector_of(pool)) is None:
        return None
    return _living(scope.snapshot.objects(queries.pods(scope.gate.namespace, selector)))


def _jobs_of(scope: Scope, pool: Pool) -> list[Json]:
    if not pool.job_selector:
        return []
    query = queries.pods(scope.gate.namespace, as_text(pool.job_selector))
    return [each for each in scope.snapshot.objects(query) if not is_deleting(each)]


def await_ready(scope: Scope) -> Report | None:
    """Wait until the database is ready for the first time. Raises Failed after its timeout."""
    gate, stage, database = scope.gate, scope.begin(GatePhase.CREATING), scope.live
    reading = database.reading
    if not stage.finished_at and reading.health is Health.READY and (failure := _failed_job(scope)):
        stage.failure = failure
        raise Failed(failure)
    if stage.finished_at or reading.health is Health.READY:
        stage.finished_at = stage.finished_at or scope.time
        return None
    findings = list(pod_findings(gate.database, database.members))
    if reading.health is Health.FAILED:
        message = f"{gate.database} has failed: {reading.message}."
        findings.insert(0, _unhealthy(scope, GateCode.DATABASE_FAILED, message))
    summary = why_stopped(scope) or f"{gate.database} is not ready: {reading.message}."
    summary += why_stuck(database.members)
    deadline = deadline_after(stage.started_at, scope.spec.database.timeout)
    if not scope.deadline_passed(deadline):
        return Report(summary, findings)
    # The informer may be behind. Read the database directly before failing: if the reply is newer,
    # it replaces the informer's copy and the reconcile starts again.
    scope.snapshot.lookup(Get(scope.locate(gate.database.record), deadline))
    evidence = "".join(f" {each.message}" for each in findings[-1:])
    message = f"After {format_duration(scope.spec.database.timeout)}, {summary}{evidence}"
    remedy = f"The database still exists. Edit its template, or repair it and {gate.rerun_hint}."
    stage.failure = error(GateCode.DATABASE_TIMEOUT, "spec.database.timeout", message, remedy)
    raise Failed(stage.failure)


def _failed_job(scope: Scope) -> Finding | None:
    """Detect a failed restore that the database's status hides.

    MariaDB's operator deletes a failed restore Job and reports the database as ready. Only the
    Job's Events show the failure.
    """
    name, database = scope.gate.database, scope.live.object
    profile = profile_of(database)
    if scope.record.adopted or not (job := profile and profile.restore_job(database)):
        return None
    events, _ = scope.snapshot.lookup(List(queries.job_events(scope.gate.namespace, job)))
    ends = [
        (it.get("lastTimestamp", ""), it["reason"])
        for it in events
        if it.get("reason") in _JOB_ENDS
    ]
    when, reason = max(ends, default=("", ""))
    if when < database["metadata"]["creationTimestamp"] or reason == "Completed":
        return None
    message = f"{name} reports ready, but lacks its data: Job/{job} has failed with {reason}."
    remedy = "Correct the cause, and delete the gate, the database and its claims."
    return error(GateCode.DATABASE_FAILED, str(name), message, remedy)


def report_health(scope: Scope) -> Report:
    """The summary and findings of a gate that has finished all its stages."""
    name, database, record = scope.gate.database, scope.live, scope.record
    reading, stuck = database.reading, why_stuck(database.members)
    findings = list(pod_findings(name, database.members))
    if reading.health is Health.READY and record.handed_over_at:
        return Report(f"{name} is growing: {reading.message}.{stuck}", findings)
    if reading.health is Health.READY:
        records = (scope.status.step(StepStage.BOOTSTRAP, it.name) for it in scope.spec.bootstrap)
        steps = sum(each is not None and each.state is StepState.SUCCEEDED for each in records)
        done = f", {counted(steps, 'bootstrap step')} done" if steps else ""
        return Report(f"{name} is ready: {reading.message}{done}.")
    if message := why_stopped(scope):
        remedy = "Start it again to use it. The gate notices when it is ready."
        return Report(message, [error(GateCode.DATABASE_DEGRADED, str(name), message, remedy)])
    if record.health is Health.UPDATING or record.handed_over_at:
        state = "being reconciled again" if reading.retried else "being updated"
        return Report(f"{name} is {state}: {reading.message}.{stuck}", findings)
    message = f"{name} is no longer ready: {reading.message}.{stuck}"
    finding = _unhealthy(scope, GateCode.DATABASE_DEGRADED, message)
    if reading.updating and record.pod_revisions:
        finding.remedy += f" If its last edit needs no new pods, {scope.gate.rerun_hint}."
    return Report(message, [finding, *findings])


def why_stopped(scope: Scope) -> str:
    """A sentence that says that someone has shut the database down, or "" if nobody has."""
    if scope.database and (reading := scope.database.reading).stopped:
        return f"{scope.gate.database} was stopped on purpose: {reading.message}."
    return ""


def loss_of(scope: Scope) -> Finding:
    """The finding for a gate whose database was deleted or replaced."""
    name, record = str(scope.gate.database), scope.status.database
    if record and record.health is Health.REPLACED:
        message = f"{name} was replaced by another object of that name, which the gate ignores."
        remedy = (
            "Set spec.database.adopt to take it over. Deleting the gate leaves this database"
            " and the steps' objects in place."
        )
        return error(GateCode.DATABASE_REPLACED, name, message, remedy)
    message = (
        f"{name} was deleted, and the gate does not create it again. Any claims that it left"
        " still hold its data."
    )
    remedy = (
        "To keep the data, apply the database's own manifest and set spec.database.adopt. For"
        " a new database, delete the gate and those claims, and apply the gate again."
    )
    return error(GateCode.DATABASE_DELETED, name, message, remedy)


def _unhealthy(scope: Scope, code: Code, message: str) -> Finding:
    name = scope.gate.database
    remedy = f"See kubectl describe {name}. The gate notices when it recovers."
    return error(code, str(name), message, remedy)


def _living(pods: Iterable[Json]) -> list[Json]:
    return [pod for pod in pods if not (is_deleting(pod) or has_ended(pod))]
