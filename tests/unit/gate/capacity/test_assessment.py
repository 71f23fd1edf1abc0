import pytest

from seatrial.gate.capacity.assessment import Assessment
from seatrial.gate.capacity.demand import Demand
from seatrial.gate.capacity.messages import shortfall_message
from seatrial.gate.capacity.placeholders import PlaceholderBuilder
from seatrial.gate.capacity.pools import Volume
from seatrial.gate.capacity.storage import Storage
from seatrial.kube.objects import name_of
from seatrial.model.gate import CapacityStatus, Span
from tests.support.gates import gate
from tests.support.snapshots import (
    NOW,
    attachment,
    csi_node,
    gate_of,
    node,
    pod,
    pool,
    snapshot_of,
    stamp,
    storage_class,
    thing,
)

FULL = "0/1 nodes are available: 1 Insufficient cpu."
STATEFUL = pool(volumes=[Volume("disk", 1)])


def surveyed(of, placeholders, *objects, **fields):
    snapshot = snapshot_of(*objects, **fields)
    assessment = Assessment(
        snapshot, Storage(snapshot), Span(name="WaitingForNodes", started_at=stamp())
    )
    desired_pods = list(PlaceholderBuilder(snapshot.gate, Demand([of])).desired_pods([of]))
    assessment.assess(
        desired_pods,
        {desired.name: it for desired, it in zip(desired_pods, placeholders, strict=False)},
    )
    return assessment


def said(assessment):
    return shortfall_message(CapacityStatus(pools=assessment.pools()))


def test_only_a_live_placeholder_on_a_usable_node_is_placed():
    pods = [pod("0", "good"), pod("1", "closed"), pod("2", "good", phase="Failed"), pod("3")]
    nodes = [node("good"), node("closed", unschedulable=True)]
    assessment = surveyed(pool(count=6), [*pods, pod("4", "unknown")], *nodes)
    assert said(assessment) == "1 of 6 placed: the node closed is cordoned."
    assert ([each.node for each in assessment.allocations], assessment.has_unusable) == (
        ["good"],
        True,
    )
    assert [each.must_leave for each in assessment.states] == [
        False,
        True,
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "remark", ["preemption: no.", "no new claims to deallocate, preemption: no."]
)
def test_the_scheduler_is_quoted_without_its_remark_on_preemption(remark):
    assert surveyed(pool(), [pod("0", refused=f"{FULL} {remark}")]).pools()[0].reason == FULL


def test_a_placeholder_that_is_preempting_has_not_been_refused():
    assert surveyed(pool(), [pod("0", refused=FULL, nominatedNodeName="a")]).refused == []


@pytest.mark.parametrize(
    ("cpu", "verdict"), [("4", "the nodes are full"), ("5", "it can never fit on these nodes")]
)
def test_full_nodes_are_told_from_small_ones_among_those_that_the_pod_may_use(cpu, verdict):
    nodes = [node("ours", labels={"group": "db"}), node("theirs", "64")]
    of = pool(cpu, placement={"nodeSelector": {"group": "db"}})
    assessment = surveyed(of, [pod("0", refused=FULL)], *nodes)
    assert said(assessment) == (
        f"0 of 1 placed: 1 node has too little cpu; a pod requests {cpu} of cpu and the largest"
        f" node has 4, so {verdict}."
    )
    assert assessment.can_never_fit is ("never" in verdict)


OLD, NEW = node("a"), node("a", created=5)
AT_ITS_LIMIT = [storage_class(), csi_node("a", limit=1), attachment("a")]
NO_VOLUME = [storage_class("kubernetes.io/no-provisioner")]


@pytest.mark.parametrize(
    ("objects", "leaves"),
    [
        pytest.param([node("a", ready="False")], True, id="an old node is not ready"),
        pytest.param([node("a", ready="False", created=5)], False, id="a new node is not ready"),
        pytest.param([node("a", created=5, unschedulable=True)], True, id="a new node is cordoned"),
        pytest.param([OLD, storage_class()], False, id="the scheduler ignores a missing driver"),
        pytest.param([NEW, *AT_ITS_LIMIT], True, id="the attach limit"),
        pytest.param([OLD, *NO_VOLUME], True, id="an old node has no volume"),
        pytest.param([NEW, *NO_VOLUME], False, id="a new node may yet get a volume"),
    ],
)
def test_a_placeholder_leaves_a_node_only_if_the_real_pod_would_go_elsewhere(objects, leaves):
    assessment = surveyed(STATEFUL, [pod("0", "a")], *objects)
    (state,) = assessment.states
    assert state.obstacle.startswith("the node a is ")
    assert state.must_leave is leaves
    assert list(map(name_of, assessment.avoided(state.desired))) == ["a"] * leaves


def test_a_placeholder_that_avoids_a_node_says_why():
    waiting = pod("0", refused="0/1 nodes are available: 1 node(s) were unschedulable.")
    waiting["metadata"]["annotations"] = {"seatrial.dev/avoids": "a"}
    (status,) = surveyed(STATEFUL, [waiting], OLD, *AT_ITS_LIMIT).pools()
    assert status.avoided == "the node a is limited to 1 volume of ebs.csi.aws.com"


def event(about, reason, at):
    fields = {"reason": reason, "message": reason, "lastTimestamp": stamp(at)}
    involved = {"uid": f"Pod/{about}"}
    return thing("Event", reason, {"namespace": "shop"}, involvedObject=involved, **fields)


@pytest.mark.parametrize(
    ("events", "word", "until"),
    [
        ([], None, 0),
        ([("0", "TriggeredScaleUp", 1)], "TriggeredScaleUp", NOW + 901),
        ([("0", "FailedScheduling", 1), ("0", "Nominated", 2)], "Nominated", NOW + 902),
        ([("0", "TriggeredScaleUp", 1), ("0", "NotTriggerScaleUp", 2)], "NotTriggerScaleUp", 0),
        ([("0", "Nominated", 2), ("1", "FailedScheduling", 1)], "FailedScheduling", NOW + 902),
        ([("stranger", "Nominated", 1)], None, 0),
    ],
)
def test_an_autoscalers_last_word_on_each_placeholder_counts(events, word, until):
    pods = [pod(each, refused=FULL) for each in "01"]
    assessment = surveyed(pool(count=2), pods, *(event(*each) for each in events))
    assert (assessment.pools()[0].autoscaler, assessment.scale_up_deadline) == (word, until)


@pytest.mark.parametrize(
    ("wanted", "missing"),
    [(1, None), (2, "1 of 2 nodes ready for capacity.nodes[0]: 1 not Ready.")],
)
def test_node_counts_hold_the_gate_until_each_is_met(wanted, missing):
    ours = {"group": "db"}
    written = gate(
        "shop", capacity={"nodes": [{"selector": {"matchLabels": ours}, "minReady": wanted}]}
    )
    nodes = [node("a", labels=ours), node("b", labels=ours, ready="False"), node("c")]
    snapshot = snapshot_of(*nodes, gate=gate_of(written))
    assessment = Assessment(
        snapshot, Storage(snapshot), Span(name="WaitingForNodes", started_at=stamp())
    )
    assert shortfall_message(CapacityStatus(nodes=assessment.node_counts([]))) == missing
    assert list(map(snapshot.read.would_wake, nodes)) == [True, True, False]
