"""Copies the states of a GatedDatabaseCluster's ("gate's") bootstrap steps onto its database.

They go in the annotation seatrial.dev/bootstrap. Restoring a cluster from a backup brings back the
database's annotations, but usually not the gate's status. A gate that then adopts the database
reads the annotation to learn which steps have run on it, and which failed.
"""

import json
from contextlib import suppress
from dataclasses import replace

from seatrial.gate.actions import Patch
from seatrial.gate.errors import outcome_unknown_remedy, step_failed_remedy
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import belongs_to_another_gate
from seatrial.gate.templates import Template
from seatrial.kube.objects import dig, label_of, uid_of
from seatrial.model.base import GROUP, OWNER_LABEL, Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import StepRecord, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.verdict import error

ANNOTATION = f"{GROUP}/bootstrap"

_PENDING = "Pending"


def added_to(scope: Scope, template: Template) -> Template:
    """Add the annotation to the database's template, so that the database never lacks it."""
    metadata = template.body["metadata"]
    annotations = metadata.get("annotations") or {}
    if not scope.spec.bootstrap or not isinstance(annotations, dict):
        return template
    metadata = metadata | {"annotations": annotations | {ANNOTATION: _text(scope)}}
    return replace(template, body=template.body | {"metadata": metadata})


def keep(scope: Scope) -> None:
    """Update the annotation, unless a step that is starting has done so in this reconcile."""
    if not scope.wrote_step_annotation:
        write(scope)


def write(scope: Scope, starting: str | None = None) -> bool:
    """Update the annotation, and return whether it was already current.

    `starting` names a step to mark as running before its object is created.
    """
    if scope.database is None or not scope.spec.bootstrap or scope.gate.deleting:
        return True
    scope.wrote_step_annotation = starting is not None
    obj, text = scope.database.object, _text(scope, starting)
    if dig(obj, "metadata", "annotations", ANNOTATION) == text:
        return True
    ref = scope.locate(scope.gate.database.record)
    scope.act(Patch(ref, obj, {"metadata": {"annotations": {ANNOTATION: text}}}))
    return False


def read_steps(scope: Scope, database: Json) -> dict[str, StepRecord | None]:
    """The steps in the database's annotation, by name. None stands for one that has not run."""
    states = {}
    with suppress(ValueError, TypeError):
        states = dict(json.loads(dig(database, "metadata", "annotations", ANNOTATION)))
    known = (each.name for each in scope.spec.bootstrap if each.name in states)
    return {
        name: None if states[name] == _PENDING else _record(scope, name, states[name])
        for name in known
    }


def _record(scope: Scope, name: str, state: object) -> StepRecord:
    """Rebuild a step's status record from its state in the annotation."""
    template = scope.gate.steps[StepStage.BOOTSTRAP, name]
    record = StepRecord(
        name=name,
        stage=StepStage.BOOTSTRAP,
        started_at=scope.time,
        state=StepState.RUNNING,
        resource=template.record,
    )
    if state in (StepState.SUCCEEDED, StepState.SKIPPED):
        record.close(StepState(str(state)))
        return record
    # Take over the earlier gate's object, to wait for its outcome or to delete it for a retry.
    obj = scope.get(template.record)
    if obj and label_of(obj, OWNER_LABEL) and not belongs_to_another_gate(scope, obj):
        record.resource.uid = uid_of(obj)
    if state == StepState.FAILED:
        message = f'Step "{name}" failed on this database before the gate was created again.'
        remedy = step_failed_remedy(scope.gate)
        record.close(StepState.FAILED, error(GateCode.STEP_FAILED, str(template), message, remedy))
    elif state != StepState.RUNNING or not record.resource.uid:
        message = f'Step "{name}" started on this database, but its outcome is unknown.'
        remedy = outcome_unknown_remedy(scope.gate)
        record.close(
            StepState.UNKNOWN, error(GateCode.OUTCOME_UNKNOWN, str(template), message, remedy)
        )
    return record


def _text(scope: Scope, starting: str | None = None) -> str:
    """The annotation's value: a JSON object with each bootstrap step's state."""

    def state_of(name: str) -> str:
        record = scope.status.step(StepStage.BOOTSTRAP, name)
        if record and record.has_succeeded:
            return StepState.SUCCEEDED
        if name == starting or (record and record.is_open):
            return StepState.RUNNING
        if record is None:
            is_adopted = scope.status.database and scope.status.database.adopted
            return StepState.SKIPPED if is_adopted and not scope.status.has_database else _PENDING
        return StepState.FAILED if record.state is StepState.RETRYING else record.state

    return json.dumps({each.name: state_of(each.name) for each in scope.spec.bootstrap})
