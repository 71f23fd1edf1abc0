"""One resource, as its controller sees it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic

from seatrial.kube.objects import dig, name_of
from seatrial.model.base import FINALIZER, RERUN_ANNOTATION, Json
from seatrial.model.kind import Kind, SpecT, StatusT
from seatrial.model.status import Finding, as_trigger
from seatrial.model.trial import Phase
from seatrial.runtime import conditions
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.events import post_event
from seatrial.runtime.gauges import Sampler
from seatrial.runtime.metrics import TEARDOWNS_SKIPPED
from seatrial.runtime.owner import Owner
from seatrial.runtime.status import StatusWriter


class ReconcileContext(Generic[SpecT, StatusT]):
    def __init__(
        self,
        cluster: Cluster,
        kind: Kind[SpecT, StatusT],
        body: Json,
        samples: Sampler = lambda _: (),
    ) -> None:
        self.cluster = cluster
        self.kind = kind
        self.body = body
        self.owner = Owner(cluster, body, kind.short_name)
        self.status = kind.status.model_validate(body.get("status") or {})
        """Read from the cluster once. From then on this copy is the truth."""
        self.status_writer = StatusWriter(cluster.client, kind, body, self.status, samples)
        self.changed = asyncio.Event()
        """Set when the spec or the rerun annotation changes. The controller clears it."""
        self._waiters: list[asyncio.Event] = []

    def __str__(self) -> str:
        namespace = self.body["metadata"].get("namespace")
        return f"{self.kind.name} {namespace + '/' if namespace else ''}{name_of(self.body)}"

    @property
    def spec(self) -> SpecT:
        return self.kind.spec.model_validate(self.body.get("spec") or {})

    @property
    def generation(self) -> int:
        return int(self.body["metadata"]["generation"])

    @property
    def trigger(self) -> str | None:
        return as_trigger(dig(self.body, "metadata", "annotations", RERUN_ANNOTATION))

    @property
    def has_finalizer(self) -> bool:
        return FINALIZER in (dig(self.body, "metadata", "finalizers") or [])

    @property
    def is_orphaning(self) -> bool:
        """A second deletion can add this finalizer, and makes no new generation."""
        return "orphan" in (dig(self.body, "metadata", "finalizers") or [])

    def update(self, body: Json) -> None:
        before = (self.generation, self.trigger, self.has_finalizer, self.is_orphaning)
        spec = self.body.get("spec")
        if spec and spec == body.get("spec") and self.generation == body["metadata"]["generation"]:
            body["spec"] = spec  # the controller holds parts of this copy, so keep no second one
        self.body = body
        if before != (self.generation, self.trigger, self.has_finalizer, self.is_orphaning):
            self.status_writer.version = body["metadata"]["resourceVersion"]
            for event in (self.changed, *self._waiters):
                event.set()

    @contextmanager
    def notifying(self, event: asyncio.Event) -> Iterator[None]:
        """Set `event` along with `changed`, or at once if that is set."""
        if self.changed.is_set():
            event.set()
        self._waiters.append(event)
        try:
            yield
        finally:
            self._waiters.remove(event)

    async def wait_for_change(self, seconds: float | None = None) -> None:
        """Until `changed` is set, or for that long."""
        # Not wait_for: in Python 3.11 it loses a cancellation that comes with the change, as on
        # a deletion.
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.changed.wait()

    async def acknowledge(self) -> None:
        """Give a new resource a status at once: its checks may be slow, or queue behind others'."""
        if self.status.phase is None:
            self.status.phase, self.status.summary = Phase.PENDING, "Checking what it needs."
            conditions.observe(self.status, self.generation)
            working = conditions.State.WORKING
            conditions.mark(
                self.status, working, Phase.PENDING, self.status.summary, finished=False
            )
            await self.status_writer.write_without_event()

    async def stall(self, phase: str, finding: Finding, generation: int) -> None:
        """Publish that nothing happens until this finding is dealt with."""
        conditions.mark_held_up(self.status, phase, finding, generation)
        await self.status_writer.write()

    async def skip_teardown(self, what_is_left: str) -> None:
        """Say what a deletion leaves behind, in a namespace that will still be there."""
        TEARDOWNS_SKIPPED.labels(self.kind.name).inc()
        home = self.cluster.namespace
        about = {"apiVersion": "v1", "kind": "Namespace", "name": home, "namespace": home}
        message = f"{self}: {what_is_left}"
        await post_event(self.cluster.client, about, "TeardownSkipped", message, warning=True)


@dataclass(frozen=True)
class Controller:
    """What the operator does for one kind."""

    kind: Kind[Any, Any]
    reconcile: Callable[[ReconcileContext[Any, Any]], Awaitable[None]]
    """Runs for the resource's life, and is cancelled at its end. If it raises, it is restarted."""
    finalize: Callable[[ReconcileContext[Any, Any]], Awaitable[None]]
    """Runs after `live` has stopped, until it succeeds. Then the resource is released."""
    samples: Sampler
    """What Prometheus is shown of a status."""
    finalize_removed: Callable[[ReconcileContext[Any, Any]], Awaitable[None]] = lambda _: (
        asyncio.sleep(0)
    )
    """Runs in place of `finalize` if the resource has gone without its finalizer."""
    delete_orphans: Callable[[Cluster], Awaitable[None]] = lambda _: asyncio.sleep(0)
    """Runs when the operator starts, for resources that went that way while it was down."""
