from dataclasses import replace
from fractions import Fraction

import pytest

from seatrial.gate.capacity.pools import Pool, Volume, volume_of
from seatrial.gate.capacity.quota import quota_shortage
from seatrial.gate.capacity.storage import with_existing_claims
from tests.support.snapshots import claim

GI = 2**30
POOL = Pool(
    "data",
    3,
    requests={"cpu": Fraction(1), "example.com/gpu": Fraction(1)},
    limits={"cpu": Fraction(2)},
    overhead={"cpu": Fraction(1, 4)},
    priority_class="high",
    volumes=[Volume("fast", Fraction(GI))] * 2,
)


def quota(name, hard, used=0, **spec):
    return {
        "metadata": {"name": "team"},
        "spec": {"hard": {name: hard}, **spec},
        "status": {"used": {name: used}},
    }


@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("pods", "3"),
        ("count/pods", "3"),
        ("cpu", "3750m"),
        ("requests.cpu", "3750m"),
        ("limits.cpu", "6750m"),
        ("requests.example.com/gpu", "3"),
        ("persistentvolumeclaims", "6"),
        ("requests.storage", "6Gi"),
        ("fast.storageclass.storage.k8s.io/requests.storage", "6Gi"),
    ],
)
def test_what_a_database_is_charged(name, needed):
    assert quota_shortage([quota(name, needed)], [POOL]) is None
    assert quota_shortage([quota(name, needed, used="1m")], [POOL]).endswith(f"needs {needed}")


@pytest.mark.parametrize(
    "name", ["memory", "services", "slow.storageclass.storage.k8s.io/requests.storage"]
)
def test_an_exhausted_quota_of_something_else_is_no_obstacle(name):
    assert quota_shortage([quota(name, 1, used=2)], [POOL]) is None


@pytest.mark.parametrize("name", ["example.com/gpu", "limits.example.com/gpu"])
def test_a_device_is_counted_only_by_its_requests(name):
    assert quota_shortage([quota(name, 0)], [replace(POOL, limits=POOL.requests)]) is None


def by_priority(operator, *values, scope="PriorityClass"):
    rule = {"scopeName": scope, "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [rule]}}


@pytest.mark.parametrize(
    ("scope", "applies"),
    [
        ({"scopes": ["NotTerminating", "NotBestEffort"]}, True),
        ({"scopes": ["Terminating"]}, False),
        ({"scopes": ["BestEffort"]}, False),
        ({"scopes": ["CrossNamespacePodAffinity"]}, False),
        (by_priority("In", "high"), True),
        (by_priority("NotIn", "high"), False),
        (by_priority("Exists"), True),
    ],
)
def test_scopes(scope, applies):
    assert bool(quota_shortage([quota("pods", 2, **scope)], [POOL])) is applies


@pytest.mark.parametrize(("named", "applies"), [("gold", True), ("tin", False), (None, False)])
def test_only_an_attributes_class_scopes_claims(named, applies):
    claim = {"resources": {"requests": {"storage": "1Gi"}}, "volumeAttributesClassName": named}
    pools, gold = [replace(POOL, volumes=[volume_of(claim)])], ("In", "gold")
    scoped = quota("requests.storage", "2Gi", **by_priority(*gold, scope="VolumeAttributesClass"))

    assert bool(quota_shortage([scoped], pools)) is applies
    assert not quota_shortage([quota("requests.storage", 0, **by_priority("Exists"))], pools)


def test_what_gives_way_is_not_counted_twice():
    placeholders = [replace(POOL, volumes=[], priority_class="placeholder")]

    assert quota_shortage([quota("pods", 3, used=3)], [POOL], placeholders) is None
    assert quota_shortage([quota("pods", 3, 3, **by_priority("In", "high"))], [POOL], placeholders)


def test_a_reused_claim_is_not_counted_twice():
    quotas = [quota("persistentvolumeclaims", 6, 2)]
    assert quota_shortage(quotas, [POOL])
    assert not quota_shortage(
        quotas, with_existing_claims([POOL], [claim("data-0"), claim("wal-0")])
    )


@pytest.mark.parametrize(("hard", "left"), [(6, None), (5, 2), (1, 0)])
def test_what_other_gates_count_on_is_not_left(hard, left):
    assert quota_shortage([quota("pods", hard)], [POOL], claimed=[POOL]) == (
        None
        if left is None
        else f"the quota team has {left} of pods left, and the database needs 3"
    )


def test_placeholders_that_a_quota_has_yet_to_count_make_it_no_larger():
    assert quota_shortage([quota("pods", 2, used=0)], [POOL], [POOL])


def test_the_shortage_of_an_edit_is_called_that():
    assert "edit's pods" in quota_shortage([quota("pods", 2)], [replace(POOL, has_members=True)])
