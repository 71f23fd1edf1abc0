"""The type of thresholds.failOn, which every trial has."""

from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from seatrial.model.codes import Code
from seatrial.model.codes.common import CommonCode

_MAX_CODES = 32
# These are no fault that a finished run can have, so listing one would only mislead.
_NOT_ALLOWED = {
    CommonCode.MISSING_GRANT,
    CommonCode.INVALID_SPEC,
    CommonCode.STATUS_UNREADABLE,
    CommonCode.CLASS_NOT_FOUND,
    CommonCode.TIMEOUT_TOO_SHORT,
    CommonCode.BASELINE_STARTED,
}


@dataclass(frozen=True)
class CodesOf:
    """Limits a list to a kind's codes and the common ones: `Annotated[list[str], CodesOf(X)]`."""

    own: type[Code]

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        codes = {each.value for each in (*CommonCode, *self.own)} - _NOT_ALLOWED
        code = core_schema.literal_schema(sorted(codes))
        return core_schema.list_schema(code, max_length=_MAX_CODES)
