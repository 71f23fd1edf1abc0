"""`report --baseline`, `--fail-on-regression`, the matrix and `compare`, on saved files."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from seatrial.cli.main import application
from seatrial.cli.options import UsageError
from seatrial.model.attach import AttachStatus
from seatrial.report.comparison import Entry
from seatrial.report.saved import as_json
from seatrial.report.summary import NotChecked
from seatrial.runtime import transitions
from tests.support.reports import SAVED, failed, finding, in_phase, report_of, sample, timed


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, obj, cluster=None, not_checked=()):
        entry = Entry(replace(report_of(obj), cluster=cluster))
        (tmp_path / name).write_text(as_json([entry], not_checked))
        return name

    return write


def seatrial(*arguments):
    command = ["--kubeconfig=/nonexistent", *map(str, arguments)]
    result = CliRunner().invoke(application(), command, catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())


def probe(attach_ms, count=10):
    obj = sample("alp")
    obj["status"]["results"]["phases"]["attach"] = timed(*range(attach_ms, attach_ms + count))
    return obj


def running_again(obj):
    status = AttachStatus.model_validate(obj["status"])
    transitions.begin(status, status.run.model_copy(update={"number": 2, "finished_at": None}))
    return {**obj, "status": status.to_json()}


def against(baseline, file):
    return seatrial("report", "-f", file, "--baseline", baseline, "--fail-on-regression")


def test_a_worse_figure_is_never_as_before(save):
    fast, slow = save("fast.json", probe(200)), save("slow.json", probe(3800))

    code, text = against(fast, slow)

    assert code == 1
    assert "still Passed, but Phase attach, median (204 ms to 3.80 s) is worse." in text
    assert against(slow, fast)[0] == against(fast, fast)[0] == 0


def test_a_report_that_was_never_written_does_not_drop_out_of_the_answer(save, tmp_path):
    save("prod.json", probe(200))
    (tmp_path / "staging.json").touch()

    for files in (["-f", "prod.json", "-f", "staging.json"], ["-f", "."]):
        with pytest.raises(UsageError, match=r"staging\.json is empty"):
            seatrial("report", *files)


def test_a_figure_that_rose_with_too_few_samples_to_judge_is_not_as_before(save):
    code, text = against(save("fast.json", probe(200, 3)), save("slow.json", probe(3800, 3)))

    assert code == 0
    assert "Some figures rose, but none is clearly worse." in text


def test_a_report_saved_during_a_run_is_a_baseline(save):
    during = save("during.json", running_again(probe(200)))

    code, text = against(during, save("slow.json", probe(3800)))

    assert code == 1
    assert "so its last finished run is used" in text


def test_what_has_no_verdict_cannot_be_said_not_to_have_regressed(save):
    first_run = save("first.json", in_phase(probe(200), "Running", Finished=False))
    done = save("done.json", probe(200))

    code, text = against(first_run, done)

    assert code == 2
    assert "warning: the baseline has no finished run" in text
    assert against(done, save("during.json", running_again(probe(200))))[0] == 2


def test_a_run_that_failed_before_it_had_figures_has_regressed(save):
    passed = save("passed.json", probe(200))
    broken = save("broken.json", failed(sample("alp", results=None), finding("AttachError")))

    assert against(passed, broken)[0] == 1
    assert against(broken, broken)[0] == against(broken, passed)[0] == 0


def test_a_cluster_that_the_baseline_lacks_is_not_compared(save, tmp_path):
    for folder, clusters in {"before": ["prod", "test"], "now": ["prod", "test", "edge"]}.items():
        (tmp_path / folder).mkdir()
        for cluster in clusters:
            save(f"{folder}/{cluster}.json", probe(200), cluster)

    code, text = against("before", "now")

    assert code == 2
    assert (text.count("as before"), text.count("The baseline has no run of this")) == (2, 1)
    with pytest.raises(UsageError, match=r"They have one name.* in prod, .* in test"):
        seatrial("compare", "before", "now")


def test_more_requests_lost_in_rollouts_are_not_as_before(save):
    def losing(count):
        obj = sample("ist")
        rollouts = {"requests": 500, "failed": {"Http502": count} if count else {}}
        obj["status"]["results"]["steps"][-1]["rollouts"] = rollouts
        return save(f"{count}.json", obj)

    assert "Some figures rose" in against(losing(0), losing(250))[1]


def test_compare_does_not_call_alike_what_it_could_not_judge(save):
    fast, slow = save("fast.json", probe(200, 3)), save("slow.json", probe(3800, 3))
    empty = save("empty.json", failed(sample("alp", results=None), finding("AttachError")))

    assert "Some figures differ" in seatrial("compare", slow, fast)[1]
    assert "They have no figure in common" in seatrial("compare", fast, empty)[1]
    assert "no figure clearly differs" in seatrial("compare", fast, fast)[1]


def test_the_operators_finding_fails_it_without_a_baseline(save):
    file = save("a.json", sample("alp", findings=[finding("Regressed", severity="Warning")]))

    assert seatrial("report", "-f", file, "--fail-on-regression")[0] == 1
    assert seatrial("report", "-f", file)[0] == 0


def test_saved_files_give_the_matrix_and_keep_what_was_not_checked(save):
    down = NotChecked("Every check", "It is down.", cluster="edge", is_error=True)
    files = save("a.json", probe(200), "prod", [down]), save("b.json", probe(200), "test")

    _, text = seatrial("report", "-f", files[0], "-f", files[1])

    assert "Check prod test edge" in text
    assert "INCONCLUSIVE: 2 of 3 checks passed" in text
    assert "Not checked: Every check in edge It is down." in text


def test_a_files_name_stands_in_for_a_cluster_that_it_does_not_name(save):
    _, text = seatrial("report", "-f", save("a.json", probe(1)), "-f", save("b.json", probe(1)))

    assert "Check a.json b.json" in text


def test_the_history_is_plotted(save):
    obj = sample("alp")
    (past,) = obj["status"]["history"][:1]
    times = enumerate([8000, 1000, 1000])
    history = [{**past, "number": 9 - n, "figures": {"aNewP50Ms": ms}} for n, ms in times]
    file = save("a.json", sample("alp", history=history))

    assert "a new p50 ▂▂█ 1.00 s 8.00 s" in seatrial("report", "-f", file)[1]
    assert "Run 9: 8.00 s" in seatrial("report", "-f", file, "-o", "html")[1]


def test_compare_puts_two_runs_side_by_side(save):
    files = save("a.json", running_again(probe(200)), "prod"), save("b.json", probe(3800))

    code, text = seatrial("compare", *files)
    document = json.loads(seatrial("compare", *files, "-o", "json")[1])

    assert code == 0
    assert "Phase attach, median 204 ms 3.80 s +1,760% worse" in text
    assert "+1,760%" in seatrial("compare", *files, "-o", "html")[1]
    assert document["before"]["cluster"] == "prod"
    worse = [each["name"] for each in document["figures"] if each["trend"] == "Worse"]
    assert worse == ["phases.attach.p50Ms"]


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (SAVED, SAVED, "matches 4 resources. Name one as"),
        (f"{SAVED}:three-volumes", f"{SAVED}:cpa/unpinned-runtime", "not of the same kind"),
        (f"{SAVED}:nothing", SAVED, "matches 0 resources"),
        ("missing.json", SAVED, "there is no file 'missing.json'"),
        ("-", "-", "only once"),
    ],
)
def test_compare_names_a_mistake(a, b, message):
    with pytest.raises(UsageError, match=message):
        seatrial("compare", a, b)
