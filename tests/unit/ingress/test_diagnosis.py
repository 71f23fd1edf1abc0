"""From recorded facts to the cause that a finding names."""

import re
from dataclasses import replace

import pytest

from seatrial.ingress.facts import RESTARTED, GuardViolation, Reloads
from seatrial.ingress.judge import judge
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.measuring.workers import inspect_line
from seatrial.ingress.pod.config import METRICS
from seatrial.ingress.pod.records import (
    ColdStart,
    Ended,
    Quiet,
    Reading,
    Sample,
    StopReason,
    TrafficCounts,
    WriteFailed,
)
from seatrial.ingress.timeline import Reload
from seatrial.model.ingress import IngressSpec
from tests.support.ingress import TRAEFIK, facts_of
from tests.unit.ingress.test_judge import add_step, clean_run, outcome, spec

CANARY, UNREACHABLE = StopReason.CANARY_NOT_SERVED, StopReason.CONTROLLER_UNREACHABLE
# The three clocks are far apart, as they are on different nodes.
PROBER, LOGS = 5_000, {"a": 1_700_000_000, "b": 1_700_000_321}


def timed_run(quiet=(), reloads=(), samples=None, facts=None):
    """The times are in seconds on the operator's clock, except those of `samples`."""
    facts = facts or clean_run()
    timeline = facts.current.timeline
    for began, ended in [(-2, -1), *quiet]:
        timeline.add_quiet(Quiet(PROBER + began, PROBER + ended), ended + 0.004)
    for name, began, ended in reloads:
        # The first line arrives late, which must not shift the times.
        timeline.note_log_line(name, LOGS[name] + began, began + 3)
        timeline.note_log_line(name, LOGS[name] + ended, ended + 0.004)
        timeline.add_reload(name, Reload(LOGS[name] + began, LOGS[name] + ended))
    if samples:
        facts.current.samples = [replace(each, sent=PROBER + each.sent) for each in samples]
    return facts


def finding(judgement, code):
    """Return the one finding with that code, after checking that its remedy can be followed."""
    (found,) = (it for it in judgement.findings + judgement.unmeasured if it.code == code)
    assert "results." not in found.remedy
    for path in re.findall(r"spec\.([\w.]*\w)", found.remedy):
        schema = IngressSpec.model_json_schema()
        assert all(f"'{name}':" in str(schema) for name in path.split("."))
    return found


@pytest.mark.parametrize(
    ("admission_ms", "reload", "leading", "remedy"),
    [
        (4000, (4.2, 4.6), "4.00 s in admission", "validatingwebhookconfigurations"),
        (100, (3.3, 4.6), "3.20 s before the reload began", "sync rate"),
        (100, (0.3, 4.6), "4.30 s in the reload", "more CPU"),
        (100, (0.3, 1.3), "3.50 s after the logged reload", "starts workers"),
        (100, (-9, -8), "4.70 s in the controller", "batches changes"),
    ],
)
def test_a_slow_change_says_where_its_time_went(admission_ms, reload, leading, remedy):
    facts = timed_run(reloads=[("b", *reload)], samples=[Sample(admission_ms, [4700, 4800])] * 2)

    judgement = judge(spec(propagationP95="1s"), facts)

    found = finding(judgement, "ThresholdExceeded")
    assert f"took 4.80 s on average: {leading}" in found.message
    assert remedy in found.remedy
    spent = judgement.results.steps[1].time_spent
    assert spent.admission_ms + spent.controller_ms == 4800


def test_one_slow_replica_is_named():
    facts = timed_run(samples=[Sample(5, [300, 4300])] * 2, facts=clean_run(TRAEFIK))

    found = finding(judge(spec(propagationP95="1s"), facts), "ThresholdExceeded")

    assert "b was always last, 4.00 s behind" in found.message
    assert "log of b" in found.remedy


