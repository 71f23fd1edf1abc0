import asyncio
import time

import pytest

from seatrial.runtime.stalls import detecting_stalls
from seatrial.runtime.tasks import gather_limited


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
