"""The prober's watches, and the cold start that is timed by one."""

import asyncio
import json
import time
from dataclasses import replace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from seatrial.ingress.pod.config import ColdStartTarget, ProberConfig
from seatrial.ingress.pod.prober import watch
from seatrial.ingress.pod.prober.__main__ import run_to_end
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.cold_start import time_cold_start
from seatrial.ingress.pod.prober.watch import Watch
from seatrial.ingress.pod.records import ColdStart, ReadyForColdStart, StopReason
from seatrial.runtime.tasks import background
from tests.support.ingress import ROUTES, SCALE_TEST, Watches, good_answer, pod, proxy

EVENT = json.dumps({"type": "ADDED", "object": {}}) + "\n"


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(watch, "_PAUSE_SECONDS", 0)


@pytest.mark.parametrize(
    ("status", "text", "seconds", "broke"),
    [
        pytest.param(200, "", 1, False, id="ended on time"),
        pytest.param(200, "", 50, True, id="ended early"),
        pytest.param(200, EVENT[:9], 1, True, id="cut in mid-event"),
        pytest.param(200, EVENT.replace("ADDED", "ERROR"), 50, True, id="an error event"),
        pytest.param(429, "later", 1, True, id="throttled"),
        pytest.param(401, "who?", 1, True, id="a stale token"),
    ],
)
async def test_a_watch_resumes_and_knows_whether_it_broke(
    monkeypatch, status, text, seconds, broke
):
    monkeypatch.setattr(watch, "_SECONDS", seconds)
    first, seen, over = [web.Response(status=status, text=text)], asyncio.Queue(), asyncio.Event()

    async def handle(request):
        if first:
            return first.pop()
        await (response := web.StreamResponse()).prepare(request)
        await response.write(EVENT.encode())
        await over.wait()
        return response

    async with RawTestServer(handle) as server, aiohttp.ClientSession(server.make_url("")) as http:
        began, api = time.monotonic(), Api(http, lambda: "token", None)
        watching = Watch(api, "/pods", {}, lambda kind, _: seen.put_nowait(kind))
        async with background(watching.run()), asyncio.timeout(30):
            assert await seen.get() == "ADDED"
        over.set()

    assert (watching.disconnected_since(began), watching.disconnected_since(time.monotonic())) == (
        broke,
        False,
    )


@pytest.mark.parametrize(
    ("mishap", "stop"),
    [
        pytest.param(lambda api: None, None, id="none"),
        pytest.param(Watches.end, StopReason.API_UNAVAILABLE, id="the watch breaks"),
        pytest.param(
            lambda api: api.send_event("DELETED", pod("new")),
            StopReason.REPLICA_NOT_READY,
            id="the replica is deleted",
        ),
    ],
)
async def test_only_an_undisturbed_cold_start_gives_figures(mishap, stop):
    api, records = Watches(), []

    def report(record):
        records.append(type(record))
        if record == ReadyForColdStart():
            api.send_event("ADDED", pod("new"))
            mishap(api)

    async def answer(route):
        return good_answer(route)

    async with proxy(answer) as replica:
        config = ProberConfig(
            SCALE_TEST, ROUTES, [replace(replica, name="old")], replica, [1], 1, 20, 30
        )
        ended = await run_to_end(
            time_cold_start(config, ColdStartTarget("edge", "a=b"), api, report)
        )

    assert (ended.stop, records) == (
        stop,
        [ReadyForColdStart] if stop else [ReadyForColdStart, ColdStart],
    )
