"""Follows one attempt at a step until it ends, and cleans it up before a retry.

A step of a GatedDatabaseCluster ("gate") creates one object, such as a Job, and waits until that
object is ready. `steps` starts the attempt.
"""

from seatrial.gate.actions import Apply, Delete
from seatrial.gate.dryrun import DryRunEdit
from seatrial.gate.errors import Failed, outcome_unknown_remedy, step_failed_remedy
from seatrial.gate.judging.containers import exit_code, is_running_or_done, unpullable
from seatrial.gate.profiles.catalog import profile_of, runs_once
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.reconcile.scope import Report, Scope, deadline_after
from seatrial.gate.reconcile.step_objects import (
    Observation,
    is_edited,
    is_job_or_pod,
    may_have_begun,
    observe,
    pods_of,
    why_stuck,
)
from seatrial.gate.status import takes_edit
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.codes import Code
from seatrial.model.codes.gate import GateCode
from seatrial.model.duration import format_duration
from seatrial.model.gate import Health, StepRecord, StepState
from seatrial.model.gate_spec import Step, Workload
from seatrial.model.status import Severity
from seatrial.model.verdict import error
from seatrial.runtime.errors import Blocked


def resume(scope: Scope, record: StepRecord, step: Step | None) -> Report | None:
    """Continue a step that has started. Raises Failed if it has failed.

    Returns None once the step has ended, or once its record is removed so that it can start again.
    `step` is None if the step was removed from the spec, in which case it has no timeout.
    """
    if step is None:
        record.state, record.failure = StepState.RUNNING, None
    elif record.failure and not _retry_if_edited(scope, record):
        raise Failed(record.failure)
    is_intent = record.state is StepState.RUNNING and not record.resource.uid
    if is_intent and not may_have_begun(scope, record):
        scope.status.steps.remove(record)
        return None
    seen = observe(scope, record)
    if record.state is not StepState.RUNNING:
        if _must_be_replaced(scope, record, seen):
            return _delete_attempt(scope, record, seen.object)
        record.state, record.started_at = StepState.RUNNING, scope.time
    if step:
        note_spec(scope, record, step)
    try:
        return apply_edit(scope, record) or _await_outcome(scope, record, step, seen)
    except Failed:
        if step is None:  # A step that was removed from the spec only has to end, not to succeed.
            return None
        if _retry_if_edited(scope, record):  # The user fixed the step before this attempt failed.
            return resume(scope, record, step)
        raise


def note_spec(scope: Scope, record: StepRecord, step: Step) -> None:
    """Copy into the record what will be needed if the step is edited or removed from the spec."""
    if step.resource.kind == record.resource.kind:
        record.judged_by = Workload(ready_when=step.ready_when, failed_when=step.failed_when)
    if not is_edited(scope, record):
        record.revision = scope.gate.revisions[record.stage, record.name]


def object_to_edit(scope: Scope, record: StepRecord) -> Json | None:
    """The step's object, if it exists and the step has an edit that can be applied to it."""
    template = scope.gate.steps.get((record.stage, record.name))
    obj = scope.follow(template.record) if template and takes_edit(record, template) else None
    return obj if obj and scope.gate.owns(obj, record.resource) and not is_deleting(obj) else None


def apply_edit(scope: Scope, record: StepRecord) -> Report | None:
    """Apply a pending edit to the step's object. Returns None if there is none to apply."""
    if (obj := object_to_edit(scope, record)) is None:
        return None
    template = scope.gate.steps[record.stage, record.name]
    ref = scope.locate(template.record)
    try:
        scope.snapshot.lookup(DryRunEdit(ref, template))
    except Blocked as refusal:
        if record.has_succeeded:
            raise
        # The edited field may be immutable. Only warn: once the step has timed out, a retry
        # replaces the object.
        scope.warnings.append(refusal.finding.model_copy(update={"severity": Severity.WARNING}))
        return None
    if scope.perform(Apply(ref, template, uid_of(obj))):
        record.resource.api_version = template.record.api_version
        record.resource.digest, record.started_at = template.digest, scope.time
        scope.requeue(scope.now)
    return Report(f'Step "{record.name}": applying its edit to {template}.')


def _retry_if_edited(scope: Scope, record: StepRecord) -> bool:
    """Retry a failed step that has been edited, unless it may already have done its work."""
    revision = scope.gate.revisions[record.stage, record.name]
    if record.state is not StepState.FAILED or record.revision in (None, revision):
        return False
    obj = scope.follow(record.resource)
    record.revision = revision
    if obj and is_job_or_pod(record.resource):
        profile = profile_of(obj)
        is_complete = profile is not None and profile.health(obj).health is Health.READY
        if is_complete and _must_be_replaced(scope, record, observe(scope, record)):
            return False  # The Job or Pod succeeded, and only readyWhen or failedWhen disagrees.
    record.retry()
    return True


