"""The objects that are kept applied beside the database."""

from seatrial.gate.actions import Apply, Create, Warn
from seatrial.gate.reconcile.scope import Scope
from seatrial.gate.reconcile.takeover import require_takeover
from seatrial.gate.templates import Template, digest_of
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import CompanionRecord
from seatrial.model.gate_spec import MAX_COMPANIONS
from seatrial.model.verdict import warning


def intend(scope: Scope) -> None:
    """Give each a record, to be stored before it is created, so that a deletion finds them all."""
    status, current = scope.status, [each.record for each in scope.gate.companions]
    identities = {each.identity for each in current}
    former = [each for each in status.companions if each.identity not in identities]
    kept = [status.companion(each) or CompanionRecord(**dict(each)) for each in current]
    status.companions = [*former[-MAX_COMPANIONS:], *kept]


def put(scope: Scope, template: Template, existing: Json | None) -> bool:
    """Create or apply it. True once that has been done."""
    record, place = scope.status.companion(template.record), scope.locate(template.record)
    assert record is not None
    create = Create(place, template)
    stored = scope.snapshot.outcomes.get(create.key)
    if not isinstance(stored, dict):
        if existing:
            require_takeover(scope, template, existing)
        write = Apply(place, template, uid_of(existing)) if existing else create
        if (stored := scope.perform(write)) is None:
            return False
    record.api_version, record.digest = template.record.api_version, template.digest
    record.uid, record.content = uid_of(stored), _content(template, stored)
    return True


def repair(scope: Scope) -> None:
    """Undo what others have done to those that have been applied."""
    for template in scope.gate.companions if scope.database else ():
        record = scope.status.companion(template.record)
        if record is None or record.uid is None or record.digest != template.digest:
            continue  # Its edit is yet to be applied.
        obj, uid = scope.follow(template.record), record.uid
        is_intact = obj and uid_of(obj) == uid and _content(template, obj) == record.content
        if is_intact or (obj and is_deleting(obj)):
            continue
        if put(scope, template, obj) and record.uid != uid:
            message = f"{template} was deleted, and has been created again from the spec."
            remedy = "Check whether it held data."
            scope.act(Warn(warning(GateCode.COMPANION_RECREATED, str(template), message, remedy)))


def _content(template: Template, obj: Json) -> str:
    """See `CompanionRecord.content`."""
    ignored = ("apiVersion", "kind", "metadata", "status")
    fields = {key: value for key, value in obj.items() if key not in ignored}
    if template.record.is_secret:
        # Whoever reads the status could guess from the digest what others have put in the Secret.
        stated = {*(template.body.get("data") or {}), *(template.body.get("stringData") or {})}
        if data := {key: it for key, it in fields.pop("data", {}).items() if key in stated}:
            fields["data"] = data
    return digest_of([fields, obj["metadata"].get("labels")])
