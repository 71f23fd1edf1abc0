"""The line in which gates that compete for room take their turns. No I/O.

Only the scheduler knows whether a database fits, and it answers fairly only while no rival's
placeholders are in the way. So rivals go through a round: all withdraw, and each tries alone,
oldest first. One that fits keeps the turn until its pods have come. When all the rest have been
refused, they stand together: their pending placeholders show an autoscaler the whole demand, and
the first of them to get a node starts the next round. A line at rest sends no requests.

Nothing here is stored, since a restart only costs a round.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

from seatrial.gate.room.territory import Territory
from seatrial.model.gate import MAX_AHEAD

Seniority = tuple[float, str, str]
"""When the gate was created. That has whole seconds, so its namespace and name break ties."""

_ARRIVAL_SECONDS = 5


class State(Enum):
    UNTRIED = auto()
    REFUSED = auto()
    HANDING_OVER = auto()


class Order(Enum):
    WITHDRAW = auto()
    """Make way for an older gate."""
    YIELD = auto()
    """Make way for a younger one."""
    WAIT = auto()
    """The turn is yours once the others have made way."""
    TRY = auto()
    STAND = auto()


@dataclass(eq=False)
class Ticket:
    """A gate's place in the line, for one pass."""

    line: "Line"
    seniority: Seniority
    territory: Territory | None = None
    """None while it is not in the line."""
    state: State = State.UNTRIED
    in_the_way: bool = False
    """Whether it may have placeholders that it would have to withdraw."""
    order: Order = Order.WAIT
    orders: int = 0
    """Counts them, since a gate may sleep through one."""
    ahead: int = 0
    rivals: int = 0
    wake: Callable[[], None] = field(default=lambda: None)
    """Called when `order` changes."""
    moved: Callable[[], None] = field(default=lambda: None)
    """Called when only `ahead` does."""

    @contextmanager
    def issued(self, *, expected: bool, has_pods: bool) -> Iterator[None]:
        """An expected gate is waited for, briefly, so that dry runs do not decide the order."""
        self.in_the_way = has_pods
        if expected:
            self.line.expect(self, first=has_pods)
        timer = asyncio.get_running_loop().call_later(_ARRIVAL_SECONDS, self.line.arrive, self)
        try:
            yield
        finally:
            timer.cancel()
            self.leave()

    def join(self, territory: Territory, state: State = State.UNTRIED) -> None:
        if territory != self.territory:
            self.line.remove(self)
            self.territory, self.state = territory, state
            self.line.add(self)
        self.line.arrive(self)

    def leave(self) -> None:
        if self.state is State.HANDING_OVER:
            self.start_round()  # while they made way, the refused could not see room come
        self.line.remove(self)
        self.line.arrive(self)

    def report(self, *, state: State | None = None, in_the_way: bool | None = None) -> None:
        before = (self.state, self.in_the_way)
        self.state = state or self.state
        self.in_the_way = self.in_the_way if in_the_way is None else in_the_way
        if before != (self.state, self.in_the_way):
            self.line.direct(self)

    def start_round(self) -> None:
        """Room has come, so every refusal is out of date."""
        for each in self.line.group_of(self):
            if each.state is State.REFUSED:
                each.state = State.UNTRIED
        self.line.direct(self)


class Line:
    def __init__(self) -> None:
        self._groups: list[list[Ticket]] = []
        """Tickets that compete, directly or through others, oldest first."""
        self._expected: dict[Ticket, Seniority] = {}

    def expect(self, ticket: Ticket, *, first: bool) -> None:
        self._expected[ticket] = (0, "", "") if first else ticket.seniority
        self._direct_all()

    def arrive(self, ticket: Ticket) -> None:
        if self._expected.pop(ticket, None):
            self._direct_all()

    def add(self, ticket: Ticket) -> None:
        self._merge(ticket)
        self.direct(ticket)

    def remove(self, ticket: Ticket) -> None:
        if group := self.group_of(ticket):
            self._groups.remove(group)
            group.remove(ticket)
            if not any(each.territory == ticket.territory for each in group):
                for each in group:  # it may have been all that they had in common
                    self._merge(each)
            else:
                self._groups.append(group)
            ticket.territory, ticket.state, ticket.order = None, State.UNTRIED, Order.WAIT
            ticket.ahead = ticket.rivals = 0
            self._direct_all()

    def group_of(self, ticket: Ticket) -> list[Ticket]:
        joined = (each for each in self._groups if ticket in each) if ticket.territory else ()
        return next(iter(joined), [])

    def direct(self, ticket: Ticket) -> None:
        self._direct(self.group_of(ticket), min(self._expected.values(), default=None))

    def _direct_all(self) -> None:
        expected = min(self._expected.values(), default=None)
        for group in self._groups:
            self._direct(group, expected)

    def _merge(self, ticket: Ticket) -> None:
        merged, apart = [ticket], []
        for group in self._groups:
            if any(_compete(ticket, each) for each in group):
                merged += group
            else:
                apart.append(group)
        self._groups = [*apart, sorted(merged, key=lambda each: each.seniority)]

    @staticmethod
    def _direct(group: list[Ticket], expected: Seniority | None) -> None:
        for index, (ticket, order) in enumerate(zip(group, _orders(group, expected), strict=True)):
            ticket.rivals = len(group) - 1
            was_ahead, ticket.ahead = ticket.ahead, min(index, MAX_AHEAD)
            if order is not ticket.order:
                ticket.order, ticket.orders = order, ticket.orders + 1
                ticket.wake()
            elif ticket.ahead != was_ahead:
                ticket.moved()


def _orders(group: list[Ticket], expected: Seniority | None) -> list[Order]:
    handing_over = [each for each in group if each.state is State.HANDING_OVER]
    untried = (each for each in group if each.state is State.UNTRIED)
    first = handing_over[0] if handing_over else next(untried, None)
    if first is None:
        return [Order.STAND] * len(group)
    clear = not any(each.in_the_way for each in group if each is not first)
    due = expected is None or first.seniority < expected

    def order(ticket: Ticket) -> Order:
        if ticket.state is State.HANDING_OVER:
            return Order.TRY
        if ticket is first:
            return Order.TRY if clear and due else Order.WAIT
        return Order.YIELD if ticket.seniority < first.seniority else Order.WITHDRAW

    return list(map(order, group))


def _compete(one: Ticket, other: Ticket) -> bool:
    assert one.territory is not None
    assert other.territory is not None
    return one.territory.overlaps(other.territory)


LINE = Line()
