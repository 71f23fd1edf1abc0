"""What spec.workloads leaves in and out."""

import pytest

from tests.support.pinning import (
    Running,
    codes_by_pod,
    judged,
    lasting,
    message_of,
    node,
    observation,
)

OFF = {"enabled": False}
DB = Running("db", "2-3")
STRAY = Running("stray", None, "0-11", runtime="broken", traits={"ineligible": "why"})


def leaving_out(*pods):
    return {pod: {"selected": False} for pod in pods}


def test_an_intruder_on_a_selected_pod_fails_although_it_is_not_selected():
    judgement = judged(lasting(DB, STRAY, pods=leaving_out("stray")), probes=OFF)

    assert codes_by_pod(judgement) == {"stray": ["ExclusiveCpusShared"]}
    assert "exclusively to app/db/main." in message_of(judgement, "ExclusiveCpusShared")
    assert (judgement.phase, judgement.results.totals.workloads.total) == ("Failed", 1)
    runtimes = {each.name: each.verdict for each in judgement.results.runtime_classes}
    assert runtimes == {"broken": "Failed", None: "Passed"}


def test_a_selected_intruder_is_named_before_one_that_is_not():
    both = lasting(STRAY, DB, Running("web", None, "0-11"), pods=leaving_out("stray"))

    judgement = judged(both, probes=OFF)

    assert judgement.summary.endswith("1 of 2 workloads passed.")
    assert "gave app/web/main the shared pool" in message_of(judgement, "ExclusiveCpusShared")


def test_an_intruder_on_a_pod_that_is_not_selected_either_is_left_out():
    others = lasting(DB, STRAY, Running("web"), pods=leaving_out("db", "stray"))
    assert judged(others, probes=OFF).phase == "Passed"


@pytest.mark.parametrize(("later", "phase"), [([], "Inconclusive"), ([Running("stray")], "Passed")])
def test_an_intruder_that_is_not_selected_gets_its_second_look(later, phase):
    observations = [observation(DB, each, pods=leaving_out("stray")) for each in [STRAY, *later]]
    assert judged(node(*observations), probes=OFF).phase == phase


@pytest.mark.parametrize(
    ("workloads", "left_out", "words"),
    [
        ({"namespaces": ["defualt"]}, ["db"], "No pod in defualt runs"),
        ({"namespaces": ["app", "defualt"]}, [], "No pod in defualt runs"),
        ({"selector": {"matchLabels": {"a": "b"}}}, ["db"], "No pod that matches the selector"),
    ],
)
def test_what_matches_nothing_is_named_and_passes_only_with_probes(workloads, left_out, words):
    spec, pods = {"workloads": workloads, "expect": {"policy": "static"}}, leaving_out(*left_out)

    bare = judged(node(observation(DB, pods=pods)), probes=OFF, **spec)
    probed = judged(node(observation(DB, Running("probe", "4-5"), pods=pods)), **spec)

    assert (bare.phase, probed.phase) == ("Inconclusive", "Passed")
    assert all(words in message_of(each, "NoMatchingWorkloads") for each in (bare, probed))


def test_a_match_on_one_node_is_enough():
    judgement = judged(
        node(observation(DB)), node(observation()), probes=OFF, workloads={"namespaces": ["app"]}
    )
    assert (judgement.phase, judgement.findings) == ("Passed", [])
