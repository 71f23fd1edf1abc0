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


@pytest.mark.parametrize(("revision", "outdated"), [("db-2", True), ("db-1", False), (None, False)])
def test_a_stuck_pod_that_an_edit_cannot_reach_is_to_be_deleted(revision, outdated):
    metadata = {"name": "db-0", "labels": {"controller-revision-hash": "db-1"}}
    status = {"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]}
    pod = {"metadata": metadata, "status": status}

    words = why_stuck([Members(Pool("pods", 1), [pod], revision=revision)])

    assert words.startswith(" The pod db-0 is in ImagePullBackOff.")
    assert ("deleted" in words) is outdated
