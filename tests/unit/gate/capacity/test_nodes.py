import pytest

from seatrial.gate.capacity.affinity import restricted_to
from seatrial.gate.capacity.nodes import has_changed, is_eligible, why_unusable
from seatrial.gate.capacity.pools import Pool
from seatrial.kube.informer import Change
from tests.support.snapshots import among

STARTUP = "startup-taint.cluster-autoscaler.kubernetes.io/disks"
TOLERANT = Pool("any", 1, placement={"tolerations": [{"operator": "Exists"}]})


def node(*taints, ready="True", effect="NoSchedule", labels=None, **spec):
    spec["taints"] = [{"key": key, "value": "db", "effect": effect} for key in taints]
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"name": "one", "labels": labels}, "spec": spec, "status": status}


OURS = {"pool": "db"}
REPORTED = node(labels=OURS)
REPORTED["status"]["volumesInUse"] = ["another"]


@pytest.mark.parametrize(
    ("change", "before", "after", "expected"),
    [
        ("MODIFIED", node(labels=OURS), REPORTED, False),
        ("MODIFIED", node(), node() | {"status": {**node()["status"], "allocatable": {}}}, True),
        ("ADDED", None, node(labels=OURS), True),
        ("DELETED", node(labels=OURS), node(labels=OURS), True),
        ("MODIFIED", node(labels=OURS), node(), True),
        ("MODIFIED", node(labels=OURS), node(labels={**OURS, "zone": "a"}), True),
        ("MODIFIED", node(labels=OURS), node(labels=OURS, ready="False"), True),
        ("MODIFIED", node(labels=OURS), node("dedicated", labels=OURS), True),
        ("MODIFIED", node(labels=OURS), node(labels=OURS, unschedulable=True), True),
    ],
)
def test_which_changes_of_a_node_wake_a_gate(change, before, after, expected):
    assert has_changed(Change(change, after, 0, before)) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (node(), None),
        (node("dedicated"), None),
        (node("node.kubernetes.io/role"), None),
        (node("DeletionCandidateOfClusterAutoscaler", effect="PreferNoSchedule"), None),
        (None, "unknown"),
        (node(ready="Unknown"), "not Ready"),
        (node(unschedulable=True), "cordoned"),
        (node("ToBeDeletedByClusterAutoscaler"), "being removed"),
        (node("readiness.k8s.io/cni"), "tainted with readiness.k8s.io/cni"),
        (node(STARTUP), f"tainted with {STARTUP}"),
        (node("karpenter.sh/disrupted"), "being removed"),
        ({**node(), "metadata": {"deletionTimestamp": "now"}}, "being removed"),
        (node("node.kubernetes.io/disk-pressure"), "tainted with node.kubernetes.io/disk-pressure"),
    ],
)
def test_what_rules_a_node_out_whatever_is_tolerated(given, expected):
    assert why_unusable(given, [TOLERANT]) == why_unusable(given, []) == expected


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"key": "dedicated", "value": "db"}, True),
        ({"key": "dedicated", "operator": "Exists", "effect": "NoSchedule"}, True),
        ({"key": "dedicated", "value": "web"}, False),
        ({"key": "dedicated", "operator": "Exists", "effect": "NoExecute"}, False),
        ({"key": "other", "operator": "Exists"}, False),
    ],
)
def test_tolerations(toleration, tolerated):
    pools = [Pool("plain", 1), Pool("picky", 1, placement={"tolerations": [toleration]})]

    assert (why_unusable(node("dedicated"), pools) is None) is tolerated


ANY = Pool("any", 1)


def within(*terms):
    return restricted_to(ANY, terms)


@pytest.mark.parametrize(
    ("given", "pool", "expected"),
    [
        (node(labels=OURS), Pool("picky", 1, placement={"nodeSelector": OURS}), True),
        (node(), Pool("picky", 1, placement={"nodeSelector": OURS}), False),
        (node("dedicated"), ANY, False),
        (node("dedicated"), TOLERANT, True),
        (node("dedicated", effect="PreferNoSchedule"), ANY, True),
        (node("node.kubernetes.io/not-ready", ready="False"), ANY, True),
        (node(labels=OURS), within({"matchExpressions": [among("pool", "web")]}), False),
        (node(), within({"matchFields": [among("metadata.name", "two")]}), False),
        (
            node(),
            within(*({"matchFields": [among("metadata.name", it)]} for it in ("two", "one"))),
            True,
        ),
    ],
)
def test_a_node_admits_a_pool_by_its_labels_and_lasting_taints(given, pool, expected):
    assert is_eligible(given, pool) is expected
