"""Builds one node's entry in a CpuPinningAudit's results, and its findings, within size limits."""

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
from seatrial.pinning.judging.assessments import (
    Assessment,
    assess_node,
    assess_probe,
    assess_workload,
)
from seatrial.pinning.judging.confirmation import FaultHistory, track_faults
from seatrial.pinning.judging.targets import Target
from seatrial.pinning.judging.wording import count_of, short_list
from seatrial.pinning.pod.snapshot import Kubelet, Topology

M = TypeVar("M", bound=Model)

MAX_NODES_BYTES = 56 * 1024
"""The room for `results.nodes`: what is left of a 256 KiB status when the findings, the history and
the other lists are at their largest."""
_MAX_WORKLOADS = 48
# This limit ensures that at least the worst node fits in the status.
_MAX_WORKLOADS_BYTES = 16 * 1024
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=rank, default=Verdict.SKIPPED)


def rank(verdict: Verdict) -> int:
    return _RANKS[verdict]


def take_fitting(results: Iterable[M], room: int) -> list[M]:
    """The leading results whose JSON fits in `room` bytes."""
    kept = []
    for each in results:
        if (room := room - len(json.dumps(each.to_json()))) < 0:
            break
        kept.append(each)
    return kept


def judge_node(spec: PinningSpec, node: Node, all_nodes: Iterable[Node] = ()) -> NodeOutcome:
    """Judge one node.

    `all_nodes` are the audit's nodes, in order. If earlier ones already fill the status, this
    node's full result is not kept.
    """
    turns = node.turns
    histories = [history for turn in turns for history in track_faults(spec, turn)]
    by_pod = {history.target.pod.uid: history for history in histories}
    probe_uids = {probe.uid for probe in node.probes}
    own = assess_node(spec, node, histories)
    probes = [
        (probe, history, assess_probe(spec, turns[probe.turn], probe, history))
        for probe in node.probes
        for history in [by_pod.get(probe.uid or "")]
    ]
    workloads = [
        (history.target, assess_workload(spec, node, history))
        for history in histories
        if history.target.pod.uid not in probe_uids
    ]
    node_and_probes = [own, *(assessment for _, _, assessment in probes)]
    notable = [
        (it, assessment)
        for it, assessment in workloads
        if assessment.codes or it.exclusive_cpus or it.sandbox
    ]
    notable.sort(
        key=lambda it: (rank(it[1].verdict), not it[0].pod.selected, not it[0].exclusive_cpus)
    )
    counts: Counter[tuple[str, Verdict]] = Counter()
    for it, assessment in workloads:
        # An unselected pod is here because it uses another's exclusive CPUs. It adds 0 to the
        # totals, but the key still gives its runtime that verdict.
        counts[it.pod.runtime_class, assessment.verdict] += int(it.pod.selected)
    result = NodeResult(
        name=node.name,
        verdict=worst(
            each.verdict
            for each in [*node_and_probes, *(assessment for _, assessment in workloads)]
        ),
        codes=own.codes,
        probes=[_probe_result(*each) for each in probes],
        **_setup(node),
    )
    return NodeOutcome(
        result,
        None
        if _status_is_full_before(node, result.verdict, all_nodes)
        else _full_result_json(result, node, notable),
        [each for assessment in node_and_probes for each in assessment.findings]
        + _merge_alike((it, each) for it, assessment in notable for each in assessment.findings),
        [each for assessment in node_and_probes for each in assessment.unmeasured]
        + _merge_alike((it, each) for it, assessment in notable for each in assessment.unmeasured),
        counts,
        _selected_namespaces(node),
    )


def _status_is_full_before(node: Node, verdict: Verdict, all_nodes: Iterable[Node]) -> bool:
    """True if the nodes that will be listed before this one already fill the status."""
    earlier = (each.outcome for each in takewhile(lambda other: other is not node, all_nodes))
    ahead = (each for each in earlier if each and rank(each.result.verdict) <= rank(verdict))
    taken = accumulate(len(each.full_result_json or "") for each in ahead)
    return any(each > MAX_NODES_BYTES for each in taken)


def _full_result_json(
    result: NodeResult, node: Node, notable: list[tuple[Target, Assessment]]
) -> str:
    listed = take_fitting(starmap(_workload_result, notable[:_MAX_WORKLOADS]), _MAX_WORKLOADS_BYTES)
    full = result.model_copy()
    full.workloads, full.omitted_workloads = listed, len(notable) - len(listed) or None
    if node.snapshot and node.kubelet and node.kubelet.is_static:
        full.topology = _cpu_groups(node.snapshot.topology)
    return json.dumps(full.to_json())


def _selected_namespaces(node: Node) -> frozenset[str] | None:
    if not node.observations:
        return None
    probes = {probe.uid for probe in node.probes}
    running = (pod for pod in node.observations[0].pods if pod.containers and pod.uid not in probes)
    return frozenset(pod.namespace for pod in running if pod.selected)


def _merge_alike(found: Iterable[tuple[Target, Finding]]) -> list[Finding]:
    """Merge findings of the same code, severity and remedy into one that names the other targets.

    A fault of the runtime shows in every container, and one finding per node is enough.
    """
    alike = defaultdict(list)
    for target, finding in found:
        alike[finding.code, finding.severity, finding.remedy].append((target.name, finding))
    merged = []
    for (_, first), *rest in alike.values():
        also = f" Likewise {short_list([name for name, _ in rest])}." if rest else ""
        merged.append(Finding(**{**dict(first), "message": first.message + also}))
    return merged


def _placement(target: Target | None, assessment: Assessment) -> dict[str, Any]:
    fields: dict[str, Any] = {"verdict": assessment.verdict, "codes": assessment.codes}
    if target:
        fields.update(
            exclusive_cpus=format_cpus(target.exclusive_cpus) or None,
            kubelet_cpus=format_cpus(target.kubelet_cpus),
            kernel_cpus=format_cpus(target.kernel_cpus) or None,
            threads=count_of(target.threads) or None,
            sandbox=target.sandbox,
            vcpus=count_of(target.vcpus) or None,
        )
    return fields


def _probe_result(
    probe: Probe, history: FaultHistory | None, assessment: Assessment
) -> ProbeResult:
    return ProbeResult(
        pod=probe.pod,
        runtime_class_name=probe.runtime_class or None,
        requested_cpus=probe.cpus,
        guest_cpus=probe.guest_cpus,
        **_placement(history.target if history else None, assessment),
    )


def _workload_result(target: Target, assessment: Assessment) -> WorkloadResult:
    return WorkloadResult(
        namespace=target.pod.namespace,
        pod=target.pod.name,
        container=None if target.whole_pod else target.containers[0].name,
        runtime_class_name=target.pod.runtime_class or None,
        **_placement(target, assessment),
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
