"""The gate's control loop: take a snapshot, reconcile, store the status, act, and wait."""

import asyncio
import logging
import math
import time
from collections.abc import Hashable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from seatrial.gate.actions import Write
from seatrial.gate.api import Api
from seatrial.gate.capacity.board import Board
from seatrial.gate.errors import HOLD_UPS
from seatrial.gate.reader import Reader
from seatrial.gate.reconcile import reconcile
from seatrial.gate.resource import Gate
from seatrial.gate.snapshot import Action, Attempt, Decision, Memory, Snapshot, Unanswered
from seatrial.gate.status import facts_of
from seatrial.kube.objects import created_at, name_of
from seatrial.kube.transport import retrying_webhooks_for
from seatrial.model.base import Json
from seatrial.model.gate import GateStatus
from seatrial.model.gate_spec import GateSpec
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.retries import backoff
from seatrial.runtime.tasks import gather_limited

log = logging.getLogger(__name__)

GateContext = ReconcileContext[GateSpec, GateStatus]

_BOARD = Board()
_AT_ONCE = 8
_MOST_LOGGED_ACTIONS = 10
_FREE_REPEATS = 2  # Further repeats back off, so that a fight with another controller stays slow.
_REMEMBER_SECONDS = 60
_WEBHOOK_SECONDS = 4  # A failure that is shorter than this is not reported.


async def control(context: GateContext, *, deleting: bool = False) -> None:
    """Runs until it is cancelled, or until a gate that is being deleted may go."""
    uid = context.owner.uid
    try:
        async with aclosing(Reader(_BOARD, uid)) as reader:
            with retrying_webhooks_for(_WEBHOOK_SECONDS):
                await _Loop(context, reader, deleting).run()
    finally:
        _BOARD.post(uid, None)


@dataclass
class _Loop:
    context: GateContext
    reader: Reader
    deleting: bool
    memory: Memory = field(default_factory=lambda: Memory(started=time.time()))
    outcomes: dict[Hashable, Json | Exception | None] = field(default_factory=dict)
    attempts: dict[Hashable, Attempt] = field(default_factory=dict)
    api: Api = field(init=False)
    hold_ups: int = 0
    look_again_at: float = math.inf

    async def run(self) -> None:
        self._read_spec()
        while True:
            decision = await self._decide()
            if log.isEnabledFor(logging.DEBUG):
                log.debug("%s: %s", self.context, _describe(decision))
            # A gate that can store no status must still be able to go.
            if not decision.finished or decision.status.orphaned:
                await self._store(decision)
            await self._act(decision.actions)
            if decision.finished:
                return
            await self._wait(decision)

    def _read_spec(self) -> None:
        context, owner = self.context, self.context.owner
        context.changed.clear()
        gate = Gate(
            context.spec,
            owner.namespace,
            name_of(context.body),
            owner.uid,
            created_at(context.body),
            context.generation,
            prefix=owner.name(""),
            image=context.cluster.image,
            trigger=context.trigger,
            deleting=self.deleting,
            orphaning=context.is_orphaning,
        )
        self.api, self.attempts = Api(context, gate), {}
        self.reader.forget(everything=True)

    async def _decide(self) -> Decision:
        self.reader.refresh()
        while True:
            await self.context.cluster.loop_throttle.wait()
            if self.context.changed.is_set():
                self._read_spec()
            gate, status = self.api.gate, self.context.status
            snapshot = Snapshot(
                gate, status, self.reader.read, self.memory, self.outcomes, self.attempts
            )
            try:
                decision = reconcile(snapshot, time.time())
            except Unanswered as missing:
                wanted = missing.wanted
            else:
                _BOARD.post(gate.uid, decision.entry)
                self.memory, self.outcomes = decision.memory, {}
                await self.reader.settle()
                return decision
            await self.reader.load(self.api, wanted)

    async def _store(self, decision: Decision) -> None:
        """Facts are stored before any action that rests on them. Progress can wait a moment."""
        status, status_writer = self.context.status, self.context.status_writer
        if decision.status == status and not status_writer.is_in_doubt:
            return
        is_urgent = status_writer.is_in_doubt or facts_of(decision.status) != facts_of(status)
        for name, value in decision.status:
            setattr(status, name, value)
        if is_urgent:
            await status_writer.write()
        else:
            status_writer.write_soon()

    async def _act(self, actions: Sequence[Action]) -> None:
        now = time.time()
        self.attempts = {
            key: it for key, it in self.attempts.items() if now < it.not_before + _REMEMBER_SECONDS
        }
        if not actions:
            return
        # A request that is abandoned as the gate is deleted could land after the teardown's look.
        task = asyncio.create_task(gather_limited(self._run, actions, at_once=_AT_ONCE))
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.wait([task])
            if not task.cancelled() and (error := task.exception()):
                log.error("%s: an action failed as the loop stopped", self.context, exc_info=error)
            raise

    async def _run(self, action: Action) -> None:
        failures = (each for each in self.outcomes.values() if isinstance(each, Exception))
        if len(self.outcomes) >= _AT_ONCE and any(failures):
            return  # The rest would most likely fail too, and the next reconcile asks again.
        before, error, reply = self.attempts.get(action.key), None, None
        try:
            reply = await action.run(self.api)
        except HOLD_UPS as problem:
            # Log only the type, because the API server's message may quote the manifest.
            log.debug("%s: %s failed with %s", self.context, action, type(problem).__name__)
            error = problem
        count = before.count + 1 if before else 1
        repeats = count if error else count - _FREE_REPEATS
        not_before = time.time() + (backoff(repeats) if repeats > 0 else 0)
        self.attempts[action.key] = Attempt(count, not_before, error)
        self.outcomes[action.key] = error or reply
        if isinstance(action, Write):
            self.reader.note(action, error or reply)

    async def _wait(self, decision: Decision) -> None:
        reader = self.reader
        if not decision.held_up:
            self.hold_ups, self.look_again_at = 0, math.inf
        elif self.look_again_at == math.inf:
            self.hold_ups += 1
            self.look_again_at = time.time() + backoff(self.hold_ups)
        if not decision.actions:
            end = min(decision.requeue_at, reader.retry_at, self.look_again_at)
            with self.context.notifying(reader.changed), suppress(TimeoutError):
                async with asyncio.timeout(None if end == math.inf else end - time.time()):
                    await reader.changed.wait()
        if time.time() >= self.look_again_at:
            self.look_again_at = math.inf
            reader.forget(everything=True)
        elif time.time() >= reader.retry_at:
            reader.forget(everything=False)


def _describe(decision: Decision) -> str:
    """One line for the debug log: the gate's state, what it does now, and when it goes on."""
    status, actions = decision.status, decision.actions
    doing = ", ".join(map(str, actions[:_MOST_LOGGED_ACTIONS])) or "none"
    if len(actions) > _MOST_LOGGED_ACTIONS:
        doing += f" and {len(actions) - _MOST_LOGGED_ACTIONS} more"
    if decision.finished:
        return f"Its finalizer can be removed. Actions: {doing}."
    if actions:
        when = "after the actions"
    elif decision.held_up:
        when = "on a change, or after a backoff because an error blocks it"
    elif decision.requeue_at < math.inf:
        when = f"on a change, or in {max(decision.requeue_at - time.time(), 0):.1f} s"
    else:
        when = "on a change"
    return f"{status.phase}: {status.summary} Actions: {doing}. Next reconcile: {when}."
