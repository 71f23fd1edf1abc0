"""How a rollout's answers become times, and those a verdict."""

from dataclasses import replace

import pytest

from seatrial.ingress.judge import judge
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.pod.prober.rollouts import Switch
from seatrial.ingress.pod.records import (
    Loaded,
    Rollout,
    RolloutBegan,
    RolloutsStopped,
    Sample,
    StepBegan,
    StepEnded,
    TrafficCounts,
)
from seatrial.model.ingress import IngressSpec
from tests.support.ingress import NGINX, ROUTES, TRAEFIK, facts_of

F5 = "nginx.org/ingress-controller"
LOSSY = Rollout([300, 5000], [400, 6000], 100, {"Http502": 40})
FAILING = TrafficCounts(requests=10, by_cause={"Refused": 3}, by_replica={"a": 3})


def judged(*records, controller=F5, **spec):
    facts = facts_of(controller)
    before = (StepBegan(5), Loaded(1), Sample(5, [100, 2000]), TrafficCounts(requests=50))
    for record in (*before, *records, StepEnded()):
        add_record(facts, facts.controller, record)
    facts.complete = True
    return judge(IngressSpec.model_validate({"steps": [5], "samples": 1, **spec}), facts)


def finding(verdict, code):
    (found,) = [each for each in verdict.findings if each.code == code]
    return found


@pytest.mark.parametrize(
    ("answers", "first_new", "only_new_since"),
    [
        ("ooo", None, None),
        ("oonn", 3, 3),
        ("ononnonn", 2, 7),  # It took turns for a while.
        ("oxxnn", 4, 4),
        ("onnxn", 2, 2),  # An error is no request to the old pod.
        ("onno", 2, None),
    ],
)
def test_the_switch_from_the_old_pod_to_the_new(answers, first_new, only_new_since):
    switch = Switch(old="o", new="n")
    for moment, answer in enumerate(answers, 1):
        switch.add(answer, moment)
    assert (switch.first_new, switch.only_new_since) == (first_new, only_new_since)


def test_lost_requests_only_warn_and_never_count_as_failed_requests():
    verdict = judged(RolloutBegan(1), FAILING, LOSSY)

    (step,) = verdict.results.steps
    assert (verdict.phase, step.passed, verdict.figures["failedRequests"]) == ("Passed", True, 0)
    assert (step.rollouts.requests, step.rollouts.failed) == (103, {"Http502": 40, "Refused": 3})
    assert {each.name: each.old_endpoint_ms for each in step.replicas} == {"a": 400, "b": 6000}
    assert step.rollouts.recommended_pre_stop_seconds == 11
    assert "preStop sleep of 11 s" in finding(verdict, "RolloutLostRequests").remedy
    assert verdict.figures["oldEndpointP95Ms"] == 6000
    assert verdict.summary.endswith(". Backend rollouts lost 43 of 103.")


def test_steady_requests_that_fail_outside_a_rollout_still_fail_the_run():
    assert judged(FAILING, RolloutBegan(1), LOSSY).phase == "Failed"
    assert judged(RolloutBegan(1), LOSSY, FAILING).phase == "Failed"
    early = replace(FAILING, failed_at=[("a", LOSSY.ready - 1)])
    assert judged(RolloutBegan(1), early, LOSSY).phase == "Failed"


@pytest.mark.parametrize("controller", [NGINX, TRAEFIK])
def test_a_rollout_that_needs_no_reload_excuses_no_failure_of_another_route(controller):
    assert judged(RolloutBegan(1), FAILING, LOSSY, controller=controller).phase == "Failed"


@pytest.mark.parametrize(
    ("limits", "phase"),
    [
        ({"newEndpointP95": "5s", "oldEndpointP95": "6s", "rolloutFailedRequests": 40}, "Passed"),
        ({"newEndpointP95": "4s"}, "Failed"),
        ({"oldEndpointP95": "5s"}, "Failed"),
        ({"rolloutFailedRequests": 39}, "Failed"),
    ],
)
def test_thresholds(limits, phase):
    verdict = judged(RolloutBegan(1), LOSSY, thresholds=limits)
    assert (verdict.phase, verdict.results.steps[0].passed) == (phase, phase == "Passed")


@pytest.mark.parametrize(
    "limits", [{}, {"newEndpointP95": "1s"}, {"oldEndpointP95": "1s"}, {"rolloutFailedRequests": 0}]
)
def test_rollouts_that_were_left_out_pass_no_threshold(limits):
    verdict = judged(RolloutsStopped("No room."), thresholds=limits)

    assert verdict.phase == ("Inconclusive" if limits else "Passed")
    assert verdict.results.steps[0].rollouts is None
    assert "No room." in finding(verdict, "RolloutsNotMeasured").message


def test_a_replica_that_never_moves_is_named_and_no_delay_is_recommended():
    verdict = judged(RolloutBegan(1), Rollout([10, None], [10, None], 100, {"Http502": 50}))

    assert verdict.results.steps[0].rollouts.recommended_pre_stop_seconds is None
    assert "b did not use the new pod" in finding(verdict, "EndpointsNotUpdated").message
    assert "would not help" in finding(verdict, "RolloutLostRequests").remedy


def test_a_longer_delay_is_not_advised_for_losses_that_came_before_it_ran_out():
    verdict = judged(RolloutBegan(1), LOSSY, rollouts={"preStop": "10s"})
    assert "would not help" in finding(verdict, "RolloutLostRequests").remedy


def test_no_route_but_a_rollouts_own_reaches_the_pods_that_are_replaced():
    steady, rolling = ROUTES.service("backend"), ROUTES.rolling_service()
    assert not steady["spec"]["selector"].items() <= rolling["spec"]["selector"].items()
