"""Derives the phase, summary and conditions of a GatedDatabaseCluster ("gate"). No I/O.

They are computed from the records of stages, steps and the database in the status. They are for
display only: the reconcile acts on the records, and never on the phase.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from seatrial.gate.resource import Gate
from seatrial.gate.templates import Template
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import (
    GROWING,
    GatePhase,
    GateStatus,
    Health,
    ObjectRecord,
    StepRecord,
    StepState,
)
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import Finding, Progress, Severity
from seatrial.model.verdict import warning
from seatrial.runtime import conditions
from seatrial.runtime.conditions import State

_VERDICTS = {
    GatePhase.READY: State.READY,
    GatePhase.DEGRADED: State.STALLED,
    GatePhase.FAILED: State.STALLED,
    GatePhase.EXPIRED: State.STALLED,
}
_BEFORE_READY = (StepStage.PROVISION, StepStage.BOOTSTRAP)
_WAITS = {
    GatePhase.WAITING_FOR_TRIALS: GatePhase.WAITING_FOR_TRIALS,
    GatePhase.PROVISIONING: GatePhase.PROVISIONING,
    GatePhase.WAITING_FOR_NODES: GatePhase.WAITING_FOR_NODES,
    GROWING: GatePhase.WAITING_FOR_NODES,
}


def phase_of(gate: Gate, status: GateStatus) -> GatePhase:
    if status.stage(GatePhase.DELETING):
        return GatePhase.EXPIRED if status.stage(GatePhase.EXPIRED) else GatePhase.DELETING
    steps = _steps(gate, status)
    if status.has_lost_database or any(each and each.failure for each in (*status.stages, *steps)):
        return GatePhase.FAILED
    if waiting := [phase for stage, phase in _WAITS.items() if status.is_in(stage)]:
        return waiting[0]
    database = status.database
    if database is None or not status.has_database:
        return GatePhase.PENDING
    if not status.has_finished(GatePhase.CREATING):
        return GatePhase.FAILED if database.health is Health.FAILED else GatePhase.CREATING
    done = all(each and each.is_done for each in steps)
    if not done or any(each.is_open for each in status.steps_of(StepStage.BOOTSTRAP)):
        return GatePhase.BOOTSTRAPPING
    if database.health is Health.UPDATING or database.handed_over_at or edited(gate, status):
        return GatePhase.UPDATING
    return GatePhase.READY if database.health is Health.READY else GatePhase.DEGRADED


def describe(
    gate: Gate, status: GateStatus, summary: str, findings: list[Finding], at: datetime
) -> None:
    """Set the phase, summary, findings, progress and conditions from the status's records."""
    phase = phase_of(gate, status)
    ending = phase in (GatePhase.DELETING, GatePhase.EXPIRED)
    about_spec = [] if ending else [*not_acted_on(gate, status), *gate.spec_findings]
    # GitOps tools show only the summary, so mention an ignored edit there too.
    summary = " ".join(
        [summary, *[it.message for it in about_spec if it.code == GateCode.STEP_CHANGED][:1]]
    )
    summary += "" if ending else ttl_note(gate)
    status.phase, status.summary = phase, summary
    status.set_findings([*findings, *about_spec])
    status.progress = None if ending or phase in _VERDICTS else _progress(gate, status, summary)
    errors = [each.code for each in findings if each.severity is Severity.ERROR]
    state = _VERDICTS.get(phase, State.STALLED if errors else State.WORKING)
    conditions.observe(status, gate.generation)
    conditions.mark(status, state, [*errors, phase][0], summary, finished=phase in _VERDICTS, at=at)


def ttl_note(gate: Gate) -> str:
    """The sentence that ends the summary of a gate with a ttl, with a leading space."""
    if not gate.spec.ttl:
        return ""
    end = datetime.fromtimestamp(gate.created + gate.spec.ttl, UTC)
    return f" The ttl ends at {end:%Y-%m-%dT%H:%M:%SZ}."


def blocked_phase(phase: str) -> str:
    """The phase to show while an error blocks the gate, which then cannot vouch for Ready."""
    return GatePhase.DEGRADED if phase == GatePhase.READY else phase


def facts_of(status: GateStatus) -> object:
    """The status without the parts that only show progress.

    A change in the result must be stored before the gate runs any action.
    """
    shown = {"summary", "conditions", "findings", "omitted_findings", "progress", "capacity"}
    facts = {name: value for name, value in status if name not in shown}
    if status.database:
        facts["database"] = status.database.model_copy(update={"message": None})
    return facts, [(each.type, each.status, each.reason) for each in status.conditions]


