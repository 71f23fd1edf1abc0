"""The synced writes of spec.io, from the pod's program to the verdict and to comparisons."""

import os
import threading
import time
from collections import Counter

import pytest

from seatrial.attach.facts import Facts, Start
from seatrial.attach.judge import judge
from seatrial.attach.pod import synced_writes
from seatrial.attach.pod.records import SyncReport
from seatrial.attach.pod.synced_writes import time_writes
from seatrial.model.attach import AttachSpec
from seatrial.model.figures import figures_of
from seatrial.model.regression import find_regression, medians_in, with_run
from seatrial.model.stats import percentile


def test_a_write_is_timed_with_its_sync_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fdatasync", lambda _: time.sleep(0.002))
    monkeypatch.setattr(synced_writes, "_CPU_STATS", ())

    report = time_writes(tmp_path, 10, 4096)

    assert (sum(report.microseconds.values()), report.error) == (10, None)
    assert min(report.microseconds) >= 2000
    assert list(tmp_path.iterdir()) == []


def test_a_small_device_keeps_its_size_and_its_marker(tmp_path):
    (device := tmp_path / "device").write_bytes(b"marker".ljust(80_000, b"\0"))

    assert time_writes(device, 10, 4096).error is None
    assert (device.stat().st_size, device.read_bytes()[:6]) == (80_000, b"marker")


def test_a_write_that_the_cpu_limit_paused_is_left_out(tmp_path, monkeypatch):
    (stats := tmp_path / "cpu.stat").write_text("usage_usec 0\nnr_throttled 0\n")
    throttles = iter([0, 0, 1, 1, 1])
    monkeypatch.setattr(synced_writes, "_CPU_STATS", [stats])
    monkeypatch.setattr(
        os,
        "fdatasync",
        lambda _: stats.write_text(f"usage_usec {time.time()}\nnr_throttled {next(throttles)}\n"),
    )

    assert sum(time_writes(tmp_path, 5, 512).microseconds.values()) == 4


def test_a_write_that_hangs_or_fails_is_reported(tmp_path, monkeypatch):
    assert "No such file" in time_writes(tmp_path / "missing/device", 1, 512).error

    released = threading.Event()
    monkeypatch.setattr(os, "fdatasync", lambda _: released.wait())
    monkeypatch.setattr(synced_writes, "_HUNG_SECONDS", 0.05)
    report = time_writes(tmp_path, 1, 512)
    released.set()

    assert report == SyncReport({}, hung_seconds=0.05)


@pytest.mark.parametrize(("percent", "expected"), [(50, 1), (98, 1), (99, 5), (100, 9)])
def test_percentiles_go_by_nearest_rank(percent, expected):
    assert percentile(Counter({9: 1, 1: 98, 5: 1}), percent) == expected


def judged(reports, planned=2):
    facts = Facts("v1.34.0", "fast", planned=planned)
    for number, report in enumerate(reports, 1):
        facts.synced_writes.add(Start(number, "pod", node="node"), report)
    return judge(AttachSpec(io={"writes": 100}, thresholds={"fsyncP99": "10ms"}), facts)


def pod_with(slow):
    return SyncReport({400: 100 - slow, 25_000: slow} if slow else {400: 100})


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([pod_with(0), pod_with(2)], []),
        ([pod_with(1), pod_with(2)], ["ThresholdExceeded"]),
        ([pod_with(2)], ["ThresholdNotChecked"]),
        ([pod_with(3)], ["ThresholdExceeded"]),
        ([], ["ThresholdNotChecked"]),
        ([pod_with(0), SyncReport({400: 9}, "No space left")], ["IoNotMeasured"]),
        ([pod_with(0), SyncReport({400: 9}, hung_seconds=30)], ["VolumeUnwritable"]),
    ],
)
def test_verdicts(reports, expected):
    judgement = judged(reports)

    found = judgement.findings + judgement.unmeasured
    assert [each.code for each in found if each.subject != "thresholds.podReadyP95"] == expected


@pytest.mark.parametrize(
    ("last", "p99_ms", "codes"),
    [
        ({100_000: 200}, 100, ["ThresholdExceeded"]),
        ({250_000: 80}, 250, ["ThresholdExceeded"]),
        ({20_000_000: 1}, 20_000, ["ThresholdExceeded"]),
        ({400: 270, 25_000: 30}, 0.4, []),
        ({400: 269, 25_000: 31}, 25, ["ThresholdExceeded"]),
    ],
)
def test_a_pod_weighs_the_same_however_few_writes_it_made(last, p99_ms, codes):
    judgement = judged([*[SyncReport({400: 1000})] * 9, SyncReport(last)], planned=10)

    io = judgement.results.io
    assert (io.writes, io.p50_ms, io.p99_ms) == (9000 + sum(last.values()), 0.4, p99_ms)
    assert [each.code for each in judgement.findings] == codes


def test_the_summary_and_the_history_have_the_figures():
    judgement = judged([pod_with(1), pod_with(2)])

    assert judgement.figures == {"fsyncP50Ms": 0.4, "fsyncP99Ms": 25}
    assert judgement.summary.startswith("Failed on fsyncP99 (over 10ms).")
    assert judgement.summary.endswith("A synced write takes 0.4 ms (p99 25 ms) over 200 writes.")


@pytest.mark.parametrize(("microseconds", "regressed"), [(700, False), (2000, True)])
def test_a_slowdown_of_a_few_milliseconds_is_a_regression(microseconds, regressed):
    def medians(usual):
        reports = [SyncReport({usual + 10 * number: 100}) for number in range(5)]
        return medians_in(figures_of(judged(reports).results))

    found = find_regression(with_run(None, "hash", 1, medians(400), {}), medians(microseconds), {})

    assert (found and found.finding.subject) == ("Synced write" if regressed else None)
