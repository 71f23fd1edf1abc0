import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, GuardViolation, Reloads, Usage
from seatrial.ingress.judge import judge
from seatrial.ingress.judging.results import histogram_distribution
from seatrial.ingress.measuring.progress import seconds_left
from seatrial.ingress.pod.config import KUBELET, LOGS
from seatrial.ingress.pod.records import (
    ColdStart,
    Ended,
    Rollout,
    Sample,
    StopReason,
    TrafficCounts,
    WriteFailed,
)
from seatrial.model.ingress import IngressSpec
from seatrial.model.stats import TIMED_OUT, distribution
from tests.support.ingress import NGINX, TRAEFIK, facts_of

CHANGES = ("Create", "Update", "Delete")


def spec(**thresholds):
    return IngressSpec.model_validate({"steps": [10, 20], "samples": 2, "thresholds": thresholds})


SIZING = spec().model_copy(update={"cold_start": True})


def add_step(facts, routes):
    facts.begin_step(routes, [pod.replica.name for pod in facts.controller.pods])
    step = facts.current
    step.created, step.loaded, step.finished = routes, True, True
    step.samples = [Sample(5, [100, routes * 20]), Sample(5, [200, 100])]
    step.traffic = TrafficCounts(requests=100, latencies_ms={2.0: 100}, held_after_change_ms=5000)
    for name in step.replicas:
        step.usage[name, KUBELET] = Usage(routes * 2**20)
        if facts.reload_source:
            step.reloads[name] = Reloads(2, 0, [routes] * 2)
    return step


def clean_run(controller=NGINX):
    facts = facts_of(controller)
    for routes in (10, 20):
        add_step(facts, routes)
    facts.ended, facts.complete = Ended(), True
    return facts


def outcome(judgement):
    return judgement.phase, [each.code for each in judgement.unmeasured + judgement.findings]


@pytest.mark.parametrize(("last_step", "is_sized"), [(50, False), (100, True)])
def test_a_smoke_test_gives_no_sizing_advice(last_step, is_sized):
    facts = clean_run()
    add_step(facts, last_step)

    capacity = judge(IngressSpec(steps=[10, 20, last_step], samples=2), facts).results.capacity

    assert (capacity.largest_passing_step, bool(capacity.recommended)) == (last_step, is_sized)


def test_a_change_takes_as_long_as_its_slowest_replica():
    judgement = judge(spec(propagationP95="400ms", reloadP95="20ms"), clean_run())

    assert outcome(judgement) == ("Passed", [])
    assert judgement.summary == (
        "At 20 routes a change takes 300 ms (p95 400 ms) over 2 samples; 0 of 200 requests failed."
    )
    assert [each.name for each in judgement.results.steps[1].replicas] == ["b", "a"]


@pytest.mark.parametrize(
    ("name", "limit"), [("propagationP95", "399ms"), ("reloadP95", "19ms"), ("memory", "19Mi")]
)
def test_a_threshold_names_the_step_that_broke_it(name, limit):
    judgement = judge(spec(**{name: limit}), clean_run())

    assert judgement.phase == "Failed"
    assert [each.subject for each in judgement.findings] == [f"thresholds.{name} at 20 routes"]
    assert judgement.results.capacity.largest_passing_step == 10


@pytest.mark.parametrize(("limit", "phase"), [(0, "Failed"), (3, "Failed"), (4, "Passed")])
def test_failed_requests_add_up_over_the_steps(limit, phase):
    facts = clean_run()
    for step in facts.steps:
        step.traffic.add(
            TrafficCounts(2, by_cause={"Refused": 1, "Timeout": 1}, by_replica={"b": 2})
        )

    judgement = judge(spec(failedRequests=limit), facts)

    assert judgement.phase == phase
    assert judgement.results.steps[0].traffic.latency.timed_out == 1


