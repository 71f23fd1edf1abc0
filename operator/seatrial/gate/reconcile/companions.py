"""Creates and repairs the companions of a GatedDatabaseCluster ("gate").

A companion is an object in spec.database.companions, such as a KafkaNodePool. The gate creates it
with the database and keeps it applied.
"""

from seatrial.gate.actions import Apply, Create, PostWarning
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import check_may_write
from seatrial.gate.templates import Template, digest_of
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import CompanionRecord
from seatrial.model.gate_spec import MAX_COMPANIONS
from seatrial.model.verdict import warning


def add_records(scope: Scope) -> None:
    """Add a status record for each companion before it is created, so a teardown finds them all."""
    status, current = scope.status, [each.record for each in scope.gate.companions]
    identities = {each.identity for each in current}
    # A companion that has left the spec keeps its record, because its object may still exist.
    former = [each for each in status.companions if each.identity not in identities]
    kept = [status.companion(each) or CompanionRecord(**dict(each)) for each in current]
    status.companions = [*former[-MAX_COMPANIONS:], *kept]


def create_or_apply(scope: Scope, template: Template, existing: Json | None) -> bool:
    """Create or apply the companion. Returns True once the write has succeeded."""
    record, ref = scope.status.companion(template.record), scope.locate(template.record)
    assert record is not None
    create = Create(ref, template)
    # If the previous reconcile created it, use that reply instead of applying it again.
    stored = scope.snapshot.outcomes.get(create.key)
    if not isinstance(stored, dict):
        if existing:
            check_may_write(scope, template, existing)
        write = Apply(ref, template, uid_of(existing)) if existing else create
        if (stored := scope.perform(write)) is None:
            return False
    record.api_version, record.digest = template.record.api_version, template.digest
    record.uid, record.content = uid_of(stored), _content_hash(template, stored)
    return True


def repair(scope: Scope) -> None:
    """Apply again any companion that someone else has changed or deleted."""
    for template in scope.gate.companions if scope.database else ():
        record = scope.status.companion(template.record)
        if record is None or record.uid is None or record.digest != template.digest:
            continue  # The stage that applies edits will write this one.
        obj, uid = scope.follow(template.record), record.uid
        is_intact = obj and uid_of(obj) == uid and _content_hash(template, obj) == record.content
        if is_intact or (obj and is_deleting(obj)):
            continue
        if create_or_apply(scope, template, obj) and record.uid != uid:
            message = f"{template} was deleted, and has been created again from the spec."
            remedy = "Check whether it held data."
            scope.act(
                PostWarning(warning(GateCode.COMPANION_RECREATED, str(template), message, remedy))
            )


def _content_hash(template: Template, obj: Json) -> str:
    """A hash of the object's labels and content, to detect changes made by others."""
    ignored = ("apiVersion", "kind", "metadata", "status")
    fields = {key: value for key, value in obj.items() if key not in ignored}
    if template.record.is_secret:
        # Hash only the keys that the spec sets. A reader of the status could otherwise use the hash
        # to guess values that others have added to the Secret.
        stated = {*(template.body.get("data") or {}), *(template.body.get("stringData") or {})}
        if data := {key: it for key, it in fields.pop("data", {}).items() if key in stated}:
            fields["data"] = data
    return digest_of([fields, obj["metadata"].get("labels")])
