"""Waiting until there is room for some pods, and then freeing it for them."""

import math
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from seatrial.gate.capacity.autoscalers import Autoscalers
from seatrial.gate.capacity.placeholders import PLACEHOLDER
from seatrial.gate.capacity.pools import Demand, Pool
from seatrial.gate.capacity.reservation import Reservation
from seatrial.gate.capacity.rivals import State
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.capacity.survey import Survey
from seatrial.gate.capacity.territory import Territory
from seatrial.gate.capacity.turns import Turns
from seatrial.gate.capacity.words import shortfall
from seatrial.gate.context import RERUN_HINT, Failed, Gate
from seatrial.gate.watcher import Watcher, deadline_after, next_look
from seatrial.model.duration import format_duration
from seatrial.model.gate import Span
from seatrial.model.status import Finding, now
from seatrial.model.verdict import counted, error, warning
from seatrial.runtime.tasks import backoff

_HOLDING_SECONDS = 30
_LAST_LOOK_SECONDS = 30
_QUOTA_LAG_SECONDS = 5  # a quota counts a pod for a moment after it is gone
_EXPENDABLE_BELOW = -10  # cluster-autoscaler's default


@dataclass(frozen=True)
class _Look:
    """What one look at the room has found."""

    summary: str | None
    """None once the room can be handed over."""
    come_back: float = math.inf
    findings: tuple[Finding, ...] = ()


