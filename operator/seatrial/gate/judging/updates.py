"""Telling an update of the database from a loss of its readiness. No I/O."""

import math
from collections.abc import Sequence
from datetime import datetime

from seatrial.gate.profiles.profile import Reading
from seatrial.gate.templates import digest_of
from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.gate import DatabaseRecord, Health

_RETRY_SECONDS = 300
"""How long an error that the operator retries is no verdict. Strimzi's passes are 120 s apart."""


def note_health(
    record: DatabaseRecord, objects: Sequence[Json], reading: Reading, timeout: float, at: datetime
) -> None:
    """`objects` are the database and its companions, an edit of which is an update too."""
    # Not the generation, which also counts changes of status where that is no subresource.
    spec = digest_of([each.get("spec") for each in objects])
    if record.changed_at and at.timestamp() >= record.changed_at.timestamp() + timeout:
        record.changed_at = None
    changed = spec != record.ready_spec or record.changed_at is not None
    # An edit that undoes an unfinished update brings back the spec that was ready, but no pods.
    changed = changed or record.updating_since is not None
    updating = changed if reading.updating is None else reading.updating
    was_well = record.ready_spec and record.health not in (Health.PROGRESSING, Health.FAILED)
    record.health, record.message = reading.health, reading.message
    if reading.health is Health.READY:
        # Such a status stays healthy until the rollout begins, and between one pod and the next.
        undated = dig(objects[0], "status", "observedGeneration") is None
        if undated and was_well and spec != record.ready_spec and "status" in objects[0]:
            record.changed_at = at
        record.ready_spec, record.updating_since, record.retrying_since = spec, None, None
    elif reading.health is Health.PROGRESSING and updating and was_well:
        record.updating_since = record.updating_since or record.changed_at or at
        if at.timestamp() < record.updating_since.timestamp() + timeout:
            record.health = Health.UPDATING
    elif reading.retried and was_well:
        record.retrying_since = record.retrying_since or at
        if at.timestamp() < record.retrying_since.timestamp() + min(timeout, _RETRY_SECONDS):
            record.health = Health.UPDATING


def update_deadline(record: DatabaseRecord, timeout: float) -> float:
    """When to look again. Times are rounded down by up to 1 s."""
    if record.health is not Health.UPDATING:
        return math.inf
    if record.updating_since:
        return record.updating_since.timestamp() + timeout + 1
    assert record.retrying_since is not None
    return record.retrying_since.timestamp() + min(timeout, _RETRY_SECONDS) + 1