@pytest.mark.parametrize(
    ("reloads", "severity", "words"),
    [
        ([("a", 12.5, 13), ("b", 12.5, 13)], None, ""),
        ([("a", 11.9, 13), ("a", 0.1, 1)], None, ""),
        ([("a", 3, 4)], "Info", "a reloaded 1 time in"),
        ([("a", 3, 4), ("a", 8, 9)], "Warning", "other replicas did not"),
        ([(it, at, at + 1) for it in "ab" for at in (3, 8)], "Warning", "at the same moments"),
    ],
)
def test_reloads_while_the_test_changes_nothing_are_reported(reloads, severity, words):
    judgement = judge(spec(), timed_run([(0, 12)], reloads))

    assert outcome(judgement) == ("Passed", ["OtherReloads"] if severity else [])
    assert all(it.severity == severity and words in it.message for it in judgement.findings)


@pytest.mark.parametrize(
    ("failures", "evidence", "remedy"),
    [
        ([("a", 20.5), ("a", 22)], "2 came during or just after a reload", "Reloads are suspected"),
        ([("a", 5), ("b", 5.2)], "2 came at the same moment", "that the replicas share"),
        ([("b", 5), ("b", 21)], "1 came while the test changed nothing", "do not explain"),
    ],
)
def test_failed_requests_are_related_to_reloads_and_to_each_other(failures, evidence, remedy):
    facts = timed_run([(0, 12)], [("a", 20, 21)])
    failed_at = [(name, PROBER + at) for name, at in failures]
    facts.current.traffic.add(
        TrafficCounts(2, by_cause={"Reset": 2}, by_replica={"a": 2}, failed_at=failed_at)
    )

    found = finding(judge(spec(), facts), "ThresholdExceeded")

    assert (evidence in found.message, remedy in found.remedy) == (True, True)


@pytest.mark.parametrize("stop", [CANARY, StopReason.NEVER_SERVED])
def test_failing_reloads_get_one_diagnosis_whenever_they_began(stop):
    facts = facts_of()
    if stop != CANARY:
        add_step(facts, 10).finished = False
    facts.current_reloads["b"] = Reloads(0, 3)
    facts.failing_reloads, facts.reload_errors = {"b"}, {"b": "[emerg] too long"}
    facts.ended = Ended(stop, "Not served.", {"b": "Http404"})

    judgement = judge(spec(), facts)

    assert judgement.phase == "Failed"
    assert [each.code for each in judgement.findings] == ["ReloadFailed", "NeverServed"]
    assert "[emerg] too long" in judgement.summary


@pytest.mark.parametrize("stop", [CANARY, StopReason.NEVER_SERVED])
def test_reloads_that_wait_for_other_clients_get_one_diagnosis_whenever_they_began(stop):
    facts = facts_of()
    inspect_line(facts, "b", b"worker reload already in progress, requeuing reload")
    facts.ended = Ended(stop, "Not served.", {"b": "Http404"})

    judgement = judge(spec(), facts)

    assert (judgement.phase, "enable-serial-reloads" in judgement.summary) == ("Failed", True)
    assert "worker-shutdown-timeout" in finding(judgement, "NeverServed").remedy


@pytest.mark.parametrize(("good", "code"), [(0, "ReloadFailed"), (1, "CanaryNotServed")])
def test_metrics_also_show_reloads_that_fail_before_the_first_step(good, code):
    facts = facts_of("nginx.org/ingress-controller")
    for at, (reloads, failed) in enumerate([(7, 40), (7, 41), (7 + good, 41)]):
        reading = Reading("b", METRICS, at, {"reloads": reloads, "failed": failed})
        add_record(facts, facts.controller, reading)
    facts.ended = Ended(CANARY, "Not served.", {"b": "Http404"})

    assert outcome(judge(spec(), facts))[1].count(code) == 1
    assert judge(spec(), facts).phase == ("Inconclusive" if good else "Failed")


@pytest.mark.parametrize(
    ("deployment_of_a", "code"), [("edge", "NeverServed"), ("other", "CanaryNotServed")]
)
def test_a_replica_that_was_stuck_before_the_run_is_known_by_its_siblings(deployment_of_a, code):
    facts = facts_of()
    a, b = facts.controller.pods
    facts.controller.pods[:] = replace(a, deployment=deployment_of_a), replace(b, deployment="edge")
    facts.ended = Ended(CANARY, "Not served.", {"b": "Http404"})

    assert finding(judge(spec(), facts), code).message.startswith("Not served.")


