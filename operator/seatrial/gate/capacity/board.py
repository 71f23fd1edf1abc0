"""What gates know of each other. No I/O.

Each reconcile posts what its gate holds and waits for, and reads what the others have posted. The
board decides nothing. It is in memory, since a restarted operator's first reconciles fill it again.
A reconcile and its post happen in one turn of the event loop, so two gates never both take the last
of something that only the board accounts for, such as a storage quota.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from types import MappingProxyType
from typing import Any, NamedTuple

from seatrial.gate.capacity.pools import Pool

Uses = Mapping[Hashable, Fraction]
"""Amounts of limited things: a driver's slots on a node, a volume, some space or a host port."""


class Seat(NamedTuple):
    """Room for one pod of a pool, on a node."""

    node: str
    pool: Pool
    uses: Uses = MappingProxyType({})


class Topic(Enum):
    HELD = auto()
    """Gates that cannot open, and whose placeholders hold room."""
    RESERVED = auto()
    """Gates that have reserved room for their database."""
    LACKING = auto()
    """Gates that have opened, and whose pods have not all come."""
    BEHIND = auto()
    """Gates that wait for other gates' room."""
    TURN = auto()
    """Gates that want to take other waiting gates' room."""
    QUOTA = auto()
    """With a namespace: the gates that count on its quotas."""
    ADOPTED = auto()
    """With a UID: the gate that has adopted that database."""


@dataclass
class Entry:
    """It is not changed once it has been posted."""

    seniority: tuple[float, str, str]
    """When the gate was created. That has whole seconds, so its namespace and name break ties."""
    namespace: str
    held: Sequence[Seat] = ()
    reserved: Sequence[Seat] = ()
    quota: Sequence[Pool] = ()
    """The pods, with their claims, for which its namespace's quotas must leave room."""
    stuck: bool = False
    """Whether it waits for something other than the scheduler's first answer."""
    promised: bool = False
    """Whether an autoscaler is adding nodes for it."""
    lacks_pods: bool = False
    is_behind: bool = False
    bids: bool = False
    has_turn: bool = False
    adopted: str | None = None
    uid: str = ""

    def after_wait(self) -> "Entry":
        """The gate no longer holds, reserves or bids for anything."""
        return Entry(self.seniority, self.namespace, adopted=self.adopted, uid=self.uid)

    @property
    def topics(self) -> set[Hashable]:
        topics = {
            Topic.HELD: self.held,
            Topic.RESERVED: self.reserved,
            Topic.LACKING: self.lacks_pods,
            Topic.BEHIND: self.is_behind,
            Topic.TURN: self.bids or self.has_turn,
            (Topic.QUOTA, self.namespace): self.quota,
            (Topic.ADOPTED, self.adopted): self.adopted,
        }
        return {topic for topic, concerned in topics.items() if concerned}


@dataclass(frozen=True)
class Posts:
    """A snapshot's key for the other gates' entries on a topic."""

    topic: Hashable


class Board:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._filed: defaultdict[Hashable, dict[str, Entry]] = defaultdict(dict)
        self._subscribers: defaultdict[Hashable, dict[str, Callable[[], None]]] = defaultdict(dict)

    def others(self, uid: str, topic: Hashable) -> list[Entry]:
        return [entry for other, entry in self._filed.get(topic, {}).items() if other != uid]

    def post(self, uid: str, entry: Entry | None) -> None:
        before = self._entries.pop(uid, None)
        old, new = (each.topics if each else set() for each in (before, entry))
        if entry and new:
            self._entries[uid] = entry
        if entry == before:
            return
        for topic in old | new:
            if entry and topic in new:
                self._filed[topic][uid] = entry
            else:
                _discard(self._filed, topic, uid)
            for other, wake in self._subscribers.get(topic, {}).items():
                if other != uid:
                    wake()

    @contextmanager
    def subscribed(self, uid: str, topic: Hashable, wake: Callable[[], None]) -> Iterator[None]:
        self._subscribers[topic][uid] = wake
        try:
            yield
        finally:
            _discard(self._subscribers, topic, uid)


def _discard(by_topic: dict[Hashable, dict[str, Any]], topic: Hashable, uid: str) -> None:
    del by_topic[topic][uid]
    if not by_topic[topic]:
        del by_topic[topic]
