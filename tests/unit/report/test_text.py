"""What a report says of each kind, read from its text."""

import pytest
from rich.console import Console

from seatrial.model.attach import AttachStatus
from seatrial.model.verdict import error
from seatrial.report.text import as_text, render
from tests.support.reports import entries, failed, finding, in_phase, report_of, sample, timed


def lines(obj):
    return {" ".join(line.split()) for line in as_text(entries(obj)).splitlines()}


def test_other_programs_words_are_shown_and_not_obeyed():
    status = AttachStatus(phase="Failed", summary="[/bold] :ship:")
    status.set_findings([error("AttachError", "[red]driver", "\x1b[2Jgone", "[link=x]Look.")])
    console = Console(width=100)

    with console.capture() as captured:
        console.print(render("AttachLatencyProbe", "probe", status))

    for literal in ("[/bold] :ship:", "[red]driver", "?[2Jgone", "Remedy: [link=x]Look."):
        assert literal in captured.get()


def test_a_test_counts_the_failures_that_its_threshold_does_and_names_their_causes():
    obj = sample("ist")
    first, second = obj["status"]["results"]["steps"]
    first["traffic"]["failed"] = {"Reset": 1}
    second["traffic"].update(failed={"Reset": 2}, droppedConnections={"WebSocket": 10})
    second["changes"] = [{"kind": it, "errors": {"Http503": 4}} for it in ("Create", "Update")]
    second["passed"] = False

    figures = {each.label: each.value for each in report_of(obj).view.figures}

    assert (figures["Failed requests"], figures["Dropped connections"]) == (7, 10)
    assert {
        "It failed or did not finish at 1,000 routes.",
        "Failed requests of the steady traffic: 3 Reset.",
        "Failed requests to routes being updated: 4 Http503.",
        "Dropped connections: 10 WebSocket.",
    } <= lines(obj)


@pytest.mark.parametrize(
    ("held_ms", "dropped", "words"),
    [(None, None, "No WebSocket was held"), (5000, 0, "No held connection was cut within 5.00 s")],
)
def test_no_connection_was_dropped_only_if_one_was_held(held_ms, dropped, words):
    obj = sample("ist")
    obj["status"]["results"]["heldAfterChangeMs"] = held_ms

    figures = {each.label: each.value for each in report_of(obj).view.figures}

    assert figures.get("Dropped connections") == dropped
    assert any(line.startswith(words) for line in lines(obj))


def test_a_cold_start_that_never_served():
    obj = sample("ist")
    obj["status"]["results"]["coldStart"] = {"routes": 1000, "readyMs": 2500}

    assert "Cold start at 1,000 routes: Ready after 2.50 s, never serving them all." in lines(obj)


def test_a_probe_that_timed_no_start_shows_what_else_it_saw():
    results = {"kubernetesVersion": "v1", "detach": timed(900), "discarded": 2, "abandoned": 1}

    assert {
        "detach 1 900 ms 900 ms 900 ms 900 ms",
        "2 observed starts left out, because the timing was unreliable.",
        "1 observed pod ended before being Ready.",
    } <= lines(sample("alp", results=results))


def test_a_gate_says_what_capacity_it_lacks():
    pool = {"name": "data", "wanted": 3, "placed": 1, "reason": "Full.", "autoscaler": "At max."}
    capacity = {"pools": [pool], "nodes": [{"wanted": 3, "ready": 2}], "obstacle": "A quota."}

    assert {
        "Pool data 1 of 3 pods Full. At max.",
        "capacity.nodes[0] 2 of 3 nodes -",
        "A quota.",
    } <= lines(sample("gdc", capacity=capacity))


def test_a_gate_says_what_is_wrong_with_its_database():
    obj = sample("gdc")
    obj["status"]["database"].update(health="Failed", message="0 of 1 pod ready")

    assert "The health of StatefulSet/orders is Failed: 0 of 1 pod ready." in lines(obj)


def test_a_stage_has_failed_with_its_step():
    obj = failed(sample("gdc"))
    obj["status"]["stages"][-1]["finishedAt"] = None
    obj["status"]["steps"][-1].update(state="Failed", finishedAt=None, failure=finding("A"))

    assert {"Bootstrapping Failed -", "app-user Failed -"} <= lines(obj)


def test_expiry_is_no_success():
    obj = sample("gdc")
    obj["status"]["stages"].append({**obj["status"]["stages"][0], "name": "Expired"})

    assert lines(obj) == lines(sample("gdc"))


@pytest.mark.parametrize("phase", ["Pending", "Running"])
def test_a_trial_with_no_verdict_yet_tells_the_last_one_as_the_last(phase):
    obj = in_phase(sample("cpa", summary="Not yet.", findings=[], results=None), phase)
    if phase == "Running":
        obj["status"]["run"].update(number=2, finishedAt=None)

    shown = lines(obj)

    assert any(it.startswith("Run 1 ended Failed at 2026-12-25 18:51:25 UTC. 1 of") for it in shown)
    assert not any("finished" in line for line in shown)


def test_a_step_before_the_deletion_is_told_from_a_teardown_step_of_its_name():
    obj = failed(sample("gdc"))
    status = obj["status"]
    done = {**status["steps"][-1], "name": "backup", "finishedAt": status["steps"][-1]["startedAt"]}
    status["stages"].append({"name": "Deleting", "startedAt": done["startedAt"]})
    broken = {"state": "Failed", "finishedAt": None, "failure": finding("A")}
    status["steps"] += [{**done, "stage": "beforeDelete"}, {**done, "stage": "teardown", **broken}]

    shown = lines(obj)

    assert {"Deleting Failed -", "backup Failed -"} <= shown
    assert any(each.startswith("backup (beforeDelete) Succeeded") for each in shown)
