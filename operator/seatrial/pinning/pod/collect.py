"""Takes a snapshot of a node: its CPUs, the kubelet's assignments, and what can run where."""

import re
import time
from dataclasses import replace
from pathlib import Path

from seatrial.model.cpusets import format_cpus
from seatrial.pinning.pod import podresources
from seatrial.pinning.pod.cgroups import Cpusets, hierarchy_of
from seatrial.pinning.pod.files import numbered_entries, read_text, under
from seatrial.pinning.pod.host import read_host_threads, read_interrupts, read_isolation
from seatrial.pinning.pod.kubelet_config import KubeletProcess, find_kubelet, read_settings
from seatrial.pinning.pod.snapshot import ContainerName, NodePaths, Snapshot
from seatrial.pinning.pod.state_file import STATE_FILE, read_state
from seatrial.pinning.pod.threads import list_processes, read_threads
from seatrial.pinning.pod.topology import read_topology
from seatrial.pinning.pod.usage import read_memory, read_throttling

_DEFAULT_KUBELET_ROOT = "/var/lib/kubelet"
_LOG_LINK = re.compile(r"([^_]+)_([^_]+)_(.+)-([0-9a-f]{64})\.log")


def discover_paths(root: Path, kubelet_root: str | None = None) -> NodePaths:
    """Find out, from /proc alone, which other paths of the node a snapshot has to read."""
    kubelet_process = find_kubelet(root) or KubeletProcess()
    cgroups = (read_text(root / f"proc/{pid}/cgroup") for pid in numbered_entries(root / "proc"))
    return NodePaths(
        kubelet_root or kubelet_process.path("root-dir") or _DEFAULT_KUBELET_ROOT,
        kubelet_process.path("config"),
        kubelet_process.path("config-dir"),
        hierarchy_of(next(filter(None, cgroups), "")),
    )


def take_snapshot(root: Path, files: Path, kubelet_root: str | None = None) -> Snapshot:
    """/proc and /sys/devices are read under `root`, and the node's other files under `files`."""
    node_paths, topology = discover_paths(root, kubelet_root), read_topology(root)
    taken_ns = time.time_ns()
    processes = list_processes(root)
    kernel = Snapshot(
        taken_ns,
        topology,
        kubelet=None,
        assignments=(),
        threads=tuple(read_threads(processes, Cpusets(under(files, node_paths.cpusets)))),
        host_threads=tuple(read_host_threads(processes)),
        interrupts=tuple(read_interrupts(root)),
        isolation=read_isolation(root),
    )
    folder = under(files, node_paths.kubelet_root)
    try:
        # Read the state after the threads, so that a write during their scan is noticed.
        kubelet, assignments = read_state(folder / STATE_FILE)
    except FileNotFoundError:
        return kernel
    process, socket = find_kubelet(root), folder / podresources.FOLDER / podresources.SOCKET
    settings, reserved = read_settings(process, files) if process else (None, None)
    if kubelet.is_static and (free := podresources.allocatable_cpus(socket.parent)):
        reserved = format_cpus(topology.online - free)
    started_ns = _started_ns(process, socket, taken_ns)
    pinned = {each.pod_uid for each in assignments}
    return replace(
        kernel,
        kubelet=replace(kubelet, reserved_cpus=reserved, settings=settings, started_ns=started_ns),
        assignments=tuple(assignments),
        names=_names(files),
        throttling=tuple(read_throttling(files, node_paths.cpusets, pinned)),
        memory=tuple(read_memory(files, node_paths.cpusets, pinned)),
    )


def _started_ns(process: KubeletProcess | None, socket: Path, now_ns: int) -> int | None:
    """A kubelet creates its socket as it starts, even one that is built into another program."""
    if not socket.is_socket():
        return int(process.started * 1e9) if process and process.started else None
    return now_ns if podresources.is_abandoned(socket) else socket.stat().st_mtime_ns


def _names(files: Path) -> tuple[ContainerName, ...]:
    """Read the containers' names from the file names in /var/log/containers. No log is opened."""
    links = (_LOG_LINK.fullmatch(each.name) for each in files.glob("var/log/containers/*"))
    return tuple(ContainerName(link[4], link[2], link[1], link[3]) for link in links if link)
