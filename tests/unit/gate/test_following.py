"""A shared watch is believed only if it has what the API server has."""

import math
from contextlib import AsyncExitStack, nullcontext
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate.objects.following import follow_for_life
from seatrial.gate.watcher import Watcher
from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.resources import Resource
from seatrial.model.gate import ObjectRecord

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", True)
RECORD = ObjectRecord(api_version="v1", kind="ConfigMap", name="db", digest="")


def at(version):
    metadata = {"name": "db", "namespace": "shop", "uid": "1", "resourceVersion": version}
    return version and {"metadata": metadata}


@pytest.mark.parametrize(
    ("shared", "stored", "watches"),
    [("7", "7", 1), ("6", "7", 2), (None, "7", 2), ("7", None, 2)],
    ids=["current", "lagging", "unlabelled", "deleted unseen"],
)
async def test_a_database_is_followed_from_its_present_state(shared, stored, watches):
    def watch(query):
        mirror = Mirror(Mock(), query)
        if obj := at(shared if query.labels else stored):
            mirror._apply(Change("ADDED", obj, 0))
        return nullcontext(mirror)

    gate = Mock(owner=Mock(namespace="shop", watch_query=Mock(wraps=watch)))
    gate.cluster.client.kinds.find = AsyncMock(return_value=CONFIG_MAPS)
    gate.owner.runner.get = AsyncMock(return_value=at(stored))

    followed = await follow_for_life(gate, Watcher(gate, AsyncExitStack(), math.inf), RECORD)

    assert (followed.latest and followed.latest["metadata"]["resourceVersion"]) == stored
    assert gate.owner.watch_query.call_count == watches
