"""A shared watch is believed only if it has what the API server has."""

import asyncio
import math
from contextlib import AsyncExitStack, nullcontext
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate.objects import following as following_module
from seatrial.gate.objects.following import follow_shared
from seatrial.gate.watcher import Interrupted, Watcher
from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.resources import Resource
from seatrial.model.base import OWNER_LABEL
from seatrial.model.gate import ObjectRecord

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", True)
RECORD = ObjectRecord(api_version="v1", kind="ConfigMap", name="db", digest="")


def at(version, uid="1", label=OWNER_LABEL):
    metadata = {"name": "db", "namespace": "shop", "uid": uid, "resourceVersion": version}
    return version and {"metadata": {**metadata, "labels": {label: "gate"}}}


async def following(shared, stored, *, before_reply=(), after_reply=()):
    """What follows the database, and the mirrors that it has opened."""
    mirrors = []

    def deliver(versions):
        for version in versions:
            mirrors[0]._apply(Change("MODIFIED", at(version), 0))

    def get(*_):
        deliver(before_reply)
        asyncio.get_running_loop().call_soon(deliver, after_reply)
        return stored

    def watch(query, linger):
        mirrors.append(mirror := Mirror(Mock(), query))
        if obj := shared if query.labels else stored:
            mirror._apply(Change("ADDED", obj, 0))
        return nullcontext(mirror)

    gate = Mock(owner=Mock(namespace="shop", watch_query=watch))
    gate.cluster.client.kinds.find = AsyncMock(return_value=CONFIG_MAPS)
    gate.owner.runner.get = AsyncMock(side_effect=get)
    return await follow_shared(gate, Watcher(gate, AsyncExitStack(), math.inf), RECORD), mirrors


@pytest.mark.parametrize(
    ("shared", "stored", "watches"),
    [
        pytest.param(at("7"), at("7"), 1, id="current"),
        pytest.param(at("6"), at("7"), 2, id="lagging"),
        pytest.param(None, at("7"), 2, id="created unseen"),
        pytest.param(at("7"), None, 2, id="deleted unseen"),
    ],
)
async def test_a_database_is_followed_from_its_present_state(shared, stored, watches, monkeypatch):
    monkeypatch.setattr(following_module, "_SHARED_SECONDS", 0)

    followed, mirrors = await following(shared, stored)

    assert (followed.latest and followed.latest["metadata"]) == (stored and stored["metadata"])
    assert len(mirrors) == watches


async def test_the_shared_watch_is_not_awaited_for_a_database_without_the_label(monkeypatch):
    monkeypatch.setattr(following_module, "_SHARED_SECONDS", 3600)

    async with asyncio.timeout(30):
        followed, _ = await following(None, at("7", label="other"))

    assert followed.query.fields == "metadata.name=db"


@pytest.mark.parametrize("when", ["before_reply", "after_reply"])
async def test_one_that_changes_quickly_needs_no_watch_of_its_own(when):
    followed, mirrors = await following(None, at("7"), **{when: ["6", "7", "8"]})

    assert followed.latest["metadata"]["resourceVersion"] == "8"
    assert len(mirrors) == 1


async def vanished(stored):
    followed, (mirror,) = await following(at("7"), at("7"))
    mirror._apply(Change("DELETED", at("8"), 0))
    followed.gate.owner.runner.get = AsyncMock(return_value=stored)
    await followed.confirm_absence(RECORD)
    return followed.latest


@pytest.mark.parametrize("stored", [None, at("9", uid="2")], ids=["deleted", "replaced"])
async def test_its_loss_is_settled_without_a_new_watch_which_a_deleted_crd_would_refuse(stored):
    assert await vanished(stored) == stored


async def test_the_loss_of_its_label_is_not_its_own():
    with pytest.raises(Interrupted):
        await vanished(at("8"))
