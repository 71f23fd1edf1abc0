"""The operator's memory and measurement error among 5,000 unrelated Nodes and 50,000 Pods."""

import random
import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.harness.background_load import BackgroundLoad
from benchmarks.harness.cluster import await_all, create_all, delete_all, is_finished, says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import GATE_LABEL, NAMESPACE, audit, claim, gate, observer, pod
from benchmarks.harness.operators import seatrial
from benchmarks.harness.table import Row, Scale, at_most, under
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial_lab.api import Api, named
from seatrial_lab.errors import LabError

NODES, PODS = 5000, 50_000
GATES, WINDOW_SECONDS = 10, 20
MOST_MB = 250
NOISE_MS = 2


def work_in_flight() -> list[Json]:
    """Resources that together open every shared watch that grows with the cluster."""
    volume = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    volumes = [{"metadata": {"name": "data"}, "spec": volume}]
    return [
        *(gate(f"counting-{number}") for number in range(GATES - 1)),
        gate("reserving", "Placeholders", volumeClaimTemplates=volumes),
        audit("held-up", nodeSelector={GATE_LABEL: "absent"}),
        observer("standing", "absent", "50m"),
    ]


def is_under_way(resource: Json) -> bool:
    return any(says(words)(resource) for words in ("0 of 1", "No node has", "Observing"))


class Start(NamedTuple):
    true_ms: float
    """From the reply to the pod's creation to the reply to its turning Ready."""
    earlier_ms: float
    later_ms: float
    """How long each of those requests took. A write happens at some time within its request."""

    def error_ms(self, measured: float) -> float:
        return abs(measured - self.true_ms)

    def sure_error_ms(self, measured: float) -> float:
        late = measured - self.true_ms
        return max(late - self.earlier_ms, -late - self.later_ms, 0)


def start_pod(api: Api, name: str, seconds: float) -> Start:
    """Act as the pod's scheduler and kubelet, so that its true start time is known."""
    creating = time.monotonic()
    obj = api.create(pod(name, "timed", "timed", schedulerName="nobody"))
    created = time.monotonic()
    api.patch(obj, {"status": {"phase": "Running"}}, "status")  # or the lab would start it
    binding = {**named("Binding", name), "target": {"name": "node-1"}}
    api.request("POST", f"/api/v1/namespaces/{NAMESPACE}/pods/{name}/binding", json=binding)
    time.sleep(seconds)
    readying = time.monotonic()
    api.patch(obj, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status")
    ready = time.monotonic()
    return Start(*(1000 * it for it in (ready - created, created - creating, ready - readying)))


class Accuracy(NamedTuple):
    median_ms: float
    sure_mean_ms: float
    """The mean of the part of each error that the requests' own duration cannot explain."""
    starts: int
    left_out: int


def accuracy(api: Api, name: str) -> Accuracy:
    probe = api.create(observer(name, "timed", f"{WINDOW_SECONDS}s"))
    api.wait(probe, says("Observing"), 300)
    rng, starts = random.Random(1), dict[str, Start]()
    end = time.monotonic() + WINDOW_SECONDS - 3  # the status may have come a second late
    while time.monotonic() < end and len(starts) < 100:  # a status lists no more
        each = f"{name}-{len(starts)}"
        starts[f"{NAMESPACE}/{each}"] = start_pod(api, each, rng.uniform(0.05, 0.25))
    status = api.wait(probe, is_finished)["status"]
    if not (timed := dig(status, "results", "iterations")):
        raise LabError(f"no start was timed: {status['summary']}")
    delete_all(api, [probe])
    pairs = [(starts[each["pod"]], each["podReadyMs"]) for each in timed]
    return Accuracy(
        statistics.median(start.error_ms(measured) for start, measured in pairs),
        statistics.fmean(start.sure_error_ms(measured) for start, measured in pairs),
        len(starts),
        len(starts) - len(timed),
    )


def no_growth(what: str, before: float, after: float) -> Row:
    measured, target = (
        f"{after:.1f} ms, from {before:.1f}",
        f"no growth beyond {NOISE_MS} ms of noise",
    )
    return Row(what, measured, target, after <= before + NOISE_MS)


def run(scale: Scale) -> Iterator[Row]:
    with simulated_lab() as lab:
        api, work = lab.api(), work_in_flight()
        load = BackgroundLoad(lab, scale(NODES), scale(PODS))
        create_all(lab, [claim("timed"), *work])
        with seatrial(lab) as operator:
            await_all(api, work, is_under_way)
            quiet = accuracy(api, "quiet")
            load.create_pods()
            load.create_nodes()
            operator.await_rest()
            what = f"Peak memory as {load.nodes:,} Nodes and {load.pods:,} Pods arrive"
            yield under(what, operator.peak_mb(), MOST_MB, "MB")
        with seatrial(lab) as operator, load.churning() as rate:
            api.wait(api.create(gate("late")), is_under_way, 300)
            began, used = time.monotonic(), operator.cpu_seconds()
            busy = accuracy(api, "busy")
            share = (operator.cpu_seconds() - used) / (time.monotonic() - began)
            what = f"The same after a restart among them, at {rate():.0f} writes a second"
            yield under(what, operator.peak_mb(), MOST_MB, "MB")
            yield Row(f"CPU meanwhile, with {GATES + 1} gates waiting", f"{share:.2f} cores")
    yield no_growth("Median error of a start's time in that churn", quiet.median_ms, busy.median_ms)
    what = "Mean error beyond the truth's own uncertainty"
    yield no_growth(what, quiet.sure_mean_ms, busy.sure_mean_ms)
    what = f"Of those {busy.starts} starts, left out as possibly skewed"
    yield at_most(what, 100 * busy.left_out / busy.starts, 10, "%")
