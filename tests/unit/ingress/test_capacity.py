import pytest

from seatrial.ingress.judging.capacity import capacity
from seatrial.model.ingress_results import (
    ColdStartResult,
    ControllerResult,
    Cost,
    IngressResults,
    Reloads,
    StepResult,
)
from seatrial.model.stats import distribution

MIB = 2**20


def step(routes, change_ms=100, memory=None, *, replicas=2, passed=True):
    return StepResult(
        routes=routes,
        replica_count=replicas,
        passed=passed,
        propagation=distribution([change_ms]),
        reloads=Reloads(count=1, duration=distribution([change_ms]), source="Logs"),
        controller=Cost(peak_memory_bytes=memory and memory * MIB, mean_cpu_millis=memory and 300),
    )


def capacity_of(*steps, failed_sizes=(), **more):
    controller = ControllerResult(name="proxy")
    return capacity(
        IngressResults(kubernetes_version="v1", controller=controller, steps=list(steps), **more),
        failed_sizes=failed_sizes,
    )


def test_sizes_follow_the_largest_passing_step_and_growth_the_last_two():
    found = capacity_of(
        step(5000), step(10_000, 20_000, 400), step(20_000, 80_000, 750, passed=False)
    )

    assert (found.largest_passing_step, found.growth.propagation_exponent) == (10_000, 2)
    assert found.growth.memory_bytes_per_route == round(350 * MIB / 10_000)
    advice = found.recommended
    assert (advice.memory_request, advice.memory_limit, advice.cpu_request) == (
        "512Mi",
        "800Mi",
        "400m",
    )
    assert (advice.liveness_tolerance_seconds, advice.extrapolated) == (40, [])


def test_a_pass_after_a_failure_does_not_count():
    found = capacity_of(step(10, passed=False), step(20))

    assert (found.largest_passing_step, found.recommended) == (None, None)


def test_what_was_not_observed_is_not_sized():
    advice = capacity_of(step(10)).recommended

    assert (advice.memory_limit, advice.cpu_request, advice.startup_probe_seconds) == (None,) * 3


@pytest.mark.parametrize(
    ("own", "sweep", "replicas", "extrapolated"),
    [
        (3, {}, 3, False),
        (1, {}, 2, True),
        (3, {1: True, 2: True, 5: False}, 2, False),
        (3, {2: False}, 3, False),
        (1, {2: False}, 1, False),
    ],
)
def test_the_fewest_replicas_above_one_that_held(own, sweep, replicas, extrapolated):
    swept = [step(10, replicas=count, passed=passed) for count, passed in sweep.items()]
    failed = {count for count, passed in sweep.items() if not passed}

    advice = capacity_of(
        step(10, replicas=own), replica_sweep=swept, failed_sizes=failed
    ).recommended

    assert (advice.replicas, "replicas" in advice.extrapolated) == (replicas, extrapolated)


@pytest.mark.parametrize(("early_ms", "delay"), [(0, None), (6000, 10)])
def test_probes_follow_the_cold_start(early_ms, delay):
    start = ColdStartResult(
        routes=10, ready_ms=2000, serving_ms=8000, unserved_while_ready_ms=early_ms
    )

    advice = capacity_of(step(10), cold_start=start).recommended

    assert (advice.startup_probe_seconds, advice.readiness_delay_seconds) == (16, delay)
