"""A watch that resumes itself, and knows when it was broken."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.records import Stop, Stopped
from seatrial.ingress.pod.routes import STEADY, Manifest, RouteSet
from seatrial.kube.errors import KubeError

_SECONDS = 50  # a load balancer may cut a connection that is idle for a minute
_PAUSE_SECONDS = 1.0


class Watch:
    def __init__(
        self,
        api: Api,
        path: str,
        selectors: Mapping[str, str],
        see: Callable[[str, Manifest], None],
    ) -> None:
        """`see` gets the type and the object of each event."""
        self._api, self._path, self._selectors, self._see = api, path, selectors, see
        self.error: KubeError | None = None
        """Why the watch is disconnected, if its last request failed."""
        self._broken_until = -math.inf
        self._open = asyncio.Event()

    def broke_since(self, moment: float) -> bool:
        return self._broken_until >= moment

    async def opens(self, seconds: float) -> bool:
        """Whether it is open within that time."""
        return await is_set_within(seconds, self._open)

    async def run(self) -> None:
        """Until cancelled, or until `see` raises."""
        while True:
            due = time.monotonic() + _SECONDS - 1
            try:
                await self._follow()
                if time.monotonic() >= due:  # a server that shuts down ends it early
                    continue
            except KubeError as problem:
                self.error = problem
            self._broken_until = math.inf
            self._open.clear()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _follow(self) -> None:
        async with self._api.watch(self._path, self._selectors, _SECONDS) as events:
            self._broken_until = min(self._broken_until, time.monotonic())
            self.error = None
            self._open.set()
            async for event in events:
                if event["type"] != "ERROR":  # after which the server ends the watch
                    self._see(event["type"], event["object"])


async def is_set_within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def watch_steady_route(api: Api, routes: RouteSet) -> Watch:
    """The controller learns of routes through a watch too, so a break of this one excuses it."""
    name = routes.object_name(STEADY)

    def see(event: str, _: Manifest) -> None:
        if event == "DELETED":
            raise Stopped(Stop.ROUTE_LOST, f"Something else deleted the route {name}.")

    return Watch(api, routes.collection, {"fieldSelector": f"metadata.name={name}"}, see)
