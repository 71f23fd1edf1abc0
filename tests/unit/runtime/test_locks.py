"""Runs share a lock fairly. A run is named like `a1`: the first run of the namespace `a`."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from seatrial.model.ingress import INGRESS_SCALE_TEST
from seatrial.model.verdict import Judgement
from seatrial.runtime import lifecycle
from seatrial.runtime import locks as module
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.locks import RunLocks
from seatrial.runtime.run import Trial
from seatrial.runtime.tasks import background
from tests.support.cluster import resource


def request(locks, run, name="nginx"):
    return locks.request(name, run, run[0])


def is_free(locks):
    granted = request(locks, "z1").granted.is_set()
    locks.release("z1")
    return granted


def release_holder(locks, requests):
    (holder,) = [each for each in requests if each.granted.is_set()]
    requests.remove(holder)
    locks.release(holder.uid)
    return holder.uid


async def hold_forever(locks, run):
    with locks.releasing(run):
        await request(locks, run).granted.wait()
        await asyncio.Event().wait()


async def test_only_runs_that_name_the_same_lock_wait():
    locks = RunLocks()

    requests = [request(locks, "a1"), request(locks, "b1"), request(locks, "c1", "traefik")]

    assert [each.granted.is_set() for each in requests] == [True, False, True]


@pytest.mark.parametrize(
    ("queued", "served"),
    [
        ("a1 a2 a3", "a1 a2 a3"),
        ("a1 b1 c1", "a1 b1 c1"),
        ("a1 a2 a3 a4 b1", "a1 b1 a2 a3 a4"),
        ("a1 a2 a3 b1 b2 b3 c1", "a1 b1 c1 a2 b2 a3 b3"),
    ],
)
async def test_namespaces_get_the_lock_round_robin(queued, served):
    locks = RunLocks()
    requests = [request(locks, run) for run in queued.split()]

    order = [release_holder(locks, requests) for _ in queued.split()]

    assert (order, is_free(locks)) == (served.split(), True)


async def test_repeats_of_two_namespaces_do_not_keep_a_third_waiting():
    locks, order = RunLocks(), []
    requests = [request(locks, run) for run in ("a1", "a2", "b1", "b2", "c1")]

    for _ in range(9):
        order.append(release_holder(locks, requests))
        requests.append(request(locks, order[-1]))

    assert "".join(run[0] for run in order) == "abcabcabc"


async def test_a_run_that_keeps_another_namespace_waiting_is_stopped_and_then_loses_the_lock(
    monkeypatch,
):
    monkeypatch.setattr(module, "MAX_WAIT_SECONDS", 0)
    monkeypatch.setattr(module, "_CLEANUP_SECONDS", 0.05)
    locks = RunLocks()
    holder, own, other = (request(locks, run) for run in ("a1", "a2", "b1"))

    async with asyncio.timeout(30):
        await holder.preempted.wait()
        assert not other.granted.is_set()
        await other.granted.wait()

    locks.release("a1")  # its cleanup ends at last, which must not release the next holder
    assert not own.granted.is_set()


async def test_a_run_is_not_stopped_for_its_own_namespace_or_for_a_run_that_left(monkeypatch):
    monkeypatch.setattr(module, "MAX_WAIT_SECONDS", 0)
    locks = RunLocks()
    holder, *_ = [request(locks, run) for run in ("a1", "a2", "b1")]

    locks.release("b1")
    await asyncio.sleep(0.01)

    assert not holder.preempted.is_set()


async def test_a_failure_releases_the_lock():
    locks = RunLocks()

    def fail():
        with locks.releasing("a1"):
            request(locks, "a1")
            raise OSError("lost")

    with pytest.raises(OSError, match="lost"):
        fail()

    assert is_free(locks)


async def test_a_cancelled_run_leaves_the_queue_at_once():
    locks = RunLocks()
    request(locks, "a1")
    async with background(hold_forever(locks, "b1")):
        await asyncio.sleep(0)

    locks.release("a1")

    assert is_free(locks)


@pytest.mark.parametrize("finalized", [True, False])
async def test_a_cancelled_run_keeps_its_lock_for_a_finalizer_but_not_forever(
    monkeypatch, finalized
):
    monkeypatch.setattr(module, "_FINALIZER_SECONDS", 0.02)
    locks = RunLocks()
    async with background(hold_forever(locks, "a1")):
        await asyncio.sleep(0)

    if finalized:
        with locks.releasing("a1"):
            await asyncio.sleep(0.05)
            assert not is_free(locks)
        assert is_free(locks)
    async with asyncio.timeout(30):
        await request(locks, "b1").granted.wait()


async def test_a_run_of_1000_hours_ends_with_its_results_once_another_namespace_has_waited(
    monkeypatch,
):
    monkeypatch.setattr(module, "MAX_WAIT_SECONDS", 0)
    locks, waiting = RunLocks(), []

    async def measure(run, facts):
        waiting.append(request(locks, "b1"))
        await asyncio.Event().wait()

    def judge(spec, facts):
        return Judgement(None, "One step was finished.")

    parts = (AsyncMock(), measure, judge, lambda _: ())
    trial = Trial(INGRESS_SCALE_TEST, *parts, creates=(), lock_name=AsyncMock(return_value="nginx"))
    obj = resource("IngressScaleTest", "edge", "a", timeout="1000h")
    obj["metadata"] |= {"uid": "a1", "generation": 1, "resourceVersion": "1"}
    client = AsyncMock(acting_as=lambda *_: AsyncMock(list_all=AsyncMock(return_value=([], "1"))))
    context = ReconcileContext(Cluster(client, "seatrial-system", "image"), INGRESS_SCALE_TEST, obj)

    async with asyncio.timeout(30):
        await lifecycle._act(trial, locks, context)

    assert (context.status.phase, waiting[0].granted.is_set()) == ("Inconclusive", True)
    assert "another namespace had waited 1h for nginx. One step was" in context.status.summary
