"""Shares a namespace's ResourceQuotas among the GatedDatabaseClusters ("gates") in it.

A quota's usage misleads in two ways. It includes the gates' placeholder pods, which will be
deleted, and it omits the pods that a newly created database has yet to get. So this module
subtracts all placeholders, and adds what each gate has published that it needs.
"""

from collections.abc import Sequence

from seatrial.gate import queries
from seatrial.gate.capacity.contention import Contention
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.capacity.registry import GateEntry, Topic
from seatrial.gate.capacity.replacement import size_of
from seatrial.gate.capacity.reservations import by_gate_namespace, role_of
from seatrial.gate.reconcile.scope import Scope, deadline_after
from seatrial.kube.objects import has_ended, label_of
from seatrial.model.base import OWNER_LABEL, Json

_LAG_SECONDS = 5  # A quota's usage includes a pod for a moment after it is deleted.
_RESTART_SECONDS = 60  # By then a restarted operator has reconciled every gate.


def claim(
    scope: Scope, pools: Sequence[Pool], replaced: Sequence[Pool]
) -> tuple[str | None, Contention]:
    """Claim quota for the pools, or else return which quota is short and which gates cause that.

    `replaced` are running pods that the new ones replace, and whose quota becomes free.
    """
    snapshot, local_state, namespace = scope.snapshot, scope.local_state, scope.gate.namespace
    if not pools or not (quotas := scope.quotas):
        return None, Contention()
    placeholders = _placeholders(scope)
    to_be_freed = [*replaced, *map(size_of, placeholders)]
    others = snapshot.others((Topic.QUOTA, namespace))
    unblocked = [each for each in others if not each.stuck]
    if local_state.lock_acquired_at is not None:
        # This gate is preempting. Its claim makes blocked gates see a shortage and release their
        # quota.
        scope.entry.quota = pools

    def shortage_beside(entries: Sequence[GateEntry], leaving: Sequence[Pool] = ()) -> str | None:
        claimed = [pool for each in entries for pool in each.quota]
        return quota_shortage(quotas, pools, to_be_freed, [*claimed, *leaving])

    # Still count the placeholders of gates that no longer claim quota. Until they are deleted, new
    # placeholders would use quota that another database's pods need.
    claiming = {scope.gate.uid, *(each.uid for each in others)}
    leaving = [size_of(it) for it in placeholders if label_of(it, OWNER_LABEL) not in claiming]
    shortage = shortage_beside(others, leaving)
    has_placeholders = any(map(scope.gate.owns, placeholders))
    if not (shortage or has_placeholders) and (unreconciled := _unreconciled_gates(scope)):
        return "it is not known yet how much of the quota they need", Contention(unreconciled)
    if shortage is None:
        local_state.short_since, scope.entry.quota = None, pools
        return None, Contention()
    local_state.short_since = local_state.short_since or scope.now
    may_keep = has_placeholders and not any(each.has_lock for each in others)
    if may_keep and not scope.is_due(local_state.short_since + _LAG_SECONDS):
        scope.entry.quota = pools  # The quota's usage may only be out of date.
    if shortage_alone := shortage_beside([]):
        return shortage_alone, Contention()
    may_preempt = not shortage_beside(unblocked) and not any(
        it.stuck and it.is_scaling_up for it in others
    )
    # After a failed preemption the gate would lack nodes even with the quota, so it is not waiting
    # for other gates.
    return shortage, Contention(0 if local_state.failed_preemptions else len(others), may_preempt)


def has_released_placeholders(
    scope: Scope, pools: Sequence[Pool], replaced: Sequence[Pool]
) -> bool:
    """Whether the quotas' usage no longer includes the placeholders, or has had time to update."""
    since = scope.record.handed_over_at or scope.time
    others = scope.snapshot.others((Topic.QUOTA, scope.gate.namespace))
    claimed = [pool for each in others if each.awaits_pods for pool in each.quota]
    shortage = quota_shortage(scope.quotas, pools, replaced, claimed)
    return not shortage or scope.is_due(deadline_after(since, _LAG_SECONDS))


def _placeholders(scope: Scope) -> list[Json]:
    """The placeholders of all gates in the namespace that its quotas count."""
    snapshot, query = scope.snapshot, queries.own_pods(scope.gate.namespace)
    # Read the gate's own by index, which includes pods that it has just created. The quota counts
    # those before the informer reports them.
    own = snapshot.objects(query, queries.by_gate, scope.gate.uid)
    theirs = (each for each in snapshot.objects(query) if not scope.gate.owns(each))
    running = (each for each in (*own, *theirs) if not has_ended(each))
    return [each for each in running if role_of(each) == queries.PLACEHOLDER]


def _unreconciled_gates(scope: Scope) -> int:
    """How many of the namespace's gates have reservations, but no entry since a restart."""
    snapshot, gate, end = scope.snapshot, scope.gate, scope.local_state.started + _RESTART_SECONDS
    if scope.now >= end:
        return 0
    reservations = snapshot.objects(queries.RESERVED_PODS, by_gate_namespace, gate.namespace)
    owners = {label_of(each, OWNER_LABEL) for each in reservations} - {gate.uid}
    if not owners:
        return 0
    if unreconciled := owners - {each.uid for each in snapshot.others(Topic.RESERVED)}:
        scope.requeue(end)
    return len(unreconciled)
