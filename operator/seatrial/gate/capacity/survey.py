"""What a gate's placeholders have found, and which nodes they had better leave. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from seatrial.gate import queries
from seatrial.gate.capacity.autoscalers import Word, last_words
from seatrial.gate.capacity.board import Seat, Uses
from seatrial.gate.capacity.demand import excess
from seatrial.gate.capacity.nodes import CLOSED, admits, allocatable, has_ended, objection
from seatrial.gate.capacity.placeholders import Slot, avoided_by, node_of, refusal_of
from seatrial.gate.capacity.pools import Amounts, Pool
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.capacity.volumes import Unfit, Volumes
from seatrial.gate.capacity.words import lacking, sizes
from seatrial.gate.snapshot import Snapshot
from seatrial.kube.objects import created_at, dig, is_deleting, labels_of, name_of
from seatrial.kube.resources import NODES
from seatrial.model.base import Json
from seatrial.model.gate import NodeCountStatus, PoolStatus, Span
from seatrial.model.selector import matches
from seatrial.runtime.pods import why_waiting

_ON_PREEMPTION = re.compile("( no new claims to deallocate,)? preemption: .*")
_MOST_AVOIDED = 500


@dataclass(frozen=True)
class Placing:
    """How one placeholder stands."""

    slot: Slot
    pod: Json | None
    obstacle: str | None
    """None if it holds room, and empty if nobody has said yet why it does not."""
    must_leave: bool = False
    """Whether it has ended, or is on a node that it should avoid."""
    uses: Uses = field(default_factory=dict)


class _Flaw(NamedTuple):
    """Why a pod cannot use a node."""

    words: str
    is_avoided: bool
    """Whether its placeholder should go elsewhere."""


class Survey:
    def __init__(
        self, snapshot: Snapshot, storage: Storage, stage: Span, admitted: Sequence[Seat] = ()
    ) -> None:
        self.placings: list[Placing] = []
        self.creation_refusal: str | None = None
        self._snapshot, self._storage = snapshot, storage
        self._began = stage.started_at.timestamp()
        self._volumes = Volumes(storage)
        self._admitted = list(admitted)
        self._avoided: dict[int, dict[str, tuple[Json, str]]] = {}

    def take(self, slots: Sequence[Slot], pods: Mapping[str, Json]) -> None:
        self.placings = [self._placing(each, pods.get(each.name)) for each in slots]

    @property
    def seats(self) -> list[Seat]:
        """The room that the placeholders hold on usable nodes."""
        return self._seats([each for each in self._required if each.obstacle is None])

    @property
    def bound(self) -> list[Seat]:
        return self._seats(self.placings)

    @property
    def has_unusable(self) -> bool:
        return len(self.bound) > len(self.seats)

    @cached_property
    def refused(self) -> list[tuple[Pool, str]]:
        """The pool of each placeholder that the scheduler has refused, with its words."""
        return [(it.slot.pool, words) for it in self._required if (words := refusal_of(it.pod))]

    @property
    def can_never_fit(self) -> bool:
        """Whether a pod is larger than every node that there is for it."""
        pools = {id(pool): pool for pool, words in self.refused if lacking(words)}.values()
        return any(all(excess(it.requests, room) for room in self._rooms(it)) for it in pools)

    @property
    def promised_until(self) -> float:
        return max((each.promised_until for each in self._words(self._required)), default=0)

    def avoided(self, slot: Slot) -> list[Json]:
        """The nodes on which the scheduler would put the placeholder, but not the real pod."""
        return [node for node, _ in self._avoided_for(slot).values()]

    def pools(self) -> list[PoolStatus]:
        by_pool: dict[str, list[Placing]] = {}
        for each in self._required:
            by_pool.setdefault(each.slot.pool.name, []).append(each)
        return [self._pool_status(name, placings) for name, placings in by_pool.items()]

    def node_counts(self, pools: Sequence[Pool]) -> list[NodeCountStatus]:
        """A node counts if any of the pools can use it."""
        volumes, is_static = Volumes(self._storage), self._storage.is_static
        if self.placings:  # The placeholders prove the static volumes, which change all the time.
            pools = [replace(it, volumes=list(filterfalse(is_static, it.volumes))) for it in pools]

        def unfit(node: Json) -> str | None:
            each = (objection(node, [it]) or _words_of(volumes.needs(node, it)) for it in pools)
            reasons = list(each)
            return objection(node, pools) or (reasons[0] if reasons and all(reasons) else None)

        counts = []
        for wanted in self._snapshot.gate.spec.capacity.nodes:
            selector = wanted.selector.to_json()
            nodes = self._nodes(selector.get("matchLabels") or {})
            objections = Counter(unfit(it) for it in nodes if matches(selector, labels_of(it)))
            ready = objections.pop(None, 0)
            reason = ", ".join(f"{count} {why}" for why, count in objections.most_common())
            counts.append(
                NodeCountStatus(wanted=wanted.min_ready, ready=ready, reason=reason or None)
            )
        return counts

    @property
    def _required(self) -> list[Placing]:
        return [each for each in self.placings if not each.slot.optional]

    def _seats(self, placings: Sequence[Placing]) -> list[Seat]:
        return [Seat(node, it.slot.pool, it.uses) for it in placings if (node := node_of(it.pod))]

    def _placing(self, slot: Slot, pod: Json | None) -> Placing:
        if pod is None or is_deleting(pod):
            return Placing(slot, pod, "")
        if has_ended(pod):
            return Placing(slot, pod, dig(pod, "status", "message") or "", must_leave=True)
        if (name := node_of(pod)) is None:
            return Placing(slot, pod, _ON_PREEMPTION.sub("", why_waiting(pod) or ""))
        if (node := self._snapshot.named(NODES, name)) is None:
            return Placing(slot, pod, "")  # The scheduler may hear of a new node before we do.
        needs = self._needs(node, slot.pool)
        if flaw := self._flaw(node, slot.pool, needs):
            must_leave = flaw.is_avoided and not slot.in_place
            return Placing(slot, pod, f"the node {name} is {flaw.words}", must_leave)
        assert not isinstance(needs, Unfit)
        self._volumes.take(needs)
        return Placing(slot, pod, None, uses=needs)

    def _needs(self, node: Json, pool: Pool) -> Uses | Unfit:
        """A seat that is being reserved keeps its share, and is not woken by others' volumes."""
        for seat in self._admitted:
            if seat.node == name_of(node) and seat.pool == pool:
                self._admitted.remove(seat)
                return seat.uses
        return self._volumes.needs(node, pool)

    def _flaw(self, node: Json, pool: Pool, needs: Uses | Unfit) -> _Flaw | None:
        """On a node that came during this wait, what is missing may be about to come.

        Leaving such a node would also have the autoscaler add one after another.
        """
        is_old = created_at(node) <= self._began
        if words := objection(node, [pool]):
            return _Flaw(words, is_old or words in CLOSED)
        if isinstance(needs, Unfit):
            return _Flaw(needs.words, needs.is_filtered and (is_old or needs.is_full))
        return None

    def _avoided_for(self, slot: Slot) -> dict[str, tuple[Json, str]]:
        if id(pool := slot.pool) not in self._avoided:
            nodes = [] if slot.in_place else self._admitting(pool)
            flaws = ((it, self._flaw(it, pool, self._volumes.needs(it, pool))) for it in nodes)
            found = [(node, flaw.words) for node, flaw in flaws if flaw and flaw.is_avoided]
            self._avoided[id(pool)] = {name_of(it[0]): it for it in found[:_MOST_AVOIDED]}
        return self._avoided[id(pool)]

    def _pool_status(self, name: str, placings: Sequence[Placing]) -> PoolStatus:
        short = [each for each in placings if each.obstacle is not None]
        status = PoolStatus(name=name, wanted=len(placings), placed=len(placings) - len(short))
        if not short:
            return status
        reasons = Counter(each.obstacle for each in short if each.obstacle).most_common(1)
        status.reason = self.creation_refusal or (reasons[0][0] if reasons else None)
        if words := self._words(short):  # A refusal outranks a promise, since all need a node.
            status.autoscaler = min(words, key=lambda each: each.coming).message
        if first := next((each for each in short if refusal_of(each.pod)), None):
            pool, refusal = first.slot.pool, _ON_PREEMPTION.sub("", refusal_of(first.pod) or "")
            resources = [each for each in lacking(refusal) if each in pool.requests]
            if resources and (rooms := self._rooms(pool)):
                status.size = sizes(pool.requests, rooms, resources)
            status.avoided = next(self._why_avoided(first), None)
        return status

    def _why_avoided(self, placing: Placing) -> Iterator[str]:
        for name in sorted(avoided_by(placing.pod or {})):
            if found := self._avoided_for(placing.slot).get(name):
                yield f"the node {name} is {found[1]}"

    def _words(self, placings: Sequence[Placing]) -> list[Word]:
        pods = (each.pod for each in placings if each.pod and not each.slot.in_place)
        return last_words(self._snapshot, filter(refusal_of, pods))

    def _rooms(self, pool: Pool) -> list[Amounts]:
        return list(map(allocatable, self._admitting(pool)))

    def _admitting(self, pool: Pool) -> list[Json]:
        nodes = self._nodes(pool.placement.get("nodeSelector", {}))
        return [each for each in nodes if admits(each, pool)]

    def _nodes(self, labels: Mapping[str, str]) -> Sequence[Json]:
        """At least those that have the labels. Changes of other nodes then do not wake the gate."""
        if label := next(iter(labels.items()), None):
            return self._snapshot.objects(NODES, queries.by_label, label)
        return self._snapshot.objects(NODES)


def _words_of(needs: Uses | Unfit) -> str | None:
    return needs.words if isinstance(needs, Unfit) else None
