"""Times how the ingress controller follows a rollout of a backend, and counts the lost requests.

The rollout has a Service and two routes of its own, so the steady traffic and the held connections
are not affected by it. The prober asks for each rollout with a record. The operator then starts a
new pod, and deletes the old one as soon as the new one is Ready, as a Deployment does.

A rollout that cannot be measured never ends the run. It ends the rollouts, and a record says why.
"""

import asyncio
import itertools
import math
import time
from collections import Counter
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from seatrial.ingress.pod.config import ROLLING_START_SECONDS, Replica
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.prober.http_request import (
    PROBER_EXHAUSTED,
    SERVED,
    UPDATED,
    is_distorted,
    send_request,
)
from seatrial.ingress.pod.prober.propagation import describe, unserved
from seatrial.ingress.pod.prober.rolling_pods import Moment, RollingPod, RollingPods
from seatrial.ingress.pod.prober.traffic import SteadyTraffic
from seatrial.ingress.pod.prober.watch import is_set_within
from seatrial.ingress.pod.records import (
    TIMEOUT,
    ProberStopped,
    Retaken,
    Rollout,
    RolloutBegan,
    RolloutsStopped,
    ms,
)
from seatrial.ingress.pod.routes import CLOSING, CLOSING_PORT, ROLLING
from seatrial.kube.errors import Refused
from seatrial.runtime.stalls import Stalls
from seatrial.runtime.tasks import background

_ANSWERS = (SERVED, UPDATED)
"""What the pods of even and of odd generations answer."""
_POLL_SECONDS, _CONFIRM_SECONDS = 0.005, 0.02
_POLL_SHARE = 0.005
# While a proxy has both endpoints, it takes turns or picks at random, and each of its workers may
# learn of a change at another time. So the old endpoint counts as removed only after this many
# answers in a row from the new one, over at least this long.
_CONFIRMATIONS, _BALANCED_CONFIRMATIONS = 20, 100
_QUIET_SECONDS = 1.0
_OPERATOR_SECONDS = 20
# The old pod's endpoint goes only when the pod has ended, and some controllers reload for that.
_TERMINATION_SECONDS = 30
_MAX_RETAKES_IN_A_ROW = 2


class _NotMeasurable(Exception):
    """Its text says why."""


@dataclass
class Switch:
    """How one replica's answers moved from the old pod to the new one, in monotonic times."""

    old: str
    new: str
    first_new: float | None = None
    only_new_since: float | None = None
    """When the first answer of the new pod arrived that followed the last one of the old pod."""
    streak: int = 0

    def add(self, answer: str, arrived: float) -> None:
        self.streak = self.streak + 1 if answer == self.new else 0
        if answer == self.old:
            self.only_new_since = None
        elif answer == self.new:
            self.first_new = self.first_new or arrived
            self.only_new_since = self.only_new_since or arrived


