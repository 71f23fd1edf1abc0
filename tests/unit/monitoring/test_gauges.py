"""From a stored status to what /metrics serves."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import aiohttp
import pytest
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from seatrial.attach import metrics as attach
from seatrial.attach.judge import headline
from seatrial.gate import metrics as gate
from seatrial.ingress import metrics as ingress
from seatrial.ingress.judge import headline as ingress_headline
from seatrial.model.attach import AttachResults, AttachStatus, Phases
from seatrial.model.gate import GateStatus
from seatrial.model.ingress import IngressStatus
from seatrial.model.ingress_results import IngressResults
from seatrial.model.pinning import PinningResults, PinningStatus
from seatrial.model.stats import TIMED_OUT, distribution
from seatrial.model.trial import RunInfo
from seatrial.model.verdict import Judgement, error, warning
from seatrial.pinning import metrics as pinning
from seatrial.pinning.judge import headline as pinning_headline
from seatrial.runtime import health, transitions
from seatrial.runtime.gauges import IDENTITY, Exporter
from tests.support.monitoring import promtool

BEGAN, BEGAN_SECONDS = "2026-01-01T00:00:00Z", 1_767_225_600
WHO = ("Kind", "shop", "one")


@contextmanager
def exported(status, sampler):
    exporter = Exporter(WHO, sampler, status)
    exporter.start()
    try:
        yield exporter
    finally:
        exporter.stop()


def served(prefix=""):
    """As `name label…`, without the prefixes."""
    found = [
        (
            each.name,
            [value for key, value in each.labels.items() if key not in IDENTITY],
            each.value,
        )
        for family in text_string_to_metric_families(generate_latest().decode())
        for each in family.samples
        if each.name.startswith(f"seatrial_{prefix}")
        and tuple(map(each.labels.get, IDENTITY)) == WHO
    ]
    named = {" ".join([n.removeprefix(f"seatrial_{prefix}"), *ls]): v for n, ls, v in found}
    assert len(named) == len(found), "a series is served twice"
    return named


def shown(status, sampler, prefix=""):
    """After a trip through the API's JSON, which is all that a new leader has."""
    with exported(status.model_validate(status.to_json()), sampler):
        return served(prefix)


def begin(status):
    transitions.begin(status, RunInfo(number=1, started_at=BEGAN, generation=1, spec_hash="same"))
    return status


def finished(status, results, figures_of, findings=(), history_limit=10):
    judgement = Judgement(results, "Done.", figures_of(results), list(findings))
    transitions.finish(begin(status), judgement, history_limit)
    return status


def probe(ready_ms=(1000, 2219.9, 6081.2), **options):
    phases = Phases(kubelet_report=distribution([0]), mount=distribution([TIMED_OUT]))
    results = AttachResults(
        kubernetes_version="v1", pod_ready=distribution(ready_ms), phases=phases
    )
    return finished(AttachStatus(), results, headline, **options)


def test_a_resource_that_the_operator_has_not_seen_has_no_series():
    assert shown(AttachStatus(), attach.samples) == shown(GateStatus(), gate.samples) == {}


@pytest.mark.parametrize("history_limit", [0, 10])
def test_a_verdict_is_shown_in_seconds_and_without_what_was_not_measured(history_limit):
    findings = [error("Slow", "a", "", ""), error("Slow", "b", "", ""), warning("Odd", "", "", "")]
    status = probe(findings=findings, history_limit=history_limit)
    ended = status.run.finished_at.timestamp()

    assert shown(status, attach.samples) == {
        "resource_phase Failed": 1,
        "resource_ready": 0,
        "resource_stalled Failed": 1,
        "resource_findings Slow Error": 2,
        "resource_findings Odd Warning": 1,
        "trial_verdict Failed": 1,
        "trial_finished_timestamp_seconds": ended,
        "trial_duration_seconds": ended - BEGAN_SECONDS,
        "attach_pod_ready_p50_seconds": 2.2199,
        "attach_pod_ready_p95_seconds": 6.0812,
        "attach_phase_p50_seconds kubeletReport": 0,
    }


