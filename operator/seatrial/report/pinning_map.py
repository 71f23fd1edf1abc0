"""Builds the map of a node's CPUs: to whom each is assigned, and who else can run on it."""

from collections import defaultdict

from seatrial.model.cpusets import Cpus, format_cpus, parse_cpus
from seatrial.model.pinning import NodeResult, Placement, ProbeResult, WorkloadResult
from seatrial.model.verdict import counted
from seatrial.report.view import Cpu, CpuMap, Highlighted, Table, Tone, verdict_word

DEFAULT_RUNTIME = "(default)"
_MAX_STRAYS = 3
_RESERVED, _SHARED = "reserved", "shared pool"
_POD_COLOURS = 6


def label(each: Placement) -> str:
    if isinstance(each, WorkloadResult):
        return "/".join(filter(None, [each.namespace, each.pod, each.container]))
    cpus = each.requested_cpus if isinstance(each, ProbeResult) else None
    return f"probe of {counted(cpus, 'CPU')}" if cpus else "shared probe"


def cpu_map(node: NodeResult) -> CpuMap:
    """In the table, the CPUs of a NUMA node that are used alike share a row."""
    cores = [[parse_cpus(core) for core in group.cores.split()] for group in node.topology]
    in_order = sorted((core for group in cores for core in group), key=min)
    core_of = {cpu: number for number, core in enumerate(in_order) for cpu in core}
    holders, strays = _users_by_cpu(node)
    colours = _colours(holders)
    drawn, rows, row_colours = {}, list[list[object]](), []
    for group, its_cores in zip(node.topology, cores, strict=True):
        drawn[f"Socket {group.socket}, NUMA node {group.numa_node}"] = [
            [Cpu(cpu, colours[cpu], bool(strays[cpu])) for cpu in sorted(core)]
            for core in its_cores
        ]
        alike: dict[tuple[str, str], set[int]] = defaultdict(set)
        for cpu in (cpu for core in its_cores for cpu in sorted(core)):
            more = len(strays[cpu][_MAX_STRAYS:])
            named = ", ".join(strays[cpu][:_MAX_STRAYS] + [f"{more} more"] * bool(more))
            alike[", ".join(holders[cpu]) or "a pod not listed here", named].add(cpu)
        for (holder, others), cpus in alike.items():
            numbers = format_cpus(Cpus(core_of[cpu] for cpu in cpus))
            where = [group.socket, group.numa_node, numbers, format_cpus(Cpus(cpus))]
            rows.append([*where, holder, Highlighted(others, Tone.BAD) if others else None])
            row_colours.append(colours[min(cpus)])
    table = Table(["Socket", "NUMA", "Cores", "CPUs", "Promised to", "Strays"], rows, left=6)
    return CpuMap(node.name, verdict_word(node.verdict), drawn, table, row_colours)


def _colours(holders: dict[int, list[str]]) -> dict[int, str]:
    """Each CPU gets the colour of the first user that it is assigned to. Pods' colours repeat."""
    firsts = {cpu: names[0] for cpu, names in sorted(holders.items())}
    pods = dict.fromkeys(name for name in firsts.values() if name not in (_RESERVED, _SHARED))
    by_name = {name: str(index % _POD_COLOURS) for index, name in enumerate(pods)}
    by_name |= {_RESERVED: "reserved", _SHARED: "shared"}
    return defaultdict(lambda: "unknown", {cpu: by_name[name] for cpu, name in firsts.items()})


def _users_by_cpu(node: NodeResult) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """For each CPU: whom the kubelet assigned it to, and the strays that can run there anyway."""
    holders, strays = defaultdict(list), defaultdict(list)
    for name, listed in ((_RESERVED, node.reserved_cpus), (_SHARED, node.shared_pool)):
        for cpu in _cpus(listed):
            holders[cpu].append(name)
    for each in [*node.probes, *node.workloads]:
        runtime = each.runtime_class_name if isinstance(each, ProbeResult) else None
        name = f"{runtime} {label(each)}" if runtime else label(each)
        for cpu in _cpus(each.exclusive_cpus):
            holders[cpu].append(name)
        # Without a finding, the audit accepted any difference, such as a shared pool's late update.
        if each.codes:
            for cpu in _cpus(each.kernel_cpus) - _cpus(each.kubelet_cpus):
                strays[cpu].append(name)
    return holders, strays


def _cpus(listed: str | None) -> Cpus:
    return parse_cpus(listed or "")
