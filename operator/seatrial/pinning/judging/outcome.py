"""From the looks at one node to its result and findings."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate, starmap, takewhile
from typing import Any, TypeVar

from seatrial.model.base import Model
from seatrial.model.cpusets import Cpus, format_cpus
from seatrial.model.pinning import (
    CpuGroup,
    NodeResult,
    PinningSpec,
    ProbeResult,
    Verdict,
    WorkloadResult,
)
from seatrial.model.status import Finding
from seatrial.pinning.facts import Node, NodeOutcome, Probe
from seatrial.pinning.judging.cases import Case, examine
from seatrial.pinning.judging.rulings import Ruling, rule_on_node, rule_on_probe, rule_on_workload
from seatrial.pinning.judging.subjects import Subject
from seatrial.pinning.judging.wording import count_of, some
from seatrial.pinning.pod.snapshot import Kubelet, Topology

M = TypeVar("M", bound=Model)

BYTES_OF_NODES = 56 * 1024
"""What the findings, the history and the other lists, each at its largest, leave of 256 KiB."""
_MAX_WORKLOADS = 48
_BYTES_OF_WORKLOADS = 16 * 1024  # so that the worst node always fits into the status
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=rank, default=Verdict.SKIPPED)


def rank(verdict: Verdict) -> int:
    return _RANKS[verdict]


def fitting(results: Iterable[M], room: int) -> list[M]:
    """The first ones, as far as their JSON fits into that many bytes."""
    kept = []
    for each in results:
        if (room := room - len(json.dumps(each.to_json()))) < 0:
            break
        kept.append(each)
    return kept


def judge_node(spec: PinningSpec, node: Node, among: Iterable[Node] = ()) -> NodeOutcome:
    """`among` is the whole audit, whose status may be full before it gets to this node."""
    cases = examine(spec, node)
    by_pod = {case.subject.pod.uid: case for case in cases}
    probe_uids = {probe.uid for probe in node.probes}
    own = rule_on_node(spec, node, cases)
    probes = [
        (probe, case, rule_on_probe(spec, node, probe, case))
        for probe in node.probes
        for case in [by_pod.get(probe.uid or "")]
    ]
    workloads = [
        (case.subject, rule_on_workload(spec, node, case))
        for case in cases
        if case.subject.pod.uid not in probe_uids
    ]
    singles = [own, *(ruling for _, _, ruling in probes)]
    notable = [(it, ruling) for it, ruling in workloads if ruling.codes or it.own or it.sandbox]
    notable.sort(key=lambda it: (rank(it[1].verdict), not it[0].pod.selected, not it[0].own))
    counts: Counter[tuple[str, Verdict]] = Counter()
    for it, ruling in workloads:
        # An intruder that is not selected adds to no total, but its runtime gets its verdict.
        counts[it.pod.runtime_class, ruling.verdict] += int(it.pod.selected)
    result = NodeResult(
        name=node.name,
        verdict=worst(each.verdict for each in [*singles, *(ruling for _, ruling in workloads)]),
        codes=own.codes,
        probes=[_probe_result(*each) for each in probes],
        **_setup(node),
    )
    return NodeOutcome(
        result,
        None if _is_crowded_out(node, result.verdict, among) else _whole(result, node, notable),
        [each for ruling in singles for each in ruling.findings]
        + _one_per_kind((it, each) for it, ruling in notable for each in ruling.findings),
        [each for ruling in singles for each in ruling.unmeasured]
        + _one_per_kind((it, each) for it, ruling in notable for each in ruling.unmeasured),
        counts,
        _selected_namespaces(node),
    )


def _is_crowded_out(node: Node, verdict: Verdict, among: Iterable[Node]) -> bool:
    earlier = (each.outcome for each in takewhile(lambda other: other is not node, among))
    ahead = (each for each in earlier if each and rank(each.result.verdict) <= rank(verdict))
    taken = accumulate(len(each.whole_result or "") for each in ahead)
    return any(each > BYTES_OF_NODES for each in taken)


def _whole(result: NodeResult, node: Node, notable: list[tuple[Subject, Ruling]]) -> str:
    listed = fitting(starmap(_workload_result, notable[:_MAX_WORKLOADS]), _BYTES_OF_WORKLOADS)
    whole = result.model_copy()
    whole.workloads, whole.omitted_workloads = listed, len(notable) - len(listed) or None
    if node.snapshot and node.kubelet and node.kubelet.is_static:
        whole.topology = _cpu_groups(node.snapshot.topology)
    return json.dumps(whole.to_json())


def _selected_namespaces(node: Node) -> frozenset[str] | None:
    if not node.looks:
        return None
    probes = {probe.uid for probe in node.probes}
    running = (pod for pod in node.looks[0].pods if pod.containers and pod.uid not in probes)
    return frozenset(pod.namespace for pod in running if pod.selected)


def _one_per_kind(found: Iterable[tuple[Subject, Finding]]) -> list[Finding]:
    """A fault of the runtime shows in every container, and is worth one finding per node."""
    alike = defaultdict(list)
    for subject, finding in found:
        alike[finding.code, finding.severity, finding.remedy].append((subject.name, finding))
    merged = []
    for (_, first), *rest in alike.values():
        also = f" Likewise {some([name for name, _ in rest])}." if rest else ""
        merged.append(Finding(**{**dict(first), "message": first.message + also}))
    return merged


def _placement(subject: Subject | None, ruling: Ruling) -> dict[str, Any]:
    fields: dict[str, Any] = {"verdict": ruling.verdict, "codes": ruling.codes}
    if subject:
        fields.update(
            exclusive_cpus=format_cpus(subject.own) or None,
            kubelet_cpus=format_cpus(subject.promised),
            kernel_cpus=format_cpus(subject.allowed) or None,
            threads=count_of(subject.threads) or None,
            sandbox=subject.sandbox,
            vcpus=count_of(subject.vcpus) or None,
        )
    return fields


def _probe_result(probe: Probe, case: Case | None, ruling: Ruling) -> ProbeResult:
    return ProbeResult(
        pod=probe.pod,
        runtime_class_name=probe.runtime_class or None,
        requested_cpus=probe.cpus,
        guest_cpus=probe.guest_cpus,
        **_placement(case.subject if case else None, ruling),
    )


def _workload_result(subject: Subject, ruling: Ruling) -> WorkloadResult:
    return WorkloadResult(
        namespace=subject.pod.namespace,
        pod=subject.pod.name,
        container=None if subject.whole_pod else subject.containers[0].name,
        runtime_class_name=subject.pod.runtime_class or None,
        **_placement(subject, ruling),
    )


def _setup(node: Node) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "kubelet_version": node.kubelet_version,
        "container_runtime": node.container_runtime,
    }
    if node.snapshot:
        fields["online_cpus"] = format_cpus(node.snapshot.topology.online)
    if node.kubelet:
        fields.update(_kubelet_setup(node.kubelet))
    return fields


def _kubelet_setup(kubelet: Kubelet) -> dict[str, Any]:
    fields: dict[str, Any] = {"policy": kubelet.policy, "reserved_cpus": kubelet.reserved_cpus}
    if settings := kubelet.settings:
        fields.update(options=list(settings.options), topology_policy=settings.topology_policy)
    if kubelet.is_static:
        fields["shared_pool"] = kubelet.shared_pool
    return fields


def _cpu_groups(topology: Topology) -> list[CpuGroup]:
    place_of = {cpu.id: (cpu.socket, cpu.numa_node) for cpu in topology.cpus}
    cores: dict[tuple[int, int], list[Cpus]] = defaultdict(list)
    for core in topology.cores:
        cores[place_of[min(core)]].append(core)
    return [
        CpuGroup(socket=socket, numa_node=numa_node, cores=" ".join(map(format_cpus, members)))
        for (socket, numa_node), members in sorted(cores.items())
    ]
