"""What happened to some objects while nobody was watching."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import Unavailable, error_from
from seatrial.kube.informer import Change, parse_event

# A watch never says that it has caught up. Its past comes at once, and this is for a lagging cache.
_SECONDS = 3
_TRIES = 8
_PAUSE_SECONDS = 0.5


async def changes_since(
    client: Client, query: Query, version: str, is_last: Callable[[Change], bool]
) -> list[Change]:
    """All after that version, or up to the one wanted. Raises Expired if they are forgotten."""
    for _ in range(_TRIES - 1):
        with suppress(Unavailable):
            return await _replay(client, query, version, is_last)
        await asyncio.sleep(_PAUSE_SECONDS)
    return await _replay(client, query, version, is_last)


async def _replay(
    client: Client, query: Query, version: str, is_last: Callable[[Change], bool]
) -> list[Change]:
    changes: list[Change] = []
    async with client.watch(query, version, _SECONDS) as lines:
        opened = time.monotonic()
        async for line in lines:
            if change := _change_in(line):
                changes.append(change)
                if is_last(change):
                    return changes
    if time.monotonic() - opened < _SECONDS - 1:
        raise Unavailable("the server ended the watch early")
    return changes


def _change_in(line: bytes) -> Change | None:
    event = parse_event(line)
    obj = event["object"]
    if event["type"] == "ERROR":
        raise error_from(obj.get("code", 500), json.dumps(obj))
    return None if event["type"] == "BOOKMARK" else Change(event["type"], obj, time.monotonic())
