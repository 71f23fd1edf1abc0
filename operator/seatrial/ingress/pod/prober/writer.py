"""Creates, updates and deletes a scale test's routes, at a limited rate.

When the API server is overloaded or unreachable, all writes pause and the failed one is retried.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from seatrial.ingress.pod.prober.api import Api, retried
from seatrial.ingress.pod.prober.headroom import Headroom
from seatrial.ingress.pod.prober.issuer import Issuer
from seatrial.ingress.pod.records import WriteFailed
from seatrial.ingress.pod.routes import BACKEND_PORT, RUN_LABEL, UPDATED_PORT, Manifest, RouteSet
from seatrial.kube.errors import AlreadyExists, Conflict, NotFound, Unavailable
from seatrial.runtime.rate_limits import RateLimiter

# The API server's error texts for a webhook that did not answer, and for one that returned an
# error.
_WEBHOOK_FAILURES = ("failed calling webhook", "admission webhook")
_PAUSE_SECONDS = 1.0


@dataclass(frozen=True)
class Write:
    """A successful write, with its times on the monotonic clock."""

    uid: str
    sent: float
    """When the last attempt was sent."""
    acknowledged: float
    retried: bool
    """If true, an earlier attempt may have taken effect, so the change cannot be timed from
    `sent`."""


class Writer:
    def __init__(
        self,
        api: Api,
        routes: RouteSet,
        per_second: int,
        report: Callable[[WriteFailed], None],
        headroom: Headroom,
    ) -> None:
        self.headroom = headroom
        self._api, self._routes, self._report = api, routes, report
        self._pace = RateLimiter(per_second)
        self._issuer = Issuer(routes)
        self._in_flight: set[asyncio.Task[Manifest]] = set()

    async def create(self, route: str, service: str = "backend", port: int = BACKEND_PORT) -> Write:
        """Create a route. Any Secret of its own comes first, and is not part of the Write."""
        if self._routes.secret_per_route:
            secret = self._routes.secret(route, self._issuer.secret_data(route))
            await self._post(self._core_path("secrets"), secret)
        await self.headroom.reserve(added_routes=1)
        manifest = self._routes.manifest(route, service, port)
        return await self._post(self._routes.collection, manifest)

    async def create_service(self, route: str) -> Write:
        """Create a headless Service.

        Thousands of cluster IPs would exhaust the Service range, and add rules on every node.
        """
        service = self._routes.service(route, headless=True)
        return await self._post(self._core_path("services"), service)

    async def select(self, service: str, uid: str, backend: str) -> None:
        """Point a Service at the pods of that backend."""
        await self.headroom.reserve_for_endpoints()
        patch = {"metadata": {"uid": uid}, "spec": {"selector": self._routes.selector(backend)}}
        await self._call("PATCH", self._core_path("services", service), patch, [])

    async def rotate(self, route: str, revision: int) -> Write:
        """Give a route's Secret a new key and a new certificate."""
        await self.headroom.reserve()
        tries: list[float] = []
        patch = {"stringData": self._issuer.secret_data(route, revision)}
        secret = await self._call("PATCH", self._core_path("secrets", route), patch, tries)
        return _ended(secret["metadata"]["uid"], tries)

    async def update(self, route: str, uid: str) -> Write:
        await self.headroom.reserve()
        tries: list[float] = []
        spec = self._routes.manifest(route, "updated", UPDATED_PORT)["spec"]
        await self._call(
            "PATCH", self._path(route), {"metadata": {"uid": uid}, "spec": spec}, tries
        )
        return _ended(uid, tries)

    async def delete(self, route: str, uid: str) -> Write:
        await self.headroom.reserve(added_routes=-1)
        tries: list[float] = []
        try:
            await self._call("DELETE", self._path(route), {"preconditions": {"uid": uid}}, tries)
        except (NotFound, Conflict):
            # An earlier attempt deleted it. That can be so even on our first call, because aiohttp
            # repeats a DELETE whose connection was cut.
            return replace(_ended(uid, tries), retried=True)
        return _ended(uid, tries)

    async def addresses(self, route: str) -> set[str]:
        """Return the load balancer addresses in an Ingress's status."""
        entries = (await self._status(route)).get("loadBalancer", {}).get("ingress", [])
        return {each[key] for each in entries for key in ("ip", "hostname") if key in each}

    async def rejection_reason(self, route: str) -> str:
        """Return the reason why an HTTPRoute's status rejects it, or an empty string."""
        for parent in (await self._status(route)).get("parents", []):
            for each in parent.get("conditions", []):
                if each["type"] in ("Accepted", "ResolvedRefs") and each["status"] == "False":
                    return f"{each.get('reason')}: {each.get('message', '')[:300]}".rstrip(": .")
        return ""

    async def drain(self) -> None:
        """Wait for writes in flight.

        Otherwise one could create a route after the cleanup is done.
        """
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    async def _status(self, route: str) -> Manifest:
        with suppress(NotFound):
            return (await self._call("GET", self._path(route), None, [])).get("status") or {}
        return {}

    def _core_path(self, plural: str, name: str = "") -> str:
        collection = f"/api/v1/namespaces/{self._routes.namespace}/{plural}"
        return f"{collection}/{self._routes.object_name(name)}" if name else collection

    def _path(self, route: str) -> str:
        return f"{self._routes.collection}/{self._routes.object_name(route)}"

    async def _post(self, collection: str, manifest: Manifest) -> Write:
        tries: list[float] = []
        try:
            created = await self._call("POST", collection, manifest, tries)
        except AlreadyExists:
            created = await self._call(
                "GET", f"{collection}/{manifest['metadata']['name']}", None, []
            )
            # If it has this run's random label, an earlier attempt created it and the response was
            # lost. Otherwise it is someone else's.
            if created["metadata"].get("labels", {}).get(RUN_LABEL) != self._routes.nonce:
                raise
        return _ended(created["metadata"]["uid"], tries)

    async def _call(self, method: str, path: str, body: object, tries: list[float]) -> Manifest:
        """Send a request with retries, and append the time of each attempt to `tries`."""
        return await retried(partial(self._send, method, path, body, tries))

    async def _send(self, method: str, path: str, body: object, tries: list[float]) -> Manifest:
        await self._pace.wait()
        tries.append(time.monotonic())
        task = asyncio.create_task(self._api.send(method, path, body))
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)
        try:
            return await asyncio.shield(task)
        except Unavailable as problem:
            self._pace.pause(max(problem.retry_after, _PAUSE_SECONDS))
            if method != "GET":
                delayed = not any(words in str(problem) for words in _WEBHOOK_FAILURES)
                self._report(WriteFailed(str(problem)[:500], delayed))
            raise


def _ended(uid: str, tries: list[float]) -> Write:
    return Write(uid, tries[-1], time.monotonic(), len(tries) > 1)
