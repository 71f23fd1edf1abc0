"""Idle memory, and the time to bring 1,000 resources to a first status, beside bare kopf."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from benchmarks.harness.cluster import await_all, create_all, delete_all, says
from benchmarks.harness.labs import simulated_lab
from benchmarks.harness.manifests import GATE_LABEL, audit, gate, probe, scale_test
from benchmarks.harness.operators import Operator, running, seatrial_command
from benchmarks.harness.table import Row, Scale, at_most, ratio
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial_lab.audit import AuditLog
from seatrial_lab.lab import Lab

RESOURCES = 1000
BASELINE = Path(__file__).with_name("baselines") / "first_status.py"


def resources(count: int) -> Iterator[Json]:
    """Resources that pass the usual checks, and then wait for a class or node that is missing."""
    for name in (f"burst-{number}" for number in range(count // 4)):
        yield probe(name, storageClassName="absent")
        yield scale_test(name, ingressClassName="absent", steps=[10])
        yield audit(name, nodeSelector={GATE_LABEL: "absent"})
        yield gate(name)


def has_status(resource: Json) -> bool:
    return dig(resource, "status", "phase") is not None


def idle_mb(lab: Lab, command: Sequence[str]) -> float:
    """The idle memory, after handling one resource. The first start only compiles bytecode."""
    api = lab.api()
    for _ in range(2):
        with running(lab, "idle", command) as operator:
            resource = api.wait(api.create(probe("idle", suspend=True)), has_status)
            delete_all(api, [resource])
            operator.await_rest()
            megabytes = operator.resident_mb()
    return megabytes


def is_waiting(resource: Json) -> bool:
    return bool(dig(resource, "status", "findings") or says("0 of 1")(resource))


@contextmanager
def burst(
    lab: Lab, command: Sequence[str], objects: list[Json]
) -> Iterator[tuple[Operator, float]]:
    """Once each has a status, gives the seconds since the process started.

    The resources are there beforehand, or the rate of creating them would hide the difference.
    """
    create_all(lab, objects)
    began = time.monotonic()
    with running(lab, "burst", command) as operator:
        await_all(lab.api(), objects, has_status)
        yield operator, time.monotonic() - began


def longest_lease_gap(log: AuditLog) -> float:
    writes = [
        datetime.fromisoformat(each["stageTimestamp"])
        for each in log.replies()
        if "/leases/seatrial" in each["requestURI"] and each["verb"] == "update"
    ]
    return max((later - earlier).total_seconds() for earlier, later in pairwise(writes))


def run(scale: Scale) -> Iterator[Row]:
    with simulated_lab() as lab:
        ours = seatrial_command(lab)
        # With the same account, so that the API server queues both alike.
        theirs = [sys.executable, str(BASELINE), ours[-1].removeprefix("--kubeconfig=")]
        idle = idle_mb(lab, ours)
        yield ratio("Idle memory, against bare kopf", idle, idle_mb(lab, theirs), "MB", 1.5)
        alone = idle_mb(lab, [*theirs, "--alone"])
        yield ratio("The same, against kopf with no Kubernetes client installed", idle, alone, "MB")

        objects = list(resources(scale(RESOURCES)))
        with burst(lab, theirs, objects) as (_, bare):
            pass
        delete_all(lab.api(), objects)
        log = AuditLog(lab)
        with burst(lab, ours, objects) as (operator, seconds):
            what = f"A first status for {len(objects):,} resources, against bare kopf"
            yield ratio(what, seconds, bare, "s", 2)
            began = time.monotonic() - seconds
            await_all(lab.api(), objects, is_waiting)
            yield Row("Until each also says what it waits for", f"{time.monotonic() - began:.1f} s")
            yield Row("Peak memory meanwhile", f"{operator.peak_mb():.0f} MB")
        # Half of the 10 s after which the leader gives up.
        yield at_most("Longest gap between the Lease's renewals", longest_lease_gap(log), 5, "s", 1)
