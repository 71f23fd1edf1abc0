"""The parts of a report that every format can draw: notes, tables, plots and CPU maps.

Any text in them may come from an untrusted source, so a format must escape it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Literal

from seatrial.model.duration import format_ms
from seatrial.model.figures.figure import Figure
from seatrial.model.stats import Distribution

# Characters that control a terminal, reverse the direction of text, or are not allowed in XML.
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
class Highlighted:
    """Text that is coloured as good news, bad news or a warning."""

    text: str
    tone: Tone

    def __str__(self) -> str:
        return self.text


TIMED_OUT_MARK = Highlighted("timed out", Tone.BAD)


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
    """How many of the first columns are text. The rest are numbers, aligned to the right."""


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    """The name of a colour class in page.css, without its prefix `c-`."""
    values: Sequence[float | None]
    """None where nothing was measured, and TIMED_OUT where it never ended."""


@dataclass(frozen=True)
class LineChart:
    title: str
    unit: Literal["ms", "bytes", "count"]
    positions: Sequence[int]
    """Where each value lies on the horizontal axis."""
    series: Sequence[Series]
    axis: Literal["routes", "run"] = "routes"
    caption: str = ""


@dataclass(frozen=True)
class StackedBars:
    """A bar of milliseconds for each label."""

    title: str
    caption: str
    labels: Sequence[str]
    series: Sequence[Series]
    stuck_in: Sequence[str | None]
    """For each bar that never ended, the phase in which it was stuck."""


@dataclass(frozen=True)
class TimelineBar:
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
    bars: Sequence[TimelineBar]


@dataclass(frozen=True)
class Cpu:
    number: int
    colour: str
    has_strays: bool
    """Whether a container can run on this CPU although the kubelet did not assign it."""


@dataclass(frozen=True)
class CpuMap:
    node: str
    verdict: Highlighted
    cores: Mapping[str, Sequence[Sequence[Cpu]]]
    """By socket and NUMA node."""
    table: Table
    """The same information as a table, for formats that cannot draw."""
    colours: Sequence[str]
    """The colour of each of the table's rows."""


Plot = LineChart | StackedBars | Timeline
Block = Note | Table | CpuMap


@dataclass(frozen=True)
class View:
    figures: Sequence[Figure] = ()
    plots: Sequence[Plot] = ()
    """Only the HTML page draws them."""
    blocks: Sequence[Block] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    """The versions and settings under which the figures were measured. None means unknown."""


def printable(text: object) -> str:
    return _UNPRINTABLE.sub("?", str(text))


def one_line(text: object) -> str:
    """For plain-text output, in which quoted text must not be able to start a line of its own."""
    return printable(_LINE_BREAKS.sub(" ", str(text)))


def ms(value: float | None) -> str | None:
    return None if value is None else format_ms(value)


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def verdict_word(word: str) -> Highlighted:
    """The verdict of a part, such as a node or a step."""
    tones = {
        "Passed": Tone.GOOD,
        "Succeeded": Tone.GOOD,
        "Failed": Tone.BAD,
        "Inconclusive": Tone.WARNING,
        "Unknown": Tone.WARNING,
    }
    return Highlighted(word, tones.get(word, Tone.NEUTRAL))


def distributions(heading: str, rows: Mapping[str, Distribution | None]) -> Table:
    def cells(name: str, each: Distribution) -> list[object]:
        figures = (each.min_ms, each.p50_ms, each.p95_ms, each.max_ms)
        return [name, each.count, *(ms(figure) or TIMED_OUT_MARK for figure in figures)]

    headings = [heading, "Samples", "Min", "Median", "p95", "Max"]
    return Table(headings, [cells(name, each) for name, each in rows.items() if each])