@pytest.mark.parametrize(
    ("delayed", "limit", "expected"),
    [
        (False, 0, ("Failed", ["ThresholdExceeded"])),
        (False, 1, ("Passed", [])),
        (True, 0, ("Passed", ["WritesDelayed"])),
    ],
)
def test_a_failed_write_fails_the_run_and_a_throttled_one_does_not(delayed, limit, expected):
    facts = clean_run()
    facts.record_failed_write(WriteFailed("failed calling webhook", delayed))

    judgement = judge(spec(failedWrites=limit), facts)

    assert outcome(judgement) == expected
    assert judgement.results.steps[1].passed == (expected[0] == "Passed")


@pytest.mark.parametrize(("change", "phase"), [("Update", "Failed"), ("Create", "Passed")])
def test_errors_on_a_changing_route_count_only_if_it_was_in_service(change, phase):
    facts = clean_run()
    facts.current.samples.append(Sample(5, [9, 9], change, errors={"Http503": 2}, error_ms=8))

    assert judge(spec(), facts).phase == phase


@pytest.mark.parametrize(
    ("seen", "limit", "expected"),
    [
        (TrafficCounts(), 0, ("Inconclusive", ["ThresholdNotChecked"])),
        (TrafficCounts(held_after_change_ms=241_000), 0, ("Passed", [])),
        (TrafficCounts(dropped={"WebSocket": 2}), 1, ("Failed", ["ThresholdExceeded"])),
        (TrafficCounts(dropped={"WebSocket": 2}), None, ("Passed", ["ConnectionsDropped"])),
    ],
)
def test_no_dropped_connection_proves_nothing_before_the_drain_limit(seen, limit, expected):
    facts = clean_run()
    facts.current.traffic.add(seen)

    assert outcome(judge(spec(droppedConnections=limit), facts)) == expected


@pytest.mark.parametrize(
    ("after_ms", "said"),
    [({244_000: 2}, "), 244.00 s after"), ({5000: 1, 244_000: 1}, "), 5.00 s to 244.00 s after")],
)
def test_dropped_connections_are_timed_from_the_change(after_ms, said):
    facts = clean_run()
    facts.current.traffic.add(TrafficCounts(dropped={"WebSocket": 2}, dropped_after_ms=after_ms))

    assert said in judge(spec(), facts).findings[0].message


def test_the_summary_of_a_failed_run_opens_with_the_threshold():
    summary = judge(spec(propagationP95="1ms"), clean_run()).summary

    assert summary.startswith("Failed on propagationP95 at 10 routes (over 1ms), ")


def test_memory_that_is_known_of_only_some_replicas_cannot_pass_its_threshold():
    facts = clean_run()
    del facts.current.usage["b", KUBELET]

    judgement = judge(spec(memory="1Gi"), facts)

    assert outcome(judgement) == ("Inconclusive", ["ThresholdNotChecked", "UsageNotObserved"])
    assert judgement.results.steps[1].controller.peak_memory_bytes is None


def test_a_controller_that_does_not_reload_says_so():
    judgement = judge(spec(reloadP95="1s"), clean_run(TRAEFIK))

    assert (judgement.phase, outcome(judgement)[1][-1]) == ("Inconclusive", "NoReloads")
    assert judgement.results.controller.applies_changes == "InPlace"


def test_trouble_in_the_sweep_or_the_cold_start_leaves_the_steps_standing():
    facts = clean_run()
    facts.cold_start, facts.sweep_size = ColdStart("c", 1000, 3000, 1900), 5
    add_step(facts, 20)
    facts.record_violation(GuardViolation(RESTARTED, "e", "went down (OOMKilled)", oom_killed=True))

    judgement = judge(spec(), facts)

    assert outcome(judgement) == ("Failed", [RESTARTED, "ReadyBeforeServing"])
    assert "stopped at 5 replicas. The last good step was 20." in judgement.summary
    (swept,) = judgement.results.replica_sweep
    assert (swept.passed, swept.controller.oom_kills) == (False, 1)


