"""The reconcile stage in which a GatedDatabaseCluster ("gate") waits for spec.requires.

Each entry names a trial: another Seatrial resource that tests the cluster, such as an
AttachLatencyProbe. The gate creates nothing until all of them have passed.
"""

from datetime import datetime

from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.gate.resource import rerun_hint
from seatrial.kube.client import Query
from seatrial.kube.objects import condition_of, dig, is_deleting
from seatrial.kube.resources import Resource
from seatrial.model.base import RERUN_ANNOTATION, Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.duration import format_duration
from seatrial.model.gate import GatePhase
from seatrial.model.gate_spec import Requirement
from seatrial.model.kinds import KINDS
from seatrial.model.status import Finding, as_trigger
from seatrial.model.trial import RETRYING
from seatrial.model.verdict import error, info

_KINDS = {each.name: each for each in KINDS}


def await_trials(scope: Scope) -> Report | None:
    status, requires = scope.status, scope.spec.requires
    if status.has_database or not (requires or status.stage(GatePhase.WAITING_FOR_TRIALS)):
        return None
    stage = scope.begin(GatePhase.WAITING_FOR_TRIALS)
    # Once the gate has moved on, ignore maxAge: a result must not expire while nodes are starting.
    has_gone_on = status.is_in(GatePhase.PROVISIONING) or status.is_in(GatePhase.WAITING_FOR_NODES)
    at = None if stage.finished_at and has_gone_on else scope.now
    queries = [(each, _query(scope, each)) for each in requires]
    found = (obstacle(it, scope.snapshot.named(query, it.name), at) for it, query in queries)
    if obstacles := sorted(filter(None, found), key=lambda each: each.severity):
        stage.finished_at = None
        passed = f"{len(requires) - len(obstacles)} of {len(requires)}"
        return Report(f"{passed} required trials passed. {obstacles[0].message}", obstacles)
    stage.finished_at = stage.finished_at or scope.time
    return None


def _query(scope: Scope, required: Requirement) -> Query:
    resource, home = Resource.of(_KINDS[required.kind]), scope.gate.namespace
    namespace = (required.namespace or home) if resource.namespaced else None
    if namespace != home:
        scope.grant_flags.add(f"--read-trials {namespace}" if namespace else "--read-audits")
    return Query(resource, namespace, fields=f"metadata.name={required.name}")


def obstacle(required: Requirement, trial: Json | None, at: float | None) -> Finding | None:
    """Why the trial does not count as passed at the time `at`.

    If that is None, maxAge is ignored.
    """
    subject = f"{required.kind}/{required.name}"
    subject += f" in {required.namespace}" if required.namespace else ""
    if trial is None or is_deleting(trial):
        return info(GateCode.TRIAL_PENDING, subject, f"{subject} does not exist.", "Apply it.")
    status, ready = trial.get("status") or {}, condition_of(trial, "Ready")
    asked = as_trigger(dig(trial, "metadata", "annotations", RERUN_ANNOTATION))
    current = status.get("observedGeneration") == trial["metadata"]["generation"]
    busy = not current or status.get("phase") == "Running"
    busy = busy or condition_of(trial, "Finished").get("reason") == RETRYING
    busy = busy or asked not in (None, dig(status, "run", "trigger"))
    stale = at is not None and _is_too_old(required, status, at)
    if current and ready.get("status") == "True" and not stale:
        return None
    if busy or ready.get("status") not in ("True", "False"):
        state = "is suspended" if dig(trial, "spec", "suspend") else "has no verdict yet"
        return info(GateCode.TRIAL_PENDING, subject, f"{subject} {state}.", "Let it run.")
    namespace = trial["metadata"].get("namespace")
    rerun = rerun_hint(_KINDS[required.kind].short_name, namespace, required.name)
    if ready["status"] == "True":
        remedy = f"To repeat the trial, {rerun}."
        age = format_duration(required.max_age or 0)
        return error(
            GateCode.TRIAL_TOO_OLD, subject, f"{subject} passed more than {age} ago.", remedy
        )
    message = f"{subject} has not passed: {ready.get('message') or ready.get('reason')}"
    return error(GateCode.TRIAL_FAILED, subject, message, f"Fix what the trial found, and {rerun}.")


def _is_too_old(required: Requirement, status: Json, at: float) -> bool:
    if required.max_age is None:
        return False
    # While the trial runs again, its current verdict comes from the newest run in its history.
    runs = [status.get("run") or {}, *(status.get("history") or [])]
    finished = next(filter(None, (each.get("finishedAt") for each in runs)), None)
    return not finished or at > datetime.fromisoformat(finished).timestamp() + 1 + required.max_age
