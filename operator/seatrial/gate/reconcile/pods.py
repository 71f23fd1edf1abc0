"""Creates and deletes the helper pods with which a GatedDatabaseCluster ("gate") holds capacity.

Placeholders prove that the database's pods can be scheduled (see `capacity.placeholders`).
Reservations, holders and forecasts then keep that capacity until the real pods arrive (see
`capacity.reservations`).
"""

from collections.abc import Iterable, Iterator, Sequence

from seatrial.gate import queries
from seatrial.gate.actions import CreateOwned, Delete, Patch, PostWarning
from seatrial.gate.api import ObjectRef
from seatrial.gate.capacity.assessment import Assessment
from seatrial.gate.capacity.placeholders import DesiredPlaceholder, avoided_by, node_of, refusal_of
from seatrial.gate.capacity.registry import Allocation
from seatrial.gate.capacity.reservations import ReservationInfo, pods_for, role_of, status_patch
from seatrial.gate.queries import FORECAST, HOLDER, PLACEHOLDER, RESERVATION, RESERVED_PODS
from seatrial.gate.reconcile.scope import Scope
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, Refused
from seatrial.kube.objects import is_deleting, name_of
from seatrial.kube.resources import PODS
from seatrial.model.base import RESERVATION_NAMESPACE, Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.verdict import counted, warning


def in_gate_namespace(scope: Scope) -> list[Json]:
    """The gate's helper pods in its own namespace."""
    return _own(scope, queries.own_pods(scope.gate.namespace))


def reserved(scope: Scope) -> list[Json]:
    """The gate's reservations, holders and forecasts."""
    return [each for each in _own(scope, RESERVED_PODS) if role_of(each) != PLACEHOLDER]


def placeholders(scope: Scope) -> dict[str, Json]:
    """The gate's placeholders by name, from its own namespace and the one for reservations."""
    if not scope.status.may_hold_room:
        return {}
    pods = (*in_gate_namespace(scope), *_own(scope, RESERVED_PODS))
    return {name_of(each): each for each in pods if role_of(each) == PLACEHOLDER}


def keep_placeholders(
    scope: Scope,
    assessment: Assessment,
    desired_pods: Sequence[DesiredPlaceholder],
    *,
    may_create: bool = True,
) -> None:
    """Delete the placeholders that are unwanted or misplaced, and create the missing ones."""
    if not (desired_pods or scope.status.holds_room):
        return
    existing = placeholders(scope)
    assessment.assess(desired_pods, existing)
    wanted = {each.name for each in desired_pods}
    surplus = [pod for name, pod in existing.items() if name not in wanted]
    delete(scope, [*surplus, *_misplaced(scope, assessment)])
    if any(node_of(each) and not is_deleting(each) for each in surplus):
        # Recreate the Unschedulable placeholders, since the scheduler tries a new pod at once. It
        # would retry an old one only after five minutes, unless the deleted pod matched all its
        # anti-affinity terms.
        delete(scope, filter(refusal_of, existing.values()))
    local_state = scope.local_state
    missing = [each.desired for each in assessment.states if each.pod is None and may_create]
    # Wait until the gate's other pods are deleted. They would block the new placeholders, and the
    # scheduler might not retry those afterwards.
    if not missing or not all(map(is_deleting, [*surplus, *reserved(scope)])):
        return
    try:
        for desired in missing:
            body = desired.manifest(assessment.avoided(desired) if local_state.avoiding else [])
            namespace = RESERVATION_NAMESPACE if desired.in_place else scope.gate.namespace
            scope.act(CreateOwned(ObjectRef(PODS, namespace, desired.name), body, desired.in_place))
    except Denied:
        raise
    except Refused as problem:  # For example by a quota, which may be sufficient later.
        assessment.creation_refusal = scope.gate.redact(str(problem))


def _misplaced(scope: Scope, assessment: Assessment) -> Iterator[Json]:
    """The placeholders that must leave their nodes, or that avoid a node which is usable again."""
    for each in assessment.states:
        avoided = avoided_by(each.pod) if each.pod and not node_of(each.pod) else set()
        if each.pod and (each.must_leave or avoided):
            scope.local_state.avoiding = True
            if each.must_leave or avoided - set(map(name_of, assessment.avoided(each.desired))):
                yield each.pod


