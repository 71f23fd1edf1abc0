"""Finds a thread's pod, container and cpuset from the content of its /proc `cgroup` file."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from seatrial.pinning.pod.files import read_text

# The systemd cgroup driver writes a pod's UID with underscores, and a static pod has a hash in
# place of a UID. The pattern does not look for `kubepods`, because a custom cgroup root renames
# that and a cgroup namespace hides it.
_POD = re.compile("pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})")
_ID = re.compile("[0-9a-f]{64}")
_OVERHEAD = re.compile("kata[-_]overhead.*?([0-9a-f]{64})")
# CRI-O's monitor process has the container's ID in its cgroup, but is no part of the container.
_MONITOR = "crio-conmon-"
_EFFECTIVE = ("cpuset.cpus.effective", "cpuset.effective_cpus")


@dataclass(frozen=True)
class CgroupOwner:
    """The pod, and the container or sandbox, that a cgroup belongs to."""

    pod_uid: str | None
    """None for Kata's overhead cgroup, whose path has only the sandbox's ID."""
    cgroup_id: str | None
    """The ID of the container or sandbox, as the cgroup's path gives it."""


def cgroup_owner(cgroups: str) -> CgroupOwner | None:
    """Find the owner in the content of a `cgroup` file. None if the thread is in no pod."""
    # On cgroup v1, try every controller's line. A thread that has left its pod's cpuset cgroup is
    # exactly what the audit must find.
    for line in cgroups.split("\n"):
        if overhead := _OVERHEAD.search(line):
            return CgroupOwner(None, overhead[1])
        if pods := list(_POD.finditer(line)):
            # Take the last UID: if the node is itself a pod, its own UID comes earlier in the path.
            pod = pods[-1]
            container = _ID.search(line, pod.end())
            if container and line.endswith(_MONITOR, 0, container.start()):
                continue
            return CgroupOwner(pod[1].replace("_", "-"), container[0] if container else None)
    return None


def hierarchy_of(cgroups: str) -> str:
    """The directory where the cpuset controller is mounted, on cgroup v1 or v2."""
    return "/sys/fs/cgroup/cpuset" if "cpuset" in _paths(cgroups) else "/sys/fs/cgroup"


def mount_of(controller: str, cpusets: str) -> str:
    """The directory of another controller, given that of the cpuset controller."""
    return cpusets.replace("/cpuset", f"/{controller}")


def _paths(cgroups: str) -> dict[str, str]:
    """The cgroup's path for each controller. On cgroup v2, the controller's name is empty."""
    rows = (line.split(":", 2) for line in cgroups.split("\n"))
    return {name: row[2] for row in rows if len(row) == 3 for name in row[1].split(",")}


class Cpusets:
    """Reads cgroups' cpusets from a mount of the host's cgroup hierarchy."""

    def __init__(self, mount: Path) -> None:
        self._mount = str(mount)

    def effective(self, cgroups: str) -> str | None:
        """The CPUs that the thread's cgroup allows. None unless exactly one cgroup matches."""
        paths = _paths(cgroups)
        # Seen from the agent's cgroup namespace, the path has `..` in place of its leading
        # directories. So search for a cgroup whose path ends with the rest.
        path = paths.get("cpuset", paths.get("", ""))
        parts = [part for part in path.split("/") if part not in ("", "..")]
        tail = "/" + "/".join(parts)
        found = [each for each in self._by_name.get(Path(tail).name, ()) if each.endswith(tail)]
        if len(found) != 1:
            return None
        for folder in [Path(found[0]), *Path(found[0]).parents][: len(parts)]:
            # On v2 a cgroup without the controller has its parent's set.
            if cpus := next(filter(None, (read_text(folder / name) for name in _EFFECTIVE)), None):
                return cpus
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for parent, names, _ in os.walk(self._mount):
            for name in names:
                index.setdefault(name, []).append(f"{parent}/{name}")
        return index
