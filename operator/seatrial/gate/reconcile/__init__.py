"""The reconcile of a GatedDatabaseCluster ("gate"), as a pure function.

A gate waits for capacity, creates a database, and runs setup steps. `reconcile` takes a snapshot of
the cluster and the time, and returns the new status and the writes to make. It runs STAGES in order
until one returns a Report, which says what the gate is waiting for.
"""

from contextlib import suppress

from seatrial.gate.actions import PostWarning
from seatrial.gate.errors import BLOCKING_ERRORS, Failed, NotServed, finding_for, is_transient
from seatrial.gate.reconcile import (
    adoption,
    capacity,
    companions,
    creation,
    database,
    edits,
    handover,
    ownership,
    preflight,
    step_annotation,
    steps,
    teardown,
    trials,
)
from seatrial.gate.reconcile.scope import Report, Scope, Stage
from seatrial.gate.snapshot import Decision, Snapshot
from seatrial.gate.status import blocked_phase, describe, edited, phase_of, reopen, ttl_note
from seatrial.kube.errors import Unavailable
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import GatePhase, Health
from seatrial.model.status import Finding
from seatrial.runtime import conditions

STAGES: tuple[Stage, ...] = (
    teardown.tear_down,
    preflight.check_spec,
    creation.recover,
    adoption.adopt,
    database.observe,
    companions.repair,
    steps.apply_edits,
    edits.apply_beside_step,
    steps.finish_running,
    preflight.dry_run,
    trials.await_trials,
    steps.provision,
    creation.create,
    edits.apply,
    database.await_ready,
    steps.bootstrap,
)

MAINTENANCE: tuple[Stage, ...] = (
    handover.release,
    ownership.keep_witness,
    ownership.keep_namespace_references,
    step_annotation.keep,
    edits.note_fields,
)
"""These run on every reconcile, wherever the stages stopped. Their errors are retried later."""


def reconcile(snapshot: Snapshot, now: float) -> Decision:
    """Decide what the gate does next. Raises CacheMiss if the snapshot lacks something."""
    scope = Scope(snapshot, now)
    reopen(scope.gate, scope.status)
    outcome = _run_stages(scope)
    if isinstance(outcome, Exception) and _is_outage(scope, outcome):
        return Decision(
            snapshot.status, (), scope.requeue_at, None, snapshot.local_state, is_blocked=True
        )
    is_blocked = isinstance(outcome, Exception)
    # An error ends the wait and releases the capacity, unless it is only an API outage.
    scope.waits_for_capacity &= not is_blocked or isinstance(outcome, Unavailable)
    if not scope.waits_for_capacity:
        capacity.stop_waiting(scope)
    for task in MAINTENANCE:
        with suppress(*BLOCKING_ERRORS):
            task(scope)
    if scope.finished:
        scope.status = snapshot.status.model_copy(update={"orphaned": scope.status.orphaned})
    elif isinstance(outcome, Exception):
        _report_blocked(scope, finding_for(scope.gate, outcome, scope.grant))
    else:
        report = outcome or database.report_health(scope)
        findings = [*report.findings, *scope.warnings]
        describe(scope.gate, scope.status, report.summary, findings, scope.time)
        _announce_unapplied_edits(scope)
    actions = list(scope.actions.values())
    return Decision(
        scope.status,
        actions,
        scope.requeue_at,
        scope.entry,
        scope.local_state,
        is_blocked,
        scope.finished,
    )


def _run_stages(scope: Scope) -> Report | Exception | None:
    """The report of the first stage that stops, or the error that blocks the gate."""
    try:
        return next(filter(None, (stage(scope) for stage in STAGES)), None)
    except Failed as failure:
        if scope.gate.deleting:  # A failed step blocks the deletion, and the phase stays Deleting.
            return failure
        return Report(failure.finding.message, [failure.finding])
    except BLOCKING_ERRORS as problem:
        is_lost = scope.status.has_lost_database and not scope.status.stage(GatePhase.DELETING)
        if isinstance(problem, NotServed) and is_lost:
            # The database was deleted with its CRD, so "install the CRD" would be the wrong remedy.
            loss = database.loss_of(scope)
            return Report(loss.message, [loss])
        return problem


def _announce_unapplied_edits(scope: Scope) -> None:
    """Post an Event the first time that an edit of a step is found to be ignored."""
    for finding in scope.status.findings:
        if finding.code == GateCode.STEP_CHANGED and finding not in scope.snapshot.status.findings:
            scope.act(PostWarning(finding))


def _is_outage(scope: Scope, problem: Exception) -> bool:
    gate, status = scope.gate, scope.snapshot.status
    editing = bool(edited(gate, status))
    return not gate.deleting and is_transient(problem, phase_of(gate, status), editing=editing)


def _report_blocked(scope: Scope, finding: Finding) -> None:
    """Write the error that blocks the gate into its status."""
    gate, status = scope.gate, scope.status
    if gate.deleting:
        way_out = f"set spec.deletionPolicy to Retain{', with no ttl' if gate.spec.ttl else ''}"
        remedy = (
            f"To stop the teardown and keep what is left, {way_out}. Otherwise: {finding.remedy}"
        )
        # A final backup may be failing because the database is stopped.
        message = f"{finding.message} {database.why_stopped(scope)}".rstrip()
        finding = finding.model_copy(update={"message": message, "remedy": remedy})
    elif status.database and not (scope.database or status.has_lost_database):
        status.database.health, status.database.message = Health.UNKNOWN, None
    phase = GatePhase.DELETING if gate.deleting else blocked_phase(phase_of(gate, status))
    # The summary is made of this finding's message and remedy.
    note = "" if phase == GatePhase.DELETING else ttl_note(gate)
    summarized = finding.model_copy(update={"remedy": f"{finding.remedy}{note}"})
    conditions.mark_blocked(status, phase, summarized, gate.generation, scope.time)
    status.set_findings(
        [finding, *(it for it in scope.warnings if it.code == GateCode.SECRET_IN_GATE)]
    )
