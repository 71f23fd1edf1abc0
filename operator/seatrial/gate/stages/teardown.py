"""Taking down what a gate has made, when it is deleted or its ttl runs out."""

import math
import time
from contextlib import suppress

from seatrial.gate.capacity.claims import claims_query
from seatrial.gate.context import Gate
from seatrial.gate.objects import writing
from seatrial.gate.objects.following import follow
from seatrial.gate.objects.refusals import (
    NotServed,
)
from seatrial.gate.stages.creation import recover
from seatrial.gate.stages.steps import run_steps
from seatrial.gate.templates import all_templates
from seatrial.kube.objects import is_deleting, name_of
from seatrial.kube.resources import CLAIMS
from seatrial.model.duration import format_duration
from seatrial.model.gate import GatePhase, Health, ObjectRecord, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import Finding, now
from seatrial.model.verdict import counted, warning

_RUN_TO_AN_END = {("batch", "Job"), ("", "Pod")}


async def expire(gate: Gate) -> None:
    """Never returns for a gate that has expired: its data is gone, so there is no way back."""
    status = gate.status
    if not status.stage(GatePhase.EXPIRED):
        if gate.spec.deletion_policy == "Retain":
            status.forget(GatePhase.DELETING)
        if time.time() < gate.expiry and not status.stage(GatePhase.DELETING):
            return
    gate.expiry = math.inf
    gate.ticket.leave()
    if status.stage(GatePhase.EXPIRED):
        summary, findings = status.summary or "", status.findings
    else:
        ttl = f" of {format_duration(gate.spec.ttl)}" if gate.spec.ttl else ""
        summary, findings = f"The ttl{ttl} has run out.", await tear_down(gate)
        summary += "".join(f" {each.message}" for each in findings) or " Everything is torn down."
        gate.begin(GatePhase.EXPIRED).finished_at = now()
    await gate.record(summary, *findings)
    async with gate.watching() as watcher:
        while True:
            await watcher.pause()


async def tear_down(gate: Gate) -> list[Finding]:
    """Returns what is left behind, which Events have told too."""
    status = gate.status
    if status.stage(GatePhase.DELETING) is None:  # a stall stands until its cause has gone
        gate.begin(GatePhase.DELETING)
        await gate.record(f"Deleting {gate.database} and the steps' objects.")
    if status.may_hold_room:
        await gate.release()
    with suppress(NotServed):
        await recover(gate)
    if await _is_replaced(gate):
        what = f"{gate.database} is not the gate's, so it and the steps' objects are retained."
        return [await _skipped(gate, what)]
    doomed = [each for each in made_by(gate) if not _is_claim(each)]
    unreachable = [each for each in doomed if not await _remove(gate, each)]
    kept = [each for each in unreachable if not _is_absent_database(gate, each)]
    findings = []
    if status.database not in kept:  # or its nodes could be taken from under it
        await _run_teardown_steps(gate)
        findings += await _name_claims(gate)
    if kept:
        left = ", ".join(f"{each.kind}/{each.name} ({each.api_version})" for each in kept)
        what = f"No known version is served of {left}, which may remain."
        findings.insert(0, await _skipped(gate, what))
    gate.begin(GatePhase.DELETING).finished_at = now()
    return findings


def made_by(gate: Gate) -> list[ObjectRecord]:
    """All that the gate may have created on the way to Ready, newest first."""
    status = gate.status

    def of(stage: StepStage) -> list[ObjectRecord]:
        steps = status.steps_of(stage)
        return [e.resource for e in steps if e.state is not StepState.SKIPPED or e.resource.uid]

    database = [status.database] if status.database else []
    made = [*of(StepStage.PROVISION), *status.companions, *database, *of(StepStage.BOOTSTRAP)]
    return made[::-1]


async def _run_teardown_steps(gate: Gate) -> None:
    status = gate.status
    if status.has_database or status.steps_of(StepStage.PROVISION):
        await run_steps(gate, StepStage.TEARDOWN)
    # Anything else may be what its step was for, such as a last snapshot.
    for each in reversed(status.steps_of(StepStage.TEARDOWN)):
        if each.resource.identity[:2] in _RUN_TO_AN_END:
            await _remove(gate, each.resource)


def _versions(gate: Gate, record: ObjectRecord) -> list[ObjectRecord]:
    """The record in the version that it was created in, and in any that the spec has for it."""
    others = (each.record for each in all_templates(gate.spec))
    named = [each.api_version for each in others if each.identity[:2] == record.identity[:2]]
    versions = dict.fromkeys([record.api_version, *named])
    return [record.model_copy(update={"api_version": each}) for each in versions]


async def _is_replaced(gate: Gate) -> bool:
    """Whether a stranger has the database's name now, which the status may not know."""
    for record in _versions(gate, gate.status.database or gate.database.record):
        with suppress(NotServed):
            async with gate.watching() as watcher:
                return (await follow(gate, watcher, record)).is_replaced(record)
    return False


async def _remove(gate: Gate, record: ObjectRecord) -> bool:
    """False if there is no version by which to reach it."""
    summary = f"Waiting for {record.kind}/{record.name} to be deleted."
    for each in _versions(gate, record):
        with suppress(NotServed):
            await writing.remove(gate, each, lambda: gate.show(summary))
            return True
    return False


def _is_absent_database(gate: Gate, record: ObjectRecord) -> bool:
    """One that was never created, or was seen to go, as it does when its CRD is removed."""
    database = gate.status.database
    return record is database and (database.uid is None or database.health is Health.DELETED)


async def _skipped(gate: Gate, what: str) -> Finding:
    await gate.subject.skip_teardown(what)
    return warning("TeardownSkipped", str(gate.database), what, "Delete what you do not need.")


def _is_claim(record: ObjectRecord) -> bool:
    return record.identity[:2] == (CLAIMS.group, CLAIMS.kind)


async def _name_claims(gate: Gate) -> list[Finding]:
    """Claims hold the data, so they are never deleted. They also cost money, so they are named."""
    listed, _ = await gate.owner.runner.list_all(claims_query(gate.owner.namespace))
    claims = [each for each in listed if not is_deleting(each)]
    ours = filter(gate.claims.includes, claims) if gate.status.has_database else []
    if not (left := sorted({*map(name_of, ours), *map(name_of, filter(gate.owner.owns, claims))})):
        return []
    message = f"The teardown leaves {counted(len(left), 'claim')}: "
    remedy = "Delete them once their data is not needed."
    finding = warning("ClaimsLeft", str(gate.database), message + ", ".join(left), remedy)
    await gate.warn(finding)
    return [finding]
