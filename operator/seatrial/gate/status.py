"""What the facts in a status add up to. The phase is for display: no stage acts on it. No I/O."""

from collections.abc import Iterator

from seatrial.gate.templates import Template, companion_templates, database_template, step_template
from seatrial.model.gate import GROWING, GatePhase, GateStatus, Health, StepRecord, StepState
from seatrial.model.gate_spec import GateSpec, StepStage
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
_WAITS = {
    GatePhase.WAITING_FOR_TRIALS: GatePhase.WAITING_FOR_TRIALS,
    GatePhase.PROVISIONING: GatePhase.PROVISIONING,
    GatePhase.WAITING_FOR_NODES: GatePhase.WAITING_FOR_NODES,
    GROWING: GatePhase.WAITING_FOR_NODES,
}


def phase_of(spec: GateSpec, status: GateStatus) -> GatePhase:
    if status.stage(GatePhase.DELETING):
        return GatePhase.EXPIRED if status.stage(GatePhase.EXPIRED) else GatePhase.DELETING
    steps = _steps(spec, status)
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
    if database.health is Health.UPDATING or database.handed_over_at or edited(spec, status):
        return GatePhase.UPDATING
    return GatePhase.READY if database.health is Health.READY else GatePhase.DEGRADED


def describe(
    spec: GateSpec, status: GateStatus, generation: int, summary: str, findings: list[Finding]
) -> None:
    """Bring the part of the status that all kinds share in line with the facts."""
    phase = phase_of(spec, status)
    ending = phase in (GatePhase.DELETING, GatePhase.EXPIRED)
    status.phase, status.summary = phase, summary
    status.set_findings([*findings, *([] if ending else not_acted_on(spec, status))])
    status.progress = None if ending or phase in _VERDICTS else _progress(spec, status, summary)
    errors = [each.code for each in findings if each.severity is Severity.ERROR]
    state = _VERDICTS.get(phase, State.STALLED if errors else State.WORKING)
    conditions.observe(status, generation)
    conditions.mark(status, state, [*errors, phase][0], summary, finished=phase in _VERDICTS)


def reopen(spec: GateSpec, status: GateStatus, generation: int, trigger: str | None) -> bool:
    """Forget the failures that an edit or the rerun annotation asks to try again, if any."""
    rerun = not status.answers(trigger)
    if rerun:
        status.trigger = trigger
    was_edited = generation != status.observed_generation
    stages = [each for each in status.stages if each.failure and (rerun or was_edited)]
    # Not one that has left the spec, or it would run unasked if it came back.
    records = (status.step(stage, each.name) for stage in StepStage for each in spec.steps(stage))
    steps = [each for each in records if each and each.failure and rerun]
    status.stages = [each for each in status.stages if each not in stages]
    trials = status.stage(GatePhase.WAITING_FOR_TRIALS)
    if trials and (rerun or was_edited) and not status.has_database:
        trials.finished_at = None  # so that their age is judged again
    for step in steps:
        step.state = StepState.RESUMING if step.timed_out else StepState.RETRYING
        step.failure = None
    return bool(stages or steps)


def edited(spec: GateSpec, status: GateStatus) -> list[Template]:
    """The companions and the database, in that order, as far as they are yet to be applied."""
    records = [(each, status.companion(each.record)) for each in companion_templates(spec)]
    return [
        template
        for template, record in (*records, (database_template(spec), status.database))
        if record is None or record.uid is None or record.digest != template.digest
    ]


def not_acted_on(spec: GateSpec, status: GateStatus) -> Iterator[Finding]:
    """What the spec asks for in vain."""
    for stage in StepStage:
        for step in spec.steps(stage):
            record = status.step(stage, step.name)
            if record is None or record.state is StepState.SKIPPED:
                continue
            if record.resource.digest != (template := step_template(stage, step)).digest:
                yield _step_changed(template, record)
    running = (each for each in status.steps if each.state is StepState.RUNNING)
    if (busy := next(running, None)) and status.has_database and edited(spec, status):
        message = f"The edit adds pods or is refused, and is taken up after the step {busy.name}."
        yield warning("EditWaiting", "spec.database", message, "Let the step end.")
    if spec.teardown and spec.deletion_policy == "Retain":
        message = "The teardown steps will not run, since deletionPolicy is Retain."
        yield warning("TeardownUnused", "spec.teardown", message, "Set deletionPolicy to Delete.")
    current = {each.record.identity for each in companion_templates(spec)}
    for former in status.companions:
        if former.uid and former.identity not in current:
            subject = f"{former.kind}/{former.name}"
            message = f"{subject} has left the companions. An edit deletes nothing, so it stays."
            remedy = "Delete it once it holds nothing that you need."
            yield warning("CompanionLeft", subject, message, remedy)


def _step_changed(template: Template, record: StepRecord) -> Finding:
    message = f"The step {record.name} was edited after it began. The edit is not applied."
    remedy = (
        "Set the annotation seatrial.dev/rerun to a new value to run it as it is now."
        if record.failure
        else "To run it as it is now, give the step and its object new names."
    )
    return warning("StepChanged", template.field, message, remedy)


def _steps(spec: GateSpec, status: GateStatus) -> list[StepRecord | None]:
    """Those on the way to Ready."""
    stages = (StepStage.PROVISION, StepStage.BOOTSTRAP)
    return [status.step(stage, each.name) for stage in stages for each in spec.steps(stage)]


def _progress(spec: GateSpec, status: GateStatus, summary: str) -> Progress:
    done = [
        status.has_database,
        status.has_finished(GatePhase.CREATING),
        *(each is not None and each.is_done for each in _steps(spec, status)),
    ]
    return Progress(done=sum(done), total=len(done), step=summary)
