"""The stages that follow the database: until it is first ready, and then for life."""

import math
import time

from seatrial.gate.capacity.handover import HandOver
from seatrial.gate.context import RERUN_HINT, Failed, Gate
from seatrial.gate.judging.members import unschedulable, why_stuck
from seatrial.gate.judging.updates import update_deadline
from seatrial.gate.objects.database import Database
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.watcher import deadline_after, next_look
from seatrial.model.duration import format_duration
from seatrial.model.gate import GatePhase, Health, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import Finding, now
from seatrial.model.verdict import counted, error


async def look_at_database(gate: Gate) -> None:
    """Read its health, so that no later stage acts for a database that is gone."""
    if gate.status.has_database:
        async with gate.watching() as watcher:
            await (await Database.follow(gate, watcher)).read()


async def await_database(gate: Gate) -> None:
    stage = gate.begin(GatePhase.CREATING)
    if stage.finished_at:
        return
    deadline = deadline_after(stage.started_at, gate.spec.database.timeout)
    async with gate.watching() as watcher:
        database, hand_over = await Database.follow(gate, watcher, shared=True), HandOver(gate)
        is_last_look = False
        while (reading := await database.read()).health is not Health.READY:
            come_back = min(
                await hand_over.tend(database.members), await database.companions.keep()
            )
            findings = [*_failure(gate, reading), *unschedulable(gate.database, database.members)]
            summary = (
                f"{gate.database} is not ready: {reading.message}.{why_stuck(database.members)}"
            )
            if watcher.has_seen_out(deadline):
                if not is_last_look:  # a shared watch may have a backlog of other databases' news
                    database, is_last_look = await Database.follow(gate, watcher), True
                    continue
                stage.failure = _timed_out(gate, summary, findings)
                raise Failed(stage.failure)
            gate.show(summary, *findings)
            await watcher.pause(min(next_look(deadline), come_back))
        await hand_over.end()
    stage.finished_at = now()


async def await_added_pods(gate: Gate) -> None:
    """See the hand-over of an edit through, whatever the database's status says meanwhile."""
    record = gate.status.database
    assert record is not None
    if (since := record.handed_over_at) is None:
        return
    deadline = deadline_after(since, gate.spec.database.timeout)
    async with gate.watching() as watcher:
        database, hand_over = await Database.follow(gate, watcher), HandOver(gate)
        while True:
            reading = await database.read(with_members=True)
            come_back = min(
                await hand_over.tend(database.members), await database.companions.keep()
            )
            content = reading.health is Health.READY and not hand_over.expects_pods(
                database.members
            )
            over = record.handed_over_at is None or time.time() >= deadline
            if over or content or reading.health is Health.FAILED:
                break
            summary = f"{gate.database} is growing: {reading.message}.{why_stuck(database.members)}"
            gate.show(summary, *unschedulable(gate.database, database.members))
            await watcher.pause(min(deadline, come_back))
        await hand_over.end()


async def follow_health(gate: Gate) -> None:
    gate.ticket.leave()
    while True:
        await _report_health(gate)


async def _report_health(gate: Gate) -> None:
    """Returns if its pods cease to matter, so that their watch is closed."""
    async with gate.watching() as watcher:
        database = await Database.follow(gate, watcher, shared=True)
        while True:
            await database.confirmed()  # no companion is kept for a database that is gone
            come_back, had_members = await database.companions.keep(), bool(database.members)
            reading = await database.read()
            stuck = why_stuck(database.members)
            troubles = list(unschedulable(gate.database, database.members))
            if reading.health is Health.READY:
                await gate.record(_ready_summary(gate, reading))
                if had_members and not database.members:
                    return
            elif database.record.health is Health.UPDATING:
                summary = f"{gate.database} is being updated: {reading.message}.{stuck}"
                await gate.record(summary, *troubles)
            else:
                message = f"{gate.database} is no longer ready: {reading.message}.{stuck}"
                await gate.record(message, _unhealthy(gate, "DatabaseDegraded", message), *troubles)
            update_ends = update_deadline(database.record, gate.spec.database.timeout)
            await watcher.pause(min(come_back, update_ends))


async def follow_despite(gate: Gate, failure: Finding, deadline: float = math.inf) -> None:
    """Keep the health of a failed gate's database current. Its loss outranks the failure."""
    async with gate.watching() as watcher:
        following = gate.status.has_database and not gate.status.stage(GatePhase.DELETING)
        database = await Database.follow(gate, watcher) if following else None
        while time.time() < deadline:
            come_back = math.inf
            try:
                if database:
                    await database.read()
                    come_back = await database.companions.keep()
            except Failed as loss:
                failure = loss.finding
            await gate.record(failure.message, failure)
            if database and database.has_successor and gate.spec.database.adopt:
                return
            await watcher.pause(min(deadline, come_back))


def _ready_summary(gate: Gate, reading: Reading) -> str:
    records = (gate.status.step(StepStage.BOOTSTRAP, each.name) for each in gate.spec.bootstrap)
    steps = sum(each is not None and each.state is StepState.SUCCEEDED for each in records)
    done = f", {counted(steps, 'bootstrap step')} done" if steps else ""
    return f"{gate.database} is ready: {reading.message}{done}."


def _failure(gate: Gate, reading: Reading) -> list[Finding]:
    message = f"{gate.database} has failed: {reading.message}."
    return [_unhealthy(gate, "DatabaseFailed", message)] if reading.health is Health.FAILED else []


def _unhealthy(gate: Gate, code: str, message: str) -> Finding:
    remedy = f"See kubectl describe {gate.database}. The gate notices when it recovers."
    return error(code, str(gate.database), message, remedy)


def _timed_out(gate: Gate, summary: str, findings: list[Finding]) -> Finding:
    evidence = "".join(f" {each.message}" for each in findings[-1:])
    message = f"After {format_duration(gate.spec.database.timeout)}, {summary}{evidence}"
    remedy = f"The database is left as it is. Edit its template, or repair it and {RERUN_HINT}."
    return error("DatabaseTimeout", "spec.database.timeout", message, remedy)
