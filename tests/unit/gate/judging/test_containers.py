import pytest

from seatrial.gate.judging.containers import exit_code, is_running_or_done, unpullable
from tests.support.snapshots import pod, stamp


def main(state, last=None, name="db-0", key="containerStatuses"):
    return pod(name, **{key: [{"name": "main", "state": state, "lastState": last or {}}]})


def waiting(reason):
    return {"waiting": {"reason": reason}}


def ended(code):
    return {"terminated": {"exitCode": code}}


@pytest.mark.parametrize(
    ("given", "at_work", "code"),
    [
        (pod("db-0"), False, None),
        (main(waiting("ErrImagePull")), False, None),
        (main({"running": {}}), True, None),
        (main(ended(0)), True, None),
        (main(ended(3), ended(1)), False, 3),
        (main(waiting("CrashLoopBackOff"), ended(137)), False, 137),
        (main(ended(2), key="initContainerStatuses"), False, 2),
    ],
)
def test_whether_a_pod_is_at_work_and_how_it_failed(given, at_work, code):
    assert (is_running_or_done(given), exit_code([given])) == (at_work, code)


def test_the_exit_code_is_that_of_the_newest_pod_that_has_one():
    pods = [main(ended(1)), main(ended(2)), main({"running": {}})]
    for index, each in enumerate(pods):
        each["metadata"]["creationTimestamp"] = stamp(index)
    assert exit_code(pods) == 2


@pytest.mark.parametrize(
    "reason", ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"]
)
def test_an_image_that_cannot_be_pulled_is_named_once(reason):
    (finding,) = unpullable(main(waiting(reason), name=f"db-{each}") for each in range(3))
    assert finding.message == "The pod db-0 cannot pull the image db:1."


def test_an_init_containers_image_is_named_and_other_waits_are_not():
    given = main(waiting("PodInitializing"))
    assert list(unpullable([given])) == []
    given["spec"]["initContainers"] = [{"name": "init", "image": "tpyo"}]
    given["status"]["initContainerStatuses"] = [{"name": "init", "state": waiting("ErrImagePull")}]
    (finding,) = unpullable([given])
    assert "the image tpyo" in finding.message
