"""What goes on beside any work of the prober, and can stop it: meters, a watch and traffic."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from seatrial.ingress.pod.orders import Orders
from seatrial.ingress.pod.prober.asking import SERVED, ask
from seatrial.ingress.pod.prober.meters import Meters
from seatrial.ingress.pod.prober.supervision import SupervisionCheck
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.records import Stop, Stopped
from seatrial.ingress.pod.routes import STEADY

Work = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Oversight:
    orders: Orders
    meters: Meters
    watch: Watch
    traffic: SteadyTraffic
    supervision: SupervisionCheck

    async def run(self, work: Work) -> None:
        """For work that starts the traffic itself. Raises Stopped or KubeError, even in a group."""
        backend_answered = await self._backend_answers()  # a NetworkPolicy may forbid it
        try:
            async with asyncio.TaskGroup() as tasks:
                monitors = (self.supervision, self.meters, self.watch)
                beside = [tasks.create_task(each.run()) for each in monitors]
                await self.supervision.confirmed.wait()
                await work()
                for task in beside:
                    task.cancel()
        except* Stopped as stops:
            # Kubernetes takes most of a minute to notice a dead node, and the guards are faster.
            if (
                backend_answered
                and stops.subgroup(_blames_controller)
                and not await self._backend_answers()
            ):
                evidence = "Requests failed, but the test's own backend no longer answers either."
                raise Stopped(Stop.BACKEND_UNREACHABLE, evidence) from None
            raise
        finally:
            self.traffic.flush()

    async def run_under_traffic(self, work: Work) -> None:
        async def both() -> None:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.traffic.run())
                await work()
                self.traffic.stop()

        await self.run(both)

    async def _backend_answers(self) -> bool:
        plain = replace(self.orders.routes, tls=False)
        return await ask(plain, self.orders.backend, STEADY) == SERVED


def _blames_controller(problem: BaseException) -> bool:
    blame = (Stop.NEVER_SERVED, Stop.TRAFFIC_FAILING)
    return isinstance(problem, Stopped) and problem.record.stop in blame
