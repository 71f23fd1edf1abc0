"""Go-style durations, such as `500ms` and `1h30m`."""

import re
from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from seatrial.model.base import Rule

_SECONDS_PER = {"ms": Fraction(1, 1000), "s": Fraction(1), "m": Fraction(60), "h": Fraction(3600)}
# Five digits and four terms keep every match below the 292 years at which Go's parser overflows.
_TERM = "([0-9]{1,5}(?:[.][0-9]{1,6})?)(ms|s|m|h)"
_PATTERN = f"^(0|({_TERM}){{1,4}})$"
_HINT = "must be a duration such as 500ms, 90s or 1h30m"


def parse_duration(text: str) -> float:
    """The duration in seconds."""
    if not re.fullmatch(_PATTERN, text):
        raise ValueError(f"{text!r} {_HINT}")
    # Exactly, so that 700ms equals 0.7s here as it does in the API server's rules.
    terms = re.findall(_TERM, text)
    return float(sum(Fraction(number) * _SECONDS_PER[unit] for number, unit in terms))


def format_duration(seconds: float) -> str:
    """The shortest text that `parse_duration` reads back, to the microsecond."""
    minutes, rest = divmod(round(seconds, 6), 60)
    hours, minutes = divmod(int(minutes), 60)
    if not hours and not minutes and 0 < rest < 1:
        return f"{rest * 1000:g}ms"
    terms = [(str(hours), "h"), (str(minutes), "m"), (f"{rest:.6f}".rstrip("0").rstrip("."), "s")]
    return "".join(number + unit for number, unit in terms if number != "0") or "0s"


def format_ms(milliseconds: float) -> str:
    """A measured time for people: `212 ms`, `2.31 s`."""
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.2f} s"


Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value) if isinstance(value, str) else value),
    PlainSerializer(format_duration),
    WithJsonSchema({"type": "string", "maxLength": 32}),
    Rule(f"self.matches('{_PATTERN}')", _HINT),
]
"""Seconds in Python, text in the API."""


def at_least(minimum: str) -> Rule:
    # A malformed value is left to the rule above, so that it gets one message and not two.
    return Rule(
        f"!self.matches('{_PATTERN}') || duration(self) >= duration('{minimum}')",
        f"must be at least {minimum}",
    )


def at_most(maximum: str) -> Rule:
    return Rule(
        f"!self.matches('{_PATTERN}') || duration(self) <= duration('{maximum}')",
        f"must be at most {maximum}",
    )


PositiveDuration = Annotated[Duration, at_least("1ms")]
