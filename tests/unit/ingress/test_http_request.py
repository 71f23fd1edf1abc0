import asyncio

import pytest

from seatrial.ingress.pod.config import Replica
from seatrial.ingress.pod.prober import http_request
from seatrial.ingress.pod.prober.http_request import send_request
from seatrial.ingress.pod.routes import UPDATED_PORT
from tests.support.ingress import NOT_FOUND, ROUTES, good_answer, proxy

OK = b"HTTP/1.1 200 OK\r\n\r\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (good_answer("one"), "Served"),
        (good_answer("one", UPDATED_PORT), "Updated"),
        (good_answer("another"), "WrongAnswer"),
        (OK, "WrongAnswer"),
        (OK + (ROUTES.host("one") + ROUTES.path("one")).encode(), "WrongAnswer"),
        (good_answer("one").replace(b"200", b"308", 1), "Http308"),
        (NOT_FOUND, "Http404"),
        (b"\x15\x03\x01 not HTTP", "WrongAnswer"),
        (b"", "Reset"),
    ],
)
async def test_only_the_routes_own_token_counts_and_nothing_is_asked_twice(reply, cause):
    asked = []

    async def answer(route):
        asked.append(route)
        return reply

    async with proxy(answer) as replica:
        assert await send_request(ROUTES, replica, "one") == cause
    assert asked == ["one"]


async def test_silence_is_a_timeout_and_a_closed_port_a_refusal(monkeypatch):
    released = asyncio.Event()

    async def answer(_):
        await released.wait()
        return b""

    async with proxy(answer) as replica:
        with monkeypatch.context() as patch:
            patch.setattr(http_request, "REQUEST_SECONDS", 0.05)
            assert await send_request(ROUTES, replica, "one") == "Timeout"
        released.set()
    assert await send_request(ROUTES, replica, "one") == "Refused"


async def test_an_address_that_cannot_be_a_name_is_unreachable():
    assert await send_request(ROUTES, Replica("a..b", "a..b", 80), "one") == "Unreachable"
