"""What a healthy API server cannot be made to do on cue: throttle, fail, and lose a reply."""

import asyncio
import time
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import aiohttp
import pytest
import tenacity
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from seatrial.ingress.pod.prober import api
from seatrial.ingress.pod.prober.api import Api, in_cluster
from seatrial.ingress.pod.prober.writer import Writer
from seatrial.ingress.pod.records import WriteFailed
from seatrial.ingress.pod.routes import RUN_LABEL
from seatrial.kube.errors import AlreadyExists, Denied, NoLogin
from seatrial.runtime.rate_limits import RateLimiter
from tests.support.ingress import ROUTES, unguarded

TAKEN = {"message": "already exists", "reason": "AlreadyExists"}
DENIED = {"message": 'ingresses is forbidden: User "runner" cannot create resource "ingresses"'}


def stored(nonce=ROUTES.nonce):
    return {"metadata": {"uid": "u", "labels": {RUN_LABEL: nonce}}}


@asynccontextmanager
async def writer_against(*replies, report=lambda _: None):
    """Also gives the time at which each request arrived."""
    arrivals = []

    async def handle(request):
        status, body = replies[len(arrivals)]
        arrivals.append(time.monotonic())
        if status is None:
            request.transport.abort()
        if not isinstance(body, dict):
            return web.Response(status=status or 500, text=body)
        return web.json_response(
            body, status=status, headers={"Retry-After": "2"} if status == 429 else {}
        )

    async with RawTestServer(handle) as server, aiohttp.ClientSession(server.make_url("")) as http:
        yield Writer(Api(http, lambda: "token", None), ROUTES, 100, report, unguarded()), arrivals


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

    assert (written.uid, written.retried, reported) == (
        "u",
        True,
        [WriteFailed("timeout", delayed=True)],
    )


@pytest.fixture
def _no_pauses(monkeypatch):
    monkeypatch.setattr(api, "_RETRYING", api._RETRYING.copy(wait=tenacity.wait_none()))
    monkeypatch.setattr("seatrial.ingress.pod.prober.writer._PAUSE_SECONDS", 0)


@pytest.mark.usefixtures("_no_pauses")
@pytest.mark.parametrize(
    ("first", "delayed"),
    [
        pytest.param((503, {"message": "apiserver is shutting down"}), [True], id="a restart"),
        pytest.param((500, {"message": "etcdserver: leader changed"}), [True], id="etcd"),
        pytest.param((None, ""), [True], id="no answer"),
        pytest.param((201, '{"metadata": {"ui'), [True], id="half an answer"),
        pytest.param((401, {"message": "Unauthorized"}), [], id="a stale token"),
        pytest.param((403, DENIED), [], id="roles not yet read"),
        pytest.param((500, {"message": 'failed calling webhook "a": EOF'}), [False], id="webhook"),
        pytest.param(
            (500, {"message": 'admission webhook "a" denied the request: panic'}),
            [False],
            id="a webhook's own error",
        ),
    ],
)
async def test_what_may_pass_is_retried_and_only_a_webhook_fails_a_write(first, delayed):
    reported = []
    async with writer_against(first, (201, stored()), report=reported.append) as (writer, _):
        written = await writer.create("one")

    assert (written.retried, [each.delayed for each in reported]) == (True, delayed)


@pytest.mark.usefixtures("_no_pauses")
async def test_a_revoked_grant_is_believed_after_a_few_tries():
    async with writer_against(*[(403, DENIED)] * 20) as (writer, seen):
        with pytest.raises(Denied):
            await writer.create("one")

    assert len(seen) == 6


@pytest.mark.usefixtures("_no_pauses")
async def test_a_refused_token_is_believed_void_by_time_and_not_by_tries(monkeypatch):
    refused = (401, {"message": "Unauthorized"})
    async with writer_against(*[refused] * 12, (201, stored()), refused) as (writer, _):
        assert (await writer.create("one")).retried

        monkeypatch.setattr(api, "_NO_LOGIN_SECONDS", 0)
        with pytest.raises(NoLogin):
            await writer.create("two")


@pytest.mark.usefixtures("_no_pauses")
async def test_a_deletion_whose_reply_was_lost_cannot_be_timed():
    replies = (201, stored()), (None, ""), (404, {"message": "gone", "reason": "NotFound"})
    async with writer_against(*replies) as (writer, _):
        await writer.create("one")  # aiohttp repeats a request only on a connection that it kept

        assert (await writer.delete("one", "u")).retried


async def test_a_rotated_token_is_used_from_the_next_second(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    monkeypatch.setattr(api, "_ACCOUNT", tmp_path)
    monkeypatch.setattr("ssl.SSLContext.load_verify_locations", lambda *_: None)
    async with in_cluster() as client:
        for second, text in enumerate(["old", "new"]):
            monkeypatch.setattr(api, "time", SimpleNamespace(monotonic=partial(float, second)))
            (tmp_path / "token").write_text(text)

            assert client.headers["Authorization"] == f"Bearer {text}"


async def test_a_strangers_route_is_not_taken_over():
    async with writer_against((409, TAKEN), (200, stored("theirs"))) as (writer, _):
        with pytest.raises(AlreadyExists):
            await writer.create("one")


async def test_a_hold_also_stops_those_who_are_waiting_and_they_leave_one_by_one():
    pace = RateLimiter(50)

    async def turn():
        await pace.wait()
        return time.monotonic()

    tasks = [asyncio.create_task(turn()) for _ in range(20)]
    await asyncio.sleep(0)
    waiting = [each for each in tasks if not each.done()]
    held = time.monotonic()
    pace.pause(0.5)
    turns = sorted(await asyncio.gather(*waiting))

    assert turns[0] - held > 0.49
    assert turns[-1] - held > 0.49 + 0.02 * (len(turns) - 1)
