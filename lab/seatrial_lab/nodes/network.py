"""The lab's network: one bridge with every node on it, and no route out."""

import subprocess
from pathlib import Path

from seatrial_lab.lab import CONTROL_ADDRESS
from seatrial_lab.nodes.spec import NodeSpec

POD_NETWORK = "10.201.0.0/16"


def create_bridge() -> None:
    # A bridge with no address of its own takes that of a port, and changes it as nodes come and go.
    _ip(
        "link set lo up",
        "link add lab0 address 02:00:00:00:00:01 type bridge",
        f"addr add {CONTROL_ADDRESS}/24 dev lab0",
        "link set lab0 up",
    )
    _forward()


def plug_in(node: NodeSpec, pid: int) -> None:
    """Give the network namespace of `pid` an eth0 that is connected to the bridge."""
    _ip(
        f"link add {link_of(node)} type veth peer name eth0 address {mac_of(node)} netns {pid}",
    )
    _connect(node)


def add_tap(node: NodeSpec) -> str:
    """Connect an emulated machine to the bridge. Returns the tap device's name."""
    _ip(f"tuntap add {link_of(node)} mode tap")
    _connect(node)
    return link_of(node)


def _connect(node: NodeSpec) -> None:
    _ip(
        f"link set {link_of(node)} master lab0 up",
        f"route replace {node.pod_subnet} via {node.address}",
    )


def unplug(node: NodeSpec) -> None:
    """Delete the node's link now. The kernel may do so only after its name is needed again."""
    subprocess.run(["ip", "link", "delete", link_of(node)], capture_output=True, check=False)


def configure(node: NodeSpec) -> None:
    """Set up the node's address and routes. This runs inside the node."""
    _ip(
        "link set lo up",
        f"addr add {node.address}/24 dev eth0",
        "link set eth0 up",
        f"route add default via {CONTROL_ADDRESS}",
    )
    _forward()


def link_of(node: NodeSpec) -> str:
    """The node's port on the bridge."""
    return f"node{node.number}"


def mac_of(node: NodeSpec) -> str:
    """A fixed address, so that other nodes' ARP entries stay valid when the number is reused."""
    return f"02:00:00:00:01:{node.number:02x}"


def _ip(*commands: str) -> None:
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def _forward() -> None:
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")  # of this network namespace alone
