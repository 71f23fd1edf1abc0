"""The input and the output of a GatedDatabaseCluster's ("gate's") `reconcile`. No I/O.

A reconcile reads everything through its `Snapshot`, and returns a `Decision`. If the snapshot lacks
something, the read raises `CacheMiss`. The controller then fetches it and calls `reconcile` again
from the start. The gate watches, and is woken by, exactly what its last complete reconcile read.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from seatrial.gate.capacity.pools import Amounts
from seatrial.gate.capacity.registry import Allocation, GateEntry, TopicKey
from seatrial.gate.resource import Gate
from seatrial.kube.client import Query
from seatrial.kube.index import KeysOf
from seatrial.kube.objects import name_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.gate import GateStatus

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Lookup(Protocol[T_co]):
    """A one-off read. Its result stays cached for as long as every reconcile requests it."""

    def __hash__(self) -> int: ...

    async def fetch(self, api: Any) -> T_co: ...


class Action(Protocol):
    """A write. The actions of one decision are independent, and run concurrently."""

    @property
    def key(self) -> Hashable:
        """Equal for actions that are repeats of each other, which then share a backoff."""

    async def run(self, api: Any) -> Json | None: ...


@dataclass(frozen=True)
class Watch:
    """A request for objects from a shared informer: all of them, or those under an index key."""

    source: Query | Resource
    """A Query is watched as the namespace's ServiceAccount, and a Resource as the operator."""
    index: KeysOf | None = None
    key: Hashable = None


@dataclass(frozen=True)
class WatchResult:
    """The objects that a Watch stands for."""

    objects: Sequence[Json] = ()
    """The objects, including the gate's own writes that the informer has not reported yet."""
    last_deleted: Json | None = None
    """For a watch of one name, the final state of the most recently deleted object."""


@dataclass(frozen=True)
class InformersSynced:
    """A check that the informers have seen every change up to a moment.

    Raises Unavailable if not.
    """

    moment: float
    only: Query | None = None


@dataclass(frozen=True)
class Attempt:
    """How often an action has run recently, and its last error."""

    count: int
    not_before: float
    """When its backoff ends."""
    error: Exception | None = None


@dataclass
class LocalState:
    """State that one reconcile passes to the next in memory.

    It only affects timing, so it is safe to lose in a restart.
    """

    started: float = 0
    """When this gate's control loop started."""
    short_since: float | None = None
    """Since when a ResourceQuota has been too small for the database."""
    quota_versions: Hashable = None
    """The ResourceQuotas' versions when the dry runs were last repeated."""
    avoiding: bool = False
    """Whether a placeholder pod had to leave an unsuitable node, so new ones avoid such nodes."""
    unreserved: frozenset[str] = frozenset()
    """The names of reservation and holder pods that were refused. The gate opens without them."""
    deleted_holder: str | None = None
    """The holder pod that is deleted to make the scheduler retry other gates' placeholders."""
    is_reserving: bool = False
    admitted: Sequence[Allocation] = ()
    """The capacity that the gate is reserving or has reserved, with pod sizes from the dry runs."""
    lock_requested_at: float | None = None
    """When the gate asked for the preemption lock: see `capacity.contention`."""
    lock_acquired_at: float | None = None
    """When the gate got that lock."""
    refused_since: float | None = None
    """Since when the scheduler has refused a placeholder although it may preempt."""
    failed_preemptions: int = 0
    next_preemption_at: float = 0
    most_capacity: Amounts = field(default_factory=dict)
    """The most capacity that this gate and its competitors have held together during this wait."""
    gone_since: float | None = None
    """During a teardown, since when the database and its companion objects have been gone."""

    def after_wait(self) -> "LocalState":
        """A copy with only the fields that still matter once the wait for capacity has ended."""
        return LocalState(
            started=self.started,
            quota_versions=self.quota_versions,
            deleted_holder=self.deleted_holder,
            admitted=self.admitted,
            gone_since=self.gone_since,
        )


class CacheMiss(Exception):
    """The snapshot does not have the requested value yet."""

    def __init__(self, wanted: Watch | InformersSynced | Lookup[Any]) -> None:
        self.wanted = wanted


@dataclass(frozen=True)
class Snapshot:
    """Everything that one reconcile can read."""

    gate: Gate
    status: GateStatus
    read: Callable[[Any], Any]
    """Returns the value for a Watch, Lookup, InformersSynced or TopicKey, or raises its error."""
    local_state: LocalState = field(default_factory=LocalState)
    outcomes: Mapping[Hashable, Json | Exception | None] = field(default_factory=dict)
    """The reply or error of each action of the previous decision, by the action's key."""
    attempts: Mapping[Hashable, Attempt] = field(default_factory=dict)

    def lookup(self, lookup: Lookup[T]) -> T:
        answer: T = self.read(lookup)
        return answer

    def watch(self, watch: Watch) -> WatchResult:
        seen: WatchResult = self.read(watch)
        return seen

    def objects(
        self, source: Query | Resource, index: KeysOf | None = None, key: Hashable = None
    ) -> Sequence[Json]:
        return self.watch(Watch(source, index, key)).objects

    def named(self, source: Query | Resource, name: str) -> Json | None:
        return next(iter(self.objects(source, by_name, name)), None)

    def others(self, topic: Hashable) -> Sequence[GateEntry]:
        """Other gates' entries in the capacity registry, on one topic."""
        entries: Sequence[GateEntry] = self.read(TopicKey(topic))
        return entries


@dataclass(frozen=True)
class Decision:
    """Everything that one reconcile wants to happen."""

    status: GateStatus
    """The new status. The controller stores it before it runs the actions."""
    actions: Sequence[Action] = ()
    requeue_at: float = math.inf
    entry: GateEntry | None = None
    """What the gate publishes to other gates in the capacity registry."""
    local_state: LocalState = field(default_factory=LocalState)
    is_blocked: bool = False
    """Whether an error blocks the gate. If so, all lookups are repeated after a backoff."""
    finished: bool = False
    """Whether the gate is being deleted and its finalizer can now be removed."""


def by_name(obj: Json) -> list[str]:
    return [name_of(obj)]
