"""Checks whether a container's exclusive CPUs are whole cores, and on a single NUMA node."""

from collections.abc import Iterator
from dataclasses import dataclass

from seatrial.model.cpusets import Cpus, describe_cpus, format_cpus, union
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.targets import NodeView, Target
from seatrial.pinning.pod.snapshot import Kubelet


@dataclass(frozen=True)
class AlignmentRules:
    """The alignment that spec.thresholds or the kubelet's own settings require."""

    whole_cores: bool
    single_numa_node: bool
    options: frozenset[str]

    @classmethod
    def of(cls, spec: PinningSpec, kubelet: Kubelet) -> "AlignmentRules":
        """If the kubelet's settings cannot be read, the options in spec.expect are assumed."""
        expected = (spec.expect and spec.expect.options) or {}
        settings, thresholds = kubelet.settings, spec.thresholds
        on = settings.options if settings else [k for k, v in expected.items() if v == "true"]
        topology_policy = settings.topology_policy if settings else None
        return cls(
            thresholds.whole_cores or "full-pcpus-only" in on,
            thresholds.single_numa_node or topology_policy == "single-numa-node",
            frozenset(on),
        )

    def tolerates(self, mismatch: Mismatch) -> bool:
        """True if the mismatch breaks no requirement, and so is only a warning."""
        return (mismatch is Mismatch.SPLIT_CORE and not self.whole_cores) or (
            mismatch is Mismatch.SPANS_NUMA_NODES and not self.single_numa_node
        )


def check_alignment(view: NodeView, target: Target, rules: AlignmentRules) -> Iterator[Fault]:
    if not target.exclusive_cpus:
        return
    given = view.assigned_to(target.pod)
    # If the pod has a pod-level assignment, the kubelet aligns that. Otherwise it aligns each
    # container's separately.
    for cpus in {given.get(None) or given.get(each.name) for each in target.containers}:
        if cpus:
            yield from _split_cores(view, cpus, rules)
            yield from _numa_span(view, cpus, rules)


def _split_cores(view: NodeView, cpus: Cpus, rules: AlignmentRules) -> Iterator[Fault]:
    on_purpose = "distribute-cpus-across-cores" in rules.options and not rules.whole_cores
    whole = union(core for core in view.cores if not core.isdisjoint(cpus))
    if whole != cpus and not on_purpose:
        detail = f"Its cores also have {describe_cpus(whole - cpus)}, which others may use."
        yield Fault(Mismatch.SPLIT_CORE, whole, cpus, detail, frozenset())


def _numa_span(view: NodeView, cpus: Cpus, rules: AlignmentRules) -> Iterator[Fault]:
    members = [cpu for cpu in view.topology.cpus if cpu.id in cpus]
    nodes = sorted({cpu.numa_node for cpu in members})
    on_purpose = "distribute-cpus-across-numa" in rules.options or (
        "align-by-socket" in rules.options and len({cpu.socket for cpu in members}) == 1
    )
    if len(nodes) > 1 and (rules.single_numa_node or not on_purpose):
        by_node = {node: Cpus(cpu.id for cpu in members if cpu.numa_node == node) for node in nodes}
        detail = "; ".join(f"{format_cpus(part)} on node {node}" for node, part in by_node.items())
        yield Fault(Mismatch.SPANS_NUMA_NODES, cpus, cpus, detail, frozenset())
