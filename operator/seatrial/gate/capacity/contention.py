"""Breaks the deadlock in which several waiting gates each hold a part of the capacity. No I/O.

A GatedDatabaseCluster ("gate") creates its database only when all its placeholder pods are
scheduled, and only the scheduler knows whether they fit. So a gate that might fit in the capacity
of other waiting gates asks for the cluster-wide preemption lock. The oldest such gate gets it, and
recreates its placeholders at a higher priority, so that they preempt the others. If the scheduler
still refuses one, the gate releases the lock and backs off.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from seatrial.gate.capacity.demand import excess
from seatrial.gate.capacity.nodes import allocatable, is_eligible
from seatrial.gate.capacity.pools import Amounts, Pool, largest, total
from seatrial.gate.capacity.registry import Allocation, GateEntry, Topic
from seatrial.gate.snapshot import LocalState, Snapshot
from seatrial.kube.resources import NODES

# Wait this long before taking the lock, so that an older gate that saw the same change can ask for
# it too.
_LOCK_DELAY_SECONDS = 0.5
_REFUSAL_SECONDS = 2
"""How long a preempting placeholder may be Unschedulable before the gate releases the lock."""
# The longest that a gate holds the lock. The scheduler may be down, or preempted pods slow to exit.
_LOCK_SECONDS = 30
_FIRST_BACKOFF_SECONDS, _LAST_BACKOFF_SECONDS = 4, 960


@dataclass(frozen=True)
class Contention:
    """How much of the capacity or quota that a gate lacks is held by other gates."""

    ahead: int = 0
    """How many gates it waits for. It is zero if the gate would not fit even without them."""
    may_preempt: bool = False
    """Whether other waiting gates might hold enough, and no autoscaler is adding nodes for them."""
    capacity_held: Amounts = field(default_factory=dict, compare=False)
    """The resources that those gates and this one hold together."""


def contention_for(
    snapshot: Snapshot, lacking: Sequence[Pool], own: Sequence[Allocation]
) -> Contention:
    """Compare what the gate lacks with what other gates hold.

    `lacking` has the pool of each Unschedulable placeholder. `own` is what the gate holds already.
    """
    pools = list({id(each): each for each in lacking}.values())

    def is_usable(allocation: Allocation) -> bool:
        node = snapshot.named(NODES, allocation.node)
        return node is not None and any(is_eligible(node, each) for each in pools)

    waiting = [it for it in snapshot.others(Topic.HELD) if any(map(is_usable, it.held))]
    reserving = [it for it in snapshot.others(Topic.RESERVED) if any(map(is_usable, it.reserved))]
    held = [it for each in waiting for it in each.held]
    reserved = [it for each in reserving for it in each.reserved]

    def might_fit(allocations: Sequence[Allocation]) -> bool:
        return all(
            _most_pods_that_fit(snapshot, pool, allocations, own)
            >= sum(each is pool for each in lacking)
            for pool in pools
        )

    in_held = might_fit(held)
    is_scaling_up = any(each.is_scaling_up for each in waiting)
    # A failed preemption has shown that the waiting gates' capacity alone is not enough.
    is_behind_waiting = in_held and not snapshot.local_state.failed_preemptions
    is_behind = is_behind_waiting or (reserving and might_fit(held + reserved))
    ahead = len(waiting) + len(reserving) if is_behind else 0
    capacity_held = total(it.pool.requests for it in (*filter(is_usable, held), *own))
    return Contention(ahead, in_held and not is_scaling_up, capacity_held)


def note_capacity(state: LocalState, capacity_held: Amounts) -> None:
    """Reset the backoff if the gates now hold more than they did when a preemption failed."""
    if state.lock_acquired_at is None and excess(capacity_held, state.most_capacity):
        state.most_capacity = largest([capacity_held, state.most_capacity])
        state.failed_preemptions, state.next_preemption_at = 0, 0


def contend_for_lock(
    snapshot: Snapshot,
    state: LocalState,
    entry: GateEntry,
    now: float,
    *,
    wants_lock: bool,
    is_refused: bool,
) -> float:
    """Ask for the preemption lock, take it or release it, by updating `state` and `entry`.

    Returns the time at which to reconcile again.
    """
    if state.lock_acquired_at is not None:
        state.refused_since = (state.refused_since or now) if is_refused else None
        end = state.lock_acquired_at + _LOCK_SECONDS
        if state.refused_since:
            end = min(end, state.refused_since + _REFUSAL_SECONDS)
        if now < end:
            entry.has_lock = True
            return end
        pause = min(_FIRST_BACKOFF_SECONDS * 2**state.failed_preemptions, _LAST_BACKOFF_SECONDS)
        state.failed_preemptions = min(state.failed_preemptions + 1, 16)
        state.next_preemption_at = now + pause
        state.lock_acquired_at = state.refused_since = None
        return now
    if not wants_lock or now < state.next_preemption_at:
        state.lock_requested_at = None
        return state.next_preemption_at if wants_lock else math.inf
    entry.wants_lock, state.lock_requested_at = True, state.lock_requested_at or now
    if now < state.lock_requested_at + _LOCK_DELAY_SECONDS:
        return state.lock_requested_at + _LOCK_DELAY_SECONDS
    if any(
        it.has_lock or it.queue_order < entry.queue_order
        for it in snapshot.others(Topic.PREEMPTING)
    ):
        return math.inf
    entry.has_lock, state.lock_acquired_at, state.lock_requested_at = True, now, None
    return now


def _most_pods_that_fit(
    snapshot: Snapshot, pool: Pool, freed: Iterable[Allocation], own: Iterable[Allocation]
) -> int:
    """An upper bound on how many of the pool's pods would fit if `freed` were released.

    It rounds up on each node, because the node may also have some unused capacity.
    """
    fitting, mine = 0, _by_node(own)
    for name, sizes in _by_node(freed).items():
        node = snapshot.named(NODES, name)
        if node is None or not is_eligible(node, pool):
            continue
        gain, whole, taken = total(sizes), allocatable(node), total(mine[name])
        needs = [(each, amount) for each, amount in pool.requests.items() if amount]
        gained = (math.ceil(gain.get(each, 0) / amount) for each, amount in needs)
        left = ((whole.get(each, 0) - taken.get(each, 0)) // amount for each, amount in needs)
        # Each deleted pod also frees a pod slot and its host ports, which may be all that is
        # missing.
        fitting += max(0, min([max([len(sizes), *gained]), *left]))
    return fitting


def _by_node(allocations: Iterable[Allocation]) -> defaultdict[str, list[Amounts]]:
    sizes = defaultdict(list)
    for allocation in allocations:
        sizes[allocation.node].append(allocation.pool.requests)
    return sizes
