"""The prober's rollouts, against a proxy on loopback that lags behind the pods by a known time."""

import asyncio
import itertools
import math
import time
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress.pod.config import ProberConfig
from seatrial.ingress.pod.prober import rollouts
from seatrial.ingress.pod.prober.context import RoundContext
from seatrial.ingress.pod.records import Rollout, RolloutBegan, RolloutsStopped
from seatrial.ingress.pod.routes import BACKEND_PORT, CLOSING, UPDATED_PORT
from tests.support.ingress import ROUTES, SCALE_TEST, Watches, good_answer, proxy, unguarded

READY = {"conditions": [{"type": "Ready", "status": "True"}]}


class Deployment:
    """Replaces the pod at once. The proxy learns of it after `adds` and after `removes` seconds."""

    def __init__(self, adds, removes, deletes=True):
        self.api, self.records = Watches(), []
        self._adds, self._removes, self._deletes = adds, removes, deletes
        self._rolled, self._turns = math.inf, itertools.count()

    def send(self, kind, generation):
        pod = {"metadata": {"name": f"ist-edge-rolling-{generation}"}, "status": READY}
        self.api.send_event(kind, pod)

    def report(self, record):
        self.records.append(record)
        if isinstance(record, RolloutBegan):
            self._rolled = time.monotonic()
            self.send("ADDED", 1)
            if self._deletes:
                self.send("DELETED", 0)

    async def answer(self, route):
        age = time.monotonic() - self._rolled
        if age > self._removes or (age > self._adds and next(self._turns) % 2):
            return good_answer(route, UPDATED_PORT)
        closed = route == CLOSING and age > 0
        return b"HTTP/1.1 502 No\r\n\r\n" if closed else good_answer(route, BACKEND_PORT)

    async def roll(self, serve_timeout=30):
        async with proxy(self.answer) as replica:
            config = ProberConfig(
                SCALE_TEST, ROUTES, [replica], replica, [1], 1, 50, serve_timeout, rollouts=1
            )
            writer, watch = AsyncMock(headroom=unguarded()), Mock()
            watch.disconnected_since.return_value = False
            context = RoundContext(config, writer, watch, Mock(), self.report)
            stalls = Mock(**{"lost_since.return_value": 0})
            timer = rollouts.RolloutTimer(context, self.api, Mock(), stalls)
            async with timer.watching():
                await asyncio.sleep(0)
                self.send("ADDED", 0)
                await timer.await_first_pod()
                await timer.take_samples()
        return self.records[-1]


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(rollouts, "_QUIET_SECONDS", 0.1)
    monkeypatch.setattr(rollouts, "_CONFIRM_SECONDS", 0.005)


async def test_both_times_and_the_lost_requests_are_measured():
    rollout = await Deployment(adds=0.2, removes=0.5).roll()

    assert 150 < rollout.new_ms[0] <= rollout.old_ms[0] > 400
    assert 0 < rollout.failed.pop("Http502") < rollout.requests
    assert rollout.failed == {}


async def test_a_proxy_that_never_drops_the_old_pod_has_no_time_for_it():
    rollout = await Deployment(adds=0, removes=math.inf).roll(serve_timeout=0.3)

    assert isinstance(rollout, Rollout)
    assert (rollout.new_ms[0] is not None, rollout.old_ms) == (True, [None])


async def test_an_old_pod_that_is_never_deleted_is_not_held_against_the_proxy(monkeypatch):
    monkeypatch.setattr(rollouts, "_OPERATOR_SECONDS", 0.2)

    stopped = await Deployment(adds=0, removes=math.inf, deletes=False).roll()

    assert stopped == RolloutsStopped("The operator did not delete the old pod.")
