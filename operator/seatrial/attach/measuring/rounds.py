"""A round stops and starts the pods of all lanes. This decides which of those are samples."""

import asyncio
import random
import time

from seatrial.attach import metrics
from seatrial.attach.facts import Facts, Start, Stop
from seatrial.attach.measuring.lanes import Lane
from seatrial.attach.measuring.progress import MAX_RETAKES, SPOILERS, Progress
from seatrial.attach.measuring.starting import Starter
from seatrial.attach.measuring.stopping import Stopper
from seatrial.attach.measuring.watching import Watched
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.run import Run

_PROMPT_SECONDS = 0.5


class Rounds:
    def __init__(self, run: Run[AttachSpec], facts: Facts, watched: Watched) -> None:
        self._run, self._facts, self._watched = run, facts, watched
        self._progress = Progress(run, facts)
        self._starter = Starter(run, facts, watched, self._progress)
        self._stopper = Stopper(run, facts, watched, self._progress)
        self._lanes: list[Lane] = []

    async def warm_up(self, node: str | None = None) -> list[Lane]:
        """Go on with new lanes, whose first pods are not timed."""
        first = self._lanes[-1].index + 1 if self._lanes else 0
        self._lanes = [Lane(first + n, Start(0, "")) for n in range(self._run.spec.concurrency)]
        await self._starter.warm_up(self._lanes, node)
        await self._starter.read_visits(self._lanes)
        return self._lanes

    async def take_sample(self) -> None:
        """Move each lane to its next node, as often as it takes to time one stop and one start."""
        progress, began = self._progress, time.monotonic()
        progress.number += 1
        starts, stops = ({lane.index for lane in self._lanes} for _ in range(2))
        for retake in range(1 + MAX_RETAKES):
            progress.retake = retake
            self._facts.retaken += len(starts | stops) if retake else 0
            await self._move(starts, stops)
            if not starts and not stops:
                progress.sample_took(time.monotonic() - began)
                return
        raise CannotMeasure(
            AttachCode.TIMING_UNRELIABLE,
            "Seatrial",
            f"Start {progress.number} was spoilt {1 + MAX_RETAKES} times by {SPOILERS}.",
            "Check the API server's health and the operator's CPU, and run it again.",
        )

    async def _move(self, starts_wanted: set[int], stops_wanted: set[int]) -> None:
        """Each set loses the lanes for which this round gives such a sample."""
        lanes, fails_over = self._lanes, self._run.spec.placement == "Failover"
        await self._pause()
        began, requests = time.monotonic(), self._facts.api_requests
        stops = await self._stopper.stop(lanes)
        if not fails_over:
            await self._count_stops(stops, began, stops_wanted)
            await self._pause()
        await self._starter.create(lanes, [lane.next_node for lane in lanes], self._progress.number)
        retried = self._facts.api_requests - requests > 2 * len(lanes)
        await self._starter.await_ready(lanes)
        for lane, stop in zip(lanes, stops, strict=True):
            # The detach went on while the operator was held up, so the pod had less to wait for.
            held_up = retried and not _follows_at_once(lane.start, stop)
            if fails_over and (held_up or not self._watched.on_time(began, [stop.gone])):
                lane.start.exact = False
            self._count_start(lane.start, starts_wanted)
        await self._starter.read_visits(lanes)
        if fails_over:
            await self._count_stops(stops, began, stops_wanted)

    def _count_start(self, start: Start, wanted: set[int]) -> None:
        # The probe ties its pods to nodes, so one that found no room there proves nothing.
        stuck = start.timed_out and start.node is not None
        if stuck or (start.ready and start.exact and start.lane in wanted):
            wanted.discard(start.lane)
            start.counts = True
            metrics.record_start(self._run, start)

    async def _count_stops(self, stops: list[Stop], began: float, wanted: set[int]) -> None:
        await self._stopper.await_detach(stops)
        for stop in stops:
            moments = [stop.stopped, *(it.released for it in stop.attachments)]
            if stop.lane in wanted and (
                not stop.attachments or self._watched.on_time(began, moments)
            ):
                wanted.remove(stop.lane)
                stop.counts = True
                metrics.record_stop(self._run, stop, self._facts.storage_class or "")

    async def _pause(self) -> None:
        await asyncio.sleep(random.uniform(0, self._run.spec.spread))
        await self._watched.all_live()


def _follows_at_once(start: Start, stop: Stop) -> bool:
    return bool(start.created and stop.gone and start.created - stop.gone <= _PROMPT_SECONDS)
