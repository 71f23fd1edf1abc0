"""Waiting for a pod to start, through a stand-in for a watch that can break."""

import asyncio
import math
import time
from contextlib import nullcontext

import pytest

from seatrial.kube.errors import Unavailable
from seatrial.pinning.measuring import node_session
from seatrial.pinning.measuring.start_blockers import StartBlockers
from seatrial.runtime.errors import CannotMeasure

METADATA = {"name": "probe", "uid": "u", "resourceVersion": "7"}
NO_ROOM = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "full"}
HELD = {"metadata": METADATA, "status": {"conditions": [NO_ROOM]}}
RUNNING = {"metadata": METADATA, "status": {"containerStatuses": [{"state": {"running": {}}}]}}


class Watch:
    failure = None

    def __init__(self, *, live):
        self.pod, self.live, self.since = HELD, live, 0 if live else math.inf
        self.doubted = asyncio.Event()

    def get(self, _):
        return self.pod

    def waking(self, _):
        return nullcontext()

    def unbroken_since(self, moment):
        self.doubted.set()
        return self.since <= moment


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(node_session, "_BLOCKED_SECONDS", 0.001)


def started(watch):
    return node_session.NodeSession(None, "node", 0, watch, watch, StartBlockers(), print).started(
        HELD
    )


async def test_a_pod_that_stays_blocked_is_given_up():
    with pytest.raises(CannotMeasure, match="probe did not start: full"):
        await started(Watch(live=True))


@pytest.mark.parametrize(
    ("state", "reason"), [("terminated", "StartError"), ("waiting", "CreateContainerError")]
)
async def test_a_runtime_that_refuses_the_container_is_quoted(state, reason):
    words = "write to `cpu.cfs_quota_us`: Numerical result out of range"
    status = {"state": {state: {"reason": reason, "message": words}}}
    watch = Watch(live=True)
    watch.pod = {"metadata": METADATA, "status": {"containerStatuses": [status]}}

    with pytest.raises(CannotMeasure, match=f"the runtime reports {reason}: {words}"):
        await started(watch)


async def test_it_is_not_given_up_while_it_may_have_started_unseen():
    waiting = asyncio.create_task(started(watch := Watch(live=False)))
    await watch.doubted.wait()

    watch.pod, watch.live, watch.since = RUNNING, True, time.monotonic()

    assert await waiting == RUNNING


async def test_a_watch_that_stays_broken_is_not_blamed_on_the_node(monkeypatch):
    monkeypatch.setattr(node_session, "_START_SECONDS", 0.01)
    with pytest.raises(Unavailable, match="probe was not seen to start"):
        await started(Watch(live=False))
