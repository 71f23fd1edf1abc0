"""What cluster-autoscaler and Karpenter say about a gate's placeholders, in Events. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from seatrial.gate import queries
from seatrial.gate.snapshot import Snapshot
from seatrial.kube.objects import uid_of
from seatrial.model.base import Json

# By the Event's source and reason: whether a node is on its way.
_VERDICTS = {
    "cluster-autoscaler": {"TriggeredScaleUp": True, "NotTriggerScaleUp": False},
    "karpenter": {"Nominated": True, "FailedScheduling": False},
}
_NODE_SECONDS = 15 * 60  # Both give a node this long to arrive.


@dataclass(frozen=True, order=True)
class Word:
    at: float
    coming: bool
    message: str

    @property
    def promised_until(self) -> float:
        return self.at + _NODE_SECONDS if self.coming else 0


def last_words(snapshot: Snapshot, pending: Iterable[Json]) -> list[Word]:
    """The latest on each of those pods, where an autoscaler has spoken of it."""
    latest = (max(_words_on(snapshot, pod), default=None) for pod in pending)
    return [each for each in latest if each]


def _words_on(snapshot: Snapshot, pod: Json) -> Iterable[Word]:
    for source, verdicts in _VERDICTS.items():
        query = queries.pod_events(snapshot.gate.namespace, source)
        for event in snapshot.objects(query, queries.by_subject, uid_of(pod)):
            if (coming := verdicts.get(event.get("reason", ""))) is not None:
                stamp = event.get("lastTimestamp") or event.get("eventTime")
                at = datetime.fromisoformat(stamp or pod["metadata"]["creationTimestamp"])
                yield Word(at.timestamp(), coming, event.get("message", ""))
