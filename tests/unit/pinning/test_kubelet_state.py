"""The kubelet's state is checked before it is believed."""

from dataclasses import replace

import pytest

from seatrial.model.pinning import PinningSpec
from seatrial.pinning.judging.kubelet_state import has_pending_contradictions
from seatrial.pinning.pod.snapshot import Assignment
from tests.support.pinning import Running, judged, lasting, message_of, node, observation

CODE = "KubeletStateInconsistent"
PINNED = Running("a", "2-3")
GONE = replace(observation(PINNED, assignments=[Assignment("x", "c", "4-5")]), has_all_pods=True)
LOST = observation(PINNED, shared_pool="0-1,4-9")


@pytest.mark.parametrize(
    ("seen", "phase", "words"),
    [
        (observation(PINNED, shared_pool="0-1,3-11"), "Failed", "CPU 3 both in the shared pool"),
        (observation(PINNED, Running("b", "2-3")), "Failed", "to both app/a/main and app/b/main"),
        (observation(PINNED, shared_pool="0-1,4-13"), "Passed", "CPUs 12-13, which the machine"),
        (LOST, "Passed", "CPUs 10-11 neither in the shared pool nor assigned"),
        (GONE, "Passed", "CPUs 4-5 to the pod x, which is not on the node"),
        (
            observation(Running("a", "2-3", expected_cpu_counts=(), traits={"must_share": True})),
            "Passed",
            "app/a/main, which does not qualify",
        ),
    ],
)
def test_a_lasting_contradiction_is_named(seen, phase, words):
    judgement = judged(node(seen, seen))
    assert (judgement.phase, words in message_of(judgement, CODE)) == (phase, True)


def test_the_runtime_is_not_blamed_for_following_a_pool_that_has_an_assigned_cpu():
    judgement = judged(lasting(PINNED, Running("b"), shared_pool="0-11"))

    assert [each.code for each in judgement.findings] == [CODE, "ExclusiveCpusShared"]
    assert all("is the kubelet's" in each.remedy for each in judgement.findings)


@pytest.mark.parametrize("seen", [GONE, LOST])
def test_what_a_healthy_kubelet_shows_briefly_needs_a_second_observation(seen):
    kubelet = replace(seen.snapshot.kubelet, started_ns=1)
    restarted = replace(seen, snapshot=replace(seen.snapshot, kubelet=kubelet))

    assert has_pending_contradictions(PinningSpec(), node(seen))
    assert has_pending_contradictions(PinningSpec(), node(seen, restarted))
    assert not has_pending_contradictions(PinningSpec(), node(seen, restarted, seen))
    assert judged(node(seen)).findings == judged(node(seen, observation(PINNED))).findings == []


def test_a_pod_is_not_called_gone_unless_all_pods_were_listed():
    unlisted = replace(GONE, has_all_pods=False)
    assert judged(node(unlisted, unlisted)).findings == []
