"""The stage that has the API server try every template, before any node is paid for."""

import asyncio
import time
from weakref import WeakValueDictionary

from seatrial.gate.capacity.claims import claims_query, reused_volumes
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.context import Gate
from seatrial.gate.objects.admission import admit_database, admit_step
from seatrial.gate.objects.places import locate
from seatrial.gate.profiles.catalog import left_unsaid
from seatrial.gate.stages.adoption import mind_old_claims
from seatrial.gate.templates import Template, all_templates, step_template
from seatrial.kube.client import Query
from seatrial.kube.resources import QUOTAS
from seatrial.model.gate import GatePhase
from seatrial.model.gate_spec import StepStage
from seatrial.runtime.problems import Blocked

_AT_ONCE = 32  # each holds its dry runs' replies, and 1,000 gates may start together
_checking: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
"""By namespace, so that one's broken webhook holds up no other."""


async def check_spec(gate: Gate) -> None:
    """Check what takes no dry run. Unlike `check`, this goes on for the life of the gate."""
    _require_distinct(all_templates(gate.spec), gate.owner.namespace)
    lasting = [gate.database, *gate.companions]
    # All kinds first, so that one command is enough to grant what is missing.
    for template in lasting if gate.status.has_database else all_templates(gate.spec):
        place = await locate(gate, template.record)
        if place.namespace != gate.owner.namespace and template in lasting:
            message = f"{template} {place.remoteness}, and a database stays with its gate."
            remedy = "Move the gate there, or create that object by a step."
            raise Blocked("OutsideNamespace", template.field, message, remedy)
    if missing := left_unsaid(gate.spec):
        kind = gate.database.body["kind"]
        message = f"Seatrial has no profile that tells the pods and health of a {kind}."
        raise Blocked("NoProfile", str(gate.database), message, f"Set {' and '.join(missing)}.")


async def check(gate: Gate) -> None:
    status, owner, began = gate.status, gate.owner, time.monotonic()
    if status.has_database:
        return
    if status.stage(GatePhase.WAITING_FOR_NODES):
        gate.begin(GatePhase.WAITING_FOR_NODES)  # a timeout stands, whatever has changed since
    async with _checking.setdefault(owner.namespace, asyncio.Semaphore(_AT_ONCE)):
        gate.demand = await admit_database(gate)
    for stage in StepStage:
        for step in gate.spec.steps(stage):
            if status.step(stage, step.name) is None:
                await admit_step(gate, step_template(stage, step))
    # Gates that wait have this watch open, so a thousand do not each list a thousand claims.
    async with gate.watching() as watcher:
        claims = gate.claims.among(await watcher.as_of(began, claims_query(owner.namespace)))
    mind_old_claims(gate, claims)
    if gate.spec.provision and not status.steps_of(StepStage.PROVISION):
        # The wait for room looks at quotas too, but by then the nodes have been bought.
        quotas, _ = await owner.runner.list_all(Query(QUOTAS, owner.namespace))
        shortage = quota_shortage(quotas, gate.demand.pools, reused=reused_volumes(claims))
        if why := shortage or gate.demand.over_quota:
            message, remedy = f"No nodes are made: {why}.", "Raise the quota, or free some of it."
            raise Blocked("QuotaExceeded", "spec.database", message, remedy)


def _require_distinct(templates: list[Template], home: str) -> None:
    first: dict[tuple[str, ...], Template] = {}
    for each in templates:
        record = each.record
        other = first.setdefault((record.namespace or home, *record.identity), each)
        if other is not each:
            message = f"{other.field} and {each.field} both create {each}."
            raise Blocked("DuplicateObject", each.field, message, "Give one of them another name.")
