"""Keeps deeply nested JSON from crashing the operator.

The API server admits 10,000 levels in a gate's template, and no schema can lower that. Python's
parser fails at about 1,000, so one such gate would end kopf's watch and the operator at each start.
"""

import json
import re
from contextlib import suppress
from typing import Any

from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.model.gate_spec import MAX_DEPTH, is_deeper

# This is more than a spec may have, so a spec that was truncated is refused and never acted on.
_KEPT_LEVELS = MAX_DEPTH + 20
_UP_TO_A_BRACKET = re.compile(r'(?:[^][{}"]++|"(?:[^"\\]++|\\.)*+")*+([][{}])')


class DepthLimitedDecoder(json.JSONDecoder):
    """Decodes a value that is nested too deeply as null."""

    def decode(self, s: str, *_: Any) -> Any:
        with suppress(RecursionError):
            value = super().decode(s)
            # kopf deep-copies each gate, and that fails at fewer levels than parsing does.
            is_suspect = GATED_DATABASE_CLUSTER.name in s and _most_levels(s) > _KEPT_LEVELS
            if not (is_suspect and is_deeper(value, _KEPT_LEVELS)):
                return value
        return super().decode(_cut(s))


def limit_json_depth() -> None:
    """Replace the decoder of the whole process: kopf calls `json.loads`, and has no setting."""
    json._default_decoder = DepthLimitedDecoder()  # type: ignore[attr-defined]


def _most_levels(text: str) -> int:
    """A cheap upper bound on the depth. It skips `{}`, of which managedFields mostly consists."""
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
