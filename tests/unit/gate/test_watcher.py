import asyncio
import math
import time
from contextlib import AsyncExitStack, nullcontext
from copy import deepcopy
from datetime import date, timedelta
from unittest.mock import Mock

import pytest
from seatrial.gate.capacity.waiting import deadline_of
from seatrial.gate.context import Gate
from seatrial.gate.watcher import Interrupted, Watcher

from seatrial.gate.templates import database_template
from seatrial.kube.errors import Denied, UnknownKind
from seatrial.kube.mirror import Mirror
from seatrial.kube.resources import NODES
from seatrial.model.gate import GATED_DATABASE_CLUSTER, Span
from seatrial.model.status import now
from seatrial.runtime.subject import Subject
from tests.support.gates import gate


@pytest.fixture
def subject():
    body = gate("shop")
    body["metadata"] |= {"uid": "0", "generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z"}
    body["metadata"]["resourceVersion"] = "1"
    return Subject(Mock(), GATED_DATABASE_CLUSTER, body)


def watcher_of(subject, expiry=math.inf):
    return Watcher(subject, AsyncExitStack(), expiry)


def edit(subject):
    body = deepcopy(subject.body)
    body["metadata"]["generation"] += 1
    subject.update(body)


async def paused(watcher):
    task = asyncio.create_task(watcher.pause())
    for _ in range(5):
        await asyncio.sleep(0)
    assert not task.done()
    return task


async def test_a_pause_takes_no_task_and_lasts_until_a_change(subject):
    watcher, before = watcher_of(subject), asyncio.all_tasks()
    pause = await paused(watcher)
    assert asyncio.all_tasks() - before == {pause}
    watcher.wake()
    await pause


async def test_news_that_can_wait_ends_a_pause_later(subject, monkeypatch):
    monkeypatch.setattr("seatrial.gate.watcher._LATER_SECONDS", 0.2)
    watcher = watcher_of(subject)
    for _ in range(2):
        began = time.monotonic()
        watcher.wake_later()
        await watcher.pause()
        assert time.monotonic() - began > 0.1


async def test_an_edit_interrupts_the_pause_under_way_and_any_later_one(subject):
    watcher = watcher_of(subject)
    pause = await paused(watcher)
    edit(subject)
    for each in (pause, watcher.pause(), watcher_of(subject).pause()):
        with pytest.raises(Interrupted):
            await each


async def test_a_deadline_ends_a_pause_and_the_expiry_interrupts_it(subject):
    await watcher_of(subject).pause(time.time())
    with pytest.raises(Interrupted):
        await watcher_of(subject, expiry=time.time()).pause()


async def watching(subject, **state):
    mirror = Mirror(Mock(), Mock())
    vars(mirror).update(state)
    subject.cluster.watch.return_value = nullcontext(mirror)
    watcher = watcher_of(subject)
    await watcher.facts(NODES)
    return watcher


@pytest.mark.parametrize(
    ("seeing_for", "left", "over"),
    [(60, -90, True), (60, 60, False), (60, -1, False), (-math.inf, -1, False), (-60, -1, False)],
    ids=["over", "not yet", "perhaps silent", "blind", "catching up"],
)
async def test_no_time_runs_out_on_what_a_blind_watch_shows(subject, seeing_for, left, over):
    opened = time.monotonic() - seeing_for
    watcher = await watching(subject, _unbroken_since=opened, _opened_at=opened)
    assert watcher.has_seen_out(time.time() + left) is over


def test_gates_that_keep_asking_do_not_keep_a_watch_from_catching_up(monkeypatch):
    clock = Mock(monotonic=Mock())
    monkeypatch.setattr("seatrial.kube.mirror.time", clock)
    mirror, renewals = Mirror(Mock(), Mock()), []
    mirror._unbroken_since = mirror._opened_at = 0

    for tenths in range(1, 21):
        clock.monotonic.return_value = moment = tenths / 10
        mirror._term = Mock()
        assert not mirror.vouches_for(moment)
        if mirror._term is None:
            renewals.append(moment)
            mirror._opened_at = moment

    assert renewals == [0.5, 1, 1.5, 2]
    assert mirror.vouches_for(1.5)


@pytest.mark.parametrize(("failure", "raised"), [(Denied, Denied), (UnknownKind, Interrupted)])
async def test_a_watch_that_has_failed_ends_the_pause(subject, failure, raised):
    watcher = await watching(subject, failure=failure())
    with pytest.raises(raised):
        await watcher.pause()


@pytest.mark.parametrize(
    ("waited", "was_held_up", "left"), [(800, False, 1000), (9000, False, 30), (9000, True, 1800)]
)
def test_a_wait_for_room_is_not_lost_to_an_absence(subject, waited, was_held_up, left):
    stage = Span(name="WaitingForNodes", started_at=now() - timedelta(seconds=waited))
    deadline = deadline_of(Gate(subject, was_held_up=was_held_up), stage)
    assert deadline - time.time() == pytest.approx(left, abs=10)


async def test_a_gate_that_woke_itself_lets_others_run(subject):
    watcher, other = watcher_of(subject), Mock()
    watcher.wake()
    asyncio.get_running_loop().call_soon(other)
    await watcher.pause()
    assert other.called


def test_a_waiting_gate_holds_one_copy_of_its_template(subject):
    waiting, later = Gate(subject), deepcopy(subject.body)
    subject.update(later)
    assert waiting.database.body["spec"] is later["spec"]["database"]["template"]["spec"]


def test_a_template_is_json_even_if_its_yaml_was_not(subject):
    subject.body["spec"]["database"]["template"]["spec"]["since"] = date(2026, 1, 2)
    assert database_template(subject.spec).body["spec"]["since"] == "2026-01-02"
