"""The pods of a StatefulSet, from one watch for all the namespace's gates.

Databases start together, and fall ill together when a node is lost. Each would open a connection.
"""

from functools import partial

from seatrial.gate.judging.members import REVISION
from seatrial.gate.watcher import Watcher
from seatrial.kube.client import Query
from seatrial.kube.mirror import Mirror, by_owner
from seatrial.kube.objects import owners_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.kube.shapes import IDENTITY, pruned
from seatrial.model.base import Json

_LABEL = "statefulset.kubernetes.io/pod-name"
_LINGER_SECONDS = 5  # or each gate in a line would list the pods of all before it
_CONTAINER = {"state": {"waiting": {"reason": ...}}}
_POD = {
    "metadata": IDENTITY | {"labels": {REVISION: ...}, "ownerReferences": {"uid": ...}},
    "spec": {"nodeName": ...},
    "status": {
        "phase": ...,
        "conditions": dict.fromkeys(["type", "status", "reason", "message"], ...),
        "initContainerStatuses": _CONTAINER,
        "containerStatuses": _CONTAINER,
    },
}
"""What `judging.members` reads."""
slim_member = partial(pruned, shape=_POD)


class StatefulPods:
    """The watch is opened when they are first asked for."""

    def __init__(self, watcher: Watcher, namespace: str) -> None:
        self._watcher, self._query = watcher, Query(PODS, namespace, _LABEL, slim=slim_member)
        self._mirror: Mirror | None = None

    async def of(self, stateful_set: Json) -> list[Json]:
        """Always the same one: a gate never judges its database's successor."""
        uid = uid_of(stateful_set)
        if self._mirror is None:
            self._mirror = await self._watcher.among(
                self._query, by_owner(uid), linger=_LINGER_SECONDS
            )
        return list(self._mirror.index(owners_of)[uid])


def is_stateful_set(obj: Json) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("apps/v1", "StatefulSet")
