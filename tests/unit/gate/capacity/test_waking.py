"""What wakes a gate that waits for room."""

import asyncio
import math
from contextlib import AsyncExitStack, nullcontext
from unittest.mock import AsyncMock, Mock

import pytest
from seatrial.gate.capacity.line import Line, Ticket
from seatrial.gate.capacity.rivals import Order
from seatrial.gate.capacity.territory import Territory
from seatrial.gate.capacity.waiting import Room
from seatrial.gate.context import Gate
from seatrial.gate.watcher import Watcher

from seatrial.gate.capacity.claims import claims_query
from seatrial.gate.capacity.pools import Demand, Pool, Volume
from seatrial.gate.capacity.survey import Survey
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied
from seatrial.kube.mirror import Change, Mirror
from seatrial.kube.resources import (
    CLAIMS,
    CSI_NODES,
    PERSISTENT_VOLUMES,
    QUOTAS,
    STORAGE_CLASSES,
    VOLUME_ATTACHMENTS,
)
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.runtime.subject import Subject
from seatrial.runtime.tasks import background
from tests.support.gates import gate, stateful_set, with_claims

DRIVER = "ebs.csi.aws.com"
POOL = Pool("pods", 1, volumes=[Volume("disk", 1)], mounted_claims=["backups"])


def thing(name, **fields):
    return {"metadata": {"name": name}, **fields}


def claim(name, **fields):
    return {"metadata": {"name": name, "namespace": "shop", "uid": name}, **fields}


def attachment(node):
    return thing("attachment", spec={"nodeName": node, "attacher": DRIVER, "source": {}})


class Fed:
    """A gate on mirrors that the test feeds."""

    def __init__(self):
        body = gate("shop", with_claims(stateful_set(), "disk"))
        body["metadata"] |= {"uid": "0", "generation": 1, "resourceVersion": "1"}
        body["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
        self.mirrors = {CLAIMS: Mirror(Mock(), claims_query("shop"))}
        cluster = Mock(watch=self._open)
        cluster.watches.open = lambda _, query, linger: self._open(query.resource)
        subject = Subject(cluster, GATED_DATABASE_CLUSTER, body)
        self.gate, self.watcher = Gate(subject), Watcher(subject, AsyncExitStack(), math.inf)
        self.watcher.wake = self.wake = Mock(wraps=self.watcher.wake)

    def _open(self, kind):
        return nullcontext(self.mirrors.setdefault(kind, Mirror(Mock(), Query(kind))))

    def is_woken_by(self, kind, obj, change="ADDED"):
        self.wake.reset_mock()
        self.mirrors[kind]._apply(Change(change, obj, 0))
        return self.wake.called


class Waiting(Fed):
    def __init__(self):
        super().__init__()
        self.survey = Survey(self.gate, Mock(), Mock(), frozenset())

    def look(self):
        storage = self.survey.storage()
        return storage.obstacle([POOL]) or storage.objection("node-1", [storage.resolved(POOL)])


@pytest.fixture
async def waiting():
    """It has looked at node-1."""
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


def quota(used):
    return claim("pods", spec={"hard": {"pods": 1}}, status={"used": {"pods": used}})


async def come_to_rest():
    for _ in range(20):
        await asyncio.sleep(0)


@pytest.fixture
async def in_line():
    """A gate in its real wait for room, and an older rival who has the turn."""
    fed, pools = Fed(), [Pool("pods", 1)]
    fed.gate.subject.publish = Mock(now=AsyncMock())
    line = fed.gate.ticket.line = Line()
    rival = Ticket(line=line, seniority=(0, "", ""))
    rival.join(Territory.of(pools))
    room = Room(fed.gate, fed.watcher, Demand(pools), AsyncMock())
    async with background(room.wait(fed.gate.begin("WaitingForNodes"), AsyncMock())) as wait:
        await come_to_rest()
        assert fed.gate.ticket.order is Order.WITHDRAW
        yield fed, rival
        assert not wait.done()


async def test_a_gate_behind_another_is_left_asleep(in_line):
    fed, _ = in_line
    assert not fed.is_woken_by(QUOTAS, quota(used=1))


async def test_but_not_once_a_quota_has_kept_it_from_making_way(in_line):
    fed, _ = in_line
    fed.is_woken_by(QUOTAS, quota(used=1))
    fed.watcher.wake()
    await come_to_rest()

    assert fed.is_woken_by(QUOTAS, quota(used=0), "MODIFIED")


async def test_a_gate_that_finds_a_quota_short_in_its_turn_wakes_those_behind_it(in_line):
    fed, older = in_line
    younger = Ticket(line=older.line, seniority=(math.inf, "", ""), wake=Mock())
    younger.join(older.territory)
    fed.is_woken_by(QUOTAS, quota(used=1))

    older.leave()
    younger.wake.reset_mock()
    await come_to_rest()

    younger.wake.assert_called_once()
