import pytest

from seatrial.gate.capacity.nodes import is_news, node_status, objection, pool_status
from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.storage import Storage
from seatrial.gate.capacity.words import shortfall
from seatrial.kube.mirror import Change
from seatrial.model.gate import CapacityStatus
from seatrial.model.gate_spec import NodeCount

STARTUP = "startup-taint.cluster-autoscaler.kubernetes.io/disks"
TOLERANT = Pool("any", 1, placement={"tolerations": [{"operator": "Exists"}]})


def node(*taints, ready="True", effect="NoSchedule", labels=None, **spec):
    spec["taints"] = [{"key": key, "value": "db", "effect": effect} for key in taints]
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"labels": labels}, "spec": spec, "status": status}


OURS = {"pool": "db"}
REPORTED = node(labels=OURS)
REPORTED["status"]["volumesInUse"] = ["another"]


@pytest.mark.parametrize(
    ("change", "before", "after", "expected"),
    [
        ("MODIFIED", node(labels=OURS), REPORTED, False),
        ("MODIFIED", node(), node(ready="False"), False),
        ("ADDED", None, node(), False),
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
    assert is_news(Change(change, after, 0, before), [{"matchLabels": OURS}]) == expected


def pod(node_name=None, **status):
    return {"metadata": {}, "spec": {"nodeName": node_name}, "status": status}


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
    assert objection(given, [TOLERANT]) == objection(given, []) == expected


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

    assert (objection(node("dedicated"), pools) is None) is tolerated


def test_only_a_live_placeholder_on_a_usable_node_is_placed():
    nodes = {"good": node(), "cordoned": node(unschedulable=True)}
    pods = [pod("good"), pod("cordoned"), pod("good", phase="Failed"), pod(), pod("gone")]

    status = pool_status(Pool("pods", 5), pods, lambda name: objection(nodes.get(name), []))

    assert shortfall(CapacityStatus(pools=[status])) == (
        "1 of 5 placed: the node cordoned is cordoned."
    )


@pytest.mark.parametrize(
    "remark", ["preemption: no.", "no new claims to deallocate, preemption: no."]
)
def test_the_scheduler_is_quoted_without_its_remark_on_preemption(remark):
    words = f"0/2 nodes are available: 2 Insufficient cpu. {remark}"
    waiting = pod(conditions=[{"type": "PodScheduled", "status": "False", "message": words}])

    status = pool_status(Pool("pods", 1), [waiting], {}.get)

    assert status.reason == "0/2 nodes are available: 2 Insufficient cpu."


def test_node_counts_hold_the_gate_until_each_is_met():
    ours = {"group": "db"}
    nodes = [node(labels=ours), node(labels=ours, ready="False"), node()]

    def missing(min_ready):
        wanted = NodeCount(selector={"matchLabels": ours}, min_ready=min_ready)
        return shortfall(CapacityStatus(nodes=[node_status(wanted, nodes, [], Storage())]))

    assert missing(1) is None
    assert missing(2) == "1 of 2 nodes ready for capacity.nodes[0]: 1 not Ready."
