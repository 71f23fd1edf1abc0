"""How long `seatrial why` takes for a namespace, against kubectl fetching the same objects."""

import statistics
import sys
import time
from collections.abc import Iterator

from benchmarks.attach_memory import populate
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import NAMESPACE
from benchmarks.harness.table import Row, Scale, ratio
from seatrial_lab.lab import Lab

SIZES, RUNS = (5, 2000), 3
TARGET_RATIO = 2


def seconds(lab: Lab, *command: str) -> float:
    def once() -> float:
        began = time.monotonic()
        lab.run(*command, "--namespace", NAMESPACE)
        return time.monotonic() - began

    return statistics.median(once() for _ in range(RUNS))


def run(scale: Scale) -> Iterator[Row]:
    for size in SIZES:
        with simulated_lab() as lab:
            populate(lab, scale(size))
            why = (sys.executable, "-m", "seatrial", "why")
            whole, one = seconds(lab, *why), seconds(lab, *why, "pod/db-0")
            theirs = seconds(lab, "kubectl", "get", "pods,pvc,events,volumeattachments", "-ojson")
        # For a few pods, the time is that of starting Python.
        limit = TARGET_RATIO if size == max(SIZES) else None
        yield ratio(
            f"A namespace of {scale(size):,} pods, against kubectl", whole, theirs, "s", limit
        )
        yield Row("One of those pods", f"{one:.2f} s")
