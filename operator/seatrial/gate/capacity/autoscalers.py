"""What cluster-autoscaler and Karpenter say about a gate's placeholders, in Events."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.mirror import Change
from seatrial.kube.objects import dig, uid_of
from seatrial.kube.resources import EVENTS
from seatrial.model.base import Json
from seatrial.runtime.owner import Owner

# By the Event's source and reason: whether a node is on its way.
_VERDICTS = {
    "cluster-autoscaler": {"TriggeredScaleUp": True, "NotTriggerScaleUp": False},
    "karpenter": {"Nominated": True, "FailedScheduling": False},
}
_NODE_SECONDS = 15 * 60  # both give a node this long to arrive


@dataclass(frozen=True)
class _Word:
    coming: bool
    message: str


class Autoscalers:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._words: dict[str, tuple[str, _Word]] = {}
        """By the pod's UID: the latest, with its time."""
        self.promised_until = 0.0
        """Until this time of day, nodes are on their way."""

    async def listen(self, watcher: Watcher) -> None:
        for source in _VERDICTS:
            fields = f"source={source},involvedObject.kind=Pod"
            await watcher.objects(Query(EVENTS, self._owner.namespace, fields=fields), self._note)

    def about(self, pending: Iterable[Json]) -> str | None:
        """The last word on those pods. A refusal outranks a promise, since all need a node."""
        words = [self._words[uid][1] for uid in map(uid_of, pending) if uid in self._words]
        return min(words, key=lambda each: each.coming).message if words else None

    def _note(self, change: Change) -> bool:
        event, pod = change.object, change.object["involvedObject"]
        source = dig(event, "source", "component") or event.get("reportingComponent")
        coming = _VERDICTS.get(source or "", {}).get(event.get("reason", ""))
        ours = pod.get("name", "").startswith(self._owner.name(""))
        if change.type == "DELETED" or coming is None or not ours:
            return False
        uid, at = pod.get("uid", ""), event.get("lastTimestamp") or event.get("eventTime") or ""
        if uid not in self._words or at >= self._words[uid][0]:
            self._words[uid] = at, _Word(coming, event.get("message", ""))
            # Old Events come again with each list. The autoscaler's clock may be ahead.
            said = min(time.time(), datetime.fromisoformat(at).timestamp() if at else math.inf)
            self.promised_until = max(self.promised_until, said + _NODE_SECONDS) if coming else 0.0
        return True
