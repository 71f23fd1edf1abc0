"""Regressions and thresholds.failOn, over the runs of one resource."""

import json
import random

import pytest
from pydantic import ValidationError

from seatrial.model.attach import AttachResults, AttachSpec, AttachStatus, Phases
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import ControllerResult, IngressResults, Reloads, StepResult
from seatrial.model.pinning import PinningSpec
from seatrial.model.stats import TIMED_OUT, distribution
from seatrial.model.status import now
from seatrial.model.trial import RunInfo
from seatrial.model.verdict import Judgement, error, info, warning
from seatrial.runtime import transitions
from seatrial.runtime.review import extend_baseline, review
from seatrial.runtime.schedule import spec_hash

SPEC, SAMPLES = AttachSpec(), IngressSpec().samples
STRICT = AttachSpec(thresholds={"failOn": ["Regressed", "AttachError", "PodLost"]})


def begin(status, spec=SPEC):
    number = status.run.number + 1 if status.run else 1
    run = RunInfo(number=number, started_at=now(), generation=1, spec_hash=spec_hash(spec))
    transitions.begin(status, run)


def run(status, results, spec=SPEC, **found):
    begin(status, spec)
    judgement = Judgement(results, "Measured.", **found)
    review(judgement, spec, status)
    extend_baseline(judgement, spec, status)
    transitions.finish(status, judgement, history_limit=0)
    return [each.code for each in status.findings]


def probe(attach_ms, count=10, **fields):
    attaches = [attach_ms * (1 + index / 100) for index in range(count)]
    return AttachResults(
        kubernetes_version="v1.34.0",
        pod_ready=distribution([each + 1000 for each in attaches]),
        phases=Phases(attach=distribution(attaches)),
        **fields,
    )


def after(*attaches_ms):
    status = AttachStatus()
    for each in attaches_ms:
        assert run(status, probe(each, driver_version="1.0")) == []
    return status


def test_a_slowdown_is_named_with_its_phase_and_the_version_that_changed():
    status = after(200, 200)

    assert run(status, probe(3800, driver_version="1.1")) == ["Regressed"]
    assert (status.phase, status.findings[0].severity) == ("Passed", "Warning")
    assert status.summary == (
        "Regressed: Phase attach went from 209 ms to 3.97 s"
        " (Driver's version changed from 1.0 to 1.1). Measured."
    )
    assert "the passing runs from 1 to 2" in status.findings[0].message


def test_a_slowdown_that_lasts_is_reported_until_it_is_accepted():
    status = after(200)

    assert [run(status, probe(3800)) for _ in range(20)] == [["Regressed"]] * 20
    assert run(status, probe(3800), AttachSpec(baseline_revision=1)) == []
    assert run(status, probe(3800), AttachSpec(baseline_revision=1)) == []


def test_a_drift_of_two_percent_a_run_does_not_become_the_norm():
    status = after()
    found = [run(status, probe(1000 * 1.02**number)) for number in range(60)]

    assert found[:15] == [[]] * 15
    assert found[25:] == [["Regressed"]] * 35


def test_losing_an_improvement_is_a_regression():
    assert run(after(*[3000] * 5, *[500] * 10), probe(2000)) == ["Regressed"]


@pytest.mark.parametrize(("before", "now_ms"), [(1000, 1350), (20, 100), (3000, 200)])
def test_a_small_change_or_an_improvement_is_none(before, now_ms):
    assert run(after(before), probe(now_ms)) == []


@pytest.mark.parametrize(
    ("before", "now_ms", "found"),
    [
        ((4000, 300), (15, 600), []),
        ((220, 390), (15, 600), []),
        ((220, 390), (220, 1200), ["Regressed"]),
        ((220, 390), (15, 1500), ["Regressed"]),
        ((15, 600), (400, 215), ["Regressed"]),
    ],
)
def test_time_that_a_faster_attach_leaves_to_the_kubelet_is_no_regression(before, now_ms, found):
    def with_node_status(attach_ms, node_status_ms):
        results = probe(attach_ms)
        results.phases.node_status = distribution(range(node_status_ms, node_status_ms + 10))
        return results

    run(status := after(), with_node_status(*before))

    assert run(status, with_node_status(*now_ms)) == found


def test_a_run_that_did_not_pass_is_no_baseline():
    status = after()
    run(status, probe(200), findings=[error(CommonCode.THRESHOLD_EXCEEDED, "a", "b", "c")])

    assert run(status, probe(3800)) == []


def test_a_sample_that_timed_out_stays_out_of_the_baseline():
    status, results = after(200), probe(200)
    results.phases.attach = distribution([*[200] * 30, TIMED_OUT])

    assert run(status, results) == []
    assert status.baseline.first.timings["phases.attach.p50Ms"].count == 10


def test_five_samples_with_an_outlier_are_a_baseline():
    status, first = after(), probe(200, count=5)
    first.phases.attach = distribution([200, 202, 204, 206, 9000])
    first.pod_ready = None
    run(status, first)

    assert run(status, probe(3800, count=5)) == ["Regressed"]


def test_a_new_threshold_keeps_the_baseline_but_another_workload_does_not():
    assert run(after(200), probe(3800), STRICT) == ["Regressed"]
    assert run(after(200), probe(3800), AttachSpec(volumes=30)) == []


