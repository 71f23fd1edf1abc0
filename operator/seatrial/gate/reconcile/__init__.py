"""A gate's reconcile: a pure function from a snapshot and the time to a decision."""

from contextlib import suppress

from seatrial.gate.actions import Warn
from seatrial.gate.errors import HOLD_UPS, Failed, NotServed, finding_for, is_transient
from seatrial.gate.reconcile import (
    adoption,
    capacity,
    companions,
    creation,
    database,
    edits,
    handover,
    ledger,
    ownership,
    preflight,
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
    steps.take_up_edits,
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

UPKEEP: tuple[Stage, ...] = (
    handover.release,
    ownership.keep_witness,
    ownership.keep_namespace_references,
    ledger.keep,
    edits.note_fields,
)
"""These run wherever the stages have stopped. What they cannot do now, they try again later."""


def reconcile(snapshot: Snapshot, now: float) -> Decision:
    """Raises Unanswered if the snapshot lacks something that it needs."""
    scope = Scope(snapshot, now)
    reopen(scope.gate, scope.status)
    outcome = _run_stages(scope)
    if isinstance(outcome, Exception) and _is_outage(scope, outcome):
        return Decision(snapshot.status, (), scope.requeue_at, None, snapshot.memory, held_up=True)
    held_up = isinstance(outcome, Exception)
    # A request that has had no answer says nothing against the wait, so the gate keeps its room.
    scope.waits_for_room &= not held_up or isinstance(outcome, Unavailable)
    if not scope.waits_for_room:
        capacity.stop_waiting(scope)
    for chore in UPKEEP:
        with suppress(*HOLD_UPS):
            chore(scope)
    if scope.finished:
        scope.status = snapshot.status.model_copy(update={"orphaned": scope.status.orphaned})
    elif isinstance(outcome, Exception):
        _hold_up(scope, finding_for(scope.gate, outcome, scope.grant))
    else:
        report = outcome or database.report_health(scope)
        findings = [*report.findings, *scope.warnings]
        describe(scope.gate, scope.status, report.summary, findings, scope.time)
        _announce_unapplied_edits(scope)
    actions = list(scope.actions.values())
    return Decision(
        scope.status, actions, scope.requeue_at, scope.entry, scope.memory, held_up, scope.finished
    )


def _run_stages(scope: Scope) -> Report | Exception | None:
    """What the first stage that stops has to say, or the problem that holds the gate up."""
    try:
        return next(filter(None, (stage(scope) for stage in STAGES)), None)
    except Failed as failure:
        if scope.gate.deleting:  # A failed step holds the deletion up, and is no verdict.
            return failure
        return Report(failure.finding.message, [failure.finding])
    except HOLD_UPS as problem:
        is_lost = scope.status.has_lost_database and not scope.status.stage(GatePhase.DELETING)
        if isinstance(problem, NotServed) and is_lost:
            # It went with its CRD, and putting that back does not undo it.
            loss = database.loss_of(scope)
            return Report(loss.message, [loss])
        return problem


def _announce_unapplied_edits(scope: Scope) -> None:
    for finding in scope.status.findings:
        if finding.code == GateCode.STEP_CHANGED and finding not in scope.snapshot.status.findings:
            scope.act(Warn(finding))


def _is_outage(scope: Scope, problem: Exception) -> bool:
    gate, status = scope.gate, scope.snapshot.status
    editing = bool(edited(gate, status))
    return not gate.deleting and is_transient(problem, phase_of(gate, status), editing=editing)


def _hold_up(scope: Scope, finding: Finding) -> None:
    gate, status = scope.gate, scope.status
    if gate.deleting:
        way_out = f"set spec.deletionPolicy to Retain{', with no ttl' if gate.spec.ttl else ''}"
        remedy = f"To stop here and keep what is left, {way_out}. Otherwise: {finding.remedy}"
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
