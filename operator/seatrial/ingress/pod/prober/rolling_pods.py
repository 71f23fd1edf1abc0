"""Follows the pods that the operator replaces in a rollout, and notes when each one changes."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.routes import ROLLING, Manifest, RouteSet, rolling_pod


@dataclass
class Moment:
    """Something that happens to a pod once, with the monotonic time at which the watch saw it."""

    seen: asyncio.Event = field(default_factory=asyncio.Event)
    at: float = float("inf")

    def note(self) -> None:
        self.at = min(self.at, time.monotonic())
        self.seen.set()


@dataclass
class RollingPod:
    created: Moment = field(default_factory=Moment)
    ready: Moment = field(default_factory=Moment)
    terminating: Moment = field(default_factory=Moment)
    """When it was deleted, or when it failed."""
    gone: Moment = field(default_factory=Moment)


class RollingPods:
    def __init__(self, api: Api, routes: RouteSet) -> None:
        self._routes = routes
        self._pods = defaultdict[str, RollingPod](RollingPod)
        selector = ",".join(map("=".join, routes.selector(ROLLING).items()))
        path = f"/api/v1/namespaces/{routes.namespace}/pods"
        self.watch = Watch(api, path, {"labelSelector": selector}, self._on_event)

    def __getitem__(self, generation: int) -> RollingPod:
        return self._pods[self._routes.object_name(rolling_pod(generation))]

    def _on_event(self, event: str, manifest: Manifest) -> None:
        pod, status = self._pods[manifest["metadata"]["name"]], manifest.get("status", {})
        conditions = {each["type"]: each["status"] for each in status.get("conditions", [])}
        pod.created.note()
        if conditions.get("Ready") == "True":
            pod.ready.note()
        if event == "DELETED":
            pod.gone.note()
        deleted = event == "DELETED" or "deletionTimestamp" in manifest["metadata"]
        # It has no readiness probe, so it loses Ready only if it ends or its node does.
        if deleted or (pod.ready.seen.is_set() and conditions.get("Ready") != "True"):
            pod.terminating.note()
