"""The reconcile stage in which a GatedDatabaseCluster ("gate") adopts an existing database.

With spec.database.adopt, the gate records the database as its own instead of creating one, and
skips the provision and bootstrap steps that would have set it up.
"""

from contextlib import suppress

from seatrial.gate.capacity.demand import pool_specs_digest
from seatrial.gate.errors import NotServed
from seatrial.gate.reconcile import step_annotation
from seatrial.gate.reconcile.preflight import dry_run_database
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import belongs_to_another_gate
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
    """Mark the stage's unfinished steps as skipped.

    A bootstrap step that has already started is left alone, since it may be changing the data.
    """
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
    """Record the existing database, and what its annotation says about earlier bootstrap steps."""
    gate, status, template = scope.gate, scope.status, scope.gate.database
    is_lost = status.has_lost_database
    existing = (
        scope.follow(template.record, successors=True) if is_lost else scope.get(template.record)
    )
    if existing is None or is_deleting(existing):
        return
    dry_run_database(scope)
    done = {each.name for each in status.steps_of(StepStage.BOOTSTRAP) if each.is_done}
    annotated = step_annotation.read_steps(scope, existing)
    known = template.record.model_copy(update={"uid": uid_of(existing), "digest": ""})
    status.holds_room = status.may_hold_room or None
    status.database = DatabaseRecord(
        **dict(known),
        adopted=True,
        pods={each.name: each.count for each in scope.spec.capacity.pools},
        stated_pools=pool_specs_digest(gate.spec),
    )
    status.stages, status.capacity = [], None
    skip_steps(scope, StepStage.PROVISION)
    skip_steps(scope, StepStage.BOOTSTRAP)
    superseded = {(StepStage.BOOTSTRAP, name) for name in annotated.keys() - done}
    status.steps = [each for each in status.steps if (each.stage, each.name) not in superseded]
    status.steps += [record for name, record in annotated.items() if record and name not in done]
    for record in status.steps:
        if record.is_done and not record.resource.uid:
            with suppress(NotServed, Denied):  # The object is then not deleted with the gate.
                _inherit(scope, record, existing)
    scope.begin(GatePhase.CREATING)


def _inherit(scope: Scope, record: StepRecord, database: Json) -> None:
    """Record an earlier gate's step object as this gate's, so that a teardown deletes it too."""
    if not (earlier := label_of(database, OWNER_LABEL)) or not (obj := scope.get(record.resource)):
        return
    # Adoption relabels only the database. After several adoptions, a step's object may therefore
    # have an older owner label than the database.
    maker, has_run = label_of(obj, OWNER_LABEL), record.state is StepState.SUCCEEDED
    if maker == earlier or (maker and has_run and not belongs_to_another_gate(scope, obj)):
        record.resource.uid = uid_of(obj)
