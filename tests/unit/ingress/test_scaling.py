import asyncio
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from seatrial.ingress.measuring.scaling import resize, restore_size
from seatrial.kube.errors import Denied
from seatrial.model.ingress import IngressStatus, ScaledController
from seatrial.runtime.errors import Blocked, CannotMeasure
from seatrial.runtime.tasks import background


class Scale:
    """Stands in for the API server, with the scale subresource of one Deployment."""

    def __init__(self, uid, replicas):
        self.uid, self.replicas = uid, replicas

    async def get(self, *_):
        return {"metadata": {"uid": self.uid}, "spec": {"replicas": self.replicas}}

    async def patch(self, resource, obj, changes):
        self.replicas = changes["spec"]["replicas"]


def interrupted_run():
    note = ScaledController(
        namespace="edge", name="proxy", uid="u", original_replicas=2, set_to=[3, 5]
    )
    return SimpleNamespace(status=IngressStatus(scaled=note), owner=AsyncMock(), save=AsyncMock())


@pytest.mark.parametrize(
    ("uid", "size", "size_after"),
    [
        pytest.param("u", 5, 2, id="as the run left it"),
        pytest.param("u", 3, 2, id="a crash between the note and the change"),
        pytest.param("u", 9, 9, id="someone has scaled it since"),
        pytest.param("another", 5, 5, id="installed anew"),
    ],
)
async def test_only_the_runs_own_change_is_taken_back(uid, size, size_after):
    run = interrupted_run()
    run.owner.runner = scale = Scale(uid, size)

    await restore_size(run)

    assert scale.replicas == size_after
    assert run.status.scaled is None


async def test_without_the_right_the_note_stays_and_the_size_is_named():
    run = interrupted_run()
    run.owner.runner.get.side_effect = Denied("no")

    with pytest.raises(Blocked, match="edge/proxy back to 2"):
        await restore_size(run)
    assert run.status.scaled is not None


@pytest.mark.parametrize(("size", "ours"), [(5, True), (10, False)])
async def test_a_size_that_someone_else_set_is_not_overwritten(monkeypatch, size, ours):
    run = interrupted_run()
    run.owner.runner = scale = Scale("u", size)
    monkeypatch.setattr("seatrial.ingress.measuring.scaling.check_scalable", scale.get)

    with nullcontext() if ours else pytest.raises(CannotMeasure, match="from 5 to 10"):
        await resize(run, None, 7)

    assert scale.replicas == (7 if ours else size)
    assert run.status.scaled.set_to == ([3, 5, 7] if ours else [3, 5])


async def test_a_run_that_is_stopped_waits_for_its_scaling_to_land(monkeypatch):
    run, sent, landed = interrupted_run(), asyncio.Event(), []
    scale = AsyncMock(return_value={"spec": {"replicas": 5}})
    monkeypatch.setattr("seatrial.ingress.measuring.scaling.check_scalable", scale)

    async def patch(resource, obj, changes):
        sent.set()
        await asyncio.sleep(0.01)
        landed.append(changes["spec"]["replicas"])

    run.owner.runner.patch = patch
    async with background(resize(run, None, 7)):
        await sent.wait()

    assert landed == [7]
