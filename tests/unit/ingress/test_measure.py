from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress import measure
from seatrial.ingress.pod.records import Ended, Stop
from seatrial.kube.errors import Unavailable
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked
from tests.support.ingress import facts_of


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(measure, "report", Mock())
    monkeypatch.setattr(measure, "restore_size", AsyncMock())
    return SimpleNamespace(spec=IngressSpec(), owner=AsyncMock())


@pytest.mark.parametrize(
    "problem", [Unavailable("down"), Blocked("ControllerNotRestored", "a", "b", "c")]
)
async def test_harmful_routes_go_even_if_the_size_cannot_be_restored(run, problem):
    measure.restore_size.side_effect = problem

    await measure._relieve(run, facts_of())

    run.owner.delete_dependents.assert_awaited_once()


@pytest.mark.parametrize(("stop", "sweeps"), [(Stop.TRAFFIC_FAILING, 1), (None, 0)])
async def test_harmful_routes_go_even_if_the_run_is_cut_short(run, monkeypatch, stop, sweeps):
    @asynccontextmanager
    async def first_round(run, facts):
        facts.ended = Ended(stop)
        yield Mock(take=AsyncMock(side_effect=Unavailable("down")))

    monkeypatch.setattr(measure, "_first_round", first_round)

    with pytest.raises(Unavailable):
        await measure.measure(run, facts_of())

    assert run.owner.delete_dependents.await_count == sweeps
