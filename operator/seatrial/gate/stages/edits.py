"""The stage that applies edits of the database and its companions, once any added pods fit."""

from contextlib import suppress

from seatrial.gate.capacity.pools import Demand, added, claims_mounted_by
from seatrial.gate.capacity.waiting import Room
from seatrial.gate.context import Gate
from seatrial.gate.objects import writing
from seatrial.gate.objects.admission import admit_database
from seatrial.gate.objects.companions import intend_companions, put_companion
from seatrial.gate.objects.database import Database
from seatrial.gate.objects.places import fetch
from seatrial.gate.status import edited
from seatrial.gate.watcher import Interrupted, Watcher
from seatrial.kube.objects import uid_of
from seatrial.model.gate import GROWING, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import now
from seatrial.runtime.problems import Blocked


async def apply_quick_edits(gate: Gate) -> None:
    """Apply an edit beside a running step, which may need it, if that takes no wait."""
    running = (
        each.state is StepState.RUNNING for each in gate.status.steps_of(StepStage.BOOTSTRAP)
    )
    if any(running):
        with suppress(Blocked):  # `apply_edits` reports it, once the step need not be watched
            await apply_edits(gate, may_wait=False)


async def apply_edits(gate: Gate, *, may_wait: bool = True) -> None:
    status = gate.status
    if not edited(gate.spec, status):
        await gate.stop_waiting()  # for an edit that was taken back
        return
    if status.is_in(GROWING):
        gate.begin(GROWING)  # a timeout stands
    async with gate.watching() as watcher:
        database = await Database.follow(gate, watcher)
        await database.read(with_members=True)
        whole = await admit_database(gate)
        if not may_wait and _growth(gate, database, whole).pools:
            return
        intend_companions(gate)
        await gate.subject.publish.now()
        room = await _make_room(gate, watcher, database, whole)
        await _apply(gate, database)
        database.record.pods = {each.name: each.count for each in whole.pools}
        # Nothing is published until the next stage has seen what the edit did to its health.
        if room:
            await room.announce()


async def _make_room(
    gate: Gate, watcher: Watcher, database: Database, whole: Demand
) -> Room | None:
    growth = _growth(gate, database, whole)
    if not growth.pools:
        await gate.stop_waiting()
        return None

    async def derive() -> Demand:
        return _growth(gate, database, await admit_database(gate))

    async def meanwhile() -> None:
        health = database.record.health
        await database.read(with_members=True)
        if _growth(gate, database, whole).pools != growth.pools:
            raise Interrupted
        if database.record.health is not health:
            gate.subject.publish.soon()

    if not gate.status.is_in(GROWING):
        gate.status.forget(GROWING)
        gate.status.capacity = None
        gate.begin(GROWING)
        await gate.record(f"The edit adds pods to {gate.database}. Looking for room.")
    stage, room = gate.begin(GROWING), Room(gate, watcher, growth, derive)
    await room.wait(stage, meanwhile)
    database.record.handed_over_at = now() if await room.hand_over() else None
    stage.finished_at = now()
    return room


def _growth(gate: Gate, database: Database, whole: Demand) -> Demand:
    members, record = database.members, database.record
    placed = {each.pool.name: each.bound for each in members if each.pods is not None}
    before = {each.pool.name: each.pool.count for each in members}
    if stated := {each.name: each.count for each in gate.spec.capacity.pools}:
        # These already describe the edit, so the past comes from the record and the pods.
        known = record.pods if record.pods.keys() & stated.keys() else stated
        before = {name: max(known.get(name, 0), placed.get(name, 0)) for name in stated}
    if added(before, whole.pools) and (record.handed_over_at or record.ready_spec is None):
        before |= placed  # the room of pods that are still to come looks free, so it is asked for
    pods = [pod for each in members for pod in each.pods or []]
    in_use = {claim for pod in pods for claim in claims_mounted_by(pod)}
    return Demand(added(before, whole.pools), whole.over_quota, frozenset(in_use))


async def _apply(gate: Gate, database: Database) -> None:
    record = database.record
    for template in edited(gate.spec, gate.status):
        if template.field != gate.database.field:
            await put_companion(gate, template)
            continue
        existing = await fetch(gate, template.record)
        if existing is None or uid_of(existing) != record.uid:
            raise Interrupted  # the next pass reports the loss
        await writing.apply(gate, template, existing)
        record.api_version, record.digest = template.record.api_version, template.digest
