"""The reconcile stages that run the steps of a GatedDatabaseCluster ("gate"), each at most once.

A step creates one object, such as a Job, and waits until it is ready. Before the create, the gate
stores the step's record with a resource version. If the reply is lost or the operator crashes, the
API server's history since that version shows whether the object was ever created.
"""

from contextlib import suppress

from seatrial.gate.actions import CreateOnce
from seatrial.gate.errors import Failed
from seatrial.gate.lookups import List, of_name
from seatrial.gate.reconcile import attempts, step_annotation
from seatrial.gate.reconcile.preflight import dry_run_step
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.model.gate import GatePhase, Health, StepRecord, StepState
from seatrial.model.gate_spec import MAX_STEPS, Step, StepStage
from seatrial.runtime.errors import Blocked


def provision(scope: Scope) -> Report | None:
    return _run_stage(scope, StepStage.PROVISION, GatePhase.PROVISIONING)


def bootstrap(scope: Scope) -> Report | None:
    return _run_stage(scope, StepStage.BOOTSTRAP, GatePhase.BOOTSTRAPPING)


def apply_edits(scope: Scope) -> Report | None:
    """Apply edits to the objects of finished steps first, since a running step may need them."""
    for record in scope.status.steps:
        if attempts.object_to_edit(scope, record) and record.is_done:
            record.reopen(scope.time)
    reports = []
    for record in scope.status.steps:
        if record.has_succeeded and record.state is StepState.RUNNING:
            with suppress(Blocked):  # The step's own stage reports it.
                reports.append(attempts.apply_edit(scope, record))
    return next(filter(None, reports), None)


def finish_running(scope: Scope) -> Report | None:
    """Follow a running bootstrap step before any other wait, since its object may delete itself."""
    steps = {each.name: each for each in scope.spec.bootstrap}
    for record in scope.status.steps_of(StepStage.BOOTSTRAP):
        if record.is_running:
            with suppress(Failed):  # The failure is in the status, and a later stage raises it.
                if report := attempts.resume(scope, record, steps.get(record.name)):
                    return report
    return None


def run(scope: Scope, stage: StepStage) -> Report | None:
    """Run the stage's steps in order, and return None once all are done. Raises Failed."""
    status, steps = scope.status, {each.name: each for each in scope.spec.steps(stage)}
    # Never start a step while another is running, even if an edit has reordered the list.
    for record in status.steps_of(stage):
        if record.is_open and (report := attempts.resume(scope, record, steps.get(record.name))):
            return report
    for step in steps.values():
        begun = status.step(stage, step.name)
        if begun and not begun.is_done and (report := attempts.resume(scope, begun, step)):
            return report
        if status.step(stage, step.name) is None:
            return _start(scope, stage, step)
    return None


def _run_stage(scope: Scope, stage: StepStage, phase: GatePhase) -> Report | None:
    """Run the stage's steps, and record when the stage started and finished."""
    status = scope.status
    records = [status.step(stage, each.name) for each in scope.spec.steps(stage)]
    done = all(each and each.is_done for each in records)
    if not done or any(each.is_open for each in status.steps_of(stage)):
        scope.begin(phase).finished_at = None
        if report := run(scope, stage):
            return report
    if span := status.stage(phase):
        span.finished_at = span.finished_at or scope.time
    return None


def _start(scope: Scope, stage: StepStage, step: Step) -> Report:
    """Record the step as running, and request the creation of its object."""
    gate, status, template = scope.gate, scope.status, scope.gate.steps[stage, step.name]
    report = Report(f'Step "{step.name}": creating {template}.')
    is_bootstrap = stage is StepStage.BOOTSTRAP
    # A step runs only once, so do not start it while the database is down.
    if is_bootstrap and scope.database and scope.database.reading.health is not Health.READY:
        why = scope.database.reading.message
        return Report(f'Step "{step.name}" waits for {gate.database}: {why}.')
    dry_run_step(scope, template, cache_key="start")
    create = CreateOnce(scope.locate(template.record), template)
    if not scope.may_run(create) or (is_bootstrap and not step_annotation.write(scope, step.name)):
        return report
    # Start the watch first, to see even an object that is deleted at once.
    scope.watch(template.record)
    _, version = scope.snapshot.lookup(List(of_name(create.ref)))
    # Keep the records of steps that were removed from the spec, but only a bounded number.
    former = [each for each in status.steps_of(stage) if (stage, each.name) not in gate.steps]
    for each in former[:-MAX_STEPS]:
        status.steps.remove(each)
    record = StepRecord(
        name=step.name,
        stage=stage,
        started_at=scope.time,
        state=StepState.RUNNING,
        resource=template.record,
        watch_from=version,
    )
    attempts.note_spec(scope, record, step)
    status.steps.append(record)
    scope.act(create)
    return report
