"""Starting a pod in each lane, and seeing it to Ready."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from seatrial.attach import workloads
from seatrial.attach.facts import Facts, Start
from seatrial.attach.judging.phases import is_complete, stamps
from seatrial.attach.judging.shares import errors_of, hit_volume_limit
from seatrial.attach.measuring.claims import Provisioning
from seatrial.attach.measuring.lanes import REQUESTS_AT_ONCE, Lane
from seatrial.attach.measuring.patience import Stuck, Wait, check_node, outwait, pod_lost
from seatrial.attach.measuring.progress import Progress, trouble_of
from seatrial.attach.measuring.watching import STRAGGLER_SECONDS, Watched
from seatrial.attach.pod.records import Visit
from seatrial.kube.client import Query
from seatrial.kube.objects import dig, name_of, uid_of
from seatrial.kube.resources import CLAIMS, EVENTS, PODS
from seatrial.model.attach import AttachSpec
from seatrial.model.base import Json
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.pods import tracker
from seatrial.runtime.records import follow_records
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import gather_limited

_MIN_REPORT_SECONDS = 120


@dataclass(frozen=True)
class Starter:
    run: Run[AttachSpec]
    facts: Facts
    watched: Watched
    progress: Progress

    async def warm_up(self, lanes: list[Lane], node: str | None) -> None:
        """Provision the lanes' volumes. Their first pods pull the image, and fill them."""
        run, watched = self.run, self.watched
        names = [name for lane in lanes for name in workloads.claim_names(run, lane.index)]
        claims = [workloads.claim(run.spec, name, self.facts.storage_class) for name in names]
        provisioning, began = Provisioning(names), time.monotonic()
        failed = Query(
            EVENTS, run.owner.namespace, fields="reason=ProvisioningFailed", changes_only=True
        )
        async with run.owner.watch_query(failed) as failures:
            with (
                watched.claims.subscribed(provisioning.on_claim),
                failures.subscribed(provisioning.on_event),
            ):
                await gather_limited(
                    lambda it: run.owner.create(CLAIMS, it), claims, at_once=REQUESTS_AT_ONCE
                )
                await self.create(lanes, [node] * len(lanes), number=0)
                await self.await_ready(lanes, provisioning)
        if watched.claims.unbroken_since(began):
            self.facts.provision_ms += provisioning.took_ms.values()

    async def create(self, lanes: list[Lane], nodes: Sequence[str | None], number: int) -> None:
        """A start counts from its pod's arrival, so a request that is retried adds nothing."""
        run = self.run
        fill = 0 if number else run.spec.files or 0
        await self.watched.all_live()
        for lane, node in zip(lanes, nodes, strict=True):
            serial = len(self.facts.starts)
            lane.pod = workloads.visitor_pod(run, serial, lane.index, node, fill=fill)
            lane.start = Start(number, name_of(lane.pod), lane=lane.index)
            lane.pinned_to, lane.asked = node, time.monotonic()
            self.facts.starts.append(lane.start)
            self.watched.recorder.expect(lane.start)

        async def create(lane: Lane) -> None:
            lane.pod = await run.owner.create(PODS, lane.pod)

        await gather_limited(create, lanes, at_once=REQUESTS_AT_ONCE)

    async def await_ready(
        self, lanes: list[Lane], provisioning: Provisioning | None = None
    ) -> None:
        """Returns with the lanes' starts closed, whether they are Ready or timed out."""
        watched, starts = self.watched, [lane.start for lane in lanes]
        trackers = [(lane, tracker(watched.pods, lane.pod)) for lane in lanes]

        def waits() -> list[Wait]:
            waiting = [(lane, latest) for lane, latest in trackers if not lane.start.ready]
            if waiting:
                self._report(waiting[0][0], provisioning)
            return [self._wait_of(lane, latest) for lane, latest in waiting]

        def stamped() -> bool:
            for start in starts:
                watched.recorder.join(start)
            return all(None not in stamps(start) for start in starts)

        if await outwait(self.run.spec, watched, waits):
            await watched.within(STRAGGLER_SECONDS, stamped)
        elif provisioning and not provisioning.done and not any(map(hit_volume_limit, starts)):
            raise _not_provisioned(provisioning, starts)
        await watched.storage.stalls.settled()
        for lane in lanes:
            self._close(lane)

    async def read_visits(self, lanes: list[Lane]) -> None:
        """Raises Stuck afterwards if any lane has no pod to report."""
        seconds = max(self.run.spec.patience, _MIN_REPORT_SECONDS)

        async def read(lane: Lane) -> None:
            records = follow_records(self.run.owner, lane.pod, (), Visit)
            try:
                async with asyncio.timeout(seconds), aclosing(records):
                    lane.start.visit = await anext(records)
            except TimeoutError:
                message = f"The pod gave no report within {format_duration(seconds)} of starting."
                remedy = "Check its volumes, and that `kubectl logs` reaches its node."
                subject = f"Pod/{lane.start.pod}"
                raise CannotMeasure(CommonCode.PROGRAM_FAILED, subject, message, remedy) from None

        await gather_limited(read, [it for it in lanes if it.start.ready], at_once=REQUESTS_AT_ONCE)
        if any(lane.start.timed_out for lane in lanes):
            raise Stuck

    def _wait_of(self, lane: Lane, latest: Callable[[], Json]) -> Wait:
        """Raises CannotMeasure if the pod can never be Ready."""
        start = lane.start
        if node := start.node or lane.pinned_to:
            check_node(self.watched, node, to_schedule=start.node is None)
        if dig(latest(), "status", "phase") in ("Failed", "Succeeded"):
            message, remedy = "The pod ended before it was Ready.", "Check the pod's Events."
            raise CannotMeasure(CommonCode.POD_NOT_STARTED, f"Pod/{start.pod}", message, remedy)
        if start.created and self.watched.pods.get(start.pod) is None:
            raise pod_lost(start.pod)  # while its creation was still being retried
        # The node before has to give a volume up, but then the driver detaches it alone.
        holding = [it.node for it in lane.releasing if it.release_asked is None]
        return Wait((*filter(None, [start.node]), *holding), explained=any(errors_of(start)))

    def _report(self, lane: Lane, provisioning: Provisioning | None) -> None:
        self.watched.recorder.join(lane.start)
        unprovisioned = provisioning.error if provisioning and not provisioning.done else None
        pinned = lane.pinned_to is not None
        trouble = unprovisioned or trouble_of(lane.start, self.run.spec, pinned=pinned)
        self.progress.report(trouble, warming=provisioning is not None)

    def _close(self, lane: Lane) -> None:
        self.watched.recorder.close(uid_of(lane.pod))
        start = lane.start
        start.timed_out = start.ready is None
        start.given_up = time.monotonic() if start.timed_out else None
        start.always_changes_owner = False  # a probe does not suspect: its pods see for sure
        seen = start.timed_out or is_complete(start)
        start.exact = seen and self.watched.on_time(lane.asked, stamps(start))


def _not_provisioned(provisioning: Provisioning, starts: list[Start]) -> CannotMeasure:
    start = next((it for it in starts if not it.ready), starts[0])
    reason = provisioning.error or start.unschedulable or "no reason is given."
    remedy = "Check the class's provisioner, and that the pod fits on some node."
    message = f"The claims were never bound: {reason}"
    return CannotMeasure(AttachCode.NOT_PROVISIONED, f"Pod/{start.pod}", message, remedy)
