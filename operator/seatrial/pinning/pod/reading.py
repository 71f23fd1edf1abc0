"""Taking a snapshot of a node."""

import re
import time
from dataclasses import replace
from pathlib import Path

from seatrial.model.cpusets import format_cpus
from seatrial.pinning.pod import podresources
from seatrial.pinning.pod.cgroups import Cpusets, hierarchy_of
from seatrial.pinning.pod.files import below, numbered, read_text
from seatrial.pinning.pod.kubelet import STATE_FILE, read_state
from seatrial.pinning.pod.launch import Launch, find_kubelet, read_settings
from seatrial.pinning.pod.snapshot import ContainerName, Site, Snapshot
from seatrial.pinning.pod.threads import read_threads
from seatrial.pinning.pod.topology import read_topology

_DEFAULT_KUBELET_ROOT = "/var/lib/kubelet"
_LOG_LINK = re.compile(r"([^_]+)_([^_]+)_(.+)-([0-9a-f]{64})\.log")


def survey(root: Path, kubelet_root: str | None = None) -> Site:
    """It needs only /proc, and says what else a snapshot needs."""
    launch = find_kubelet(root) or Launch()
    cgroups = (read_text(root / f"proc/{pid}/cgroup") for pid in numbered(root / "proc"))
    return Site(
        kubelet_root or launch.path("root-dir") or _DEFAULT_KUBELET_ROOT,
        launch.path("config"),
        launch.path("config-dir"),
        hierarchy_of(next(filter(None, cgroups), "")),
    )


def take_snapshot(root: Path, files: Path, kubelet_root: str | None = None) -> Snapshot:
    """/proc and /sys/devices are below `root`, and the node's other files below `files`."""
    site, topology = survey(root, kubelet_root), read_topology(root)
    taken_ns = time.time_ns()
    threads = tuple(read_threads(root, Cpusets(below(files, site.cpusets))))
    folder = below(files, site.kubelet_root)
    try:
        kubelet, assignments = read_state(folder / STATE_FILE)  # now, to see a write in the scan
    except FileNotFoundError:
        return Snapshot(taken_ns, topology, None, (), threads)
    launch = find_kubelet(root)
    settings, reserved = read_settings(launch, files) if launch else (None, None)
    if kubelet.is_static and (free := podresources.allocatable_cpus(folder / podresources.FOLDER)):
        reserved = format_cpus(topology.online - free)
    kubelet = replace(kubelet, reserved_cpus=reserved, settings=settings)
    return Snapshot(taken_ns, topology, kubelet, tuple(assignments), threads, _names(files))


def _names(files: Path) -> tuple[ContainerName, ...]:
    """The kubelet names its links to the logs after the containers. No log is opened."""
    links = (_LOG_LINK.fullmatch(each.name) for each in files.glob("var/log/containers/*"))
    return tuple(ContainerName(link[4], link[2], link[1], link[3]) for link in links if link)
