"""The reconcile stages in which a GatedDatabaseCluster ("gate") creates its database.

The gate stores a record of the database, waits for capacity, and creates first the companion
objects and then the database. The next reconcile finds the database and records its UID.
"""

from contextlib import suppress

from seatrial.gate.actions import Create
from seatrial.gate.capacity.demand import pool_specs_digest
from seatrial.gate.errors import NotServed
from seatrial.gate.reconcile import companions, step_annotation
from seatrial.gate.reconcile.adoption import skip_steps
from seatrial.gate.reconcile.capacity import await_capacity
from seatrial.gate.reconcile.preflight import adopts_old_claims, dry_run_database
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.gate.status import edited
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import DatabaseRecord, GatePhase
from seatrial.model.gate_spec import StepStage
from seatrial.runtime.errors import Blocked


def recover(scope: Scope) -> None:
    """Record the database's UID, whether the last reconcile created it or one before a crash."""
    template, record = scope.gate.database, scope.status.database
    if record is None:
        return
    is_renamed = record.identity != template.record.identity
    if record.uid is None and is_renamed:
        with suppress(NotServed):
            _note_creation(scope, record, scope.get(record))
    elif record.uid is None:
        _note_creation(scope, record, scope.get(template.record))
    # Once the UID is in the status, the CRD's own rules refuse such an edit.
    if record.uid and is_renamed:
        message = f"spec.database names {template}, but the gate had created {record.subject}."
        remedy = f"Restore its name and kind, and the apiVersion {record.api_version}."
        raise Blocked(GateCode.DATABASE_RENAMED, template.field, message, remedy)


def _note_creation(scope: Scope, record: DatabaseRecord, existing: Json | None) -> None:
    """If the database exists and is the gate's, end the wait for capacity and record its UID."""
    status = scope.status
    if existing is None or not scope.gate.owns(existing):
        return
    if scope.spec.capacity.reserve == "Placeholders":
        status.holds_room = True
    record.uid, record.admitted_generation = uid_of(existing), None
    if waited := status.stage(GatePhase.WAITING_FOR_NODES):
        waited.finished_at, waited.failure = scope.time, None
    if record.adopted:
        skip_steps(scope, StepStage.BOOTSTRAP)
    scope.begin(GatePhase.CREATING)


def create(scope: Scope) -> Report | None:
    """Wait for capacity, and then create the companions and the database."""
    gate, status = scope.gate, scope.status
    if status.has_database:
        return None
    stage = scope.begin(GatePhase.WAITING_FOR_NODES)
    demand, before = dry_run_database(scope), status.database
    status.database = DatabaseRecord(
        **dict(gate.database.record),
        pods={each.name: each.count for each in demand.pools},
        stated_pools=pool_specs_digest(scope.spec),
        adopted=adopts_old_claims(scope) or None,
        handed_over_at=before and before.handed_over_at,
        admitted_generation=before and before.admitted_generation,
    )
    companions.add_records(scope)
    if report := await_capacity(scope, stage):
        return report
    for template in edited(gate, status)[:-1]:
        if not companions.create_or_apply(scope, template, scope.get(template.record)):
            return Report(f"There is enough capacity. Creating {template}.")
    scope.act(
        Create(scope.locate(gate.database.record), step_annotation.added_to(scope, gate.database))
    )
    return Report(f"There is enough capacity. Creating {gate.database}.")
