"""The kopf handlers: one daemon per resource, an event handler that wakes it, and a finalizer."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

import kopf
from pydantic import ValidationError

from seatrial.kube.errors import KubeError, NotFound, UnknownKind
from seatrial.kube.objects import is_deleting, trimmed
from seatrial.kube.resources import CRDS, Resource
from seatrial.model.base import GROUP, VERSION, Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.trial import Phase
from seatrial.model.verdict import error
from seatrial.runtime import logs
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import Controller, ReconcileContext
from seatrial.runtime.events import reference_to
from seatrial.runtime.metrics import ERRORS
from seatrial.runtime.tasks import background, backoff

log = logging.getLogger(__name__)

STOP_SECONDS = 5
"""How long a daemon has to stop by itself, and then again to be cancelled."""


@dataclass
class _Memory:
    """What we keep in kopf's per-object memo."""

    context: ReconcileContext[Any, Any]
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)
    finalized: bool = False
    daemon: asyncio.Task[Any] | None = None
    gone: bool = False

    def forget(self) -> None:
        """kopf does not stop the daemon of a resource whose finalizer somebody has removed."""
        self.gone = True
        if self.daemon:
            self.daemon.cancel()


def register(registry: kopf.OperatorRegistry, cluster: Cluster, controller: Controller) -> None:
    selector = (GROUP, VERSION, controller.kind.plural)

    @kopf.on.event(*selector, registry=registry)
    async def wake(*, event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
        body = trimmed(cast(Json, event["object"]))  # in place, so kopf's own copy shrinks too
        if "memory" not in memo:
            await (
                cluster.loop_throttle.wait()
            )  # and with it kopf, which goes on to add the finalizer
            memo.memory = _Memory(
                ReconcileContext(cluster, controller.kind, body, controller.samples)
            )
        if status := body.get("status"):
            status.clear()  # the context has read it, and kopf would keep a copy for life
        memo.memory.context.update(body)
        if event["type"] == "DELETED" and not is_deleting(body):
            memo.memory.forget()
            async with memo.memory.busy:
                await _persist(controller.finalize_removed, memo.memory.context)

    @kopf.daemon(
        *selector,
        registry=registry,
        cancellation_backoff=STOP_SECONDS,
        cancellation_timeout=STOP_SECONDS,
    )
    async def live(*, memo: kopf.Memo, stopped: kopf.DaemonStopped, **_: Any) -> None:
        memory: _Memory = memo.memory
        if memory.gone:
            return
        memory.daemon = asyncio.current_task()
        with logs.about(reference_to(memory.context.body)):
            async with (
                memory.busy,
                background(memory.context.status_writer.serve()),
                background(_live(controller, memory)),
            ):
                await stopped.wait()

    @kopf.on.delete(*selector, registry=registry)
    async def finalize(*, memo: kopf.Memo, **_: Any) -> None:
        memory: _Memory = memo.memory
        with logs.about(reference_to(memory.context.body)):
            async with memory.busy, background(memory.context.status_writer.serve()):
                # kopf calls again if removing the finalizer meets a conflict.
                if not memory.finalized:
                    await _persist(controller.finalize, memory.context)
                    memory.finalized = True


async def _live(controller: Controller, memory: _Memory) -> None:
    context = memory.context
    # kopf starts the daemon before it adds the finalizer, and nothing may be created until then.
    while not context.has_finalizer:
        context.changed.clear()
        await context.wait_for_change()
    with suppress(KubeError):  # the controller's own first status will do
        await context.acknowledge()
    await context.cluster.loop_throttle.wait()  # behind those that have no status yet

    async def live_or_stall(context: ReconcileContext[Any, Any]) -> None:
        try:
            await controller.reconcile(context)
        except ValidationError as problem:
            if problem.title == controller.kind.spec.__name__:
                await _report_invalid_spec(context, problem)
            raise

    await _persist(live_or_stall, context)
    await _persist(controller.finalize_removed, context)  # it went while the watch was broken
    memory.forget()


async def _report_invalid_spec(
    context: ReconcileContext[Any, Any], problem: ValidationError
) -> None:
    """It is past a bound that no schema can state, or the CRD is of another release."""
    first = problem.errors()[0]
    field_name = ".".join(["spec", *map(str, first["loc"])])
    remedy = "Correct it. If it is right, install the CRDs that came with this operator."
    finding = error(CommonCode.INVALID_SPEC, field_name, f"{field_name}: {first['msg']}.", remedy)
    await context.stall(Phase.PENDING, finding, context.generation)


async def _persist(
    work: Callable[[ReconcileContext[Any, Any]], Awaitable[None]],
    context: ReconcileContext[Any, Any],
) -> None:
    """Until the work is done, or the resource is gone."""
    for failures in itertools.count(1):
        try:
            await work(context)
            break
        except KubeError as problem:
            if isinstance(problem, NotFound) and await _is_gone(context):
                break
            log.warning("%s will be tried again: %s", context, problem)
        except Exception:
            log.exception("%s will be tried again", context)
        ERRORS.labels(context.kind.name).inc()
        await asyncio.sleep(backoff(failures))


async def _is_gone(context: ReconcileContext[Any, Any]) -> bool:
    client = context.cluster.client
    with suppress(KubeError):
        try:
            return not await client.version_of(Resource.of(context.kind), context.body)
        except UnknownKind:
            return not await client.get(CRDS, None, context.kind.crd_name)
    return False
