"""What happens when a gate is deleted."""

import asyncio
import itertools
import math
from contextlib import suppress

from pydantic import ValidationError

from seatrial.gate.context import Failed, Gate, GateSubject
from seatrial.gate.setbacks import finding_for
from seatrial.gate.stages.teardown import made_by, tear_down
from seatrial.gate.status import reopen
from seatrial.gate.watcher import Interrupted
from seatrial.kube.client import Query
from seatrial.kube.errors import Refused, Unavailable
from seatrial.kube.mirror import Change
from seatrial.kube.objects import dig, is_deleting, name_of, uid_of
from seatrial.kube.resources import CRDS, NAMESPACES, Resource
from seatrial.model.gate import GatePhase
from seatrial.model.status import Finding
from seatrial.runtime.problems import Blocked
from seatrial.runtime.tasks import MAX_BACKOFF_SECONDS, background, backoff, first_of


async def finalize(subject: GateSubject) -> None:
    status = subject.status
    if not (status.database or status.steps) or status.stage(GatePhase.EXPIRED):
        return

    forced_out = asyncio.Event()

    def note(change: Change) -> None:
        if uid_of(change.object) == subject.owner.uid:
            subject.update(change.object)
            if change.type == "DELETED":
                forced_out.set()

    # kopf passes on no edit during a finalizer, and a change to Retain must still be heard.
    name, cluster = name_of(subject.body), subject.cluster
    query = Query(
        Resource.of(subject.kind), subject.owner.namespace, fields=f"metadata.name={name}"
    )
    async with cluster.watches.open(cluster.client, query) as mirror:
        with mirror.subscribed(note):
            for latest in mirror:
                note(Change("MODIFIED", latest, 0))
            async with (
                background(_persist(subject)) as working,
                background(forced_out.wait()) as stopped,
            ):
                await first_of(working, stopped)
                if working.done():
                    working.result()


async def _persist(subject: GateSubject) -> None:
    for failures in itertools.count(1):
        subject.changed.clear()
        try:
            gate = Gate(subject)
        except ValidationError:
            if await _needs_no_spec(subject):
                await subject.skip_teardown("its spec is invalid, so nothing of it is deleted.")
                return
            await subject.rest(MAX_BACKOFF_SECONDS)
            continue
        gate.expiry = math.inf
        reopen(gate.spec, gate.status, gate.generation, subject.trigger)
        try:
            await _let_go(gate)
            return
        except Interrupted:
            continue
        except Failed as failure:
            await _stall(gate, failure.finding)
            await _await_way_out(gate)
        except (Blocked, Refused, Unavailable) as problem:
            await _stall(gate, finding_for(gate, problem))
            await subject.rest(backoff(failures))


async def _needs_no_spec(subject: GateSubject) -> bool:
    retained = dig(subject.body, "spec", "deletionPolicy") != "Delete"
    return retained or await _is_namespace_going(subject) or await _is_crd_going(subject)


async def _stall(gate: Gate, finding: Finding) -> None:
    way_out = f"Set spec.deletionPolicy to Retain{', with no ttl' if gate.spec.ttl else ''}"
    finding = finding.model_copy(update={"remedy": f"{way_out}, or: {finding.remedy}"})
    await gate.subject.stall(GatePhase.DELETING, finding, gate.generation)


async def _await_way_out(gate: Gate) -> None:
    """A gate that is being deleted already gets no sign that its namespace or its CRD is too."""
    while not gate.subject.changed.is_set():
        if await _is_namespace_going(gate.subject) or await _is_crd_going(gate.subject):
            return
        await gate.subject.rest(MAX_BACKOFF_SECONDS)


async def _let_go(gate: Gate) -> None:
    subject = gate.subject
    if await _is_namespace_going(subject):
        await subject.skip_teardown(_lost_with_namespace(gate))
        return
    if gate.status.may_hold_room:
        with suppress(Refused, Unavailable):  # the garbage collector follows their references
            await gate.release()
    if gate.spec.deletion_policy == "Retain":
        if gate.spec.teardown:
            await subject.skip_teardown("its teardown steps do not run under Retain.")
    elif await _is_crd_going(subject):
        await subject.skip_teardown(f"its CRD is being deleted, so {gate.database} is retained.")
    else:
        await tear_down(gate)


async def _is_namespace_going(subject: GateSubject) -> bool:
    namespace = await subject.cluster.client.get(NAMESPACES, None, subject.owner.namespace)
    return namespace is None or is_deleting(namespace)


async def _is_crd_going(subject: GateSubject) -> bool:
    crd = await subject.cluster.client.get(CRDS, None, subject.kind.crd_name)
    return crd is None or is_deleting(crd)


def _lost_with_namespace(gate: Gate) -> str:
    made = ", ".join(f"{each.kind}/{each.name}" for each in made_by(gate))
    steps = ", ".join(each.name for each in gate.spec.teardown)
    unrun = f" Its teardown steps do not run: {steps}." if steps else ""
    return (
        f"its namespace is being deleted. Of {made or 'its objects'}, those in the namespace go"
        f" with it and any others remain.{unrun}"
    )
