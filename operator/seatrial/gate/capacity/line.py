"""The line in which gates wait for room: who is in it, who is expected, and who competes. No I/O.

Nothing here is stored, since a restart only costs a round.
"""

import asyncio
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from seatrial.gate.capacity.rivals import Order, Place, Rivals, Seniority, State
from seatrial.gate.capacity.territory import Territory

_ARRIVAL_SECONDS = 5


@dataclass(eq=False, kw_only=True)
class Ticket(Place):
    """A gate's place in the line, for one pass."""

    line: "Line"

    @property
    def rivals(self) -> int:
        group = self.line.group_of(self)
        return len(group.places) - 1 if group else 0

    @property
    def stands_back(self) -> bool:
        return self.order in (Order.WITHDRAW, Order.YIELD)

    @contextmanager
    def issued(self, *, expected: bool, has_pods: bool) -> Iterator[None]:
        """An expected gate is waited for, briefly, so that dry runs do not decide the order."""
        self.report(in_the_way=has_pods)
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
        state = state or self.state
        in_the_way = self.in_the_way if in_the_way is None else in_the_way
        if (group := self.line.group_of(self)) is None:
            self.state, self.in_the_way = state, in_the_way
        elif (state, in_the_way) != (self.state, self.in_the_way):
            group.update(self, state, in_the_way=in_the_way)
            self.line.direct(group)

    def wake_rivals(self) -> None:
        for each in group.places if (group := self.line.group_of(self)) else ():
            each.wake()

    def start_round(self) -> None:
        """Room has come, so every refusal is out of date."""
        if group := self.line.group_of(self):
            group.forget_refusals()
            self.line.direct(group)


class Line:
    def __init__(self) -> None:
        self._groups: list[Rivals] = []
        self._group_of: dict[Place, Rivals] = {}
        self._expected: dict[Place, Seniority] = {}
        self._expected_ages: list[Seniority] = []
        """Oldest first."""

    def expect(self, place: Place, *, first: bool) -> None:
        self.arrive(place)
        self._expected[place] = age = (0, "", "") if first else place.seniority
        insort(self._expected_ages, age)
        if age == self._expected_ages[0]:
            self.direct(*self._groups)

    def arrive(self, place: Place) -> None:
        if age := self._expected.pop(place, None):
            was_oldest = age == self._expected_ages[0]
            self._expected_ages.remove(age)
            if was_oldest:
                self.direct(*self._groups)

    def add(self, place: Place) -> None:
        self.direct(self._merge(place))

    def remove(self, place: Place) -> None:
        if (group := self._group_of.pop(place, None)) is None:
            return
        group.remove(place)
        parts = [group]
        if place.territory not in group.territories:  # it may have been all that they had in common
            self._groups.remove(group)
            for each in group.places:
                self._merge(each)
            parts = list(dict.fromkeys(self._group_of[each] for each in group.places))
        place.territory, place.state, place.order, place.ahead = None, State.UNTRIED, Order.WAIT, 0
        self.direct(*parts)

    def group_of(self, place: Place) -> Rivals | None:
        return self._group_of.get(place)

    def direct(self, *groups: Rivals) -> None:
        for group in groups:
            group.direct(next(iter(self._expected_ages), None))

    def _merge(self, place: Place) -> Rivals:
        """Make one group of it and all that it competes with."""
        assert place.territory is not None
        met = [each for each in self._groups if each.compete_for(place.territory)]
        merged, *others = met or [Rivals()]
        if not met:
            self._groups.append(merged)
        for other in others:
            self._groups.remove(other)
        for each in (place, *(each for other in others for each in other.places)):
            merged.add(each)
            self._group_of[each] = merged
        return merged


LINE = Line()
