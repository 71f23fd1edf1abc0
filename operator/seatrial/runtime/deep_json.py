"""Reading JSON that is nested deeper than Python can follow.

The API server admits 10,000 levels in a gate's template, and no schema can lower that. Python gives
up at about 1,000. That ends kopf's watch and with it the operator, at every start.
"""

import json
import re
from contextlib import suppress
from typing import Any

from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.model.gate_spec import MAX_DEPTH, is_deeper

# Well past what a spec may have, so that one that was cut is refused and never acted on.
_KEPT_LEVELS = MAX_DEPTH + 20
_UP_TO_A_BRACKET = re.compile(r'(?:[^][{}"]++|"(?:[^"\\]++|\\.)*+")*+([][{}])')


class DepthLimitedDecoder(json.JSONDecoder):
    """Reads whatever is too deep as null."""

    def decode(self, s: str, *_: Any) -> Any:
        with suppress(RecursionError):
            value = super().decode(s)
            # kopf copies a gate, which takes fewer levels to fail than reading it does.
            is_suspect = GATED_DATABASE_CLUSTER.name in s and _most_levels(s) > _KEPT_LEVELS
            if not (is_suspect and is_deeper(value, _KEPT_LEVELS)):
                return value
        return super().decode(_cut(s))


def limit_json_depth() -> None:
    """For the whole process, since kopf calls `json.loads` and has no setting for it."""
    json._default_decoder = DepthLimitedDecoder()  # type: ignore[attr-defined]


def _most_levels(text: str) -> int:
    """A bound that spares most gates the walk. Their managed fields are mostly empty objects."""
    return text.count("[") + text.count("{") - text.count("{}") + 1


def _cut(text: str) -> str:
    kept, depth, start, end = [], 0, 0, 0
    while bracket := _UP_TO_A_BRACKET.match(text, end):
        end = bracket.end()
        if bracket[1] in "[{":
            depth += 1
            if depth == _KEPT_LEVELS + 1:
                kept += [text[start : end - 1], "null"]
        else:
            depth -= 1
            if depth == _KEPT_LEVELS:
                start = end
    return "".join([*kept, text[start:]])
