"""A snapshot as a JSON document."""

import re
from dataclasses import asdict
from typing import Any

from seatrial.pinning.pod.snapshot import Snapshot


def to_document(snapshot: Snapshot) -> dict[str, Any]:
    return asdict(snapshot, dict_factory=lambda pairs: {_camel(key): it for key, it in pairs})


def from_document(document: object) -> Snapshot:
    """Raises ValueError, and names the first field that is wrong."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    # A field that is misspelt must not pass for one that is absent.
    config = ConfigDict(alias_generator=_camel, extra="forbid")
    try:  # only a type around a dataclass takes a configuration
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
