from contextlib import asynccontextmanager
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from seatrial.kube.errors import Unavailable
from seatrial.runtime import records
from seatrial.runtime.errors import CannotMeasure

POD = {"metadata": {"name": "program", "uid": "u"}}
ENDED = {**POD, "status": {"containerStatuses": [{"state": {"terminated": {"exitCode": 0}}}]}}


@dataclass
class Count:
    number: int


@dataclass
class Last:
    pass


async def follow(monkeypatch, *readings, pod=POD):
    """Each reading is the numbers that one request for the log gives. 0 is the last record."""
    monkeypatch.setattr(records, "backoff", lambda _: 0)
    remaining = iter(readings)

    async def lines(reading):
        for number in reading:
            if isinstance(number, Exception):
                raise number
            yield b'{"record": "Count", "number": %d}' % number if number else b'{"record": "Last"}'

    @asynccontextmanager
    async def logs(*_, **__):
        if isinstance(reading := next(remaining), Exception):
            raise reading
        yield lines(reading)

    async def get(*_):
        return pod

    owner = SimpleNamespace(namespace="team", runner=SimpleNamespace(logs=logs, get=get))
    return [each async for each in records.follow_records(owner, POD, [Count], Last)]


async def test_a_log_that_is_read_again_gives_each_record_once(monkeypatch):
    assert await follow(monkeypatch, [1], [1, 2, 0]) == [Count(1), Count(2), Last()]


async def test_a_log_that_was_rotated_meanwhile_does_not_lose_records_silently(monkeypatch):
    with pytest.raises(CannotMeasure, match="rotated"):
        await follow(monkeypatch, [1], [2, 3, 0])


async def test_failing_requests_are_not_held_against_a_program_that_has_ended(monkeypatch):
    failures = [Unavailable("500")] * 11

    assert await follow(monkeypatch, *failures, [1, 0], pod=ENDED) == [Count(1), Last()]


async def test_a_program_may_be_quiet_for_as_long_as_it_likes(monkeypatch):
    silences = [[1, Unavailable("timeout")]] * 50

    assert await follow(monkeypatch, *silences, [1, 0]) == [Count(1), Last()]


@pytest.mark.parametrize(
    ("readings", "pod", "cause"),
    [
        ([Unavailable("no route to the kubelet")] * 12, POD, "no route to the kubelet"),
        ([[1], [1], [1]], ENDED, "exit code 0"),
        ([[]] * 6, POD, "keeps ending early"),
    ],
)
async def test_a_log_without_the_last_record_is_given_up_with_the_cause(
    monkeypatch, readings, pod, cause
):
    with pytest.raises(CannotMeasure, match=cause):
        await follow(monkeypatch, *readings, pod=pod)
