import asyncio
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from seatrial.kube.errors import (
    AlreadyExists,
    Conflict,
    Denied,
    NoLogin,
    NotBegun,
    Throttled,
    Unavailable,
)
from seatrial.kube.transport import Transport

POD = {"metadata": {"name": "a"}}


@pytest.fixture
def pauses(monkeypatch):
    """Each is as long as its jitter allows, on a clock that only they move."""
    taken = []
    monkeypatch.setattr(asyncio, "sleep", AsyncMock(side_effect=taken.append))
    monkeypatch.setattr("tenacity.time", SimpleNamespace(monotonic=lambda: sum(taken)))
    monkeypatch.setattr("tenacity.wait.random", SimpleNamespace(uniform=max))
    return taken


def failing(*problems):
    left = list(problems)

    class StandIn(Transport):
        @asynccontextmanager
        async def open(self, *_):
            if left:
                raise left.pop(0)
            yield SimpleNamespace(read=AsyncMock(return_value=json.dumps(POD)))

    return StandIn(api=None, login=None)


@pytest.mark.parametrize(
    ("method", "at_most_once", "problem"),
    [
        ("GET", False, Unavailable("")),
        ("GET", False, NoLogin()),
        ("POST", False, Conflict()),
        ("POST", True, Throttled("")),
        ("POST", True, NotBegun("")),
    ],
)
async def test_a_transient_failure_is_retried(pauses, method, at_most_once, problem):
    assert await failing(problem).call(method, "/", at_most_once=at_most_once) == POD
    assert pauses == [0.25]


@pytest.mark.parametrize(
    ("method", "at_most_once", "problem"),
    [
        ("GET", False, Denied()),
        ("PATCH", False, Conflict()),
        ("POST", False, AlreadyExists()),
        ("POST", True, Unavailable("")),
    ],
)
async def test_the_rest_is_not(pauses, method, at_most_once, problem):
    with pytest.raises(type(problem)):
        await failing(problem).call(method, "/", at_most_once=at_most_once)
    assert pauses == []


async def test_a_retry_is_never_sooner_than_the_server_asks(pauses):
    await failing(Throttled("", retry_after=7)).call("GET", "/")
    assert pauses == [7.25]


async def test_pauses_double_up_to_ten_seconds_and_end_after_ninety(pauses):
    with pytest.raises(Unavailable):
        await failing(*[Unavailable("")] * 100).call("GET", "/")
    assert pauses == [0.25, 0.5, 1, 2, 4, 8, *[10] * 8]
