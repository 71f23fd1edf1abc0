import pytest

from seatrial.gate.capacity.pools import Pool
from seatrial.gate.judging.members import (
    PoolMembers,
    pod_findings,
    pods_matter,
    revision_for_all,
    stuck_on_old_revision,
    why_stuck,
    with_pods,
)
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.templates import Template
from seatrial.model.gate import Health
from tests.support.gates import manifest
from tests.support.snapshots import pod, stamp

TEMPLATE = Template("spec.database", manifest("v1", "Widget", "db", spec={"a": "PersistentVolume"}))


def waiting(reason, message=""):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    return [PoolMembers(Pool("pods", 1), [pod("db-0", conditions=[condition])])]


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
def test_a_lack_of_capacity_is_told_from_trouble_with_volumes(words, code):
    assert [each.code for each in pod_findings(TEMPLATE, waiting("Unschedulable", words))] == [code]


def test_a_scheduling_gate_is_named_and_is_no_lack_of_capacity():
    members = waiting("SchedulingGated")

    assert list(pod_findings(TEMPLATE, members)) == []
    assert why_stuck(members) == " The pod db-0 is held by a scheduling gate."


def stuck(name, revision, **status):
    crashing = {"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    labels = {"controller-revision-hash": revision} if revision else {}
    return pod(name, labels=labels, containerStatuses=[crashing], **status)


def rolling(strategy=None, generation=1):
    database = manifest("apps/v1", "StatefulSet", "db", spec={"updateStrategy": strategy})
    database["metadata"]["generation"] = generation
    return database | {"status": {"updateRevision": "new", "observedGeneration": 1}}


@pytest.mark.parametrize(
    ("revisions", "partition", "advised"),
    [
        pytest.param(["old"], 0, True, id="left behind"),
        pytest.param(["new"], 0, False, id="up to date"),
        pytest.param([None], 0, False, id="a Job's"),
        pytest.param(["old"], 1, False, id="held back on purpose"),
        pytest.param(["old", "new"], 0, False, id="the edit is no better"),
    ],
)
def test_a_stuck_pod_is_to_be_deleted_only_if_that_can_help(revisions, partition, advised):
    database = rolling({"rollingUpdate": {"partition": partition}})
    pods = [stuck(f"db-{index}", each) for index, each in enumerate(revisions)]

    words = why_stuck([PoolMembers(Pool("pods", 1), pods, revision=revision_for_all(database))])

    assert words.startswith(" The pod db-0 is in CrashLoopBackOff.")
    assert ("deleted" in words) is advised


@pytest.mark.parametrize(
    ("api_version", "kind", "ready_when", "at_first", "later"),
    [
        ("apps/v1", "StatefulSet", None, False, False),
        ("postgresql.cnpg.io/v1", "Cluster", None, True, True),
        ("example.com/v1", "Widget", "true", True, False),
    ],
)
def test_pods_matter_exactly_where_they_could_overrule_a_ready_status(
    api_version, kind, ready_when, at_first, later
):
    template = Template("spec.database", manifest(api_version, kind, "db"), ready_when)
    ready, progressing = Reading(Health.READY, "fine"), Reading(Health.PROGRESSING, "starting")
    pending = {"metadata": {"name": "db-0"}, "status": {"phase": "Pending"}}
    members = [PoolMembers(Pool("pods", 1), [pending])]

    for first, expected in ((True, at_first), (False, later)):
        assert pods_matter(ready, template, first=first) is expected
        assert (with_pods(ready, template, members, first=first) != ready) is expected
        assert pods_matter(progressing, template, first=first)


def ready(status, since):
    condition = {"type": "Ready", "status": status, "lastTransitionTime": stamp(since)}
    return {"conditions": [condition], "startTime": stamp()}


@pytest.mark.parametrize(
    ("database", "revision", "status", "replaced"),
    [
        pytest.param(rolling(), "old", {}, True, id="never scheduled"),
        pytest.param(rolling(), "old", ready("False", 1), True, id="never ready"),
        pytest.param(rolling(), "old", ready("True", 0), False, id="ready"),
        pytest.param(rolling(), "old", ready("False", 2), False, id="ready once"),
        pytest.param(rolling(), "old", ready("False", 0) | {"startTime": None}, False, id="unsure"),
        pytest.param(rolling(), "new", {}, False, id="up to date"),
        pytest.param(rolling(), None, {}, False, id="a Job's"),
        pytest.param(rolling({"type": "OnDelete"}), "old", {}, False, id="rolled by hand"),
        pytest.param(rolling({"rollingUpdate": {"partition": 1}}), "old", {}, False, id="in part"),
        pytest.param(rolling(generation=2), "old", {}, False, id="a stale status"),
        pytest.param(rolling() | {"apiVersion": "a.io/v1"}, "old", {}, False, id="another kind"),
    ],
)
def test_only_an_outdated_pod_that_was_never_ready_is_replaced(
    database, revision, status, replaced
):
    pods = [stuck("db-0", revision, **status)]
    members = [PoolMembers(Pool("pods", 1), pods, revision=revision_for_all(database))]
    assert list(stuck_on_old_revision(members)) == pods * replaced
