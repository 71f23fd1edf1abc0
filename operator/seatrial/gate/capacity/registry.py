"""The registry in which GatedDatabaseClusters ("gates") see each other's use of capacity. No I/O.

Each reconcile publishes what its gate holds and waits for, and reads the other gates' entries. The
registry decides nothing. It is kept only in memory, because the first reconciles after a restart
fill it again.

A reconcile reads and publishes without yielding to the event loop. So two gates can never both take
the last of something that only the registry tracks, such as a storage quota.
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

Usage = Mapping[Hashable, Fraction]
"""Amounts of limited things: a node's attach slots, a static volume, free space or a host port."""


class Allocation(NamedTuple):
    """The capacity for one pod of a pool, on one node."""

    node: str
    pool: Pool
    uses: Usage = MappingProxyType({})


class Topic(Enum):
    """The groups of gates whose entries a gate can read, and be woken by."""

    HELD = auto()
    """Gates that cannot create their database yet, and whose placeholder pods hold capacity."""
    RESERVED = auto()
    """Gates that have reserved capacity for their database."""
    AWAITING_PODS = auto()
    """Gates that have created their database, whose pods are not all scheduled yet."""
    BEHIND = auto()
    """Gates that wait for capacity which other gates hold."""
    PREEMPTING = auto()
    """Gates that want to preempt other gates' placeholders, or are doing so."""
    QUOTA = auto()
    """Paired with a namespace: the gates that claim a part of its ResourceQuotas."""
    ADOPTED = auto()
    """Paired with a database's UID: the gate that is adopting that database."""


@dataclass
class GateEntry:
    """What one gate tells the others. It must not be changed once it has been published."""

    queue_order: tuple[float, str, str]
    """The gate's creation time, and then its namespace and name to break ties."""
    namespace: str
    held: Sequence[Allocation] = ()
    """The capacity that its placeholders hold while it is stuck. Other gates may preempt them."""
    reserved: Sequence[Allocation] = ()
    """The capacity that is reserved for its database. Other gates must leave it unused."""
    quota: Sequence[Pool] = ()
    """The pods and claims for which the gate claims quota in its namespace."""
    stuck: bool = False
    """Whether the gate is blocked, and not merely waiting for the scheduler's first attempt."""
    is_scaling_up: bool = False
    """Whether an autoscaler is adding nodes for the gate."""
    awaits_pods: bool = False
    """Whether its capacity has been freed for database pods that are not all scheduled yet."""
    is_behind: bool = False
    """Whether it waits for capacity or quota that other gates hold."""
    wants_lock: bool = False
    """Whether it asks for the lock that lets one gate at a time preempt others' placeholders."""
    has_lock: bool = False
    adopted: str | None = None
    """The UID of the database that it is adopting."""
    uid: str = ""

    def after_wait(self) -> "GateEntry":
        """The entry of a gate that no longer holds, reserves or asks for any capacity."""
        return GateEntry(self.queue_order, self.namespace, adopted=self.adopted, uid=self.uid)

    @property
    def topics(self) -> set[Hashable]:
        """The topics under which other gates find this entry."""
        topics = {
            Topic.HELD: self.held,
            Topic.RESERVED: self.reserved,
            Topic.AWAITING_PODS: self.awaits_pods,
            Topic.BEHIND: self.is_behind,
            Topic.PREEMPTING: self.wants_lock or self.has_lock,
            (Topic.QUOTA, self.namespace): self.quota,
            (Topic.ADOPTED, self.adopted): self.adopted,
        }
        return {topic for topic, concerned in topics.items() if concerned}


@dataclass(frozen=True)
class TopicKey:
    """A snapshot's key for the other gates' entries on a topic."""

    topic: Hashable


class CapacityRegistry:
    """The entries of all gates by topic, and the gates that wait for changes of each topic."""

    def __init__(self) -> None:
        self._entries: dict[str, GateEntry] = {}
        self._filed: defaultdict[Hashable, dict[str, GateEntry]] = defaultdict(dict)
        self._subscribers: defaultdict[Hashable, dict[str, Callable[[], None]]] = defaultdict(dict)

    def others(self, uid: str, topic: Hashable) -> list[GateEntry]:
        return [entry for other, entry in self._filed.get(topic, {}).items() if other != uid]

    def publish(self, uid: str, entry: GateEntry | None) -> None:
        """Replace or remove a gate's entry, and wake the gates that have read its topics."""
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
