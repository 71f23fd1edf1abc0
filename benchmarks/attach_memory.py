"""The operator's memory while a standing probe observes thousands of pods, as others come and go.

The nodes are the lab's simulated ones, since no real kubelet runs that many pods here.
"""

import itertools
from collections.abc import Iterator

from benchmarks.harness.cluster import create_all
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import NAMESPACE, claim, manifest, pod, probe
from benchmarks.harness.operators import Operator, seatrial
from benchmarks.harness.table import Row, Scale, ratio, under
from seatrial.kube.objects import dig, is_ready
from seatrial.model.base import Json
from seatrial_lab.api import Api, named
from seatrial_lab.errors import LabError
from seatrial_lab.lab import Lab

PODS = 5000
RUNS, WARM_UP_RUNS, STARTS_PER_RUN = 7, 3, 100
TARGET_MB, TARGET_GROWTH = 200, 1.05


def attachment(name: str) -> Json:
    spec = {
        "attacher": "example.com",
        "nodeName": "node-1",
        "source": {"persistentVolumeName": name},
    }
    return manifest("storage.k8s.io/v1", "VolumeAttachment", name, spec=spec)


def populate(lab: Lab, count: int) -> None:
    names = [f"db-{number}" for number in range(count)]
    create_all(lab, [*map(claim, ["passing", *names]), *map(attachment, names)])
    create_all(lab, (pod(name, name, "db", nodeName="node-1") for name in names))
    lab.api().wait(named("Pod", names[-1], NAMESPACE), is_ready, 900)


def observe(api: Api, operator: Operator) -> tuple[list[float], int]:
    """The memory in each run, and how many starts the runs saw."""
    monitor = api.create(probe("monitor", observe={"window": "5s"}, interval="1s"))
    names = (f"passing-{number}" for number in itertools.count())
    sizes: list[float] = []
    seen: set[int] = set()
    timed = 0
    while len(sizes) < RUNS:
        latest = api.wait(
            monitor,
            lambda it: (
                (dig(it, "status", "summary") or "").startswith("Observing")
                and it["status"]["run"]["number"] not in seen
            ),
            300,
        )
        seen.add(latest["status"]["run"]["number"])
        pods = [
            api.create(pod(next(names), "passing", "db", nodeName="node-1"))
            for _ in range(STARTS_PER_RUN)
        ]
        sizes.append(operator.resident_mb())
        latest = api.wait(monitor, lambda it: it["status"]["phase"] != "Running", 300)
        timed += dig(latest, "status", "results", "podReady", "count") or 0
        for each in pods:
            api.delete(each, gracePeriodSeconds=0)
    return sizes, timed


def run(scale: Scale) -> Iterator[Row]:
    with simulated_lab() as lab, seatrial(lab) as operator:
        populate(lab, scale(PODS))
        sizes, timed = observe(lab.api(), operator)
        if not timed:
            raise LabError("no start was timed")
        what = f"Peak memory, observing {scale(PODS):,} pods with a claim and an attachment each"
        yield under(what, operator.peak_mb(), TARGET_MB, "MB")
    what = f"Memory in run {RUNS}, against the first {WARM_UP_RUNS}"
    yield ratio(what, sizes[-1], max(sizes[:WARM_UP_RUNS]), "MB", TARGET_GROWTH)
