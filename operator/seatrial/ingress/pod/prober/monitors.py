"""Runs the prober's work together with the background checks that can stop it.

Those check that the operator still supervises the test, that no replica of the controller nears its
memory limit, that the steady route still exists, and that the backend answers.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.prober.backend_monitor import BackendMonitor
from seatrial.ingress.pod.prober.scraper import Scraper
from seatrial.ingress.pod.prober.supervision import SupervisionCheck
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.records import ProberStopped, StopReason

Work = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Monitors:
    config: ProberConfig
    scraper: Scraper
    watch: Watch
    traffic: SteadyTraffic
    supervision: SupervisionCheck
    backend: BackendMonitor

    async def run(self, work: Work) -> None:
        """Run `work` beside the checks. `work` must start the background traffic itself.

        Raise ProberStopped or KubeError, which may be inside an ExceptionGroup.
        """
        await self.backend.check()
        try:
            async with asyncio.TaskGroup() as tasks:
                checks = (self.supervision, self.scraper, self.watch, self.backend)
                running = [tasks.create_task(each.run()) for each in checks]
                await self.supervision.confirmed.wait()
                await work()
                for task in running:
                    task.cancel()
        except* ProberStopped as stops:
            # The requests may have failed because the backend's node died. Kubernetes takes most of
            # a minute to notice that, so check the backend directly.
            if stops.subgroup(_blames_controller) and not await self.backend.check():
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


def _blames_controller(problem: BaseException) -> bool:
    blame = (
        StopReason.NEVER_SERVED,
        StopReason.TRAFFIC_FAILING,
        StopReason.CANARY_NOT_SERVED,
        StopReason.BACKEND_NOT_REACHED,
    )
    return isinstance(problem, ProberStopped) and problem.record.stop in blame
