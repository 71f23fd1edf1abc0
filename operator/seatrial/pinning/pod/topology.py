"""Reads from /sys which CPUs are online, and the core, socket and NUMA node of each."""

from pathlib import Path

from seatrial.model.cpusets import Cpus, parse_cpus
from seatrial.pinning.pod.files import numbered_entries, read_text
from seatrial.pinning.pod.snapshot import Cpu, Topology


def read_topology(root: Path) -> Topology:
    folder, nodes = root / "sys/devices/system/cpu", root / "sys/devices/system/node"
    numa_node_of = {
        cpu: node
        for node in numbered_entries(nodes, "node")
        for cpu in _cpus(nodes / f"node{node}", "cpulist", "cpumap")
    }
    cores: dict[Cpus, int] = {}
    cpus = []
    for cpu in sorted(_online(folder)):
        own = folder / f"cpu{cpu}/topology"
        # core_id repeats across sockets and dies, so a core is identified by its set of CPUs.
        siblings = _cpus(own, "thread_siblings_list", "thread_siblings")
        if cpu not in siblings:
            raise ValueError(f"{own} does not say which core CPU {cpu} is on")
        core = cores.setdefault(siblings, len(cores))
        cpus.append(Cpu(cpu, core, _socket(own), numa_node_of.get(cpu, 0)))
    if not cpus:
        raise ValueError(f"{folder} lists no CPU, so this is not the root of a Linux machine")
    return Topology(tuple(cpus))


def _online(folder: Path) -> Cpus:
    return parse_cpus(read_text(folder / "online")) or Cpus(
        cpu
        for cpu in numbered_entries(folder, "cpu")
        if read_text(folder / f"cpu{cpu}/online") != "0"
    )


def _socket(topology: Path) -> int:
    known = read_text(topology / "physical_package_id")
    # The ID is -1 if the firmware does not report it.
    if known.isdecimal():
        return int(known)
    return min(_cpus(topology, "core_siblings_list", "core_siblings"), default=0)


def _cpus(folder: Path, as_list: str, as_mask: str) -> Cpus:
    """Read a set of CPUs from its list file, or from the hexadecimal mask that old kernels have."""
    try:
        if listed := read_text(folder / as_list):
            return parse_cpus(listed)
        mask = int(read_text(folder / as_mask).replace(",", "") or "0", 16)
    except ValueError as problem:
        raise ValueError(f"{folder} is damaged: {problem}") from None
    return Cpus(cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1)