def withdraw_placeholders(scope: Scope) -> bool:
    """Returns True once all are deleted.

    They have no grace period, so the capacity is then free.
    """
    return delete(scope, placeholders(scope).values())


def reserve(scope: Scope, allocations: Sequence[Allocation], *, replacing: bool) -> bool:
    """Returns True once each allocation has its reservation and holder, or they were refused."""
    scope.entry.reserved, local_state = allocations, scope.local_state
    wanted = {
        name_of(each): each for each in pods_for(scope.gate, allocations, replacing=replacing)
    }
    existing = keep_reserved(scope, wanted.keys() - local_state.unreserved)
    # Create the holders last. Once they are scheduled, the scheduler has seen the reservations too.
    for role in (RESERVATION, HOLDER):
        names = (name for name, pod in wanted.items() if role_of(pod) == role)
        pending = [name for name in names if name not in local_state.unreserved]
        are_ready = [ensure(scope, wanted[name], existing.get(name)) for name in pending]
        if not all(are_ready):
            return False
    unheld = sorted(
        {ReservationInfo.of(wanted[name]).node for name in wanted.keys() & local_state.unreserved}
    )
    if unheld:
        message = (
            f"{counted(len(unheld), 'node')} could not be held until the database's pods are"
            f" scheduled: {', '.join(unheld[:10])}."
        )
        scope.act(PostWarning(warning(GateCode.NODES_NOT_HELD, "spec.capacity", message, "None.")))
    return True


def keep_reserved(scope: Scope, names: Iterable[str]) -> dict[str, Json]:
    """Delete the reservations and holders that are not named. Returns the rest, by name."""
    pods, wanted = reserved(scope) if scope.status.may_hold_room else [], set(names)
    unwanted = [each for each in pods if name_of(each) not in wanted]
    # Delete reservations first. Only a holder's deletion makes the scheduler retry pending pods,
    # and the capacity must be free by then.
    if delete(scope, [each for each in unwanted if role_of(each) != HOLDER]):
        delete(scope, unwanted)
    return {name_of(each): each for each in pods if name_of(each) in wanted}


def delete(scope: Scope, pods: Iterable[Json]) -> bool:
    """Delete the pods. Returns True if all of them were already being deleted."""
    remaining = [each for each in pods if not is_deleting(each)]
    for pod in remaining:
        ref = ObjectRef.of(PODS, pod)
        scope.act(Delete(ref, pod, reserved=ref.namespace == RESERVATION_NAMESPACE))
    return not remaining


def ensure(scope: Scope, wanted: Json, pod: Json | None) -> bool:
    """Create a reservation, holder or forecast.

    Returns True once it is in effect or was refused.
    """
    ref = ObjectRef(PODS, RESERVATION_NAMESPACE, name_of(wanted))
    try:
        if pod is None:
            scope.act(CreateOwned(ref, wanted, reserved=True))
        elif is_deleting(pod):
            pass
        elif role_of(pod) != HOLDER:
            if (patch := status_patch(pod)) is None:
                return True
            scope.act(Patch(ref, pod, patch, "status", reserved=True))
        # An Unschedulable holder would take the pod slot that a placeholder is about to free.
        elif refusal_of(pod):
            scope.local_state.unreserved |= {ref.name}
            delete(scope, [pod])
        else:
            return bool(node_of(pod))
    except Denied:
        raise
    except Refused:
        scope.local_state.unreserved |= {ref.name}
        return True
    return False


def _own(scope: Scope, query: Query) -> list[Json]:
    gate = scope.gate
    labelled = scope.snapshot.objects(query, queries.by_gate, gate.uid)
    roles = (PLACEHOLDER, RESERVATION, HOLDER, FORECAST)
    # The label alone is not enough: a step's Pod has it, and so has any copy of a placeholder.
    return [it for it in labelled if name_of(it).startswith(gate.prefix) and role_of(it) in roles]
