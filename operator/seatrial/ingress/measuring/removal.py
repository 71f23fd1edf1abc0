"""Decides when and how fast a scale test's routes are deleted.

Deleting them makes a controller reload, and each reload can leave old workers behind. The prober,
which reads the controller's memory, says what is safe. That is kept in the status, because the
routes must also go after the test is deleted, or after the operator has crashed.
"""

import asyncio
import logging
import math
from datetime import timedelta

from seatrial.ingress.pod.config import removals_per_second
from seatrial.ingress.pod.records import CleanupPlan
from seatrial.model.duration import format_duration
from seatrial.model.ingress import IngressSpec, IngressStatus
from seatrial.model.status import now
from seatrial.model.trial import Phase
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

_FULL_SPEED = 2000
_MAX_WAIT_SECONDS = 600


def store_plan(run: Run[IngressSpec], plan: CleanupPlan) -> None:
    assert isinstance(run.status, IngressStatus)
    wait = plan.wait_seconds
    run.status.cleanup_after = None if wait is None else now() + timedelta(seconds=math.ceil(wait))
    run.save_soon()


async def pace_removal(run: Run[IngressSpec]) -> float:
    """Wait until the routes can be deleted safely, and return how many may go each second."""
    status, rate = run.status, removals_per_second(run.spec.writes_per_second)
    assert isinstance(status, IngressStatus)
    if status.cleanup_after is None:
        return rate
    if (seconds := min((status.cleanup_after - now()).total_seconds(), _MAX_WAIT_SECONDS)) > 0:
        log.debug("Waiting %.0f s for old workers to exit before deleting the routes", seconds)
        if status.phase == Phase.RUNNING and (progress := status.progress):
            step = (
                f"Waiting {format_duration(round(seconds))} for old workers to exit, so that the"
                " controller has the memory to reload without the routes."
            )
            run.progress(progress.done, progress.total, step)
        await asyncio.sleep(seconds)
    status.cleanup_after = None
    return max(rate, _FULL_SPEED)
