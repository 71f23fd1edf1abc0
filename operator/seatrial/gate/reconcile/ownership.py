"""The owner references by which the garbage collector tells of a deletion, or carries one out."""

from contextlib import suppress

from seatrial.gate.actions import CreateOwn, Delete, Patch, SkipTeardown
from seatrial.gate.api import Place
from seatrial.gate.errors import HOLD_UPS, NotServed
from seatrial.gate.questions import Get, GetFact
from seatrial.gate.reconcile.scope import Scope
from seatrial.kube.errors import Denied, Refused
from seatrial.kube.objects import is_deleting, owners_of, uid_of, version_of
from seatrial.kube.resources import CLAIMS, LEASES, NAMESPACES
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import ObjectRecord
from seatrial.model.gate_spec import StepStage
from seatrial.model.verdict import warning


def keep_witness(scope: Scope) -> None:
    """The gate owns an empty Lease, which `is_orphaned` looks at.

    It does so under Retain too, since the policy can change while the operator is down.
    """
    place, status = _witness(scope), scope.status
    if scope.gate.deleting or status.witness == place.name or not (status.database or status.steps):
        return
    try:
        if scope.perform(CreateOwn(place, {"metadata": {"name": place.name}})):
            scope.status.witness = place.name
    except Refused as problem:
        if status.has_database and not scope.retains:
            message = (
                "The gate could not create its Lease, so it may not notice a deletion with"
                f" --cascade=orphan: {str(problem).rstrip('.')}."
            )
            remedy = "Set deletionPolicy to Retain before such a deletion."
            subject = f"Lease/{place.name}"
            scope.warnings.append(warning(GateCode.ORPHANING_UNGUARDED, subject, message, remedy))


def is_orphaned(scope: Scope) -> bool:
    """Whether the gate was deleted with --cascade=orphan.

    The finalizer that says so may be gone before the operator sees it. But the garbage collector
    removes it only after it has taken the gate's reference off every dependent, such as the Lease.
    """
    gate, status, place = scope.gate, scope.status, _witness(scope)
    witness = scope.snapshot.ask(Get(place)) if status.witness else None
    if gate.orphaning or (witness and gate.uid not in owners_of(witness)):
        status.orphaned = True
    if status.orphaned and witness:
        with suppress(*HOLD_UPS):
            scope.act(Delete(place, witness))
    return bool(status.orphaned)


def keep_namespace_references(scope: Scope) -> None:
    if scope.gate.deleting and (scope.retains or scope.finished):
        return
    for record in _outside_objects(scope):
        try:
            _set_reference(scope, record)
        except Denied:
            if not scope.retains:
                subject = record.subject
                message = f"{subject} would outlive the namespace, as the runner may not patch it."
                remedy = f"Run: seatrial grant {scope.gate.namespace} {scope.grant}"
                scope.warnings.append(
                    warning(GateCode.OUTLIVES_NAMESPACE, subject, message, remedy)
                )


def disown(scope: Scope) -> bool:
    """For a gate that goes and leaves its objects. True once the Namespace owns none of them."""
    scope.retains, is_done, unchecked = True, True, []
    for record in _outside_objects(scope):
        try:
            is_done &= _set_reference(scope, record)
        except Denied:
            unchecked.append(record.subject)
    if is_done and unchecked:
        why = f"the runner could not check that {', '.join(unchecked)} will outlive the namespace."
        scope.act(SkipTeardown(why))
    return is_done


def _outside_objects(scope: Scope) -> list[ObjectRecord]:
    """What steps have made outside the namespace, and a teardown would delete."""
    stages = (StepStage.PROVISION, StepStage.BOOTSTRAP)
    made = (it.resource for it in scope.status.steps if it.stage in stages and it.resource.uid)
    outside = []
    for record in made:
        with suppress(NotServed):
            place = scope.locate(record)
            if place.namespace != scope.gate.namespace and place.resource != CLAIMS:
                outside.append(record)
    return outside


def _set_reference(scope: Scope, record: ObjectRecord) -> bool:
    """Whether the Namespace owns the object just if the policy is Delete.

    When a namespace is deleted its runner goes first, so only the garbage collector can do that.
    """
    obj = scope.get(record)
    namespace = scope.snapshot.ask(GetFact(NAMESPACES, scope.gate.namespace))
    if not (obj and namespace and scope.gate.owns(obj, record)) or is_deleting(obj):
        return True
    uid, should_own = uid_of(namespace), not scope.retains
    if (uid in owners_of(obj)) == should_own:
        return True
    references = [it for it in obj["metadata"].get("ownerReferences", []) if it["uid"] != uid]
    if should_own:
        owner = {"apiVersion": "v1", "kind": "Namespace", "name": scope.gate.namespace}
        references.append(owner | {"uid": uid})
    # A merge patch replaces the whole list, so it is made only to the version that was read.
    metadata = {"ownerReferences": references or None, "resourceVersion": version_of(obj)}
    scope.act(Patch(scope.locate(record), obj, {"metadata": metadata}))
    return False


def _witness(scope: Scope) -> Place:
    return Place(LEASES, scope.gate.namespace, f"{scope.gate.prefix}witness")
