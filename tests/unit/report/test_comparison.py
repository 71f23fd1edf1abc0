"""What --baseline shows."""

import json

import pytest

from seatrial.model.stats import TIMED_OUT
from seatrial.report.comparison import Incomparable
from seatrial.report.junit import as_junit
from seatrial.report.page import as_html
from seatrial.report.saved import as_json
from seatrial.report.text import as_text
from tests.support.reports import entries, failed, finding, in_phase, sample, samples, timed


def changes(after, before):
    (item,) = json.loads(as_json(entries(after, baseline=[before])))["items"]
    return item["report"]["baseline"]


def lines(after, before):
    text = as_text(entries(after, baseline=[before]))
    return [" ".join(line.split()) for line in text.splitlines()]


def upgraded():
    obj = failed(sample("alp"), finding("SlowAttach", "StorageClass/lab"))
    obj["spec"]["volumes"] = 4
    results = obj["status"]["results"]
    results.update(kubernetesVersion="v1.35.0", detach=None)
    results["phases"]["nodeStatus"] = timed(*range(9000, 9010))
    results["podReady"] = timed(*[11_100] * 9, TIMED_OUT)
    return obj


def test_the_verdict_findings_figures_and_settings_that_changed():
    before = sample("alp", findings=[finding("NodeStatusTick", severity="Warning")])

    shown = lines(upgraded(), before)

    assert {
        "Since the baseline: was Passed, is now Failed.",
        "New Error SlowAttach StorageClass/lab",
        "Gone Warning NodeStatusTick Node/a",
        "Pod Ready, median 2.22 s 11.10 s (1 timed out) +400% worse",
        "Pod Ready, p95 6.08 s timed out - not judged",
        "Phase attach, median 231 ms 231 ms 0% no clear change",
        "Phase nodeStatus, median 361 ms 9.00 s +2,394% worse",
        "Detach, median 978 ms not measured - not judged",
        "Kubernetes v1.34.3 v1.35.0",
        "spec.volumes 3 4",
    } <= set(shown)
    assert not any(line.startswith(("Phase schedule", "Driver")) for line in shown)


@pytest.mark.parametrize("render", [as_junit, as_html])
def test_other_formats_show_the_same(render):
    written = render(entries(upgraded(), baseline=[sample("alp")]))

    for words in ("was Passed, is now Failed", "New", "+2,394%", "worse", "v1.34.3"):
        assert words in written


def test_json_tells_a_timeout_from_what_was_not_measured():
    found = changes(upgraded(), sample("alp"))

    figures = {each.pop("name"): each for each in found["figures"]}
    assert figures["podReady.p95Ms"] == {
        "unit": "ms",
        "before": {"value": 6081.2},
        "after": {"timedOut": True},
        "trend": "NotJudged",
    }
    assert figures["detach.p50Ms"]["after"] is None
    assert (found["verdict"], found["newFindings"][0]["code"]) == ("Passed", "SlowAttach")
    assert {"name": "spec.volumes", "before": "3", "after": "4"} in found["settings"]


@pytest.mark.parametrize("obj", samples(), ids=lambda obj: obj["kind"])
def test_a_run_does_not_differ_from_itself(obj):
    found = changes(obj, obj)

    assert found["newFindings"] == found["goneFindings"] == found["settings"] == []
    assert {each["trend"] for each in found["figures"]} <= {"NoClearChange", "NotJudged"}
    assert found["caveats"] == ["Nothing has run since the baseline was saved."]


def test_a_whole_number_is_the_same_with_a_decimal_point():
    before, after = sample("alp"), sample("alp")
    after["spec"]["volumes"] = float(before["spec"]["volumes"])

    assert changes(after, before)["settings"] == []


def test_a_finding_is_not_new_for_its_figures_or_its_pods_name():
    before, after = (
        failed(sample("alp"), finding("A", message=word), finding("PodLost", f"Pod/{word}"))
        for word in ("one", "two")
    )

    assert changes(after, before)["newFindings"] == []


def test_a_run_that_has_only_begun_has_cured_nothing():
    running = in_phase(sample("cpa", findings=[], results=None), "Running")

    found = changes(running, sample("cpa"))

    assert found["goneFindings"] == found["figures"] == found["settings"] == []
    assert "only when both runs have a verdict" in found["caveats"][0]


