"""Times how long the probe's PersistentVolumeClaims take to be Bound, and keeps any error."""

from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, name_of

_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class Provisioning:
    def __init__(self, claims: list[str]) -> None:
        self.took_ms: dict[str, float] = {}
        """The provisioning time of each claim that is Bound, by name."""
        self.error: str | None = None
        """The message of the latest ProvisioningFailed Event."""
        self._claims = set(claims)
        self._created: dict[str, float] = {}
        self._given_a_node: dict[str, float] = {}

    @property
    def done(self) -> bool:
        return len(self.took_ms) == len(self._claims)

    def on_event(self, change: Change) -> None:
        if change.type != "DELETED" and change.object["involvedObject"].get("name") in self._claims:
            self.error = change.object.get("message")

    def on_claim(self, change: Change) -> None:
        claim, name = change.object, name_of(change.object)
        if name not in self._claims or change.type == "DELETED":
            return
        self._created.setdefault(name, change.at)
        if dig(claim, "metadata", "annotations", _SELECTED_NODE):
            self._given_a_node.setdefault(name, change.at)
        if dig(claim, "status", "phase") == "Bound":
            # Under WaitForFirstConsumer nothing can be provisioned until a node is chosen.
            began = self._given_a_node.get(name, self._created[name])
            self.took_ms.setdefault(name, (change.at - began) * 1000)
