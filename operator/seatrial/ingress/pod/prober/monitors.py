"""Runs the prober's work together with the background checks that can stop it.

Those check that the operator still supervises the test, that no replica of the controller nears its
memory limit, that the steady route still exists, and that requests to it succeed.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.prober.http_request import SERVED, send_request
from seatrial.ingress.pod.prober.scraper import Scraper
from seatrial.ingress.pod.prober.supervision import SupervisionCheck
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.records import ProberStopped, StopReason
from seatrial.ingress.pod.routes import STEADY

Work = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Monitors:
    config: ProberConfig
    scraper: Scraper
    watch: Watch
    traffic: SteadyTraffic
    supervision: SupervisionCheck

    async def run(self, work: Work) -> None:
        """Run `work` beside the checks. `work` must start the background traffic itself.

        Raise ProberStopped or KubeError, which may be inside an ExceptionGroup.
        """
        # A NetworkPolicy may block direct requests to the backend, so see whether they ever work.
        backend_answered = await self._backend_answers()
        try:
            async with asyncio.TaskGroup() as tasks:
                checks = (self.supervision, self.scraper, self.watch)
                running = [tasks.create_task(each.run()) for each in checks]
                await self.supervision.confirmed.wait()
                await work()
                for task in running:
                    task.cancel()
        except* ProberStopped as stops:
            # The requests may have failed because the backend's node died. Kubernetes takes most of
            # a minute to notice that, so check the backend directly.
            if (
                backend_answered
                and stops.subgroup(_blames_controller)
                and not await self._backend_answers()
            ):
                evidence = "Requests failed, but the test's own backend no longer answers either."
                raise ProberStopped(StopReason.BACKEND_UNREACHABLE, evidence) from None
            raise
        finally:
            self.traffic.flush()

    async def run_under_traffic(self, work: Work) -> None:
        """Like `run`, and send the background traffic for as long as the work lasts."""

        async def both() -> None:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.traffic.run())
                await work()
                self.traffic.stop()

        await self.run(both)

    async def _backend_answers(self) -> bool:
        plain = replace(self.config.routes, tls=False)
        return await send_request(plain, self.config.backend, STEADY) == SERVED


def _blames_controller(problem: BaseException) -> bool:
    blame = (StopReason.NEVER_SERVED, StopReason.TRAFFIC_FAILING)
    return isinstance(problem, ProberStopped) and problem.record.stop in blame