def test_nodes_that_were_not_checked_have_not_got_better():
    blind = in_phase(sample("cpa", findings=[]), "Inconclusive", Finished=True)
    for tally in blind["status"]["results"]["totals"].values():
        tally.update(passed=1, failed=0, inconclusive=tally["total"])

    found = changes(blind, sample("cpa"))

    assert "Better" not in [each["trend"] for each in found["figures"]]
    assert "may not have been checked" in found["caveats"][0]


def test_workloads_have_not_got_better_because_their_node_is_down():
    before, after = sample("cpa"), sample("cpa")
    before["status"]["results"]["totals"].update(
        nodes={"total": 2, "passed": 1, "failed": 1},
        workloads={"total": 9, "passed": 4, "failed": 3, "inconclusive": 2},
    )
    after["status"]["results"]["totals"].update(
        nodes={"total": 2, "passed": 1, "inconclusive": 1}, workloads={"total": 4, "passed": 4}
    )

    assert "Better" not in [each["trend"] for each in changes(after, before)["figures"]]


@pytest.mark.parametrize(
    ("phase", "routes", "trend"),
    [("Failed", 100, "Worse"), ("Failed", None, "Worse"), ("Inconclusive", 100, "NoClearChange")],
)
def test_capacity_has_fallen_only_if_a_step_has_failed(phase, routes, trend):
    obj = in_phase(sample("ist"), phase, Finished=True)
    obj["status"]["results"]["capacity"] = {"largestPassingStep": routes}

    trends = {each["name"]: each["trend"] for each in changes(obj, sample("ist"))["figures"]}

    assert trends["capacity.largestPassingStep"] == trend


def test_steps_are_compared_only_at_the_same_number_of_routes():
    shorter = sample("ist")
    del shorter["status"]["results"]["steps"][1]

    shown = lines(sample("ist"), shorter)

    assert "Change at 100 routes, median 286 ms 286 ms 0% no clear change" in shown
    assert "Change at 1,000 routes, median not measured 514 ms - not judged" in shown


def swept(slowdown, serving_ms):
    obj = sample("ist")
    results = obj["status"]["results"]

    def step(replicas, factor):
        changes = timed(*(factor * each for each in range(500, 510)))
        return {**results["steps"][-1], "replicaCount": replicas, "propagation": changes}

    results["replicaSweep"] = [step(1, 1), step(3, slowdown)]
    results["coldStart"] = {"routes": 1000, "readyMs": 2000, "servingMs": serving_ms}
    return obj


def test_the_sweep_is_compared_size_by_size_and_the_cold_start_is_shown():
    shown = lines(swept(4, None), swept(1, 3000))

    assert {
        "Change at 1,000 routes on 3 replicas, median 504 ms 2.02 s +300% worse",
        "Cold start at 1,000 routes, Ready 2.00 s 2.00 s 0% not judged",
        "Cold start at 1,000 routes, serving 3.00 s timed out - not judged",
    } <= set(shown)
    assert not any("on 1 replica" in line for line in shown)


def probes(*places):
    made = [sample("alp") for _ in places]
    for obj, place in zip(made, places, strict=True):
        obj["metadata"]["namespace"], obj["metadata"]["name"] = place.split("/")
    return made


@pytest.mark.parametrize(
    ("now", "baseline", "expected"),
    [
        (["a/x", "b/x"], ["b/x", "a/x"], ["a/x", "b/x"]),
        (["pr-2/x", "pr-2/y"], ["pr-1/y", "pr-1/x"], ["pr-1/x", "pr-1/y"]),
        (["a/new"], ["a/old"], ["a/old"]),
        (["a/x", "a/added"], ["a/x"], ["a/x", None]),
        (["a/x", "a/added"], ["a/x", "a/removed"], ["a/x", None]),
    ],
)
def test_which_run_is_the_baseline_of_which(now, baseline, expected):
    found = [each.comparison for each in entries(*probes(*now), baseline=probes(*baseline))]

    assert [it and f"{it.before.namespace}/{it.before.name}" for it in found] == expected


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        (probes("a/x", "a/x"), "2 runs of AttachLatencyProbe/x"),
        (probes("a/y", "a/z"), "no run of these resources, only AttachLatencyProbe/y, Att"),
        ([sample("gdc")], "only GatedDatabaseCluster/orders"),
    ],
)
def test_a_baseline_that_leaves_doubt_is_refused(baseline, message):
    with pytest.raises(Incomparable, match=message):
        entries(*probes("a/x"), baseline=baseline)
