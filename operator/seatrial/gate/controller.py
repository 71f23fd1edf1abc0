"""The gate's life: passes through its stages, each of which skips what the status says is done."""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from seatrial.gate.context import Failed, Gate, GateSubject
from seatrial.gate.finalizer import finalize
from seatrial.gate.metrics import samples
from seatrial.gate.objects.database import loss_of
from seatrial.gate.objects.refusals import NotServed
from seatrial.gate.setbacks import finding_for, is_passing
from seatrial.gate.stages.adoption import adopt
from seatrial.gate.stages.check import check, check_spec
from seatrial.gate.stages.creation import create_database, recover
from seatrial.gate.stages.database import (
    await_added_pods,
    await_database,
    follow_despite,
    follow_health,
    look_at_database,
)
from seatrial.gate.stages.edits import apply_edits, apply_quick_edits
from seatrial.gate.stages.steps import bootstrap, finish_running_step, provision
from seatrial.gate.stages.teardown import expire
from seatrial.gate.stages.trials import await_trials
from seatrial.gate.status import edited, phase_of, reopen
from seatrial.gate.watcher import Interrupted
from seatrial.kube.errors import Denied, Refused, Unavailable
from seatrial.model.gate import GATED_DATABASE_CLUSTER, GatePhase, Health
from seatrial.runtime.problems import Blocked
from seatrial.runtime.subject import Controller
from seatrial.runtime.tasks import MAX_BACKOFF_SECONDS, backoff

Stage = Callable[[Gate], Awaitable[None]]

STAGES: tuple[Stage, ...] = (
    expire,
    recover,
    check_spec,
    adopt,
    look_at_database,
    apply_quick_edits,
    finish_running_step,
    check,
    await_trials,
    provision,
    create_database,
    apply_edits,
    await_database,
    await_added_pods,
    bootstrap,
    follow_health,
)


async def _live(subject: GateSubject) -> None:
    times_blocked = 0
    while True:
        subject.changed.clear()
        gate = Gate(subject, was_held_up=times_blocked > 0)
        if reopen(gate.spec, gate.status, gate.generation, subject.trigger):
            gate.show("Trying again.")
        try:
            await _pass(gate)
        except Interrupted:
            times_blocked = 0
        except (Blocked, Refused, Unavailable) as problem:
            editing = bool(edited(gate.spec, gate.status))
            if is_passing(problem, phase_of(gate.spec, gate.status), editing=editing):
                raise  # the runtime starts the pass again
            await _stall(gate, problem)
            times_blocked += 1
            await subject.rest(backoff(times_blocked))


async def _pass(gate: Gate) -> None:
    status = gate.status
    needs_room = status.may_hold_room or not (status.has_database or gate.was_held_up)
    expected = needs_room and gate.spec.capacity.reserve == "Placeholders"
    try:
        with gate.ticket.issued(expected=expected, has_pods=status.may_hold_room):
            for stage in STAGES:
                await stage(gate)
    except Failed as failure:
        released = await _release_leftovers(gate)
        deadline = math.inf if released else time.time() + MAX_BACKOFF_SECONDS
        await follow_despite(gate, failure.finding, deadline)


async def _stall(gate: Gate, problem: Blocked | Refused | Unavailable) -> None:
    status, finding = gate.status, finding_for(gate, problem)
    if await _release_leftovers(gate):
        with suppress(Denied):
            await gate.stop_waiting()
    if status.database and not (gate.last_reading or status.has_lost_database):
        status.database.health, status.database.message = Health.UNKNOWN, None
    phase = phase_of(gate.spec, status)
    if isinstance(problem, NotServed) and status.has_lost_database and phase is GatePhase.FAILED:
        loss = loss_of(gate)  # it went with its CRD, and putting that back does not undo it
        await gate.record(loss.message, loss)
        return
    phase = GatePhase.DEGRADED if phase is GatePhase.READY else phase
    await gate.subject.stall(phase, finding, gate.generation)


async def _release_leftovers(gate: Gate) -> bool:
    """No node is paid for while the gate cannot use it. False if that must be tried again."""
    if gate.status.may_hold_room:
        try:
            await gate.release()
        except (Refused, Unavailable) as problem:
            return isinstance(problem, Denied)  # without its rights, the runner can only leave them
    return True


GATE = Controller(GATED_DATABASE_CLUSTER, _live, finalize, samples)
