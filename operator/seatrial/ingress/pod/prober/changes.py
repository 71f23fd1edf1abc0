"""Times how long the ingress controller takes to serve a created, updated or deleted route.

A renewed certificate is timed in the same way.
A sample is taken again if the prober, the backend or the API server may have delayed it.
"""

import itertools
import random
import time
from collections import Counter

from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.prober.held_connections import HeldConnections
from seatrial.ingress.pod.prober.http_request import ROTATED, SERVED, UPDATED, is_distorted
from seatrial.ingress.pod.prober.propagation import PollResult, unserved
from seatrial.ingress.pod.prober.writer import Write
from seatrial.ingress.pod.records import ROTATE, ProberStopped, Retaken, Sample, StopReason, ms
from seatrial.ingress.pod.routes import PREFLIGHT
from seatrial.runtime.stalls import Stalls

_MIN_SPREAD_SECONDS, _MAX_SPREAD_SECONDS = 1.0, 10.0
_MAX_RETAKES_IN_A_ROW = 5
_WATCH_SECONDS = 15


class ChangeTimer:
    def __init__(
        self, context: RoundContext, absent: list[str], connections: HeldConnections, stalls: Stalls
    ) -> None:
        """`absent` holds each replica's response for a route that does not exist."""
        self._context, self._absent = context, absent
        self._connections, self._stalls = connections, stalls
        self._uids: dict[str, str] = {}
        """The UIDs of the timed routes that still exist, by name."""
        self._numbers = itertools.count()
        self._revision = 0
        """How often the preflight route's certificate has been rotated."""
        self._spread = _MIN_SPREAD_SECONDS
        """The upper bound of the random pause before a change."""

    async def take_samples(self) -> None:
        """Time all the changes of one step."""
        config, self._spread = self._context.config, _MIN_SPREAD_SECONDS
        remaining, retakes = Counter(dict.fromkeys(config.changes, config.samples)), 0
        remaining[ROTATE] = config.rotations
        while wanted := +remaining:  # the kinds of change that still need samples
            # A sample that is taken while the watch is disconnected would be thrown away.
            await self._context.watch.wait_until_open(_WATCH_SECONDS)
            taken, last_error = await self._time_one_route(set(wanted))
            remaining.subtract(taken)
            if self._context.writer.headroom.is_pacing and (enough := config.paced_samples):
                for change in config.changes:
                    if config.samples - remaining[change] >= enough:
                        del remaining[change]
            retakes = 0 if taken else retakes + 1
            if last_error and retakes > _MAX_RETAKES_IN_A_ROW:
                raise last_error

    async def remove_routes(self) -> None:
        while self._uids:
            await self._context.writer.delete(*self._uids.popitem())

    async def _time_one_route(self, wanted: set[str]) -> tuple[list[str], ProberStopped | None]:
        """Create a route, then update and delete it if those changes are `wanted`.

        Return the kinds of change that gave a valid sample, and the error for the last that did
        not. Once only rotations are wanted, it renews the preflight route's certificate instead.
        """
        context, taken, last_error = self._context, [], None
        if wanted == {ROTATE}:
            route, service, changes, answers = PREFLIGHT, "", [ROTATE], self._rotation_answers()
        else:
            route, answers = f"change-{context.config.round}-{next(self._numbers)}", self._absent
            service = await context.service_for(route)
            changes = ["Create", *(kind for kind in ("Update", "Delete") if kind in wanted)]
        for change in changes:
            # Many controllers apply changes on a timer. A random pause, up to the duration of a
            # change, keeps the samples from always hitting the same point of that timer.
            await context.rest(random.uniform(0, self._spread))
            with self._connections.changing():
                write, after = await self._write(change, route, service)
                polls = await context.poll(route, write.sent, answers, after)
            seconds, missing, answers = time.monotonic() - write.sent, unserved(polls), after
            self._spread = min(max(self._spread, seconds), _MAX_SPREAD_SECONDS)
            if external_cause := context.external_cause(missing):
                raise external_cause
            # A change that was never served is a valid result, even if its write was retried.
            error = None if missing else self._why_unreliable(write, seconds)
            if change in wanted and error:
                context.report(Retaken())
                last_error = error
            elif change in wanted:
                context.report(_sample(change, route, write, polls))
                taken.append(change)
            if missing:
                raise await context.unserved_error(StopReason.NEVER_SERVED, missing)
            # After a retry, the controller may have served an earlier attempt, from before an
            # outage.
            if not write.retried:
                context.record_served(write)
        return taken, last_error

    async def _write(self, change: str, route: str, service: str) -> tuple[Write, list[str]]:
        """Write the change. Also return the response that each replica should give afterwards."""
        writer, for_each_replica = self._context.writer, self._context.for_each_replica
        if change == "Create":
            write = await writer.create(route, service)
            self._uids[route] = write.uid
            return write, for_each_replica(SERVED)
        if change == "Update":
            return await writer.update(route, self._uids[route]), for_each_replica(UPDATED)
        if change == ROTATE:
            self._revision += 1
            return await writer.rotate(route, self._revision), self._rotation_answers()
        return await writer.delete(route, self._uids.pop(route)), self._absent

    def _rotation_answers(self) -> list[str]:
        return self._context.for_each_replica(ROTATED if self._revision % 2 else SERVED)

    def _why_unreliable(self, write: Write, seconds: float) -> ProberStopped | None:
        """Return why a sample is unreliable, as the error to raise if that keeps happening."""
        evidence = (
            f"{1 + _MAX_RETAKES_IN_A_ROW} changes in a row could not be timed, the last because"
        )
        if write.retried:
            return ProberStopped(StopReason.API_UNAVAILABLE, f"{evidence} its write failed.")
        if self._context.controller_may_be_disconnected:
            return ProberStopped(
                StopReason.API_UNAVAILABLE, f"{evidence} the prober's watch broke."
            )
        if self._context.writer.headroom.released_at > write.sent:
            return ProberStopped(
                StopReason.PROBER_OVERLOADED, f"{evidence} the prober's connections delayed it."
            )
        if self._context.backend.stalled_seconds(write.sent):
            return ProberStopped(
                StopReason.BACKEND_UNREACHABLE, f"{evidence} the test's own backend stalled."
            )
        if is_distorted(self._stalls, write.sent, seconds):
            return ProberStopped(StopReason.PROBER_OVERLOADED, f"{evidence} the prober stalled.")
        return None


def _sample(change: str, route: str, write: Write, polls: list[PollResult]) -> Sample:
    now = time.monotonic()
    return Sample(
        admission_ms=ms(write.acknowledged - write.sent),
        served_ms=[poll.at and ms(poll.at - write.sent) for poll in polls],
        change=change,
        resolution_ms=ms(max((poll.at or poll.not_before) - poll.not_before for poll in polls)),
        errors=dict(sum((poll.errors for poll in polls), Counter[str]())),
        error_ms=ms(max(0, *((poll.at or now) - poll.first_error for poll in polls))),
        route=route,
        sent=write.sent,
    )
