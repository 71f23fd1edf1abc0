"""What the runtime calls for a gate: its life, its deletion, and the sweep after either is cut."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from seatrial.gate.api import reservation_runner
from seatrial.gate.controller import GateSubject, control
from seatrial.gate.metrics import samples
from seatrial.gate.queries import RESERVED_PODS
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, KubeError
from seatrial.kube.mirror import Change
from seatrial.kube.objects import dig, is_deleting, label_of, name_of, uid_of
from seatrial.kube.resources import CRDS, NAMESPACES, PODS, Resource
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER, GatePhase
from seatrial.model.status import Severity
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.problems import explain
from seatrial.runtime.subject import Controller
from seatrial.runtime.tasks import MAX_BACKOFF_SECONDS, background, each, first_of

_GATES = Resource.of(GATED_DATABASE_CLUSTER)
_AT_ONCE = 8


async def _live(subject: GateSubject) -> None:
    try:
        await control(subject)
    except ValidationError:
        await _release(subject)  # Without a valid spec, no reconcile would ever do that.
        raise
    except Exception as problem:
        if not isinstance(problem, KubeError):  # A bug must not leave the last status standing.
            phase = subject.status.phase or GatePhase.PENDING
            phase = GatePhase.DEGRADED if phase == GatePhase.READY else phase
            finding = explain(problem).model_copy(update={"severity": Severity.ERROR})
            await subject.stall(phase, finding, subject.generation)
        raise


async def _finalize(subject: GateSubject) -> None:
    await _release(subject)
    forced_out = asyncio.Event()

    def note(change: Change) -> None:
        if uid_of(change.object) == subject.owner.uid:
            subject.update(change.object)
            if change.type == "DELETED":
                forced_out.set()

    # kopf passes on no edit during a finalizer, and a change to Retain must still be heard.
    name, cluster = name_of(subject.body), subject.cluster
    query = Query(_GATES, subject.owner.namespace, fields=f"metadata.name={name}")
    async with cluster.watches.open(cluster.client, query) as mirror:
        with mirror.subscribed(note):
            for latest in mirror:
                note(Change("MODIFIED", latest, 0))
            async with (
                background(_delete(subject)) as working,
                background(forced_out.wait()) as stopped,
            ):
                await first_of(working, stopped)
                if working.done():
                    working.result()


async def _delete(subject: GateSubject) -> None:
    while True:
        with suppress(ValidationError):
            return await control(subject, deleting=True)
        if not (subject.status.database or subject.status.steps):
            return None
        if await _needs_no_spec(subject):
            return await subject.skip_teardown("its spec is invalid, so nothing of it is deleted.")
        await subject.rest(MAX_BACKOFF_SECONDS)


async def _needs_no_spec(subject: GateSubject) -> bool:
    if dig(subject.body, "spec", "deletionPolicy") != "Delete":
        return True
    around = ((NAMESPACES, subject.owner.namespace), (CRDS, subject.kind.crd_name))
    found = [await subject.cluster.client.get(kind, None, name) for kind, name in around]
    return any(it is None or is_deleting(it) for it in found)


async def _release(subject: GateSubject) -> None:
    """Delete its reservations and holders, which no owner reference reaches."""
    if subject.status.may_hold_room:
        query = replace(RESERVED_PODS, labels=f"{OWNER_LABEL}={subject.owner.uid}")
        with suppress(Denied):  # The install has been removed, and that namespace with it.
            pods, _ = await reservation_runner(subject.cluster).list_all(query)
            await _delete_reserved(subject.cluster, pods)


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
        await each(lambda pod: client.delete(PODS, pod), batch, at_once=_AT_ONCE)


GATE = Controller(GATED_DATABASE_CLUSTER, _live, _finalize, samples, _release, _sweep)
