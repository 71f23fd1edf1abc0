"""Releases the capacity that a GatedDatabaseCluster ("gate") has reserved for its database.

The hand-over is the time from the database's creation until all its pods are scheduled. Meanwhile
each missing pod has a reservation pod, which keeps other gates off its capacity, and a holder pod,
which keeps autoscalers from removing its node (see `capacity.reservations`). This module deletes
them as the real pods arrive, or as soon as the gate can no longer use them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from seatrial.gate.capacity.demand import other_objects
from seatrial.gate.capacity.placeholders import node_of
from seatrial.gate.capacity.pools import Pool, pool_from_spec
from seatrial.gate.capacity.registry import Allocation, Topic
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.capacity.reservations import ReservationInfo, forecast_for, role_of
from seatrial.gate.judging.members import PoolMembers
from seatrial.gate.queries import FORECAST, HOLDER, RESERVATION
from seatrial.gate.reconcile import pods
from seatrial.gate.reconcile.database import pods_of
from seatrial.gate.reconcile.scope import Scope, deadline_after
from seatrial.kube.objects import created_at, is_deleting, name_of
from seatrial.kube.resources import NODES
from seatrial.model.base import Json
from seatrial.model.gate import GROWING, DatabaseRecord, GatePhase, Health

_FORECAST_SECONDS = 2
"""How long to wait before creating forecast pods, which tell Karpenter of pods still to come.

Pods that appear at once need none, and Karpenter takes 15 s to confirm a consolidation.
"""


class _Member(NamedTuple):
    """One of the database's pods, with the name of its pool."""

    pool: str
    pod: Json


def release(scope: Scope) -> None:
    """Delete the helper pods that the gate no longer needs, so that they keep no node running."""
    status, record = scope.status, scope.status.database
    is_freeing_capacity = (
        scope.waits_for_capacity and record is not None and record.admitted_generation
    )
    if not status.may_hold_room or (scope.waits_for_capacity and not is_freeing_capacity):
        return
    helper_pods = [each for each in pods.reserved(scope) if not is_deleting(each)]
    if is_freeing_capacity:
        scope.entry.reserved, scope.entry.awaits_pods = _allocations(scope, helper_pods), True
        return
    lasting = [each for each in helper_pods if role_of(each) != FORECAST]
    kept = _still_needed(scope, record, lasting) if record else []
    forecasts = _forecasts(scope, kept) if scope.entry.awaits_pods else []
    existing = pods.keep_reserved(scope, map(name_of, [*kept, *forecasts]))
    for each in forecasts:
        pods.ensure(scope, each, existing.get(name_of(each)))
    is_handing_over = record is not None and record.handed_over_at is not None
    # A hand-over that an older release started has its holders in the gate's own namespace.
    local = [
        it
        for it in pods.in_gate_namespace(scope)
        if not (is_handing_over and role_of(it) == HOLDER)
    ]
    is_clear = pods.delete(scope, [*local, *pods.placeholders(scope).values()])
    status.holds_room = bool(helper_pods or is_handing_over or not is_clear) or None


def _still_needed(scope: Scope, record: DatabaseRecord, helper_pods: Sequence[Json]) -> list[Json]:
    """Return the reservations and holders to keep, and end the hand-over if it is complete."""
    if not _expects_pods(scope):
        record.handed_over_at = None
        return []
    members = _members(scope)
    handed_over = (record.handed_over_at or scope.time).timestamp()
    started = min(map(created_at, helper_pods), default=handed_over)
    everyone = [_Member(each.pool.name, pod) for each in members for pod in each.pods or []]
    arrived = [it for it in everyone if node_of(it.pod) and created_at(it.pod) >= started]
    last_arrival = max((created_at(each.pod) for each in arrived), default=started)
    # The database's timeout applies too, because a pod that is replaced again and again would renew
    # spec.capacity.patience for ever.
    is_in_time = not scope.is_due(started + 1 + scope.spec.database.timeout)
    patience_ends = last_arrival + 1 + scope.spec.capacity.patience
    within_patience = is_in_time and not scope.is_due(patience_ends)
    if not is_in_time or _is_complete(scope, members, within_patience=within_patience):
        record.handed_over_at = None

    unused = _unused(helper_pods, arrived)
    is_rolling = len(arrived) < len(everyone) and any(
        ReservationInfo.of(it).replaces for it in unused
    )
    if record.handed_over_at and within_patience:
        scope.entry.awaits_pods = True
        # The database's operator creates its Services and Secrets before its first pod.
        objects = [] if everyone else other_objects([scope.gate.database.body])
        scope.entry.quota = [*_to_come(scope, members), *objects] if scope.quotas else ()
    elif not (
        within_patience and unused and (is_rolling or _is_on_another_gates_node(scope, arrived))
    ):
        # After spec.capacity.patience only holders stay, so that autoscalers keep the nodes.
        return _lasting_holders(scope, unused) if record.handed_over_at else []
    scope.entry.reserved = _allocations(scope, unused)
    return unused


