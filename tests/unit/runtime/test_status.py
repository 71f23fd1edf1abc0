import asyncio
from unittest.mock import AsyncMock, Mock

from seatrial.model.gate import GATED_DATABASE_CLUSTER, GateStatus
from seatrial.runtime.status import StatusWriter
from seatrial.runtime.tasks import background

BODY = {
    "apiVersion": "seatrial.dev/v1alpha1",
    "kind": GATED_DATABASE_CLUSTER.name,
    "metadata": {"name": "db", "namespace": "shop", "uid": "1", "resourceVersion": "1"},
}


async def test_progress_that_is_overtaken_at_once_is_not_written():
    written, status = asyncio.Queue(), GateStatus()
    client = Mock(replace_status=AsyncMock(side_effect=lambda *sent: written.put_nowait(sent[-1])))
    writer = StatusWriter(client, GATED_DATABASE_CLUSTER, BODY, status, lambda _: ())

    async with background(writer.serve()):
        for status.summary in ("Holding its nodes.", "Its nodes are held."):
            writer.write_soon()
            for _ in range(10):
                await asyncio.sleep(0)

        assert (await written.get())["summary"] == "Its nodes are held."
