"""Assesses where the scheduler has put the placeholders of a GatedDatabaseCluster. No I/O.

A placeholder is an idle pod that is scheduled in advance in place of a database pod. It counts only
on a node that the real pod could use too: one that is Ready, is not being removed, and can attach
its volumes. This module also finds the nodes to avoid, and fills in status.capacity.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from seatrial.gate import queries
from seatrial.gate.capacity.autoscalers import AutoscalerEvent, latest_events
from seatrial.gate.capacity.demand import excess
from seatrial.gate.capacity.messages import insufficient_resources, size_comparison
from seatrial.gate.capacity.nodes import (
    PERMANENT_REASONS,
    allocatable,
    is_eligible,
    why_unusable,
)
from seatrial.gate.capacity.placeholders import DesiredPlaceholder, avoided_by, node_of, refusal_of
from seatrial.gate.capacity.pools import Amounts, Pool
from seatrial.gate.capacity.registry import Allocation, Usage
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.capacity.volumes import NodeUnsuitable, VolumeAllocator
from seatrial.gate.snapshot import Snapshot
from seatrial.kube.objects import created_at, dig, has_ended, is_deleting, labels_of, name_of
from seatrial.kube.resources import NODES
from seatrial.model.base import Json
from seatrial.model.gate import NodeCountStatus, PoolStatus, Span
from seatrial.model.selector import matches
from seatrial.runtime.pods import why_waiting

_ON_PREEMPTION = re.compile("( no new claims to deallocate,)? preemption: .*")
"""The end of the scheduler's message, which is about preemption and is not shown."""
_MOST_AVOIDED = 500
"""The most nodes that one placeholder's affinity excludes, to bound the pod's size."""


@dataclass(frozen=True)
class PlaceholderState:
    """The state of one placeholder."""

    desired: DesiredPlaceholder
    pod: Json | None
    obstacle: str | None
    """Why it holds no usable capacity. It is None if it does, and "" if no reason is known yet."""
    must_leave: bool = False
    """Whether it must be recreated, because it has exited or is on a node that it should avoid."""
    uses: Usage = field(default_factory=dict)


class _NodeProblem(NamedTuple):
    """Why a pod cannot use a node."""

    reason: str
    is_avoided: bool
    """Whether the placeholder should move to another node, instead of waiting for this one."""


