"""Text and tables for rich, the terminal library, in which no markup or escape is interpreted."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from seatrial.report.view import Highlighted, Tone, one_line

_COLOURS = {Tone.GOOD: "green", Tone.BAD: "red", Tone.WARNING: "yellow", Tone.NEUTRAL: ""}


def plain(text: object, style: str = "") -> Text:
    """A status quotes other programs, so markup stays literal and escapes are replaced."""
    colour = _COLOURS[text.tone] if isinstance(text, Highlighted) else ""
    return Text(one_line(text), f"{style} {colour}".strip())


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> Table:
    """The first `left` columns are text, the rest figures. None is shown as a dash."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        result.add_column(
            plain(heading), justify="left" if index < left else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*(plain("-" if cell is None else cell) for cell in row))
    return result
