"""From a thread's `cgroup` file to its pod, its container and its cpuset."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from seatrial.pinning.pod.files import read_text

# The systemd driver writes a UID with underscores, and a static pod has a bare hash. Nothing
# anchors on `kubepods`, which a custom cgroup root renames and a cgroup namespace hides.
_POD = re.compile("pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})")
_ID = re.compile("[0-9a-f]{64}")
_OVERHEAD = re.compile("kata[-_]overhead.*?([0-9a-f]{64})")
_MONITOR = "crio-conmon-"  # it has the container's ID, but is no part of the container
_EFFECTIVE = ("cpuset.cpus.effective", "cpuset.effective_cpus")


@dataclass(frozen=True)
class Place:
    pod_uid: str | None
    """None in Kata's overhead cgroup, which names only the sandbox."""
    cgroup_id: str | None


def locate(cgroups: str) -> Place | None:
    """None for a thread that is no part of any pod."""
    # On v1 any controller's line will do: a thread that has left its cpuset is what we look for.
    for line in cgroups.split("\n"):
        if overhead := _OVERHEAD.search(line):
            return Place(None, overhead[1])
        if pods := list(_POD.finditer(line)):
            pod = pods[-1]  # a node that is itself a pod has its own UID further up
            container = _ID.search(line, pod.end())
            if container and line.endswith(_MONITOR, 0, container.start()):
                continue
            return Place(pod[1].replace("_", "-"), container[0] if container else None)
    return None


def hierarchy_of(cgroups: str) -> str:
    """Where the cpuset controller is mounted."""
    return "/sys/fs/cgroup/cpuset" if "cpuset" in _paths(cgroups) else "/sys/fs/cgroup"


def _paths(cgroups: str) -> dict[str, str]:
    """By controller. That of v2 is the empty one."""
    rows = (line.split(":", 2) for line in cgroups.split("\n"))
    return {name: row[2] for row in rows if len(row) == 3 for name in row[1].split(",")}


class Cpusets:
    def __init__(self, mount: Path) -> None:
        self._mount = str(mount)

    def effective(self, cgroups: str) -> str | None:
        """What the thread's cgroup allows. None unless exactly one cgroup fits its path."""
        paths = _paths(cgroups)
        # A cgroup namespace shows `..` for the ancestors that the reader has in common with it.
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
