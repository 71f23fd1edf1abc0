"""What all phases of a prober's round share: the route writer, and waiting for routes to be served.

When a route is never served, this module also decides whether the ingress controller is to blame.
"""

import asyncio
import math
import time
from collections.abc import Callable

from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.prober.backend_monitor import BackendMonitor
from seatrial.ingress.pod.prober.http_request import PROBER_EXHAUSTED, REQUEST_SECONDS, SERVED
from seatrial.ingress.pod.prober.propagation import (
    PollResult,
    RouteChecker,
    Unserved,
    describe,
    summarise,
)
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.prober.writer import Write, Writer
from seatrial.ingress.pod.records import NO_UPSTREAM, ProberStopped, Quiet, Record, StopReason
from seatrial.ingress.pod.routes import PREFLIGHT, STEADY


class RoundContext:
    def __init__(
        self,
        config: ProberConfig,
        writer: Writer,
        watch: Watch,
        backend: BackendMonitor,
        report: Callable[[Record], None],
    ) -> None:
        self.config, self.writer, self.report = config, writer, report
        self.checker = RouteChecker(config)
        self.watch, self.backend = watch, backend
        self._settled_at = math.inf if config.churn_services else 0
        self._last_served_write = time.monotonic()
        """When the prober sent the latest write that every replica has served."""

    @property
    def controller_may_be_disconnected(self) -> bool:
        """Whether the controller may still be disconnected after an outage of the API server.

        A controller reconnects after a backoff of its own. Only serving a later change proves that
        it is back.
        """
        return self.watch.disconnected_since(self._last_served_write)

    def record_served(self, write: Write) -> None:
        self._last_served_write = write.sent

    async def rest(self, seconds: float) -> None:
        """Wait, and report that the test changed nothing meanwhile.

        Every replica must have served the test's last change.
        """
        began = max(time.monotonic(), self._settled_at)
        await asyncio.sleep(seconds)
        # An empty interval still tells the operator the prober's time.
        self.report(Quiet(min(began, ended := time.monotonic()), ended))

    def expect_late_effects(self, seconds: float) -> None:
        """Note that something which the test did may still cause reloads for that long."""
        self._settled_at = max(self._settled_at, time.monotonic() + seconds)

    def record_applied(self, began: float) -> None:
        """Like `record_served`, for a change that was no write of the prober."""
        self._last_served_write = began
        self.writer.headroom.record_served()

    async def service_for(self, route: str) -> str:
        """Return the Service that a route is to point at. Create it if each route has its own."""
        if self.config.routes.service_mode != "PerRoute":
            return "backend"
        await self.writer.create_service(route)
        return route

    def for_each_replica(self, answer: str) -> list[str]:
        return [answer] * len(self.config.replicas)

    async def poll(
        self, route: str, since: float, old: list[str], new: list[str] | None = None
    ) -> list[PollResult]:
        """Wait for a change on every replica.

        `old` and `new` hold each replica's expected response before and after the change.
        """
        expectations = zip(
            self.config.replicas, old, new or self.for_each_replica(SERVED), strict=True
        )
        polls = await asyncio.gather(
            *(
                self.checker.poll(replica, route, since, *answers)
                for replica, *answers in expectations
            )
        )
        self.writer.headroom.record_served()
        return polls

    async def await_routes(self, routes: list[str]) -> float:
        """Wait until every replica serves all of the routes, and return when that happened."""
        outcome = await self.checker.await_all(routes, self.config.replicas, time.monotonic())
        if isinstance(outcome, list):
            raise self.external_cause(outcome) or await self.unserved_error(
                StopReason.NEVER_SERVED, outcome
            )
        self.writer.headroom.record_served()
        return outcome

    async def refuse_load_balancers(self) -> None:
        """Stop if the first two routes have different addresses, and so a load balancer each."""
        first, second = [await self.writer.addresses(route) for route in (STEADY, PREFLIGHT)]
        if first and second and first.isdisjoint(second):
            evidence = f"Two routes were given different addresses: {min(first)} and {min(second)}."
            raise ProberStopped(StopReason.LOAD_BALANCER_PER_ROUTE, evidence)

    def external_cause(self, missing: list[Unserved]) -> ProberStopped | None:
        """Return an error if the prober or the API server may be why the routes are not served."""
        if any(one.answer == PROBER_EXHAUSTED for one in missing):
            return ProberStopped(StopReason.PROBER_OVERLOADED, "The prober ran out of sockets.")
        if missing and self.controller_may_be_disconnected:
            evidence = f"{self._describe(missing)} The API server was out of reach meanwhile."
            return ProberStopped(StopReason.API_UNAVAILABLE, evidence)
        if missing and self.backend.stalled_seconds(time.monotonic() - REQUEST_SECONDS):
            evidence = f"{self._describe(missing)} The test's own backend stalled meanwhile."
            if any(one.answer in NO_UPSTREAM for one in missing):
                return ProberStopped(StopReason.BACKEND_UNREACHABLE, evidence)
        return None

    async def unserved_error(self, stop: StopReason, missing: list[Unserved]) -> ProberStopped:
        """Return the error for routes that the controller did not serve in time."""
        if stop is StopReason.NEVER_SERVED:
            self.report(summarise(missing))
        evidence = self._describe(missing)
        if rejection_reason := await self.writer.rejection_reason(missing[0].route):
            evidence += f" Its status says {rejection_reason}."
        return ProberStopped(stop, evidence, {one.replica: one.answer for one in missing})

    def _describe(self, missing: list[Unserved]) -> str:
        return f"After {self.config.serve_timeout:g} s, {describe(missing)}."