def test_an_unknown_controller_has_no_reloads_rather_than_zero():
    facts = clean_run("example.com/own")

    judgement = judge(spec(), facts)

    assert outcome(judgement) == ("Passed", ["ReloadsNotObserved"])
    assert [step.reloads for step in judgement.results.steps] == [None, None]
    assert judge(spec(reloadP95="1s"), facts).phase == "Inconclusive"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda facts: facts.current.reloads["b"].ms.pop(),
        lambda facts: facts.read_errors.update({("b", LOGS): "gone"}),
    ],
)
def test_reloads_of_only_some_replicas_cannot_pass_their_threshold(spoil):
    facts = clean_run()
    spoil(facts)

    assert judge(spec(reloadP95="1s"), facts).phase == "Inconclusive"


def test_one_replicas_extra_reloads_do_not_make_up_for_those_missing_on_another():
    facts = clean_run()
    facts.current.reloads.update(a=Reloads(3, 0, [1] * 3), b=Reloads(1, 0, [1]))

    judgement = judge(spec(reloadP95="1s"), facts)

    assert outcome(judgement) == ("Inconclusive", ["ThresholdNotChecked", "ReloadsNotObserved"])
    assert "the log of b shows 1 whole reload" in judgement.unmeasured[0].message


@pytest.mark.parametrize(
    ("skipped", "expected"), [(5, ("Passed", [])), (6, ("Inconclusive", ["ProberOverloaded"]))]
)
def test_a_prober_off_its_schedule_blames_nobody(skipped, expected):
    facts = clean_run()
    facts.steps[0].traffic.skipped = skipped

    assert outcome(judge(spec(), facts)) == expected


@pytest.mark.parametrize("stop", StopReason)
def test_only_the_controllers_own_faults_fail_a_run_that_stopped(stop):
    facts = clean_run()
    facts.ended = Ended(stop, "The evidence.")

    phase, codes = outcome(judge(spec(), facts))

    at_fault = stop in (
        StopReason.NEVER_SERVED,
        StopReason.TRAFFIC_FAILING,
        StopReason.NEAR_MEMORY_LIMIT,
    )
    assert (phase, stop in codes) == ("Failed" if at_fault else "Inconclusive", True)


@pytest.mark.parametrize(
    ("stop", "largest"), [(StopReason.NEVER_SERVED, 0), (StopReason.API_UNAVAILABLE, None)]
)
def test_a_first_step_that_fell_short_is_a_capacity_of_zero_and_not_an_unknown_one(stop, largest):
    facts = facts_of()
    add_step(facts, 10).finished = False
    facts.ended = Ended(stop, "Why.")

    assert judge(spec(), facts).figures.get("largestPassingStep") == largest


def test_a_restart_names_the_last_good_step():
    facts = clean_run()
    facts.record_violation(GuardViolation(RESTARTED, "b", "went down (OOMKilled)"))

    judgement = judge(spec(), facts)

    assert judgement.phase == "Failed"
    assert "b went down (OOMKilled)" in judgement.summary
    assert "The last good step was 10." in judgement.summary


def test_a_replica_that_lost_ready_fails_a_run_in_which_every_request_was_answered():
    facts = clean_run()
    facts.record_violation(GuardViolation(LOST_READINESS, "b", "lost Ready"))

    assert outcome(judge(spec(), facts)) == ("Failed", ["ControllerLostReadiness"])


def test_failures_after_a_pod_was_taken_away_are_not_held_against_the_controller():
    facts = clean_run()
    facts.steps[1].traffic.add(TrafficCounts(9, by_cause={"Http502": 9}, by_replica={"a": 9}))
    facts.ended, facts.complete = Ended(StopReason.TRAFFIC_FAILING, "502"), False
    facts.record_disruption()

    judgement = judge(spec(), facts)

    assert (judgement.phase, len(judgement.results.steps)) == ("Inconclusive", 1)


@given(st.integers(0, 2), st.integers(0, 2))
def test_a_flawless_run_that_was_cut_short_is_inconclusive(steps, samples):
    facts = clean_run()
    facts.ended, facts.complete = None, False
    del facts.steps[steps:]
    for step in facts.steps[-1:]:
        del step.samples[samples:]

    judgement = judge(spec(propagationP95="1s", reloadP95="1s"), facts)

    assert (judgement.phase, len(judgement.results.steps)) == ("Inconclusive", steps)