class RolloutTimer:
    def __init__(
        self, context: RoundContext, api: Api, traffic: SteadyTraffic, stalls: Stalls
    ) -> None:
        self._context, self._config = context, context.config
        self._traffic, self._stalls = traffic, stalls
        self._pods = RollingPods(api, self._config.routes)
        self._generation = 0
        self._stopped: str | None = None

    def watching(self) -> AbstractAsyncContextManager[object]:
        """Follow the pods while the block runs. The methods that wait for them need that."""
        return background(self._pods.watch.run()) if self._config.rollouts else nullcontext()

    async def create_routes(self) -> None:
        if not self._config.rollouts:
            return
        try:
            await self._context.writer.create(ROLLING, ROLLING)
            await self._context.writer.create(CLOSING, ROLLING, CLOSING_PORT)
        except Refused as problem:
            self._stopped = f"Their routes could not be created: {str(problem)[:300]}."

    async def await_first_pod(self) -> None:
        """Wait until it is served, so that its arrival does not delay a timed change."""
        if self._stopped or self._generation or not self._config.rollouts:
            return
        try:
            await self._await_ready(self._pods[0])
            since = time.monotonic() - max(self._config.serve_timeout - ROLLING_START_SECONDS, 0)
            for route in (ROLLING, CLOSING):
                polls = await self._context.poll(route, since, self._context.for_each_replica(""))
                if missing := unserved(polls):
                    raise _NotMeasurable(f"Their first pod is Ready, but {describe(missing)}.")
        except _NotMeasurable as problem:
            self._stopped = str(problem)

    async def take_samples(self) -> None:
        """Time all the rollouts of one step."""
        try:
            for _ in range(self._config.rollouts):
                await self._take_sample()
        except _NotMeasurable as problem:
            self._stopped = str(problem)
            self._context.report(RolloutsStopped(self._stopped))

    async def _take_sample(self) -> None:
        for _ in range(1 + _MAX_RETAKES_IN_A_ROW):
            if self._stopped:
                raise _NotMeasurable(self._stopped)
            await self._pods.watch.wait_until_open(_OPERATOR_SECONDS)
            began = time.monotonic()
            rollout = await self._roll()
            self._context.expect_late_effects(_TERMINATION_SECONDS)
            finished = None not in rollout.old_ms
            if not finished:
                self._stopped = "An earlier rollout never finished."
            seconds = time.monotonic() - rollout.ready
            disconnected = self._context.controller_may_be_disconnected
            if finished:
                self._context.record_applied(began)
            if disconnected or self._pods.watch.disconnected_since(began):
                cause = "the API server was out of reach"
            elif finished and is_distorted(self._stalls, rollout.ready, seconds):
                cause = "the prober stalled"
            else:
                self._traffic.flush()
                self._context.report(rollout)
                return
            self._context.report(Retaken())
            self._stopped = None if finished else f"A rollout could not be timed, because {cause}."
        raise _NotMeasurable(f"Several rollouts in a row could not be timed, because {cause}.")

    async def _roll(self) -> Rollout:
        if self._generation:
            # A terminating pod still counts against a quota.
            await is_set_within(_OPERATOR_SECONDS, self._pods[self._generation - 1].gone.seen)
        self._generation += 1
        old, new = self._pods[self._generation - 1], self._pods[self._generation]
        # Some controllers reload for endpoints: once for the new one, and once for the old.
        try:
            for _ in range(2):
                await self._context.writer.headroom.reserve_for_endpoints()
        except ProberStopped as no_room:
            raise _NotMeasurable(no_room.record.evidence) from None
        self._traffic.flush()
        self._context.report(RolloutBegan(self._generation))
        answers, done = Counter[str](), asyncio.Event()
        # The traffic starts first, because an old pod that is idle exits as soon as it is deleted.
        async with background(self._send_traffic(answers, done)) as sending:
            await self._await_ready(new)
            switches = await asyncio.gather(
                *(self._follow(replica, old, new) for replica in self._config.replicas)
            )
            done.set()
            await sending
        if old.terminating.at < new.ready.at or new.terminating.seen.is_set():
            raise _NotMeasurable("One of their pods failed, or something else deleted it.")
        if not old.terminating.seen.is_set():
            raise _NotMeasurable("The operator did not delete the old pod.")
        return Rollout(
            new_ms=[_since(new.ready, each.first_new) for each in switches],
            old_ms=[_since(old.terminating, each.only_new_since) for each in switches],
            requests=answers.total(),
            failed={cause: count for cause, count in answers.items() if cause not in _ANSWERS},
            ready=new.ready.at,
            terminating=old.terminating.at,
        )

    async def _await_ready(self, pod: RollingPod) -> None:
        if not await is_set_within(_OPERATOR_SECONDS, pod.created.seen):
            error = self._pods.watch.error
            raise _NotMeasurable(
                f"The prober cannot watch their pods: {str(error)[:300]}."
                if error
                else "The operator did not create a pod for them."
            )
        if not await is_set_within(ROLLING_START_SECONDS, pod.ready.seen):
            raise _NotMeasurable(
                f"One of their pods was not Ready after {ROLLING_START_SECONDS} s."
            )

    async def _follow(self, replica: Replica, old: RollingPod, new: RollingPod) -> Switch:
        """Request the route until only the new pod answers, or until that cannot be expected."""
        config, generation = self._config, self._generation
        switch = Switch(old=_ANSWERS[(generation - 1) % 2], new=_ANSWERS[generation % 2])
        enough = _BALANCED_CONFIRMATIONS if config.via_load_balancer else _CONFIRMATIONS
        while True:
            sent = time.monotonic()
            answer = await self._context.checker.send_request(replica, ROLLING)
            switch.add(answer, time.monotonic())
            quiet_since = max(switch.only_new_since or math.inf, old.terminating.at)
            if switch.streak >= enough and sent - quiet_since >= _QUIET_SECONDS:
                return switch
            waited = sent - min(old.terminating.at, new.ready.at + _OPERATOR_SECONDS)
            deleted = old.terminating.seen.is_set()
            too_late = (
                waited > config.serve_timeout and not switch.streak if deleted else waited > 0
            )
            if too_late or new.terminating.seen.is_set():
                switch.only_new_since = None
                return switch
            interval = _CONFIRM_SECONDS if switch.streak > 3 else _POLL_SECONDS
            await asyncio.sleep(sent + max(interval, _POLL_SHARE * waited) - time.monotonic())

    async def _send_traffic(self, answers: Counter[str], done: asyncio.Event) -> None:
        """Request the port that closes, on a fixed schedule, and count the answers by kind."""

        async def request(replica: Replica) -> None:
            sent = time.monotonic()
            answer = await send_request(self._config.routes, replica, CLOSING)
            stalled = is_distorted(self._stalls, sent, time.monotonic() - sent)
            if answer != PROBER_EXHAUSTED and not (answer == TIMEOUT and stalled):
                answers[answer] += 1

        due, spacing = time.monotonic(), 1 / self._config.requests_per_second
        async with asyncio.TaskGroup() as requests:
            for replica in itertools.cycle(self._config.replicas):
                requests.create_task(request(replica))
                # After a stall it does not catch up, which would send a burst.
                due = max(due + spacing, time.monotonic())
                if await is_set_within(due - time.monotonic(), done):
                    return


def _since(start: Moment, end: float | None) -> float | None:
    """The controller has a watch of its own, and so can act before the prober sees the start."""
    return None if end is None else ms(max(end - start.at, 0))
