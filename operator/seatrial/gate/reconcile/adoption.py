"""The stage that takes over a database that exists."""

from contextlib import suppress

from seatrial.gate.capacity.demand import stated_shapes
from seatrial.gate.errors import NotServed
from seatrial.gate.reconcile import ledger
from seatrial.gate.reconcile.preflight import admit_database
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import is_governed
from seatrial.kube.errors import Denied
from seatrial.kube.objects import is_deleting, label_of, uid_of
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate import DatabaseRecord, GatePhase, StepRecord, StepState
from seatrial.model.gate_spec import StepStage


def adopt(scope: Scope) -> None:
    """Record an existing database as the gate's. Its template is then applied as an edit."""
    gate, status = scope.gate, scope.status
    if scope.spec.database.adopt and (not status.has_database or status.has_lost_database):
        _adopt(scope)
    if (record := status.database) and record.adopted:
        scope.entry.adopted = record.uid if record.digest != gate.database.digest else None


def skip_steps(scope: Scope, stage: StepStage) -> None:
    """Skip all that are not done, but for a bootstrap step that has begun on the data."""
    for step in scope.spec.steps(stage):
        if (record := scope.status.step(stage, step.name)) is None:
            record = StepRecord(
                name=step.name,
                stage=stage,
                started_at=scope.time,
                state=StepState.SKIPPED,
                resource=scope.gate.steps[stage, step.name].record,
            )
            scope.status.steps.append(record)
        elif not record.is_done and stage is not StepStage.BOOTSTRAP:
            record.close(StepState.SKIPPED)


def _adopt(scope: Scope) -> None:
    gate, status, template = scope.gate, scope.status, scope.gate.database
    is_lost = status.has_lost_database
    existing = (
        scope.follow(template.record, successors=True) if is_lost else scope.get(template.record)
    )
    if existing is None or is_deleting(existing):
        return
    admit_database(scope)
    done = {each.name for each in status.steps_of(StepStage.BOOTSTRAP) if each.is_done}
    recalled = ledger.recall(scope, existing)
    known = template.record.model_copy(update={"uid": uid_of(existing), "digest": ""})
    status.holds_room = status.may_hold_room or None
    status.database = DatabaseRecord(
        **dict(known),
        adopted=True,
        pods={each.name: each.count for each in scope.spec.capacity.pools},
        stated_pools=stated_shapes(gate.spec),
    )
    status.stages, status.capacity = [], None
    skip_steps(scope, StepStage.PROVISION)
    skip_steps(scope, StepStage.BOOTSTRAP)
    superseded = {(StepStage.BOOTSTRAP, name) for name in recalled.keys() - done}
    status.steps = [each for each in status.steps if (each.stage, each.name) not in superseded]
    status.steps += [record for name, record in recalled.items() if record and name not in done]
    for record in status.steps:
        if record.is_done and not record.resource.uid:
            with suppress(NotServed, Denied):  # Such an object stays when the gate is deleted.
                _inherit(scope, record, existing)
    scope.begin(GatePhase.CREATING)


def _inherit(scope: Scope, record: StepRecord, database: Json) -> None:
    """What an earlier gate's step made for this database goes with it under Delete."""
    if not (earlier := label_of(database, OWNER_LABEL)) or not (obj := scope.get(record.resource)):
        return
    # Only the database is labelled anew by an adoption, so an older step has an older label.
    maker, has_run = label_of(obj, OWNER_LABEL), record.state is StepState.SUCCEEDED
    if maker == earlier or (maker and has_run and not is_governed(scope, obj)):
        record.resource.uid = uid_of(obj)
