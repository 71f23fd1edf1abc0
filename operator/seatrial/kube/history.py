"""Replays the changes to some objects since a resource version, by a short watch."""

import time
from collections.abc import Callable

import tenacity

from seatrial.kube.client import Client, Query
from seatrial.kube.errors import Unavailable
from seatrial.kube.informer import Change
from seatrial.kube.replies import error_in, parse_event

# A watch never says that it has caught up. Past changes arrive at once, unless the server's cache
# lags, so the watch stays open this long.
_SECONDS = 3


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(Unavailable),
    wait=tenacity.wait_fixed(0.5),
    stop=tenacity.stop_after_attempt(8),
    reraise=True,
)
async def changes_since(
    client: Client, query: Query, version: str, is_last: Callable[[Change], bool]
) -> list[Change]:
    """The changes after `version`, ending early with the first for which `is_last` is true.

    Raises Expired if the server no longer has them.
    """
    changes: list[Change] = []
    async with client.watch(query, version, _SECONDS) as lines:
        opened = time.monotonic()
        async for line in lines:
            event = parse_event(line)
            if event["type"] == "ERROR":
                raise error_in(event["object"])
            if event["type"] != "BOOKMARK":
                changes.append(Change(event["type"], event["object"], time.monotonic()))
                if is_last(changes[-1]):
                    return changes
    if time.monotonic() - opened < _SECONDS - 1:
        raise Unavailable("the server ended the watch early")
    return changes
