"""Checks that an informer is up to date, by comparing its cache with a list from the API server.

A dead connection is noticed only when its watch should have ended, up to 100 s later. Until then, a
pod that has long been Ready still looks stuck. So the probe runs this check before it reports a
timeout.
"""

import time
from dataclasses import replace

from tenacity import AsyncRetrying, TryAgain, retry_if_exception_type

from seatrial.kube.client import Client
from seatrial.kube.informer import Change, Informer, until, within
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json

_DELIVERY_SECONDS = 2

_State = tuple[str, str | None]
"""An object's UID and resourceVersion. The version is None if the object has been deleted."""


async def catch_up(client: Client, informer: Informer, name: str | None = None) -> bool:
    """Wait until the informer has the API server's current state of one object, or of all.

    Returns True if the informer was behind, in which case its recent timestamps are late.
    """
    was_behind = False
    # If the watch disconnects during the comparison, the result means nothing, so compare again.
    async for attempt in AsyncRetrying(retry=retry_if_exception_type(TryAgain)):
        with attempt:
            await until(lambda: informer.live, informer)
            asked = time.monotonic()
            was_behind |= await _await_difference(client, informer, name, asked)
            if not informer.unbroken_since(asked):
                raise TryAgain
    return was_behind


async def _await_difference(
    client: Client, informer: Informer, name: str | None, asked: float
) -> bool:
    """List the objects, and wait until each change that the cache lacks arrives on the watch.

    Returns True if that took longer than a healthy watch needs.
    """
    fields = None if name is None else f"metadata.name={name}"
    query = replace(informer.query, fields=fields, metadata_only=True, transform=_identity)
    known = dict(map(_state, informer if name is None else filter(None, [informer.get(name)])))
    arrived: set[_State] = set()

    def record_arrival(change: Change) -> None:
        gone = change.type == "DELETED"
        arrived.add((uid_of(change.object), None) if gone else _state(change.object))

    with informer.subscribed(record_arrival):
        items, _ = await client.list_all(query)
        listed = dict(map(_state, items))
        missing = {(it, listed.get(it)) for it in known | listed if listed.get(it) != known.get(it)}

        def settled() -> bool:
            return missing <= arrived or not informer.unbroken_since(asked)

        if await within(_DELIVERY_SECONDS, settled, informer):
            return False
        return await until(settled, informer)


def _identity(obj: Json) -> Json:
    return {"metadata": {key: obj["metadata"][key] for key in ("uid", "resourceVersion")}}


def _state(obj: Json) -> _State:
    return uid_of(obj), obj["metadata"]["resourceVersion"]
