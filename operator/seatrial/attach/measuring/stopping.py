"""Deletes the probe's pod of each volume set, and waits until its volumes are detached."""

from collections.abc import Callable
from dataclasses import dataclass

from seatrial.attach.facts import Facts, Stop
from seatrial.attach.measuring.progress import Progress
from seatrial.attach.measuring.timeouts import (
    PendingWait,
    SampleTimedOut,
    pod_lost,
    wait_or_time_out,
)
from seatrial.attach.measuring.volume_sets import REQUESTS_AT_ONCE, VolumeSet
from seatrial.attach.measuring.watching import NamespaceWatches
from seatrial.kube.informer import Change
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.attach import AttachSpec
from seatrial.runtime.pods import termination
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import gather_limited


@dataclass(frozen=True)
class Stopper:
    run: Run[AttachSpec]
    facts: Facts
    watches: NamespaceWatches
    progress: Progress

    async def stop(self, volume_sets: list[VolumeSet]) -> list[Stop]:
        """Delete the pods, and wait until they are gone."""
        # Something else may have deleted a pod during the pause.
        for volume_set in volume_sets:
            latest = self.watches.pods.get(volume_set.start.pod)
            if latest is None or is_deleting(latest):
                raise pod_lost(volume_set.start.pod)
        stops = {uid_of(volume_set.pod): self._stop_of(volume_set) for volume_set in volume_sets}
        self.facts.stops += stops.values()

        def on_pod(change: Change) -> None:
            stop, gone = stops.get(uid_of(change.object)), change.type == "DELETED"
            if stop and (gone or termination(change.object)):
                stop.stopped, stop.gone = stop.stopped or change.at, change.at if gone else None

        with self.watches.pods.subscribed(on_pod):
            runner = self.run.owner.runner
            await gather_limited(
                lambda volume_set: runner.delete(PODS, volume_set.pod),
                volume_sets,
                at_once=REQUESTS_AT_ONCE,
            )
            await self._await_all(list(stops.values()), lambda stop: stop.gone is not None)
        return list(stops.values())

    async def await_detach(self, stops: list[Stop]) -> None:
        await self._await_all(stops, lambda stop: all(it.detached for it in stop.attachments))
        await self.watches.storage.stalls.settled()

    def _stop_of(self, volume_set: VolumeSet) -> Stop:
        attachment_tracker, start = self.watches.storage.attachment_tracker, volume_set.start
        held = [
            it
            for volume in start.volumes
            for it in attachment_tracker.of(volume.name)
            if not it.detached
        ]
        volume_set.previous_attachments = held
        stop = Stop(self.progress.number, start.pod, start.node, volume_set.index, held)
        stop.missed_attachments = len(held) < sum(each.needs_attach for each in start.volumes)
        return stop

    async def _await_all(self, stops: list[Stop], is_done: Callable[[Stop], bool]) -> None:
        def waits() -> list[PendingWait]:
            waiting = [stop for stop in stops if not is_done(stop)]
            self.progress.report(next(filter(None, map(_detach_error, waiting)), None))
            return [
                PendingWait((stop.node,) if stop.node else (), explained=bool(_detach_error(stop)))
                for stop in waiting
            ]

        if not await wait_or_time_out(self.run.spec, self.watches, waits):
            for stop in stops:
                stop.timed_out = stop.is_sample = not is_done(stop)
            raise SampleTimedOut


def _detach_error(stop: Stop) -> str | None:
    return next(filter(None, (each.detach_error for each in stop.attachments)), None)
