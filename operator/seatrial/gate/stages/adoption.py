"""The stage that takes over a database that exists, and what is done about one's old claims."""

import asyncio
from collections.abc import Sequence

from seatrial.gate.context import Gate
from seatrial.gate.objects.admission import admit_database
from seatrial.gate.objects.places import fetch
from seatrial.gate.objects.takeover import require_ungoverned
from seatrial.gate.templates import step_template
from seatrial.kube.objects import is_deleting, name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.gate import DatabaseRecord, GatePhase, StepRecord, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import now
from seatrial.model.verdict import counted
from seatrial.runtime.problems import Blocked

_adopting = asyncio.Lock()  # or two gates could each find a database unclaimed


async def adopt(gate: Gate) -> None:
    """Record an existing database as the gate's. Its template is then applied as an edit."""
    status = gate.status
    if not gate.spec.database.adopt or (status.has_database and not status.has_lost_database):
        return
    existing = await fetch(gate, gate.database.record)
    if existing is None or is_deleting(existing):
        return
    await admit_database(gate)
    if status.may_hold_room:
        await gate.release()
    async with _adopting:
        await require_ungoverned(gate, gate.database, existing)
        known = gate.database.record.model_copy(update={"uid": uid_of(existing), "digest": ""})
        stated = {each.name: each.count for each in gate.spec.capacity.pools}
        status.database = DatabaseRecord(**dict(known), adopted=True, pods=stated)
        status.stages, status.capacity = [], None
        skip_steps(gate, StepStage.PROVISION)
        skip_steps(gate, StepStage.BOOTSTRAP)
        gate.begin(GatePhase.CREATING)
        await gate.record(f"Adopted {gate.database}.")


def skip_steps(gate: Gate, stage: StepStage) -> None:
    """Skip all that are not done, even one that had begun on a database that is gone."""
    for step in gate.spec.steps(stage):
        if (record := gate.status.step(stage, step.name)) is None:
            resource = step_template(stage, step).record
            record = StepRecord(
                name=step.name,
                stage=stage,
                started_at=now(),
                state=StepState.SKIPPED,
                resource=resource,
            )
            gate.status.steps.append(record)
        elif not record.is_done:
            record.close(StepState.SKIPPED)


def mind_old_claims(gate: Gate, old: Sequence[Json]) -> bool:
    """Whether the new database adopts an earlier one's data. Raises Blocked if it may not."""
    database = gate.spec.database
    names = ", ".join(sorted(map(name_of, old))[:10])
    if any(map(is_deleting, old)):
        message = f"The claims of an earlier {gate.database} are still being deleted: {names}."
        raise Blocked("ClaimsExist", str(gate.database), message, "Wait until they are gone.")
    if old and not (database.adopt or database.reuse_claims):
        message = (
            f"A new {gate.database} would start on the data in {counted(len(old), 'claim')} of its"
            f" name: {names}."
        )
        remedy = (
            "Delete them for an empty database. To keep the data set spec.database.adopt, which"
            " skips bootstrap, or reuseClaims, which runs it."
        )
        raise Blocked("ClaimsExist", str(gate.database), message, remedy)
    return bool(old) and not database.reuse_claims
