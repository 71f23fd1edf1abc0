"""The control loop of one GatedDatabaseCluster ("gate").

Each pass calls the pure function `reconcile` on a snapshot of the cluster, stores the status that
it returns, runs the actions that it requests, and waits for a change or the requeue time.
"""

import asyncio
import logging
import math
import time
from collections.abc import Hashable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from seatrial.gate.actions import Write
from seatrial.gate.api import Api
from seatrial.gate.cache import SnapshotCache
from seatrial.gate.capacity.registry import CapacityRegistry
from seatrial.gate.errors import BLOCKING_ERRORS
from seatrial.gate.reconcile import reconcile
from seatrial.gate.resource import Gate
from seatrial.gate.snapshot import Action, Attempt, CacheMiss, Decision, LocalState, Snapshot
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

_REGISTRY = CapacityRegistry()
_AT_ONCE = 8
"""How many of one decision's actions run at the same time."""
_MOST_LOGGED_ACTIONS = 10
# An action that keeps succeeding and being needed again backs off after this many runs, so that a
# fight with another controller stays slow.
_FREE_REPEATS = 2
_REMEMBER_SECONDS = 60
"""How long after its backoff has ended an action's earlier runs still count."""
_WEBHOOK_SECONDS = 4  # A webhook that fails for less than this is retried, and not reported.


async def control(context: GateContext, *, deleting: bool = False) -> None:
    """Run the loop until it is cancelled, or until a deleted gate's finalizer can be removed."""
    uid = context.owner.uid
    try:
        async with aclosing(SnapshotCache(_REGISTRY, uid)) as cache:
            with retrying_webhooks_for(_WEBHOOK_SECONDS):
                await _Loop(context, cache, deleting).run()
    finally:
        _REGISTRY.publish(uid, None)


@dataclass
class _Loop:
    """The state that one gate's loop keeps between reconciles."""

    context: GateContext
    cache: SnapshotCache
    deleting: bool
    local_state: LocalState = field(default_factory=lambda: LocalState(started=time.time()))
    outcomes: dict[Hashable, Json | Exception | None] = field(default_factory=dict)
    attempts: dict[Hashable, Attempt] = field(default_factory=dict)
    api: Api = field(init=False)
    blocked_retries: int = 0
    retry_blocked_at: float = math.inf

    async def run(self) -> None:
        self._read_spec()
        while True:
            decision = await self._decide()
            if log.isEnabledFor(logging.DEBUG):
                log.debug("%s", _describe(decision))
            # Skip the last status write, so that a gate whose status cannot be written can still be
            # deleted.
            if not decision.finished or decision.status.orphaned:
                await self._store(decision)
            await self._act(decision.actions)
            if decision.finished:
                return
            await self._wait(decision)

    def _read_spec(self) -> None:
        """Load the gate's current generation, and drop what was cached for the previous one."""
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
        self.cache.invalidate(everything=True)

    async def _decide(self) -> Decision:
        """Call `reconcile`, fetching whatever it finds missing, until it returns a decision."""
        self.cache.refresh()
        while True:
            await self.context.cluster.loop_throttle.wait()
            if self.context.changed.is_set():
                self._read_spec()
            gate, status = self.api.gate, self.context.status
            snapshot = Snapshot(
                gate, status, self.cache.read, self.local_state, self.outcomes, self.attempts
            )
            try:
                decision = reconcile(snapshot, time.time())
            except CacheMiss as missing:
                wanted = missing.wanted
            else:
                _REGISTRY.publish(gate.uid, decision.entry)
                self.local_state, self.outcomes = decision.local_state, {}
                await self.cache.release_unused()
                return decision
            await self.cache.load(self.api, wanted)

    async def _store(self, decision: Decision) -> None:
        """Store state at once, because the actions depend on it. Mere progress may be delayed."""
        status, status_writer = self.context.status, self.context.status_writer
        if decision.status == status and not status_writer.is_in_doubt:
            return
        is_urgent = status_writer.is_in_doubt or facts_of(decision.status) != facts_of(status)
        for name, value in decision.status:
            setattr(status, name, value)
        if is_urgent:
            await status_writer.write()
            # With the new state a reconcile may read less, such as no pods once the gate is Ready.
            # Run one, so that the unused watches close even if nothing changes again.
            self.cache.changed.set()
        else:
            status_writer.write_soon()

    async def _act(self, actions: Sequence[Action]) -> None:
        """Run the actions concurrently."""
        now = time.time()
        self.attempts = {
            key: it for key, it in self.attempts.items() if now < it.not_before + _REMEMBER_SECONDS
        }
        if not actions:
            return
        # Let the requests finish even if the loop is cancelled. Otherwise a create could arrive
        # after the teardown has checked that the object does not exist.
        task = asyncio.create_task(gather_limited(self._run, actions, at_once=_AT_ONCE))
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.wait([task])
            if not task.cancelled() and (error := task.exception()):
                log.error("%s: an action failed as the loop stopped", self.context, exc_info=error)
            raise

    async def _run(self, action: Action) -> None:
        """Run one action, and record its outcome and backoff for the next reconcile."""
        failures = (each for each in self.outcomes.values() if isinstance(each, Exception))
        if len(self.outcomes) >= _AT_ONCE and any(failures):
            # The remaining actions would probably fail too. The next reconcile repeats them.
            return
        before, error, reply = self.attempts.get(action.key), None, None
        try:
            reply = await action.run(self.api)
        except BLOCKING_ERRORS as problem:
            # Log only the type, because the API server's message may quote the manifest.
            log.debug("%s failed with %s", action, type(problem).__name__)
            error = problem
        count = before.count + 1 if before else 1
        repeats = count if error else count - _FREE_REPEATS
        not_before = time.time() + (backoff(repeats) if repeats > 0 else 0)
        self.attempts[action.key] = Attempt(count, not_before, error)
        self.outcomes[action.key] = error or reply
        if isinstance(action, Write):
            self.cache.record_write(action, error or reply)

    async def _wait(self, decision: Decision) -> None:
        """Sleep until something changes or a timer is due, unless actions have just run."""
        cache = self.cache
        if not decision.is_blocked:
            self.blocked_retries, self.retry_blocked_at = 0, math.inf
        elif self.retry_blocked_at == math.inf:
            self.blocked_retries += 1
            self.retry_blocked_at = time.time() + backoff(self.blocked_retries)
        if not decision.actions:
            end = min(decision.requeue_at, cache.retry_at, self.retry_blocked_at)
            with self.context.notifying(cache.changed), suppress(TimeoutError):
                async with asyncio.timeout(None if end == math.inf else end - time.time()):
                    await cache.changed.wait()
        if time.time() >= self.retry_blocked_at:
            self.retry_blocked_at = math.inf
            cache.invalidate(everything=True)
        elif time.time() >= cache.retry_at:
            cache.invalidate(everything=False)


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
    elif decision.is_blocked:
        when = "on a change, or after a backoff because an error blocks it"
    elif decision.requeue_at < math.inf:
        when = f"on a change, or in {max(decision.requeue_at - time.time(), 0):.1f} s"
    else:
        when = "on a change"
    return f"{status.phase}: {status.summary} Actions: {doing}. Next reconcile: {when}."
