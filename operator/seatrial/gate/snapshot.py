"""What `reconcile` is given, and what it gives back. No I/O.

A reconcile reads whatever it needs from its snapshot. If the snapshot lacks something, the read
raises `Unanswered`; the controller then fetches it and calls `reconcile` again from the start. The
reads of the last complete reconcile are exactly what the gate watches and what wakes it.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from seatrial.gate.capacity.board import Entry, Posts, Seat
from seatrial.gate.capacity.pools import Amounts
from seatrial.gate.resource import Gate
from seatrial.kube.client import Query
from seatrial.kube.index import KeysOf
from seatrial.kube.objects import name_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.gate import GateStatus

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Question(Protocol[T_co]):
    """A read that is made once. Its answer is kept for as long as every reconcile asks for it."""

    def __hash__(self) -> int: ...

    async def answer(self, api: Any) -> T_co: ...


class Action(Protocol):
    """A write. The actions of one decision are independent, and run side by side."""

    @property
    def key(self) -> Hashable:
        """The same for actions that repeat each other."""

    async def run(self, api: Any) -> Json | None: ...


@dataclass(frozen=True)
class Watch:
    """Objects from a shared informer: all of them, or those that an index files under a key."""

    source: Query | Resource
    """A query is watched as the runner, and a whole kind as the operator."""
    index: KeysOf | None = None
    key: Hashable = None


@dataclass(frozen=True)
class Seen:
    objects: Sequence[Json] = ()
    """With the gate's own writes, even if the informer has yet to report them."""
    gone: Json | None = None
    """For a watch of one name, the last state of the object that was deleted last."""


@dataclass(frozen=True)
class CaughtUp:
    """Whether the gate's informers have every change up to a moment. Raises Unavailable if not."""

    moment: float
    only: Query | None = None


@dataclass(frozen=True)
class Attempt:
    """What has become of an action that was run lately."""

    count: int
    not_before: float
    """When it may be run again."""
    error: Exception | None = None


@dataclass
class Memory:
    """What one reconcile leaves for the next. It only paces the gate, so a restart may lose it."""

    started: float = 0
    short_since: float | None = None
    """Since when a quota has been too small."""
    quota_epoch: Hashable = None
    """The quotas' versions when the dry runs were last repeated."""
    avoiding: bool = False
    """Whether a placeholder has had to leave a node."""
    unreserved: frozenset[str] = frozenset()
    """The reservations and holders that it goes without."""
    spent_holder: str | None = None
    """The holder that is deleted once the reservations have run out of patience."""
    is_reserving: bool = False
    admitted: Sequence[Seat] = ()
    """The room that it is reserving or has opened on, with the pools as admission sized them."""
    bid_since: float | None = None
    turn_since: float | None = None
    refused_since: float | None = None
    failed_turns: int = 0
    next_bid: float = 0
    most_room: Amounts = field(default_factory=dict)
    """The most that it and its rivals have held together during this wait."""
    gone_since: float | None = None
    """Since when the database and its companions have been gone, in a teardown."""

    def after_wait(self) -> "Memory":
        """Only these fields outlast a wait for room."""
        return Memory(
            started=self.started,
            quota_epoch=self.quota_epoch,
            spent_holder=self.spent_holder,
            admitted=self.admitted,
            gone_since=self.gone_since,
        )


class Unanswered(Exception):
    """The snapshot does not have that yet."""

    def __init__(self, wanted: Watch | CaughtUp | Question[Any]) -> None:
        self.wanted = wanted


@dataclass(frozen=True)
class Snapshot:
    gate: Gate
    status: GateStatus
    read: Callable[[Any], Any]
    """Gives what a Watch, Question, CaughtUp or Posts stands for, or raises what it raised."""
    memory: Memory = field(default_factory=Memory)
    outcomes: Mapping[Hashable, Json | Exception | None] = field(default_factory=dict)
    """Of the last decision's actions, by their keys."""
    attempts: Mapping[Hashable, Attempt] = field(default_factory=dict)

    def ask(self, question: Question[T]) -> T:
        answer: T = self.read(question)
        return answer

    def seen(self, watch: Watch) -> Seen:
        seen: Seen = self.read(watch)
        return seen

    def objects(
        self, source: Query | Resource, index: KeysOf | None = None, key: Hashable = None
    ) -> Sequence[Json]:
        return self.seen(Watch(source, index, key)).objects

    def named(self, source: Query | Resource, name: str) -> Json | None:
        return next(iter(self.objects(source, by_name, name)), None)

    def others(self, topic: Hashable) -> Sequence[Entry]:
        """What other gates have posted on the board."""
        entries: Sequence[Entry] = self.read(Posts(topic))
        return entries


@dataclass(frozen=True)
class Decision:
    status: GateStatus
    """It is stored before the actions run."""
    actions: Sequence[Action] = ()
    requeue_at: float = math.inf
    entry: Entry | None = None
    """What other gates are to know of this one."""
    memory: Memory = field(default_factory=Memory)
    held_up: bool = False
    """Whether every question is to be asked again after a while."""
    finished: bool = False
    """Whether a gate that is being deleted may go."""


def by_name(obj: Json) -> list[str]:
    return [name_of(obj)]
