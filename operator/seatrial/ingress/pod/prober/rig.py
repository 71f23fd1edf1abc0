"""What the parts of a round share: writing routes, waiting for them, and giving up on them."""

import asyncio
import time
from collections.abc import Callable

from seatrial.ingress.pod.orders import Orders
from seatrial.ingress.pod.prober.asking import OWN_FAULT, SERVED
from seatrial.ingress.pod.prober.serving import Checker, Poll, Unserved, describe, summarise
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.prober.writer import Write, Writer
from seatrial.ingress.pod.records import Record, Stop, Stopped
from seatrial.ingress.pod.routes import CANARY, STEADY


class Rig:
    def __init__(
        self, orders: Orders, writer: Writer, watch: Watch, report: Callable[[Record], None]
    ) -> None:
        self.orders, self.writer, self.report = orders, writer, report
        self.checker = Checker(orders)
        self.watch = watch
        self._last_heard = time.monotonic()
        """When the latest write was sent that every replica is known to have heard of."""

    @property
    def after_an_outage(self) -> bool:
        """Whether the controller may have been cut off from the API server.

        It comes back with a backoff of its own, so only a change that it serves ends the doubt.
        """
        return self.watch.broke_since(self._last_heard)

    def note_served(self, write: Write) -> None:
        self._last_heard = write.sent

    async def service_for(self, route: str) -> str:
        if self.orders.routes.backends != "PerRoute":
            return "backend"
        await self.writer.create_service(route)
        return route

    def everywhere(self, answer: str) -> list[str]:
        return [answer] * len(self.orders.replicas)

    async def poll(
        self, route: str, since: float, old: list[str], new: list[str] | None = None
    ) -> list[Poll]:
        """`old` and `new` have each replica's answer before the change and after it."""
        turns = zip(self.orders.replicas, old, new or self.everywhere(SERVED), strict=True)
        return await asyncio.gather(
            *(self.checker.poll(replica, route, since, *answers) for replica, *answers in turns)
        )

    async def await_routes(self, routes: list[str]) -> float:
        """When every replica served them all."""
        outcome = await self.checker.await_all(routes, self.orders.replicas, time.monotonic())
        if isinstance(outcome, list):
            raise self.excuse(outcome) or await self.gave_up(Stop.NEVER_SERVED, outcome)
        return outcome

    async def refuse_load_balancers(self) -> None:
        first, second = [await self.writer.addresses(route) for route in (STEADY, CANARY)]
        if first and second and first.isdisjoint(second):
            evidence = f"Two routes were given different addresses: {min(first)} and {min(second)}."
            raise Stopped(Stop.LOAD_BALANCER_PER_ROUTE, evidence)

    def excuse(self, missing: list[Unserved]) -> Stopped | None:
        """Why it need not be the controller's fault that those are missing."""
        if any(one.answer == OWN_FAULT for one in missing):
            return Stopped(Stop.PROBER_OVERLOADED, "The prober ran out of sockets.")
        if missing and self.after_an_outage:
            evidence = f"{self._describe(missing)} The API server was out of reach meanwhile."
            return Stopped(Stop.API_UNAVAILABLE, evidence)
        return None

    async def gave_up(self, stop: Stop, missing: list[Unserved]) -> Stopped:
        if stop is Stop.NEVER_SERVED:
            self.report(summarise(missing))
        evidence = self._describe(missing)
        if objection := await self.writer.objection(missing[0].route):
            evidence += f" Its status says {objection}."
        return Stopped(stop, evidence)

    def _describe(self, missing: list[Unserved]) -> str:
        return f"After {self.orders.patience:g} s, {describe(missing)}."
