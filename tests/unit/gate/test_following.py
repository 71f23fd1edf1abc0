"""A shared watch is believed only if it has what the API server has."""

import math
from contextlib import AsyncExitStack, nullcontext
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate.objects.following import follow_shared
from seatrial.gate.watcher import Interrupted, Watcher
from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.resources import Resource
from seatrial.model.gate import ObjectRecord

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", True)
RECORD = ObjectRecord(api_version="v1", kind="ConfigMap", name="db", digest="")


def at(version, uid="1"):
    metadata = {"name": "db", "namespace": "shop", "uid": uid, "resourceVersion": version}
    return version and {"metadata": metadata}


async def following(shared, stored):
    """What follows the database, and the mirrors that it has opened."""
    mirrors = []

    def watch(query):
        mirrors.append(mirror := Mirror(Mock(), query))
        if obj := shared if query.labels else stored:
            mirror._apply(Change("ADDED", obj, 0))
        return nullcontext(mirror)

    gate = Mock(owner=Mock(namespace="shop", watch_query=watch))
    gate.cluster.client.kinds.find = AsyncMock(return_value=CONFIG_MAPS)
    gate.owner.runner.get = AsyncMock(return_value=stored)
    return await follow_shared(gate, Watcher(gate, AsyncExitStack(), math.inf), RECORD), mirrors


@pytest.mark.parametrize(
    ("shared", "stored", "watches"),
    [("7", "7", 1), ("6", "7", 2), (None, "7", 2), ("7", None, 2)],
    ids=["current", "lagging", "unlabelled", "deleted unseen"],
)
async def test_a_database_is_followed_from_its_present_state(shared, stored, watches):
    followed, mirrors = await following(at(shared), at(stored))

    assert (followed.latest and followed.latest["metadata"]["resourceVersion"]) == stored
    assert len(mirrors) == watches


async def vanished(stored):
    followed, (mirror,) = await following(at("7"), at("7"))
    mirror._apply(Change("DELETED", at("8"), 0))
    followed.gate.owner.runner.get.return_value = stored
    await followed.confirm_absence(RECORD)
    return followed.latest


@pytest.mark.parametrize("stored", [None, at("9", uid="2")], ids=["deleted", "replaced"])
async def test_its_loss_is_settled_without_a_new_watch_which_a_deleted_crd_would_refuse(stored):
    assert await vanished(stored) == stored


async def test_the_loss_of_its_label_is_not_its_own():
    with pytest.raises(Interrupted):
        await vanished(at("8"))
