"""The two uses that a GatedDatabaseCluster ("gate") makes of owner references.

The gate owns an empty Lease, its "witness", in order to detect a deletion with --cascade=orphan.
And under deletionPolicy Delete it makes its Namespace the owner of any objects that its steps
create elsewhere, so that they are garbage-collected if the whole namespace is deleted.
"""

from contextlib import suppress

from seatrial.gate.actions import CreateOwned, Delete, Patch, ReportLeftovers
from seatrial.gate.api import ObjectRef
from seatrial.gate.errors import BLOCKING_ERRORS, NotServed
from seatrial.gate.lookups import Get, GetAsOperator
from seatrial.gate.reconcile.scope import Scope
from seatrial.kube.errors import Denied, Refused
from seatrial.kube.objects import is_deleting, owners_of, uid_of, version_of
from seatrial.kube.resources import CLAIMS, LEASES, NAMESPACES
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import ObjectRecord
from seatrial.model.gate_spec import StepStage
from seatrial.model.verdict import warning


def keep_witness(scope: Scope) -> None:
    """Create the Lease that `is_orphaned` checks.

    It is created under Retain too, because the policy can change while the operator is down.
    """
    ref, status = _witness(scope), scope.status
    if scope.gate.deleting or status.witness == ref.name or not (status.database or status.steps):
        return
    try:
        if scope.perform(CreateOwned(ref, {"metadata": {"name": ref.name}})):
            scope.status.witness = ref.name
    except Refused as problem:
        if status.has_database and not scope.retains:
            message = (
                "The gate could not create its Lease, so it may not notice a deletion with"
                f" --cascade=orphan: {str(problem).rstrip('.')}."
            )
            remedy = "Set deletionPolicy to Retain before such a deletion."
            subject = f"Lease/{ref.name}"
            scope.warnings.append(warning(GateCode.ORPHANING_UNGUARDED, subject, message, remedy))


def is_orphaned(scope: Scope) -> bool:
    """Whether the gate was deleted with --cascade=orphan.

    The `orphan` finalizer may be gone before the operator sees it. But the garbage collector
    removes it only after it has removed the gate's owner reference from the Lease, which lasts.
    """
    gate, status, ref = scope.gate, scope.status, _witness(scope)
    witness = scope.snapshot.lookup(Get(ref)) if status.witness else None
    if gate.orphaning or (witness and gate.uid not in owners_of(witness)):
        status.orphaned = True
    if status.orphaned and witness:
        with suppress(*BLOCKING_ERRORS):
            scope.act(Delete(ref, witness))
    return bool(status.orphaned)


def keep_namespace_references(scope: Scope) -> None:
    """Keep the owner references of objects outside the namespace in line with deletionPolicy."""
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
    """Remove the Namespace's owner references from retained objects. Returns True once done."""
    scope.retains, is_done, unchecked = True, True, []
    for record in _outside_objects(scope):
        try:
            is_done &= _set_reference(scope, record)
        except Denied:
            unchecked.append(record.subject)
    if is_done and unchecked:
        why = f"the runner could not check that {', '.join(unchecked)} will outlive the namespace."
        scope.act(ReportLeftovers(why))
    return is_done


def _outside_objects(scope: Scope) -> list[ObjectRecord]:
    """The objects that steps created outside the namespace, and that a teardown would delete."""
    stages = (StepStage.PROVISION, StepStage.BOOTSTRAP)
    made = (it.resource for it in scope.status.steps if it.stage in stages and it.resource.uid)
    outside = []
    for record in made:
        with suppress(NotServed):
            ref = scope.locate(record)
            if ref.namespace != scope.gate.namespace and ref.resource != CLAIMS:
                outside.append(record)
    return outside


def _set_reference(scope: Scope, record: ObjectRecord) -> bool:
    """Make the Namespace own the object under Delete only. Returns True if that is already so.

    Deleting a namespace deletes the ServiceAccount that the gate acts as. After that, only the
    garbage collector can delete the object.
    """
    obj = scope.get(record)
    namespace = scope.snapshot.lookup(GetAsOperator(NAMESPACES, scope.gate.namespace))
    if not (obj and namespace and scope.gate.owns(obj, record)) or is_deleting(obj):
        return True
    uid, should_own = uid_of(namespace), not scope.retains
    if (uid in owners_of(obj)) == should_own:
        return True
    references = [it for it in obj["metadata"].get("ownerReferences", []) if it["uid"] != uid]
    if should_own:
        owner = {"apiVersion": "v1", "kind": "Namespace", "name": scope.gate.namespace}
        references.append(owner | {"uid": uid})
    # A merge patch replaces the whole list, so require the version that was read.
    metadata = {"ownerReferences": references or None, "resourceVersion": version_of(obj)}
    scope.act(Patch(scope.locate(record), obj, {"metadata": metadata}))
    return False


def _witness(scope: Scope) -> ObjectRef:
    return ObjectRef(LEASES, scope.gate.namespace, f"{scope.gate.prefix}witness")
