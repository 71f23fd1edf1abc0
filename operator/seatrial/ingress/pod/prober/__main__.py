import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from seatrial.ingress.pod.orders import Orders
from seatrial.ingress.pod.prober.api import Api, in_cluster
from seatrial.ingress.pod.prober.cold_start import time_cold_start
from seatrial.ingress.pod.prober.meters import Meters
from seatrial.ingress.pod.prober.oversight import Oversight
from seatrial.ingress.pod.prober.rig import Rig
from seatrial.ingress.pod.prober.study import study
from seatrial.ingress.pod.prober.supervision import SupervisionCheck
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.watch import watch_steady_route
from seatrial.ingress.pod.prober.writer import Writer
from seatrial.ingress.pod.records import Ended, Record, Stop, Stopped
from seatrial.inpod import emit
from seatrial.kube.errors import Denied, KubeError, NoLogin, Refused
from seatrial.runtime.stalls import Stalls, detecting_stalls


async def ending_of(work: Awaitable[None]) -> Ended:
    ended = Ended()
    try:
        await work
    except* (Stopped, KubeError) as problems:
        ended = _explained(problems)
    return ended


def _explained(problem: BaseException) -> Ended:
    if isinstance(problem, BaseExceptionGroup):
        return _explained(problem.exceptions[0])
    if isinstance(problem, Stopped):
        return problem.record
    if isinstance(problem, Denied):
        return Ended(Stop.MISSING_GRANT, str(problem)[:600])
    if isinstance(problem, NoLogin):  # a new ServiceAccount of that name does not revive it
        return Ended(Stop.MISSING_GRANT, "its token is void, as after the grant was revoked")
    stop = Stop.REQUEST_REFUSED if isinstance(problem, Refused) else Stop.API_UNAVAILABLE
    return Ended(stop, f"A request of the prober failed: {str(problem)[:600]}")


async def probe(
    orders: Orders, api: Api, writer: Writer, stalls: Stalls, report: Callable[[Record], None]
) -> None:
    meters, watch = Meters(orders.meters, api, report), watch_steady_route(api, orders.routes)
    traffic = SteadyTraffic(orders, stalls, report)
    oversight = Oversight(orders, meters, watch, traffic, SupervisionCheck(api, orders.test))
    if where := orders.newcomer:
        await oversight.run_under_traffic(partial(time_cold_start, orders, where, api, report))
    else:
        rig = Rig(orders, writer, watch, report)
        await oversight.run(partial(study, rig, meters, traffic, stalls))


async def main(orders: Orders) -> None:
    async with in_cluster() as api, detecting_stalls() as stalls:
        writer = Writer(api, orders.routes, orders.writes_per_second, emit)
        task = asyncio.create_task(ending_of(probe(orders, api, writer, stalls, emit)))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        try:
            with suppress(asyncio.CancelledError):
                emit(await task)
        finally:
            await writer.drain()


if __name__ == "__main__":
    asyncio.run(main(Orders.from_argument(sys.argv[1])))
