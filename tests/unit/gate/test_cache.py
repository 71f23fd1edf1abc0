"""A gate's reader, on informers that the tests feed."""

import json
import math
import time
from collections import Counter
from contextlib import asynccontextmanager
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.gate import queries
from seatrial.gate.actions import CreateOwned, Delete
from seatrial.gate.api import ObjectRef
from seatrial.gate.cache import SnapshotCache
from seatrial.gate.capacity.registry import CapacityRegistry, Topic, TopicKey
from seatrial.gate.lookups import Get
from seatrial.gate.snapshot import CacheMiss, InformersSynced, Watch, by_name
from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, Unavailable
from seatrial.kube.informer import Informer
from seatrial.kube.objects import is_deleting, version_of
from seatrial.kube.resources import NODES, PODS
from seatrial.model.base import OWNER_LABEL
from tests.support import snapshots

LABELLED = Query(PODS, "shop", OWNER_LABEL)
PLACE = ObjectRef(PODS, "shop", "one")
ONE, OURS = Watch(LABELLED, by_name, "one"), Watch(LABELLED, queries.by_gate, "gate")


def pod(version, name="one", owner="gate", **metadata):
    obj = snapshots.pod(name, labels={OWNER_LABEL: owner} if owner else {})
    obj["metadata"] |= {"resourceVersion": str(version), **metadata}
    return obj


class Rig:
    def __init__(self):
        self.registry, self.informers, self.opened, self.refusal = (
            CapacityRegistry(),
            {},
            Counter(),
            None,
        )
        self.cache = SnapshotCache(self.registry, "gate")
        self.api = Mock(get=AsyncMock(return_value=None))
        self.api.context.cluster.watch = self._open
        self.api.context.cluster.watches.open = lambda _, query, __: self._open(query)

    @asynccontextmanager
    async def _open(self, source):
        self.opened[source] += 1
        if self.refusal:
            raise self.refusal
        query = source if isinstance(source, Query) else Query(source)
        informer = self.informers[source] = Informer(Mock(), query)
        informer._version = "5"
        yield informer
        del self.informers[source]

    async def reconcile(self, *reads):
        """Read as the controller has a reconcile do. A failure is given in place of its answer."""
        self.cache.refresh()
        while True:
            try:
                answers = list(map(self._read, reads))
            except CacheMiss as missing:
                await self.cache.load(self.api, missing.wanted)
            else:
                await self.cache.release_unused()
                return answers

    def _read(self, wanted):
        try:
            return self.cache.read(wanted)
        except (Denied, Unavailable) as problem:
            return problem

    async def versions(self, watch=OURS):
        (seen,) = await self.reconcile(watch)
        return [int(version_of(each)) for each in seen.objects]

    def deliver(self, obj, change="MODIFIED", source=LABELLED):
        """Whether that wakes the gate."""
        self.cache.changed.clear()
        self.informers[source]._receive(json.dumps({"type": change, "object": obj}).encode(), 0)
        return self.cache.changed.is_set()


@pytest.fixture
async def rig():
    rig = Rig()
    yield rig
    await rig.cache.aclose()
    assert not rig.informers


@pytest.mark.parametrize("watch", [ONE, OURS])
@pytest.mark.parametrize(
    ("events", "versions"),
    [
        pytest.param([], [9], id="nothing has arrived"),
        pytest.param([(pod(8),)], [9], id="an earlier state has"),
        pytest.param([(pod(9),), (pod(10),)], [10], id="a later state has"),
        pytest.param([(pod(9),), (pod(10), "DELETED")], [], id="it has come and gone"),
    ],
)
async def test_a_write_stands_in_until_the_informer_has_caught_up(rig, watch, events, versions):
    await rig.reconcile(watch)
    rig.cache.record_write(CreateOwned(PLACE, {}), pod(9))
    for each in events:
        rig.deliver(*each)
    assert await rig.versions(watch) == versions


@pytest.mark.parametrize(
    ("ref", "reply", "watch"),
    [
        pytest.param(PLACE, pod(9, owner="other"), OURS, id="another bucket"),
        pytest.param(PLACE, pod(9, owner=None), ONE, id="not selected"),
        pytest.param(ObjectRef(PODS, "bank", "one"), pod(9), ONE, id="another namespace"),
        pytest.param(PLACE, Unavailable("no answer"), ONE, id="it failed"),
    ],
)
async def test_a_write_stands_in_only_where_the_informer_will_report_it(rig, ref, reply, watch):
    rig.cache.record_write(CreateOwned(ref, {}), reply)
    assert await rig.versions(watch) == []


@pytest.mark.parametrize(("outcome", "marked"), [(None, True), (Unavailable("no answer"), False)])
async def test_a_deletion_shows_at_once_but_not_on_a_successor(rig, outcome, marked):
    await rig.reconcile(ONE)
    rig.deliver(pod(6))
    rig.cache.record_write(Delete(PLACE, pod(6)), outcome)
    assert is_deleting((await rig.reconcile(ONE))[0].objects[0]) is marked
    rig.deliver(pod(7), "DELETED")
    rig.deliver(pod(8, uid="successor"), "ADDED")
    (seen,) = await rig.reconcile(ONE)
    assert (is_deleting(seen.objects[0]), version_of(seen.last_deleted)) == (False, "7")


