"""Connects a Controller to kopf.

Each resource gets a kopf daemon that runs the controller's `reconcile`, an event handler that
passes edits to that daemon, and a delete handler that runs the controller's `finalize`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import kopf
from pydantic import ValidationError

from seatrial.kube.errors import KubeError, NotFound, UnknownKind
from seatrial.kube.objects import is_deleting, trimmed
from seatrial.kube.resources import CRDS, Resource
from seatrial.model.base import GROUP, VERSION, Json
from seatrial.model.trial import Phase
from seatrial.runtime import logs
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import AnyContext, Controller, ReconcileContext
from seatrial.runtime.errors import invalid_spec, unreadable_status
from seatrial.runtime.events import reference_to
from seatrial.runtime.metrics import ERRORS
from seatrial.runtime.retries import retry_forever
from seatrial.runtime.tasks import background

log = logging.getLogger(__name__)

STOP_SECONDS = 5
"""How long kopf waits for a daemon to stop, first after asking and again after cancelling it."""


@dataclass
class _State:
    """What the three handlers of one resource share, through kopf's memo."""

    context: AnyContext
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held by whichever handler is working on the resource."""
    finalized: bool = False
    daemon: asyncio.Task[Any] | None = None
    gone: bool = False

    def stop_daemon(self) -> None:
        """kopf does not stop the daemon of a resource whose finalizer somebody else removed."""
        self.gone = True
        if self.daemon:
            self.daemon.cancel()


def register(registry: kopf.OperatorRegistry, cluster: Cluster, controller: Controller) -> None:
    selector = (GROUP, VERSION, controller.kind.plural)

    @kopf.on.event(*selector, registry=registry)
    async def on_event(*, event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
        body = trimmed(cast(Json, event["object"]))
        if "state" not in memo:
            await cluster.loop_throttle.wait()  # This also paces kopf's requests to add finalizers.
            context = ReconcileContext(cluster, controller.kind, body, controller.samples)
            memo.state = _State(context)
        state: _State = memo.state
        state.context.update(body)
        if event["type"] == "DELETED" and not is_deleting(body):
            state.stop_daemon()
            async with state.lock:
                await _retry_while_it_exists(controller.finalize_removed, state.context)

    @kopf.daemon(
        *selector,
        registry=registry,
        cancellation_backoff=STOP_SECONDS,
        cancellation_timeout=STOP_SECONDS,
    )
    async def reconcile(*, memo: kopf.Memo, stopped: kopf.DaemonStopped, **_: Any) -> None:
        state: _State = memo.state
        if state.gone:
            return
        state.daemon = asyncio.current_task()
        with logs.about(reference_to(state.context.body)):
            async with (
                state.lock,
                background(state.context.status_writer.run()),
                background(_reconcile(controller, state)),
            ):
                await stopped.wait()

    @kopf.on.delete(*selector, registry=registry)
    async def finalize(*, memo: kopf.Memo, **_: Any) -> None:
        state: _State = memo.state
        with logs.about(reference_to(state.context.body)):
            async with state.lock, background(state.context.status_writer.run()):
                # kopf calls this again if its removal of the finalizer meets a conflict.
                if not state.finalized:
                    await _retry_while_it_exists(partial(_finalize, controller), state.context)
                    state.finalized = True


async def _reconcile(controller: Controller, state: _State) -> None:
    context = state.context
    # kopf starts the daemon before it adds the finalizer, and nothing may be created until then.
    while not context.has_finalizer:
        context.changed.clear()
        await context.wait_for_change()
    with suppress(KubeError):  # If this fails, the controller writes the first status.
        await context.write_first_status()
    await context.cluster.loop_throttle.wait()  # Resources that have no status yet go first.
    await _retry_while_it_exists(partial(_reconcile_if_readable, controller), context)
    # That returns only if the resource was deleted while kopf's watch was disconnected.
    await _retry_while_it_exists(controller.finalize_removed, context)
    state.stop_daemon()


async def _reconcile_if_readable(controller: Controller, context: AnyContext) -> None:
    # A controller that acted on half a status might run a step twice or delete the wrong object.
    while context.status_error:
        context.changed.clear()
        finding = unreadable_status(context.status_error)
        await context.stall(Phase.PENDING, finding, context.generation)
        await context.wait_for_change()
    try:
        await controller.reconcile(context)
    except ValidationError as problem:
        if problem.title == controller.kind.spec.__name__:
            await context.stall(Phase.PENDING, invalid_spec(problem), context.generation)
        raise


async def _finalize(controller: Controller, context: AnyContext) -> None:
    log.debug("It is being deleted, so its finalizer runs")
    if context.status_error:
        await controller.finalize_removed(context)
        await context.report_leftovers("its status is unreadable, so what it created may be left.")
    else:
        await controller.finalize(context)


async def _retry_while_it_exists(
    work: Callable[[AnyContext], Awaitable[None]], context: AnyContext
) -> None:
    """Call `work` until it succeeds, or until it fails because the resource is gone."""

    async def attempt() -> None:
        try:
            await work(context)
        except Exception as problem:
            if not (isinstance(problem, NotFound) and await _is_gone(context)):
                ERRORS.labels(context.kind.name).inc()
                raise

    await retry_forever(attempt, str(context))


async def _is_gone(context: AnyContext) -> bool:
    client = context.cluster.client
    with suppress(KubeError):
        try:
            return not await client.version_of(Resource.of(context.kind), context.body)
        except UnknownKind:
            return not await client.get(CRDS, None, context.kind.crd_name)
    return False
