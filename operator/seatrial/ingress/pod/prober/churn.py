"""Keeps changing the endpoints of many Services, as the workloads of a busy cluster do.

Each Service has a route, and its selector alternates between the backend and no pod at all. So the
cluster rewrites its EndpointSlice, and no pod has to start.
"""

import itertools

from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.records import Churned
from seatrial.ingress.pod.routes import STEADY
from seatrial.runtime.rate_limits import RateLimiter


class Churn:
    def __init__(self, context: RoundContext) -> None:
        self._context = context
        self._uids: dict[str, str] = {}
        """The UIDs of the Services, by name."""

    async def create_routes(self) -> None:
        for number in range(self._context.config.churn_services):
            route = f"churn-{number}"
            self._uids[route] = (await self._context.writer.create_service(route)).uid
            await self._context.writer.create(route, route)

    async def run(self) -> None:
        """Change one Service after the other, until cancelled."""
        if not self._uids:
            return
        rate, changes = self._context.config.churn_per_second, itertools.count(1)
        pace = RateLimiter(rate)
        for backend in itertools.cycle(("none", STEADY)):
            for service, uid in self._uids.items():
                await pace.wait()
                await self._context.writer.select(service, uid, backend)
                if next(changes) % rate == 0:
                    self._context.report(Churned(rate))
