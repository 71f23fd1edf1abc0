"""What has to be ruled out before a start or a stop counts as never ending."""

from types import SimpleNamespace

import pytest

from seatrial.attach.measuring import timeouts
from seatrial.attach.measuring.timeouts import PendingWait, wait_or_time_out
from seatrial.model.attach import AttachSpec
from seatrial.runtime.errors import CannotMeasure

IMPATIENT = {"sampleTimeout": "20s"}
NEVER = 10_000


class Scene:
    """Stand-ins for the clock and the watches. Each argument says when something happens."""

    def __init__(self, monkeypatch, ends=NEVER, broke=-1, not_ready=NEVER, silent=False):
        self.now, self._silent = 0, silent
        self._ends, self._broke, self._not_ready = ends, broke, not_ready
        self.storage = SimpleNamespace(nodes=self)
        monkeypatch.setattr(timeouts, "time", SimpleNamespace(monotonic=lambda: self.now))

    @property
    def has_ended(self):
        return self.now >= self._ends and not self._silent

    def get(self, _):
        ready = {"type": "Ready", "status": str(self.now < self._not_ready)}
        return {"status": {"conditions": [ready]}}

    def unbroken_since(self, moment):
        return self._broke <= moment

    async def within(self, seconds, condition):
        deadline = self.now + seconds
        while not condition() and self.now < deadline:
            self.now += 1
        return condition()

    async def catch_up_with_pods(self):
        self._silent = False

    async def catch_up_with_storage(self, _):
        pass


@pytest.mark.parametrize(
    ("spec", "wait", "events", "expected"),
    [
        ({}, PendingWait(("node",)), {"ends": 5}, (True, 5)),
        ({}, PendingWait(("node",)), {}, (False, 600)),
        ({}, PendingWait(("node",)), {"ends": 5, "silent": True}, (True, 600)),
        ({}, PendingWait(("node",)), {"broke": 100}, (False, 600)),
        ({}, PendingWait(("node",)), {"broke": 599}, (False, 720)),
        ({}, PendingWait(("node",)), {"broke": 599, "ends": 630}, (True, 630)),
        (IMPATIENT, PendingWait(("node",)), {}, (False, 80)),
        (IMPATIENT, PendingWait(("node",), explained=True), {}, (False, 20)),
        (IMPATIENT, PendingWait(), {}, (False, 20)),
    ],
)
async def test_when_it_gives_up(monkeypatch, spec, wait, events, expected):
    scene = Scene(monkeypatch, **events)

    ended = await wait_or_time_out(
        AttachSpec(**spec), scene, lambda: [] if scene.has_ended else [wait]
    )

    assert (ended, scene.now) == expected


async def test_a_short_timeout_does_not_blame_storage_for_a_node_that_has_died(monkeypatch):
    scene = Scene(monkeypatch, not_ready=55)

    with pytest.raises(CannotMeasure, match="gone or not Ready"):
        await wait_or_time_out(AttachSpec(**IMPATIENT), scene, lambda: [PendingWait(("node",))])
