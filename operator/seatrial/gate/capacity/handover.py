"""The time between freeing room and the database's pods taking it."""

import math
import time
from collections.abc import Sequence

from seatrial.gate.capacity.rivals import State
from seatrial.gate.capacity.territory import Territory
from seatrial.gate.context import Gate
from seatrial.gate.judging.members import Members
from seatrial.gate.watcher import deadline_after


class HandOver:
    """Holders keep the nodes until every pod has one. Rivals stand back while pods keep coming."""

    def __init__(self, gate: Gate) -> None:
        assert gate.status.database is not None
        self._gate, self._record = gate, gate.status.database
        since = self._record.handed_over_at
        self._patient_until = deadline_after(since, gate.spec.capacity.patience) if since else 0
        self._bound: int | None = None

    async def tend(self, members: Sequence[Members]) -> float:
        """Returns when to come back."""
        gate, bound = self._gate, sum(each.bound for each in members)
        known = members and all(each.pods is not None for each in members)
        if not self._record.handed_over_at or (known and bound == _wanted(members)):
            await self.end()
            return math.inf
        if self._bound is not None and bound > self._bound:
            self._patient_until = time.time() + gate.spec.capacity.patience
        self._bound = max(bound, self._bound or 0)
        if time.time() >= self._patient_until:
            gate.ticket.leave()
            return math.inf
        territory = gate.ticket.territory or Territory.of(each.pool for each in members)
        gate.ticket.join(territory, State.HANDING_OVER)
        return self._patient_until

    def expects_pods(self, members: Sequence[Members]) -> bool:
        known = [each for each in members if each.pods is not None]
        missing = sum(each.bound for each in known) < _wanted(known)
        return missing and time.time() < self._patient_until

    async def end(self) -> None:
        if self._record.handed_over_at:
            await self._gate.release()
        self._gate.ticket.leave()


def _wanted(members: Sequence[Members]) -> int:
    return sum(each.pool.count for each in members)
