import asyncio
from collections import Counter

from seatrial.runtime.rate_limits import LoopThrottle
from seatrial.runtime.tasks import background


async def test_a_turnstile_keeps_the_order_and_lets_one_through_in_a_turn():
    loop_throttle, turn, passed = LoopThrottle(), 0, {}

    async def count_turns():
        nonlocal turn
        while True:
            turn += 1
            await asyncio.sleep(0)

    async def enter(number):
        await loop_throttle.wait()
        passed[number] = turn

    async with background(count_turns()):
        await asyncio.gather(*map(enter, range(50)))

    assert list(passed) == list(range(50))
    assert max(Counter(passed.values()).values()) == 1
