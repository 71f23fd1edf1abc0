"""The interface between the runtime and the four kinds: a Controller, and what it is given."""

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
    """One resource's latest spec and status, and the means to act on its behalf."""

    def __init__(
        self,
        cluster: Cluster,
        kind: Kind[SpecT, StatusT],
        body: Json,
        samples: Sampler = lambda _: (),
        *,
        owner: Owner | None = None,
        status_writer: StatusWriter[StatusT] | None = None,
    ) -> None:
        """By default the resource itself owns what is created for it, and holds the status."""
        self.cluster = cluster
        self.kind = kind
        self.body = body
        self.owner = owner or Owner(cluster, body, kind.short_name)
        self.status_writer = status_writer or StatusWriter(cluster.client, kind, body, samples)
        self.status = self.status_writer.status
        """Read from the cluster once. Only this process writes it, so this copy stays current."""
        self.status_error = self.status_writer.read_error
        """Set if a part of the stored status is unreadable, and so is missing from `status`."""
        self.changed = asyncio.Event()
        """Set when the spec or the rerun annotation changes. The controller clears it."""
        self._listeners: list[asyncio.Event] = []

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
        """The value of the rerun annotation."""
        return as_trigger(dig(self.body, "metadata", "annotations", RERUN_ANNOTATION))

    @property
    def has_finalizer(self) -> bool:
        return FINALIZER in (dig(self.body, "metadata", "finalizers") or [])

    @property
    def is_orphaning(self) -> bool:
        """Whether it is being deleted with --cascade=orphan."""
        return "orphan" in (dig(self.body, "metadata", "finalizers") or [])

    def update(self, body: Json) -> None:
        """Take the latest body from the watch, and set `changed` if the controller must look."""
        # The finalizers are compared too, since changing them does not raise the generation.
        before = (self.generation, self.trigger, self.has_finalizer, self.is_orphaning)
        spec = self.body.get("spec")
        if spec and spec == body.get("spec") and self.generation == body["metadata"]["generation"]:
            body["spec"] = spec  # The controller still refers to this copy, so keep no second one.
        self.body = body
        if before != (self.generation, self.trigger, self.has_finalizer, self.is_orphaning):
            self.status_writer.version = body["metadata"]["resourceVersion"]
            for event in (self.changed, *self._listeners):
                event.set()

    @contextmanager
    def notifying(self, event: asyncio.Event) -> Iterator[None]:
        """During this block, set `event` whenever `changed` is set, and now if it already is."""
        if self.changed.is_set():
            event.set()
        self._listeners.append(event)
        try:
            yield
        finally:
            self._listeners.remove(event)

    async def wait_for_change(self, seconds: float | None = None) -> None:
        """Return when `changed` is set, or after `seconds`."""
        # In Python 3.11, asyncio.wait_for would lose the cancellation that comes with a deletion.
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.changed.wait()

    async def write_first_status(self) -> None:
        """Give a new resource a status at once, because its preflight checks may take a while."""
        if self.status.phase is None:
            self.status.phase, self.status.summary = Phase.PENDING, "Checking what it needs."
            conditions.observe(self.status, self.generation)
            working = conditions.State.WORKING
            conditions.mark(
                self.status, working, Phase.PENDING, self.status.summary, finished=False
            )
            await self.status_writer.write_without_event()

    async def stall(self, phase: str, finding: Finding, generation: int) -> None:
        """Set the condition Stalled: nothing happens until somebody deals with this finding."""
        conditions.mark_blocked(self.status, phase, finding, generation)
        await self.status_writer.write()

    async def report_leftovers(self, what_is_left: str) -> None:
        """Report what a deletion leaves behind.

        The Event goes to the operator's namespace, since the resource's own may be terminating.
        """
        TEARDOWNS_SKIPPED.labels(self.kind.name).inc()
        home = self.cluster.namespace
        about = {"apiVersion": "v1", "kind": "Namespace", "name": home, "namespace": home}
        message = f"{self}: {what_is_left}"
        await post_event(self.cluster.client, about, "TeardownSkipped", message, warning=True)


AnyContext = ReconcileContext[Any, Any]


@dataclass(frozen=True)
class Controller:
    """What the operator does for one kind. The runtime retries each function if it raises."""

    kind: Kind[Any, Any]
    reconcile: Callable[[AnyContext], Awaitable[None]]
    """Runs for as long as the resource exists, and is cancelled when its deletion begins."""
    finalize: Callable[[AnyContext], Awaitable[None]]
    """Runs after `reconcile` has stopped. The finalizer is removed when it returns."""
    samples: Sampler
    """Turns a status into the kind's own Prometheus samples."""
    finalize_removed: Callable[[AnyContext], Awaitable[None]] = lambda _: asyncio.sleep(0)
    """Runs in place of `finalize` if somebody removed the finalizer. It never deletes data."""
    delete_orphans: Callable[[Cluster], Awaitable[None]] = lambda _: asyncio.sleep(0)
    """Runs at start-up, to clean up after resources that vanished while the operator was down."""
