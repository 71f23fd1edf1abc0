"""What ten times the gates, the observed starts and the audited nodes cost.

The time is the operator's CPU time: on the clock, the lab's own controllers would set the pace.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.harness.cluster import await_all, create_all, delete_all, is_finished, says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import (
    LOCAL_CLASS,
    NAMESPACE,
    claim,
    claim_spec,
    gate,
    local_class,
    local_volume,
    observer,
    pod,
)
from benchmarks.harness.operators import Operator, seatrial
from benchmarks.harness.table import Row, Scale, ratio, tenfold_in_turns
from benchmarks.pinning_judge import few_and_tenfold
from seatrial.kube.objects import dig, is_ready
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab

GATES, STARTS, NODES = 50, 50, 100
"""The small sizes."""
MOST_TIMES_FOR_GATES = 15
"""Their work is linear, so it lies near ten times. The rest is a margin for noise."""
_STARTS_PER_SECOND = 50
_REQUESTS = "seatrial_api_requests_total"


class Cost(NamedTuple):
    seconds: float
    requests: float


Work = Callable[[Lab, Operator, str, int], Cost]


def meter(operator: Operator) -> Callable[[], Cost]:
    """Return a function that gives the cost since this call, without that of measuring it."""
    requests, seconds = operator.total(_REQUESTS), operator.cpu_seconds()
    return lambda: Cost(operator.cpu_seconds() - seconds, operator.total(_REQUESTS) - requests)


def gates_cost(lab: Lab, operator: Operator, name: str, count: int) -> Cost:
    """The cost of taking gates from creation to Ready, on one node, each with a claim."""
    node, names = {"kubernetes.io/hostname": "node-1"}, [f"{name}-{n}" for n in range(count)]
    templates = [{"metadata": {"name": "data"}, "spec": claim_spec(LOCAL_CLASS)}]
    gates = [gate(each, "Placeholders", node, volumeClaimTemplates=templates) for each in names]
    create_all(lab, volumes := [local_volume(each) for each in names])
    api, so_far = lab.api(), meter(operator)
    create_all(lab, gates)
    await_all(api, gates, is_ready)
    spent = so_far()
    delete_all(api, gates)
    delete_all(api, [named("StatefulSet", each, NAMESPACE) for each in names])
    delete_all(api, [*(claim(f"data-{each}-0") for each in names), *volumes])
    operator.await_rest()
    return spent


def starts_cost(lab: Lab, operator: Operator, name: str, count: int) -> Cost:
    """A probe's whole run. Its window grows with the work, as a longer run's would."""
    api, so_far = lab.api(), meter(operator)
    window = 2 + math.ceil(count / _STARTS_PER_SECOND)
    probe = api.wait(api.create(observer(name, name, f"{window}s")), says("Observing"))
    create_all(lab, (pod(f"{name}-{n}", "data", name, nodeName="node-2") for n in range(count)))
    status = api.wait(probe, is_finished, 600)["status"]
    timed = dig(status, "results", "podReady", "count") or 0
    if timed + (dig(status, "results", "discarded") or 0) != count:
        raise LabError(f"the probe did not see all {count} starts: {status['summary']}")
    return so_far()


def on_new_operator(lab: Lab, work: Work, name: str, count: int) -> tuple[Cost, float]:
    """Run the work on a new operator, so that earlier runs cannot slow it, and add peak memory."""
    with seatrial(lab) as operator:
        work(lab, operator, f"warm-up-{name}", 1)
        return work(lab, operator, name, count), operator.peak_mb()


def run(scale: Scale) -> Iterator[Row]:
    with simulated_lab() as lab:
        room = {"pods": "10000", "cpu": "100"}
        status = {"status": {"capacity": room, "allocatable": room}}
        lab.api().patch(named("Node", "node-1"), status, "status")
        create_all(lab, [claim("data"), local_class()])
        for what, work, size, limit in (
            ("gates to Ready", gates_cost, scale(GATES), MOST_TIMES_FOR_GATES),
            ("observed starts", starts_cost, scale(STARTS), 10),
        ):
            few, _ = on_new_operator(lab, work, "small", size)
            many, peak_mb = on_new_operator(lab, work, "large", 10 * size)
            title = f"CPU time for {10 * size:,} {what}, against {size:,}"
            yield ratio(title, many.seconds, few.seconds, "s", limit)
            title = "Load on the API server meanwhile"
            yield ratio(title, many.requests, few.requests, "requests", limit)
            yield Row("Peak memory meanwhile", f"{peak_mb:.0f} MB")
    size = scale(NODES)
    small, cost = few_and_tenfold(size, faulty=False)
    what = f"CPU time to judge {10 * size:,} audited nodes, against {size:,}"
    yield tenfold_in_turns(what, small, cost.seconds)
