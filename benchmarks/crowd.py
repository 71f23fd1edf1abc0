"""Memory and measurement error among 5,000 Nodes and 50,000 Pods that are none of its business."""

import random
import statistics
import time
from collections.abc import Iterator

from benchmarks.harness.cluster import await_all, create_all, delete_all, is_finished, says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import GATE_LABEL, NAMESPACE, audit, claim, gate, observer, pod
from benchmarks.harness.operators import seatrial
from benchmarks.harness.strangers import Strangers
from benchmarks.harness.table import Row, Scale, at_most, under
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial_lab.api import Api, named
from seatrial_lab.errors import LabError

NODES, PODS = 5000, 50_000
GATES, WINDOW_SECONDS = 10, 20
MOST_MB = 250
NOISE_MS = 2
"""By how much the error may differ. The truth itself comes from replies of a busier API server."""


def work_in_flight() -> list[Json]:
    """Between them they open each shared watch that grows with the cluster."""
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


def start_pod(api: Api, name: str, seconds: float) -> float:
    """Play scheduler and kubelet. Returns the truth: ms from the pod's creation to its Ready."""
    obj = api.create(pod(name, "timed", "timed", schedulerName="nobody"))
    created = time.monotonic()
    api.patch(obj, {"status": {"phase": "Running"}}, "status")  # or the lab would start it
    binding = {**named("Binding", name), "target": {"name": "node-1"}}
    api.request("POST", f"/api/v1/namespaces/{NAMESPACE}/pods/{name}/binding", json=binding)
    time.sleep(seconds)
    api.patch(obj, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status")
    return (time.monotonic() - created) * 1000


def errors_ms(api: Api, name: str) -> tuple[list[float], int]:
    """The error of each start that a probe has timed, and how many starts there were."""
    probe = api.create(observer(name, "timed", f"{WINDOW_SECONDS}s"))
    api.wait(probe, says("Observing"), 300)
    dice, truths = random.Random(1), dict[str, float]()
    end = time.monotonic() + WINDOW_SECONDS - 3  # the status may have come a second late
    while time.monotonic() < end and len(truths) < 100:  # a status lists no more
        each = f"{name}-{len(truths)}"
        truths[f"{NAMESPACE}/{each}"] = start_pod(api, each, dice.uniform(0.05, 0.25))
    status = api.wait(probe, is_finished)["status"]
    if not (timed := dig(status, "results", "iterations")):
        raise LabError(f"no start was timed: {status['summary']}")
    delete_all(api, [probe])
    return [abs(each["podReadyMs"] - truths[each["pod"]]) for each in timed], len(truths)


def run(scale: Scale) -> Iterator[Row]:
    with simulated_lab() as lab:
        api, work = lab.api(), work_in_flight()
        strangers = Strangers(lab, scale(NODES), scale(PODS))
        create_all(lab, [claim("timed"), *work])
        with seatrial(lab) as operator:
            await_all(api, work, is_under_way)
            quiet, _ = errors_ms(api, "quiet")
            strangers.create_pods()
            strangers.create_nodes()
            operator.await_rest()
            what = f"Peak memory as {strangers.nodes:,} Nodes and {strangers.pods:,} Pods arrive"
            yield under(what, operator.peak_mb(), MOST_MB, "MB")
        with seatrial(lab) as operator, strangers.churning() as rate:
            api.wait(api.create(gate("late")), is_under_way, 300)
            began, used = time.monotonic(), operator.cpu_seconds()
            busy, starts = errors_ms(api, "busy")
            share = (operator.cpu_seconds() - used) / (time.monotonic() - began)
            what = f"The same after a restart among them, at {rate():.0f} writes a second"
            yield under(what, operator.peak_mb(), MOST_MB, "MB")
            yield Row(f"CPU meanwhile, with {GATES + 1} gates waiting", f"{share:.2f} cores")
    before, after = statistics.fmean(quiet), statistics.fmean(busy)
    yield Row(
        "Mean error of a start's time in that churn",
        f"{after:.1f} ms (largest {max(busy):.1f}), from {before:.1f} ms ({max(quiet):.1f})",
        f"no growth beyond {NOISE_MS} ms of noise",
        after <= before + NOISE_MS,
    )
    what = f"Of its {starts} starts, left out as possibly skewed"
    yield at_most(what, 100 * (starts - len(busy)) / starts, 10, "%")