@given(st.lists(st.sampled_from([0.5, 2.0, 3.5, 120.0, TIMED_OUT]), max_size=60))
def test_a_histogram_gives_the_figures_of_its_samples(samples):
    expected, actual = distribution(samples), histogram_distribution(Counter(samples))

    assert (actual and actual.to_json()) == (
        expected and pytest.approx(expected.to_json(), abs=0.11)
    )


def test_the_forecast_counts_what_is_still_to_do():
    large = IngressSpec(steps=[10, 20, 1020], samples=2)

    # 1,000 writes, 2,040 checks, and two changes and a rollout as slow as the latest change.
    assert seconds_left(large, clean_run()) == pytest.approx(10 + 4.08 + 0.6)
    assert seconds_left(spec(), clean_run()) == 0


def test_the_results_stay_small_at_the_largest_scale():
    names = [f"{number:0253}" for number in range(100)]
    facts = facts_of(replicas=names)
    causes = {f"Http{status}": 1 for status in range(300, 600)}
    for routes in range(1, 29):
        facts.sweep_size = 100 if routes > 20 else None
        step = add_step(facts, routes)
        served = [[123456.7 + number] * 100 for number in range(3)]
        step.samples = [
            Sample(1234.5, each, kind, 1, causes) for each in served for kind in CHANGES
        ]
        step.traffic = TrafficCounts(300, by_cause=causes, by_replica={names[-1]: 300})
        if not step.sweep_size:
            step.rollouts = [Rollout(each, each, 300, causes) for each in served]
            step.rotations = [Sample(1234.5, each, "Rotate") for each in served]

    results = judge(spec(), facts).results

    assert len(json.dumps(results.to_json())) < 200 * 1024
    step = results.steps[0]
    assert (step.replicas[0].name, step.omitted_replicas) == (names[-1], 94)
    assert sum(step.traffic.failed.values()) == 300


@pytest.mark.parametrize("during", ["step", "cold start", "sweep"])
@pytest.mark.parametrize(
    ("violation", "for_memory"),
    [
        (
            GuardViolation(
                RESTARTED, "c", "went down (OOMKilled, exit code 137)", short_of_memory=True
            ),
            True,
        ),
        (
            GuardViolation(
                StopReason.NEAR_MEMORY_LIMIT, "a", "used 500Mi of 512Mi", short_of_memory=True
            ),
            True,
        ),
        (GuardViolation(LOST_READINESS, "a", "lost Ready"), False),
    ],
)
def test_memory_is_not_sized_for_routes_at_which_it_ran_short(during, violation, for_memory):
    facts = clean_run()
    if during == "cold start":
        facts.current = None
    elif during == "sweep":
        facts.sweep_size = 3
        add_step(facts, 20)
    facts.record_violation(violation)

    advice = judge(SIZING, facts).results.capacity.recommended

    withheld = for_memory and during != "step"
    assert (advice.memory_request is None, advice.memory_limit is None) == (withheld, withheld)
    assert any("ran short" in reason for reason in advice.reasoning) == withheld


@pytest.mark.parametrize(
    ("stop", "failed_requests", "fell_short"),
    [
        (None, 0, False),
        (StopReason.PROBER_OVERLOADED, 0, False),
        (StopReason.API_UNAVAILABLE, 0, False),
        (StopReason.NEVER_SERVED, 0, True),
        (StopReason.TRAFFIC_FAILING, 0, True),
        (None, 1, True),
    ],
)
def test_a_size_that_was_not_measured_did_not_fall_short(stop, failed_requests, fell_short):
    facts = clean_run()
    facts.sweep_size, facts.complete, facts.ended = 2, False, stop and Ended(stop, "Why.")
    step = add_step(facts, 20)
    step.finished = False
    if failed_requests:
        step.traffic.add(TrafficCounts(1, by_cause={"Refused": 1}, by_replica={"b": 1}))

    advice = judge(SIZING, facts).results.capacity.recommended

    assert advice.replicas == (1 if fell_short else 2)
    assert ("These sizes failed" in advice.reasoning[0]) == fell_short
