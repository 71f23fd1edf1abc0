"""Seeing one attempt at a step to its end, and making way for the next."""

from dataclasses import dataclass

from seatrial.gate import queries
from seatrial.gate.actions import CreateOnce, Delete
from seatrial.gate.errors import RERUN_HINT, Failed
from seatrial.gate.judging.containers import exit_code, has_started, unpullable
from seatrial.gate.judging.health import needs_schema, read_health
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.questions import HasStatus, History, List
from seatrial.gate.reconcile.preflight import admit_step
from seatrial.gate.reconcile.scope import Report, Scope, deadline_after
from seatrial.gate.templates import Template, former_template
from seatrial.kube.errors import Denied, Unavailable
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.duration import format_duration
from seatrial.model.gate import Health, StepRecord, StepState
from seatrial.model.gate_spec import Step, Workload
from seatrial.model.verdict import error

_JOB, _POD = ("batch", "Job"), ("", "Pod")
RUN_TO_AN_END = (_JOB, _POD)


@dataclass(frozen=True)
class _Look:
    object: Json | None
    """None if it is gone."""
    reading: Reading
    """What it said last."""


def resume(scope: Scope, record: StepRecord, step: Step | None) -> Report | None:
    """None once it has ended, or is forgotten so that the step can start anew. Raises Failed.

    `step` is None for one that has left the spec, and with that has lost its timeout.
    """
    if step is None:
        record.state, record.failure = StepState.RUNNING, None
    elif record.failure and not _retry_if_edited(scope, record):
        raise Failed(record.failure)
    is_intent = record.state is StepState.RUNNING and not record.resource.uid
    if is_intent and not _may_have_begun(scope, record):
        scope.status.steps.remove(record)
        return None
    look = _look(scope, record)
    if record.state is not StepState.RUNNING:
        if _is_spent(scope, record, look):
            return _make_way(scope, record, look.object)
        record.state, record.started_at = StepState.RUNNING, scope.time
    if step:
        note_spec(scope, record, step)
    try:
        return _await_outcome(scope, record, step, look)
    except Failed:
        if step is None:  # Of a step that has left the spec, it matters only that it has ended.
            return None
        if _retry_if_edited(scope, record):  # The fix came before the failure.
            return resume(scope, record, step)
        raise


def note_spec(scope: Scope, record: StepRecord, step: Step) -> None:
    """Keep what is needed of the step if it is edited or leaves the spec."""
    if step.resource.kind == record.resource.kind:
        record.judged_by = Workload(ready_when=step.ready_when, failed_when=step.failed_when)
    if not _is_edited(scope, record):
        record.revision = scope.gate.revisions[record.stage, record.name]


def _is_edited(scope: Scope, record: StepRecord) -> bool:
    """Whether the spec has another manifest than the one that its object was made from."""
    template = scope.gate.steps.get((record.stage, record.name))
    return template is not None and template.digest != record.resource.digest


def _retry_if_edited(scope: Scope, record: StepRecord) -> bool:
    """An edit of a failed step retries it, unless it may have done its work."""
    revision = scope.gate.revisions[record.stage, record.name]
    if record.state is not StepState.FAILED or record.revision in (None, revision):
        return False
    obj = scope.follow(record.resource)
    record.revision = revision
    if obj and record.resource.identity[:2] in RUN_TO_AN_END:
        profile = profile_of(obj)
        is_complete = profile is not None and profile.health(obj).health is Health.READY
        if is_complete and _is_spent(scope, record, _look(scope, record)):
            return False  # It succeeded, and only its expressions say otherwise.
    record.retry()
    return True


def _may_have_begun(scope: Scope, record: StepRecord) -> bool:
    """For a step of which only the intent is known."""
    template = scope.gate.steps.get((record.stage, record.name))
    place = scope.locate(record.resource)
    outcome = scope.snapshot.outcomes.get(CreateOnce.key_for(place))
    if isinstance(outcome, dict):
        record.resource.uid = uid_of(outcome)
        return True
    obj = scope.follow(record.resource)
    if obj and scope.gate.owns(obj):
        return True
    if outcome is not None and not isinstance(outcome, Unavailable):
        return False  # It was refused, and the next start says why.
    if (states := _history(scope, record)) is not None:
        return bool(states)
    # With the history gone, only an object that would have stayed is known never to have been.
    if template is None or _is_edited(scope, record):
        return True
    if profile_of(template.body):
        return admit_step(scope, template)
    return not _only_has_to_exist(scope, template)


def _history(scope: Scope, record: StepRecord) -> list[Json] | None:
    place, since = scope.locate(record.resource), record.watch_from
    return scope.snapshot.ask(History(place, since, record.resource)) if since else None


def _look(scope: Scope, record: StepRecord) -> _Look:
    gate, resource = scope.gate, record.resource
    if (obj := scope.follow(resource)) and gate.owns(obj, resource):
        resource.uid = uid_of(obj)
        return _Look(obj, _read(scope, record, obj, is_gone=False))
    # A Job may delete itself the moment that it completes.
    last = scope.watch(resource).gone
    reading = Reading(Health.UNKNOWN, "")
    if last and uid_of(last) == resource.uid:
        reading = _read(scope, record, last, is_gone=True)
    if reading.health is not Health.READY and (states := _history(scope, record)):
        resource.uid = uid_of(states[-1])
        reading = _read(scope, record, states[-1], is_gone=True)
    return _Look(None, reading)


