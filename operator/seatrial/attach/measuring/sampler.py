"""Takes the samples of a probe that runs its own pods.

One round deletes the pod of every volume set, and starts a new pod on the same volumes. If a watch
disconnected or the operator stalled meanwhile, the timestamps are unreliable, and the round is
repeated.
"""

import asyncio
import logging
import random
import time

from tenacity import (
    AsyncRetrying,
    RetryError,
    TryAgain,
    retry_if_exception_type,
    stop_after_attempt,
)

from seatrial.attach import metrics
from seatrial.attach.facts import Facts, Start, Stop
from seatrial.attach.measuring.progress import MAX_RETAKES, RETAKE_REASONS, Progress
from seatrial.attach.measuring.starting import Starter
from seatrial.attach.measuring.stopping import Stopper
from seatrial.attach.measuring.volume_sets import VolumeSet
from seatrial.attach.measuring.watching import NamespaceWatches
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

_MAX_FAILOVER_GAP_SECONDS = 0.5


class Sampler:
    def __init__(self, run: Run[AttachSpec], facts: Facts, watches: NamespaceWatches) -> None:
        self._run, self._facts, self._watches = run, facts, watches
        self._progress = Progress(run, facts)
        self._starter = Starter(run, facts, watches, self._progress)
        self._stopper = Stopper(run, facts, watches, self._progress)
        self._volume_sets: list[VolumeSet] = []

    async def warm_up(self, node: str | None = None) -> list[VolumeSet]:
        """Create the volume sets that later samples use, and start an untimed pod on each."""
        first = self._volume_sets[-1].index + 1 if self._volume_sets else 0
        self._volume_sets = [
            VolumeSet(first + n, Start(0, "")) for n in range(self._run.spec.concurrency)
        ]
        await self._starter.warm_up(self._volume_sets, node)
        await self._starter.read_reports(self._volume_sets)
        return self._volume_sets

    async def take_sample(self) -> None:
        """Run rounds until every volume set has one reliably timed stop and one such start."""
        progress, began = self._progress, time.monotonic()
        progress.number += 1
        starts, stops = ({volume_set.index for volume_set in self._volume_sets} for _ in range(2))
        attempts = AsyncRetrying(
            retry=retry_if_exception_type(TryAgain), stop=stop_after_attempt(1 + MAX_RETAKES)
        )
        try:
            async for attempt in attempts:
                with attempt:
                    progress.retake = attempt.retry_state.attempt_number - 1
                    self._facts.retaken += len(starts | stops) if progress.retake else 0
                    await self._run_round(starts, stops)
                    if starts or stops:
                        raise TryAgain
        except RetryError:
            raise CannotMeasure(
                AttachCode.TIMING_UNRELIABLE,
                "Seatrial",
                f"Start {progress.number} could not be timed in {1 + MAX_RETAKES} attempts,"
                f" because of {RETAKE_REASONS}.",
                "Check the API server's health and the operator's CPU, and run it again.",
            ) from None
        progress.sample_took(time.monotonic() - began)

    async def _run_round(self, starts_wanted: set[int], stops_wanted: set[int]) -> None:
        """Stop and start the pod of every volume set.

        The arguments hold the indexes of the sets that still need a sample. An index is removed
        when this round provides one.
        """
        volume_sets, fails_over = self._volume_sets, self._run.spec.placement == "Failover"
        await self._pause()
        began, requests = time.monotonic(), self._facts.api_requests
        stops = await self._stopper.stop(volume_sets)
        if not fails_over:
            await self._count_stops(stops, began, stops_wanted)
            await self._pause()
        await self._starter.create(
            volume_sets, [volume_set.next_node for volume_set in volume_sets], self._progress.number
        )
        # A round needs one delete and one create per set. More requests mean that one was retried.
        retried = self._facts.api_requests - requests > 2 * len(volume_sets)
        await self._starter.await_ready(volume_sets)
        for volume_set, stop in zip(volume_sets, stops, strict=True):
            # If the operator was slow to create the new pod, the detach had a head start, and the
            # failover would look faster than it is.
            delayed = retried and not _follows_at_once(volume_set.start, stop)
            if fails_over and (
                delayed or not self._watches.timestamps_reliable(began, [stop.gone])
            ):
                volume_set.start.timing_reliable = False
            self._count_start(volume_set.start, starts_wanted)
        await self._starter.read_reports(volume_sets)
        if fails_over:
            await self._count_stops(stops, began, stops_wanted)

    def _count_start(self, start: Start, wanted: set[int]) -> None:
        # A timeout counts only if the pod was scheduled. The probe pins its pods to nodes, so a pod
        # that found no room says nothing about storage.
        stuck = start.timed_out and start.node is not None
        if stuck or (start.ready and start.timing_reliable and start.volume_set in wanted):
            wanted.discard(start.volume_set)
            start.is_sample = True
            metrics.record_start(self._run, start)
            log.debug("The start of %s is a sample (timed out: %s)", start.pod, start.timed_out)
        elif start.timed_out:
            log.debug("The start of %s is no sample: the pod was never scheduled", start.pod)
        elif start.volume_set in wanted:
            log.debug("The start of %s must be retaken: its timing is unreliable", start.pod)

    async def _count_stops(self, stops: list[Stop], began: float, wanted: set[int]) -> None:
        await self._stopper.await_detach(stops)
        for stop in stops:
            moments = [stop.stopped, *(it.detached for it in stop.attachments)]
            is_timed = not stop.attachments or self._watches.timestamps_reliable(began, moments)
            if stop.volume_set in wanted and is_timed and not stop.missed_attachments:
                wanted.remove(stop.volume_set)
                stop.is_sample = True
                metrics.record_stop(self._run, stop, self._facts.storage_class or "")
                log.debug("The stop of %s is a sample", stop.pod)
            elif stop.volume_set in wanted:
                log.debug("The stop of %s must be retaken: its timing is unreliable", stop.pod)

    async def _pause(self) -> None:
        """Sleep for a random time, so that samples don't synchronize with node status updates."""
        await asyncio.sleep(random.uniform(0, self._run.spec.spread))
        await self._watches.all_live()


def _follows_at_once(start: Start, stop: Stop) -> bool:
    return bool(
        start.created and stop.gone and start.created - stop.gone <= _MAX_FAILOVER_GAP_SECONDS
    )
