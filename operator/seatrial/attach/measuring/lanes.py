"""The probe's pods that start together."""

from dataclasses import dataclass, field

from seatrial.attach.facts import Attachment, Start
from seatrial.model.base import Json

REQUESTS_AT_ONCE = 16


@dataclass
class Lane:
    """One set of volumes, and the pod that has them."""

    index: int
    start: Start
    pod: Json = field(default_factory=dict)
    pinned_to: str | None = None
    """The node that the pod must take."""
    asked: float = 0
    """When the pod's creation was first asked for."""
    releasing: list[Attachment] = field(default_factory=list)
    """Those that the pod before had."""
    route: list[str] = field(default_factory=list)
    """The nodes that its pods take in turn."""

    @property
    def next_node(self) -> str:
        return next((node for node in self.route if node != self.start.node), self.route[0])
