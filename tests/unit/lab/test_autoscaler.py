"""Which pods the stand-in autoscaler adds a node for, and keeps one for."""

import pytest

from seatrial_lab.fixtures.autoscaler import GROUP, _occupy, _wants_node
from seatrial_lab.nodes.spec import GROUP_LABEL, NodeSpec


def pending(reason="Unschedulable", priority=0, **status):
    conditions = [{"type": "PodScheduled", "status": "False", "reason": reason}]
    spec = {"nodeSelector": {GROUP_LABEL: GROUP}, "priority": priority}
    return {"spec": spec, "status": {"conditions": conditions, **status}}


@pytest.mark.parametrize(
    ("pod", "wants"),
    [
        (pending(), True),
        (pending(priority=-10), True),
        (pending(priority=-11), False),
        (pending("SchedulingGated"), False),
        (pending(nominatedNodeName="a"), False),
    ],
)
def test_a_node_is_added_only_for_a_pod_that_needs_one_and_is_not_expendable(pod, wants):
    assert _wants_node(pod) == wants


@pytest.mark.parametrize(("priority", "keeps"), [(0, True), (-1, True), (-100, False)])
def test_a_pod_of_any_namespace_keeps_its_node_unless_it_is_expendable(priority, keeps):
    spec = {"nodeName": "a", "priority": priority}
    pod = {"metadata": {"namespace": "seatrial-reservations"}, "spec": spec}

    assert _occupy([pod], NodeSpec("a", 101, GROUP)) == keeps
