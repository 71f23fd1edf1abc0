"""Groups a database's real pods, its members, and judges its health by them. No I/O.

A database's operator may report it as healthy while pods are missing or Pending, so the pods are
checked too. A pool is a group of identical pods. A companion is an object that is applied together
with the database, and may have pods of its own.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from seatrial.gate.capacity.pools import Pool, pool_from_spec, pool_of
from seatrial.gate.judging.containers import obstacle, unpullable
from seatrial.gate.profiles.catalog import companion_replicas, profile_of, replicas_of
from seatrial.gate.profiles.checks import stale
from seatrial.gate.profiles.fields import Unreadable
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.redaction import redacted
from seatrial.gate.templates import Template
from seatrial.kube.objects import (
    condition_of,
    created_at,
    dig,
    is_ready,
    label_of,
    name_of,
    owners_of,
)
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import Health
from seatrial.model.gate_spec import GateSpec
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, warning

_LABEL_PART = re.compile("[-A-Za-z0-9_./]*")
REVISION = "controller-revision-hash"
_FIRST_REPORT = timedelta(seconds=1)  # Both times are rounded down to whole seconds.
_ON_VOLUMES = re.compile(
    "persistent ?volume|volume (node affinity|count|zone)|enough free storage", re.IGNORECASE
)


@dataclass(frozen=True)
class PoolMembers:
    """A pool, and its pods that exist now."""

    pool: Pool
    pods: list[Json] | None
    """None if the pool has no labels by which to find them."""
    own: bool = True
    """True for a pool of the database itself, and False for a companion's."""
    revision: str | None = None
    """The revision to which a StatefulSet is updating all these pods, if it is known."""
    jobs: Sequence[Json] = ()
    """The pods of the Jobs that prepare this pool's volumes, including finished ones."""

    @property
    def ready(self) -> int:
        return sum(map(is_ready, self.pods or []))

    @property
    def bound(self) -> int:
        """How many pods are scheduled. During a scale-down it can exceed the pool's count."""
        return sum("nodeName" in each["spec"] for each in self.pods or [])


def live_pools(spec: GateSpec, database: Json, companions: Sequence[Json]) -> list[Pool]:
    """The database's pools, derived from the live objects, or else from spec.capacity.pools."""
    with suppress(Unreadable):
        if derived := [pool_of(each) for each in replicas_of(database, companions)]:
            return derived
    return [pool_from_spec(each) for each in spec.capacity.pools]


def companion_pools(companions: Sequence[Json]) -> list[Pool]:
    """The companions' pools. A malformed companion is skipped, since it is about to be repaired."""
    pools = []
    for companion in companions:
        with suppress(Unreadable):
            pools += [pool_of(each) for each in companion_replicas(companion)]
    return pools


def selector_of(pool: Pool) -> str | None:
    labels = sorted(pool.labels.items())
    usable = all(key and _LABEL_PART.fullmatch(f"{key}{value}") for key, value in labels)
    return ",".join(f"{key}={value}" for key, value in labels) if labels and usable else None


def pods_matter(reading: Reading, template: Template, *, first: bool) -> bool:
    """Whether the pods must be watched, because they could explain or overrule the health.

    `first` says that the database has never been ready.
    """
    if reading.health is not Health.READY:
        return True
    profile = profile_of(template.body)
    return profile.has_operator if profile else first


def with_pods(
    reading: Reading, template: Template, members: Sequence[PoolMembers], *, first: bool
) -> Reading:
    """Overrule a healthy status if pods are missing or, before the first readiness, Pending."""
    profile = profile_of(template.body)
    if reading.retried and any(it.ready < it.pool.count for it in members if it.own):
        # Pods are unready too, so this is more than an error that a retry may clear.
        return replace(reading, retried=False)
    if reading.health is not Health.READY or (profile and not profile.has_operator):
        return reading
    for each in (each for each in members if each.own and each.pods is not None):
        pods = each.pods or []
        ready, wanted = each.ready, each.pool.count
        if profile and not template.ready_when and ready < wanted:
            figures = f"{ready} of {counted(wanted, 'pod')} of the pool {each.pool.name}"
            return Reading(Health.PROGRESSING, f"its status is healthy, with {figures} ready")
        if first and (pending := [pod for pod in pods if dig(pod, "status", "phase") == "Pending"]):
            message = f"its status is healthy, but the pod {name_of(pending[0])} is Pending"
            return Reading(Health.PROGRESSING, message)
    return reading