def test_a_percentile_that_rests_on_a_timeout_is_absent():
    figures = shown(probe([1000, 2000, TIMED_OUT]), attach.samples, "attach_pod_ready_")

    assert figures == {"p50_seconds": 2}


def test_the_headline_outlasts_the_next_run_but_not_its_verdict():
    status = begin(probe())

    assert shown(status, attach.samples, "resource_") == {"phase Running": 1, "ready": 1}
    assert shown(status, attach.samples, "trial_verdict") == {" Passed": 1}
    assert shown(status, attach.samples, "attach_").keys() == {
        "pod_ready_p50_seconds",
        "pod_ready_p95_seconds",
    }

    transitions.finish(status, Judgement(None, "", unmeasured=[warning("Odd", "", "", "")]), 10)

    assert shown(status, attach.samples, "trial_verdict") == {" Inconclusive": 1}
    assert shown(status, attach.samples, "attach_") == {}


def test_a_failure_is_shown_while_the_next_run_waits_for_its_turn():
    status = probe(findings=[error("Slow", "a", "", "")])

    transitions.queue(status, 1, "same", "the controller")

    assert shown(status, attach.samples, "trial_verdict") == {" Failed": 1}


def test_without_a_history_a_repeat_run_has_only_the_last_verdict():
    assert shown(begin(probe(history_limit=0)), attach.samples, "trial_") == {"verdict Passed": 1}
    assert shown(begin(AttachStatus()), attach.samples, "trial_") == {}


def test_an_ingress_tests_headline_is_of_the_largest_step_that_timed_a_change():
    def step(routes, ms=(), failed=None, **fields):
        traffic = {"requests": 9, "failed": failed, "longestGapMs": 1} if failed else None
        fields |= {"propagation": distribution(ms), "traffic": traffic}
        return {"routes": routes, "passed": True, **fields}

    changes = [{"kind": kind, "errors": {"Http503": 4}} for kind in ("Create", "Update")]
    reloads = {"count": 1, "duration": distribution([750]), "source": "Logs"}
    results = IngressResults(
        kubernetes_version="v1",
        controller={"name": "proxy"},
        steps=[
            step(10, [100], {"Reset": 1}, controller={}, changes=changes),
            step(20, [200, 400], controller={"peakMemoryBytes": 4096}, reloads=reloads),
            step(30),
        ],
        replica_sweep=[step(20, [900], {"Reset": 2})],
        capacity={"largestPassingStep": 10},
    )
    status = finished(IngressStatus(), results, ingress_headline)

    assert shown(status, ingress.samples, "ingress_") == {
        "routes": 20,
        "propagation_p50_seconds": 0.3,
        "propagation_p95_seconds": 0.4,
        "reload_p95_seconds": 0.75,
        "peak_memory_bytes": 4096,
        "largest_passing_step_routes": 10,
        "failed_requests": 7,
        "step_propagation_p95_seconds 10": 0.1,
        "step_propagation_p95_seconds 20": 0.4,
        "step_peak_memory_bytes 20": 4096,
    }


@pytest.mark.parametrize(
    ("workloads", "expected"),
    [
        ({}, {}),
        ({"inconclusive": 2}, {}),
        ({"passed": 2}, {"workloads_failed": 0}),
        ({"failed": 2}, {"workloads_failed": 2}),
    ],
)
def test_an_audit_counts_failed_workloads_only_if_it_judged_any(workloads, expected):
    tallies = {"probes": {}, "workloads": workloads}
    results = PinningResults(
        totals={"nodes": {"passed": 3, "failed": 1}, **tallies},
        runtime_classes=[
            {"name": "kata", "verdict": "Failed", **tallies},
            {"verdict": "Passed", **tallies},
        ],
    )
    status = finished(PinningStatus(), results, pinning_headline)

    assert shown(status, pinning.samples, "pinning_") == {
        "nodes_passed": 3,
        "nodes_failed": 1,
        "nodes_inconclusive": 0,
        "runtime_verdict kata Failed": 1,
        "runtime_verdict (default) Passed": 1,
        **expected,
    }