def test_fail_on_regressed():
    status = after()

    assert (run(status, probe(200), STRICT), status.phase) == (["BaselineStarted"], "Passed")
    assert (run(status, probe(3800), STRICT), status.phase) == (["Regressed"], "Failed")
    assert status.summary.startswith("thresholds.failOn lists Regressed. Regressed: Phase attach")
    assert run(status, probe(3800, count=4), STRICT) == ["ThresholdNotChecked"]
    assert status.phase == "Inconclusive"


@pytest.mark.parametrize(
    ("found", "phase"),
    [
        ({"findings": [warning(AttachCode.ATTACH_ERROR, "a", "b", "Fix it.")]}, "Failed"),
        ({"findings": [info(AttachCode.ATTACH_ERROR, "a", "b", "Nothing to do.")]}, "Failed"),
        ({"unmeasured": [warning(CommonCode.POD_LOST, "a", "b", "Fix it.")]}, "Failed"),
        ({"findings": [warning(AttachCode.SLOW_DETACH, "a", "b", "Fix it.")]}, "Passed"),
        ({"unmeasured": [warning(CommonCode.TIMED_OUT, "a", "b", "Fix it.")]}, "Inconclusive"),
    ],
)
def test_only_a_listed_code_fails_the_run(found, phase):
    status = after(200)

    assert len(run(status, probe(200), STRICT, **found)) == 1
    assert status.phase == phase
    assert status.findings[0].remedy != "Nothing to do."


@pytest.mark.parametrize("spec", [AttachSpec, IngressSpec, PinningSpec])
def test_every_trial_refuses_a_code_that_it_cannot_give(spec):
    assert spec(thresholds={"failOn": ["TimedOut"]}).fail_on == ["TimedOut"]
    for code in ("Regresed", "MissingGrant", "StepFailed"):
        with pytest.raises(ValidationError, match="failOn"):
            spec(thresholds={"failOn": [code]})


def test_the_last_results_are_kept_until_the_next_verdict():
    status = after(200)
    results = status.results.to_json()

    for _ in range(2):  # The first of these runs is interrupted.
        begin(status)
        assert (status.results, status.last_finished.number) == (None, 1)
        assert status.last_finished.results == results
    run(status, probe(200))
    assert status.last_finished is None


def scale_test(sample, factor=1, steps=(100, 1000)):
    """Only the changes of the last step take `factor` times as long."""

    def step(routes):
        changes, reloads = ([sample() for _ in range(SAMPLES)] for _ in range(2))
        changes = [each * factor for each in changes] if routes == steps[-1] else changes
        reloaded = Reloads(count=20, source="Logs", duration=distribution(reloads))
        return StepResult(
            routes=routes, passed=True, propagation=distribution(changes), reloads=reloaded
        )

    return IngressResults(
        kubernetes_version="v1.34.0",
        controller=ControllerResult(name="nginx"),
        steps=[step(each) for each in steps],
    )


def test_the_baseline_of_the_largest_scale_test_stays_small():
    status, rng = AttachStatus(), random.Random(1)
    for _ in range(7):
        run(status, scale_test(lambda: rng.uniform(90_000, 99_000), 1, range(99_000, 99_028)))

    assert len(json.dumps(status.baseline.to_json())) < 16 * 1024


# How long one sample takes. Each is as noisy as something that real clusters show.
SOURCES = {
    "skewed": lambda rng: 2000 * rng.lognormvariate(0, 0.4),
    "waiting for a tick": lambda rng: 1000 + rng.uniform(0, 10_000),
    "backing off": lambda rng: rng.choice([1000, 4000, 8000, 8000, 16_000]) + rng.uniform(0, 99),
    "rare stalls": lambda rng: 2000 * rng.lognormvariate(0, 0.4) + 60_000 * (rng.random() < 0.02),
}


def simulated_probe(sample, factor):
    """The attach and the detach are both noisy. Only the attach takes `factor` times as long."""
    attaches, detaches = ([sample() for _ in range(SPEC.iterations)] for _ in range(2))
    attaches = [each * factor for each in attaches]
    return AttachResults(
        kubernetes_version="v1.34.0",
        pod_ready=distribution([each + 1500 for each in attaches]),
        phases=Phases(attach=distribution(attaches)),
        detach=distribution(detaches),
    )


def regressed_share(make, source, factor, resources, earlier_runs):
    """Each resource has some healthy runs, and then one that takes `factor` times as long."""
    rng, alarms = random.Random(1), 0

    def results(scale):
        load = rng.lognormvariate(0, 0.05)  # The cluster is busier in one run than in another.
        return make(lambda: source(rng) * load, scale)

    for _ in range(resources):
        status = AttachStatus()
        for _ in range(earlier_runs):
            run(status, results(1))
        alarms += run(status, results(factor)) == ["Regressed"]
    return alarms / resources


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("make", [simulated_probe, scale_test])
@pytest.mark.parametrize("earlier_runs", [1, 3, 8])
def test_the_rates_of_false_alarms_and_of_detection(make, source, earlier_runs):
    false_alarms = regressed_share(make, source, 1, 1000, earlier_runs)
    detected = regressed_share(make, source, 3, 200, earlier_runs)
    print(f"false alarms {false_alarms:.1%}, a threefold slowdown found {detected:.1%}")

    assert false_alarms < 0.01
    # Ten samples of a backoff, in one earlier run, say too little about what is normal.
    is_thin = (make, source, earlier_runs) == (simulated_probe, SOURCES["backing off"], 1)
    assert detected >= (0.7 if is_thin else 0.9)
