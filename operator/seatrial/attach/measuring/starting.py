"""Creates one of the probe's pods for each volume set, and waits until those pods are Ready."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from seatrial.attach import workloads
from seatrial.attach.facts import Facts, Start
from seatrial.attach.judging.attribution import error_codes, last_provisioned
from seatrial.attach.judging.phases import is_complete, timestamps
from seatrial.attach.measuring.progress import Progress, why_not_ready
from seatrial.attach.measuring.provisioning import BindingTimer
from seatrial.attach.measuring.timeouts import (
    PendingWait,
    SampleTimedOut,
    check_node,
    pod_lost,
    wait_or_time_out,
)
from seatrial.attach.measuring.volume_sets import REQUESTS_AT_ONCE, VolumeSet
from seatrial.attach.measuring.watching import LATE_EVENT_SECONDS, NamespaceWatches
from seatrial.attach.pod.records import SyncReport, VolumeReport
from seatrial.kube.objects import has_ended, name_of, uid_of
from seatrial.kube.resources import CLAIMS, PODS
from seatrial.model.attach import AttachSpec
from seatrial.model.base import ROLE_LABEL, Json
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.pods import tracker
from seatrial.runtime.records import follow_records
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import gather_limited

_MIN_REPORT_SECONDS = 120
# A standby provisioner takes over within 15 s, and Kubernetes repeats its request every 15 s.
_SILENT_PROVISIONER_SECONDS = 30


@dataclass(frozen=True)
class Starter:
    run: Run[AttachSpec]
    facts: Facts
    watches: NamespaceWatches
    progress: Progress

    async def warm_up(self, volume_sets: list[VolumeSet], node: str | None) -> None:
        """Create the claims, and untimed pods that pull the image and fill the volumes."""
        run, watches = self.run, self.watches
        names = [
            name
            for volume_set in volume_sets
            for name in workloads.claim_names(run, volume_set.index)
        ]
        claims = [workloads.claim(run.spec, name, self.facts.storage_class) for name in names]
        timer, began = BindingTimer(names), time.monotonic()
        with watches.claims.subscribed(timer.on_claim):
            await gather_limited(
                lambda it: run.owner.create(CLAIMS, it), claims, at_once=REQUESTS_AT_ONCE
            )
            await self.create(volume_sets, [node] * len(volume_sets), number=0)
            await self.await_ready(volume_sets)
        for start in (each.start for each in volume_sets if each.start.timed_out):
            if (awaited := last_provisioned(start)) and awaited[0].name is None:
                message = "The claims were never bound."
                subject, remedy = f"Pod/{start.pod}", "Check the class's provisioner."
                raise CannotMeasure(AttachCode.NOT_PROVISIONED, subject, message, remedy)
        if watches.claims.unbroken_since(began):
            self.facts.provision_ms += timer.took_ms.values()

    async def create(
        self, volume_sets: list[VolumeSet], nodes: Sequence[str | None], number: int
    ) -> None:
        """Create a pod for each volume set.

        A start is timed from when the watch delivers the pod, so a retried request adds no time to
        it.
        """
        run = self.run
        await self.watches.all_live()
        for volume_set, node in zip(volume_sets, nodes, strict=True):
            serial = len(self.facts.starts)
            volume_set.pod = workloads.timed_pod(
                run, serial, volume_set.index, node, is_warm_up=not number
            )
            volume_set.start = Start(number, name_of(volume_set.pod), volume_set=volume_set.index)
            volume_set.pinned_to, volume_set.asked = node, time.monotonic()
            self.facts.starts.append(volume_set.start)
            self.watches.recorder.expect(volume_set.start)

        async def create(volume_set: VolumeSet) -> None:
            volume_set.pod = await run.owner.create(PODS, volume_set.pod)

        await gather_limited(create, volume_sets, at_once=REQUESTS_AT_ONCE)

    async def await_ready(self, volume_sets: list[VolumeSet]) -> None:
        """Wait until every pod is Ready or has timed out, and finish the starts' records."""
        watches, starts = self.watches, [volume_set.start for volume_set in volume_sets]
        trackers = [
            (volume_set, tracker(watches.pods, volume_set.pod)) for volume_set in volume_sets
        ]

        def waits() -> list[PendingWait]:
            for volume_set in volume_sets:
                _check_placement(volume_set)
            waiting = [it for it in trackers if not (it[0].start.ready or it[0].start.rejection)]
            if waiting:
                self._report(waiting[0][0])
                if self._provisioner_is_silent(starts):
                    return []
            return [self._wait_of(volume_set, latest) for volume_set, latest in waiting]

        def has_all_timestamps() -> bool:
            for start in starts:
                watches.recorder.refresh_volumes(start)
            return all(None not in timestamps(start) for start in starts)

        if await wait_or_time_out(self.run.spec, watches, waits):
            await watches.within(LATE_EVENT_SECONDS, has_all_timestamps)
        await watches.storage.stalls.settled()
        for volume_set in volume_sets:
            self._close(volume_set)

    async def read_reports(self, volume_sets: list[VolumeSet]) -> None:
        """Read each Ready pod's report. Then raise SampleTimedOut if any pod timed out."""
        seconds = max(self.run.spec.effective_sample_timeout, _MIN_REPORT_SECONDS)

        async def read(volume_set: VolumeSet) -> None:
            start = volume_set.start
            last: type = SyncReport if self.run.spec.io and start.number else VolumeReport
            records = follow_records(self.run.owner, volume_set.pod, [VolumeReport], last)
            try:
                async with asyncio.timeout(seconds), aclosing(records):
                    async for record in records:
                        if isinstance(record, SyncReport):
                            self.facts.synced_writes.add(start, record)
                        else:
                            start.report = record
            except TimeoutError:
                message = f"The pod gave no report within {format_duration(seconds)} of starting."
                remedy = "Check its volumes, and that `kubectl logs` reaches its node."
                subject = f"Pod/{volume_set.start.pod}"
                raise CannotMeasure(CommonCode.PROGRAM_FAILED, subject, message, remedy) from None

        await gather_limited(
            read, [it for it in volume_sets if it.start.ready], at_once=REQUESTS_AT_ONCE
        )
        if any(volume_set.start.timed_out for volume_set in volume_sets):
            raise SampleTimedOut

    def _wait_of(self, volume_set: VolumeSet, latest: Callable[[], Json]) -> PendingWait:
        """Describe what the pod is waiting for. Raises CannotMeasure if it can never be Ready."""
        start = volume_set.start
        if node := start.node or volume_set.pinned_to:
            check_node(self.watches, node, to_schedule=start.node is None)
        if has_ended(latest()):
            message, remedy = "The pod ended before it was Ready.", "Check the pod's Events."
            raise CannotMeasure(CommonCode.POD_NOT_STARTED, f"Pod/{start.pod}", message, remedy)
        if start.created and self.watches.pods.get(start.pod) is None:
            # The pod was deleted while the request to create it was still being retried.
            raise pod_lost(start.pod)
        # The previous node is needed until it has released the volume. After that, the driver
        # detaches it without the node.
        holding = [it.node for it in volume_set.previous_attachments if it.detach_requested is None]
        return PendingWait(
            (*filter(None, [start.node]), *holding), explained=any(error_codes(start))
        )

    def _provisioner_is_silent(self, starts: list[Start]) -> bool:
        """True once the provisioner has had time to answer, and has not done so for any claim."""
        if any(start.number or start.node for start in starts):
            return False
        for start in starts:
            self.watches.recorder.refresh_volumes(start)
        volumes = [volume for start in starts for volume in start.volumes]
        requests = [each.provisioning for each in volumes if each.provisioning]
        if any(each.name for each in volumes) or any(each.picked_up for each in requests):
            return False
        patience = max(_SILENT_PROVISIONER_SECONDS, self.run.spec.thresholds.longest)
        since = time.monotonic() - patience
        return any(each.asked < since for each in requests) and self.watches.unbroken_since(since)

    def _report(self, volume_set: VolumeSet) -> None:
        start, pinned = volume_set.start, volume_set.pinned_to is not None
        self.watches.recorder.refresh_volumes(start)
        trouble = why_not_ready(start, self.run.spec, pinned=pinned)
        self.progress.report(trouble, warming=start.is_warm_up)

    def _close(self, volume_set: VolumeSet) -> None:
        self.watches.recorder.close(uid_of(volume_set.pod))
        start = volume_set.start
        start.timed_out = start.ready is None
        start.gave_up_at = time.monotonic() if start.timed_out else None
        # The probe's own pods measure a change of ownership, so there is no need to guess one from
        # their fsGroup settings.
        start.always_changes_owner = False
        seen = start.timed_out or is_complete(start)
        start.timing_reliable = seen and self.watches.timestamps_reliable(
            volume_set.asked, timestamps(start)
        )


def _check_placement(volume_set: VolumeSet) -> None:
    """Raise CannotMeasure for a pod on the wrong node, which would measure another placement."""
    start, wanted = volume_set.start, volume_set.pinned_to
    if wanted and start.node not in (None, wanted):
        raise CannotMeasure(
            AttachCode.POD_MISPLACED,
            f"Pod/{start.pod}",
            f"The pod was pinned to {wanted} by its node affinity, but was put on {start.node}.",
            "Exempt Seatrial's pods from the webhook or the scheduler that overrides node affinity."
            f" They have the label {ROLE_LABEL}.",
        )
