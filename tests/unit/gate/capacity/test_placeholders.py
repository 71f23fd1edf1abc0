from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.capacity.affinity import repels
from seatrial.gate.capacity.placeholders import holders, placeholders
from seatrial.gate.capacity.pools import Pool
from seatrial.kube.client import Client
from seatrial.kube.objects import name_of
from seatrial.kube.transport import Transport
from seatrial.model.selector import matches
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.owner import Owner
from tests.support.gates import HOSTNAME, REQUIRED, gate, one_per_node

DATA = Pool("data", 2, labels={"app": "db", "role": "data"})
INDEX = Pool("index", 1, labels={"app": "db", "role": "index"})


def owner(uid="abcdef-1"):
    body = gate("shop")
    body["metadata"]["uid"] = uid
    unconnected = Client(Transport(api=None, login=None), kinds=None)
    return Owner(Cluster(unconnected, "seatrial-system", "image"), body, "gdc")


def first(pool, others=(), uid="abcdef-1"):
    return owner(uid).stamped(placeholders(pool, [pool, *others], owner(uid), "image")[0])


def labels_of(pool, uid="abcdef-1"):
    return first(pool, uid=uid)["metadata"]["labels"]


def rewritten(kind, **rule):
    rules = {kind: {REQUIRED: [{"topologyKey": HOSTNAME, **rule}]}}
    pod = first(replace(DATA, placement={"affinity": rules}), [INDEX])
    return pod["spec"]["affinity"][kind][REQUIRED]


def selected(rules):
    def selects(pool):
        return any(matches(each["labelSelector"], labels_of(pool)) for each in rules)

    return [pool.name for pool in (DATA, INDEX) if selects(pool)]


DB = {"labelSelector": {"matchLabels": {"app": "db"}}}


@pytest.mark.parametrize("kind", ["podAffinity", "podAntiAffinity"])
@pytest.mark.parametrize(
    ("rule", "pools"),
    [
        (DB, ["data", "index"]),
        ({"labelSelector": {"matchLabels": {"role": "index"}}}, ["index"]),
        ({"labelSelector": {"matchLabels": {"app": "cache"}}}, []),
        ({**DB, "matchLabelKeys": ["role", "unknown"]}, ["data"]),
        ({**DB, "mismatchLabelKeys": ["role"]}, ["index"]),
        ({**DB, "namespaces": ["elsewhere"]}, []),
        ({**DB, "namespaces": ["elsewhere"], "namespaceSelector": {}}, ["data", "index"]),
    ],
)
def test_a_rule_selects_the_placeholders_of_the_pods_that_it_selected(kind, rule, pools):
    assert selected(rewritten(kind, **rule)) == pools


def test_anti_affinity_still_repels_strangers_but_not_another_gates_placeholders():
    selectors = [each["labelSelector"] for each in rewritten("podAntiAffinity", **DB)]

    assert any(matches(each, {"app": "db"}) for each in selectors)
    assert not any(matches(each, labels_of(DATA, uid="other")) for each in selectors)


def test_affinity_among_its_own_pods_asks_for_no_pod_that_cannot_exist_yet():
    (rule,) = rewritten("podAffinity", **DB)

    assert matches(rule["labelSelector"], labels_of(DATA))


def test_spread_and_preferences_are_rewritten_too():
    preferred = "preferredDuringSchedulingIgnoredDuringExecution"
    placement = {
        "topologySpreadConstraints": [{"maxSkew": 1, **DB}],
        "affinity": {"podAffinity": {preferred: [{"weight": 7, "podAffinityTerm": DB}]}},
    }

    spec = first(replace(DATA, placement=placement))["spec"]

    (spread,), (wish,) = (
        spec["topologySpreadConstraints"],
        spec["affinity"]["podAffinity"][preferred],
    )
    assert (spread["maxSkew"], selected([spread])) == (1, ["data"])
    assert (wish["weight"], selected([wish["podAffinityTerm"]])) == (7, ["data"])


@given(st.dictionaries(st.sampled_from(["app", "role", "tier"]), st.text("ab"), min_size=1))
def test_no_pod_of_the_gate_carries_a_label_of_the_database(labels):
    pool = replace(DATA, labels=labels)

    for pod in (first(pool), *holders("node", pool, owner(), "image")):
        assert not labels.keys() & pod["metadata"]["labels"].keys()


def test_limits_cover_the_requests_and_leave_the_program_room_to_run():
    requests = {"cpu": Fraction(1, 4), "memory": Fraction(2**20), "example.com/disk": Fraction(1)}
    pool = replace(DATA, requests=requests, limits={"cpu": Fraction(2)})

    assert first(pool)["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "250m", "memory": "1Mi", "example.com/disk": "1"},
        "limits": {"cpu": "2", "memory": "32Mi", "example.com/disk": "1"},
    }


def test_names_change_with_the_shape_and_not_with_the_count_or_the_image():
    def names(pool, image="image"):
        return set(map(name_of, placeholders(pool, [pool], owner(), image)))

    assert names(DATA) < names(replace(DATA, count=3), "newer")
    assert not names(DATA) & names(replace(DATA, requests={"cpu": Fraction(1)}))
    assert not names(DATA) & names(replace(DATA, placement={"nodeSelector": {"a": "b"}}))


def test_a_pool_that_shuns_every_pod_would_be_kept_out_by_a_holder():
    labels = holders("node", DATA, owner(), "image")[0]["metadata"]["labels"]
    loner = {"podAntiAffinity": {REQUIRED: [{"labelSelector": {}, "topologyKey": HOSTNAME}]}}

    assert repels(replace(DATA, placement={"affinity": loner}), labels, "shop")
    assert not repels(replace(DATA, placement={"affinity": one_per_node()}), labels, "shop")
