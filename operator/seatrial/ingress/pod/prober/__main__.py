"""The entry point of a scale test's prober pod. It runs one round and prints how that ended."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.prober.api import Api, in_cluster
from seatrial.ingress.pod.prober.backend_monitor import BackendMonitor
from seatrial.ingress.pod.prober.cold_start import time_cold_start
from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.prober.headroom import Headroom
from seatrial.ingress.pod.prober.monitors import Monitors
from seatrial.ingress.pod.prober.scraper import Scraper
from seatrial.ingress.pod.prober.steps import run_steps
from seatrial.ingress.pod.prober.supervision import SupervisionCheck
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.watch import watch_steady_route
from seatrial.ingress.pod.prober.writer import Writer
from seatrial.ingress.pod.records import Ended, ProberStopped, Record, StopReason
from seatrial.inpod import emit
from seatrial.kube.errors import Denied, KubeError, NoLogin, Refused
from seatrial.runtime.stalls import Stalls, detecting_stalls


async def run_to_end(work: Awaitable[None]) -> Ended:
    """Await the work, and return the record that says why it ended."""
    ended = Ended()
    try:
        await work
    except* (ProberStopped, KubeError) as problems:
        ended = _explained(problems)
    return ended


def _explained(problem: BaseException) -> Ended:
    if isinstance(problem, BaseExceptionGroup):
        return _explained(problem.exceptions[0])
    if isinstance(problem, ProberStopped):
        return problem.record
    if isinstance(problem, Denied):
        return Ended(StopReason.MISSING_GRANT, str(problem)[:600])
    # A token stays invalid even if its ServiceAccount is created again.
    if isinstance(problem, NoLogin):
        return Ended(
            StopReason.MISSING_GRANT, "its token is no longer valid, as when the grant was revoked"
        )
    stop = (
        StopReason.REQUEST_REFUSED if isinstance(problem, Refused) else StopReason.API_UNAVAILABLE
    )
    return Ended(stop, f"A request of the prober failed: {str(problem)[:600]}")


async def probe(
    config: ProberConfig, api: Api, writer: Writer, stalls: Stalls, report: Callable[[Record], None]
) -> None:
    """Time a cold start or run the steps, as the configuration says, with the monitors active."""
    scraper, watch = (
        Scraper(config.scrape_targets, api, report, writer.headroom),
        watch_steady_route(api, config.routes, writer.headroom.release_connections),
    )
    backend = BackendMonitor(config, stalls, report)
    traffic = SteadyTraffic(config, stalls, backend, report)
    monitors = Monitors(
        config, scraper, watch, traffic, SupervisionCheck(api, config.test), backend
    )
    if target := config.cold_start:
        await monitors.run_under_traffic(partial(time_cold_start, config, target, api, report))
    else:
        context = RoundContext(config, writer, watch, backend, report)
        await monitors.run(partial(run_steps, context, scraper, traffic, stalls, api))


async def main(config: ProberConfig) -> None:
    async with in_cluster() as api, detecting_stalls() as stalls:
        writer = Writer(api, config.routes, config.writes_per_second, emit, Headroom(config, emit))
        task = asyncio.create_task(run_to_end(probe(config, api, writer, stalls, emit)))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        try:
            with suppress(asyncio.CancelledError):
                emit(await task)
        finally:
            await writer.drain()


if __name__ == "__main__":
    asyncio.run(main(ProberConfig.from_argument(sys.argv[1])))
