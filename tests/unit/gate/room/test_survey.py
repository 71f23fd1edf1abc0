"""What wakes a gate that waits for room."""

from contextlib import AsyncExitStack, nullcontext
from unittest.mock import Mock

import pytest

from seatrial.gate.context import Gate
from seatrial.gate.room.claims import claims_query
from seatrial.gate.room.pools import Pool, Volume
from seatrial.gate.room.survey import Survey
from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied
from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.resources import (
    CLAIMS,
    CSI_NODES,
    PERSISTENT_VOLUMES,
    STORAGE_CLASSES,
    VOLUME_ATTACHMENTS,
)
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.runtime.subject import Subject
from tests.support.gates import gate, stateful_set, with_claims

DRIVER = "ebs.csi.aws.com"
POOL = Pool("pods", 1, volumes=[Volume("disk", 1)], mounted_claims=["backups"])


def thing(name, **fields):
    return {"metadata": {"name": name}, **fields}


def claim(name, **fields):
    return {"metadata": {"name": name, "namespace": "shop"}, **fields}


def attachment(node):
    return thing("attachment", spec={"nodeName": node, "attacher": DRIVER, "source": {}})


class Waiting:
    """A gate that has looked at node-1, on mirrors that the test feeds."""

    def __init__(self):
        body = gate("shop", with_claims(stateful_set(), "disk"))
        body["metadata"] |= {"uid": "0", "generation": 1, "resourceVersion": "1"}
        body["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
        self.mirrors = {CLAIMS: Mirror(Mock(), claims_query("shop"))}
        cluster = Mock(watch=self._open)
        cluster.watches.open = lambda _, query: self._open(query.resource)
        subject = Subject(cluster, GATED_DATABASE_CLUSTER, body)
        self.watcher = Watcher(subject, AsyncExitStack(), 0)
        self.watcher.wake = self.wake = Mock()
        self.survey = Survey(Gate(subject), Mock(), Mock(), frozenset())

    def _open(self, kind):
        return nullcontext(self.mirrors.setdefault(kind, Mirror(Mock(), Query(kind))))

    def is_woken_by(self, kind, obj, change="ADDED"):
        self.wake.reset_mock()
        self.mirrors[kind]._apply(Change(change, obj, 0))
        return self.wake.called

    def look(self):
        storage = self.survey.storage()
        return storage.obstacle([POOL]) or storage.objection("node-1", [storage.resolved(POOL)])


@pytest.fixture
async def waiting():
    waiting = Waiting()
    await waiting.survey.open(waiting.watcher, [POOL], reserving=False)
    bound = claim("backups", spec={"volumeName": "archive"}, status={"phase": "Bound"})
    waiting.is_woken_by(STORAGE_CLASSES, thing("disk", provisioner=DRIVER))
    waiting.is_woken_by(CLAIMS, bound)
    assert waiting.look() == f"without the storage driver {DRIVER}"
    return waiting


@pytest.mark.parametrize(
    ("kind", "obj", "change", "is_news"),
    [
        pytest.param(CLAIMS, claim("data-db-0"), "ADDED", True, id="its own claim"),
        pytest.param(CLAIMS, claim("backups"), "DELETED", True, id="a claim that it mounts"),
        pytest.param(CLAIMS, claim("data-other-0"), "ADDED", False, id="another's claim"),
        pytest.param(PERSISTENT_VOLUMES, thing("archive"), "ADDED", True, id="that claim's volume"),
        pytest.param(PERSISTENT_VOLUMES, thing("other"), "ADDED", False, id="another's volume"),
        pytest.param(STORAGE_CLASSES, thing("any"), "ADDED", True, id="a class"),
        pytest.param(CSI_NODES, thing("node-1"), "ADDED", True, id="its node's drivers"),
        pytest.param(CSI_NODES, thing("node-2"), "ADDED", False, id="another node's"),
        pytest.param(VOLUME_ATTACHMENTS, attachment("node-1"), "ADDED", True, id="a slot taken"),
        pytest.param(VOLUME_ATTACHMENTS, attachment("node-1"), "DELETED", True, id="one freed"),
        pytest.param(VOLUME_ATTACHMENTS, attachment("node-1"), "MODIFIED", False, id="one kept"),
        pytest.param(VOLUME_ATTACHMENTS, attachment("node-2"), "ADDED", False, id="one elsewhere"),
    ],
)
def test_only_storage_that_it_depends_on_is_news(waiting, kind, obj, change, is_news):
    assert waiting.is_woken_by(kind, obj, change) is is_news


def test_a_gate_that_stands_back_sleeps_through_news_and_then_catches_up(waiting):
    drivers = thing("node-1", spec={"drivers": [{"name": DRIVER}]})
    waiting.watcher.heed_facts(wanted=False)
    assert not waiting.is_woken_by(CSI_NODES, drivers)
    assert waiting.look() is None

    waiting.watcher.heed_facts(wanted=True)
    waiting.watcher.heed_facts(wanted=True)

    waiting.wake.assert_called_once()
    assert waiting.is_woken_by(CSI_NODES, drivers, "DELETED")


async def test_it_does_not_sleep_through_the_failure_of_a_watch(waiting):
    waiting.watcher.heed_facts(wanted=False)
    waiting.wake.reset_mock()
    waiting.mirrors[CLAIMS]._client.list_all.side_effect = Denied()

    await waiting.mirrors[CLAIMS].follow()

    waiting.wake.assert_called_once()
