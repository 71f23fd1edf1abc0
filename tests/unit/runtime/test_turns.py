import asyncio

import pytest

from seatrial.runtime import turns as module
from seatrial.runtime.tasks import background
from seatrial.runtime.turns import Turns


async def hold(turns, key, holder, taken, until):
    with turns.holding(holder):
        await turns.take(key, holder)
        taken.append(holder)
        await until.wait()


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


async def test_only_runs_with_one_key_wait_and_in_order():
    turns, taken, done = Turns(), [], asyncio.Event()
    asking = (("x", "a"), ("x", "b"), ("y", "c"), ("x", "d"))
    everyone = asyncio.gather(*(hold(turns, *each, taken, done) for each in asking))
    await settle()
    assert (taken, turns.is_taken("x")) == (["a", "c"], True)

    done.set()
    await everyone

    assert (taken, turns.is_taken("x")) == (["a", "c", "b", "d"], False)


async def test_a_failure_ends_the_turn():
    turns = Turns()

    async def fail():
        with turns.holding("a"):
            await turns.take("x", "a")
            raise OSError("lost")

    with pytest.raises(OSError, match="lost"):
        await fail()

    assert not turns.is_taken("x")


@pytest.mark.parametrize("finalized", [True, False])
async def test_a_cancelled_run_keeps_its_turn_for_a_finalizer_but_not_for_good(
    monkeypatch, finalized
):
    monkeypatch.setattr(module, "_HAND_OVER_SECONDS", 0.02)
    turns = Turns()
    async with background(hold(turns, "x", "a", [], asyncio.Event())):
        await settle()

    if finalized:
        with turns.holding("a"):
            await asyncio.sleep(0.05)
            assert turns.is_taken("x")
        assert not turns.is_taken("x")
    async with asyncio.timeout(30):
        await turns.take("x", "b")
