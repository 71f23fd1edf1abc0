from unittest.mock import Mock

import pytest

from seatrial.gate.capacity.registry import Allocation, CapacityRegistry, Topic
from tests.support.snapshots import entry, pool

SEATS = [Allocation("a", pool())]


@pytest.mark.parametrize(
    ("fields", "topics"),
    [
        ({"stuck": True, "is_scaling_up": True}, set()),
        ({"held": SEATS}, {Topic.HELD}),
        ({"reserved": SEATS, "awaits_pods": True}, {Topic.RESERVED, Topic.AWAITING_PODS}),
        ({"wants_lock": True}, {Topic.PREEMPTING}),
        ({"has_lock": True}, {Topic.PREEMPTING}),
        ({"quota": [pool()]}, {(Topic.QUOTA, "other")}),
        ({"adopted": "uid"}, {(Topic.ADOPTED, "uid")}),
    ],
)
def test_an_entry_is_shown_on_its_topics_to_every_gate_but_its_own(fields, topics):
    registry, posted = CapacityRegistry(), entry(**fields)
    registry.publish("one", posted)
    assert posted.topics == topics
    for topic in topics:
        assert (registry.others("two", topic), registry.others("one", topic)) == ([posted], [])


@pytest.mark.parametrize(
    ("uid", "after", "wakes"),
    [
        pytest.param("one", entry(held=SEATS), False, id="the same again"),
        pytest.param("one", entry(held=SEATS * 2), True, id="a change"),
        pytest.param("one", entry(reserved=SEATS), True, id="it leaves the topic"),
        pytest.param("one", None, True, id="it goes"),
        pytest.param("three", entry(reserved=SEATS), False, id="another topic"),
        pytest.param("two", entry(held=SEATS), False, id="its own entry"),
    ],
)
def test_a_gate_is_woken_by_other_gates_changes_on_its_topic(uid, after, wakes):
    registry, wake = CapacityRegistry(), Mock()
    registry.publish("one", entry(held=SEATS))
    with registry.subscribed("two", Topic.HELD, wake):
        registry.publish(uid, after)
    assert wake.called is wakes


def test_nothing_is_kept_of_gates_that_have_gone():
    registry = CapacityRegistry()
    with registry.subscribed("two", Topic.HELD, Mock()):
        registry.publish("one", entry(held=SEATS, quota=[pool()]))
        registry.publish("one", None)
    assert not any(vars(registry).values())
