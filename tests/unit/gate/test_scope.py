"""How a reconcile follows one object, and when it takes a deadline to have passed."""

import pytest

from seatrial.gate.api import ObjectRef
from seatrial.gate.lookups import FindKind, Get, of_name
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.snapshot import InformersSynced, Watch, WatchResult, by_name
from seatrial.kube.client import Query
from seatrial.kube.errors import Unavailable
from seatrial.kube.resources import Resource
from seatrial.model.base import OWNER_LABEL
from seatrial.model.gate import ObjectRecord
from tests.support.snapshots import NOW, snapshot_of

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", True)
PLACE = ObjectRef(CONFIG_MAPS, "shop", "db")
RECORD = ObjectRecord(api_version="v1", kind="ConfigMap", name="db", digest="")
SHARED = Watch(Query(CONFIG_MAPS, "shop", labels=OWNER_LABEL), by_name, "db")
OWN = Watch(of_name(PLACE), by_name, "db")
OBJECT = {"metadata": {"name": "db", "resourceVersion": "7"}}


@pytest.mark.parametrize(
    ("shared", "stored", "watches_alone"),
    [
        pytest.param(WatchResult([OBJECT]), OBJECT, False, id="it has the label"),
        pytest.param(WatchResult(), OBJECT, True, id="it never had the label"),
        pytest.param(
            WatchResult(last_deleted=OBJECT), OBJECT, True, id="it has only lost the label"
        ),
        pytest.param(
            WatchResult(last_deleted=OBJECT), None, False, id="deleted, perhaps with its CRD"
        ),
    ],
)
def test_an_object_gets_a_watch_of_its_own_only_if_it_exists_unlabelled(
    shared, stored, watches_alone
):
    answers = {FindKind("v1", "ConfigMap"): CONFIG_MAPS, SHARED: shared, OWN: WatchResult([stored])}
    snapshot = snapshot_of(answers=answers | {Get(PLACE, shared.last_deleted and "7"): stored})
    assert Scope(snapshot, NOW).follow(RECORD) == stored
    assert (OWN in snapshot.read.reads) is watches_alone


@pytest.mark.parametrize(
    ("left", "watches", "passed"),
    [(0, None, True), (1, None, False), (-9, Unavailable("no answer"), False)],
)
def test_no_time_runs_out_while_a_watch_is_broken(left, watches, passed):
    scope = Scope(snapshot_of(answers={InformersSynced(NOW + left): watches}), NOW)
    assert scope.deadline_passed(NOW + left) is passed
    assert (scope.requeue_at == NOW + left) is (left > 0)
