"""One prober's life: starting it, reading its records, and guarding the controller meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import get_args

from seatrial.ingress import workloads
from seatrial.ingress.facts import Controller, Facts
from seatrial.ingress.measuring.guards import ReplicaGuard, inspect_memory
from seatrial.ingress.measuring.lookout import Lookout
from seatrial.ingress.measuring.other_causes import rule_out_other_causes
from seatrial.ingress.measuring.progress import report
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.measuring.reloads import follow_reloads
from seatrial.ingress.measuring.scaling import resize
from seatrial.ingress.pod.orders import Orders
from seatrial.ingress.pod.records import Ended, Reading, Record, Stop, Watching
from seatrial.kube.errors import KubeError
from seatrial.kube.objects import name_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.ingress import IngressSpec, IngressStatus
from seatrial.model.status import now
from seatrial.runtime.errors import CannotMeasure, missing_grant
from seatrial.runtime.pods import await_pod, termination
from seatrial.runtime.records import follow_records
from seatrial.runtime.run import Run
from seatrial.runtime.tasks import background, first_of

_STRAGGLER_SECONDS = 1  # the controller's log and its pods' status can trail the prober's log
_HEARTBEAT_SECONDS = 5


@dataclass(frozen=True)
class Round:
    run: Run[IngressSpec]
    facts: Facts
    lookout: Lookout
    controller: Controller
    """As it is when the round begins."""
    orders: Orders

    def next(self, controller: Controller) -> "Round":
        """It finds the last step's routes in place."""
        orders = replace(
            self.orders,
            round=self.orders.round + 1,
            replicas=controller.replicas,
            steps=self.orders.steps[-1:],
            watch_for=0,
        )
        return replace(self, controller=controller, orders=orders)

    async def take(self, activity: str) -> bool:
        """Whether it ran to its end."""
        facts, guard = self.facts, ReplicaGuard(self.controller)
        facts.ended, facts.readings = None, {}
        try:
            await self._probe(guard, activity)
            if not facts.trip:
                await self._confirm(guard)
        except (CannotMeasure, KubeError):
            facts.note_disturbance()
            raise
        finally:
            facts.unprobed |= guard.later
        return facts.ended == Ended() and not facts.trip

    async def _probe(self, guard: ReplicaGuard, activity: str) -> None:
        async with (
            self._following_reloads(),
            background(_send_heartbeats(self.run)),
            self._prober() as prober,
            background(self.lookout.await_trip(guard, prober)) as guarding,
            background(self._follow(prober, activity)) as following,
        ):
            await first_of(guarding, following)
            if guarding.done():
                self.facts.note_trip(guarding.result())
            else:
                following.result()

    async def _confirm(self, guard: ReplicaGuard) -> None:
        if trip := await self.lookout.look_afresh(guard, self.run.owner.runner):
            self.facts.note_trip(trip)
        else:
            routes, backend = self.orders.routes, self.lookout.backend
            await rule_out_other_causes(self.run, self.facts, self.controller, routes, backend)

    @asynccontextmanager
    async def _prober(self) -> AsyncIterator[Json]:
        """Whatever spec.cleanup says, a prober never goes on adding routes with nobody watching."""
        run, pods = self.run, self.lookout.pods
        meters = [
            meter
            for pod in self.controller.pods
            for meter in workloads.meters(run.spec, self.facts, pod, self.lookout.nodes)
        ]
        orders = replace(self.orders, meters=meters)
        prober = await run.owner.create(PODS, workloads.prober_pod(run, orders))
        try:
            yield prober
        finally:
            if not self.facts.ended and not termination(pods.get(name_of(prober)) or prober):
                with suppress(KubeError):
                    await run.owner.runner.delete(PODS, prober)

    @asynccontextmanager
    async def _following_reloads(self) -> AsyncIterator[None]:
        runner, facts = self.run.owner.runner, self.facts
        async with AsyncExitStack() as stack:
            if (log := facts.profile.log) and (namespace := self.controller.namespace):
                for pod in self.controller.pods:
                    following = follow_reloads(runner, facts, namespace, pod, log)
                    await stack.enter_async_context(background(following))
            yield

    async def _follow(self, prober: Json, activity: str) -> None:
        run, facts = self.run, self.facts
        await await_pod(self.lookout.pods, prober)
        report(run, facts, activity)
        async with aclosing(follow_records(run.owner, prober, get_args(Record), Ended)) as records:
            async for record in records:
                if isinstance(record, Ended) and record.stop == Stop.MISSING_GRANT:
                    raise missing_grant(run.owner.namespace, record.evidence)
                add_record(facts, self.controller, record)
                if isinstance(record, Watching):
                    await resize(run, self.controller, None)
                elif not isinstance(record, Reading):
                    report(run, facts)
                elif trip := inspect_memory(
                    self.controller, record, run.spec.guards.memory_percent
                ):
                    facts.note_trip(trip)
                    return
        await asyncio.sleep(_STRAGGLER_SECONDS)


async def _send_heartbeats(run: Run[IngressSpec]) -> None:
    """Tell the prober, until cancelled, that the guards are active. It stops without this."""
    assert isinstance(run.status, IngressStatus)
    try:
        while True:
            run.status.heartbeat_at = now()
            run.save_soon()
            await asyncio.sleep(_HEARTBEAT_SECONDS)
    finally:
        run.status.heartbeat_at = None
