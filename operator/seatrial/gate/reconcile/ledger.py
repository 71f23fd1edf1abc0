"""The bootstrap steps' states, in an annotation of the database.

A backup restores the database's annotations, but as a rule not the gate's status. With these, a
gate that adopts the database knows which steps ran on it, and which failed.
"""

import json
from contextlib import suppress
from dataclasses import replace

from seatrial.gate.actions import Patch
from seatrial.gate.errors import outcome_unknown_remedy, step_failed_remedy
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import is_governed
from seatrial.gate.templates import Template
from seatrial.kube.objects import dig, label_of, uid_of
from seatrial.model.base import GROUP, OWNER_LABEL, Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import StepRecord, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.verdict import error

ANNOTATION = f"{GROUP}/bootstrap"

_PENDING = "Pending"


def with_ledger(scope: Scope, template: Template) -> Template:
    """The database's template as it is written, so that the database never lacks its ledger."""
    metadata = template.body["metadata"]
    annotations = metadata.get("annotations") or {}
    if not scope.spec.bootstrap or not isinstance(annotations, dict):
        return template
    metadata = metadata | {"annotations": annotations | {ANNOTATION: _text(scope)}}
    return replace(template, body=template.body | {"metadata": metadata})


def keep(scope: Scope) -> None:
    if not scope.is_ledger_claimed:
        write(scope)


def write(scope: Scope, starting: str | None = None) -> bool:
    """Whether it is current. `starting` is a step that is entered before its object is created."""
    if scope.database is None or not scope.spec.bootstrap or scope.gate.deleting:
        return True
    scope.is_ledger_claimed = starting is not None
    obj, text = scope.database.object, _text(scope, starting)
    if dig(obj, "metadata", "annotations", ANNOTATION) == text:
        return True
    place = scope.locate(scope.gate.database.record)
    scope.act(Patch(place, obj, {"metadata": {"annotations": {ANNOTATION: text}}}))
    return False


def recall(scope: Scope, database: Json) -> dict[str, StepRecord | None]:
    """The steps that the database's ledger knows, by name. None is one that has yet to run."""
    states = {}
    with suppress(ValueError, TypeError):
        states = dict(json.loads(dig(database, "metadata", "annotations", ANNOTATION)))
    known = (each.name for each in scope.spec.bootstrap if each.name in states)
    return {
        name: None if states[name] == _PENDING else _record(scope, name, states[name])
        for name in known
    }


def _record(scope: Scope, name: str, state: object) -> StepRecord:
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
    # The earlier gate's object is needed to see the step to its end, or to make way for a retry.
    obj = scope.get(template.record)
    if obj and label_of(obj, OWNER_LABEL) and not is_governed(scope, obj):
        record.resource.uid = uid_of(obj)
    if state == StepState.FAILED:
        message = f'Step "{name}" failed on this database before the gate was created again.'
        remedy = step_failed_remedy(scope.gate)
        record.close(StepState.FAILED, error(GateCode.STEP_FAILED, str(template), message, remedy))
    elif state != StepState.RUNNING or not record.resource.uid:
        message = f'Step "{name}" began on this database, and nothing tells how it ended.'
        remedy = outcome_unknown_remedy(scope.gate)
        record.close(
            StepState.UNKNOWN, error(GateCode.OUTCOME_UNKNOWN, str(template), message, remedy)
        )
    return record


def _text(scope: Scope, starting: str | None = None) -> str:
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
