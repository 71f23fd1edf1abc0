"""The orders for gates that compete for the same room. No I/O.

Only the scheduler knows whether a database fits, and it answers fairly only while no rival's
placeholders are in the way. So rivals go through a round: all withdraw, and each tries alone,
oldest first. One that fits keeps the turn until its pods have come. When all the rest have been
refused, they stand together: their pending placeholders show an autoscaler the whole demand, and
the first of them to get a node starts the next round. A line at rest sends no requests.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter

from seatrial.gate.capacity.territory import Territory
from seatrial.model.gate import MAX_AHEAD

Seniority = tuple[float, str, str]
"""When the gate was created. That has whole seconds, so its namespace and name break ties."""

_by_age = attrgetter("seniority")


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


@dataclass(eq=False, kw_only=True)
class Place:
    """What a gate has reported, and what it is told."""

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
    wake: Callable[[], None] = field(default=lambda: None)
    """Called when `order` changes."""
    moved: Callable[[], None] = field(default=lambda: None)
    """Called when only `ahead` does."""


class Rivals:
    """Gates that compete, directly or through others.

    A change costs as much as the orders that it changes, however many gates there are.
    """

    def __init__(self) -> None:
        self.places: list[Place] = []
        """Oldest first, like the lists in `_by_state`."""
        self.territories: Counter[Territory | None] = Counter()
        self._by_state: dict[State, list[Place]] = {state: [] for state in State}
        self._in_the_way: set[Place] = set()
        self._turn: Place | None = None
        self._front: set[Place] = set()
        """Like `_turn`, as of the last `direct`. Only these are told how many are ahead."""
        self._changed: list[Place] = []

    def compete_for(self, territory: Territory) -> bool:
        return any(each and each.overlaps(territory) for each in self.territories)

    def add(self, place: Place) -> None:
        insort(self.places, place, key=_by_age)
        self.territories[place.territory] += 1
        self._file(place)

    def remove(self, place: Place) -> None:
        self.places.remove(place)
        self._front.discard(place)
        self.territories[place.territory] -= 1
        if not self.territories[place.territory]:
            del self.territories[place.territory]
        self._unfile(place)

    def update(self, place: Place, state: State, *, in_the_way: bool) -> None:
        self._unfile(place)
        place.state, place.in_the_way = state, in_the_way
        self._file(place)

    def forget_refusals(self) -> None:
        for place in list(self._by_state[State.REFUSED]):
            self.update(place, State.UNTRIED, in_the_way=place.in_the_way)

    def direct(self, expected: Seniority | None) -> None:
        """Give the orders that the changes call for. `expected` is the oldest gate yet to come."""
        candidates = self._by_state[State.HANDING_OVER] or self._by_state[State.UNTRIED]
        before, self._turn = self._turn, next(iter(candidates), None)
        front = {place: index for index, place in enumerate(self.places[:MAX_AHEAD])}
        behind = self._front.difference(front)
        for place in (*front, *behind, *self._changed, *self._between(before, self._turn)):
            self._tell(place, front.get(place, MAX_AHEAD), expected)
        self._front, self._changed = set(front), []

    def _between(self, before: Place | None, after: Place | None) -> list[Place]:
        """Those whose orders may change as the turn passes."""
        if before is None or after is None:
            return [] if before is after else self.places
        older, younger = sorted([before.seniority, after.seniority])
        start = bisect_left(self.places, older, key=_by_age)
        return self.places[start : bisect_right(self.places, younger, key=_by_age)]

    def _tell(self, place: Place, ahead: int, expected: Seniority | None) -> None:
        order = self._order(place, expected)
        was_ahead, place.ahead = place.ahead, ahead
        if order is not place.order:
            place.order, place.orders = order, place.orders + 1
            place.wake()
        elif ahead != was_ahead:
            place.moved()

    def _order(self, place: Place, expected: Seniority | None) -> Order:
        if self._turn is None:
            return Order.STAND
        if place.state is State.HANDING_OVER:
            return Order.TRY
        if place is not self._turn:
            return Order.YIELD if place.seniority < self._turn.seniority else Order.WITHDRAW
        is_clear = self._in_the_way <= {place}
        is_due = expected is None or place.seniority < expected
        return Order.TRY if is_clear and is_due else Order.WAIT

    def _file(self, place: Place) -> None:
        insort(self._by_state[place.state], place, key=_by_age)
        if place.in_the_way:
            self._in_the_way.add(place)
        self._changed.append(place)

    def _unfile(self, place: Place) -> None:
        self._by_state[place.state].remove(place)
        self._in_the_way.discard(place)
