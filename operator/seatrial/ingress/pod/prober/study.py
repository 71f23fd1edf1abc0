"""One round: canaries, then at each step a load and timed changes, under steady traffic."""

import asyncio
import time

from seatrial.ingress.pod.prober.asking import SERVED, UPDATED
from seatrial.ingress.pod.prober.changes import Changes
from seatrial.ingress.pod.prober.held import HeldConnections
from seatrial.ingress.pod.prober.loading import load
from seatrial.ingress.pod.prober.meters import Meters
from seatrial.ingress.pod.prober.rig import Rig
from seatrial.ingress.pod.prober.serving import servable, unserved
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.records import Loaded, StepBegan, StepEnded, Stop, Stopped
from seatrial.ingress.pod.routes import CANARY, STEADY
from seatrial.runtime.stalls import Stalls

# The operator reads our log and the controller's apart, and must see which reloads were timed.
_MARGIN_SECONDS = 1.0


async def study(rig: Rig, meters: Meters, traffic: SteadyTraffic, stalls: Stalls) -> None:
    orders, held = rig.orders, HeldConnections(rig.orders, stalls, traffic.add)
    absent = await (_find_routes(rig) if orders.round else _try_canaries(rig))
    changes = Changes(rig, absent, held, stalls)
    async with asyncio.TaskGroup() as tasks:
        holding = tasks.create_task(held.run())
        await meters.catch_up()  # counters need a first reading
        requesting = tasks.create_task(traffic.run())
        for created, size in zip([0, *orders.steps], orders.steps, strict=False):
            if not orders.round:
                rig.report(StepBegan(size))
                await changes.remove_routes()
                with held.changing():
                    await load(rig, created, size)
            loaded = time.monotonic()
            await asyncio.sleep(_MARGIN_SECONDS)
            await changes.take_samples()
            await asyncio.sleep(_MARGIN_SECONDS)
            await meters.catch_up(kubelets_since=loaded)
            if size == orders.steps[-1]:
                await asyncio.sleep(orders.watch_for)
                traffic.stop()
                await asyncio.wait([requesting])
            traffic.flush()
            rig.report(StepEnded())
        holding.cancel()
    await changes.remove_routes()


async def _try_canaries(rig: Rig) -> list[str]:
    for route in (STEADY, CANARY):
        await rig.writer.create(route)
    for route in (STEADY, CANARY):
        if missing := unserved(await rig.poll(route, time.monotonic(), rig.everywhere(""))):
            raise rig.excuse(missing) or await rig.gave_up(Stop.CANARY_NOT_SERVED, missing)
    absent = await _absent_answers(rig)
    await rig.refuse_load_balancers()
    return absent


async def _find_routes(rig: Rig) -> list[str]:
    """The one step of a later round begins here: its traffic needs replicas that serve."""
    (size,) = rig.orders.steps
    rig.report(StepBegan(size))
    await rig.await_routes([STEADY, *servable(rig.orders, size)])
    absent = await _absent_answers(rig)
    rig.report(Loaded(None))
    return absent


async def _absent_answers(rig: Rig) -> list[str]:
    """What each replica answers for a route that does not exist."""
    answers = []
    for replica in rig.orders.replicas:
        answers.append(await rig.checker.absent_answer(replica))
        if answers[-1] in (SERVED, UPDATED):
            evidence = f"{replica.name} sends a route that does not exist to the run's backend."
            raise Stopped(Stop.CATCH_ALL, evidence)
    return answers
