"""What 500 repeat runs leave behind in the operator: memory, tasks, watches and metric series.

Simulated nodes run no programs. So the observing probes reach a verdict, and the other trials
create their objects, run into their timeout and clean up, which is the likelier way to leak.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from benchmarks.harness.cluster import await_all, create_all, delete_all, is_finished, says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import audit, claim, gate, observer, pod, probe, scale_test
from benchmarks.harness.operators import Operator, seatrial
from benchmarks.harness.table import Row, Scale
from seatrial.kube.objects import dig, is_ready, name_of
from seatrial.model.base import RERUN_ANNOTATION, Json
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab
from seatrial_lab.waiting import wait_for

RUNS = 500
WARM_UP_ROUNDS = 12
"""The resident size climbs for about ten, while the number of live objects does not."""
NOISE_MB = 2
"""The allocator takes memory from the kernel a megabyte at a time."""

_TIMED_STARTS = "seatrial_attach_pod_ready_seconds_count"
_KEPT = {"historyLimit": 2}  # so that the history is full after the warm-up
_CUT_SHORT = {"timeout": "2s", **_KEPT}
OBSERVERS = [observer(f"observer-{n}", "passing", "3s", **_KEPT) for n in range(17)]
TRIALS = [
    *OBSERVERS,
    *(probe(f"probe-{n}", spread="0s", **_CUT_SHORT) for n in range(2)),
    *(audit(f"audit-{n}", **_CUT_SHORT) for n in range(4)),
    *(
        scale_test(name, ingressClassName=name, steps=[10], **_CUT_SHORT)
        for name in ("nginx", "traefik")
    ),
]


class Usage(NamedTuple):
    megabytes: float
    counts: dict[str, float]


def has_ended_as_meant(trial: Json) -> bool:
    """One that crashed would have made too little to leak."""
    if any(each["code"] == "InternalError" for each in dig(trial, "status", "findings") or []):
        raise LabError(f"{name_of(trial)} crashed: {trial['status']['summary']}")
    return is_finished(trial)


def one_round(lab: Lab, number: int, starts: int = 3) -> None:
    """Each trial runs once more, and a gate with a new name lives its whole life."""
    api = lab.api()
    passing = gate(f"gate-{number}", "Placeholders", {"kubernetes.io/os": "linux"})
    api.create(passing)
    for trial in TRIALS:
        api.patch(trial, {"metadata": {"annotations": {RERUN_ANNOTATION: str(number)}}})

    def is_this_run(trial: Json) -> bool:
        return bool(dig(trial, "status", "run", "trigger") == str(number))

    await_all(
        api, OBSERVERS, lambda it: is_this_run(it) and (says("Observing")(it) or is_finished(it))
    )
    pods = [
        pod(f"passing-{number}-{n}", "data", "passing", nodeName="node-1") for n in range(starts)
    ]
    for each in pods:
        api.create(each)
    await_all(api, TRIALS, lambda trial: is_this_run(trial) and has_ended_as_meant(trial))
    api.wait(passing, is_ready)
    delete_all(api, [passing, *pods])


def warm_up(lab: Lab, operator: Operator, numbers: Iterator[int]) -> None:
    """Until each observer has timed a start, and so has its histograms."""
    for number in itertools.islice(numbers, 2 * WARM_UP_ROUNDS):
        one_round(lab, number)
        timing = {it.labels["name"] for it in operator.metrics() if it.name == _TIMED_STARTS}
        if number + 1 >= WARM_UP_ROUNDS and len(timing) == len(OBSERVERS):
            return
    raise LabError("some observers never timed a start")


def usage(lab: Lab, operator: Operator, number: int) -> Usage:
    """At rest, once the shared watches have had their time to close."""
    one_round(lab, number, starts=0)  # so that the gauges of the last verdicts are alike each time
    always_open = 2  # the watches of namespaces and of the grants' cleanup roles
    with suppress(LabError):  # one that stays open is counted
        wait_for(
            "the watches to close", lambda: operator.total("seatrial_watches") <= always_open, 30
        )
    operator.await_rest()
    # The first 409 or 429, say, adds a series to a counter that is about no one resource.
    series = [each for each in operator.metrics() if "name" in each.labels]
    counts = {
        "Tasks": operator.total("seatrial_tasks"),
        "Open watches": operator.total("seatrial_watches"),
        "Metric series of resources": len(series),
    }
    return Usage(operator.resident_mb(), counts)


def run(scale: Scale) -> Iterator[Row]:
    rounds = math.ceil(scale(RUNS) / len(TRIALS))
    with simulated_lab() as lab, seatrial(lab) as operator:
        api = lab.api()
        for each in api.items("Pod"):  # a scale test needs its controller to have an address
            api.patch(each, {"status": {"podIP": "127.0.0.1"}}, "status")
        create_all(lab, [claim("data"), *TRIALS])
        warm_up(lab, operator, numbers := itertools.count())
        before = usage(lab, operator, next(numbers))
        earlier = operator.total("seatrial_runs_total")
        for number in itertools.islice(numbers, rounds - 1):
            one_round(lab, number)
        after = usage(lab, operator, next(numbers))
        runs = operator.total("seatrial_runs_total") - earlier
    yield Row(
        f"Memory after {runs:.0f} repeat runs, and {rounds} gates that came and went",
        f"{after.megabytes:.1f} MB, from {before.megabytes:.1f}",
        f"no growth beyond {NOISE_MB} MB of noise",
        after.megabytes <= before.megabytes + NOISE_MB,
    )
    for what, count in after.counts.items():
        measured = f"{count:,.0f}, from {before.counts[what]:,.0f}"
        yield Row(f"{what} after them", measured, "no growth", count <= before.counts[what])
