"""Creating, applying and deleting the objects that templates describe."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from seatrial.gate.context import Gate
from seatrial.gate.objects.following import follow
from seatrial.gate.objects.places import fetch, locate
from seatrial.gate.objects.refusals import refusals
from seatrial.gate.templates import Template
from seatrial.kube.errors import Denied, Refused
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.gate import ObjectRecord
from seatrial.runtime.pruning import claims_removal


async def create(gate: Gate, template: Template, *, dry_run: bool = False) -> Json:
    """Create it with no owner reference, which foreground deletion would follow past Retain."""
    place, owner = await locate(gate, template.record), gate.owner
    with refusals(template, str(template)):
        if not dry_run:
            return await _seen_through(owner.create(place.resource, template.body, dependent=False))
        body = owner.stamped(template.body, dependent=False)
        return await owner.runner.create(place.resource, place.namespace, body, dry_run=True)


async def create_once(gate: Gate, template: Template) -> Json:
    """Create a step's object. After Unavailable it may or may not have been created."""
    place = await locate(gate, template.record)
    body = gate.owner.stamped(template.body, dependent=False)
    with refusals(template, str(template)):
        return await _seen_through(
            gate.owner.runner.create_at_most_once(place.resource, place.namespace, body)
        )


async def _seen_through(creation: Coroutine[Any, Any, Json]) -> Json:
    """A request that is abandoned as the gate is deleted could land after the teardown's look."""
    task = asyncio.create_task(creation)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


async def apply(gate: Gate, template: Template, existing: Json, *, dry_run: bool = False) -> Json:
    """Apply an edit. `existing` must come from `fetch`: a watch drops who set which field."""
    resource, runner = (await locate(gate, template.record)).resource, gate.owner.runner
    body = gate.owner.stamped(template.body, dependent=False)
    with refusals(template, f"the edit of {template}"):
        await _own_as_applied(gate, template, resource, existing)
        stored = await runner.apply(resource, existing, body, dry_run=dry_run)
        # What is adopted has the marks of whatever applied it, and an apply removes only its own.
        if not dry_run and (removal := claims_removal(stored["metadata"])):
            return await runner.patch(resource, stored, {"metadata": removal})
        return stored


async def _own_as_applied(gate: Gate, template: Template, resource: Resource, obj: Json) -> None:
    try:
        await gate.owner.runner.own_as_applied(resource, obj)
    except Denied:
        raise
    except Refused:  # its managers have been reordered, as by a try of ours whose reply was lost
        if (latest := await fetch(gate, template.record)) is None or uid_of(latest) != uid_of(obj):
            raise
        await gate.owner.runner.own_as_applied(resource, latest)


async def remove(gate: Gate, record: ObjectRecord, accepted: Callable[[], None]) -> None:
    """Returns once the object is gone, and its pods with it. Calls back when the wait begins."""
    async with gate.watching() as watcher:
        followed = await follow(gate, watcher, record)
        if (obj := followed.present(record)) and not is_deleting(obj):
            watcher.check()
            await gate.owner.runner.delete(followed.query.resource, obj, propagation="Foreground")
        while followed.present(record):
            accepted()
            await watcher.pause()
