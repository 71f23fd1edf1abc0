import asyncio
import gc
import json
import weakref
from contextlib import aclosing
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.kube.client import Query
from seatrial.kube.informer import Change, Informer, until
from seatrial.kube.objects import labels_of
from seatrial.kube.resources import NODES
from seatrial.kube.watches import Watches
from seatrial.runtime.tasks import background


def node(*labels):
    return {"metadata": {"name": "one", "uid": "one", "labels": dict.fromkeys(labels, "")}}


@pytest.mark.parametrize(
    ("before", "kind", "after", "heard"),
    [
        pytest.param(None, "ADDED", node("ours"), 1, id="it is added"),
        pytest.param(node("ours"), "MODIFIED", node("ours", "more"), 1, id="it stays"),
        pytest.param(node(), "MODIFIED", node("ours"), 1, id="it enters"),
        pytest.param(node("ours"), "MODIFIED", node("theirs"), 1, id="it leaves"),
        pytest.param(node("ours"), "DELETED", node(), 1, id="it is deleted"),
        pytest.param(node("theirs"), "MODIFIED", node("theirs", "more"), 0, id="another bucket"),
    ],
)
def test_a_buckets_subscriber_hears_once_of_each_change_in_it(before, kind, after, heard):
    informer, ours, everything = Informer(Mock(), Query(NODES)), Mock(), Mock()
    if before:
        informer._apply(Change("ADDED", before, 0))
    with informer.subscribed(ours, (labels_of, "ours")), informer.subscribed(everything):
        informer._apply(Change(kind, after, 0))
    informer._apply(Change("MODIFIED", node("ours"), 0))
    assert (ours.call_count, everything.call_count) == (heard, 1)
    assert not informer._subscribers


def test_a_subscriber_sees_the_change_applied_even_after_another_has_failed():
    informer, bucket, seen = Informer(Mock(), Query(NODES)), (labels_of, "ours"), []
    with (
        informer.subscribed(Mock(side_effect=ValueError), bucket),
        informer.subscribed(lambda _: seen.extend(informer.index(labels_of)["ours"]), bucket),
    ):
        informer._apply(Change("ADDED", node("ours"), 0))
    assert seen == [node("ours")]


def test_gates_that_keep_asking_do_not_keep_a_watch_from_catching_up(monkeypatch):
    clock = Mock(monotonic=Mock())
    monkeypatch.setattr("seatrial.kube.informer.time", clock)
    informer, renewals = Informer(Mock(), Mock()), []
    informer._unbroken_since = informer._opened_at = 0
    for tenths in range(1, 21):
        clock.monotonic.return_value = moment = tenths / 10
        informer._watch_timeout = Mock()
        assert not informer.is_current_as_of(moment)
        if informer._watch_timeout is None:
            renewals.append(moment)
            informer._opened_at = moment
    assert renewals == [0.5, 1, 1.5, 2]
    assert informer.is_current_as_of(1.5)


@pytest.mark.parametrize(
    "line", [b"<html>", b"[]", b"{}", b'{"type": "ADDED", "object": {}}', b'{"type": "ERROR"}']
)
async def test_a_watch_that_sends_no_event_is_resumed_after_growing_pauses(line, monkeypatch):
    added = {"metadata": {"name": "one", "uid": "one", "resourceVersion": "2"}}
    lines = [line] * 3 + [json.dumps({"type": "ADDED", "object": added})]
    monkeypatch.setattr("seatrial.kube.informer.random.uniform", max)
    monkeypatch.setattr(asyncio, "sleep", sleep := AsyncMock())

    async def stream():
        yield lines.pop(0)
        await asyncio.Event().wait()

    client = Mock(list_all=AsyncMock(return_value=([], "1")), watch=lambda *_: aclosing(stream()))
    informer = Informer(client, Query(NODES))
    async with background(informer.follow()):
        assert await until(lambda: informer.get("one"), informer) == added

    assert [each.args[0] for each in sleep.await_args_list] == [0.2, 0.4, 0.8]
    assert informer.listings == 1


async def test_a_closed_informer_leaves_no_reference_cycle():
    async def stream():
        await asyncio.Event().wait()
        yield

    async def list_all(_):
        return [], "1"

    client = SimpleNamespace(user=None, list_all=list_all, watch=lambda *_: aclosing(stream()))
    freed = asyncio.Event()
    gc.disable()
    try:
        async with Watches().open(client, Query(NODES)) as informer:
            weakref.finalize(informer, freed.set)
            del informer
        async with asyncio.timeout(10):
            assert await freed.wait()
    finally:
        gc.enable()
