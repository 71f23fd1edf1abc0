"""Implements spec.deleteClaims of a GatedDatabaseCluster ("gate").

While the database runs, the gate records which PersistentVolumeClaims belong to it. After the
teardown it deletes only those, and reports any that remain.
"""

from seatrial.gate import queries
from seatrial.gate.actions import Delete, PostWarning
from seatrial.gate.api import ObjectRef
from seatrial.gate.capacity.pools import claims_mounted_by
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.reconcile.preflight import own_claims
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.kube.objects import created_at, has_ended, is_deleting, name_of, uid_of
from seatrial.kube.resources import CLAIMS
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, warning

_MOST_RECORDED = 2000  # This bounds the status. Further claims are reported, not deleted.


def record(scope: Scope) -> None:
    """Record the claims that match the database's labels or names and are mounted by its pods."""
    stored, database = scope.status.database, scope.database
    if not (scope.spec.delete_claims and stored and database):
        return
    pods = (pod for each in database.members if each.own for pod in each.pods or [])
    mounted = {name for pod in pods if _is_own(scope, pod) for name in claims_mounted_by(pod)}
    known = set(stored.claims or [])
    # Claims that are older than the database count only with adopt or reuseClaims.
    takes_old = stored.adopted or scope.spec.database.reuse_claims

    def is_its_own(claim: Json) -> bool:
        is_new = created_at(claim) >= created_at(database.object)
        return uid_of(claim) in known or (name_of(claim) in mounted and (takes_old or is_new))

    found = map(uid_of, filter(is_its_own, own_claims(scope)))
    stored.claims = sorted(found)[:_MOST_RECORDED] or None


def delete(scope: Scope) -> Report | None:
    """Delete the recorded claims and any that are companions, unless another pod mounts them."""
    status, snapshot, namespace = scope.status, scope.snapshot, scope.gate.namespace
    if not (scope.spec.delete_claims and status.database):
        return None
    uids = {*(status.database.claims or []), *(each.uid for each in status.companions)}
    waiting = None
    for claim in snapshot.objects(queries.claims(namespace)):
        if uid_of(claim) not in uids or is_deleting(claim):
            continue
        mounting = snapshot.objects(queries.pods(namespace), _by_claim, name_of(claim))
        users = [each for each in mounting if not (is_deleting(each) and has_ended(each))]
        if not users:
            scope.act(Delete(ObjectRef.of(CLAIMS, claim), claim))
        if all(map(is_deleting, users)):  # Wait for a terminating pod, which may be the database's.
            after = "".join(f", once Pod/{name_of(each)} has gone" for each in users[:1])
            waiting = Report(f"Deleting the claim {name_of(claim)}{after}.")
    return waiting


def name_left(scope: Scope) -> list[Finding]:
    """Name the remaining claims in an Event, because their volumes go on costing money."""
    gate = scope.gate
    claims = scope.snapshot.objects(queries.claims(gate.namespace))
    left = sorted(
        name_of(each)
        for each in claims
        if not is_deleting(each)
        and (gate.owns(each) or (scope.status.has_database and gate.claims.includes(each)))
    )
    if not left:
        return []
    message = f"The teardown leaves {counted(len(left), 'claim')}: {', '.join(left)}"
    remedy = "Delete them once their data is not needed."
    finding = warning(GateCode.CLAIMS_LEFT, str(gate.database), message, remedy)
    scope.act(PostWarning(finding))
    return [finding]


def _is_own(scope: Scope, pod: Json) -> bool:
    """Whether the pod belongs to the database.

    A profile's labels are exact. Labels from spec.capacity.pools may also match another workload's
    pods, so in that case the pod's owner reference decides.
    """
    database, profile = scope.live.object, profile_of(scope.gate.database.body)
    if profile and profile.database:
        return True
    owners = pod["metadata"].get("ownerReferences") or []
    return any(it["uid"] == uid_of(database) or it["name"] == name_of(database) for it in owners)


def _by_claim(pod: Json) -> list[str]:
    return list(set(claims_mounted_by(pod)))
