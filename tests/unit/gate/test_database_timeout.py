"""A shared watch may lag, so only a look of the gate's own can end its wait."""

from contextlib import nullcontext
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate.context import Failed
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.stages import database as stages
from seatrial.model.gate import Health, Span
from seatrial.model.status import now


async def after_the_deadline(monkeypatch, true_health):
    async def follow(*_, shared=False):
        reading = Reading(Health.PROGRESSING if shared else true_health, f"{shared=}")
        companions = Mock(keep=AsyncMock(return_value=0))
        return Mock(read=AsyncMock(return_value=reading), members=[], companions=companions)

    monkeypatch.setattr(stages.Database, "follow", follow)
    monkeypatch.setattr(stages, "HandOver", lambda _: AsyncMock(tend=AsyncMock(return_value=0)))
    stage, watcher = Span(name="Creating", started_at=now()), Mock(has_seen_out=lambda _: True)
    gate = Mock(begin=lambda _: stage, watching=lambda: nullcontext(watcher))
    gate.spec.database.timeout = 60
    await stages.await_database(gate)
    return stage


async def test_a_database_whose_readiness_is_stuck_in_a_backlog_has_not_timed_out(monkeypatch):
    stage = await after_the_deadline(monkeypatch, Health.READY)

    assert stage.finished_at
    assert stage.failure is None


async def test_a_timeout_quotes_the_gates_own_look(monkeypatch):
    with pytest.raises(Failed, match=r"After 1m, .*shared=False"):
        await after_the_deadline(monkeypatch, Health.PROGRESSING)
