"""Go-style durations, such as `500ms` and `1h30m`, which may also begin with days: `3d`."""

import re
from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from seatrial.model.base import Rule

_MS_PER = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
# The limits on digits and terms keep every match below the 292 years at which Go's parser
# overflows. Two decimals make any number of days a whole number of seconds.
_DAYS = "[0-9]{1,4}([.][0-9]{1,2})?d"
_TERM = "[0-9]{1,5}([.][0-9]{1,6})?(ms|s|m|h)"
_PATTERN = f"^(0|({_DAYS}|{_TERM})({_TERM}){{0,3}})$"
_HINT = "must be a duration such as 500ms, 90s, 1h30m or 3d"


def parse_duration(text: str) -> float:
    """Return the duration in seconds."""
    if not re.fullmatch(_PATTERN, text):
        raise ValueError(f"{text!r} {_HINT}")
    # Use exact arithmetic, so that 700ms equals 0.7s here as it does in the API server's rules.
    terms = re.findall("([0-9.]+)([a-z]+)", text)
    return float(sum(Fraction(number) * _MS_PER[unit] for number, unit in terms) / 1000)


def format_duration(seconds: float) -> str:
    """The shortest text that `parse_duration` reads back, to the microsecond.

    It counts hours and never days, since stored digests of specs are made from this text.
    """
    minutes, rest = divmod(round(seconds, 6), 60)
    hours, minutes = divmod(int(minutes), 60)
    if not hours and not minutes and 0 < rest < 1:
        return f"{rest * 1000:g}ms"
    terms = [(str(hours), "h"), (str(minutes), "m"), (f"{rest:.6f}".rstrip("0").rstrip("."), "s")]
    return "".join(number + unit for number, unit in terms if number != "0") or "0s"


def format_ms(milliseconds: float) -> str:
    """Format a measured time for a message: `0.35 ms`, `212 ms`, `2.31 s`."""
    if abs(milliseconds) < 10:
        return f"{round(milliseconds, 3):.2g} ms"
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.2f} s"


Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value) if isinstance(value, str) else value),
    PlainSerializer(format_duration),
    WithJsonSchema({"type": "string", "maxLength": 32}),
    Rule(f"self.matches('{_PATTERN}')", _HINT),
]
"""Seconds in Python, text in the API."""


def in_cel(field: str) -> str:
    """A CEL expression for the value of a well-formed duration.

    CEL's `duration` knows no days and cannot be multiplied. So each day is read as one hour, and
    its other 23 are added as the difference of two timestamps.
    """
    rest = f"int(double({field}.split('d')[0]) * 82800.0 + 0.5)"
    with_days = f"duration({field}.replace('d', 'h')) + (timestamp({rest}) - timestamp(0))"
    return f"({field}.contains('d') ? {with_days} : duration({field}))"


def at_least(minimum: str) -> Rule:
    return _bound(">=", minimum, f"must be at least {minimum}")


def at_most(maximum: str) -> Rule:
    return _bound("<=", maximum, f"must be at most {maximum}")


def _bound(comparison: str, limit: str, message: str) -> Rule:
    # A malformed value is left to the type's own rule, so that it gets one message and not two.
    within = f"{in_cel('self')} {comparison} duration('{format_duration(parse_duration(limit))}')"
    return Rule(f"!self.matches('{_PATTERN}') || {within}", message)


PositiveDuration = Annotated[Duration, at_least("1ms")]
