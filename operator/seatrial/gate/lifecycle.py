"""What the runtime calls for a gate: its life, its deletion, and the sweep after either is cut."""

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


async def _live(context: GateContext) -> None:
    try:
        await control(context)
    except ValidationError:
        await _release(context)  # Without a valid spec, no reconcile would ever do that.
        raise
    except Exception as problem:
        if not isinstance(problem, KubeError):  # A bug must not leave the last status standing.
            phase = blocked_phase(context.status.phase or GatePhase.PENDING)
            finding = explain(problem).model_copy(update={"severity": Severity.ERROR})
            await context.stall(phase, finding, context.generation)
        raise


async def _finalize(context: GateContext) -> None:
    await _release(context)
    forced_out = asyncio.Event()

    def note(change: Change) -> None:
        if uid_of(change.object) == context.owner.uid:
            context.update(change.object)
            if change.type == "DELETED":
                forced_out.set()

    # kopf passes on no edit during a finalizer, and a change to Retain must still be heard.
    name, cluster = name_of(context.body), context.cluster
    query = Query(_GATES, context.owner.namespace, fields=f"metadata.name={name}")
    async with cluster.watches.open(cluster.client, query) as informer:
        with informer.subscribed(note):
            for latest in informer:
                note(Change("MODIFIED", latest, 0))
            async with (
                background(_delete(context)) as working,
                background(forced_out.wait()) as stopped,
            ):
                await first_of(working, stopped)
                if working.done():
                    working.result()


async def _delete(context: GateContext) -> None:
    while True:
        with suppress(ValidationError):
            return await control(context, deleting=True)
        if not (context.status.database or context.status.steps):
            return None
        if await _needs_no_spec(context):
            return await context.skip_teardown("its spec is invalid, so nothing of it is deleted.")
        await context.wait_for_change(MAX_BACKOFF_SECONDS)


async def _needs_no_spec(context: GateContext) -> bool:
    if dig(context.body, "spec", "deletionPolicy") != "Delete":
        return True
    around = ((NAMESPACES, context.owner.namespace), (CRDS, context.kind.crd_name))
    found = [await context.cluster.client.get(kind, None, name) for kind, name in around]
    return any(it is None or is_deleting(it) for it in found)


async def _release(context: GateContext) -> None:
    """Delete its reservations and holders, which no owner reference reaches."""
    if context.status.may_hold_room:
        query = replace(RESERVED_PODS, labels=f"{OWNER_LABEL}={context.owner.uid}")
        with suppress(Denied):  # The install has been removed, and that namespace with it.
            pods, _ = await reservation_runner(context.cluster).list_all(query)
            await _delete_reserved(context.cluster, pods)


async def _sweep(cluster: Cluster) -> None:
    # The pods are listed first, so that the gate of each is in the second list if it still exists.
    pods, _ = await reservation_runner(cluster).list_all(RESERVED_PODS)
    if pods:
        gates, _ = await cluster.client.list_all(Query(_GATES, metadata_only=True))
        alive = set(map(uid_of, gates))
        orphans = [pod for pod in pods if label_of(pod, OWNER_LABEL) not in alive]
        await _delete_reserved(cluster, orphans)


async def _delete_reserved(cluster: Cluster, pods: list[Json]) -> None:
    client = reservation_runner(cluster)
    # Reservations go first: it is a holder's deletion that has the scheduler retry waiting pods.
    for bound in (False, True):
        batch = [pod for pod in pods if ("nodeName" in pod["spec"]) is bound]
        await gather_limited(lambda pod: client.delete(PODS, pod), batch, at_once=_AT_ONCE)


GATE = Controller(GATED_DATABASE_CLUSTER, _live, _finalize, samples, _release, _sweep)
