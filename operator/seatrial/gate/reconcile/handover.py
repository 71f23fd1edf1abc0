"""Releasing a gate's room: as its database's pods take it, or as soon as the gate cannot use it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from seatrial.gate.capacity.board import Seat, Topic
from seatrial.gate.capacity.demand import other_objects
from seatrial.gate.capacity.placeholders import node_of
from seatrial.gate.capacity.pools import Pool, stated_pool
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.capacity.reservations import Hold, forecast_for, role_of
from seatrial.gate.judging.members import Members
from seatrial.gate.queries import FORECAST, HOLDER, RESERVATION
from seatrial.gate.reconcile import pods
from seatrial.gate.reconcile.database import pods_of
from seatrial.gate.reconcile.scope import Scope, deadline_after
from seatrial.kube.objects import created_at, is_deleting, name_of
from seatrial.kube.resources import NODES
from seatrial.model.base import Json
from seatrial.model.gate import GROWING, DatabaseRecord, GatePhase, Health

_FORECAST_SECONDS = 2
"""Pods that come at once need none. Karpenter checks a consolidation again after 15 s."""


class _Member(NamedTuple):
    """One of the database's pods, with the name of its pool."""

    pool: str
    pod: Json


def release(scope: Scope) -> None:
    """Delete the pods that the gate no longer needs, so that no node is paid for in vain."""
    status, record = scope.status, scope.status.database
    is_opening = scope.waits_for_room and record is not None and record.admitted_generation
    if not status.may_hold_room or (scope.waits_for_room and not is_opening):
        return
    holds = [each for each in pods.reserved(scope) if not is_deleting(each)]
    if is_opening:
        scope.entry.reserved, scope.entry.lacks_pods = _seats(scope, holds), True
        return
    lasting = [each for each in holds if role_of(each) != FORECAST]
    kept = _still_needed(scope, record, lasting) if record else []
    forecasts = _forecasts(scope, kept) if scope.entry.lacks_pods else []
    existing = pods.keep_reserved(scope, map(name_of, [*kept, *forecasts]))
    for each in forecasts:
        pods.bring_about(scope, each, existing.get(name_of(each)))
    is_handing_over = record is not None and record.handed_over_at is not None
    # A hand-over that an earlier release began has its holders in the gate's own namespace.
    local = [it for it in pods.at_home(scope) if not (is_handing_over and role_of(it) == HOLDER)]
    is_clear = pods.delete(scope, [*local, *pods.placeholders(scope).values()])
    status.holds_room = bool(holds or is_handing_over or not is_clear) or None


def _still_needed(scope: Scope, record: DatabaseRecord, holds: Sequence[Json]) -> list[Json]:
    """End the hand-over if that is due. Gives the reservations and holders that stay."""
    if not _expects_pods(scope):
        record.handed_over_at = None
        return []
    members = _members(scope)
    handed_over = (record.handed_over_at or scope.time).timestamp()
    started = min(map(created_at, holds), default=handed_over)
    everyone = [_Member(each.pool.name, pod) for each in members for pod in each.pods or []]
    arrived = [it for it in everyone if node_of(it.pod) and created_at(it.pod) >= started]
    last_arrival = max((created_at(each.pod) for each in arrived), default=started)
    # The database's timeout bounds it too, since a pod that keeps being replaced keeps coming.
    is_in_time = not scope.is_due(started + 1 + scope.spec.database.timeout)
    is_patient = is_in_time and not scope.is_due(last_arrival + 1 + scope.spec.capacity.patience)
    if not is_in_time or _is_complete(scope, members, is_patient=is_patient):
        record.handed_over_at = None

    unused = _unused(holds, arrived)
    is_rolling = len(arrived) < len(everyone) and any(Hold.of(it).replaces for it in unused)
    if record.handed_over_at and is_patient:
        scope.entry.lacks_pods = True
        # An operator makes its Services and Secrets before its first pod.
        objects = [] if everyone else other_objects([scope.gate.database.body])
        scope.entry.quota = [*_to_come(scope, members), *objects] if scope.quotas else ()
    elif not (is_patient and unused and (is_rolling or _has_strayed(scope, arrived))):
        # Past its patience the gate still keeps autoscalers from removing the nodes.
        return _lasting_holders(scope, unused) if record.handed_over_at else []
    scope.entry.reserved = _seats(scope, unused)
    return unused


def _expects_pods(scope: Scope) -> bool:
    """Whether the database exists, and has neither timed out nor begun to be torn down."""
    status = scope.status
    if scope.gate.deleting or status.stage(GatePhase.DELETING) or status.has_lost_database:
        return False
    creating = status.stage(GatePhase.CREATING)
    return status.has_database and creating is not None and not creating.failure


