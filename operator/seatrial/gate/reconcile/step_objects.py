"""Finding out what has become of a step's object, even if it came and went unseen."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.gate import queries
from seatrial.gate.actions import CreateOnce
from seatrial.gate.capacity.placeholders import refusal_of
from seatrial.gate.judging.containers import obstacle
from seatrial.gate.judging.health import needs_schema, read_health
from seatrial.gate.judging.members import Members, companion_pools, with_pods
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.questions import HasStatus, History, List
from seatrial.gate.reconcile import database
from seatrial.gate.reconcile.preflight import admit_step
from seatrial.gate.reconcile.scope import Scope, deadline_after
from seatrial.gate.templates import Template, former_template
from seatrial.kube.errors import Denied, Unavailable
from seatrial.kube.objects import name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.gate import Health, ObjectRecord, StepRecord

_JOB, _POD = ("batch", "Job"), ("", "Pod")
_POD_SECONDS = 2  # A Job that has no pod by then is worth a watch of Events.


@dataclass(frozen=True)
class Observation:
    object: Json | None
    """None if it is gone."""
    reading: Reading
    """What it said last."""


def is_job_or_pod(resource: ObjectRecord) -> bool:
    return resource.group_kind in (_JOB, _POD)


def is_edited(scope: Scope, record: StepRecord) -> bool:
    """Whether the spec has another manifest than the one that its object was made from."""
    template = scope.gate.steps.get((record.stage, record.name))
    return template is not None and template.digest != record.resource.digest


def may_have_begun(scope: Scope, record: StepRecord) -> bool:
    """For a step of which only the intent is known. False means that it is safe to start it."""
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
    if template is None or is_edited(scope, record):
        return True
    if profile_of(template.body):
        return admit_step(scope, template)
    return not _only_has_to_exist(scope, template)


def _history(scope: Scope, record: StepRecord) -> list[Json] | None:
    place, since = scope.locate(record.resource), record.watch_from
    return scope.snapshot.ask(History(place, since, record.resource)) if since else None


def observe(scope: Scope, record: StepRecord) -> Observation:
    """It also records the object's UID, once that is known."""
    gate, resource = scope.gate, record.resource
    if (obj := scope.follow(resource)) and gate.owns(obj, resource):
        resource.uid = uid_of(obj)
        return Observation(obj, _read(scope, record, obj, is_gone=False))
    # A Job may delete itself the moment that it completes.
    last = scope.watch(resource).gone
    reading = Reading(Health.UNKNOWN, "")
    if last and uid_of(last) == resource.uid:
        reading = _read(scope, record, last, is_gone=True)
    if reading.health is not Health.READY and (states := _history(scope, record)):
        resource.uid = uid_of(states[-1])
        reading = _read(scope, record, states[-1], is_gone=True)
    return Observation(None, reading)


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
    reading = read_health(template, obj, scope.evaluate, statusless=statusless, own=own)
    if profile and profile.operated:
        return with_pods(reading, template, _members(scope, obj), first=True)
    return reading


def _members(scope: Scope, obj: Json) -> list[Members]:
    """The pods of an object such as a Pooler. The runner sees only those of its own namespace."""
    pools = (
        companion_pools([obj]) if obj["metadata"].get("namespace") == scope.gate.namespace else []
    )
    return [Members(each, database.pods_of(scope, each)) for each in pools]


def _only_has_to_exist(scope: Scope, template: Template) -> bool:
    """Whether nothing else tells its readiness, and its kind is known to have no status."""
    if not needs_schema(template):
        return False
    return scope.snapshot.ask(HasStatus(scope.locate(template.record).resource)) is False


def pods_of(scope: Scope, record: StepRecord, seen: Observation) -> list[Json]:
    """Those that the object has made, or the Pod itself."""
    if (obj := seen.object) is None:
        return []
    if not is_job_or_pod(record.resource):
        return [pod for each in _members(scope, obj) for pod in each.pods or []]
    if record.resource.group_kind == _POD:
        return [obj]
    namespace = record.resource.namespace or scope.gate.namespace
    query = queries.pods(namespace, f"batch.kubernetes.io/controller-uid={uid_of(obj)}")
    try:
        if seen.reading.health is Health.FAILED:  # Their informer may be behind the Job's.
            return scope.snapshot.ask(List(query))[0]
        # A grant for Jobs in another namespace has no right to pods, and each try is a request.
        return list(scope.snapshot.objects(query)) if namespace == scope.gate.namespace else []
    except Denied:
        return []


def why_stuck(scope: Scope, record: StepRecord, obj: Json, pods: Sequence[Json]) -> str | None:
    """What keeps a step's pods from working, as a sentence."""
    if record.exit_code:
        return f"Its last try exited with code {record.exit_code}."
    for pod in pods:
        if refusal := refusal_of(pod):
            return f"The pod {name_of(pod)} cannot be scheduled: {scope.gate.redact(refusal)}"
        if why := obstacle(pod):
            return why
    is_local_job = (
        record.resource.group_kind == _JOB
        and obj["metadata"].get("namespace") == scope.gate.namespace
    )
    if is_local_job and not pods and scope.is_due(deadline_after(record.started_at, _POD_SECONDS)):
        query = queries.failed_creations(scope.gate.namespace)
        for event in scope.snapshot.objects(query, queries.by_subject, uid_of(obj))[-1:]:
            return f"It cannot create its pod: {scope.gate.redact(event.get('message', ''))}."
    return None
