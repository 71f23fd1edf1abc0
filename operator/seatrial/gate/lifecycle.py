"""The hooks through which the operator's runtime runs a GatedDatabaseCluster ("gate").

They run the control loop for a live gate and for one that is being deleted. They also delete a
gate's reservation pods where the loop cannot. Those pods hold capacity for the database from a
namespace of their own, so the garbage collector never removes them.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from seatrial.gate.api import reservation_runner
from seatrial.gate.controller import GateContext, control
from seatrial.gate.metrics import samples
from seatrial.gate.queries import RESERVED_PODS
from seatrial.gate.status import blocked_phase
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, KubeError
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, is_deleting, label_of, name_of, uid_of
from seatrial.kube.resources import CRDS, NAMESPACES, PODS, Resource
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER, GatePhase
from seatrial.model.status import Severity
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller
from seatrial.runtime.errors import explain
from seatrial.runtime.retries import MAX_BACKOFF_SECONDS
from seatrial.runtime.tasks import background, first_of, gather_limited

_GATES = Resource.of(GATED_DATABASE_CLUSTER)
_AT_ONCE = 8


async def _reconcile(context: GateContext) -> None:
    """Run the control loop for a gate that is not being deleted."""
    try:
        await control(context)
    except ValidationError:
        # No reconcile runs without a valid spec, so release the capacity here.
        await _release(context)
        raise
    except Exception as problem:
        # Report a bug in the status, which might otherwise go on saying Ready.
        if not isinstance(problem, KubeError):
            phase = blocked_phase(context.status.phase or GatePhase.PENDING)
            finding = explain(problem).model_copy(update={"severity": Severity.ERROR})
            await context.stall(phase, finding, context.generation)
        raise


async def _finalize(context: GateContext) -> None:
    """Run the teardown, until it is done or someone removes the gate's finalizer by hand."""
    await _release(context)
    is_gone = asyncio.Event()

    def on_change(change: Change) -> None:
        if uid_of(change.object) == context.owner.uid:
            context.update(change.object)
            if change.type == "DELETED":
                is_gone.set()

    # kopf delivers no updates while a finalizer runs. Watch the gate here, so that a user can still
    # stop the teardown by changing deletionPolicy to Retain.
    name, cluster = name_of(context.body), context.cluster
    query = Query(_GATES, context.owner.namespace, fields=f"metadata.name={name}")
    async with cluster.watches.open(cluster.client, query) as informer:
        with informer.subscribed(on_change):
            for latest in informer:
                on_change(Change("MODIFIED", latest, 0))
            async with (
                background(_delete(context)) as working,
                background(is_gone.wait()) as stopped,
            ):
                await first_of(working, stopped)
                if working.done():
                    working.result()


async def _delete(context: GateContext) -> None:
    """Run the teardown. If the spec is invalid, wait for a fix unless the teardown is moot."""
    while True:
        with suppress(ValidationError):
            return await control(context, deleting=True)
        if not (context.status.database or context.status.steps):
            return None
        if await _needs_no_spec(context):
            return await context.report_leftovers("its spec is invalid, so nothing is torn down.")
        await context.wait_for_change(MAX_BACKOFF_SECONDS)


async def _needs_no_spec(context: GateContext) -> bool:
    """Whether nothing would be torn down anyway, so that an invalid spec need not be fixed.

    That is so under Retain, and while the namespace or the CRD is being deleted.
    """
    if dig(context.body, "spec", "deletionPolicy") != "Delete":
        return True
    around = ((NAMESPACES, context.owner.namespace), (CRDS, context.kind.crd_name))
    found = [await context.cluster.client.get(kind, None, name) for kind, name in around]
    return any(it is None or is_deleting(it) for it in found)


async def _release(context: GateContext) -> None:
    """Delete the gate's pods in the namespace for reservations."""
    if context.status.may_hold_room:
        query = replace(RESERVED_PODS, labels=f"{OWNER_LABEL}={context.owner.uid}")
        with suppress(Denied):  # Seatrial has been uninstalled, along with that namespace.
            pods, _ = await reservation_runner(context.cluster).list_all(query)
            await _delete_reserved(context.cluster, pods)


async def _sweep(cluster: Cluster) -> None:
    """Delete the reservation pods of gates that disappeared while the operator was down."""
    # List the pods first. A pod's gate is then sure to be in the second list, if it still exists.
    pods, _ = await reservation_runner(cluster).list_all(RESERVED_PODS)
    if pods:
        gates, _ = await cluster.client.list_all(Query(_GATES, metadata_only=True))
        alive = set(map(uid_of, gates))
        orphans = [pod for pod in pods if label_of(pod, OWNER_LABEL) not in alive]
        await _delete_reserved(cluster, orphans)


async def _delete_reserved(cluster: Cluster, pods: list[Json]) -> None:
    client = reservation_runner(cluster)
    # Delete the unscheduled reservations first. Only the deletion of a scheduled pod makes the
    # scheduler retry pending pods, and the capacity must be free by then.
    for bound in (False, True):
        batch = [pod for pod in pods if ("nodeName" in pod["spec"]) is bound]
        await gather_limited(lambda pod: client.delete(PODS, pod), batch, at_once=_AT_ONCE)


GATE = Controller(GATED_DATABASE_CLUSTER, _reconcile, _finalize, samples, _release, _sweep)
