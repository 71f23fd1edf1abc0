"""Creating, applying and deleting the objects that templates describe."""

from collections.abc import Callable

from seatrial.gate.context import Gate
from seatrial.gate.objects.following import follow
from seatrial.gate.objects.places import locate
from seatrial.gate.objects.refusals import refusals
from seatrial.gate.templates import Template
from seatrial.kube.objects import is_deleting
from seatrial.model.base import Json
from seatrial.model.gate import ObjectRecord
from seatrial.runtime.pruning import claims_removal


async def create(gate: Gate, template: Template, *, dry_run: bool = False) -> Json:
    """Create it with no owner reference, which foreground deletion would follow past Retain."""
    place, owner = await locate(gate, template.record), gate.owner
    with refusals(template, str(template)):
        if not dry_run:
            return await owner.create(place.resource, template.body, dependent=False)
        body = owner.stamped(template.body, dependent=False)
        return await owner.runner.create(place.resource, place.namespace, body, dry_run=True)


async def create_once(gate: Gate, template: Template) -> Json:
    """Create a step's object. After Unavailable it may or may not have been created."""
    place = await locate(gate, template.record)
    body = gate.owner.stamped(template.body, dependent=False)
    with refusals(template, str(template)):
        return await gate.owner.runner.create_at_most_once(place.resource, place.namespace, body)


async def apply(gate: Gate, template: Template, existing: Json, *, dry_run: bool = False) -> Json:
    """Apply an edit. `existing` must come from `fetch`: a watch drops who set which field."""
    resource, runner = (await locate(gate, template.record)).resource, gate.owner.runner
    body = gate.owner.stamped(template.body, dependent=False)
    with refusals(template, f"the edit of {template}"):
        await runner.own_as_applied(resource, existing)
        stored = await runner.apply(resource, existing, body, dry_run=dry_run)
        # What is adopted has the marks of whatever applied it, and an apply removes only its own.
        if not dry_run and (removal := claims_removal(stored["metadata"])):
            return await runner.patch(resource, stored, {"metadata": removal})
        return stored


async def remove(gate: Gate, record: ObjectRecord, accepted: Callable[[], None]) -> None:
    """Returns once the object is gone, and its pods with it. Calls back when the wait begins."""
    async with gate.watching() as watcher:
        followed = await follow(gate, watcher, record)
        if (obj := followed.present(record)) and not is_deleting(obj):
            await gate.owner.runner.delete(followed.resource, obj, propagation="Foreground")
        while followed.present(record):
            accepted()
            await watcher.pause()
