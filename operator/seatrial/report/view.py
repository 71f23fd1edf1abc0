"""What a report shows of a status, whatever the format. Any text in it may be anyone's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Literal

from seatrial.model.duration import format_ms
from seatrial.model.stats import Distribution
from seatrial.report.figures import Figure

# What steers a terminal, reverses the text after it, or may not appear in XML.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LINE_BREAKS = re.compile(r"[\n\r\x85\u2028\u2029]+")


class Tone(StrEnum):
    GOOD = auto()
    BAD = auto()
    WARNING = auto()
    NEUTRAL = auto()


@dataclass(frozen=True)
class Marked:
    """Words that are good or bad news."""

    text: str
    tone: Tone

    def __str__(self) -> str:
        return self.text


TIMED_OUT_MARK = Marked("timed out", Tone.BAD)


@dataclass(frozen=True)
class Note:
    text: str
    style: Literal["", "bold", "dim"] = ""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    """None is shown as a dash."""
    left: int = 1
    """So many columns are text, and the rest figures."""


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    """One of the page's, without its prefix."""
    values: Sequence[float | None]
    """None where nothing was measured, and TIMED_OUT where it never ended."""


@dataclass(frozen=True)
class Curves:
    title: str
    unit: Literal["ms", "bytes"]
    routes: Sequence[int]
    series: Sequence[Series]


@dataclass(frozen=True)
class Stacks:
    """A bar of milliseconds for each label."""

    title: str
    caption: str
    labels: Sequence[str]
    series: Sequence[Series]
    stuck_in: Sequence[str | None]
    """For a bar that never ended, where."""


@dataclass(frozen=True)
class Stretch:
    label: str
    state: str
    colour: str
    start: float
    seconds: float | None
    """None if it has no end."""


@dataclass(frozen=True)
class Timeline:
    title: str
    caption: str
    stretches: Sequence[Stretch]


@dataclass(frozen=True)
class Cpu:
    number: int
    colour: str
    has_strays: bool


@dataclass(frozen=True)
class CpuMap:
    node: str
    verdict: Marked
    cores: Mapping[str, Sequence[Sequence[Cpu]]]
    """By socket and NUMA node."""
    table: Table
    """The same in words."""
    colours: Sequence[str]
    """Of the table's rows."""


Plot = Curves | Stacks | Timeline
Block = Note | Table | CpuMap


@dataclass(frozen=True)
class View:
    figures: Sequence[Figure] = ()
    plots: Sequence[Plot] = ()
    """Only the page draws them."""
    blocks: Sequence[Block] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    """What the figures were measured on. None where that is not known."""


def printable(text: object) -> str:
    return _UNPRINTABLE.sub("?", str(text))


def one_line(text: object) -> str:
    """For plain-text output, in which quoted text must not be able to start a line of its own."""
    return printable(_LINE_BREAKS.sub(" ", str(text)))


def ms(value: float | None) -> str | None:
    return None if value is None else format_ms(value)


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def verdict_word(word: str) -> Marked:
    """The verdict of a part, such as a node or a step."""
    tones = {
        "Passed": Tone.GOOD,
        "Succeeded": Tone.GOOD,
        "Failed": Tone.BAD,
        "Inconclusive": Tone.WARNING,
        "Unknown": Tone.WARNING,
    }
    return Marked(word, tones.get(word, Tone.NEUTRAL))


def distributions(heading: str, rows: Mapping[str, Distribution | None]) -> Table:
    def cells(name: str, each: Distribution) -> list[object]:
        figures = (each.min_ms, each.p50_ms, each.p95_ms, each.max_ms)
        return [name, each.count, *(ms(figure) or TIMED_OUT_MARK for figure in figures)]

    headings = [heading, "Samples", "Min", "Median", "p95", "Max"]
    return Table(headings, [cells(name, each) for name, each in rows.items() if each])
