from dataclasses import replace

import pytest

from seatrial.gate.capacity.demand import Demand, is_reshaped
from seatrial.gate.capacity.nodes import is_eligible
from seatrial.gate.capacity.placeholders import PlaceholderBuilder
from seatrial.gate.capacity.pools import Volume, quantities
from seatrial.gate.capacity.replacement import Replacement
from seatrial.gate.capacity.storage import Storage
from seatrial.kube.objects import name_of
from seatrial.model.selector import matches
from tests.support.gates import REQUIRED, one_per_node
from tests.support.snapshots import amounts, claim, node, persistent_volume, pod, pool, snapshot_of

NODES = [node(each, labels={"zone": each}) for each in "ab"]
FULL = {"refused": "0/2 nodes are available: 2 Insufficient cpu."}


def member(number, on, **fields):
    name = f"db-{number}"
    return pod(name, on, labels={"app": "db", "statefulset.kubernetes.io/pod-name": name}, **fields)


def desired_pods(new, members, placeholders=None, objects=()):
    snapshot, new = snapshot_of(*NODES, *objects), replace(new, labels={"app": "db"})
    builder = PlaceholderBuilder(snapshot.gate, Demand([], reshaped=[new]))
    return list(
        Replacement(new, members).desired_pods(builder, Storage(snapshot), placeholders or {})
    )


def asked(found):
    """For each slot its CPU, the nodes that it may use, and its kind."""
    return [
        (
            quantities(each.pool.requests)["cpu"],
            "".join(name_of(it) for it in NODES if is_eligible(it, each.pool)),
            "optional" if each.optional else "in place" if each.in_place else "whole",
        )
        for each in found
    ]


def test_a_pod_that_grows_asks_for_the_difference_on_its_own_node():
    found = desired_pods(pool("3"), [member(0, "a"), member(1, "b"), member(2, "b")])
    assert asked(found) == [("2", each, "in place") for each in "abb"]
    assert len({each.name for each in found}) == 3


def test_a_pod_that_fits_where_it_is_asks_for_nothing():
    assert desired_pods(pool(placement={"nodeSelector": {"zone": "a"}}), [member(0, "a")]) == []


def test_a_pod_that_moves_asks_for_its_whole_size():
    moved = pool(placement={"nodeSelector": {"zone": "b"}})
    assert asked(desired_pods(moved, [member(0, "a"), member(1, "b")])) == [("1", "b", "whole")]


def test_a_pod_whose_node_has_gone_asks_for_its_whole_size():
    assert asked(desired_pods(pool("3"), [member(0, "gone")])) == [("3", "ab", "whole")]


@pytest.mark.parametrize(("zone", "nodes"), [(None, "ab"), ("a", "a")])
def test_a_pod_that_outgrows_its_node_may_go_only_where_its_volume_can(zone, nodes):
    members = [member(0, "a", claims=["data"])]
    objects = [claim("data", "pv"), persistent_volume("pv", zone)]
    (first,) = desired_pods(pool("3"), members, objects=objects)
    found = desired_pods(pool("3"), members, {first.name: pod(first.name, **FULL)}, objects)
    assert asked(found) == [("2", "a", "optional"), ("3", nodes, "whole")]


def test_the_capacity_of_a_pod_that_leaves_serves_the_next_on_its_node():
    members = [member(0, "a"), member(1, "a")]
    answers = {each.name: pod(each.name, **FULL) for each in desired_pods(pool("2"), members)}
    _, whole = desired_pods(pool("2"), members, answers)
    found = desired_pods(pool("2"), members, answers | {whole.name: pod(whole.name, "b")})
    assert asked(found) == [("1", "a", "optional"), ("2", "ab", "whole")]


def test_new_anti_affinity_moves_a_pod_which_its_own_predecessor_does_not_repel():
    members = [member(0, "a"), member(1, "a")]
    (desired,) = desired_pods(pool(placement={"affinity": one_per_node()}), members)
    rules = desired.pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED]
    assert [
        any(matches(rule["labelSelector"], each["metadata"]["labels"]) for rule in rules)
        for each in members
    ] == [True, False]


def test_a_quota_is_charged_for_the_new_pods_in_place_of_the_old_and_for_no_claims():
    replacement = Replacement(pool("3", 5, volumes=[Volume("disk", 1)]), [member(0, "a")])
    assert [each.requests for each in replacement.before] == [amounts(cpu="1")]
    assert (replacement.after.count, replacement.after.volumes) == (1, [])


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (pool("2", count=9), False),
        (pool("1"), False),
        (pool("3"), True),
        (replace(pool(), requests=amounts(cpu="1", memory="1Gi")), True),
        (pool("2", placement={"nodeSelector": {"zone": "b"}}), True),
    ],
)
def test_which_edits_need_capacity_for_pods_that_are_running(new, expected):
    assert is_reshaped(pool("2"), new) is expected
