"""Judging 100 and 1,000 constructed nodes of 110 pods, one after another as the operator does."""

import json
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from benchmarks.harness.operators import memory_mb
from benchmarks.harness.table import Row, Scale, tenfold_in_turns, under
from seatrial.model.pinning import PinningSpec, PinningStatus
from seatrial.model.status import now
from seatrial.pinning.facts import Container, Facts, Node, Observation, Pod
from seatrial.pinning.judge import judge
from seatrial.pinning.judging.outcome import judge_node
from seatrial.pinning.pod.snapshot import Assignment, Cpu, Kubelet, Snapshot, Threads, Topology
from seatrial.runtime.gc_tuning import tune_garbage_collector
from seatrial_lab.errors import LabError

PODS, PINNED, CPUS = 110, 20, 128
NODES = 1000
POOL = f"0-1,{2 + 2 * PINNED}-{CPUS - 1}"
ALL = f"0-{CPUS - 1}"
SPEC = PinningSpec.model_validate({"probes": {"enabled": False}})


def constructed(number: int, *, faulty: bool) -> Node:
    """On a faulty node the runtime confines nothing, so each pod has findings."""
    pods, assignments, threads = [], [], []
    for index in range(PODS):
        uid, container = f"{number:018}{index:018}", f"{number:032}{index:032}"
        own = f"{2 + 2 * index}-{3 + 2 * index}" if index < PINNED else None
        running = Container("main", container, (2,) if own else ())
        pods.append(Pod(uid, f"team-{index % 7}", f"service-{number}-{index}", (running,)))
        assignments += [Assignment(uid, "main", own)] if own else []
        mask = ALL if faulty else own or POOL
        threads.append(Threads(uid, container, "java", mask, 90, mask))
        threads.append(Threads(uid, f"f{container[1:]}", "pause", ALL, 1, ALL))
    topology = Topology(tuple(Cpu(n, n // 2, n // 64, n // 64) for n in range(CPUS)))
    kubelet = Kubelet("static", POOL, "0-1", 1)
    observation = Observation(
        tuple(pods), Snapshot(2, topology, kubelet, tuple(assignments), tuple(threads))
    )
    return Node(
        f"node-{number}", "v1.34.3", "containerd://2.1", observations=[observation] * (1 + faulty)
    )


class Cost(NamedTuple):
    seconds: float
    """The CPU time spent on judging."""
    peak_mb: float
    status_kib: float
    """The size of the status with a full history."""


@dataclass
class _Audit:
    nodes: list[Node] = field(default_factory=list)
    seconds: float = 0


def few_and_tenfold(few: int, *, faulty: bool) -> tuple[float, Cost]:
    """Ten small audits take turns with the large one, node by node, as a machine's speed drifts."""
    seconds = []
    with _fresh_process() as large:
        for _ in range(10):
            with _fresh_process() as small:
                for process in [small, large] * few:
                    process.submit(_judge_next_node, faulty=faulty).result()
                seconds.append(small.submit(_finish, faulty=faulty).result().seconds)
        return statistics.fmean(seconds), large.submit(_finish, faulty=faulty).result()


def _fresh_process() -> ProcessPoolExecutor:
    """A new process, so that no other run affects its memory or its garbage collection."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@cache
def _audit_of_this_process() -> _Audit:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # virtual cores differ in speed
    tune_garbage_collector()
    return _Audit()


def _judge_next_node(*, faulty: bool) -> None:
    audit = _audit_of_this_process()
    audit.nodes.append(node := constructed(len(audit.nodes), faulty=faulty))
    began = time.process_time()
    node.finish(judge_node(SPEC, node, audit.nodes))
    audit.seconds += time.process_time() - began


def _finish(*, faulty: bool) -> Cost:
    audit = _audit_of_this_process()
    began = time.process_time()
    judgement = judge(SPEC, Facts("v1.34.3", audit.nodes))
    spent = audit.seconds + time.process_time() - began
    assert judgement.results is not None
    tally = judgement.results.totals.workloads
    if (tally.failed if faulty else tally.passed) != len(audit.nodes) * PODS:
        raise LabError(f"the verdict is wrong: {judgement.summary}")
    verdict = {"phase": judgement.phase, "summary": judgement.summary}
    past = {**verdict, "figures": judgement.figures, "startedAt": now(), "finishedAt": now()}
    history = [{**past, "number": number} for number in range(50)]
    status = PinningStatus.model_validate(
        {**verdict, "results": judgement.results, "history": history}
    )
    status.set_findings(judgement.unmeasured + judgement.findings)
    return Cost(spent, memory_mb("self", "VmHWM"), len(json.dumps(status.to_json())) / 1024)


def run(scale: Scale) -> Iterator[Row]:
    few = scale(NODES // 10)
    for pods, faulty in {"right": False, "wrong": True}.items():
        small, cost = few_and_tenfold(few, faulty=faulty)
        what = f"Judging {10 * few:,} nodes with every pod {pods}"
        yield tenfold_in_turns(f"{what}: CPU time, against {few:,}", small, cost.seconds)
        yield under(f"{what}: peak memory", cost.peak_mb, 200, "MB")
        yield under(f"{what}: the status", cost.status_kib, 256, "KiB")
