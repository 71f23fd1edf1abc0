import pytest

from seatrial.kube.informer import Change
from seatrial.pinning.measuring.start_blockers import StartBlockers, why_ended


@pytest.mark.parametrize(
    ("events", "held_by"),
    [
        (["a Scheduled"], None),
        (["a Scheduled", "a FailedMount", "b Pulled"], "a FailedMount"),
        (["a FailedCreatePodSandBox"], "a FailedCreatePodSandBox"),
        (["b FailedMount"], None),
        (["a FailedMount", "a Pulling"], None),
        (["a Pulled", "a FailedMount"], None),
    ],
)
def test_a_pod_is_blocked_by_its_own_failure_until_its_image_is_reached(events, held_by):
    blockers = StartBlockers()
    for each in events:
        uid, reason = each.split()
        event = {"involvedObject": {"uid": uid}, "reason": reason, "message": each}
        blockers.on_event(Change("ADDED", event, 0))

    obstacle = blockers.of({"metadata": {"uid": "a"}})

    assert (obstacle and obstacle.message) == held_by


@pytest.mark.parametrize(
    ("end", "words", "remedy"),
    [
        ({"reason": "OOMKilled", "exitCode": 137}, "OOMKilled, exit code 137", "memory limit"),
        ({"reason": "Error", "exitCode": 255, "message": "no VM"}, "255: no VM", "read its log"),
    ],
)
def test_a_probe_that_has_ended_is_explained_in_its_runtimes_words(end, words, remedy):
    obstacle = why_ended({"status": {"containerStatuses": [{"state": {"terminated": end}}]}})
    assert (obstacle.message.endswith(words), remedy in obstacle.remedy) == (True, True)
