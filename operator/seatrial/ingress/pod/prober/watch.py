"""A Kubernetes watch for the prober pod. It reconnects, and remembers when it was disconnected."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.records import ProberStopped, StopReason
from seatrial.ingress.pod.routes import RELEASE_ANNOTATION, STEADY, Manifest, RouteSet
from seatrial.kube.errors import KubeError

# Each watch request lasts this long, because a load balancer may cut a connection after an idle
# minute.
_SECONDS = 50
_PAUSE_SECONDS = 1.0


class Watch:
    def __init__(
        self,
        api: Api,
        path: str,
        selectors: Mapping[str, str],
        on_event: Callable[[str, Manifest], None],
    ) -> None:
        """`on_event` is called with the type and the object of each event."""
        self._api, self._path, self._selectors, self._on_event = api, path, selectors, on_event
        self.error: KubeError | None = None
        """Why the watch is disconnected, if its last request failed."""
        self._disconnected_until = -math.inf
        self._open = asyncio.Event()

    def disconnected_since(self, moment: float) -> bool:
        """Whether the watch has been disconnected at any time since that monotonic time."""
        return self._disconnected_until >= moment

    async def wait_until_open(self, seconds: float) -> bool:
        """Wait up to `seconds` for the watch to be connected, and return whether it is."""
        return await is_set_within(seconds, self._open)

    async def run(self) -> None:
        """Watch until cancelled, or until `on_event` raises."""
        while True:
            due = time.monotonic() + _SECONDS - 1
            try:
                await self._follow()
                # A watch that ends on time is simply renewed. An early end counts as a
                # disconnection.
                if time.monotonic() >= due:
                    continue
            except KubeError as problem:
                self.error = problem
            self._disconnected_until = math.inf
            self._open.clear()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _follow(self) -> None:
        async with self._api.watch(self._path, self._selectors, _SECONDS) as events:
            self._disconnected_until = min(self._disconnected_until, time.monotonic())
            self.error = None
            self._open.set()
            async for event in events:
                # An ERROR event needs no handling, because the server ends the watch after it.
                if event["type"] != "ERROR":
                    self._on_event(event["type"], event["object"])


async def is_set_within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def watch_steady_route(
    api: Api, routes: RouteSet, release: Callable[[], None] = lambda: None
) -> Watch:
    """Return a watch that stops the prober if someone deletes the route that gets the traffic.

    It also reveals outages of the API server. When this watch breaks, the controller's own watch
    has probably broken too, so a slow change is not the controller's fault.

    `release` is called when the operator asks the prober to close its held connections.
    """
    name = routes.object_name(STEADY)

    def on_event(event: str, route: Manifest) -> None:
        if RELEASE_ANNOTATION in route.get("metadata", {}).get("annotations", {}):
            release()
        if event == "DELETED":
            raise ProberStopped(StopReason.ROUTE_LOST, f"Something else deleted the route {name}.")

    return Watch(api, routes.collection, {"fieldSelector": f"metadata.name={name}"}, on_event)
