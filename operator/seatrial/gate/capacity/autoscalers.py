"""Reads the Events that cluster-autoscaler and Karpenter post about pending pods. No I/O.

They show whether a node is being added for a placeholder: a pod that stands in for a database's.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from seatrial.gate import queries
from seatrial.gate.snapshot import Snapshot
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json

# For each Event source and reason, whether it means that a node is being added.
_VERDICTS = {
    "cluster-autoscaler": {"TriggeredScaleUp": True, "NotTriggerScaleUp": False},
    "karpenter": {"Nominated": True, "FailedScheduling": False},
}
_NODE_SECONDS = 15 * 60  # Both autoscalers wait this long for a new node.


@dataclass(frozen=True, order=True)
class AutoscalerEvent:
    """What an autoscaler said about one pending pod, and when."""

    at: float
    is_scale_up: bool
    message: str

    @property
    def scale_up_deadline(self) -> float:
        """Until when the new node can be expected, or 0 if none is being added."""
        return self.at + _NODE_SECONDS if self.is_scale_up else 0


def latest_events(snapshot: Snapshot, pending: Iterable[Json]) -> list[AutoscalerEvent]:
    """The latest autoscaler Event for each of the pods that has one."""
    latest = (max(_events_about(snapshot, pod), default=None) for pod in pending)
    return [each for each in latest if each]


def _events_about(snapshot: Snapshot, pod: Json) -> Iterable[AutoscalerEvent]:
    for source, verdicts in _VERDICTS.items():
        query = queries.pod_events(snapshot.gate.namespace, source)
        for event in snapshot.objects(query, queries.by_subject, uid_of(pod)):
            if (is_scale_up := verdicts.get(event.get("reason", ""))) is not None:
                stamp = event.get("lastTimestamp") or event.get("eventTime")
                at = datetime.fromisoformat(stamp or pod["metadata"]["creationTimestamp"])
                yield AutoscalerEvent(at.timestamp(), is_scale_up, event.get("message", ""))
