"""Opens the watches that an AttachLatencyProbe needs, and says whether their timing is reliable.

The probe times a change by when it arrives on a watch. That time is wrong if the watch was
disconnected or behind, or if the operator's event loop was stalled.
"""

import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from seatrial.attach.measuring import slim
from seatrial.attach.measuring.attachments import AttachmentTracker
from seatrial.attach.measuring.catching_up import catch_up
from seatrial.attach.measuring.recorder import Recorder
from seatrial.kube.client import Client, Query
from seatrial.kube.informer import Change, Informer, until, within
from seatrial.kube.resources import (
    CSI_DRIVERS,
    CSI_NODES,
    EVENTS,
    NODES,
    VOLUME_ATTACHMENTS,
)
from seatrial.model.attach import AttachSpec
from seatrial.runtime.run import Run
from seatrial.runtime.stalls import Stalls, detecting_stalls
from seatrial.runtime.tasks import gather_limited

log = logging.getLogger(__name__)

LATE_EVENT_SECONDS = 2
"""How long after a pod is Ready its other milestones, above all its Events, may still arrive."""

_CHECK_SECONDS = 0.1
# This is the kubelet's longest pause between two attempts to mount.
_MAX_STABLE_SECONDS = 120
_LOOKUPS_AT_ONCE = 8
# After a long stall, the queued changes take a while to read, and all of them are late.
_BACKLOG_SECONDS, _LONG_STALL_SECONDS = 1, 0.5


@dataclass(frozen=True)
class StorageWatches:
    """The watches of cluster-scoped objects, which all observed namespaces share."""

    client: Client
    attachments: Informer
    nodes: Informer
    csi_nodes: Informer
    drivers: Informer
    attachment_tracker: AttachmentTracker
    stalls: Stalls


@dataclass(eq=False)
class NamespaceWatches:
    """The watches of one namespace's pods, claims and Events."""

    storage: StorageWatches
    runner: Client
    """The client that acts as the ServiceAccount seatrial-runner."""
    pods: Informer
    claims: Informer
    events: Informer
    claim_events: Informer
    recorder: Recorder
    _found_behind: float = -math.inf
    """When a watch was last found to be behind although it was connected."""

    @property
    def informers(self) -> tuple[Informer, ...]:
        """The informers from which a start's milestones come."""
        own = self.pods, self.claims, self.events, self.claim_events
        return *own, self.storage.attachments, self.storage.nodes

    def check(self) -> None:
        """Raise the error that has ended a watch for good, such as a revoked permission."""
        for informer in self.informers:
            if informer.failure:
                raise informer.failure

    async def all_live(self) -> None:
        await until(lambda: all(informer.live for informer in self.informers), *self.informers)

    async def within(self, seconds: float, condition: Callable[[], bool]) -> bool:
        """Wait up to `seconds` for the condition, and return whether it came true.

        It is checked at each change to a pod, and ten times a second. Checking at every change to a
        Node or VolumeAttachment would cost too much in a large cluster.
        """
        deadline = time.monotonic() + seconds
        while not await within(_CHECK_SECONDS, condition, self.pods):
            self.check()
            if time.monotonic() >= deadline:
                return False
        return True

    async def catch_up_with_pods(self, names: Iterable[str | None] = (None,)) -> None:
        """Wait until the informer has the current state of the named pods, by default of all."""
        await self._catch_up(self.runner, self.pods, names)

    async def catch_up_with_storage(self, nodes: Iterable[str]) -> None:
        await self._catch_up(self.storage.client, self.storage.attachments, [None])
        await self._catch_up(self.storage.client, self.storage.nodes, nodes)

    def unbroken_since(self, moment: float) -> bool:
        return self.pods_unbroken_since(moment) and all(
            informer.unbroken_since(moment) for informer in self.informers
        )

    def pods_unbroken_since(self, moment: float) -> bool:
        return self._found_behind < moment and self.pods.unbroken_since(moment)

    def timestamps_reliable(self, began: float, moments: Iterable[float | None]) -> bool:
        """Whether the timestamps since `began` show when the changes really happened."""
        timestamps = [it for it in moments if it is not None and it >= began]
        return (
            self.unbroken_since(began)
            and not self.storage.stalls.overlap(timestamps)
            and not any(self._follows_long_stall(stamp) for stamp in timestamps)
            and not any(informer.delayed(timestamps) for informer in self.informers)
        )

    def _follows_long_stall(self, stamp: float) -> bool:
        lost_since = self.storage.stalls.lost_since
        return lost_since(stamp - _BACKLOG_SECONDS) - lost_since(stamp) > _LONG_STALL_SECONDS

    async def _catch_up(
        self, client: Client, informer: Informer, names: Iterable[str | None]
    ) -> None:
        async def check(name: str | None) -> None:
            if await catch_up(client, informer, name):
                log.debug("A watch was behind the API server, so recent timing is unreliable")
                self._found_behind = time.monotonic()

        await gather_limited(check, names, at_once=_LOOKUPS_AT_ONCE)


def stable_watch_seconds(spec: AttachSpec) -> float:
    """How long the watches must have been connected before a pod may time out.

    A disconnect may mean that the API server was down, and no pod can start while it is.
    """
    return min(spec.effective_sample_timeout, _MAX_STABLE_SECONDS)


@asynccontextmanager
async def watching_storage(run: Run[AttachSpec]) -> AsyncIterator[StorageWatches]:
    async with (
        run.cluster.watch(VOLUME_ATTACHMENTS) as attachments,
        run.cluster.watch(NODES) as nodes,
        run.cluster.watch(CSI_NODES) as csi_nodes,
        run.cluster.watch(CSI_DRIVERS) as drivers,
        detecting_stalls() as stalls,
    ):
        attachment_tracker = AttachmentTracker(
            nodes.get, csi_nodes.get, keep_seconds=run.spec.effective_sample_timeout + 60
        )
        attachment_tracker.open(attachments, time.monotonic())
        with (
            nodes.subscribed(attachment_tracker.on_node),
            attachments.subscribed(attachment_tracker.on_attachment),
        ):
            yield StorageWatches(
                run.cluster.client,
                attachments,
                nodes,
                csi_nodes,
                drivers,
                attachment_tracker,
                stalls,
            )


@asynccontextmanager
async def watching(
    run: Run[AttachSpec], storage: StorageWatches, pod_query: Query, claim_query: Query
) -> AsyncIterator[NamespaceWatches]:
    """Open the watches of one namespace. The caller must pass pod changes to the recorder."""
    pod_events = Query(
        EVENTS, pod_query.namespace, fields="involvedObject.kind=Pod", changes_only=True
    )
    # These are listed as well: a provisioner that has backed off is silent for up to 5 minutes.
    of_claims = Query(
        EVENTS,
        pod_query.namespace,
        fields="involvedObject.kind=PersistentVolumeClaim",
        transform=slim.event,
    )
    async with (
        run.owner.watch_query(claim_query) as claims,
        run.owner.watch_query(of_claims) as claim_events,
        run.owner.watch_query(pod_events) as events,
        run.owner.watch_query(pod_query) as pods,
    ):
        recorder = Recorder(
            storage.attachment_tracker, claims.get, storage.drivers.get, storage.nodes.get
        )
        on_claim_event, opened = recorder.provisioning_tracker.on_event, time.monotonic()
        for event in claim_events:
            on_claim_event(Change("ADDED", event, opened))
        with events.subscribed(recorder.on_event), claim_events.subscribed(on_claim_event):
            runner = run.owner.runner
            yield NamespaceWatches(storage, runner, pods, claims, events, claim_events, recorder)