async def test_a_direct_read_overrules_an_informer_with_a_backlog(rig):
    await rig.reconcile(ONE)
    rig.deliver(pod(6))
    rig.api.get.return_value = pod(9)
    seen, _ = await rig.reconcile(ONE, Get(PLACE, "the deadline"))
    assert list(map(version_of, seen.objects)) == ["9"]


async def test_an_answer_is_kept_while_it_is_read_and_follows_the_gates_writes(rig):
    assert await rig.reconcile(Get(PLACE)) == await rig.reconcile(Get(PLACE)) == [None]
    rig.cache.record_write(CreateOwned(PLACE, {}), pod(9))
    assert await rig.reconcile(Get(PLACE)) == [pod(9)]
    assert rig.api.get.await_count == 1
    await rig.reconcile()
    await rig.reconcile(Get(PLACE))
    assert rig.api.get.await_count == 2


async def test_an_informer_is_opened_once_and_closed_when_no_longer_read(rig):
    await rig.reconcile(ONE, OURS, Watch(NODES))
    nodes = rig.informers[NODES]
    await rig.reconcile(ONE)
    assert (list(rig.informers), rig.opened) == ([LABELLED], {LABELLED: 1, NODES: 1})
    assert not nodes._subscribers
    assert not nodes.on_failure


async def test_only_what_the_last_reconcile_read_wakes_the_gate(rig):
    await rig.reconcile(OURS)
    assert rig.deliver(pod(6, "two"))
    assert not rig.deliver(pod(7, "three", owner="other"))
    await rig.reconcile(ONE)
    assert not rig.deliver(pod(8, "two"))
    assert rig.deliver(pod(9), "ADDED")


async def test_a_nodes_status_report_does_not_wake_the_gate(rig):
    def report(version, **fields):
        obj = snapshots.node("one", **fields)
        obj["metadata"]["resourceVersion"] = version
        return rig.deliver(obj, source=NODES)

    await rig.reconcile(Watch(NODES))
    assert [report("6"), report("7"), report("8", ready="False")] == [True, False, True]


async def test_the_registry_wakes_the_gate_while_it_reads_the_topic(rig):
    posted = snapshots.entry(wants_lock=True)
    await rig.reconcile(TopicKey(Topic.PREEMPTING))
    rig.registry.publish("other", posted)
    assert rig.cache.changed.is_set()
    assert await rig.reconcile(TopicKey(Topic.PREEMPTING)) == [[posted]]
    await rig.reconcile()
    rig.registry.publish("other", None)
    assert not rig.cache.changed.is_set()


@pytest.mark.parametrize("wanted", [ONE, Get(PLACE)], ids=["a watch", "a question"])
async def test_a_failure_is_the_answer_until_it_is_retried_with_backoff(rig, wanted):
    rig.refusal = rig.api.get.side_effect = refusal = Denied()
    pauses = []
    for _ in range(3):
        assert await rig.reconcile(wanted) == await rig.reconcile(wanted) == [refusal]
        pauses.append(rig.cache.retry_at - time.time())
        rig.cache.invalidate(everything=False)
    assert rig.opened.total() + rig.api.get.await_count == 3
    assert pauses[0] < pauses[1] < pauses[2] < math.inf
    rig.refusal = rig.api.get.side_effect = None
    assert await rig.reconcile(wanted) != [refusal]
    assert rig.cache.retry_at == math.inf


@pytest.mark.parametrize(("everything", "asked"), [(False, 1), (True, 2)])
async def test_a_retry_repeats_no_lookup_that_succeeded(rig, everything, asked):
    await rig.reconcile(Get(PLACE))
    rig.cache.invalidate(everything=everything)
    await rig.reconcile(Get(PLACE))
    assert rig.api.get.await_count == asked


async def test_an_informer_that_fails_wakes_the_gate_and_is_replaced(rig):
    await rig.reconcile(ONE)
    failed = rig.informers[LABELLED]
    failed._client.watch.side_effect = Denied()
    await failed.follow()
    assert rig.cache.changed.is_set()
    await rig.reconcile(ONE)
    assert rig.informers[LABELLED] is not failed
    assert rig.deliver(pod(6))


@pytest.mark.parametrize(
    ("open_for", "caught_up"),
    [(1, True), (60, False), (-60, False), (-math.inf, False)],
    ids=["renewed since", "perhaps silent", "catching up", "broken"],
)
async def test_only_a_later_watch_is_current_as_of_a_moment(rig, monkeypatch, open_for, caught_up):
    monkeypatch.setattr("seatrial.gate.cache._CATCH_UP_SECONDS", 0)
    await rig.reconcile(ONE)
    informer = rig.informers[LABELLED]
    informer._unbroken_since = informer._opened_at = time.monotonic() - open_for
    _, answer = await rig.reconcile(ONE, InformersSynced(time.time() - 30))
    assert isinstance(answer, Unavailable) is not caught_up