def _read(scope: Scope, record: StepRecord, obj: Json, *, is_gone: bool) -> Reading:
    template = scope.gate.steps.get((record.stage, record.name))
    if template is None or template.body["kind"] != record.resource.kind:
        template = former_template(record, obj)
    profile, own = profile_of(template.body), None
    if profile and profile.health_when_gone and is_gone:
        own = profile.health_when_gone(obj)
    elif profile and profile.confirmed_by and scope.database:
        own = profile.confirmed_by(obj, scope.database.object)
    statusless = _only_has_to_exist(scope, template)
    return read_health(template, obj, scope.evaluate, statusless=statusless, own=own)


def _only_has_to_exist(scope: Scope, template: Template) -> bool:
    """Whether nothing else tells its readiness, and its kind is known to have no status."""
    if not needs_schema(template):
        return False
    return scope.snapshot.ask(HasStatus(scope.locate(template.record).resource)) is False


def _is_spent(scope: Scope, record: StepRecord, look: _Look) -> bool:
    """Whether a retry replaces the last attempt, rather than waiting for it again."""
    health = look.reading.health
    if health is Health.READY:
        return False
    if look.object is None or is_deleting(look.object):
        # After a timeout it may have done its work unseen, and nobody has been told so yet.
        return record.state is StepState.RETRYING or health is Health.FAILED
    return health is Health.FAILED or _is_edited(scope, record)


def _make_way(scope: Scope, record: StepRecord, obj: Json | None) -> Report | None:
    if obj is None:
        scope.status.steps.remove(record)
        return None
    record.close(StepState.RETRYING)
    if not is_deleting(obj):
        scope.act(Delete(scope.locate(record.resource), obj, "Foreground"))
    return Report(f"Step {record.name}: removing the object of its last attempt.")


def _await_outcome(
    scope: Scope, record: StepRecord, step: Step | None, look: _Look
) -> Report | None:
    name, reading = record.name, look.reading
    subject = f"{record.resource.kind}/{record.resource.name}"

    def failed(state: StepState, code: str, message: str, remedy: str) -> Failed:
        record.close(state, failure := error(code, subject, message, remedy))
        return Failed(failure)

    if reading.health is Health.READY:
        record.close(StepState.SUCCEEDED)
        record.finished_at = scope.time
        return None
    pods = _pods_of(scope, record, look)
    # A Job deletes its pod as it gives up if that restarts in place, so the code is kept.
    record.exit_code = exit_code(pods) or record.exit_code
    if reading.health is Health.FAILED:
        raise failed(StepState.FAILED, "StepFailed", *_failure(scope, record, reading, pods))
    if look.object is None:
        message = f"The step {name} began, but {subject} is not there to tell its outcome."
        remedy = f"If it did its work, remove it from the spec. Otherwise {RERUN_HINT}."
        raise failed(StepState.UNKNOWN, "OutcomeUnknown", message, remedy)
    images = list(unpullable(pods))
    if images and _is_edited(scope, record) and not any(map(has_started, pods)):
        return _make_way(scope, record, look.object)  # It has done nothing, and has been corrected.
    why = images[0].message.rstrip(".") if images else reading.message
    if step and scope.deadline_passed(deadline_after(record.started_at, step.timeout)):
        message = f"The step {name} did not finish within {format_duration(step.timeout)}: {why}."
        remedy = f"{subject} is left as it is. To go on waiting for it, {RERUN_HINT}."
        raise failed(StepState.FAILED, "StepTimeout", message, remedy)
    way_out = "" if step else " The step has left the spec: delete its object to go on now."
    evidence = "".join(f" {each.message}" for each in images[:1])
    return Report(
        f"Step {name}: waiting for {subject}: {reading.message}.{evidence}{way_out}", images
    )


def _pods_of(scope: Scope, record: StepRecord, look: _Look) -> list[Json]:
    """Those of a Job, or the Pod itself."""
    kind, obj = record.resource.identity[:2], look.object
    if obj is None or kind not in RUN_TO_AN_END:
        return []
    if kind == _POD:
        return [obj]
    namespace = record.resource.namespace or scope.gate.namespace
    query = queries.pods(namespace, f"batch.kubernetes.io/controller-uid={uid_of(obj)}")
    try:
        if look.reading.health is Health.FAILED:  # Their informer may be behind the Job's.
            return scope.snapshot.ask(List(query))[0]
        # A grant for Jobs in another namespace has no right to pods, and each try is a request.
        return list(scope.snapshot.objects(query)) if namespace == scope.gate.namespace else []
    except Denied:
        return []


def _failure(
    scope: Scope, record: StepRecord, reading: Reading, pods: list[Json]
) -> tuple[str, str]:
    resource = record.resource
    subject, retry = (
        f"{resource.kind}/{resource.name}",
        f"edit the step, or {RERUN_HINT}, to run it again",
    )
    why = f"{subject} exited with code {record.exit_code}" if record.exit_code else reading.message
    message = f'Step "{record.name}" failed: {why}.'
    if resource.identity[:2] not in RUN_TO_AN_END:
        return message, f"Fix the cause, and {retry}."
    logs = f"kubectl logs -n {resource.namespace or scope.gate.namespace} {subject.lower()}"
    if not pods and record.exit_code:
        retry += ". The Job has deleted its pod and that log, which restartPolicy: Never would keep"
    return f"{message} Run `{logs}`.", f"Fix the cause, and {retry}."
