"""The stages that run lists of steps, each step at most once."""

from contextlib import suppress

from seatrial.gate.context import Failed, Gate
from seatrial.gate.stages.attempt import Attempt
from seatrial.model.gate import GatePhase, StepState
from seatrial.model.gate_spec import StepStage
from seatrial.model.status import now


async def provision(gate: Gate) -> None:
    await _run_stage(gate, StepStage.PROVISION, GatePhase.PROVISIONING)


async def bootstrap(gate: Gate) -> None:
    await _run_stage(gate, StepStage.BOOTSTRAP, GatePhase.BOOTSTRAPPING)


async def finish_running_step(gate: Gate) -> None:
    """See a bootstrap step to its end ahead of any wait, since its object may remove itself."""
    steps = {each.name: each for each in gate.spec.bootstrap}
    for record in gate.status.steps_of(StepStage.BOOTSTRAP):
        if record.state is StepState.RUNNING:
            with suppress(Failed):  # it is on record, and a later stage raises it
                await Attempt(gate, record.stage, steps.get(record.name)).resume(record)


async def run_steps(gate: Gate, stage: StepStage) -> None:
    steps = {each.name: each for each in gate.spec.steps(stage)}
    # Whatever an edit has done to the list, nothing starts beside a step that is at work.
    for record in gate.status.steps_of(stage):
        if record.is_open:
            await Attempt(gate, stage, steps.get(record.name)).resume(record)
    for step in steps.values():
        if (begun := gate.status.step(stage, step.name)) and not begun.is_done:
            await Attempt(gate, stage, step).resume(begun)
        if gate.status.step(stage, step.name) is None:
            await Attempt(gate, stage, step).run()


async def _run_stage(gate: Gate, stage: StepStage, phase: GatePhase) -> None:
    status = gate.status
    records = [status.step(stage, each.name) for each in gate.spec.steps(stage)]
    done = all(each and each.is_done for each in records)
    if not done or any(each.is_open for each in status.steps_of(stage)):
        gate.ticket.leave()
        await gate.stop_waiting()
        gate.begin(phase).finished_at = None
        await run_steps(gate, stage)
    if span := status.stage(phase):
        span.finished_at = span.finished_at or now()
