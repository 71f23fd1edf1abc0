"""Times a new replica of the ingress controller, from its pod's creation until it is Ready and
serves.
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from yarl import URL

from seatrial.ingress.pod.config import ColdStartTarget, ProberConfig, Replica
from seatrial.ingress.pod.prober.api import Api, retried
from seatrial.ingress.pod.prober.propagation import RouteChecker, describe, routes_with_backend
from seatrial.ingress.pod.prober.reachability import require_connections
from seatrial.ingress.pod.prober.watch import Watch, is_set_within
from seatrial.ingress.pod.records import (
    ColdStart,
    ProberStopped,
    ReadyForColdStart,
    Record,
    StopReason,
    ms,
)
from seatrial.ingress.pod.routes import Manifest


class _NewPod:
    """Follows the first controller pod that appears and is not among the `known` ones."""

    def __init__(self, known: set[str]) -> None:
        self._known = known
        self.name = self.address = ""
        self.created = 0.0
        self.ready: float | None = None
        self.deleted = False
        self.has_address, self.is_ready = asyncio.Event(), asyncio.Event()

    def on_event(self, event: str, pod: Manifest) -> None:
        name, status, now = pod["metadata"]["name"], pod.get("status", {}), time.monotonic()
        if not self.name and name not in self._known:
            self.name, self.created = name, now
        if name != self.name:
            return
        self.deleted = event == "DELETED" or "deletionTimestamp" in pod["metadata"]
        if address := status.get("podIP"):
            self.address = address
            self.has_address.set()
        conditions = {each["type"]: each["status"] for each in status.get("conditions", [])}
        if conditions.get("Ready") == "True" and self.ready is None:
            self.ready = now
            self.is_ready.set()


async def time_cold_start(
    config: ProberConfig, target: ColdStartTarget, api: Api, report: Callable[[Record], None]
) -> None:
    """Ask the operator for one more replica, and report how long that takes to start."""
    path, selector = (
        f"/api/v1/namespaces/{target.namespace}/pods",
        {"labelSelector": target.selector},
    )
    before = await retried(partial(api.send, "GET", str(URL(path).with_query(selector))))
    new_pod = _NewPod({pod["metadata"]["name"] for pod in before["items"]})
    watch = Watch(api, path, selector, new_pod.on_event)
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(watch.run())
        if not await watch.wait_until_open(config.serve_timeout):
            raise ProberStopped(
                StopReason.API_UNAVAILABLE, "The prober cannot watch the controller's pods."
            )
        began = time.monotonic()
        connecting = tasks.create_task(_require_connection(config, new_pod))
        report(ReadyForColdStart())
        result, error = await _time(config, new_pod)
        following.cancel()
        connecting.cancel()
    # Events may have arrived late, and the replica may have had to wait for the API server.
    if watch.disconnected_since(began):
        raise ProberStopped(
            StopReason.API_UNAVAILABLE, "The prober's watch broke during the cold start."
        )
    if result:
        report(result)
    if error:
        raise error


async def _require_connection(config: ProberConfig, new_pod: _NewPod) -> None:
    await new_pod.has_address.wait()
    await new_pod.is_ready.wait()
    await require_connections(
        config, [Replica(new_pod.name, new_pod.address, config.replicas[0].port)]
    )


async def _time(
    config: ProberConfig, new_pod: _NewPod
) -> tuple[ColdStart | None, ProberStopped | None]:
    """Return the new replica's times, if there are any, and the error that ends the run, if any."""
    late = f"After {config.serve_timeout:g} s, the added replica"
    if not await is_set_within(config.serve_timeout, new_pod.has_address):
        return None, ProberStopped(StopReason.REPLICA_NOT_READY, f"{late} has not started.")
    checker = RouteChecker(config)
    replica = Replica(new_pod.name, new_pod.address, config.replicas[0].port)
    routes = routes_with_backend(config, config.steps[-1])
    outcome = await checker.await_all(routes, [replica], time.monotonic())
    if not isinstance(outcome, list):
        await is_set_within(config.serve_timeout, new_pod.is_ready)
    created, ready = new_pod.created, new_pod.ready
    result = ColdStart(
        new_pod.name,
        ready_ms=ready and ms(ready - created),
        serving_ms=None if isinstance(outcome, list) else ms(outcome - created),
        unserved_while_ready_ms=ready and ms(max(checker.last_miss - ready, 0)),
    )
    if new_pod.deleted:
        evidence = f"The added replica {new_pod.name} was deleted while it was being timed."
        return None, ProberStopped(StopReason.REPLICA_NOT_READY, evidence)
    if ready is None:
        return result, ProberStopped(
            StopReason.REPLICA_NOT_READY, f"{late} {new_pod.name} is not Ready."
        )
    if isinstance(outcome, list):
        evidence = f"{late} is Ready, but {describe(outcome)}."
        return result, ProberStopped(
            StopReason.NEVER_SERVED, evidence, {new_pod.name: outcome[0].answer}
        )
    return result, None