def _must_be_replaced(scope: Scope, record: StepRecord, seen: Observation) -> bool:
    """Whether a retry must replace the last attempt's object, instead of waiting for it again."""
    health = seen.reading.health
    if health is Health.READY:
        return False
    if seen.object is None or is_deleting(seen.object):
        # After a timeout the object may have done its work and vanished. Do not run it again before
        # the user has been told that the outcome is unknown.
        return record.state is StepState.RETRYING or health is Health.FAILED
    return not record.has_succeeded and (health is Health.FAILED or is_edited(scope, record))


def _delete_attempt(scope: Scope, record: StepRecord, obj: Json | None) -> Report | None:
    """Delete the last attempt's object. Once it is gone, remove the step's record."""
    if obj is None:
        scope.status.steps.remove(record)
        return None
    record.close(StepState.RETRYING)
    if not is_deleting(obj):
        # Delete a one-off task in the foreground, so that the next attempt does not run while the
        # old pods still do.
        propagation = "Foreground" if runs_once(obj) else "Background"
        scope.act(Delete(scope.locate(record.resource), obj, propagation))
    return Report(f'Step "{record.name}": removing the object of its last attempt.')


def _await_outcome(
    scope: Scope, record: StepRecord, step: Step | None, seen: Observation
) -> Report | None:
    """Record the step's success, failure or timeout, or else report what it is waiting for."""
    name, subject, reading = record.name, record.resource.subject, seen.reading

    def failed(state: StepState, code: Code, message: str, remedy: str) -> Failed:
        record.close(state, failure := error(code, subject, message, remedy))
        return Failed(failure)

    if reading.health is Health.READY:
        record.close(StepState.SUCCEEDED)
        record.finished_at = scope.time
        return None
    pods = pods_of(scope, record, seen)
    # Remember the exit code, because a Job with restartPolicy OnFailure deletes its pod as it
    # fails.
    record.exit_code = exit_code(pods) or record.exit_code
    if reading.health is Health.FAILED:
        raise failed(
            StepState.FAILED, GateCode.STEP_FAILED, *_failure(scope, record, reading, pods)
        )
    if seen.object is None:
        message = f'Step "{name}" started, but {subject} is gone, so its outcome is unknown.'
        remedy = outcome_unknown_remedy(scope.gate)
        raise failed(StepState.UNKNOWN, GateCode.OUTCOME_UNKNOWN, message, remedy)
    stuck = why_stuck(scope, record, seen.object, pods)
    is_idle = is_job_or_pod(record.resource) and not any(map(is_running_or_done, pods))
    if stuck and is_idle and is_edited(scope, record):
        return _delete_attempt(
            scope, record, seen.object
        )  # It is stuck, and the user has corrected it.
    why = f"{reading.message}. {stuck}" if stuck else f"{reading.message}."
    why += "".join(
        f" {it.message}" for it in scope.warnings if it.code == GateCode.TEMPLATE_REFUSED
    )
    if step and scope.deadline_passed(deadline_after(record.started_at, step.timeout)):
        message = f'Step "{name}" did not finish within {format_duration(step.timeout)}: {why}'
        remedy = f"{subject} is left as it is. To keep waiting for it, {scope.gate.rerun_hint}."
        raise failed(StepState.FAILED, GateCode.STEP_TIMEOUT, message, remedy)
    way_out = "" if step else " The step is no longer in the spec: delete its object to skip it."
    return Report(f'Step "{name}": waiting for {subject}: {why}{way_out}', list(unpullable(pods)))


def _failure(
    scope: Scope, record: StepRecord, reading: Reading, pods: list[Json]
) -> tuple[str, str]:
    """The message and the remedy for a failed step."""
    resource = record.resource
    subject, remedy = resource.subject, step_failed_remedy(scope.gate)
    why = f"{subject} exited with code {record.exit_code}" if record.exit_code else reading.message
    message = f'Step "{record.name}" failed: {why}.'
    if not is_job_or_pod(resource):
        return message, remedy
    logs = f"kubectl logs -n {resource.namespace or scope.gate.namespace} {subject.lower()}"
    if not pods and record.exit_code:
        remedy += " The Job has deleted its pod and its log. Set restartPolicy: Never to keep them."
    return f"{message} Run `{logs}`.", remedy
