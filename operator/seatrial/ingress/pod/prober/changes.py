"""Timing single changes, and taking again those that something but the controller may have held."""

import asyncio
import itertools
import random
import time
from collections import Counter

from seatrial.ingress.pod.prober.asking import SERVED, UPDATED, spoilt
from seatrial.ingress.pod.prober.held import HeldConnections
from seatrial.ingress.pod.prober.rig import Rig
from seatrial.ingress.pod.prober.serving import Poll, unserved
from seatrial.ingress.pod.prober.writer import Write
from seatrial.ingress.pod.records import Retaken, Sample, Stop, Stopped, ms
from seatrial.runtime.stalls import Stalls

_MIN_SPREAD_SECONDS, _MAX_SPREAD_SECONDS = 1.0, 10.0
_MAX_RETAKES_IN_A_ROW = 5
_WATCH_SECONDS = 15


class Changes:
    def __init__(self, rig: Rig, absent: list[str], held: HeldConnections, stalls: Stalls) -> None:
        """`absent` has what each replica answers for a route that does not exist."""
        self._rig, self._absent, self._held, self._stalls = rig, absent, held, stalls
        self._uids: dict[str, str] = {}
        """Of the timed routes that still exist."""
        self._numbers = itertools.count()
        self._spread = _MIN_SPREAD_SECONDS

    async def take_samples(self) -> None:
        """Those of one step."""
        orders, self._spread = self._rig.orders, _MIN_SPREAD_SECONDS
        owed, retakes = Counter(dict.fromkeys(orders.changes, orders.samples)), 0
        while wanted := +owed:
            await self._rig.watch.opens(_WATCH_SECONDS)  # until then no change would count
            taken, trouble = await self._live_one_route(set(wanted))
            owed.subtract(taken)
            retakes = 0 if taken else retakes + 1
            if trouble and retakes > _MAX_RETAKES_IN_A_ROW:
                raise trouble

    async def remove_routes(self) -> None:
        while self._uids:
            await self._rig.writer.delete(*self._uids.popitem())

    async def _live_one_route(self, wanted: set[str]) -> tuple[list[str], Stopped | None]:
        """Creates a route, and goes on as `wanted` asks. Gives the changes that could be timed."""
        rig, answers = self._rig, self._absent
        route = f"change-{rig.orders.round}-{next(self._numbers)}"
        service = await rig.service_for(route)
        taken, trouble = [], None
        for change in ("Create", *(kind for kind in ("Update", "Delete") if kind in wanted)):
            # Pauses as long as a change takes keep samples from locking onto a controller's timer.
            await asyncio.sleep(random.uniform(0, self._spread))
            with self._held.changing():
                write, after = await self._write(change, route, service)
                polls = await rig.poll(route, write.sent, answers, after)
            seconds, missing, answers = time.monotonic() - write.sent, unserved(polls), after
            self._spread = min(max(self._spread, seconds), _MAX_SPREAD_SECONDS)
            if excuse := rig.excuse(missing):
                raise excuse
            # Never served is so, whichever try counted.
            spoiler = None if missing else self._spoiler(write, seconds)
            if change in wanted and spoiler:
                rig.report(Retaken())
                trouble = spoiler
            elif change in wanted:
                rig.report(_sample(change, route, write, polls))
                taken.append(change)
            if missing:
                raise await rig.gave_up(Stop.NEVER_SERVED, missing)
            if not write.retried:  # or what was served may have been an earlier try
                rig.note_served(write)
        return taken, trouble

    async def _write(self, change: str, route: str, service: str) -> tuple[Write, list[str]]:
        """Also gives what each replica is then to answer."""
        writer, everywhere = self._rig.writer, self._rig.everywhere
        if change == "Create":
            write = await writer.create(route, service)
            self._uids[route] = write.uid
            return write, everywhere(SERVED)
        if change == "Update":
            return await writer.update(route, self._uids[route]), everywhere(UPDATED)
        return await writer.delete(route, self._uids.pop(route)), self._absent

    def _spoiler(self, write: Write, seconds: float) -> Stopped | None:
        """What ends the run, should such changes keep coming."""
        evidence = (
            f"{1 + _MAX_RETAKES_IN_A_ROW} changes in a row could not be timed, the last since"
        )
        if write.retried:
            return Stopped(Stop.API_UNAVAILABLE, f"{evidence} its write failed.")
        if self._rig.after_an_outage:
            return Stopped(Stop.API_UNAVAILABLE, f"{evidence} the prober's watch broke.")
        if spoilt(self._stalls, write.sent, seconds):
            return Stopped(Stop.PROBER_OVERLOADED, f"{evidence} the prober stalled.")
        return None


def _sample(change: str, route: str, write: Write, polls: list[Poll]) -> Sample:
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
