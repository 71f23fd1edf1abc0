"""The operator's part in a scale test's rollouts: it replaces a pod whenever the prober asks.

The prober does all the timing, and never creates or deletes a pod itself.
"""

import asyncio
import logging
import math

from seatrial.ingress import workloads
from seatrial.ingress.facts import Facts
from seatrial.ingress.measuring.discovery import is_reachable
from seatrial.ingress.pod.config import ROLLING_START_SECONDS
from seatrial.ingress.pod.routes import RouteSet
from seatrial.kube.errors import KubeError, Refused
from seatrial.kube.informer import Informer
from seatrial.kube.resources import PODS, SERVICES
from seatrial.model.base import Json
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.pods import await_pod
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)


async def create_rolling_service(run: Run[IngressSpec], facts: Facts, routes: RouteSet) -> bool:
    """Return whether the run has rollouts. A quota that refuses their Service only skips them."""
    if not run.spec.rollouts.samples:
        return False
    try:
        await run.owner.create(SERVICES, routes.rolling_service())
    except Refused as problem:
        log.debug("Skipping the rollouts, whose Service was refused: %s", problem)
        facts.rollout_problem = f"Their Service could not be created: {problem}."
        return False
    return True


async def roll_backend(
    run: Run[IngressSpec],
    facts: Facts,
    pods: Informer,
    routes: RouteSet,
    wanted: asyncio.Queue[int],
) -> None:
    """Until cancelled, start a pod for each wanted generation, and delete the one before it.

    After a failure it only notes the cause. The prober then stops waiting, and the run goes on.
    """
    old: Json | None = None
    try:
        while True:
            generation = await wanted.get()
            log.debug("Starting the rolling backend's pod of generation %d", generation)
            new = await run.owner.create(PODS, workloads.rolling_backend(run, routes, generation))
            # This gives up before the prober does, so that the cause is known by then.
            await await_pod(pods, new, is_reachable, ROLLING_START_SECONDS - 5)
            if old:
                # Its program exits by itself, as soon as the controller sends it no more requests.
                grace = math.ceil(run.spec.serve_timeout) + 30
                await run.owner.runner.delete(PODS, old, grace_seconds=grace)
            old = new
    except (CannotMeasure, KubeError) as problem:
        log.debug("Giving up the rollouts: %s", problem)
        facts.rollout_problem = f"Their pod could not be started or replaced. {problem}"
