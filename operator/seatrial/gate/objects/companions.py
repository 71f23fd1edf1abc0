"""The objects that are kept applied beside the database."""

import math
import time

from seatrial.gate.context import Gate
from seatrial.gate.objects import writing
from seatrial.gate.objects.following import Followed, follow
from seatrial.gate.objects.places import fetch
from seatrial.gate.objects.takeover import require_takeover
from seatrial.gate.templates import Template, digest_of
from seatrial.gate.watcher import Watcher
from seatrial.kube.objects import is_deleting, uid_of
from seatrial.model.base import Json
from seatrial.model.gate import CompanionRecord
from seatrial.model.gate_spec import MAX_COMPANIONS
from seatrial.model.verdict import warning

_REPAIR_SECONDS = 5  # so that a fight with another controller stays slow


def intend_companions(gate: Gate) -> None:
    """Give each a record, to be stored before it is created, so that a deletion finds them all."""
    status, current = gate.status, [each.record for each in gate.companions]
    identities = {each.identity for each in current}
    former = [each for each in status.companions if each.identity not in identities]
    kept = [status.companion(each) or CompanionRecord(**dict(each)) for each in current]
    status.companions = [*former[-MAX_COMPANIONS:], *kept]


async def put_companion(gate: Gate, template: Template) -> Json:
    record = gate.status.companion(template.record)
    assert record is not None
    if existing := await fetch(gate, template.record):
        await require_takeover(gate, template, existing)
        stored = await writing.apply(gate, template, existing)
    else:
        stored = await writing.create(gate, template)
    record.api_version, record.digest = template.record.api_version, template.digest
    record.uid, record.content = uid_of(stored), _content(stored)
    return stored


class Companions:
    """Those in the spec, as they are now."""

    def __init__(self, gate: Gate, followed: list[tuple[Template, Followed]]) -> None:
        self._gate, self._followed = gate, followed
        self._repair_at = 0.0

    @classmethod
    async def follow(cls, gate: Gate, watcher: Watcher) -> "Companions":
        templates = gate.companions
        return cls(gate, [(e, await follow(gate, watcher, e.record)) for e in templates])

    def live(self) -> list[Json]:
        return [each.latest for _, each in self._followed if each.latest]

    async def keep(self) -> float:
        """Undo what others have done to them. Returns when to come back."""
        astray = [each for each in self._followed if self._is_astray(*each)]
        if not astray:
            return math.inf
        if time.time() < self._repair_at:
            return self._repair_at
        self._repair_at = time.time() + _REPAIR_SECONDS
        for template, followed in astray:
            was_gone = followed.latest is None
            followed.expect(await put_companion(self._gate, template))
            if was_gone:
                message = f"{template} was deleted, and has been created again from the spec."
                remedy = "Check whether it held data."
                await self._gate.warn(warning("CompanionRecreated", str(template), message, remedy))
        return self._repair_at

    def _is_astray(self, template: Template, followed: Followed) -> bool:
        record, obj = self._gate.status.companion(template.record), followed.latest
        if record is None or record.uid is None or record.digest != template.digest:
            return False  # its edit is yet to be applied
        if obj and is_deleting(obj):
            return False
        return obj is None or (uid_of(obj), _content(obj)) != (record.uid, record.content)


def _content(obj: Json) -> str:
    unsaid = ("apiVersion", "kind", "metadata", "status")
    said = {key: value for key, value in obj.items() if key not in unsaid}
    return digest_of([said, obj["metadata"].get("labels")])
