import pytest

from seatrial.gate.judging.members import Members, unschedulable, why_stuck
from seatrial.gate.room.pools import Pool
from seatrial.gate.templates import Template
from tests.support.gates import manifest

TEMPLATE = Template("spec.database", manifest("v1", "Widget", "db", spec={"a": "PersistentVolume"}))


def waiting(reason, message=""):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    pod = {"metadata": {"name": "db-0"}, "status": {"conditions": [condition]}}
    return [Members(Pool("pods", 1), [pod])]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("1 Insufficient cpu", "CapacityLost"),
        ("pod has unbound immediate PersistentVolumeClaims", "VolumeNotReady"),
        ("1 node(s) didn't match PersistentVolume's node affinity", "VolumeNotReady"),
        ("1 node(s) had volume node affinity conflict", "VolumeNotReady"),
        ("1 node(s) exceed max volume count", "VolumeNotReady"),
        ("1 node(s) had no available volume zone", "VolumeNotReady"),
        ("1 node(s) did not have enough free storage", "VolumeNotReady"),
    ],
)
def test_a_lack_of_room_is_told_from_trouble_with_volumes(words, code):
    assert [each.code for each in unschedulable(TEMPLATE, waiting("Unschedulable", words))] == [
        code
    ]


def test_a_scheduling_gate_is_named_and_is_no_lack_of_room():
    members = waiting("SchedulingGated")

    assert list(unschedulable(TEMPLATE, members)) == []
    assert why_stuck(members) == " The pod db-0 is held by a scheduling gate."
