"""Runs one round of a scale test, which is the life of one prober pod.

The operator creates the pod and reads its records from its log. Meanwhile it follows the
controller's logs for reloads, and checks the safety guards.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import get_args

from seatrial.ingress import workloads
from seatrial.ingress.facts import Controller, Facts
from seatrial.ingress.measuring.control_plane import guard_control_plane
from seatrial.ingress.measuring.guard_monitor import GuardMonitor
from seatrial.ingress.measuring.guards import ReplicaGuard, inspect_memory
from seatrial.ingress.measuring.other_causes import rule_out_other_causes
from seatrial.ingress.measuring.progress import refuse_slow_pace, report_progress
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.measuring.reloads import follow_reloads
from seatrial.ingress.measuring.removal import store_plan
from seatrial.ingress.measuring.rollouts import roll_backend
from seatrial.ingress.measuring.scaling import resize
from seatrial.ingress.measuring.scrape_targets import with_metering
from seatrial.ingress.measuring.workers import release_connections
from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.records import (
    CleanupPlan,
    Ended,
    HeldBack,
    HoldReason,
    Reading,
    ReadyForColdStart,
    Record,
    RolloutBegan,
    StepBegan,
    StopReason,
)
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

log = logging.getLogger(__name__)

# The controller's log and pod status can lag this far behind the prober's last record.
_SETTLE_SECONDS = 1
_HEARTBEAT_SECONDS = 5


@dataclass(frozen=True)
class Round:
    run: Run[IngressSpec]
    facts: Facts
    monitor: GuardMonitor
    controller: Controller
    """The controller as it is when the round begins."""
    config: ProberConfig

    def next(self, controller: Controller) -> "Round":
        """Return the following round, which repeats the last step on the existing routes."""
        config = replace(
            self.config,
            round=self.config.round + 1,
            replicas=controller.replicas,
            steps=self.config.steps[-1:],
            watch_for=0,
            rollouts=0,
            rotations=0,
            churn_services=0,
        )
        return replace(self, controller=controller, config=config)

    async def execute(self, activity: str) -> bool:
        """Run the prober, and show `activity` as the progress.

        Return whether the round finished.
        """
        facts, guard = self.facts, ReplicaGuard(self.controller)
        facts.ended, facts.readings = None, {}
        log.debug(
            "Starting prober %d against %d replicas", self.config.round, len(self.config.replicas)
        )
        try:
            await self._probe(guard, activity)
            if not facts.violation:
                await self._confirm(guard)
        except (CannotMeasure, KubeError) as problem:
            log.debug("Discarding the current step, which was disrupted: %s", problem)
            facts.record_disruption()
            raise
        finally:
            facts.unprobed |= guard.later
        if violation := facts.violation:
            log.debug("A guard stopped the run: %s %s", violation.replica, violation.evidence)
        elif facts.ended and facts.ended.stop:
            log.debug("The prober stopped with %s", facts.ended.stop)
        return facts.ended == Ended() and not facts.violation

    async def _probe(self, guard: ReplicaGuard, activity: str) -> None:
        """Read the prober's records until they end, or until a guard is violated."""
        async with (
            self._following_reloads(),
            background(_send_heartbeats(self.run)),
            background(guard_control_plane(self.run.owner, self.facts)),
            self._prober() as prober,
            background(self.monitor.wait_for_violation(guard, prober)) as guarding,
            self._rolling() as rollouts,
            background(self._follow(prober, activity, rollouts)) as following,
        ):
            await first_of(guarding, following)
            if guarding.done():
                self.facts.record_violation(guarding.result())
            else:
                following.result()

    async def _confirm(self, guard: ReplicaGuard) -> None:
        """Check that the round's results were not caused by something that the watches missed."""
        if violation := await self.monitor.recheck(guard, self.run.owner.runner):
            self.facts.record_violation(violation)
        else:
            routes, backend = self.config.routes, self.monitor.backend
            await rule_out_other_causes(self.run, self.facts, self.controller, routes, backend)

    @asynccontextmanager
    async def _prober(self) -> AsyncIterator[Json]:
        """Create the prober pod, and delete it if it is still running when the block ends.

        This ignores spec.cleanup, because a prober must not add routes while no guard is active.
        """
        run, pods = self.run, self.monitor.pods
        config = with_metering(
            self.config, run.spec, self.facts, self.controller, self.monitor.nodes
        )
        prober = await run.owner.create(PODS, workloads.prober_pod(run, config))
        try:
            yield prober
        finally:
            if not self.facts.ended and not termination(pods.get(name_of(prober)) or prober):
                log.debug("Deleting the prober, which is still running after its round")
                with suppress(KubeError):
                    await run.owner.runner.delete(PODS, prober)

    @asynccontextmanager
    async def _following_reloads(self) -> AsyncIterator[None]:
        runner, facts = self.run.owner.runner, self.facts
        async with AsyncExitStack() as stack:
            if (patterns := facts.profile.log) and (namespace := self.controller.namespace):
                for pod in self.controller.pods:
                    following = follow_reloads(runner, facts, namespace, pod, patterns)
                    await stack.enter_async_context(background(following))
            yield

    @asynccontextmanager
    async def _rolling(self) -> AsyncIterator[asyncio.Queue[int]]:
        """Yield a queue for the generations of the rolling backend that the prober asks for.

        The first starts after the prober's pod exists, so it cannot take that pod's quota.
        """
        wanted = asyncio.Queue[int]()
        if self.config.rollouts:
            wanted.put_nowait(0)
        pods, routes = self.monitor.pods, self.config.routes
        async with background(roll_backend(self.run, self.facts, pods, routes, wanted)):
            yield wanted

    async def _follow(self, prober: Json, activity: str, rollouts: asyncio.Queue[int]) -> None:
        """Add each record from the prober's log to the facts, and act on those that need it."""
        run, facts, released = self.run, self.facts, False
        await await_pod(self.monitor.pods, prober)
        report_progress(run, facts, activity)
        async with aclosing(follow_records(run.owner, prober, get_args(Record), Ended)) as records:
            async for record in records:
                if isinstance(record, Ended) and record.stop == StopReason.MISSING_GRANT:
                    raise missing_grant(run.owner.namespace, record.evidence)
                _note_beginning(record, rollouts)
                add_record(facts, self.controller, record)
                await self._act_on(record)
                # The controller's logs and its control plane can also have shown a violation.
                if facts.violation:
                    return
                if facts.serial_reloads and not released:
                    await release_connections(run.owner.runner, self.config.routes)
                    released = True
        await asyncio.sleep(_SETTLE_SECONDS)

    async def _act_on(self, record: Record) -> None:
        run, facts = self.run, self.facts
        match record:
            case ReadyForColdStart():
                await resize(run, self.controller, None)
            case CleanupPlan():
                store_plan(run, record)
            case Reading():
                for pods in filter(None, (self.controller, facts.control_plane)):
                    if violation := inspect_memory(pods, record, run.spec.guards.memory_percent):
                        facts.record_violation(violation)
            case HeldBack(HoldReason.MEMORY_UNKNOWN) if _is_first_wait(facts):
                report_progress(run, facts)
                refuse_slow_pace(run, facts)
            case _:
                report_progress(run, facts)


def _is_first_wait(facts: Facts) -> bool:
    return facts.held_back[HoldReason.MEMORY_UNKNOWN].ms is None


def _note_beginning(record: Record, rollouts: asyncio.Queue[int]) -> None:
    if isinstance(record, StepBegan):
        log.debug("The prober began the step of %d routes", record.routes)
    elif isinstance(record, RolloutBegan):
        rollouts.put_nowait(record.generation)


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
