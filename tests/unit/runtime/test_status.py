import asyncio

import pytest

from seatrial.kube.errors import Unavailable
from seatrial.model.gate import Health
from seatrial.runtime import retries
from seatrial.runtime.status import StatusWriter
from seatrial.runtime.tasks import background
from tests.support.released import RELEASES, kind_of, stored


class Server:
    """Fails the first writes with `failures`, and keeps the rest in `written`."""

    def __init__(self, *failures):
        self.failures, self.written = list(failures), asyncio.Queue()

    async def replace_status(self, resource, obj, status):
        if self.failures:
            raise self.failures.pop(0)
        self.written.put_nowait(status)
        return "2"

    async def create(self, *event):
        pass


def resource(name):
    return stored(RELEASES / f"v0.1.0/{name}.yaml")


def writer_of(obj, server):
    obj["metadata"] |= {"uid": "1", "resourceVersion": "1"}
    return StatusWriter(server, kind_of(obj), obj, lambda _: ())


async def test_progress_that_is_overtaken_at_once_is_not_written():
    writer = writer_of(resource("gate-ready"), server := Server())

    async with background(writer.run()):
        for writer.status.summary in ("Holding its nodes.", "Its nodes are held."):
            writer.write_soon()
            for _ in range(10):
                await asyncio.sleep(0)

        assert (await server.written.get())["summary"] == "Its nodes are held."


async def test_progress_is_written_in_the_end_whatever_fails_first(monkeypatch, caplog):
    monkeypatch.setattr(retries, "backoff", lambda _: 0)
    server = Server(Unavailable("no answer"), ValueError("a bug"))
    writer = writer_of(resource("gate-ready"), server)

    async with background(writer.run()):
        writer.status.summary = "Half done."
        writer.write_soon()

        assert (await server.written.get())["summary"] == "Half done."
    assert [each.levelname for each in caplog.records] == ["WARNING", "ERROR"]


def test_a_later_releases_values_are_read_as_the_most_cautious_known_ones():
    gate, audit = resource("gate-ready"), resource("pinning-failed")
    gate["status"]["database"]["health"] = "Later"
    audit["status"]["findings"][0]["severity"] = "Later"
    audit["status"]["history"][0]["phase"] = "Later"
    audit["status"]["results"]["nodes"][0]["verdict"] = "Later"

    gate, audit = writer_of(gate, Server()), writer_of(audit, Server())

    assert gate.read_error is audit.read_error is None
    assert gate.status.database.health is Health.UNKNOWN
    assert audit.status.findings[0].severity == "Warning"
    assert audit.status.history[0].phase == audit.status.results.nodes[0].verdict == "Inconclusive"


@pytest.mark.parametrize("field", ["state", "stage"])
async def test_a_step_that_this_release_cannot_read_is_written_back_unchanged(field):
    obj = resource("gate-ready")
    obj["status"]["steps"][0][field] = "Later"
    writer = writer_of(obj, server := Server())

    writer.status.summary = "Held up."
    await writer.write()

    written = await server.written.get()
    assert writer.read_error.errors()[0]["loc"] == ("steps", 0, field)
    assert (written["summary"], written["steps"]) == ("Held up.", obj["status"]["steps"])
