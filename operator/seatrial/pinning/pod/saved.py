"""Converts a node's snapshot to and from the JSON that `seatrial cpus snapshot` saves.

The JSON keys are the dataclasses' field names in camelCase, so renaming a field would break saved
snapshots.
"""

import re
from dataclasses import asdict
from typing import Any

from seatrial.pinning.pod.snapshot import Snapshot


def to_document(snapshot: Snapshot) -> dict[str, Any]:
    return asdict(snapshot, dict_factory=lambda pairs: {_camel(key): it for key, it in pairs})


def from_document(document: object) -> Snapshot:
    """Validate and load a snapshot. Raises ValueError, which names the first invalid field."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    # Forbid unknown fields, or a misspelt optional field would be taken as absent.
    config = ConfigDict(alias_generator=_camel, extra="forbid")
    # TypeAdapter accepts no config for a bare dataclass, so the snapshot is wrapped in a tuple.
    try:
        return TypeAdapter(tuple[Snapshot], config=config).validate_python([document])[0]
    except ValidationError as problem:
        first = problem.errors()[0]
        path = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in first["loc"][1:])
        reason = _REASONS.get(first["type"]) or first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{path.lstrip('.') or 'the document'}: {reason}") from None


_REASONS = {
    "missing": "it is missing",
    "dataclass_type": "it is not a JSON object",
    "tuple_type": "it is not a list",
    "unexpected_keyword_argument": "there is no such field",
}


def _camel(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)
