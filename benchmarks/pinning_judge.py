"""Judging 100 and 1,000 constructed nodes of 110 pods, one after another as the operator does."""

import json
import resource
import sys
import time

from seatrial.model.pinning import PinningSpec, PinningStatus
from seatrial.model.status import now
from seatrial.pinning.facts import Container, Facts, Look, Node, Pod
from seatrial.pinning.judge import judge
from seatrial.pinning.judging.outcome import judge_node
from seatrial.pinning.pod.snapshot import Assignment, Cpu, Kubelet, Snapshot, Threads, Topology

PODS, PINNED, CPUS = 110, 20, 128
GROWTH, MEGABYTES, KIBIBYTES = 1.25, 200, 256
"""The targets. The first is for the time per node, at 1,000 nodes against 100."""
POOL = f"0-1,{2 + 2 * PINNED}-{CPUS - 1}"
ALL = f"0-{CPUS - 1}"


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
    look = Look(tuple(pods), Snapshot(2, topology, kubelet, tuple(assignments), tuple(threads)))
    return Node(f"node-{number}", "v1.34.3", "containerd://2.1", looks=[look] * (1 + faulty))


def audit(count: int, *, faulty: bool) -> tuple[float, float]:
    """The CPU seconds spent in judging, and the KiB of the status with a full history."""
    spec, nodes, spent = PinningSpec.model_validate({"probes": {"enabled": False}}), [], 0.0
    for number in range(count):
        nodes.append(node := constructed(number, faulty=faulty))
        began = time.process_time()
        node.conclude(judge_node(spec, node))
        spent += time.process_time() - began
    began = time.process_time()
    judgement = judge(spec, Facts("v1.34.3", nodes))
    spent += time.process_time() - began
    assert judgement.results is not None
    tally = judgement.results.totals.workloads
    if (tally.failed if faulty else tally.passed) != count * PODS:
        raise SystemExit(f"The verdict is wrong: {judgement.summary}")
    verdict = {"phase": judgement.phase, "summary": judgement.summary}
    past = {**verdict, "figures": judgement.figures, "startedAt": now(), "finishedAt": now()}
    history = [{**past, "number": number} for number in range(50)]
    status = PinningStatus.model_validate(
        {**verdict, "results": judgement.results, "history": history}
    )
    status.set_findings(judgement.unmeasured + judgement.findings)
    return spent, len(json.dumps(status.to_json())) / 1024


def main() -> None:
    print("| Pods | 100 nodes | 1,000 nodes | Growth per node | Peak memory so far | Status |")
    print("| --- | --- | --- | --- | --- | --- |")
    missed = False
    for name, faulty in {"All right": False, "All wrong": True}.items():
        (few, _), (many, size) = audit(100, faulty=faulty), audit(1000, faulty=faulty)
        growth, peak = many / few / 10, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 976.6
        figures = f"{few:.2f} s | {many:.2f} s | {growth:.2f} | {peak:.0f} MB | {size:.0f} KiB"
        print(f"| {name} | {figures} |")
        missed |= growth > GROWTH or peak >= MEGABYTES or size >= KIBIBYTES
    print(f"| Target | | | at most {GROWTH} | under {MEGABYTES} MB | under {KIBIBYTES} KiB |")
    sys.exit(missed)


if __name__ == "__main__":
    main()
