"""The list-and-watch queries that GatedDatabaseClusters ("gates") use, and their indexes. No I/O.

Gates that use the same query share one informer. To save memory, each query keeps only the fields
of an object that the gate reads.
"""

from collections.abc import Hashable, Iterable
from functools import partial

from seatrial.kube.client import Query
from seatrial.kube.objects import dig, label_of, labels_of
from seatrial.kube.resources import CLAIMS, EVENTS, PODS, QUOTAS
from seatrial.kube.shapes import IDENTITY, pruned
from seatrial.model.base import OWNER_LABEL, RESERVATION_NAMESPACE, ROLE_LABEL, Json

PLACEHOLDER, RESERVATION, HOLDER, FORECAST = "placeholder", "reservation", "holder", "forecast"
"""The values of the role label on the pods that a gate creates to hold capacity.

The modules `capacity.placeholders` and `capacity.reservations` explain them.
"""


def _whole(*keys: str) -> Json:
    """A shape for `pruned` that keeps everything under these keys."""
    return dict.fromkeys(keys, ...)


_METADATA = IDENTITY | _whole("labels", "creationTimestamp")
_ENDING = _whole("finalizers", "deletionGracePeriodSeconds")
_CONTAINER = _whole("name", "image", "resources", "restartPolicy")
_STATE = {"waiting": _whole("reason"), "terminated": _whole("exitCode"), "running": {}}
_CONTAINER_STATUS = {"name": ..., "state": _STATE, "lastState": _STATE}
_POD = {
    "spec": {
        **_whole("nodeName", "overhead", "priorityClassName", "resources"),
        "containers": _CONTAINER,
        "initContainers": _CONTAINER,
        "volumes": {"persistentVolumeClaim": _whole("claimName")},
    },
    "status": {
        **_whole("phase", "message", "nominatedNodeName", "startTime"),
        "conditions": _whole("type", "status", "reason", "message", "lastTransitionTime"),
        "containerStatuses": _CONTAINER_STATUS,
        "initContainerStatuses": _CONTAINER_STATUS,
    },
}
_slim_pod = partial(
    pruned,
    shape=_POD
    | {"metadata": _METADATA | _ENDING | {"ownerReferences": _whole("uid", "kind", "name")}},
)
_slim_own_pod = partial(pruned, shape=_POD | {"metadata": _METADATA | _whole("annotations")})
_slim_claim = partial(pruned, shape={"metadata": _METADATA, "spec": ..., "status": _whole("phase")})
_slim_event = partial(
    pruned,
    shape={
        "metadata": IDENTITY,
        "involvedObject": _whole("uid"),
        **_whole("reason", "message", "lastTimestamp", "eventTime"),
    },
)

RESERVED_PODS = Query(PODS, RESERVATION_NAMESPACE, OWNER_LABEL, transform=_slim_own_pod)
"""All gates' pods in the namespace for reservations, watched as that namespace's runner."""


def own_pods(namespace: str) -> Query:
    """Gates' placeholders in the namespace, and any holders that an older release left there."""
    roles = f"{ROLE_LABEL} in ({PLACEHOLDER},{HOLDER})"
    return Query(PODS, namespace, roles, transform=_slim_own_pod)


def pods(namespace: str, selector: str | None = None) -> Query:
    return Query(PODS, namespace, selector, transform=_slim_pod)


def claims(namespace: str) -> Query:
    return Query(CLAIMS, namespace, transform=_slim_claim)


def quotas(namespace: str) -> Query:
    return Query(QUOTAS, namespace)


def pod_events(namespace: str, source: str) -> Query:
    return Query(
        EVENTS, namespace, fields=f"source={source},involvedObject.kind=Pod", transform=_slim_event
    )


def failed_creations(namespace: str) -> Query:
    """The Events in which a controller says why it cannot create a pod."""
    return Query(EVENTS, namespace, fields="reason=FailedCreate", transform=_slim_event)


def job_events(namespace: str, name: str) -> Query:
    fields = f"involvedObject.kind=Job,involvedObject.name={name}"
    return Query(EVENTS, namespace, fields=fields, transform=_slim_event)


def by_gate(obj: Json) -> list[str | None]:
    return [label_of(obj, OWNER_LABEL)]


def by_label(obj: Json) -> Iterable[Hashable]:
    return labels_of(obj).items()


def by_subject(event: Json) -> list[str | None]:
    return [dig(event, "involvedObject", "uid")]