@pytest.mark.parametrize(
    ("stop", "answers", "remedy"),
    [
        (CANARY, {"a": "Http308"}, "spec.routes.tls"),
        (CANARY, {"a": "Http404"}, "from this namespace"),
        (CANARY, {"a": "Http403"}, "denies"),
        (CANARY, {"a": "Http504"}, "reach the test's backend"),
        (CANARY, {"a": "Reset"}, "PROXY protocol"),
        (UNREACHABLE, {"a": "Timeout"}, "EKS"),
        (UNREACHABLE, {"a": "Unresolved"}, "NAME.NAMESPACE.svc"),
        (UNREACHABLE, {"a": "Refused", "b": "Refused"}, "spec.controller.port"),
        (UNREACHABLE, {"a": "Refused"}, "Other replicas take connections"),
    ],
)
def test_the_remedy_follows_the_answer(stop, answers, remedy):
    facts = facts_of()
    facts.ended = Ended(stop, "Why.", answers)

    judgement = judge(spec(), facts)

    assert judgement.phase == "Inconclusive"
    assert remedy in finding(judgement, stop).remedy


@pytest.mark.parametrize(
    ("limit", "seen", "remedy"),
    [
        (2**30, {"short_of_memory": True}, "Raise the controller's memory limit"),
        (None, {"short_of_memory": True}, "It has no memory limit"),
        (None, {"by_liveness_probe": True}, "liveness probe's timeoutSeconds"),
        (None, {}, "--previous"),
    ],
)
def test_the_remedy_for_a_restart_names_only_settings_that_the_pod_has(limit, seen, remedy):
    facts = facts_of(memory_limit=limit)
    facts.record_violation(GuardViolation(RESTARTED, "a", "went down", "uid-a", **seen))

    assert remedy in finding(judge(spec(), facts), RESTARTED).remedy


def test_the_readiness_delay_is_given_although_no_step_passed():
    facts = clean_run()
    facts.cold_start = ColdStart("c", 1000, 3000, 1900)

    judgement = judge(spec(propagationP95="1ms"), facts)

    assert judgement.results.capacity.recommended is None
    assert "3.00 s" in finding(judgement, "ReadyBeforeServing").remedy


@pytest.mark.parametrize(
    ("drain", "watched_ms", "remedy"),
    [(None, 9e6, "drainTime"), (0, 5000, None), (240, 240_300, "watchFor"), (240, 241_000, None)],
)
def test_dropped_connections_are_checked_only_past_a_known_drain_time(drain, watched_ms, remedy):
    facts = clean_run()
    facts.profile = replace(facts.profile, drain_seconds=drain)
    facts.current.traffic.held_after_change_ms = watched_ms

    judgement = judge(spec(droppedConnections=0), facts)

    assert judgement.phase == ("Inconclusive" if remedy else "Passed")
    assert not remedy or remedy in finding(judgement, "ThresholdNotChecked").remedy


@pytest.mark.parametrize(("excused", "phase"), [(10, "Passed"), (50, "Inconclusive")])
def test_a_stall_of_the_backend_never_fails_the_controller(excused, phase):
    facts = clean_run()
    facts.backend_stalls_ms, facts.current.traffic.excused = [7000], excused

    found, codes = outcome(judge(spec(), facts))

    assert (found, set(codes)) == (phase, {"BackendStalled"})


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("context deadline exceeded", "more CPU"),
        ("net/http: TLS handshake timeout", "more CPU"),
        ("tls: failed to verify certificate: x509", "its certificate"),
        ('no endpoints available for service "admission"', "its Service"),
    ],
)
def test_only_a_webhook_that_times_out_is_told_to_get_more_cpu(error, remedy):
    facts = facts_of()
    facts.record_failed_write(WriteFailed(f'Post "https://a.b.svc:443/?timeout=10s": {error}'))

    assert remedy in finding(judge(spec(), facts), "ThresholdExceeded").remedy
