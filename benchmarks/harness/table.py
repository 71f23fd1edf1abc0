"""The rows that benchmarks give, and the table that is made of them."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

_SMALL_RUNS = 4
"""How many small runs `tenfold` needs to tell growth from noise."""
_OUTLIER = 1.1
"""No small run counts for more than this many times their median, or it could excuse a miss."""

T = TypeVar("T")


@dataclass(frozen=True)
class Scale:
    """Shrinks the sizes for a quick look, and never the targets."""

    factor: float

    def __call__(self, size: int) -> int:
        return max(1, round(size * self.factor))


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None for a figure that has no target, or where noise leaves the answer open."""


def at_most(what: str, value: float, limit: float, unit: str, digits: int = 0) -> Row:
    return Row(what, f"{value:,.{digits}f} {unit}", f"at most {limit:g} {unit}", value <= limit)


def under(what: str, value: float, limit: float, unit: str, digits: int = 0) -> Row:
    return Row(what, f"{value:,.{digits}f} {unit}", f"under {limit:g} {unit}", value < limit)


def ratio(what: str, ours: float, theirs: float, unit: str, limit: float | None = None) -> Row:
    measured = f"{ours / theirs:.2f} times: {_figure(ours)} against {_figure(theirs)} {unit}"
    if limit is None:
        return Row(what, measured)
    return Row(what, measured, f"at most {limit:g} times", ours <= limit * theirs)


def small_and_large(measure: Callable[[str, int], T], size: int) -> tuple[list[T], T]:
    """`measure` gets a name and a size. The large run is in the middle, as a lab slows with use."""
    small = [measure(f"before-{n}", size) for n in range(_SMALL_RUNS // 2)]
    large = measure("large", 10 * size)
    return small + [measure(f"after-{n}", size) for n in range(_SMALL_RUNS // 2)], large


def tenfold(what: str, small: Sequence[float], large: float) -> Row:
    """Seconds for ten times the work, against the mean of some small runs.

    A median would drop their slow moments, while the large run has to take all of its own.
    Work that is exactly linear would miss every other time, by noise alone. So a miss that lies
    within the spread of the small runs, less outliers, counts neither way.
    """
    counted = [min(each, _OUTLIER * statistics.median(small)) for each in small]
    row = ratio(what, large, statistics.fmean(counted), "s", 10)
    spread = f"small runs: {_figure(min(small))} to {_figure(max(small))}"
    is_noise = not row.met and large <= 10 * max(counted)
    return row._replace(measured=f"{row.measured} ({spread})", met=None if is_noise else row.met)


def tenfold_in_turns(what: str, small: float, large: float) -> Row:
    """Like `tenfold`, for interleaved runs, which share their noise and repeat within 1 %."""
    row = ratio(what, large, small, "s", 10)
    return row._replace(met=None) if not row.met and large <= 10.1 * small else row


def as_markdown(rows: Iterable[Row]) -> str:
    lines = [("What", "Measured", "Target", "Met"), ("---",) * 4]
    lines += [(row.what, row.measured, row.target, _verdict(row)) for row in rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _verdict(row: Row) -> str:
    return {True: "yes", False: "**no**", None: "unclear"}[row.met] if row.target else ""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
