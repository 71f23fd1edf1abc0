"""The state that a probe keeps for each of its `spec.concurrency` sets of volumes."""

from dataclasses import dataclass, field

from seatrial.attach.facts import Attachment, Start
from seatrial.model.base import Json

REQUESTS_AT_ONCE = 16


@dataclass
class VolumeSet:
    """One set of volumes, which pods use one after the other, and its current pod."""

    index: int
    start: Start
    pod: Json = field(default_factory=dict)
    pinned_to: str | None = None
    """The node that the pod's affinity requires, if any."""
    asked: float = 0
    """When the first request to create the pod was sent."""
    previous_attachments: list[Attachment] = field(default_factory=list)
    """The attachments of the previous pod, which the current one may have to wait for."""
    nodes: list[str] = field(default_factory=list)
    """The nodes on which successive pods start: one, or two that alternate for Failover."""

    @property
    def next_node(self) -> str:
        return next((node for node in self.nodes if node != self.start.node), self.nodes[0])