def _expects_pods(scope: Scope) -> bool:
    """Whether the database exists, and has neither timed out nor begun to be torn down."""
    status = scope.status
    if scope.gate.deleting or status.stage(GatePhase.DELETING) or status.has_lost_database:
        return False
    creating = status.stage(GatePhase.CREATING)
    return status.has_database and creating is not None and not creating.failure


def _is_complete(scope: Scope, members: Sequence[PoolMembers], *, within_patience: bool) -> bool:
    """Whether all the database's pods are scheduled, or the database is ready without them."""
    known = [each for each in members if each.pods is not None]
    lacks_pods = any(each.bound < each.pool.count for each in known)
    if members and len(known) == len(members) and not lacks_pods:
        return True
    # After an edit the database may still show its old Ready status, so wait for the pods too.
    if scope.status.has_finished(GROWING) and lacks_pods and within_patience:
        return False
    return scope.database is not None and scope.database.reading.health is Health.READY


def _unused(helper_pods: Sequence[Json], arrived: Sequence[_Member]) -> list[Json]:
    """The reservations and scheduled holders whose database pods have not reached their nodes."""
    arrivals = Counter((each.pool, node_of(each.pod)) for each in arrived)

    def is_unused(info: ReservationInfo) -> bool:
        return info.ordinal >= arrivals[info.pool, info.node]

    effective = (each for each in helper_pods if role_of(each) == RESERVATION or node_of(each))
    return [each for each in effective if is_unused(ReservationInfo.of(each))]


def _forecasts(scope: Scope, kept: Sequence[Json]) -> list[Json]:
    """The forecast pods for reservations on Karpenter's nodes.

    There are never more than the pods still to be created, or Karpenter would add a node for one.
    """
    handed_over = scope.record.handed_over_at or scope.time
    if not scope.is_due(deadline_after(handed_over, _FORECAST_SECONDS)):
        return []
    forecasts = []
    reservations = [each for each in sorted(kept, key=name_of) if role_of(each) == RESERVATION]
    for pool in _to_come(scope, [each for each in _members(scope) if each.pods is not None]):
        of_pool = [each for each in reservations if ReservationInfo.of(each).pool == pool.name]
        for reservation in of_pool[: pool.count]:
            node = scope.snapshot.named(NODES, ReservationInfo.of(reservation).node)
            if node and (forecast := forecast_for(scope.gate, reservation, pool, node)):
                forecasts.append(forecast)
    return forecasts


def _lasting_holders(scope: Scope, unused: Sequence[Json]) -> list[Json]:
    """The holders to keep once the reservations have expired.

    If another gate is waiting, one holder is deleted too. Deleting a reservation alone does not
    make the scheduler retry that gate's placeholders.
    """
    holders = [each for each in unused if role_of(each) == HOLDER]
    if holders and len(holders) < len(unused) and scope.snapshot.others(Topic.BEHIND):
        scope.local_state.deleted_holder = min(map(name_of, holders))
    return [each for each in holders if name_of(each) != scope.local_state.deleted_holder]


def _is_on_another_gates_node(scope: Scope, arrived: Sequence[_Member]) -> bool:
    """Whether one of the database's pods was scheduled onto a node reserved by another gate.

    This gate then keeps its unused reservation, so that the other database's pod can use it.
    """
    if not scope.snapshot.others(Topic.AWAITING_PODS):
        return False
    theirs = {
        allocation.node
        for it in scope.snapshot.others(Topic.RESERVED)
        for allocation in it.reserved
    }
    return any(node_of(each.pod) in theirs for each in arrived)


def _members(scope: Scope) -> Sequence[PoolMembers]:
    """The database's pods, grouped by the pools that were reserved for, where labels allow that."""
    members = scope.database.members if scope.database else []
    stated = [pool_from_spec(each) for each in scope.spec.capacity.pools]
    if not members or not stated:
        return members
    if len(stated) == len(members) == 1:
        return [replace(members[0], pool=replace(members[0].pool, name=stated[0].name))]
    if all(each.labels for each in stated):
        return [PoolMembers(each, pods_of(scope, each)) for each in stated]
    return members


def _sized(scope: Scope, name: str) -> Pool | None:
    """The pool with the pod size from the dry runs, unless the operator has restarted since."""
    return next((it.pool for it in scope.local_state.admitted if it.pool.name == name), None)


def _allocations(scope: Scope, helper_pods: Sequence[Json]) -> list[Allocation]:
    """The allocations that the reservations stand for.

    After a restart only their sizes are known.
    """
    admitted = defaultdict(list)
    for allocation in scope.local_state.admitted:
        admitted[allocation.node, allocation.pool.name].append(allocation)
    allocations = []
    for pod in (each for each in helper_pods if role_of(each) == RESERVATION):
        info = ReservationInfo.of(pod)
        known = admitted[info.node, info.pool][info.ordinal :]
        allocations.append(known[0] if known else Allocation(info.node, size_of(pod)))
    return allocations


def _to_come(scope: Scope, members: Sequence[PoolMembers]) -> list[Pool]:
    """Each pool, with the count of its pods that have not been created yet."""
    counts = ((it.pool, it.pool.count - len(it.pods or [])) for it in members)
    return [replace(_sized(scope, pool.name) or pool, count=n) for pool, n in counts if n > 0]
