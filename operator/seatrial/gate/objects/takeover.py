"""Whether a gate may write to a database or a companion that exists."""

from seatrial.gate.context import Gate
from seatrial.gate.objects.places import is_ours
from seatrial.gate.objects.refusals import already_exists
from seatrial.gate.templates import Template
from seatrial.kube.client import Query
from seatrial.kube.objects import dig, is_deleting, label_of, uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import OWNER_LABEL, Json
from seatrial.runtime.problems import Blocked


async def require_takeover(gate: Gate, template: Template, existing: Json) -> None:
    """Raises Blocked unless the object is the gate's own, or the gate may adopt it."""
    status = gate.status
    record = status.database if template is gate.database else status.companion(template.record)
    if is_deleting(existing):
        message = f"An earlier {template} is still being deleted."
        raise Blocked("AlreadyExists", str(template), message, "Wait until it is gone.")
    if gate.owner.owns(existing) or (record and is_ours(gate, record, existing)):
        return
    if not gate.spec.database.adopt:
        raise already_exists(template)
    await require_ungoverned(gate, template, existing)


async def require_ungoverned(gate: Gate, template: Template, existing: Json) -> None:
    query = Query(Resource.of(gate.subject.kind), gate.owner.namespace)
    for other in (await gate.cluster.client.list_all(query))[0]:
        records = [dig(other, "status", "database"), *(dig(other, "status", "companions") or [])]
        claimed = any(each and each.get("uid") == uid_of(existing) for each in records)
        claimed = claimed or label_of(existing, OWNER_LABEL) == uid_of(other)
        if claimed and uid_of(other) != gate.owner.uid:
            message = f"{template} belongs to another gate, and cannot be adopted."
            remedy = "Delete that gate under deletionPolicy: Retain."
            raise Blocked("AlreadyExists", str(template), message, remedy)
