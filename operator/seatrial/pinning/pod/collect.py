"""Takes a snapshot of a node: its CPU topology, the kubelet's assignments, and pods' threads."""

import re
import time
from dataclasses import replace
from pathlib import Path

from seatrial.model.cpusets import format_cpus
from seatrial.pinning.pod import podresources
from seatrial.pinning.pod.cgroups import Cpusets, hierarchy_of
from seatrial.pinning.pod.files import numbered_entries, read_text, under
from seatrial.pinning.pod.kubelet_config import KubeletProcess, find_kubelet, read_settings
from seatrial.pinning.pod.snapshot import ContainerName, NodePaths, Snapshot
from seatrial.pinning.pod.state_file import STATE_FILE, read_state
from seatrial.pinning.pod.threads import read_threads
from seatrial.pinning.pod.topology import read_topology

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
    threads = tuple(read_threads(root, Cpusets(under(files, node_paths.cpusets))))
    folder = under(files, node_paths.kubelet_root)
    try:
        # Read the state after the threads, so that a write during their scan is noticed.
        kubelet, assignments = read_state(folder / STATE_FILE)
    except FileNotFoundError:
        return Snapshot(taken_ns, topology, None, (), threads)
    kubelet_process = find_kubelet(root)
    settings, reserved = read_settings(kubelet_process, files) if kubelet_process else (None, None)
    if kubelet.is_static and (free := podresources.allocatable_cpus(folder / podresources.FOLDER)):
        reserved = format_cpus(topology.online - free)
    kubelet = replace(kubelet, reserved_cpus=reserved, settings=settings)
    return Snapshot(taken_ns, topology, kubelet, tuple(assignments), threads, _names(files))


def _names(files: Path) -> tuple[ContainerName, ...]:
    """Read the containers' names from the file names in /var/log/containers. No log is opened."""
    links = (_LOG_LINK.fullmatch(each.name) for each in files.glob("var/log/containers/*"))
    return tuple(ContainerName(link[4], link[2], link[1], link[3]) for link in links if link)
