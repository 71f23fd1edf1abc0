"""The first process inside the lab. It starts the cluster, and exits if any part of it stops."""

import os
import subprocess
import sys
import threading
import time
import traceback

from seatrial_lab.control_plane import LOOPBACK, ControlPlane, Ports, free_ports
from seatrial_lab.fixtures.catalog import fixtures_of
from seatrial_lab.lab import CONTROL_ADDRESS, Lab
from seatrial_lab.nodes.fleet import Fleet, initial_nodes
from seatrial_lab.nodes.network import create_bridge
from seatrial_lab.nodes.real import RealFleet
from seatrial_lab.nodes.simulated import SimulatedFleet
from seatrial_lab.processes import last_lines


def main(lab: Lab) -> None:
    threading.excepthook = _end_the_lab
    fleet, plane = _with_real_nodes(lab) if lab.has_real_nodes else _with_simulated_nodes(lab)
    for fixture in fixtures_of(lab):
        for controller in fixture.controllers:
            threading.Thread(target=controller, args=(lab, fleet), daemon=True).start()
    while True:
        time.sleep(0.5)
        plane.restart_if_ordered()
        nodes = fleet.processes() if isinstance(fleet, RealFleet) else {}
        for name, process in {**plane.programs, **nodes}.items():
            # A node that is being stopped has left the fleet before its process ends.
            if process.poll() is not None and (name not in nodes or name in _names(fleet)):
                sys.exit(f"{name} stopped: {last_lines(lab.log(name))}")


def _with_real_nodes(lab: Lab) -> tuple[Fleet, ControlPlane]:
    create_bridge()
    etcd = lab.folder / "etcd"
    etcd.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", etcd], check=True)
    fleet = RealFleet(lab)
    for node in initial_nodes(lab.settings):
        fleet.start(node)  # The nodes import their images while the API server starts.
    return fleet, ControlPlane(lab, CONTROL_ADDRESS, Ports())


def _with_simulated_nodes(lab: Lab) -> tuple[Fleet, ControlPlane]:
    plane = ControlPlane(lab, LOOPBACK, free_ports())
    fleet = SimulatedFleet(lab)
    for node in initial_nodes(lab.settings):
        fleet.start(node)
    return fleet, plane


def _names(fleet: Fleet) -> list[str]:
    return [node.name for node in fleet.nodes()]


def _end_the_lab(failure: threading.ExceptHookArgs) -> None:
    """Stop the lab when a fixture's thread fails. Otherwise tests would time out with no reason."""
    traceback.print_exception(failure.exc_value)
    sys.stderr.flush()
    os._exit(1)


if __name__ == "__main__":
    main(Lab(sys.argv[1]))
