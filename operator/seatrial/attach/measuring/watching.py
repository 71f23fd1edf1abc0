"""The watches of a run, and whether what they stamped can be trusted."""

import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from seatrial.attach.measuring import slim
from seatrial.attach.measuring.ledger import Ledger
from seatrial.attach.measuring.recorder import Recorder
from seatrial.kube.client import Query
from seatrial.kube.mirror import Change, Mirror, until
from seatrial.kube.resources import (
    CSI_DRIVERS,
    CSI_NODES,
    EVENTS,
    NODES,
    PERSISTENT_VOLUMES,
    VOLUME_ATTACHMENTS,
)
from seatrial.model.attach import AttachSpec
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.run import Run
from seatrial.runtime.stalls import Stalls, detecting_stalls

STRAGGLER_SECONDS = 2
"""How long after Ready a milestone, above all an Event, may still arrive."""


@dataclass(frozen=True)
class Storage:
    """The cluster's side of every start."""

    attachments: Mirror
    nodes: Mirror
    csi_nodes: Mirror
    drivers: Mirror
    ledger: Ledger
    stalls: Stalls


@dataclass(frozen=True)
class Watched:
    """One namespace."""

    storage: Storage
    pods: Mirror
    claims: Mirror
    events: Mirror
    recorder: Recorder

    @property
    def mirrors(self) -> tuple[Mirror, ...]:
        """Those that give a start its milestones."""
        return self.pods, self.claims, self.events, self.storage.attachments, self.storage.nodes

    @property
    def live(self) -> bool:
        return all(mirror.live for mirror in self.mirrors)

    async def all_live(self) -> None:
        await until(lambda: self.live, *self.mirrors)

    def unbroken_since(self, moment: float) -> bool:
        return all(mirror.unbroken_since(moment) for mirror in self.mirrors)

    def on_time(self, began: float, moments: Iterable[float | None]) -> bool:
        """Whether these stamps, of changes since `began`, say when things happened."""
        stamps = [each for each in moments if each is not None and each >= began]
        return (
            self.unbroken_since(began)
            and not self.storage.stalls.overlap(stamps)
            and not any(mirror.delayed(stamps) for mirror in self.mirrors)
        )


def watch_attachments(cluster: Cluster) -> AbstractAsyncContextManager[Mirror]:
    return cluster.watch(VOLUME_ATTACHMENTS, slim.attachment)


def watch_volumes(cluster: Cluster) -> AbstractAsyncContextManager[Mirror]:
    return cluster.watch(PERSISTENT_VOLUMES, slim.volume)


@asynccontextmanager
async def watching_storage(run: Run[AttachSpec]) -> AsyncIterator[Storage]:
    async with (
        watch_attachments(run.cluster) as attachments,
        run.cluster.watch(NODES) as nodes,
        run.cluster.watch(CSI_NODES) as csi_nodes,
        run.cluster.watch(CSI_DRIVERS) as drivers,
        detecting_stalls() as stalls,
    ):
        ledger = Ledger(csi_nodes.get, keep_seconds=run.spec.patience + 60)
        _replay(nodes, ledger.on_node)
        _replay(attachments, ledger.on_attachment)
        with nodes.subscribed(ledger.on_node), attachments.subscribed(ledger.on_attachment):
            yield Storage(attachments, nodes, csi_nodes, drivers, ledger, stalls)


@asynccontextmanager
async def watching(
    run: Run[AttachSpec], storage: Storage, pod_query: Query, claim_query: Query
) -> AsyncIterator[Watched]:
    """The caller hands the pods' changes to the recorder."""
    of_pods = Query(EVENTS, pod_query.namespace, fields="involvedObject.kind=Pod", news_only=True)
    async with (
        run.owner.watch_query(claim_query) as claims,
        run.owner.watch_query(of_pods) as events,
        run.owner.watch_query(pod_query) as pods,
    ):
        recorder = Recorder(storage.ledger, claims.get, storage.drivers.get, storage.nodes.get)
        with events.subscribed(recorder.on_event):
            yield Watched(storage, pods, claims, events, recorder)


def _replay(mirror: Mirror, callback: Callable[[Change], None]) -> None:
    at = time.monotonic()
    for obj in mirror:
        callback(Change("ADDED", obj, at))
