"""The first process of a node: it isolates itself from the host, then runs the node's daemons."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from seatrial_lab import cgroups
from seatrial_lab.lab import Lab
from seatrial_lab.nodes import config, network
from seatrial_lab.nodes.images import import_images, import_loaded, share_unpacked_layers
from seatrial_lab.nodes.spec import PRIVATE_FOLDERS, NodeSpec
from seatrial_lab.processes import last_lines, module, spawn
from seatrial_lab.waiting import wait_for

# The kubelet would rewrite these machine-wide settings unless it reads the values that it wants.
_KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def boot(lab: Lab, node: NodeSpec) -> None:
    folder = lab.folder / "nodes" / node.name
    wait_for("eth0", lambda: "eth0" in dict(socket.if_nameindex()).values())
    if node.emulated:
        _mount("-t", "tmpfs", "-o", "size=75%", "tmpfs", folder)  # 9p takes no sockets or overlays
    else:
        _mount_own_cgroups()
    _shield_the_host(folder)
    socket.sethostname(node.name)
    network.configure(node)
    daemons: dict[int, Path] = {}

    def start(name: str, command: list[str]) -> None:
        log = lab.log(f"{node.name}/{name}")
        daemons[spawn(command, log).pid] = log

    if not node.emulated:
        share_unpacked_layers(lab, node.name)
    start("containerd", config.containerd(node, folder))
    wait_for("containerd", (folder / "run/containerd/containerd.sock").exists)
    import_images(lab, node.name, emulated=node.emulated)
    if not node.emulated:
        import_loaded(lab, node.name)
    wait_for("the API server", (lab.folder / "api.ready").exists, 600)
    start("kubelet", config.kubelet(lab, node, folder))
    if not node.emulated:  # The emulated node is slow, and only its CPUs are of interest.
        start("kube-proxy", config.kube_proxy(lab))
        if "storage" not in lab.settings.without:
            start("csi", module("fixtures.csi_plugin", lab.name, node.name))
    while (pid := os.wait()[0]) not in daemons:  # As PID 1, this process must reap orphans.
        pass
    sys.exit(f"{daemons[pid].stem} stopped: {last_lines(daemons[pid])}")


def _mount_own_cgroups() -> None:
    """Mount the cgroups again, so that their root is the node's own cgroup."""
    unified, hierarchies = cgroups.is_unified(), cgroups.hierarchies()
    subprocess.run(["umount", "--recursive", cgroups.ROOT], check=True)
    _mount("-t", "sysfs", "sysfs", "/sys")
    if unified:
        _mount("-t", "cgroup2", "cgroup2", cgroups.ROOT)
        cgroups.delegate(cgroups.ROOT)
        return
    _mount("-t", "tmpfs", "tmpfs", cgroups.ROOT)
    for hierarchy in hierarchies:
        target = cgroups.ROOT / hierarchy.controllers
        target.mkdir()
        _mount("-t", "cgroup", "-o", hierarchy.controllers, "cgroup", target)


def _shield_the_host(folder: Path) -> None:
    for private in PRIVATE_FOLDERS:
        (folder / private).mkdir(parents=True)
        _mount("--bind", folder / private, f"/{private}")
    for setting, value in _KUBELET_SYSCTLS.items():
        if (real := Path("/proc/sys") / setting).exists():
            (folder / real.name).write_text(f"{value}\n")
            _mount("--bind", folder / real.name, real)
    _mount("--make-rshared", "/")


def _mount(*arguments: str | Path) -> None:
    subprocess.run(["mount", *arguments], check=True)


if __name__ == "__main__":
    boot(Lab(sys.argv[1]), NodeSpec(**json.loads(sys.argv[2])))
