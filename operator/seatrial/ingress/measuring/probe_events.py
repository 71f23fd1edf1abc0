"""Explains a replica's trouble from the kubelet's Events about its probes.

Only an Event shows that a liveness probe killed a container. The pod's status does not, and shows
no restart either until the container has drained, which can take minutes.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, GuardViolation
from seatrial.kube.client import Client, Query
from seatrial.kube.errors import KubeError
from seatrial.kube.objects import dig, name_of, uid_of
from seatrial.kube.resources import EVENTS
from seatrial.model.base import Json

_KILLED = 137
_MAX_QUOTE = 300


def running_since(pod: Json) -> str:
    """Return when the youngest of the pod's running containers started."""
    containers = dig(pod, "status", "containerStatuses") or []
    return max(
        (dig(each, "state", "running", "startedAt") or "" for each in containers), default=""
    )


async def with_cause(client: Client, namespace: str, violation: GuardViolation) -> GuardViolation:
    """Add the likely cause to a restart or a loss of readiness."""
    if violation.code not in (RESTARTED, LOST_READINESS) or violation.oom_killed:
        return violation
    events = await _events(client, namespace, f"involvedObject.uid={violation.uid}")
    return explained(violation, events)


async def find_liveness_kill(
    client: Client, namespace: str, pods: Iterable[Json]
) -> GuardViolation | None:
    """Return a violation for a replica that is still Ready, although it is being killed."""
    events = await _events(client, namespace, "reason=Killing")
    for pod in pods:
        own = [each for each in events if dig(each, "involvedObject", "uid") == uid_of(pod)]
        # A pod with no running container, such as an evicted one, has only old Events.
        if (since := running_since(pod)) and _latest(own, "failed liveness probe", since):
            return GuardViolation(RESTARTED, name_of(pod), "is shutting down", uid_of(pod), since)
    return None


def explained(violation: GuardViolation, events: Sequence[Json]) -> GuardViolation:
    """Return the violation with what its pod's Events say about it."""

    def quote(words: str) -> str:
        message = _latest(events, words, violation.started_at)
        return f' ("{" ".join(message.split())[:_MAX_QUOTE]}")' if message else ""

    if _latest(events, "failed liveness probe", violation.started_at):
        what = violation.evidence
        if violation.code == LOST_READINESS:
            what = "lost Ready and is shutting down"
        evidence = f"{what} after failing its liveness probe{quote('Liveness probe')}"
        return replace(violation, code=RESTARTED, evidence=evidence, by_liveness_probe=True)
    if violation.code == LOST_READINESS:
        return replace(violation, evidence=violation.evidence + quote("Readiness probe"))
    if violation.exit_code != _KILLED:
        return violation
    # A container runtime can miss the kernel's OOM notification, and then reports only the SIGKILL.
    evidence = f"{violation.evidence}, suspected to be for lack of memory"
    return replace(violation, evidence=evidence, short_of_memory=True)


def _latest(events: Sequence[Json], words: str, after: str) -> str:
    """Return the latest message with those words. One from the second `after` is about the
    container before."""
    found = [
        (at, each["message"])
        for each in events
        if (at := each.get("lastTimestamp") or "") > after and words in each.get("message", "")
    ]
    return str(max(found)[1]) if found else ""


async def _events(client: Client, namespace: str, fields: str) -> list[Json]:
    with suppress(KubeError):
        return (await client.list_all(Query(EVENTS, namespace, fields=fields)))[0]
    return []
