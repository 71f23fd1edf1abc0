"""Sharing a namespace's quotas among its gates.

A quota counts placeholders, which will go, and does not count what an opened gate's database has
yet to create. So every placeholder is discounted, and each gate posts what it counts on.
"""

from collections.abc import Sequence

from seatrial.gate import queries
from seatrial.gate.capacity.admission import Rivalry
from seatrial.gate.capacity.board import Entry, Topic
from seatrial.gate.capacity.nodes import has_ended
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.capacity.reservations import by_gate_namespace, role_of
from seatrial.gate.reconcile.scope import Scope, deadline_after
from seatrial.kube.objects import label_of
from seatrial.model.base import OWNER_LABEL, Json

_LAG_SECONDS = 5  # A quota counts a pod for a moment after it is gone.
_RESTART_SECONDS = 60  # By then a restarted operator has reconciled every gate.


def claim(
    scope: Scope, pools: Sequence[Pool], replaced: Sequence[Pool]
) -> tuple[str | None, Rivalry]:
    """The quota that is short, and which gates are why. Otherwise the gate now counts on them."""
    snapshot, memory, namespace = scope.snapshot, scope.memory, scope.gate.namespace
    if not pools or not (quotas := scope.quotas):
        return None, Rivalry()
    placeholders = _placeholders(scope)
    giving_way = [*replaced, *map(size_of, placeholders)]
    others = snapshot.others((Topic.QUOTA, namespace))
    moving = [each for each in others if not each.stuck]
    if memory.turn_since is not None:
        scope.entry.quota = pools  # The gates that are stuck now find a shortage, and give way.

    def shortage_beside(entries: Sequence[Entry], leaving: Sequence[Pool] = ()) -> str | None:
        owed = [pool for each in entries for pool in each.quota]
        return quota_shortage(quotas, pools, giving_way, [*owed, *leaving])

    # Until those have gone, new placeholders would take what an opened gate's pods still need.
    posted = {scope.gate.uid, *(each.uid for each in others)}
    leaving = [size_of(it) for it in placeholders if label_of(it, OWNER_LABEL) not in posted]
    shortage = shortage_beside(others, leaving)
    has_placeholders = any(map(scope.gate.owns, placeholders))
    if not (shortage or has_placeholders) and (unheard := _unheard(scope)):
        return "it is not known yet how much of the quota they need", Rivalry(unheard)
    if shortage is None:
        memory.short_since, scope.entry.quota = None, pools
        return None, Rivalry()
    memory.short_since = memory.short_since or scope.now
    may_keep = has_placeholders and not any(each.has_turn for each in others)
    if may_keep and not scope.is_due(memory.short_since + _LAG_SECONDS):
        scope.entry.quota = pools  # The shortage may only be the quota's lag.
    if shortage_alone := shortage_beside([]):
        return shortage_alone, Rivalry()
    may_take = not shortage_beside(moving) and not any(it.stuck and it.promised for it in others)
    # Once a turn has failed, the gate would lack nodes even if it had the quota.
    return shortage, Rivalry(0 if memory.failed_turns else len(others), may_take)


def has_fallen(scope: Scope, pools: Sequence[Pool], replaced: Sequence[Pool]) -> bool:
    """Whether the quotas have noticed that the placeholders are gone, or have had time to."""
    since = scope.record.handed_over_at or scope.time
    others = scope.snapshot.others((Topic.QUOTA, scope.gate.namespace))
    owed = [pool for each in others if each.lacks_pods for pool in each.quota]
    shortage = quota_shortage(scope.quotas, pools, replaced, owed)
    return not shortage or scope.is_due(deadline_after(since, _LAG_SECONDS))


def _placeholders(scope: Scope) -> list[Json]:
    """Those of all the namespace's gates that its quotas count."""
    snapshot, query = scope.snapshot, queries.own_pods(scope.gate.namespace)
    # Only a read by index has the gate's own writes, and a quota counts a pod before it is seen.
    own = snapshot.objects(query, queries.by_gate, scope.gate.uid)
    theirs = (each for each in snapshot.objects(query) if not scope.gate.owns(each))
    standing = (each for each in (*own, *theirs) if not has_ended(each))
    return [each for each in standing if role_of(each) == queries.PLACEHOLDER]


def _unheard(scope: Scope) -> int:
    """How many gates of the namespace have reservations, and have not posted since a restart."""
    snapshot, gate, end = scope.snapshot, scope.gate, scope.memory.started + _RESTART_SECONDS
    if scope.now >= end:
        return 0
    reservations = snapshot.objects(queries.RESERVED_PODS, by_gate_namespace, gate.namespace)
    owners = {label_of(each, OWNER_LABEL) for each in reservations} - {gate.uid}
    if not owners:
        return 0
    if unheard := owners - {each.uid for each in snapshot.others(Topic.RESERVED)}:
        scope.requeue(end)
    return len(unheard)
