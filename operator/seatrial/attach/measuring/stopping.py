"""Stopping the pod of each lane, and seeing its volumes detached."""

from collections.abc import Callable
from dataclasses import dataclass

from seatrial.attach.facts import Facts, Stop
from seatrial.attach.measuring.lanes import REQUESTS_AT_ONCE, Lane
from seatrial.attach.measuring.patience import Stuck, Wait, outwait, pod_lost
from seatrial.attach.measuring.progress import Progress
from seatrial.attach.measuring.watching import Watched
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
    watched: Watched
    progress: Progress

    async def stop(self, lanes: list[Lane]) -> list[Stop]:
        """Returns when the pods are gone."""
        for lane in lanes:  # something else may have deleted one during the pause
            latest = self.watched.pods.get(lane.start.pod)
            if latest is None or is_deleting(latest):
                raise pod_lost(lane.start.pod)
        stops = {uid_of(lane.pod): self._stop_of(lane) for lane in lanes}
        self.facts.stops += stops.values()

        def on_pod(change: Change) -> None:
            stop, gone = stops.get(uid_of(change.object)), change.type == "DELETED"
            if stop and (gone or termination(change.object)):
                stop.stopped, stop.gone = stop.stopped or change.at, change.at if gone else None

        with self.watched.pods.subscribed(on_pod):
            runner = self.run.owner.runner
            await gather_limited(
                lambda lane: runner.delete(PODS, lane.pod), lanes, at_once=REQUESTS_AT_ONCE
            )
            await self._await_all(list(stops.values()), lambda stop: stop.gone is not None)
        return list(stops.values())

    async def await_detach(self, stops: list[Stop]) -> None:
        await self._await_all(stops, lambda stop: all(it.released for it in stop.attachments))
        await self.watched.storage.stalls.settled()

    def _stop_of(self, lane: Lane) -> Stop:
        ledger, start = self.watched.storage.ledger, lane.start
        held = [it for volume in start.volumes for it in ledger.of(volume.name) if not it.released]
        lane.releasing = held
        return Stop(self.progress.number, start.pod, start.node, lane.index, held)

    async def _await_all(self, stops: list[Stop], is_done: Callable[[Stop], bool]) -> None:
        def waits() -> list[Wait]:
            waiting = [stop for stop in stops if not is_done(stop)]
            self.progress.report(next(filter(None, map(_detach_error, waiting)), None))
            return [
                Wait((stop.node,) if stop.node else (), explained=bool(_detach_error(stop)))
                for stop in waiting
            ]

        if not await outwait(self.run.spec, self.watched, waits):
            for stop in stops:
                stop.timed_out = stop.counts = not is_done(stop)
            raise Stuck


def _detach_error(stop: Stop) -> str | None:
    return next(filter(None, (each.detach_error for each in stop.attachments)), None)
