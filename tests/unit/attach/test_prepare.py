"""What a probe checks and looks up before it creates anything."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from seatrial.attach import prepare as module
from seatrial.model.attach import AttachSpec
from seatrial.runtime.errors import Blocked


@pytest.fixture
def prepare(monkeypatch):
    found = {"metadata": {"name": "fast"}, "provisioner": "driver"}
    monkeypatch.setattr(module, "find_class", AsyncMock(return_value=found))
    owner = SimpleNamespace(namespace="shop", runner=AsyncMock())
    return lambda spec, last_run=None: module.prepare(
        SimpleNamespace(
            spec=AttachSpec(**spec),
            cluster=AsyncMock(),
            owner=owner,
            status=SimpleNamespace(run=last_run),
        )
    )


@pytest.mark.parametrize(
    ("spec", "field"),
    [({"size": "100m"}, "size"), ({"size": 10}, "size"), ({"files": 5_000_000}, "files")],
)
async def test_a_volume_that_is_too_small_blocks_the_run(prepare, spec, field):
    with pytest.raises(Blocked) as raised:
        await prepare(spec)

    found = raised.value.finding
    assert (found.code, found.subject) == ("VolumeTooSmall", f"spec.{field}")


@pytest.mark.parametrize(
    "spec",
    [
        {"size": "1Mi"},
        {"files": 60_000},
        {"files": 5_000_000, "size": "80Gi"},
        {"size": "100m", "observe": {}, "storageClassName": "fast"},
    ],
)
async def test_a_size_that_may_do_or_is_not_used_is_accepted(prepare, spec):
    assert (await prepare(spec)).storage_class == "fast"


@pytest.mark.parametrize(
    ("interval", "finished_at", "expected"),
    [("1s", "its end", "its end"), ("1s", None, "its start"), (None, "its end", None)],
    ids=["repeated", "interrupted", "asked for"],
)
async def test_an_observer_that_repeats_answers_for_the_time_since_its_last_run(
    prepare, interval, finished_at, expected
):
    last_run = SimpleNamespace(started_at="its start", finished_at=finished_at)

    facts = await prepare({"observe": {}, "interval": interval}, last_run)

    assert facts.unwatched_since == expected
