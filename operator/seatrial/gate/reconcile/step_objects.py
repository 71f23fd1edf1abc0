"""Finds out what happened to the object that a step of a GatedDatabaseCluster ("gate") created.

A step must run at most once. Its object, such as a Job with a TTL, may have been created and
deleted while the operator was down, so this module also replays the API server's watch history.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.gate import queries
from seatrial.gate.actions import CreateOnce
from seatrial.gate.capacity.placeholders import refusal_of
from seatrial.gate.judging.containers import obstacle
from seatrial.gate.judging.health import needs_schema, read_health
from seatrial.gate.judging.members import PoolMembers, companion_pools, with_pods
from seatrial.gate.lookups import HasStatus, History, List
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.reconcile import database
from seatrial.gate.reconcile.preflight import dry_run_step
from seatrial.gate.reconcile.scope import Scope, deadline_after
from seatrial.gate.templates import Template, former_template
from seatrial.kube.errors import Denied, Unavailable
from seatrial.kube.objects import name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.gate import Health, ObjectRecord, StepRecord

_JOB, _POD = ("batch", "Job"), ("", "Pod")
_POD_SECONDS = 2  # If a Job has no pod after this long, its Events are watched for the reason.


@dataclass(frozen=True)
class Observation:
    """What is known about a step's object."""

    object: Json | None
    """The step's object, or None if it is gone."""
    reading: Reading
    """The object's last known health."""


def is_job_or_pod(resource: ObjectRecord) -> bool:
    return resource.group_kind in (_JOB, _POD)


def is_edited(scope: Scope, record: StepRecord) -> bool:
    """Whether the step's manifest has changed since its object was created."""
    template = scope.gate.steps.get((record.stage, record.name))
    return template is not None and template.digest != record.resource.digest


def may_have_begun(scope: Scope, record: StepRecord) -> bool:
    """Whether a step that is recorded without a UID may have created its object.

    False means that it is safe to start the step.
    """
    template = scope.gate.steps.get((record.stage, record.name))
    ref = scope.locate(record.resource)
    outcome = scope.snapshot.outcomes.get(CreateOnce.key_for(ref))
    if isinstance(outcome, dict):
        record.resource.uid = uid_of(outcome)
        return True
    obj = scope.follow(record.resource)
    if obj and scope.gate.owns(obj):
        return True
    if outcome is not None and not isinstance(outcome, Unavailable):
        return False  # The create was refused. The next attempt reports why.
    if (states := _history(scope, record)) is not None:
        return bool(states)
    # The history has expired. A missing object then proves that the step never ran only if the
    # object could not have deleted itself.
    if template is None or is_edited(scope, record):
        return True
    if profile_of(template.body):
        return dry_run_step(scope, template)
    return not _only_has_to_exist(scope, template)


def _history(scope: Scope, record: StepRecord) -> list[Json] | None:
    ref, since = scope.locate(record.resource), record.watch_from
    return scope.snapshot.lookup(History(ref, since, record.resource)) if since else None


def observe(scope: Scope, record: StepRecord) -> Observation:
    """Find the step's object and its health, and record its UID once that is known."""
    gate, resource = scope.gate, record.resource
    if (obj := scope.follow(resource)) and gate.owns(obj, resource):
        resource.uid = uid_of(obj)
        return Observation(obj, _read(scope, record, obj, is_gone=False))
    # A Job may delete itself the moment that it completes.
    last = scope.watch(resource).last_deleted
    reading = Reading(Health.UNKNOWN, "")
    if last and uid_of(last) == resource.uid:
        reading = _read(scope, record, last, is_gone=True)
    if reading.health is not Health.READY and (states := _history(scope, record)):
        resource.uid = uid_of(states[-1])
        reading = _read(scope, record, states[-1], is_gone=True)
    return Observation(None, reading)


def _read(scope: Scope, record: StepRecord, obj: Json, *, is_gone: bool) -> Reading:
    """Judge the step's object. `is_gone` says that `obj` is its last state before its deletion."""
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
    if profile and profile.has_operator:
        return with_pods(reading, template, _members(scope, obj), first=True)
    return reading


def _members(scope: Scope, obj: Json) -> list[PoolMembers]:
    """The pods of an object such as a Pooler. The gate may read pods only in its own namespace."""
    pools = (
        companion_pools([obj]) if obj["metadata"].get("namespace") == scope.gate.namespace else []
    )
    return [PoolMembers(each, database.pods_of(scope, each)) for each in pools]


def _only_has_to_exist(scope: Scope, template: Template) -> bool:
    """Whether existing counts as ready: there is no readyWhen, profile or status to check."""
    if not needs_schema(template):
        return False
    return scope.snapshot.lookup(HasStatus(scope.locate(template.record).resource)) is False


def pods_of(scope: Scope, record: StepRecord, seen: Observation) -> list[Json]:
    """The pods that the step's object has created, or the object itself if it is a Pod."""
    if (obj := seen.object) is None:
        return []
    if not is_job_or_pod(record.resource):
        return [pod for each in _members(scope, obj) for pod in each.pods or []]
    if record.resource.group_kind == _POD:
        return [obj]
    namespace = record.resource.namespace or scope.gate.namespace
    query = queries.pods(namespace, f"batch.kubernetes.io/controller-uid={uid_of(obj)}")
    try:
        # The pods' informer may lag behind the Job's, so list them.
        if seen.reading.health is Health.FAILED:
            return scope.snapshot.lookup(List(query))[0]
        # A grant for Jobs in another namespace does not cover pods, so do not keep asking for them.
        return list(scope.snapshot.objects(query)) if namespace == scope.gate.namespace else []
    except Denied:
        return []


def why_stuck(scope: Scope, record: StepRecord, obj: Json, pods: Sequence[Json]) -> str | None:
    """A sentence that says why the step's pods make no progress, if there is a known reason."""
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
