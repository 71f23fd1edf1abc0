"""Reads when things happened from the timestamps in pods, Events and managedFields."""

from collections.abc import Iterable
from datetime import datetime

from seatrial.kube.informer import Change
from seatrial.kube.objects import condition_of, dig, is_ready
from seatrial.model.base import Json

SLACK_SECONDS = 2
"""By how much the timestamps of two components may disagree."""
# A pod that became Ready this long after its containers started may well have been Ready before.
_MAX_READINESS_SECONDS = 600


def moment(text: str | None) -> float | None:
    return None if text is None else datetime.fromisoformat(text).timestamp() // 1


def occurrences(events: Iterable[Json]) -> list[Change]:
    """The first and the latest occurrence of each Event, oldest first."""
    found = []
    for event in events:
        created = event["metadata"]["creationTimestamp"]
        first = moment(event.get("firstTimestamp") or event.get("eventTime") or created) or 0
        found.append(Change("ADDED", {**event, "count": 1}, first))
        if (count := dig(event, "series", "count") or event.get("count") or 1) > 1:
            last = moment(dig(event, "series", "lastObservedTime") or event.get("lastTimestamp"))
            found.append(Change("MODIFIED", {**event, "count": count}, last or first))
    # Within one second the name decides, which ends in the sender's time in nanoseconds.
    return sorted(found, key=lambda each: (each.at, each.object["metadata"]["name"]))


def written(obj: Json, part: str, field: str) -> float | None:
    """When the writer of a field, such as metadata.finalizers, last changed any of its fields."""
    writes = obj["metadata"].get("managedFields") or []
    owners = (it for it in writes if dig(it, "fieldsV1", f"f:{part}", f"f:{field}") is not None)
    return max(filter(None, (moment(each.get("time")) for each in owners)), default=None)


def true_since(pod: Json, name: str) -> float | None:
    condition = condition_of(pod, name)
    is_true = condition.get("status") == "True"
    return moment(condition.get("lastTransitionTime")) if is_true else None


def first_running(pod: Json) -> float | None:
    """When all containers had first started. A pod's status remembers only one restart."""
    started = []
    for container in dig(pod, "status", "containerStatuses") or [{}]:
        state = {0: "state", 1: "lastState"}.get(container.get("restartCount", 0), "")
        run = dig(container, state, "running") or dig(container, state, "terminated")
        if not (at := moment(dig(run, "startedAt"))):
            return None
        started.append(at)
    return max(started)


def first_ready(pod: Json) -> float | None:
    """When the pod became Ready, unless it may have been Ready before that."""
    ready, running = true_since(pod, "Ready"), first_running(pod)
    restarted = any(it.get("restartCount") for it in dig(pod, "status", "containerStatuses") or [])
    is_first = ready and running and not restarted and ready - running <= _MAX_READINESS_SECONDS
    return ready if is_first else None


def was_never_ready(pod: Json) -> bool:
    """The kubelet sets Ready to False when it takes a pod on, and it keeps that time until True."""
    since = moment(condition_of(pod, "Ready").get("lastTransitionTime"))
    taken_on = moment(dig(pod, "status", "startTime"))
    is_unchanged = since is None or taken_on is None or since <= taken_on + SLACK_SECONDS
    return not is_ready(pod) and is_unchanged
