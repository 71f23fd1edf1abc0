"""The lab's cgroups, which lie below those of whoever starts it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from seatrial_lab.lab import Lab
from seatrial_lab.waiting import wait_for

ROOT = Path("/sys/fs/cgroup")
_NEEDED_UNIFIED = {"cpu", "cpuset", "memory", "pids"}
_NEEDED = {"cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "pids", "blkio"}


@dataclass(frozen=True)
class Hierarchy:
    controllers: str
    """Such as `cpu,cpuacct`. Empty for the one hierarchy of cgroup v2."""
    own: Path
    """This process's cgroup in it."""


def is_unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def hierarchies() -> list[Hierarchy]:
    found = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers if is_unified() else _NEEDED & set(controllers.split(",")):
            own = ROOT / controllers / path.lstrip("/")
            # In a container, the mount often begins at the container's own cgroup.
            found.append(Hierarchy(controllers, own if own.exists() else ROOT / controllers))
    return found


def scope_command() -> list[str]:
    """A command prefix that runs a program in a delegated systemd scope, if one is needed.

    Under systemd with cgroup v2, only such a scope may be subdivided.
    """
    if is_unified() and Path("/run/systemd/system").exists():
        return ["systemd-run", "--scope", "--quiet", "--collect", "--property=Delegate=yes"]
    return []


def why_unusable() -> str | None:
    if scope_command():
        return None
    found = hierarchies()
    if is_unified():
        missing = _NEEDED_UNIFIED - set(
            (found[0].own / "cgroup.subtree_control").read_text().split()
        )
        advice = "systemd, to get a scope with the controllers"
    else:
        missing = _NEEDED.difference(*(each.controllers.split(",") for each in found))
        advice = "the cgroup controllers"
    if missing:
        return f"real ones need {advice} {', '.join(sorted(missing))}"
    if not all(os.access(each.own, os.W_OK) for each in found):
        return f"real ones need to write below {ROOT}, so run with --privileged"
    return None


def create_for_lab(lab: Lab) -> None:
    owns = [each.own for each in hierarchies()]
    if scope_command():
        delegate(owns[0])
    folders = [own / f"seatrial-lab-{lab.name}-{os.getpid()}" for own in owns]
    _record(lab).write_text(json.dumps([str(each) for each in folders]))
    for folder in folders:
        _create(folder)
        if is_unified():
            _hand_down_controllers(folder)


def delegate(own: Path) -> None:
    """Move this process into a leaf cgroup, and enable the controllers for child cgroups.

    On v2 a cgroup cannot have both processes and children with controllers.
    """
    (own / "init").mkdir()
    (own / "init/cgroup.procs").write_text(str(os.getpid()))
    _hand_down_controllers(own)


def take_back(pid: int) -> None:
    """Move a process out of a node's cgroups, which must hold only processes the node can see."""
    for each in hierarchies():
        (each.own / "cgroup.procs").write_text(str(pid))


def _hand_down_controllers(folder: Path) -> None:
    names = (folder / "cgroup.controllers").read_text().split()
    (folder / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in names))


def create_for_node(lab: Lab, node: str) -> list[Path]:
    return [_create(folder / node) for folder in _recorded(lab)]


def remove(lab: Lab, node: str = "") -> None:
    """Remove the cgroups of the lab or of one node, waiting for killed processes to leave them."""

    def gone(folder: Path) -> bool:
        try:
            for each in sorted(folder.glob("**/"), reverse=True):
                each.rmdir()
        except OSError:
            return False
        return not folder.exists()

    folders = [folder / node for folder in _recorded(lab)]
    wait_for("the lab's cgroups to empty", lambda: all(map(gone, folders)), 60)


def _create(folder: Path) -> Path:
    folder.mkdir()
    for name in ("cpuset.cpus", "cpuset.mems"):  # on v1 a new cpuset is empty, and takes no process
        if not is_unified() and (folder / name).exists():
            (folder / name).write_text((folder.parent / name).read_text())
    return folder


def _record(lab: Lab) -> Path:
    return lab.folder / "cgroups.json"


def _recorded(lab: Lab) -> list[Path]:
    return list(map(Path, json.loads(_record(lab).read_text()))) if _record(lab).exists() else []
