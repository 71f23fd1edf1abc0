"""The interface to a lab's running nodes, real or simulated, and the nodes it starts with."""

import os
from typing import Protocol

from seatrial_lab.lab import Settings, Tier
from seatrial_lab.nodes.spec import NodeSpec


class Fleet(Protocol):
    def nodes(self) -> list[NodeSpec]: ...

    def start(self, node: NodeSpec) -> None:
        """Returns at once. The node is Ready some seconds later."""

    def stop(self, node: NodeSpec) -> None:
        """Stop the machine and then delete its Node, as a cloud provider does."""


def initial_nodes(settings: Settings) -> list[NodeSpec]:
    nodes = [NodeSpec(f"node-{n}", n, "workers") for n in range(1, settings.nodes + 1)]
    pins = settings.tier is Tier.REAL and "pinning" not in settings.without
    if pins and len(cpus := sorted(os.sched_getaffinity(0))) > 1:
        # With one of two CPUs reserved, a pinned pod fits only where nothing else asks for CPU.
        nodes.append(NodeSpec("pinning", 100, "pinning", tainted=True, reserved_cpus=str(cpus[0])))
    if settings.vm:
        nodes.append(NodeSpec("vm", 200, "vm", tainted=True, reserved_cpus="0,1", emulated=True))
    return nodes
