"""The labs that benchmarks run in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from unittest.mock import patch

import psutil

from benchmarks.harness.operators import Operator, watched
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab, Settings, Tier
from seatrial_lab.lifecycle import temporary
from seatrial_lab.processes import recall
from seatrial_lab.tiers import best_tier
from seatrial_lab.waiting import wait_for


@contextmanager
def simulated_lab() -> Iterator[Lab]:
    """A simulated lab with no operator. The benchmark starts its own, as a plain process."""
    with patch.dict(os.environ, SEATRIAL_LAB_SIMULATE="1"), temporary("bench", Settings()) as lab:
        if operator := recall(lab.pid_file("operator")):
            operator.terminate()
        wait_for("the lab's operator to stop", lambda: not recall(lab.pid_file("operator")))
        yield lab


@contextmanager
def real_lab(nodes: int = 2) -> Iterator[tuple[Lab, Operator]]:
    """A real lab and its operator. SEATRIAL_LAB names a running lab to use instead."""
    tier, reason = best_tier()
    if tier is not Tier.REAL:
        raise LabError(f"it needs a lab with real nodes, but {reason}")
    name = os.environ.get("SEATRIAL_LAB")
    with (
        nullcontext(Lab(name)) if name else temporary("bench", Settings(nodes=nodes)) as lab,
        lab.network(),
        watched(wait_for("the operator", lambda: _operator_in(lab)), lab.log("lab")) as operator,
    ):
        yield lab, operator


def _operator_in(lab: Lab) -> psutil.Process | None:
    """Find the operator among the descendants of the lab's first process."""
    inside = recall(lab.pid_file("init"))
    for process in inside.children(recursive=True) if inside else []:
        try:
            if ("seatrial", "run") in pairwise(process.cmdline()):
                return process
        except psutil.NoSuchProcess:
            continue
    return None