class Assessment:
    """One reconcile's view of a gate's placeholders. Call `assess` first, and then read it.

    `stage` says when the wait began. `admitted` is the capacity that is already being reserved.
    """

    def __init__(
        self, snapshot: Snapshot, storage: Storage, stage: Span, admitted: Sequence[Allocation] = ()
    ) -> None:
        self.states: list[PlaceholderState] = []
        self.creation_refusal: str | None = None
        """The API server's error, if it refused to create a placeholder."""
        self._snapshot, self._storage = snapshot, storage
        self._began = stage.started_at.timestamp()
        self._volumes = VolumeAllocator(storage)
        self._admitted = list(admitted)
        self._avoided: dict[int, dict[str, tuple[Json, str]]] = {}

    def assess(self, desired_pods: Sequence[DesiredPlaceholder], pods: Mapping[str, Json]) -> None:
        """Match the desired placeholders with the pods that exist, and assess each."""
        self.states = [self._state_of(each, pods.get(each.name)) for each in desired_pods]

    @property
    def allocations(self) -> list[Allocation]:
        """The capacity that the required placeholders hold on usable nodes."""
        return self._allocations([each for each in self._required if each.obstacle is None])

    @property
    def bound(self) -> list[Allocation]:
        """The capacity that all scheduled placeholders hold, whether it is usable or not."""
        return self._allocations(self.states)

    @property
    def has_unusable(self) -> bool:
        return len(self.bound) > len(self.allocations)

    @cached_property
    def refused(self) -> list[tuple[Pool, str]]:
        """The pool of each Unschedulable placeholder, with the scheduler's message."""
        return [(it.desired.pool, why) for it in self._required if (why := refusal_of(it.pod))]

    @property
    def can_never_fit(self) -> bool:
        """Whether a pod is larger than every node that is eligible for it."""
        pools = {
            id(pool): pool for pool, why in self.refused if insufficient_resources(why)
        }.values()
        return any(all(excess(it.requests, size) for size in self._node_sizes(it)) for it in pools)

    @property
    def scale_up_deadline(self) -> float:
        return max(
            (each.scale_up_deadline for each in self._autoscaler_events(self._required)), default=0
        )

    def avoided(self, desired: DesiredPlaceholder) -> list[Json]:
        """The nodes where the scheduler would put the placeholder, but not the real pod."""
        return [node for node, _ in self._avoided_for(desired).values()]

    def pools(self) -> list[PoolStatus]:
        by_pool: dict[str, list[PlaceholderState]] = {}
        for each in self._required:
            by_pool.setdefault(each.desired.pool.name, []).append(each)
        return [self._pool_status(name, states) for name, states in by_pool.items()]

    def node_counts(self, pools: Sequence[Pool]) -> list[NodeCountStatus]:
        """Count nodes for spec.capacity.nodes. A node counts if any of the pools can use it."""
        volumes, is_static = VolumeAllocator(self._storage), self._storage.is_static
        # Static volumes change often, and are already checked for each placeholder.
        if self.states:
            pools = [replace(it, volumes=list(filterfalse(is_static, it.volumes))) for it in pools]

        def why_unsuitable(node: Json) -> str | None:
            each = (why_unusable(node, [it]) or _reason_of(volumes.needs(node, it)) for it in pools)
            reasons = list(each)
            return why_unusable(node, pools) or (reasons[0] if reasons and all(reasons) else None)

        counts = []
        for wanted in self._snapshot.gate.spec.capacity.nodes:
            selector = wanted.selector.to_json()
            nodes = self._nodes(selector.get("matchLabels") or {})
            reasons_against = Counter(
                why_unsuitable(it) for it in nodes if matches(selector, labels_of(it))
            )
            ready = reasons_against.pop(None, 0)
            reason = ", ".join(f"{count} {why}" for why, count in reasons_against.most_common())
            counts.append(
                NodeCountStatus(wanted=wanted.min_ready, ready=ready, reason=reason or None)
            )
        return counts

    @property
    def _required(self) -> list[PlaceholderState]:
        return [each for each in self.states if not each.desired.optional]

    def _allocations(self, states: Sequence[PlaceholderState]) -> list[Allocation]:
        return [
            Allocation(node, it.desired.pool, it.uses) for it in states if (node := node_of(it.pod))
        ]

    def _state_of(self, desired: DesiredPlaceholder, pod: Json | None) -> PlaceholderState:
        if pod is None or is_deleting(pod):
            return PlaceholderState(desired, pod, "")
        if has_ended(pod):
            return PlaceholderState(
                desired, pod, dig(pod, "status", "message") or "", must_leave=True
            )
        if (name := node_of(pod)) is None:
            return PlaceholderState(desired, pod, _ON_PREEMPTION.sub("", why_waiting(pod) or ""))
        if (node := self._snapshot.named(NODES, name)) is None:
            # The scheduler may see a new node before our informer does.
            return PlaceholderState(desired, pod, "")
        needs = self._needs(node, desired.pool)
        if problem := self._problem(node, desired.pool, needs):
            must_leave = problem.is_avoided and not desired.in_place
            return PlaceholderState(
                desired, pod, f"the node {name} is {problem.reason}", must_leave
            )
        assert not isinstance(needs, NodeUnsuitable)
        self._volumes.allocate(needs)
        return PlaceholderState(desired, pod, None, uses=needs)

    def _needs(self, node: Json, pool: Pool) -> Usage | NodeUnsuitable:
        """The volume and port usage of a pod on the node.

        An allocation that is already being reserved keeps its usage. That way, changes to other
        databases' volumes neither wake the gate nor undo the reservation.
        """
        for allocation in self._admitted:
            if allocation.node == name_of(node) and allocation.pool == pool:
                self._admitted.remove(allocation)
                return allocation.uses
        return self._volumes.needs(node, pool)

    def _problem(
        self, node: Json, pool: Pool, needs: Usage | NodeUnsuitable
    ) -> _NodeProblem | None:
        """Why the pod cannot use the node, if it cannot.

        A placeholder stays on a node that was added during this wait, because the node may still be
        starting. Leaving it would also make the autoscaler add one node after another.
        """
        is_old = created_at(node) <= self._began
        if why := why_unusable(node, [pool]):
            return _NodeProblem(why, is_old or why in PERMANENT_REASONS)
        if isinstance(needs, NodeUnsuitable):
            return _NodeProblem(needs.reason, needs.is_filtered and (is_old or needs.is_full))
        return None

    def _avoided_for(self, desired: DesiredPlaceholder) -> dict[str, tuple[Json, str]]:
        """By name, each node that the placeholder should avoid, with the reason."""
        if id(pool := desired.pool) not in self._avoided:
            nodes = [] if desired.in_place else self._eligible_nodes(pool)
            problems = (
                (it, self._problem(it, pool, self._volumes.needs(it, pool))) for it in nodes
            )
            found = [
                (node, problem.reason)
                for node, problem in problems
                if problem and problem.is_avoided
            ]
            self._avoided[id(pool)] = {name_of(it[0]): it for it in found[:_MOST_AVOIDED]}
        return self._avoided[id(pool)]

    def _pool_status(self, name: str, states: Sequence[PlaceholderState]) -> PoolStatus:
        """Count a pool's usable placeholders, and explain what holds back the others."""
        short = [each for each in states if each.obstacle is not None]
        status = PoolStatus(name=name, wanted=len(states), placed=len(states) - len(short))
        if not short:
            return status
        reasons = Counter(each.obstacle for each in short if each.obstacle).most_common(1)
        status.reason = self.creation_refusal or (reasons[0][0] if reasons else None)
        # Every placeholder needs a node, so show a refusal to scale up first.
        if events := self._autoscaler_events(short):
            status.autoscaler = min(events, key=lambda each: each.is_scale_up).message
        if first := next((each for each in short if refusal_of(each.pod)), None):
            pool, refusal = first.desired.pool, _ON_PREEMPTION.sub("", refusal_of(first.pod) or "")
            resources = [each for each in insufficient_resources(refusal) if each in pool.requests]
            if resources and (node_sizes := self._node_sizes(pool)):
                status.size = size_comparison(pool.requests, node_sizes, resources)
            status.avoided = next(self._why_avoided(first), None)
        return status

    def _why_avoided(self, state: PlaceholderState) -> Iterator[str]:
        for name in sorted(avoided_by(state.pod or {})):
            if found := self._avoided_for(state.desired).get(name):
                yield f"the node {name} is {found[1]}"

    def _autoscaler_events(self, states: Sequence[PlaceholderState]) -> list[AutoscalerEvent]:
        pods = (each.pod for each in states if each.pod and not each.desired.in_place)
        return latest_events(self._snapshot, filter(refusal_of, pods))

    def _node_sizes(self, pool: Pool) -> list[Amounts]:
        return list(map(allocatable, self._eligible_nodes(pool)))

    def _eligible_nodes(self, pool: Pool) -> list[Json]:
        nodes = self._nodes(pool.placement.get("nodeSelector", {}))
        return [each for each in nodes if is_eligible(each, pool)]

    def _nodes(self, labels: Mapping[str, str]) -> Sequence[Json]:
        """The nodes that have the first of the labels, so that others do not wake the gate."""
        if label := next(iter(labels.items()), None):
            return self._snapshot.objects(NODES, queries.by_label, label)
        return self._snapshot.objects(NODES)


def _reason_of(needs: Usage | NodeUnsuitable) -> str | None:
    return needs.reason if isinstance(needs, NodeUnsuitable) else None
