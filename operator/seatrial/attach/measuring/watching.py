"""The watches of a run, and whether what they stamped can be trusted."""

import math
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from seatrial.attach.measuring.catching_up import catch_up
from seatrial.attach.measuring.ledger import Ledger
from seatrial.attach.measuring.recorder import Recorder
from seatrial.kube.client import Client, Query
from seatrial.kube.informer import Informer, until, within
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

STRAGGLER_SECONDS = 2
"""How long after Ready a milestone, above all an Event, may still arrive."""

_LOOK_SECONDS = 0.1
_MAX_CALM_SECONDS = 120  # the kubelet's longest pause between two tries of a mount
_LOOKUPS_AT_ONCE = 8
# After a long stall the backlog takes a while to read, and all of it is late.
_BACKLOG_SECONDS, _LONG_STALL_SECONDS = 1, 0.5


@dataclass(frozen=True)
class Storage:
    """The cluster's side of every start."""

    client: Client
    attachments: Informer
    nodes: Informer
    csi_nodes: Informer
    drivers: Informer
    ledger: Ledger
    stalls: Stalls


@dataclass(eq=False)
class Watched:
    """One namespace."""

    storage: Storage
    runner: Client
    pods: Informer
    claims: Informer
    events: Informer
    recorder: Recorder
    _found_behind: float = -math.inf
    """When a watch that had not broken was last found to be behind."""

    @property
    def informers(self) -> tuple[Informer, ...]:
        """Those that give a start its milestones."""
        return self.pods, self.claims, self.events, self.storage.attachments, self.storage.nodes

    def check(self) -> None:
        """Raises what has stopped a watch for good, such as a grant that was revoked."""
        for informer in self.informers:
            if informer.failure:
                raise informer.failure

    async def all_live(self) -> None:
        await until(lambda: all(informer.live for informer in self.informers), *self.informers)

    async def within(self, seconds: float, condition: Callable[[], bool]) -> bool:
        """Only the pods wake it, or each of a large cluster's changes would cost a look."""
        deadline = time.monotonic() + seconds
        while not await within(_LOOK_SECONDS, condition, self.pods):
            self.check()
            if time.monotonic() >= deadline:
                return False
        return True

    async def catch_up_with_pods(self, names: Iterable[str | None] = (None,)) -> None:
        """By default with all of them."""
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

    def on_time(self, began: float, moments: Iterable[float | None]) -> bool:
        """Whether these stamps, of changes since `began`, say when things happened."""
        stamps = [it for it in moments if it is not None and it >= began]
        return (
            self.unbroken_since(began)
            and not self.storage.stalls.overlap(stamps)
            and not any(self._follows_long_stall(stamp) for stamp in stamps)
            and not any(informer.delayed(stamps) for informer in self.informers)
        )

    def _follows_long_stall(self, stamp: float) -> bool:
        lost_since = self.storage.stalls.lost_since
        return lost_since(stamp - _BACKLOG_SECONDS) - lost_since(stamp) > _LONG_STALL_SECONDS

    async def _catch_up(
        self, client: Client, informer: Informer, names: Iterable[str | None]
    ) -> None:
        async def check(name: str | None) -> None:
            if await catch_up(client, informer, name):
                self._found_behind = time.monotonic()

        await gather_limited(check, names, at_once=_LOOKUPS_AT_ONCE)


def calm_seconds(spec: AttachSpec) -> float:
    """How long the watches must have held before a timeout stands.

    What broke them may have been an API server that was down, and nothing starts without one.
    """
    return min(spec.patience, _MAX_CALM_SECONDS)


@asynccontextmanager
async def watching_storage(run: Run[AttachSpec]) -> AsyncIterator[Storage]:
    async with (
        run.cluster.watch(VOLUME_ATTACHMENTS) as attachments,
        run.cluster.watch(NODES) as nodes,
        run.cluster.watch(CSI_NODES) as csi_nodes,
        run.cluster.watch(CSI_DRIVERS) as drivers,
        detecting_stalls() as stalls,
    ):
        ledger = Ledger(nodes.get, csi_nodes.get, keep_seconds=run.spec.patience + 60)
        ledger.open(attachments, time.monotonic())
        with nodes.subscribed(ledger.on_node), attachments.subscribed(ledger.on_attachment):
            yield Storage(
                run.cluster.client, attachments, nodes, csi_nodes, drivers, ledger, stalls
            )


@asynccontextmanager
async def watching(
    run: Run[AttachSpec], storage: Storage, pod_query: Query, claim_query: Query
) -> AsyncIterator[Watched]:
    """The caller hands the pods' changes to the recorder."""
    of_pods = Query(
        EVENTS, pod_query.namespace, fields="involvedObject.kind=Pod", changes_only=True
    )
    async with (
        run.owner.watch_query(claim_query) as claims,
        run.owner.watch_query(of_pods) as events,
        run.owner.watch_query(pod_query) as pods,
    ):
        recorder = Recorder(storage.ledger, claims.get, storage.drivers.get, storage.nodes.get)
        with events.subscribed(recorder.on_event):
            yield Watched(storage, run.owner.runner, pods, claims, events, recorder)
