"""Follows the creation of volumes: what claims' Events say, and how long claims take to bind."""

from seatrial.attach.errors import provision_cause, with_event
from seatrial.attach.facts import Provisioning
from seatrial.attach.measuring.events import subject_of
from seatrial.kube.informer import Change
from seatrial.kube.objects import dig, name_of

_SELECTED_NODE = "volume.kubernetes.io/selected-node"
# The controller manager sends the first. A provisioner sends the second before it calls its driver.
_ASKED, _PICKED_UP = "ExternalProvisioning", "Provisioning"
_FAILED, _SUCCEEDED = "ProvisioningFailed", "ProvisioningSucceeded"


class ProvisioningTracker:
    """Records the Events of one namespace's claims."""

    def __init__(self) -> None:
        self._by_uid: dict[str | None, Provisioning] = {}

    def of(self, claim_uid: str | None) -> Provisioning | None:
        return self._by_uid.get(claim_uid)

    def on_event(self, change: Change) -> None:
        event, at, reason = change.object, change.at, change.object.get("reason")
        if change.type == "DELETED" or reason not in (_ASKED, _PICKED_UP, _FAILED, _SUCCEEDED):
            return
        record = self._by_uid.setdefault(subject_of(event), Provisioning(asked=at))
        if reason != _ASKED:
            record.picked_up = record.picked_up or at
        if reason == _FAILED:
            record.failures = with_event(record.failures, provision_cause, event, at)
        elif reason == _SUCCEEDED:
            record.succeeded = record.succeeded or at


class BindingTimer:
    """Times the probe's own claims."""

    def __init__(self, claims: list[str]) -> None:
        self.took_ms: dict[str, float] = {}
        """The provisioning time of each claim that is Bound, by name."""
        self._claims = set(claims)
        self._created: dict[str, float] = {}
        self._given_a_node: dict[str, float] = {}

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
