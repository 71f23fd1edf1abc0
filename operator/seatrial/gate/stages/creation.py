"""The stage that waits for room, and creates the database in it."""

from seatrial.gate.capacity.claims import claims_query
from seatrial.gate.capacity.waiting import Room
from seatrial.gate.context import Gate
from seatrial.gate.objects import writing
from seatrial.gate.objects.admission import admit_database
from seatrial.gate.objects.companions import intend_companions, put_companion
from seatrial.gate.objects.places import fetch, is_ours
from seatrial.gate.stages.adoption import mind_old_claims, skip_steps
from seatrial.gate.stages.trials import RequiredTrials
from seatrial.gate.status import describe
from seatrial.gate.watcher import Interrupted
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json
from seatrial.model.gate import DatabaseRecord, GatePhase
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import now


async def recover(gate: Gate) -> None:
    """Find out whether a creation that was cut short took place."""
    record = gate.status.database
    if record is None or record.uid:
        return
    existing = await fetch(gate, gate.database.record)
    if existing and is_ours(gate, record, existing):
        _note_creation(gate, record, existing, handed_over=True)


async def create_database(gate: Gate) -> None:
    status = gate.status
    if status.has_database:
        return
    stage = gate.begin(GatePhase.WAITING_FOR_NODES)
    record = _intend(gate)
    async with gate.watching() as watcher:
        trials = await RequiredTrials.follow(gate, watcher)
        claims = await watcher.facts(claims_query(gate.owner.namespace), gate.claims.is_news)

        async def meanwhile() -> None:
            if trials.obstacles(with_age=False):
                raise Interrupted
            if bool(record.adopted) != mind_old_claims(gate, gate.claims.among(claims)):
                record.adopted = None if record.adopted else True
                await gate.subject.publish.now()

        room = Room(gate, watcher, gate.demand, lambda: admit_database(gate))
        await room.wait(stage, meanwhile)
        watcher.check()
        handed_over = await room.hand_over()
        for companion in gate.companions:
            await put_companion(gate, companion)
        created = await writing.create(gate, gate.database)
        _note_creation(gate, record, created, handed_over=handed_over)
        await gate.record(f"Created {gate.database}.")
        await room.announce()


def _intend(gate: Gate) -> DatabaseRecord:
    """`Room.wait` stores it, in one write with what it has to say."""
    status, before = gate.status, gate.status.to_json()
    pods = {each.name: each.count for each in gate.demand.pools}
    adopted = status.database.adopted if status.database else None
    status.database = DatabaseRecord(**dict(gate.database.record), pods=pods, adopted=adopted)
    intend_companions(gate)
    if status.capacity is None or status.to_json() != before:
        summary = "The templates are accepted. Looking for room."
        describe(gate.spec, status, gate.generation, summary, [])
    return status.database


def _note_creation(gate: Gate, record: DatabaseRecord, created: Json, *, handed_over: bool) -> None:
    record.uid, record.handed_over_at = uid_of(created), now() if handed_over else None
    if waited := gate.status.stage(GatePhase.WAITING_FOR_NODES):
        waited.finished_at, waited.failure = now(), None
    if record.adopted:
        skip_steps(gate, StepStage.BOOTSTRAP)
    gate.begin(GatePhase.CREATING)
