"""A gate's part in the line: obeying its orders, and reporting what the scheduler has said."""

import math
import time

from seatrial.gate.capacity.autoscalers import Autoscalers
from seatrial.gate.capacity.line import Ticket
from seatrial.gate.capacity.placeholders import PLACEHOLDER
from seatrial.gate.capacity.reservation import Reservation, node_of
from seatrial.gate.capacity.rivals import Order, State

# For a scheduler that is down, or a quota that lags. One that proves only slow gets longer.
_FIRST_ANSWER_SECONDS, _LAST_ANSWER_SECONDS = 10, 320
# Room that rivals hold between them may be enough for one, and no event would tell.
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 60, 960


class Turns:
    def __init__(self, ticket: Ticket, reservation: Reservation, autoscalers: Autoscalers) -> None:
        self._ticket, self._reservation, self._autoscalers = ticket, reservation, autoscalers
        self._obeyed = -1
        self._since = 0.0
        self._held = 0
        """The placeholders that had nodes at the last refusal. More means that room has come."""
        self._settled = False
        self._kept = False
        """Whether it has kept room through a rival's try, since nodes were promised to it."""
        self._cut_short = False
        """Whether its last try ended before the scheduler had answered."""
        self._packs_unevenly = False
        """Whether it began the last round because more had nodes beside its rivals than alone."""
        self._answer_seconds, self._retry_seconds = _FIRST_ANSWER_SECONDS, _FIRST_RETRY_SECONDS

    async def obey(self) -> bool:
        """Whether the gate may have its placeholders now."""
        ticket, reservation = self._ticket, self._reservation
        order, is_new = ticket.order, ticket.orders != self._obeyed
        if is_new:
            self._obeyed, self._since, self._settled = ticket.orders, time.time(), False
        if ticket.stands_back:
            # A gate whose nodes are on their way is making progress, and keeps those that came.
            self._kept = order is Order.YIELD and time.time() < self._autoscalers.promised_until
            await (
                reservation.delete(reservation.pending) if self._kept else reservation.withdraw()
            )
            ticket.report(in_the_way=False)
        elif order is not Order.WAIT:
            ticket.report(in_the_way=True)
            if order is Order.TRY and is_new and ticket.rivals:
                await reservation.delete(reservation.pending)  # their refusals are out of date
        return order in (Order.TRY, Order.STAND)

    def report(self, *, fits: bool) -> float:
        """Returns when to come back."""
        ticket, now = self._ticket, time.time()
        if ticket.orders != self._obeyed:
            return now
        if ticket.order is Order.TRY and fits:
            ticket.report(state=State.HANDING_OVER)
        elif ticket.state is State.HANDING_OVER:  # a placeholder was lost at the last moment
            self._since, self._settled = now, False
            ticket.report(state=State.UNTRIED)
            return now
        elif ticket.order in (Order.TRY, Order.STAND):
            return self._report_shortfall(fits=fits)
        return math.inf

    def _report_shortfall(self, *, fits: bool) -> float:
        ticket, now = self._ticket, time.time()
        held = sum(bool(node_of(each)) for each in self._reservation.pods(PLACEHOLDER))
        retry_at = self._since + self._retry_seconds if held and ticket.rivals else math.inf
        if self._kept and held:
            retry_at = min(retry_at, self._autoscalers.promised_until)
        # Pods of unlike sizes can do that in every round, with no new room.
        more = held > self._held and (self._settled or not self._packs_unevenly)
        if ticket.order is Order.STAND and (fits or more or now >= retry_at):
            if self._cut_short and (fits or more):
                self._answer_seconds = min(2 * self._answer_seconds, _LAST_ANSWER_SECONDS)
            if now >= retry_at:
                self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)
            self._kept, self._packs_unevenly = False, more and not self._settled
            ticket.start_round()
            return now
        if self._settled:
            return retry_at
        is_answered = self._reservation.is_answered
        if not is_answered and now < self._since + self._answer_seconds:
            return self._since + self._answer_seconds
        if ticket.order is Order.TRY:
            self._cut_short = not is_answered
        self._held, self._settled = held, True
        ticket.report(state=State.REFUSED)
        return retry_at
