"""The prober's main sequence in a scale test.

It first checks with two routes that the controller serves routes at all. Then, for each
step, it adds routes up to that number and times single changes and rollouts, while background
traffic runs.
"""

import asyncio
import time
from contextlib import suppress

from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.changes import ChangeTimer
from seatrial.ingress.pod.prober.churn import Churn
from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.prober.held_connections import HeldConnections
from seatrial.ingress.pod.prober.http_request import SERVED, UPDATED
from seatrial.ingress.pod.prober.loading import load
from seatrial.ingress.pod.prober.propagation import routes_with_backend, unserved
from seatrial.ingress.pod.prober.reachability import checking_paths
from seatrial.ingress.pod.prober.rollouts import RolloutTimer
from seatrial.ingress.pod.prober.scraper import Scraper
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.records import Loaded, ProberStopped, StepBegan, StepEnded, StopReason
from seatrial.ingress.pod.routes import PREFLIGHT, STEADY
from seatrial.runtime.stalls import Stalls
from seatrial.runtime.tasks import background

# The operator reads the prober's log and the controller's as separate streams. A pause before and
# after the timed changes lets it tell which reloads belong to them.
_MARGIN_SECONDS = 1.0
_CLEANUP_WAIT_SECONDS = 270


async def run_steps(
    context: RoundContext, scraper: Scraper, traffic: SteadyTraffic, stalls: Stalls, api: Api
) -> None:
    config = context.config
    connections = HeldConnections(config, stalls, context.backend, traffic.add)
    headroom = context.writer.headroom
    if config.memory_budgets:
        # Even the first route makes the controller reload, so its memory must be known by then.
        await scraper.wait_for_fresh_readings(kubelets_since=0)
    rollouts, churn = RolloutTimer(context, api, traffic, stalls), Churn(context)
    absent = await (_find_routes(context) if config.round else _preflight(context, rollouts))
    await churn.create_routes()
    changes = ChangeTimer(context, absent, connections, stalls)
    async with asyncio.TaskGroup() as tasks, rollouts.watching(), background(churn.run()):
        holding = tasks.create_task(_hold_until(headroom.releasing, connections))
        # Counters need a first reading to compare later ones with.
        await scraper.wait_for_fresh_readings()
        requesting = tasks.create_task(traffic.run())
        for created, size in zip([0, *config.steps], config.steps, strict=False):
            if not config.round:
                context.report(StepBegan(size))
                await changes.remove_routes()
                with connections.changing():
                    await load(context, created, size)
            await rollouts.await_first_pod()
            loaded = time.monotonic()
            is_first = not (config.round or created)
            await context.rest(max(_MARGIN_SECONDS, config.quiet_for if is_first else 0))
            await changes.take_samples()
            await rollouts.take_samples()
            await asyncio.sleep(_MARGIN_SECONDS)
            await scraper.wait_for_fresh_readings(kubelets_since=loaded)
            if size == config.steps[-1]:
                await context.rest(config.watch_for)
                traffic.stop()
                await asyncio.wait([requesting])
            traffic.flush()
            context.report(StepEnded(headroom.generation))
        holding.cancel()
    # The results are complete by now, so a lack of room no longer ends the run.
    with suppress(ProberStopped, TimeoutError):
        async with asyncio.timeout(_CLEANUP_WAIT_SECONDS):
            await changes.remove_routes()
            await headroom.wait_for_cleanup()


async def _hold_until(release: asyncio.Event, connections: HeldConnections) -> None:
    async with background(connections.run()):
        await release.wait()


async def _preflight(context: RoundContext, rollouts: RolloutTimer) -> list[str]:
    """Create two routes and wait until they are served. Return the result of `_absent_answers`."""
    for route in (STEADY, PREFLIGHT):
        await context.writer.create(route)
    # These are created now, so that they can share a reload with those two.
    await rollouts.create_routes()
    async with checking_paths(context.config):
        for route in (STEADY, PREFLIGHT):
            if missing := unserved(
                await context.poll(route, time.monotonic(), context.for_each_replica(""))
            ):
                raise context.external_cause(missing) or await context.unserved_error(
                    StopReason.CANARY_NOT_SERVED, missing
                )
    absent = await _absent_answers(context)
    await context.refuse_load_balancers()
    return absent


async def _find_routes(context: RoundContext) -> list[str]:
    """Begin a later round: wait until every replica, new ones too, serves the existing routes.

    The traffic must not start before that. Return the result of `_absent_answers`.
    """
    (size,) = context.config.steps
    context.report(StepBegan(size))
    async with checking_paths(context.config):
        await context.await_routes([STEADY, *routes_with_backend(context.config, size)])
    absent = await _absent_answers(context)
    context.report(Loaded(None))
    return absent


async def _absent_answers(context: RoundContext) -> list[str]:
    """Return each replica's response for a route that does not exist."""
    answers = []
    for replica in context.config.replicas:
        answers.append(await context.checker.absent_answer(replica))
        if answers[-1] in (SERVED, UPDATED):
            evidence = f"{replica.name} sends a route that does not exist to the run's backend."
            raise ProberStopped(StopReason.CATCH_ALL, evidence)
    return answers
