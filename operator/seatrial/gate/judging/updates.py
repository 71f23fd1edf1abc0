"""Decides whether a database that is not ready is being updated, or is degraded. No I/O.

It also decides when an edit is complete, and records both in the database's status record.
"""

import math
from collections.abc import Sequence
from datetime import datetime

from seatrial.gate.capacity.demand import rollout_digest
from seatrial.gate.judging.members import PoolMembers
from seatrial.gate.profiles.profile import Reading
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import dig, name_of, uid_of
from seatrial.model.base import Json
from seatrial.model.gate import DatabaseRecord, Health
from seatrial.model.gate_spec import MAX_PODS

_RETRY_SECONDS = 300
"""How long an error that the database's operator retries is tolerated.

Strimzi reconciles every 120 s, so this allows for two retries.
"""
_SETTLE_SECONDS = 10
"""How long a status without observedGeneration must stay healthy after an edit."""
_UID_LENGTH = 8
"""How much of each pod's UID is stored, to keep the status small."""


def with_edit(
    record: DatabaseRecord,
    objects: Sequence[Json],
    reading: Reading,
    members: Sequence[PoolMembers],
    at: datetime,
) -> Reading:
    """Overrule a healthy status until the last edit has reached the pods.

    A database's status may stay healthy until the rollout starts, and between one pod and the next.
    `objects` are the database and its companion objects, whose edits count too.
    """
    is_edited = record.ready_spec is not None and _is_changed(record, objects)
    outdated = _outdated(record, members, is_edited=is_edited)
    since, record.changed_at = record.changed_at or at, None
    if reading.health is not Health.READY or not is_edited:
        return reading
    if outdated:
        message = f"its operator has yet to replace the pod {min(map(name_of, outdated))}"
        return Reading(Health.PROGRESSING, message, updating=True)
    is_undated = "status" in objects[0] and dig(objects[0], "status", "observedGeneration") is None
    if is_undated and (at - since).total_seconds() < _SETTLE_SECONDS:
        record.changed_at = since
        message = f"its status is healthy, and must stay so for {_SETTLE_SECONDS} s after a change"
        return Reading(Health.PROGRESSING, message, updating=True)
    return reading


def _outdated(
    record: DatabaseRecord, members: Sequence[PoolMembers], *, is_edited: bool
) -> list[Json]:
    """The pods that predate the edit.

    A pod is assumed to match the spec that was current when the pod was first seen.
    """
    known = (record.pod_revisions or {}) if is_edited else {}
    revisions, outdated = {}, []
    for each in members:
        if not (each.own and (digest := rollout_digest(each.pool))):
            continue
        for pod in each.pods or []:
            uid = uid_of(pod)[:_UID_LENGTH]
            revisions[uid] = known.get(uid, digest)
            outdated += [pod] if revisions[uid] != digest else []
    record.pod_revisions = dict(sorted(revisions.items())[:MAX_PODS]) or None
    return outdated


def _spec_digest(objects: Sequence[Json]) -> str:
    """A hash of the specs.

    The generation will not do: without a status subresource, every status change increments it.
    """
    return digest_of([each.get("spec") for each in objects])


def _is_changed(record: DatabaseRecord, objects: Sequence[Json]) -> bool:
    # Reverting an unfinished update restores the spec that was ready, but not yet its pods.
    return _spec_digest(objects) != record.ready_spec or record.updating_since is not None


def note_health(
    record: DatabaseRecord, objects: Sequence[Json], reading: Reading, timeout: float, at: datetime
) -> None:
    """Record the health, as Updating if an update or a retried error is still within its time."""
    updating = _is_changed(record, objects) if reading.updating is None else reading.updating
    was_well = bool(record.ready_spec) and record.health not in (Health.PROGRESSING, Health.FAILED)
    is_resumed = (record.stopped or record.paused) and not (reading.stopped or reading.paused)
    if is_resumed:  # Starting again after a stop or a pause counts as an update.
        updating, was_well, record.updating_since = True, bool(record.ready_spec), at
    record.health, record.message = reading.health, reading.message
    record.stopped, record.paused = reading.stopped or None, reading.paused or None
    if reading.health is Health.READY:
        record.ready_spec = _spec_digest(objects)
        record.updating_since = record.retrying_since = None
    elif reading.health is Health.PROGRESSING and updating and was_well:
        record.updating_since = record.updating_since or at
        if at.timestamp() < record.updating_since.timestamp() + timeout:
            record.health = Health.UPDATING
    elif reading.retried and was_well:
        record.retrying_since = record.retrying_since or at
        if at.timestamp() < record.retrying_since.timestamp() + min(timeout, _RETRY_SECONDS):
            record.health = Health.UPDATING


def update_deadline(record: DatabaseRecord, timeout: float) -> float:
    """When the recorded health must be judged again. Stored times are rounded down by up to 1 s."""
    if record.changed_at:
        return record.changed_at.timestamp() + _SETTLE_SECONDS
    if record.health is not Health.UPDATING:
        return math.inf
    if record.updating_since:
        return record.updating_since.timestamp() + timeout + 1
    assert record.retrying_since is not None
    return record.retrying_since.timestamp() + min(timeout, _RETRY_SECONDS) + 1
