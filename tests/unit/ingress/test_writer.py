"""What a healthy API server cannot be made to do on cue: throttle, and lose a reply."""

import asyncio
import time
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.writer import Writer
from seatrial.ingress.pod.records import WriteFailed
from seatrial.ingress.pod.routes import RUN_LABEL
from seatrial.kube.errors import AlreadyExists
from seatrial.runtime.pace import Pace
from tests.support.ingress import ROUTES

TAKEN = {"message": "already exists", "reason": "AlreadyExists"}


def stored(nonce=ROUTES.nonce):
    return {"metadata": {"uid": "u", "labels": {RUN_LABEL: nonce}}}


@asynccontextmanager
async def writer_against(*replies, report=lambda _: None):
    """Also gives the time at which each request arrived."""
    arrivals = []

    async def handle(_):
        status, body = replies[len(arrivals)]
        arrivals.append(time.monotonic())
        return web.json_response(
            body, status=status, headers={"Retry-After": "2"} if status == 429 else {}
        )

    async with RawTestServer(handle) as server, aiohttp.ClientSession(server.make_url("")) as http:
        yield Writer(Api(http, lambda: "token", None), ROUTES, 100, report), arrivals


async def test_a_429_is_waited_out():
    reported, replies = [], ((429, {"message": "later"}), (201, stored()))
    async with writer_against(*replies, report=reported.append) as (writer, seen):
        written = await writer.create("one")

    assert seen[0] + 2 <= written.sent <= seen[1] <= written.acknowledged
    assert (written.retried, reported) == (True, [WriteFailed("later", delayed=True)])


async def test_a_write_that_succeeds_at_once_can_be_timed():
    async with writer_against((201, stored())) as (writer, _):
        assert not (await writer.create("one")).retried


async def test_a_write_whose_reply_was_lost_is_reported_and_cannot_be_timed():
    replies = (504, {"message": "timeout"}), (409, TAKEN), (200, stored())
    reported = []
    async with writer_against(*replies, report=reported.append) as (writer, _):
        written = await writer.create("one")

    assert (written.uid, written.retried, reported) == ("u", True, [WriteFailed("timeout")])


async def test_a_strangers_route_is_not_taken_over():
    async with writer_against((409, TAKEN), (200, stored("theirs"))) as (writer, _):
        with pytest.raises(AlreadyExists):
            await writer.create("one")


async def test_a_hold_also_stops_those_who_are_waiting_and_they_leave_one_by_one():
    pace = Pace(50)

    async def turn():
        await pace.turn()
        return time.monotonic()

    tasks = [asyncio.create_task(turn()) for _ in range(20)]
    await asyncio.sleep(0)
    waiting = [each for each in tasks if not each.done()]
    held = time.monotonic()
    pace.hold(0.5)
    turns = sorted(await asyncio.gather(*waiting))

    assert turns[0] - held > 0.49
    assert turns[-1] - held > 0.49 + 0.02 * (len(turns) - 1)
