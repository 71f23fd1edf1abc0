"""Deletes one object during the teardown of a GatedDatabaseCluster ("gate").

It also waits for the object's pods to disappear, and explains what blocks a slow deletion: a
finalizer, a webhook or a node that is down.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from seatrial.gate import queries
from seatrial.gate.actions import Delete
from seatrial.gate.api import ObjectRef
from seatrial.gate.capacity.placeholders import node_of
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.errors import NotServed
from seatrial.gate.judging.members import companion_pools, live_pools
from seatrial.gate.lookups import DeletionRefusal
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.reconcile.scope import Report, Scope
from seatrial.gate.reconcile.step_objects import is_job_or_pod
from seatrial.kube.objects import (
    has_ended,
    is_deleting,
    is_ready,
    labels_of,
    name_of,
    owners_of,
    uid_of,
)
from seatrial.kube.resources import NODES, PODS
from seatrial.model.base import Json
from seatrial.model.duration import format_duration
from seatrial.model.gate import ObjectRecord
from seatrial.model.selector import matches

_SLOW_SECONDS = 10
"""After this long, a deletion counts as slow and the gate looks for what blocks it."""
_ASK_AGAIN_SECONDS = 60
"""How often the dry run that looks for the cause is repeated."""
_COLLECTOR_SECONDS = 2  # By then the garbage collector has started to delete an object's pods.
_FOREGROUND = "foregroundDeletion"


def request(scope: Scope, record: ObjectRecord) -> Json | None:
    """Request the deletion, and return the object for as long as it exists. Raises NotServed."""
    served = in_served_version(scope, record)
    obj = scope.follow(served)
    if obj is None or not scope.gate.owns(obj, record):
        return None
    # Delete in the background, as kubectl does: the dependents that a database's operator creates
    # can block a foreground deletion for ever.
    propagation = "Foreground" if is_job_or_pod(record) else "Background"
    # If someone else began a foreground deletion, a second delete turns it into a background one.
    if not is_deleting(obj) or (propagation == "Background" and _FOREGROUND in _finalizers(obj)):
        scope.act(Delete(scope.locate(served), obj, propagation))
    return obj


def await_object(scope: Scope, record: ObjectRecord) -> Report | None:
    """Delete the object, and return None once it is gone. Raises NotServed."""
    if (obj := request(scope, record)) is None:
        return None
    ref = scope.locate(in_served_version(scope, record))
    why = ""
    if is_slow(scope, obj):
        is_local_job = _FOREGROUND in _finalizers(obj) and ref.namespace == scope.gate.namespace
        pods = scope.snapshot.objects(queries.pods(scope.gate.namespace)) if is_local_job else ()
        pod = next((each for each in pods if uid_of(obj) in owners_of(each)), None)
        why = _why_pod_stays(scope, pod) if pod else _why_it_stays(scope, ref, obj)
    return Report(f"Waiting for {record.subject} to be deleted.{why}")


def is_slow(scope: Scope, obj: Json) -> bool:
    """Whether the object still exists some seconds after its deletion was requested."""
    metadata = obj["metadata"]
    with suppress(KeyError, ValueError):  # The informer has yet to report the deletion.
        due = datetime.fromisoformat(metadata["deletionTimestamp"]).timestamp()
        return scope.is_due(due - metadata.get("deletionGracePeriodSeconds", 0) + _SLOW_SECONDS)
    return False


def await_pods(scope: Scope, records: Sequence[ObjectRecord]) -> Report | None:
    """Return None once the pods of the database and of these deleted objects are gone."""
    gate, local_state = scope.gate, scope.local_state
    local_state.gone_since = local_state.gone_since or scope.now
    pools = live_pools(scope.spec, gate.database.body, [each.body for each in gate.companions])
    pods = _pods_left(scope, records, pools)
    is_late = bool(pods) and scope.is_due(local_state.gone_since + _SLOW_SECONDS)
    # A finished pod uses no node, so one that lingers need not delay the removal of the nodes.
    if not (pods := [each for each in pods if not (is_late and has_ended(each))]):
        # Without a profile for its kind, the database's pods are recognized only once they are
        # terminating. So give the garbage collector a moment.
        profile = profile_of(gate.database.body)
        is_known = profile and profile.database and any(each.count for each in pools)
        has_none = is_known or not scope.status.has_database
        if has_none or scope.is_due(local_state.gone_since + _COLLECTOR_SECONDS):
            return None
    why = _why_pod_stays(scope, min(pods, key=name_of)) if is_late else ""
    return Report(f"Waiting for the pods of {gate.database} to be deleted.{why}")


def in_served_version(scope: Scope, record: ObjectRecord) -> ObjectRecord:
    """The record with an apiVersion that is served: its own, or else one that the spec uses."""
    others = (each.record for each in scope.gate.templates)
    named = [each.api_version for each in others if each.group_kind == record.group_kind]
    *earlier, last = dict.fromkeys([record.api_version, *named])
    for version in earlier:
        with suppress(NotServed):
            scope.watch(candidate := record.model_copy(update={"api_version": version}))
            return candidate
    return record.model_copy(update={"api_version": last})


def _pods_left(scope: Scope, records: Sequence[ObjectRecord], own: Sequence[Pool]) -> list[Json]:
    """The pods in the namespace that belong to the deleted objects, or to the `own` pools."""
    gate, uids = scope.gate, {each.uid for each in records}
    others = companion_pools([each.body for each in (*gate.companions, *gate.steps.values())])
    profile = profile_of(gate.database.body)
    is_operated = bool(profile and profile.has_operator and scope.status.database in records)

    def is_left(pod: Json) -> bool:
        labels = labels_of(pod)
        if owners_of(pod) & uids:
            return True
        is_own = any(matches(it, labels) for pool in own for it in pool.selectors)
        if is_own and is_operated and scope.status.has_database:
            return True
        # These weaker signs may also match another workload's pod, so they count only if the pod is
        # terminating.
        owners = pod["metadata"].get("ownerReferences", [])
        is_named = any(f"{it['name']}-".startswith(f"{gate.database.name}-") for it in owners)
        is_like = any(matches(it, labels) for pool in others for it in pool.selectors)
        return is_deleting(pod) and (is_own or is_like or is_named)

    pods = scope.snapshot.objects(queries.pods(gate.namespace))
    return [each for each in pods if is_left(each)]


def _why_pod_stays(scope: Scope, pod: Json) -> str:
    subject, name = f"Pod/{name_of(pod)}", node_of(pod)
    if why := _why_it_stays(scope, ObjectRef.of(PODS, pod), pod):
        return why
    if not is_deleting(pod):
        owners = pod["metadata"].get("ownerReferences", [])
        what = next((f"its owner {it['kind']}/{it['name']}" for it in owners), "it")
        return f" {subject} is not being deleted. Check the database's operator, or delete {what}."
    node = scope.snapshot.named(NODES, name) if name else None
    if node and not is_ready(node):
        outlook = "It stays until that node recovers or is deleted."
        return f" {subject} is on the node {name}, which is not Ready. {outlook}"
    grace = format_duration(pod["metadata"].get("deletionGracePeriodSeconds", 0))
    return f" {subject} is still terminating, and has a grace period of {grace}."


def _why_it_stays(scope: Scope, ref: ObjectRef, obj: Json) -> str:
    """Name the object's finalizers, and any refusal by the API server.

    A webhook that is down also prevents a controller from removing its finalizer.
    """
    period = scope.now // _ASK_AGAIN_SECONDS
    scope.requeue((period + 1) * _ASK_AGAIN_SECONDS)
    names = ", ".join(_finalizers(obj)) if is_deleting(obj) else ""
    subject = f"{ref.resource.kind}/{ref.name}"
    why = f" {subject} is held by the finalizer {names}." if names else ""
    if refusal := scope.snapshot.lookup(DeletionRefusal(ref, obj, period)):
        what = "to remove that" if names else f"to delete {subject}"
        why += f" The API server refuses {what}: {scope.gate.redact(refusal).rstrip('.')}."
    return why


def _finalizers(obj: Json) -> list[str]:
    return obj["metadata"].get("finalizers") or []