def reopen(gate: Gate, status: GateStatus) -> None:
    """Clear the failures that an edit, or a new value of the rerun annotation, should retry."""
    rerun = not status.answers(gate.trigger)
    was_edited = gate.generation != status.observed_generation
    if rerun:
        status.trigger = gate.trigger
        if status.database:
            status.database.pod_revisions = None  # Accept the current pods as up to date.
    if rerun or was_edited:
        if any(each.failure and each.name != GatePhase.CREATING for each in status.stages):
            status.holds_room, status.capacity = status.may_hold_room or None, None
        status.stages = [each for each in status.stages if not each.failure]
        if (trials := status.stage(GatePhase.WAITING_FOR_TRIALS)) and not status.has_database:
            trials.finished_at = None  # Check the trials' maxAge again.
    # Retry only steps that are in the spec. A removed step would otherwise run unexpectedly if it
    # were added back.
    for key, template in gate.steps.items():
        if (record := status.step(*key)) is None or record.is_done:
            continue
        # An older release stored no revision. Only a new edit counts as a change.
        if record.revision is None:
            is_new = was_edited and template.digest != record.resource.digest
            record.revision = "" if is_new else gate.revisions[key]
        if record.failure and rerun:
            record.retry()
    _forget_secrets(gate, status)


def _forget_secrets(gate: Gate, status: GateStatus) -> None:
    """Erase the hashes of Secrets that have left the spec, since they allow guessing the values."""

    def is_former_secret(record: ObjectRecord) -> bool:
        return record.is_secret and all(record.digest != each.digest for each in gate.templates)

    for companion in filter(is_former_secret, status.companions):
        companion.digest, companion.content = "", None
    for step in status.steps:
        if is_former_secret(step.resource):
            step.resource.digest = ""
            if step.revision and step.revision not in gate.revisions.values():
                step.revision = ""


def edited(gate: Gate, status: GateStatus) -> list[Template]:
    """The templates that still have to be applied: first the companions, and then the database."""
    records = [(each, status.companion(each.record)) for each in gate.companions]
    return [
        template
        for template, record in (*records, (gate.database, status.database))
        if record is None or record.uid is None or record.digest != template.digest
    ]


def takes_edit(record: StepRecord, template: Template) -> bool:
    """Whether the step has been edited, in a way that can be applied to its object."""
    made = record.resource
    is_edited = made.digest != template.digest and made.uid is not None
    if not is_edited or template.runs_once or record.stage not in _BEFORE_READY:
        return False
    return (made.identity, made.namespace) == (template.record.identity, template.record.namespace)


def not_acted_on(gate: Gate, status: GateStatus) -> Iterator[Finding]:
    """Warnings about the parts of the spec that the gate is not acting on."""
    for stage in StepStage:
        for step in gate.spec.steps(stage):
            record = status.step(stage, step.name)
            if record is None or record.state is StepState.RETRYING:
                continue
            template = gate.steps[stage, step.name]
            is_applied_next = record.state is StepState.RUNNING and takes_edit(record, template)
            if record.resource.digest != template.digest and not is_applied_next:
                yield _step_changed(gate, template, record)
    running = (each for each in status.steps if each.is_running)
    if (busy := next(running, None)) and status.has_database and edited(gate, status):
        message = f'The edit needs capacity or is refused, so it waits for step "{busy.name}".'
        yield warning(GateCode.EDIT_WAITING, "spec.database", message, "Wait for the step to end.")
    spec = gate.spec
    unused = {
        "beforeDelete": spec.before_delete,
        "teardown": spec.teardown,
        "deleteClaims": spec.delete_claims,
    }
    for name in filter(unused.get, unused) if spec.deletion_policy == "Retain" else ():
        message = f"spec.{name} has no effect, since deletionPolicy is Retain."
        yield warning(
            GateCode.TEARDOWN_UNUSED, f"spec.{name}", message, "Set deletionPolicy to Delete."
        )
    current = {each.record.identity for each in gate.companions}
    for former in status.companions:
        if former.uid and former.identity not in current:
            subject = former.subject
            message = f"{subject} is no longer a companion. Edits never delete, so it still exists."
            remedy = "Delete it once it holds nothing that you need."
            yield warning(GateCode.COMPANION_LEFT, subject, message, remedy)


def _step_changed(gate: Gate, template: Template, record: StepRecord) -> Finding:
    """The warning that an edit of a step was not applied, with the reason."""
    made = record.resource
    if template.runs_once or record.stage not in _BEFORE_READY:
        why = f"its {made.kind} runs only once"
    elif made.uid is None:
        why = "the step was skipped" if record.is_done else "its object is not there"
    elif not takes_edit(record, template):
        why = f"it names a different object than {made.subject}"
    else:
        why = "the step has failed" if record.failure else f"{made.subject} is no longer there"
    message = f'The edit of step "{record.name}" was not applied, since {why}.'
    remedy = (
        f"To run the edited step, {gate.rerun_hint}."
        if record.failure
        else "To run the edited step, give it and its object new names."
    )
    return warning(GateCode.STEP_CHANGED, template.field, message, remedy)


def _steps(gate: Gate, status: GateStatus) -> list[StepRecord | None]:
    """The record of each step that must finish before Ready, or None if it has not started."""
    return [
        status.step(stage, each.name) for stage in _BEFORE_READY for each in gate.spec.steps(stage)
    ]


def _progress(gate: Gate, status: GateStatus, summary: str) -> Progress:
    done = [
        status.has_database,
        status.has_finished(GatePhase.CREATING),
        *(each is not None and each.is_done for each in _steps(gate, status)),
    ]
    return Progress(done=sum(done), total=len(done), step=summary)
