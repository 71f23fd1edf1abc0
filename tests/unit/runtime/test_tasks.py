import asyncio
import time
from contextlib import suppress

import pytest

from seatrial.runtime.stalls import detecting_stalls
from seatrial.runtime.tasks import background, gather_limited


async def test_each_keeps_the_order_and_the_bound():
    running = most = 0

    async def double(number):
        nonlocal running, most
        running += 1
        most = max(most, running)
        for _ in range(10 - number):
            await asyncio.sleep(0)
        running -= 1
        return number * 2

    assert await gather_limited(double, range(10), at_once=3) == list(range(0, 20, 2))
    assert most == 3


async def test_each_raises_the_first_failure_and_stops_the_rest():
    async def work(number):
        if number == 1:
            raise KeyError(number)
        await asyncio.Event().wait()

    with pytest.raises(KeyError):
        await gather_limited(work, range(100), at_once=2)


async def test_only_a_stamp_taken_as_a_stall_ends_counts_as_delayed():
    before = time.monotonic() - 1
    async with detecting_stalls() as stalls:
        await asyncio.sleep(0)
        time.sleep(0.2)  # noqa: ASYNC251 - this is the stall
        late = time.monotonic()

        assert await stalls.delayed([before, late])
        assert not await stalls.delayed([before])


async def fail():
    raise KeyError("in the background")


async def test_a_background_failure_interrupts_its_block():
    with pytest.raises(KeyError):
        async with background(fail()):
            await asyncio.Event().wait()

    assert not asyncio.current_task().cancelling()


async def test_a_failure_while_a_background_task_is_stopped_is_raised():
    async def fail_when_cancelled():
        try:
            await asyncio.Event().wait()
        finally:
            await fail()

    with pytest.raises(KeyError):
        async with background(fail_when_cancelled()):
            await asyncio.sleep(0)


async def test_a_blocks_own_timeout_is_not_swallowed():
    with pytest.raises(TimeoutError):
        async with background(asyncio.Event().wait()), asyncio.timeout(0):
            await asyncio.Event().wait()


@pytest.mark.parametrize("iterations", range(1, 9))
async def test_a_cancellation_that_coincides_with_a_failure_is_not_lost(iterations):
    async def retrying():
        while True:
            with suppress(KeyError):
                async with background(fail()):
                    await asyncio.Event().wait()

    task = asyncio.create_task(retrying())
    for _ in range(iterations):
        await asyncio.sleep(0)
    task.cancel()

    await asyncio.wait([task], timeout=30)
    assert task.cancelled()
