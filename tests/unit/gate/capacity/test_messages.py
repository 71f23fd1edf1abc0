import pytest

from seatrial.gate.capacity.messages import (
    insufficient_resources,
    is_lack_of_capacity,
    shortfall_message,
    size_comparison,
)
from seatrial.model.gate import CapacityStatus, PoolStatus
from tests.support.snapshots import amounts


def said(reason=None, autoscaler=None, **fields):
    pool = PoolStatus(name="data", wanted=3, placed=2, reason=reason, autoscaler=autoscaler)
    return shortfall_message(CapacityStatus(pools=[pool], **fields))


def test_the_scheduler_and_the_autoscaler_in_one_sentence():
    assert said(
        "0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: web}.",
        "pod didn't trigger scale-up: 1 Insufficient memory, 1 max node group size reached",
    ) == (
        "2 of 3 placed: 1 node has an untolerated taint; the autoscaler's group is at its maximum."
    )


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (
            "9 node(s) didn't match Pod's node affinity/selector, 2 Insufficient cpu",
            "2 nodes have too little cpu, 9 nodes are outside the node selector",
        ),
        (
            "1 node(s) had untolerated taint {a: b}, 2 node(s) had untolerated taint(s)",
            "3 nodes have an untolerated taint",
        ),
        (
            "8 node(s) didn't satisfy plugin(s) [NodeAffinity]",
            "8 nodes are outside the node selector",
        ),
        ("1 node(s) were unschedulable", "1 node is cordoned"),
        ("1 Insufficient nvidia.com/gpu", "1 node has too little nvidia.com/gpu"),
    ],
)
def test_the_schedulers_reasons(theirs, ours):
    assert said(f"0/11 nodes are available: {theirs}.") == f"2 of 3 placed: {ours}."


@pytest.mark.parametrize(
    "message",
    [
        "0/2 nodes are available: 1 Insufficient cpu, 1 a plugin's own reason.",
        "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
        "no nodes available to schedule pods.",
    ],
)
def test_what_is_not_wholly_understood_is_passed_on(message):
    assert said(message) == f"2 of 3 placed: {message}"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Pod triggered scale-up: [{db 0->1 (max: 3)}]", "the autoscaler is adding nodes"),
        ("Pod should schedule on: nodeclaim/db-x7", "the autoscaler is adding nodes"),
        ("pod didn't trigger scale-up:", "the autoscaler says: pod didn't trigger scale-up"),
    ],
)
def test_the_autoscalers_words(theirs, ours):
    assert said(autoscaler=theirs) == f"2 of 3 placed: {ours}."


def test_an_obstacle_keeps_the_gate_shut_although_all_are_placed():
    assert (
        shortfall_message(CapacityStatus(obstacle="a quota"))
        == "There is not enough capacity: a quota."
    )
    assert shortfall_message(CapacityStatus(ahead=3)) is None


@pytest.mark.parametrize(("ahead", "gates"), [(1, "1 other gate"), (20, "at least 20 other gates")])
def test_time_behind_other_gates_is_not_called_a_lack_of_capacity(ahead, gates):
    full = "0/1 nodes are available: 1 Insufficient cpu."
    assert said(full, ahead=ahead) == f"2 of 3 placed: waiting behind {gates}."
    behind = CapacityStatus(obstacle="a quota", ahead=ahead)
    assert shortfall_message(behind) == f"Waiting behind {gates}: a quota."


@pytest.mark.parametrize(
    ("requests", "verdict"),
    [
        ({"cpu": "8", "memory": "8Gi"}, "the nodes are full"),
        ({"cpu": "9"}, "it can never fit on these nodes"),
        ({"cpu": "8", "memory": "64Gi"}, "it can never fit on these nodes"),
        ({"cpu": "1", "gpu": "1"}, "it can never fit on these nodes"),
    ],
)
def test_a_pod_can_fit_only_if_one_node_has_all_that_it_requests(requests, verdict):
    nodes = [amounts(cpu="8", memory="8Gi"), amounts(cpu="2", memory="64Gi")]
    assert size_comparison(amounts(**requests), nodes, ["cpu"]) == (
        f"a pod requests {requests['cpu']} of cpu and the largest node has 8, so {verdict}"
    )


@pytest.mark.parametrize(
    ("message", "resources", "crowded"),
    [
        ("1 Insufficient cpu, 2 Insufficient nvidia.com/gpu.", ["cpu", "nvidia.com/gpu"], True),
        ("1 Too many pods.", [], True),
        ("1 node(s) didn't have free ports for the requested pod ports.", [], True),
        ("1 node(s) had untolerated taint(s).", [], False),
    ],
)
def test_what_the_scheduler_says_is_lacking(message, resources, crowded):
    assert (insufficient_resources(message), is_lack_of_capacity(message)) == (resources, crowded)
