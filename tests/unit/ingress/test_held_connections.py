import asyncio
from contextlib import closing
from functools import partial

import pytest
from aiohttp import web

from seatrial.ingress.pod import backend
from seatrial.ingress.pod.config import ProberConfig, Replica
from seatrial.ingress.pod.prober import held_connections
from seatrial.ingress.pod.prober.backend_monitor import BackendMonitor
from seatrial.ingress.pod.records import TrafficCounts
from seatrial.ingress.pod.routes import BACKEND_PORT
from seatrial.runtime.stalls import Stalls
from seatrial.runtime.tasks import background
from tests.support.ingress import ROUTES, SCALE_TEST, good_answer, listening

GOOD = good_answer("steady").replace(b"OK\r\n", b"OK\r\nContent-Length: 32\r\n")


async def tally_once(replica, enough, monkeypatch, on_news=lambda tally: None):
    """One WebSocket and one keep-alive connection, amid changes, until there is `enough`."""
    monkeypatch.setattr(held_connections, "_PING_SECONDS", 0.02)
    tally, done = TrafficCounts(), asyncio.Event()

    def add(more):
        tally.add(more)
        on_news(tally)
        if enough(tally):
            done.set()

    config = ProberConfig(SCALE_TEST, ROUTES, [replica], replica, [1], 1, 1, 1, held_connections=2)
    monitor = BackendMonitor(config, Stalls(), print)
    connections = held_connections.HeldConnections(config, Stalls(), monitor, add)
    with connections.changing():
        async with background(connections.run()), asyncio.timeout(30):
            await done.wait()
    return tally


async def test_only_the_websocket_is_dropped_when_a_proxy_closes_its_idle_connections(monkeypatch):
    handler = web.Server(partial(backend.answer, ROUTES.key, BACKEND_PORT))
    server = await asyncio.get_running_loop().create_server(handler, "127.0.0.1", 0)
    replica, last = Replica("a", "127.0.0.1", server.sockets[0].getsockname()[1]), [0]

    def cut(tally):
        just_answered, last[0] = tally.requests > last[0], tally.requests
        if just_answered and tally.held_after_change_ms > 50 and not tally.dropped:
            for connection in handler.connections:
                connection.force_close()

    with closing(server):
        tally = await tally_once(
            replica, lambda it: it.dropped and it.idle_closes, monkeypatch, cut
        )

    assert (tally.dropped, tally.by_cause) == ({"WebSocket": 1}, {})
    assert min(tally.dropped_after_ms) >= 50


@pytest.mark.parametrize(
    ("replies", "crossing_seconds", "dropped", "failed"),
    [
        pytest.param([GOOD, b""], 30, {}, {}, id="the request crosses an idle close"),
        pytest.param([GOOD, b""], -1, {"KeepAlive": 1}, {}, id="the proxy had taken the request"),
        pytest.param([b""], 30, {"KeepAlive": 1}, {}, id="the connection was never idle"),
        ([GOOD, b"HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n"], 30, {}, {"Http503": 1}),
    ],
)
async def test_trouble_with_a_request_under_way_is_counted(
    monkeypatch, replies, crossing_seconds, dropped, failed
):
    monkeypatch.setattr(held_connections, "_CROSSING_SECONDS", crossing_seconds)

    async def handle(reader, writer):
        with closing(writer):
            for reply in replies:
                if b"keep-alive" in await reader.read(4096):
                    writer.write(reply)

    async with listening(handle) as replica:
        tally = await tally_once(
            replica, lambda it: it.dropped or it.by_cause or it.idle_closes, monkeypatch
        )

    assert (tally.dropped, tally.by_cause, tally.held_after_change_ms) == (dropped, failed, 0)