def _is_complete(scope: Scope, members: Sequence[Members], *, is_patient: bool) -> bool:
    """Whether all the database's pods have nodes, or it is ready without them."""
    known = [each for each in members if each.pods is not None]
    lacks_pods = any(each.bound < each.pool.count for each in known)
    if members and len(known) == len(members) and not lacks_pods:
        return True
    # After an edit the old status may say Ready, so there the gate waits for the pods too.
    if scope.status.has_finished(GROWING) and lacks_pods and is_patient:
        return False
    return scope.database is not None and scope.database.reading.health is Health.READY


def _unused(holds: Sequence[Json], arrived: Sequence[_Member]) -> list[Json]:
    """The reservations, and the holders that are bound, whose pods have yet to come."""
    arrivals = Counter((each.pool, node_of(each.pod)) for each in arrived)

    def is_unused(hold: Hold) -> bool:
        return hold.ordinal >= arrivals[hold.pool, hold.node]

    effective = (each for each in holds if role_of(each) == RESERVATION or node_of(each))
    return [each for each in effective if is_unused(Hold.of(each))]


def _forecasts(scope: Scope, kept: Sequence[Json]) -> list[Json]:
    """Never more than there are pods yet to be created, or Karpenter would add a node for one."""
    handed_over = scope.record.handed_over_at or scope.time
    if not scope.is_due(deadline_after(handed_over, _FORECAST_SECONDS)):
        return []
    forecasts = []
    reservations = [each for each in sorted(kept, key=name_of) if role_of(each) == RESERVATION]
    for pool in _to_come(scope, [each for each in _members(scope) if each.pods is not None]):
        of_pool = [each for each in reservations if Hold.of(each).pool == pool.name]
        for reservation in of_pool[: pool.count]:
            node = scope.snapshot.named(NODES, Hold.of(reservation).node)
            if node and (forecast := forecast_for(scope.gate, reservation, pool, node)):
                forecasts.append(forecast)
    return forecasts


def _lasting_holders(scope: Scope, unused: Sequence[Json]) -> list[Json]:
    """One goes with the reservations if a gate waits, or the scheduler would not retry that."""
    holders = [each for each in unused if role_of(each) == HOLDER]
    if holders and len(holders) < len(unused) and scope.snapshot.others(Topic.BEHIND):
        scope.memory.spent_holder = min(map(name_of, holders))
    return [each for each in holders if name_of(each) != scope.memory.spent_holder]


def _has_strayed(scope: Scope, arrived: Sequence[_Member]) -> bool:
    """A pod that has taken another opened gate's room leaves its own for that gate's pod."""
    if not scope.snapshot.others(Topic.LACKING):
        return False
    theirs = {seat.node for it in scope.snapshot.others(Topic.RESERVED) for seat in it.reserved}
    return any(node_of(each.pod) in theirs for each in arrived)


def _members(scope: Scope) -> Sequence[Members]:
    """By the pools that the room was reserved for, as far as their pods can be told."""
    members = scope.database.members if scope.database else []
    stated = [stated_pool(each) for each in scope.spec.capacity.pools]
    if not members or not stated:
        return members
    if len(stated) == len(members) == 1:
        return [replace(members[0], pool=replace(members[0].pool, name=stated[0].name))]
    if all(each.labels for each in stated):
        return [Members(each, pods_of(scope, each)) for each in stated]
    return members


def _sized(scope: Scope, name: str) -> Pool | None:
    """As admission sized it, if the operator has not restarted since."""
    return next((it.pool for it in scope.memory.admitted if it.pool.name == name), None)


def _seats(scope: Scope, holds: Sequence[Json]) -> list[Seat]:
    """As they were admitted. After a restart, only a reservation's size is known."""
    admitted = defaultdict(list)
    for seat in scope.memory.admitted:
        admitted[seat.node, seat.pool.name].append(seat)
    seats = []
    for pod in (each for each in holds if role_of(each) == RESERVATION):
        hold = Hold.of(pod)
        known = admitted[hold.node, hold.pool][hold.ordinal :]
        seats.append(known[0] if known else Seat(hold.node, size_of(pod)))
    return seats


def _to_come(scope: Scope, members: Sequence[Members]) -> list[Pool]:
    counts = ((it.pool, it.pool.count - len(it.pods or [])) for it in members)
    return [replace(_sized(scope, pool.name) or pool, count=n) for pool, n in counts if n > 0]
