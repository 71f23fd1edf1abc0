"""Timing a new replica, from its pod's creation until it is Ready and until it serves."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from yarl import URL

from seatrial.ingress.pod.orders import Newcomer, Orders, Replica
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.serving import Checker, describe, servable
from seatrial.ingress.pod.records import ColdStart, Record, Stop, Stopped, Watching, ms
from seatrial.kube.errors import Unavailable


class _Arrival:
    """The first pod that was not there before."""

    def __init__(self, known: set[str]) -> None:
        self._known = known
        self.name = self.address = ""
        self.created = 0.0
        self.ready: float | None = None
        self.has_address, self.is_ready = asyncio.Event(), asyncio.Event()

    def see(self, pod: dict[str, Any]) -> None:
        name, status, now = pod["metadata"]["name"], pod.get("status", {}), time.monotonic()
        if not self.name and name not in self._known:
            self.name, self.created = name, now
        if name != self.name:
            return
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
    path = f"/api/v1/namespaces/{where.namespace}/pods"
    before = await api.send("GET", str(URL(path).with_query(labelSelector=where.selector)))
    arrival = _Arrival({pod["metadata"]["name"] for pod in before["items"]})

    async def follow() -> None:
        while True:
            with suppress(Unavailable):
                async for pod in api.watch(path, where.selector):
                    arrival.see(pod)
                continue
            await asyncio.sleep(1)

    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(follow())
        report(Watching())
        await _time(orders, arrival, report)
        following.cancel()


async def _time(orders: Orders, arrival: _Arrival, report: Callable[[Record], None]) -> None:
    late = f"After {orders.patience:g} s, the added replica"
    if not await _within(orders.patience, arrival.has_address):
        raise Stopped(Stop.REPLICA_NOT_READY, f"{late} has not started.")
    checker = Checker(orders)
    replica = Replica(arrival.name, arrival.address, orders.replicas[0].port)
    routes = servable(orders, orders.steps[-1])
    outcome = await checker.await_all(routes, [replica], time.monotonic())
    if not isinstance(outcome, list):
        await _within(orders.patience, arrival.is_ready)
    created, ready = arrival.created, arrival.ready
    report(
        ColdStart(
            arrival.name,
            ready_ms=ready and ms(ready - created),
            serving_ms=None if isinstance(outcome, list) else ms(outcome - created),
            unserved_while_ready_ms=ready and ms(max(checker.last_miss - ready, 0)),
        )
    )
    if ready is None:
        raise Stopped(Stop.REPLICA_NOT_READY, f"{late} {arrival.name} is not Ready.")
    if isinstance(outcome, list):
        raise Stopped(Stop.NEVER_SERVED, f"{late} is Ready, but {describe(outcome)}.")


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
