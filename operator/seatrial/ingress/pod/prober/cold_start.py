"""Timing a new replica, from its pod's creation until it is Ready and until it serves."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from yarl import URL

from seatrial.ingress.pod.orders import Newcomer, Orders, Replica
from seatrial.ingress.pod.prober.api import Api, retried
from seatrial.ingress.pod.prober.serving import Checker, describe, servable
from seatrial.ingress.pod.prober.watch import Watch, is_set_within
from seatrial.ingress.pod.records import ColdStart, Record, Stop, Stopped, Watching, ms
from seatrial.ingress.pod.routes import Manifest


class _Arrival:
    """The first pod that was not there before."""

    def __init__(self, known: set[str]) -> None:
        self._known = known
        self.name = self.address = ""
        self.created = 0.0
        self.ready: float | None = None
        self.deleted = False
        self.has_address, self.is_ready = asyncio.Event(), asyncio.Event()

    def see(self, event: str, pod: Manifest) -> None:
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
    orders: Orders, where: Newcomer, api: Api, report: Callable[[Record], None]
) -> None:
    path, selector = f"/api/v1/namespaces/{where.namespace}/pods", {"labelSelector": where.selector}
    before = await retried(partial(api.send, "GET", str(URL(path).with_query(selector))))
    arrival = _Arrival({pod["metadata"]["name"] for pod in before["items"]})
    watch = Watch(api, path, selector, arrival.see)
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(watch.run())
        if not await watch.opens(orders.patience):
            raise Stopped(Stop.API_UNAVAILABLE, "The prober cannot watch the controller's pods.")
        began = time.monotonic()
        report(Watching())
        result, trouble = await _time(orders, arrival)
        following.cancel()
    if watch.broke_since(began):  # the stamps may be late, and the replica may have had to wait
        raise Stopped(Stop.API_UNAVAILABLE, "The prober's watch broke during the cold start.")
    if result:
        report(result)
    if trouble:
        raise trouble


async def _time(orders: Orders, arrival: _Arrival) -> tuple[ColdStart | None, Stopped | None]:
    late = f"After {orders.patience:g} s, the added replica"
    if not await is_set_within(orders.patience, arrival.has_address):
        return None, Stopped(Stop.REPLICA_NOT_READY, f"{late} has not started.")
    checker = Checker(orders)
    replica = Replica(arrival.name, arrival.address, orders.replicas[0].port)
    routes = servable(orders, orders.steps[-1])
    outcome = await checker.await_all(routes, [replica], time.monotonic())
    if not isinstance(outcome, list):
        await is_set_within(orders.patience, arrival.is_ready)
    created, ready = arrival.created, arrival.ready
    result = ColdStart(
        arrival.name,
        ready_ms=ready and ms(ready - created),
        serving_ms=None if isinstance(outcome, list) else ms(outcome - created),
        unserved_while_ready_ms=ready and ms(max(checker.last_miss - ready, 0)),
    )
    if arrival.deleted:
        evidence = f"The added replica {arrival.name} was deleted while it was being timed."
        return None, Stopped(Stop.REPLICA_NOT_READY, evidence)
    if ready is None:
        return result, Stopped(Stop.REPLICA_NOT_READY, f"{late} {arrival.name} is not Ready.")
    if isinstance(outcome, list):
        return result, Stopped(Stop.NEVER_SERVED, f"{late} is Ready, but {describe(outcome)}.")
    return result, None
