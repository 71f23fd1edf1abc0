"""Creating and deleting a gate's own pods: placeholders, reservations and holders."""

from collections.abc import Iterable, Iterator, Sequence

from seatrial.gate import queries
from seatrial.gate.actions import CreateOwn, Delete, Patch, Warn
from seatrial.gate.api import Place
from seatrial.gate.capacity.board import Seat
from seatrial.gate.capacity.placeholders import Slot, avoided_by, node_of, refusal_of
from seatrial.gate.capacity.reservations import Hold, pods_for, role_of, status_patch
from seatrial.gate.capacity.survey import Survey
from seatrial.gate.queries import FORECAST, HOLDER, PLACEHOLDER, RESERVATION, RESERVED_PODS
from seatrial.gate.reconcile.scope import Scope
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, Refused
from seatrial.kube.objects import is_deleting, name_of
from seatrial.kube.resources import PODS
from seatrial.model.base import RESERVATION_NAMESPACE, Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.verdict import counted, warning


def at_home(scope: Scope) -> list[Json]:
    """Those in the gate's namespace."""
    return _own(scope, queries.own_pods(scope.gate.namespace))


def reserved(scope: Scope) -> list[Json]:
    """Its reservations, holders and forecasts."""
    return [each for each in _own(scope, RESERVED_PODS) if role_of(each) != PLACEHOLDER]


def placeholders(scope: Scope) -> dict[str, Json]:
    """By name, in either namespace."""
    if not scope.status.may_hold_room:
        return {}
    pods = (*at_home(scope), *_own(scope, RESERVED_PODS))
    return {name_of(each): each for each in pods if role_of(each) == PLACEHOLDER}


def keep_placeholders(
    scope: Scope, survey: Survey, slots: Sequence[Slot], *, may_create: bool = True
) -> None:
    """Delete those that are not wanted or hold nothing, and create those that are missing."""
    if not (slots or scope.status.holds_room):
        return
    existing = placeholders(scope)
    survey.take(slots, existing)
    wanted = {each.name for each in slots}
    surplus = [pod for name, pod in existing.items() if name not in wanted]
    delete(scope, [*surplus, *_misplaced(scope, survey)])
    if any(node_of(each) and not is_deleting(each) for each in surplus):
        # The scheduler retries a pod only if the one that left matched all its anti-affinity
        # terms, and otherwise after five minutes. It tries a new pod at once.
        delete(scope, filter(refusal_of, existing.values()))
    memory = scope.memory
    missing = [each.slot for each in survey.placings if each.pod is None and may_create]
    # Its own pods would stand in their way, and the scheduler may not retry when those have gone.
    if not missing or not all(map(is_deleting, [*surplus, *reserved(scope)])):
        return
    try:
        for slot in missing:
            body = slot.manifest(survey.avoided(slot) if memory.avoiding else [])
            namespace = RESERVATION_NAMESPACE if slot.in_place else scope.gate.namespace
            scope.act(CreateOwn(Place(PODS, namespace, slot.name), body, slot.in_place))
    except Denied:
        raise
    except Refused as problem:  # Such as a quota, which may have room later.
        survey.creation_refusal = scope.gate.redact(str(problem))


def _misplaced(scope: Scope, survey: Survey) -> Iterator[Json]:
    """The placeholders that must leave their nodes, or that avoid a node which is of use again."""
    for each in survey.placings:
        avoided = avoided_by(each.pod) if each.pod and not node_of(each.pod) else set()
        if each.pod and (each.must_leave or avoided):
            scope.memory.avoiding = True
            if each.must_leave or avoided - set(map(name_of, survey.avoided(each.slot))):
                yield each.pod


def withdraw_placeholders(scope: Scope) -> bool:
    """True once all are deleted. They have no grace period, so their room is then free."""
    return delete(scope, placeholders(scope).values())


def reserve(scope: Scope, seats: Sequence[Seat], *, replacing: bool) -> bool:
    """True once each seat has its reservation and its holder, or cannot have them."""
    scope.entry.reserved, memory = seats, scope.memory
    wanted = {name_of(each): each for each in pods_for(scope.gate, seats, replacing=replacing)}
    existing = keep_reserved(scope, wanted.keys() - memory.unreserved)
    # The holders come last, so that their binding shows that the scheduler has seen the rest.
    for role in (RESERVATION, HOLDER):
        names = (name for name, pod in wanted.items() if role_of(pod) == role)
        pending = [name for name in names if name not in memory.unreserved]
        are_ready = [bring_about(scope, wanted[name], existing.get(name)) for name in pending]
        if not all(are_ready):
            return False
    unheld = sorted({Hold.of(wanted[name]).node for name in wanted.keys() & memory.unreserved})
    if unheld:
        message = (
            f"{counted(len(unheld), 'node')} could not be held for the database while its pods"
            f" come: {', '.join(unheld[:10])}."
        )
        scope.act(Warn(warning(GateCode.NODES_NOT_HELD, "spec.capacity", message, "None.")))
    return True


def keep_reserved(scope: Scope, names: Iterable[str]) -> dict[str, Json]:
    """Delete all other reservations and holders. Gives those that are kept, by name."""
    pods, wanted = reserved(scope) if scope.status.may_hold_room else [], set(names)
    unwanted = [each for each in pods if name_of(each) not in wanted]
    # Reservations go first: it is a holder's deletion that has the scheduler retry waiting pods.
    if delete(scope, [each for each in unwanted if role_of(each) != HOLDER]):
        delete(scope, unwanted)
    return {name_of(each): each for each in pods if name_of(each) in wanted}


def delete(scope: Scope, pods: Iterable[Json]) -> bool:
    """True if all of them have been deleted already."""
    standing = [each for each in pods if not is_deleting(each)]
    for pod in standing:
        place = Place.of(PODS, pod)
        scope.act(Delete(place, pod, reserved=place.namespace == RESERVATION_NAMESPACE))
    return not standing


def bring_about(scope: Scope, wanted: Json, pod: Json | None) -> bool:
    """True once that pod of the reservations' namespace counts, or the gate goes without it."""
    place = Place(PODS, RESERVATION_NAMESPACE, name_of(wanted))
    try:
        if pod is None:
            scope.act(CreateOwn(place, wanted, reserved=True))
        elif is_deleting(pod):
            pass
        elif role_of(pod) != HOLDER:
            if (patch := status_patch(pod)) is None:
                return True
            scope.act(Patch(place, pod, patch, "status", reserved=True))
        elif refusal_of(pod):  # It would take the room that the placeholders are about to leave.
            scope.memory.unreserved |= {place.name}
            delete(scope, [pod])
        else:
            return bool(node_of(pod))
    except Denied:
        raise
    except Refused:
        scope.memory.unreserved |= {place.name}
        return True
    return False


def _own(scope: Scope, query: Query) -> list[Json]:
    gate = scope.gate
    labelled = scope.snapshot.objects(query, queries.by_gate, gate.uid)
    roles = (PLACEHOLDER, RESERVATION, HOLDER, FORECAST)
    # The label alone is not enough: a step's Pod has it, and so has any copy of a placeholder.
    return [it for it in labelled if name_of(it).startswith(gate.prefix) and role_of(it) in roles]
