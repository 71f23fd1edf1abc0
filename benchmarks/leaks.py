"""What 500 repeat runs leave behind in the operator: memory, tasks, watches and metric series.

Simulated nodes run no programs. So the observing probes reach a verdict, and the other trials
create their objects, run into their timeout and clean up, which is the likelier way to leak.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from benchmarks.harness.cluster import await_all, create_all, delete_all, is_finished
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import audit, claim, gate, observer, pod, probe, scale_test
from benchmarks.harness.operators import Operator, seatrial
from benchmarks.harness.table import Row, Scale
from seatrial.kube.objects import dig, is_ready
from seatrial.model.base import RERUN_ANNOTATION, Json
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab
from seatrial_lab.waiting import wait_for

RUNS, WARM_UP_ROUNDS = 500, 4
NOISE_MB = 2
"""The allocator takes memory from the kernel a megabyte at a time."""

_KEPT = {"historyLimit": 2}  # so that the history is full after the warm-up
_CUT_SHORT = {"timeout": "2s", **_KEPT}
OBSERVERS = [observer(f"observer-{n}", "passing", "2s", **_KEPT) for n in range(17)]
TRIALS = [
    *OBSERVERS,
    *(probe(f"probe-{n}", spread="0s", **_CUT_SHORT) for n in range(2)),
    *(audit(f"audit-{n}", **_CUT_SHORT) for n in range(4)),
    *(
        scale_test(name, ingressClassName=name, steps=[10], **_CUT_SHORT)
        for name in ("nginx", "traefik")
    ),
]


class Holdings(NamedTuple):
    megabytes: float
    counts: dict[str, float]


def one_round(lab: Lab, number: int) -> None:
    """Each trial runs once more, and a gate with a new name lives its whole life."""
    api = lab.api()
    passing = gate(f"gate-{number}", "Placeholders", {"kubernetes.io/os": "linux"})
    api.create(passing)
    for trial in TRIALS:
        api.patch(trial, {"metadata": {"annotations": {RERUN_ANNOTATION: str(number)}}})

    def is_this_run(trial: Json) -> bool:
        return bool(dig(trial, "status", "run", "trigger") == str(number))

    api.wait(OBSERVERS[-1], is_this_run)
    pods = [pod(f"passing-{number}-{n}", "data", "passing", nodeName="node-1") for n in range(3)]
    for each in pods:
        api.create(each)
    await_all(api, TRIALS, lambda trial: is_this_run(trial) and is_finished(trial))
    api.wait(passing, is_ready)
    delete_all(api, [passing, *pods])


def holdings(operator: Operator) -> Holdings:
    """At rest, once the shared watches have had their time to close."""
    with suppress(LabError):  # one that stays open is counted
        wait_for("the watches to close", lambda: not operator.total("seatrial_watches"), 30)
    operator.await_rest()
    # The first 409 or 429, say, adds a series to a counter that is about no one resource.
    series = [each for each in operator.metrics() if "name" in each.labels]
    counts = {
        "Tasks": operator.total("seatrial_tasks"),
        "Open watches": operator.total("seatrial_watches"),
        "Metric series of resources": len(series),
    }
    return Holdings(operator.resident_mb(), counts)


def run(scale: Scale) -> Iterator[Row]:
    rounds = math.ceil(scale(RUNS) / len(TRIALS))
    with simulated_lab() as lab, seatrial(lab) as operator:
        api = lab.api()
        for each in api.items("Pod"):  # a scale test needs its controller to have an address
            api.patch(each, {"status": {"podIP": "127.0.0.1"}}, "status")
        create_all(lab, [claim("data"), *TRIALS])
        for number in range(WARM_UP_ROUNDS):
            one_round(lab, number)
        before, earlier = holdings(operator), operator.total("seatrial_runs_total")
        for number in range(rounds):
            one_round(lab, WARM_UP_ROUNDS + number)
        after, runs = holdings(operator), operator.total("seatrial_runs_total") - earlier
    yield Row(
        f"Memory after {runs:.0f} repeat runs, and {rounds} gates that came and went",
        f"{after.megabytes:.1f} MB, from {before.megabytes:.1f}",
        f"no growth beyond {NOISE_MB} MB of noise",
        after.megabytes <= before.megabytes + NOISE_MB,
    )
    for what, count in after.counts.items():
        measured = f"{count:,.0f}, from {before.counts[what]:,.0f}"
        yield Row(f"{what} after them", measured, "no growth", count <= before.counts[what])