def pod_findings(template: Template, members: Sequence[PoolMembers]) -> Iterator[Finding]:
    """Pods that cannot be scheduled, and images that cannot be pulled."""
    yield from unpullable(_pods(members))
    for pod in _pods(members):
        scheduled = condition_of(pod, "PodScheduled")
        if scheduled.get("reason") != "Unschedulable":
            continue
        words = redacted(scheduled.get("message", ""), template.body)
        if _ON_VOLUMES.search(scheduled.get("message", "")):
            code, remedy = (
                GateCode.VOLUME_NOT_READY,
                "If it lasts, check the pod's claims and their class.",
            )
        else:
            code = GateCode.CAPACITY_LOST
            remedy = "Add capacity, and taint the database's nodes so that other pods keep off."
        yield warning(code, f"Pod/{name_of(pod)}", f"The pod cannot be scheduled: {words}", remedy)


def why_stuck(members: Sequence[PoolMembers]) -> str:
    """A sentence about the first pod that is stuck, with a leading space, or "" if none is."""
    for pod in _pods(members):
        if why := obstacle(pod):
            return f" {why}{_if_outdated(pod, members)}"
    return ""


def stuck_on_old_revision(members: Sequence[PoolMembers]) -> Iterator[Json]:
    """A StatefulSet's pods that are from before its last edit, and have never been Ready."""
    for each in members:
        for pod in (each.pods or []) if each.revision else []:
            if label_of(pod, REVISION) not in (None, each.revision) and not _has_been_ready(pod):
                yield pod


def _has_been_ready(pod: Json) -> bool:
    """Whether the pod was ever Ready.

    A new pod gets Ready=False as it starts. A later lastTransitionTime means it has changed since.
    """
    ready, started = condition_of(pod, "Ready"), dig(pod, "status", "startTime")
    if ready.get("status") == "True" or not ready:
        return bool(ready)
    if not (started and ready.get("lastTransitionTime")):
        return True
    changed = datetime.fromisoformat(ready["lastTransitionTime"]) - datetime.fromisoformat(started)
    return changed > _FIRST_REPORT


def _if_outdated(pod: Json, members: Sequence[PoolMembers]) -> str:
    """A hint to delete a pod of an old revision.

    A StatefulSet with OrderedReady replaces no pod while one is unready, even to fix that pod.
    """
    wanted = next((each.revision for each in members if pod in (each.pods or [])), None)
    if not wanted or label_of(pod, REVISION) in (None, wanted):
        return ""
    if any(label_of(each, REVISION) == wanted and not is_ready(each) for each in _pods(members)):
        return ""  # The edit itself may be broken, and deleting this pod would lose another member.
    return " It predates the last edit, and may have to be deleted for that to take effect."


def revision_for_all(database: Json) -> str | None:
    """The revision to which a StatefulSet is rolling all its pods, if its status is current."""
    if not is_stateful_set(database) or stale(database):
        return None
    strategy = dig(database, "spec", "updateStrategy") or {}
    rolls = strategy.get("type") != "OnDelete" and not dig(strategy, "rollingUpdate", "partition")
    return dig(database, "status", "updateRevision") if rolls else None


def is_stateful_set(obj: Json) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("apps/v1", "StatefulSet")


def _pods(members: Sequence[PoolMembers]) -> list[Json]:
    pods = {name_of(pod): pod for each in members for pod in (*(each.pods or []), *_last_job(each))}
    return [pods[name] for name in sorted(pods)]


def _last_job(members: PoolMembers) -> list[Json]:
    """The pods of the newest Job, unless one succeeded. Failed pods remain next to the retry."""
    newest = max(members.jobs, key=created_at, default={})
    pods = [each for each in members.jobs if owners_of(each) == owners_of(newest)]
    return [] if any(dig(each, "status", "phase") == "Succeeded" for each in pods) else pods