class Room:
    def __init__(
        self, gate: Gate, watcher: Watcher, demand: Demand, derive: Callable[[], Awaitable[Demand]]
    ) -> None:
        """`derive` repeats the dry runs, if a quota cut them short."""
        self._gate, self._watcher, self._demand, self._derive = gate, watcher, demand, derive
        self._reserving = gate.spec.capacity.reserve == "Placeholders" and bool(demand.pools)
        self._reservation, autoscalers = Reservation(gate), Autoscalers(gate.owner)
        self._survey = Survey(gate, self._reservation, autoscalers, demand.claims_in_use)
        self._turns = Turns(gate.ticket, self._reservation, autoscalers)
        self._pools: list[Pool] = []
        self._short_since: float | None = None
        self._derivations, self._derive_at = 0, 0.0
        self._has_stored = False
        gate.ticket.wake, gate.ticket.moved = watcher.wake, watcher.wake_later

    async def wait(self, stage: Span, meanwhile: Callable[[], Awaitable[None]]) -> None:
        """The status as it is now is stored before a placeholder is made, and before this returns.

        `meanwhile` is called after every change, and may raise to end the wait.
        """
        gate, timeout = self._gate, self._gate.spec.capacity.timeout
        if not self._reserving and gate.status.capacity and gate.status.capacity.pools:
            await gate.release()  # from before an edit
        if gate.subject.publish.is_in_doubt:  # or its rivals would make way in vain
            await self._store_once()
        await self._survey.open(self._watcher, self._demand.pools, reserving=self._reserving)
        deadline, shown = deadline_of(gate, stage), None
        lead = (
            f"{gate.database} stays as it is until its edit fits. "
            if gate.status.has_database
            else ""
        )
        while True:
            await meanwhile()
            look = await self._look()
            if look.summary is None:
                return await self._store_once()
            # Room that came at the last moment has still come in time.
            end = deadline + (_HOLDING_SECONDS if gate.ticket.state is State.HANDING_OVER else 0)
            if self._watcher.has_seen_out(end):
                message = f"No room was found within {format_duration(timeout)}. {look.summary}"
                remedy = f"Nothing is reserved now. Add room and {RERUN_HINT}, or edit the spec."
                stage.failure = error("CapacityTimeout", "spec.capacity.timeout", message, remedy)
                raise Failed(stage.failure)
            news = (look.summary, look.findings, gate.status.capacity)
            if news != shown:  # a change of any node wakes every gate
                gate.show(lead + look.summary, *look.findings)
            shown = news
            await self._store_once()  # now, so that no write delays the database later
            # Or each database in a long line would wake all those behind it. One that a quota
            # has stopped has yet to obey, and its rivals wait for that.
            self._watcher.heed_facts(wanted=not gate.ticket.stands_back or bool(self._short_since))
            await self._watcher.pause(min(next_look(end), look.come_back))

    async def hand_over(self) -> bool:
        """Free the room. Returns whether any was held. There is no way back from here."""
        if not self._reserving:
            return False
        await self._reservation.delete(self._reservation.pods(PLACEHOLDER))
        await self._survey.await_quota(self._pools, _QUOTA_LAG_SECONDS)
        return True

    async def announce(self) -> None:
        """Post what is worth knowing about the hand-over, now that it delays nothing."""
        for finding in self._advice(self._survey.storage()):
            await self._gate.warn(finding)
        if unheld := self._reservation.unheld:
            message = (
                f"{counted(len(unheld), 'node')} could not be held against scale-down while the"
                f" database's pods come: {', '.join(unheld[:10])}."
            )
            await self._gate.warn(warning("NodesNotHeld", "spec.capacity", message, "None."))

    async def _store_once(self) -> None:
        if not self._has_stored:
            await self._gate.subject.publish.now()
            self._has_stored = True

    async def _look(self) -> _Look:
        await self._survey.mind_rivals(self._watcher)
        survey, storage = self._survey, self._survey.storage()
        self._pools = [storage.resolved(survey.without_own_claims(p)) for p in self._demand.pools]
        self._reservation.want(self._pools if self._reserving else [])
        if stopped := await self._mind_obstacles(storage):
            return stopped
        demand, come_back = self._demand, await self._reserve()
        if demand != self._demand:
            return await self._look()
        storage = survey.storage()
        missing, advice = self._shortfall(storage), tuple(self._advice(storage))
        if not self._reserving:
            return _Look(missing, come_back, advice)
        come_back = min(come_back, self._turns.report(fits=not missing))
        if missing or self._gate.ticket.state is not State.HANDING_OVER:
            return _Look(missing or "There is room. Waiting for its turn.", come_back, advice)
        # Judged again after the holders, since a placeholder may be evicted at any time.
        held = await self._reservation.hold_nodes() and not self._shortfall(survey.storage())
        return _Look(None if held else "There is room. Holding its nodes.", come_back, advice)

    async def _mind_obstacles(self, storage: Storage) -> _Look | None:
        """Leave the line while something rules out every node, so that none is paid for."""
        ticket, shortage = self._gate.ticket, self._survey.quota_shortage(self._pools)
        if shortage and not (self._short_since or ticket.stands_back):
            ticket.wake_rivals()  # or each would spend a turn on finding it out
        self._short_since = (self._short_since or time.time()) if shortage else None
        if obstacle := storage.obstacle(self._pools):
            remedy = "Create it, or correct the template."
            finding = warning("StorageMissing", "spec.database", _sentence(obstacle), remedy)
        elif obstacle := shortage:
            remedy = "Raise the quota, or free some of it."
            finding = warning("QuotaExceeded", "spec.database", _sentence(obstacle), remedy)
        else:
            return None
        come_back = self._short_since + _QUOTA_LAG_SECONDS if self._short_since else 0
        if ticket.territory is None or time.time() >= come_back:
            await self._reservation.withdraw()
            ticket.leave()
            come_back = math.inf
        return _Look(self._shortfall(storage, obstacle), come_back, (finding,))

    async def _reserve(self) -> float:
        """Returns when to come back."""
        if self._reserving:
            quota = self._gate.owner.namespace if self._survey.has_quota else None
            self._gate.ticket.join(Territory.of(self._pools, quota))
            if not await self._turns.obey():
                return math.inf
            await self._store_once()
        if self._demand.over_quota:
            return await self._derive_again()
        return await self._reservation.keep_placeholders(self._survey.flaw_of)

    async def _derive_again(self) -> float:
        if time.time() >= self._derive_at:
            await self._reservation.withdraw()
            self._demand = await self._derive()
            self._derivations += 1
            self._derive_at = time.time() + backoff(self._derivations)
        return self._derive_at

    def _shortfall(self, storage: Storage, obstacle: str | None = None) -> str | None:
        capacity = self._gate.status.capacity = self._survey.capacity(self._pools, storage)
        capacity.obstacle = obstacle or self._demand.over_quota
        return shortfall(capacity)

    def _advice(self, storage: Storage) -> Iterator[Finding]:
        yield from storage.advice(self._pools)
        for pool in self._pools:
            if pool.priority < _EXPENDABLE_BELOW:
                message = (
                    f"The pods of the pool {pool.name} have the priority {pool.priority}, so"
                    " cluster-autoscaler will remove their nodes as if they were empty."
                )
                remedy = f"Give them a priority of {_EXPENDABLE_BELOW} or more."
                yield warning(
                    "LowPriority", f"PriorityClass/{pool.priority_class}", message, remedy
                )


def deadline_of(gate: Gate, stage: Span) -> float:
    """Of a wait that begins or goes on. Seatrial's own trouble must not pass for a lack of room."""
    timeout = gate.spec.capacity.timeout
    if gate.was_held_up:  # without its rights, it could not even give the wait up
        stage.started_at = now()
    # If the time ran out while the operator was down, the scheduler is still asked.
    last_look = time.time() + min(timeout, _LAST_LOOK_SECONDS)
    return max(deadline_after(stage.started_at, timeout), last_look)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
