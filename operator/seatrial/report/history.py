"""Shows the trend of the figures in a trial's history, whichever figures those are."""

import re
from collections.abc import Sequence
from typing import Literal

from seatrial.model.figures.figure import format_value
from seatrial.model.trial import PastRun, Phase
from seatrial.report.view import LineChart, Series, Table

_Unit = Literal["ms", "bytes", "count"]

_TITLES: dict[_Unit, str] = {
    "ms": "Times, run by run",
    "bytes": "Memory, run by run",
    "count": "Counts, run by run",
}
_COLOURS = 7
_BARS = "▁▂▃▄▅▆▇█"


def trend_charts(history: Sequence[PastRun]) -> list[LineChart]:
    """One chart for each unit. `history` is newest first, as in a status."""
    numbers, trends = [each.number for each in reversed(history)], _trends(history)
    others = [f"{it.number} ({it.phase})" for it in reversed(history) if it.phase != Phase.PASSED]
    caption = f"Runs that did not pass: {', '.join(others)}." if others else ""
    charts = []
    for unit, title in _TITLES.items():
        names = [name for name in trends if _unit(name) == unit]
        series = [Series(_label(it), str(n % _COLOURS), trends[it]) for n, it in enumerate(names)]
        if series:
            charts.append(LineChart(title, unit, numbers, series, "run", caption))
    return charts


def trend_table(history: Sequence[PastRun]) -> Table | None:
    """The same for a terminal, with a bar for each run."""
    rows = []
    for name, values in _trends(history).items():
        top = max(each or 0 for each in values) or 1
        levels = (None if it is None else round(max(it, 0) / top * 7) for it in values)
        bars = "".join(" " if level is None else _BARS[level] for level in levels)
        ends = (
            it if it is None else format_value(it, _unit(name)) for it in (values[0], values[-1])
        )
        rows.append([_label(name), bars, *ends])
    if not rows:
        return None
    headings = ["Trend", "By run", f"Run {history[-1].number}", f"Run {history[0].number}"]
    return Table(headings, rows, left=2)


def _trends(history: Sequence[PastRun]) -> dict[str, list[float | None]]:
    """Each figure that several runs have, oldest first. A count that never changed is left out."""
    trends = {}
    for name in dict.fromkeys(name for run in history for name in run.figures):
        values = [run.figures.get(name) for run in reversed(history)]
        known = [each for each in values if each is not None]
        if len(set(known) if _unit(name) == "count" else known) > 1:
            trends[name] = values
    return trends


def _unit(name: str) -> _Unit:
    return "ms" if name.endswith("Ms") else "bytes" if name.endswith("Bytes") else "count"


def _label(name: str) -> str:
    """`podReadyP95Ms` becomes `pod ready p95`."""
    return re.sub("(?=[A-Z])", " ", name.removesuffix("Ms").removesuffix("Bytes")).lower()
