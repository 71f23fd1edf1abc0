"""How a set of exclusive CPUs lies on the cores and NUMA nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

from seatrial.model.cpusets import Cpus, describe_cpus, format_cpus, union
from seatrial.model.pinning import PinningSpec
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.subjects import Scene, Subject
from seatrial.pinning.pod.snapshot import Kubelet


@dataclass(frozen=True)
class Alignment:
    """What the audit and the kubelet's own settings demand."""

    whole_cores: bool
    single_numa_node: bool
    options: frozenset[str]

    @classmethod
    def of(cls, spec: PinningSpec, kubelet: Kubelet) -> "Alignment":
        """Where the settings cannot be read, those that are expected stand in."""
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
        return (mismatch is Mismatch.SPLIT_CORE and not self.whole_cores) or (
            mismatch is Mismatch.SPANS_NUMA_NODES and not self.single_numa_node
        )


def check_alignment(scene: Scene, subject: Subject, demands: Alignment) -> Iterator[Fault]:
    if not subject.own:
        return
    given = scene.given_to(subject.pod)
    # The kubelet aligns a pod's own set if it has one, and otherwise each container's by itself.
    for cpus in {given.get(None) or given.get(each.name) for each in subject.containers}:
        if cpus:
            yield from _split_cores(scene, cpus, demands)
            yield from _numa_span(scene, cpus, demands)


def _split_cores(scene: Scene, cpus: Cpus, demands: Alignment) -> Iterator[Fault]:
    on_purpose = "distribute-cpus-across-cores" in demands.options and not demands.whole_cores
    whole = union(core for core in scene.cores if not core.isdisjoint(cpus))
    if whole != cpus and not on_purpose:
        detail = f"Its cores also have {describe_cpus(whole - cpus)}, which others may use."
        yield Fault(Mismatch.SPLIT_CORE, whole, cpus, detail, frozenset())


def _numa_span(scene: Scene, cpus: Cpus, demands: Alignment) -> Iterator[Fault]:
    its = [cpu for cpu in scene.topology.cpus if cpu.id in cpus]
    nodes = sorted({cpu.numa_node for cpu in its})
    on_purpose = "distribute-cpus-across-numa" in demands.options or (
        "align-by-socket" in demands.options and len({cpu.socket for cpu in its}) == 1
    )
    if len(nodes) > 1 and (demands.single_numa_node or not on_purpose):
        shares = {node: Cpus(cpu.id for cpu in its if cpu.numa_node == node) for node in nodes}
        detail = "; ".join(f"{format_cpus(part)} on node {node}" for node, part in shares.items())
        yield Fault(Mismatch.SPANS_NUMA_NODES, cpus, cpus, detail, frozenset())
