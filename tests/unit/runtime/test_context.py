import asyncio
from unittest.mock import Mock

import pytest

from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.runtime.context import ReconcileContext
from tests.support.gates import gate


@pytest.mark.parametrize("turns", range(3))
async def test_a_wait_loses_no_cancellation_that_comes_with_a_change(turns):
    body = gate("shop")
    body["metadata"] |= {"uid": "0", "resourceVersion": "1"}
    context = ReconcileContext(Mock(), GATED_DATABASE_CLUSTER, body)
    waiting = asyncio.create_task(context.wait_for_change(60))
    for _ in range(3):
        await asyncio.sleep(0)

    context.changed.set()
    for _ in range(turns):
        await asyncio.sleep(0)
    was_running = waiting.cancel()

    await asyncio.wait([waiting])
    assert waiting.cancelled() is was_running
