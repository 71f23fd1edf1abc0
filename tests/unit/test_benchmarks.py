"""The benchmarks' own verdicts. Nothing here is timed."""

import importlib
import subprocess
import sys
import threading

import psutil
import pytest

from benchmarks import __main__ as command
from benchmarks.gate_environments import nodes_row, time_row
from benchmarks.harness.operators import watched
from benchmarks.harness.table import Row, as_markdown, ratio, tenfold, tenfold_in_turns, under
from seatrial_lab.errors import LabError


@pytest.mark.parametrize("name", command.DEFAULT + command.OTHERS)
def test_every_benchmark_still_loads(name):
    assert callable(importlib.import_module(f"benchmarks.{name.replace('-', '_')}").run)


@pytest.mark.parametrize(
    ("row", "met"),
    [
        (ratio("", 3, 2, "s", 1.5), True),
        (ratio("", 3.01, 2, "s", 1.5), False),
        (ratio("", 30, 2, "s"), None),
        (under("", 250, 250, "MB"), False),
        (time_row("", 65, 40), True),
        (time_row("", 65.1, 40), False),
        (nodes_row("", 24, 23), True),
        (nodes_row("", 25, 23), False),
        (tenfold("", [1], 10.1), False),
        (tenfold("", [0.9, 1, 1.1], 10), True),
        (tenfold("", [1, 1, 1.1], 10.5), None),
        (tenfold("", [1, 1, 1.1], 11.5), False),
        (tenfold("", [1, 1, 1, 2], 10.5), None),
        (tenfold("", [1, 1, 1, 2], 12.4), False),
        (tenfold_in_turns("", 1, 10), True),
        (tenfold_in_turns("", 1, 10.05), None),
        (tenfold_in_turns("", 1, 10.2), False),
        (tenfold("", [float("nan")], 1), False),
    ],
)
def test_whether_a_target_is_met(row, met):
    assert row.met is met


def test_a_miss_within_the_noise_is_not_shown_as_met():
    table = as_markdown([tenfold("noisy", [2.3, 2.4, 2.6], 25), ratio("no target", 30, 2, "s")])

    assert [line.split("|")[-2].strip() for line in table.splitlines()[2:]] == ["unclear", ""]


def test_a_log_line_cannot_break_the_table():
    table = as_markdown([Row("it", "one | two\nthree", "finishes", met=False)])

    assert table.splitlines()[2:] == [r"| it | one \| two three | finishes | **no** |"]


def test_a_benchmark_that_breaks_down_keeps_its_rows_and_fails_the_run(monkeypatch, capsys):
    def breaking(_):
        yield Row("first", "1", "1", met=True)
        raise LabError("the operator ended")

    monkeypatch.setattr("benchmarks.scrape.run", breaking)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "scrape"])
    monkeypatch.setattr("os.environ", {})
    with pytest.raises(SystemExit) as ending:
        command.main()

    first, last = capsys.readouterr().out.splitlines()[2:]
    assert (ending.value.code, first) == (1, "| first | 1 | 1 | yes |")
    assert "did not finish: the operator ended" in last


def test_a_wait_ends_when_the_operator_does(tmp_path):
    (log := tmp_path / "log").write_text("Lost the Lease\n")

    with (
        subprocess.Popen([sys.executable, "-c", ""]) as process,
        pytest.raises(LabError, match=r"the operator ended\. Lost the Lease"),
        watched(psutil.Process(process.pid), log),
    ):
        threading.Event().wait()
