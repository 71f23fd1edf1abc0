"""The description of one node of the lab."""

from dataclasses import dataclass

GROUP_LABEL = "lab.seatrial.dev/group"
PRIVATE_FOLDERS = ("var/lib", "var/log", "run")
"""Each node mounts folders of its own over these folders of the host."""


@dataclass(frozen=True)
class NodeSpec:
    name: str
    number: int
    """From 1 to 200. It gives the node its address and its pods' subnet."""
    group: str
    tainted: bool = False
    """Whether the node has a NoSchedule taint with the name of its group."""
    reserved_cpus: str | None = None
    """Turns on the static CPU policy."""
    emulated: bool = False
    """Whether the node is a virtual machine instead of a set of namespaces."""

    @property
    def taints(self) -> list[dict[str, str]]:
        taint = {"key": GROUP_LABEL, "value": self.group, "effect": "NoSchedule"}
        return [taint] if self.tainted else []

    @property
    def address(self) -> str:
        return f"10.200.0.{10 + self.number}"

    @property
    def pod_subnet(self) -> str:
        return f"10.201.{self.number}.0/24"