def test_a_waiting_gate_shows_what_it_lacks():
    intent = {"apiVersion": "v1", "kind": "Db", "name": "db", "digest": ""}
    status = GateStatus(
        phase="WaitingForNodes",
        capacity={
            "pools": [{"name": name, "wanted": 3, "placed": 1} for name in "ab"],
            "nodes": [{"wanted": 1, "ready": 5}, {"wanted": 2, "ready": 0}],
        },
        stages=[
            {"name": "Provisioning", "startedAt": BEGAN, "finishedAt": "2026-01-01T00:01:30Z"},
            {"name": "WaitingForNodes", "startedAt": BEGAN},
        ],
        database=intent,
    )

    assert shown(status, gate.samples, "gate_") == {
        "pods_wanted": 6,
        "pods_placed": 2,
        "nodes_wanted": 3,
        "nodes_ready": 1,
        "stage_duration_seconds Provisioning": 90,
        "stage_started_timestamp_seconds WaitingForNodes": BEGAN_SECONDS,
    }
    status.database.uid = "1"
    assert shown(status, gate.samples, "gate_database_") == {"health Unknown": 1}


@pytest.mark.parametrize(
    ("phase", "under_way"), [("Failed", []), ("Expired", []), ("Deleting", [" Deleting"])]
)
def test_a_stage_that_was_given_up_is_not_under_way(phase, under_way):
    stages = [{"name": name, "startedAt": BEGAN} for name in ("WaitingForNodes", "Deleting")]
    status = GateStatus(phase=phase, stages=stages, capacity={})

    assert list(shown(status, gate.samples, "gate_stage_started_timestamp_seconds")) == under_way


def test_series_follow_the_stored_status_and_go_with_the_resource():
    status = GateStatus(phase="Pending")
    with exported(status, gate.samples) as exporter:
        status.phase = "Ready"
        assert served() == {"resource_phase Pending": 1}
        exporter.update(status)
        assert served() == {"resource_phase Ready": 1}
    assert served() == {}


def test_a_successor_of_the_same_name_replaces_a_resource_and_outlives_it():
    former = Exporter(WHO, gate.samples, GateStatus(phase="Deleting"))
    former.start()
    with exported(GateStatus(phase="Pending"), gate.samples):
        overlapping = served()
        former.stop()
        assert overlapping == served() == {"resource_phase Pending": 1}


async def test_health_is_answered_while_a_scrape_is_at_work():
    began, answered = threading.Event(), threading.Event()

    class Slow:
        def describe(self):
            return []

        def collect(self):
            began.set()
            assert answered.wait(60)
            return []

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    REGISTRY.register(slow := Slow())
    try:
        async with (
            health.serving("127.0.0.1", port, lambda: None),
            aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session,
        ):
            scrape = asyncio.ensure_future(session.get("/metrics"))
            await asyncio.to_thread(began.wait, 60)
            assert (await session.get("/healthz")).ok
            answered.set()
            assert "seatrial_leader 0.0" in await (await scrape).text()
    finally:
        REGISTRY.unregister(slow)


@pytest.mark.slow
def test_names_follow_prometheus_conventions():
    declared = [
        f"# HELP {name} {family.documentation}\n# TYPE {name} {family.type}\n"
        + (f"{name}_count 0\n" if family.type == "histogram" else f"{name} 0\n")
        for family in REGISTRY.collect()
        if (name := family.name + ("_total" if family.type == "counter" else ""))
    ]

    assert any("seatrial_gate_pods_wanted" in each for each in declared)
    promtool("check", "metrics", stdin="".join(declared))
