"""Nodes with a real kubelet: each a set of namespaces, or an emulated machine."""

import json
import os
import shutil
import subprocess
from dataclasses import asdict

import psutil

from seatrial_lab import cgroups, tools
from seatrial_lab.api import named
from seatrial_lab.lab import Lab
from seatrial_lab.nodes import machine, network
from seatrial_lab.nodes.spec import NodeSpec
from seatrial_lab.processes import module, spawn
from seatrial_lab.waiting import wait_for

# A node joins its cgroups first, so that its cgroup namespace shows them as the root.
_JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"'
_UNSHARE = "unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc"


class RealFleet:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._running: dict[NodeSpec, subprocess.Popen[bytes]] = {}

    def nodes(self) -> list[NodeSpec]:
        return list(self._running)

    def processes(self) -> dict[str, subprocess.Popen[bytes]]:
        return {node.name: process for node, process in list(self._running.items())}

    def start(self, node: NodeSpec) -> None:
        lab = self._lab
        (lab.folder / "nodes" / node.name).mkdir(parents=True)
        boot = module("nodes.boot", lab.name, json.dumps(asdict(node)))
        if node.emulated:
            command = machine.emulator(lab, boot, network.add_tap(node), network.mac_of(node))
            self._running[node] = spawn(command, lab.log(node.name))
            return
        joined = cgroups.create_for_node(lab, node.name)
        process = spawn(
            ["sh", "-ec", _JOIN, "sh", *joined, "--", *_UNSHARE.split(), *boot],
            lab.log(node.name),
            {**os.environ, "PATH": tools.node_path()},
        )
        wait_for(f"the namespaces of {node.name}", psutil.Process(process.pid).children)
        cgroups.take_back(process.pid)
        network.plug_in(node, process.pid)
        self._running[node] = process

    def stop(self, node: NodeSpec) -> None:
        process = self._running.pop(node)
        for first in psutil.Process(process.pid).children():
            first.kill()
        process.wait()
        network.unplug(node)
        self._lab.api().delete(named("Node", node.name))
        cgroups.remove(self._lab, node.name)
        shutil.rmtree(self._lab.folder / "nodes" / node.name)
