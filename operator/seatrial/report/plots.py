"""Plots as bare SVG, which the page styles. What has no value is left out, never drawn as zero."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pygal
from markupsafe import Markup
from pygal.style import Style

from seatrial.model.figures.figure import format_value
from seatrial.model.stats import TIMED_OUT
from seatrial.report.view import LineChart, Plot, Series, StackedBars, Timeline, printable

_WIDE, _NARROW, _HEIGHT, _ROW = 960, 470, 250, 26
_MAX_LABELS, _MAX_LABEL_LENGTH, _MAX_STEPS = 20, 44, 7
# The units for an axis, with their sizes. An axis uses the largest that fits twice into its range.
_UNITS = {
    "ms": {" ms": 1, " s": 1000},
    "seconds": {" s": 1, " min": 60, " h": 3600},
    "bytes": {" Mi": 2**20, " Gi": 2**30},
    "count": {"": 1},
}


@dataclass(frozen=True)
class Drawing:
    title: str
    caption: str
    svg: Markup | None
    """None if nothing was measured."""
    legend: dict[str, str]
    """The colour of each series, by the series' name."""
    wide: bool = True


def draw(plot: Plot) -> Drawing:
    match plot:
        case LineChart():
            return _line_chart(plot)
        case StackedBars():
            return _stacked_bars(plot)
        case Timeline():
            return _timeline(plot)


def _line_chart(plot: LineChart) -> Drawing:
    series = _measured(plot.series)
    if not series:
        return Drawing(plot.title, "Not measured.", None, {}, wide=False)
    values = [value for each in series for value in each.values if value is not None]
    highest = max((each for each in values if each != TIMED_OUT), default=0)
    ticks = _axis_ticks(highest * (1.15 if TIMED_OUT in values else 1), plot.unit)
    top = ticks[-1]["value"]
    chart = _chart(pygal.XY, _NARROW, _HEIGHT, range=(0, top), x_title=plot.axis, dots_size=4)
    chart.x_labels, chart.y_labels = _horizontal_ticks(plot), ticks
    chart.show_y_labels = bool(highest)  # with no values, a scale would mean nothing
    place = ("{:,} routes" if plot.axis == "routes" else "Run {:,}").format
    never: dict[int, list[str]] = {}
    for each in series:
        points = []
        for position, value in zip(plot.positions, each.values, strict=True):
            if value == TIMED_OUT:
                never.setdefault(position, []).append(each.name)
            drawn = None if value == TIMED_OUT else value
            shown = "" if drawn is None else format_value(drawn, plot.unit)
            points.append({"value": (position, drawn), "tooltip": f"{place(position)}: {shown}"})
        chart.add(each.name, points, allow_interruptions=True)
    if never:
        marks = [
            {"value": (at, top), "tooltip": f"{place(at)}: {', '.join(names)} timed out"}
            for at, names in never.items()
        ]
        chart.add("timed out", marks, stroke=False, dots_size=7)
        series.append(Series("timed out, so off the scale", "never", []))
    legend = {each.name: each.colour for each in series}
    return Drawing(plot.title, plot.caption, _svg(chart, list(legend.values())), legend, wide=False)


def _horizontal_ticks(plot: LineChart) -> list[dict[str, Any]]:
    """Routes count from zero. Runs do not, since a history has only the latest."""
    if plot.axis == "routes":
        return _axis_ticks(max(plot.positions), "count")
    every = math.ceil(len(plot.positions) / _MAX_STEPS)
    return [{"value": each, "label": f"{each:,}"} for each in plot.positions[::-every]]


def _stacked_bars(plot: StackedBars) -> Drawing:
    series = _measured(plot.series)
    bars = list(zip(*(each.values for each in series), strict=True))
    heights = [sum(it for it in bar if it and it != TIMED_OUT) for bar in bars]
    endless = any(TIMED_OUT in bar for bar in bars)
    ticks = _axis_ticks(max(heights, default=0) * (1.15 if endless else 1), "ms")
    top = ticks[-1]["value"]
    chart = _chart(pygal.StackedBar, _WIDE, _HEIGHT, range=(0, top))
    every = math.ceil(len(plot.labels) / _MAX_LABELS)
    chart.x_labels = ["" if index % every else each for index, each in enumerate(plot.labels)]
    chart.y_labels, chart.show_y_labels = ticks, any(heights)
    for each in series:
        parts = []
        for index, value in enumerate(each.values):
            start = f"Start {plot.labels[index]}"
            if value == TIMED_OUT:
                tooltip = f"{start}: timed out in {plot.stuck_in[index] or 'some phase'}"
                parts.append({"value": top - heights[index], "tooltip": tooltip})
            else:
                tooltip = f"{start}, {each.name}: {format_value(value or 0, 'ms')}"
                parts.append({"value": value, "tooltip": tooltip})
        chart.add(each.name, parts)
    legend = {each.name: each.colour for each in series}
    return Drawing(plot.title, plot.caption, _svg(chart, list(legend.values())), legend)


def _timeline(plot: Timeline) -> Drawing:
    rows = plot.bars[::-1]  # pygal draws the first at the bottom
    end = max(each.start + (each.seconds or 0) for each in rows)
    ticks = _axis_ticks(
        end * 1.15 + 1 if any(it.seconds is None for it in rows) else end, "seconds"
    )
    top = ticks[-1]["value"]
    height = _ROW * len(rows) + 50
    chart = _chart(pygal.HorizontalStackedBar, _WIDE, height, range=(0, top))
    chart.x_labels, chart.y_labels = [_shortened(each.label) for each in rows], ticks
    if not end:  # with no durations, a scale would mean nothing
        chart.y_labels = [{"value": 0, "label": "0 s"}]
    chart.add("before", [each.start for each in rows])
    legend = {each.state: each.colour for each in plot.bars}
    for state in legend:
        # A bar with no end runs to the edge, and one of under a second gets a minimum width.
        lengths = [top - it.start if it.seconds is None else it.seconds for it in rows]
        bars = [
            {"value": max(length, top / 250), "tooltip": row.label} if row.state == state else None
            for row, length in zip(rows, lengths, strict=True)
        ]
        chart.add(state, bars)
    return Drawing(plot.title, plot.caption, _svg(chart, ["none", *legend.values()]), legend)


def _measured(series: Sequence[Series]) -> list[Series]:
    return [each for each in series if any(value is not None for value in each.values)]


def _shortened(label: str) -> str:
    """Cut out the middle, because the end of a label gives the duration or the state."""
    half = _MAX_LABEL_LENGTH // 2
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: half - 1]}…{label[-half:]}"


def _axis_ticks(highest: float, unit: str) -> list[dict[str, Any]]:
    """Round steps from zero to the first that covers `highest`. pygal's own stop short of it."""
    units = list(_UNITS[unit].items())
    suffix, size = next((each for each in units[::-1] if highest >= 2 * each[1]), units[0])
    reach = max(highest / size, 1)
    magnitude = 10 ** max(math.floor(math.log10(reach / _MAX_STEPS)), -1 if size == 1000 else 0)
    step = next(
        each * magnitude for each in (1, 2, 5, 10) if each * magnitude * _MAX_STEPS >= reach
    )
    marks = [index * step for index in range(math.ceil(reach / step) + 1)]
    return [{"value": each * size, "label": f"{each:,.10g}{suffix}"} for each in marks]


def _chart(kind: Any, width: int, height: int, **options: object) -> Any:
    return kind(
        width=width,
        height=height,
        style=Style(label_font_size=12, title_font_size=12),
        css=[],
        js=[],
        show_legend=False,
        margin=6,
        margin_right=28,
        truncate_label=-1,
        **options,
    )


def _svg(chart: Any, colours: Sequence[str]) -> Markup:
    """Render the chart with the page's colours, and without pygal's own scripts and styles."""

    def tidy(root: Any) -> Any:
        root[:] = root.findall("g")
        root.attrib.pop("id")
        for parent in root.iter():
            parent[:] = [each for each in parent if not _is_unwanted(each, parent)]
            parent.text = parent.text and printable(parent.text)
            classes = parent.get("class", "").split()
            if "series" in classes:
                index = int(classes[-1].removeprefix("color-"))
                parent.set("class", f"series c-{colours[index]}")
        return root

    chart.add_xml_filter(tidy)
    return Markup(chart.render(disable_xml_declaration=True))  # its serializer escapes all text


def _is_unwanted(element: Any, parent: Any) -> bool:
    classes = element.get("class", "").split()
    if "bar" in classes:  # a stacked chart takes a missing value for zero
        box = element.find("rect")
        return not (float(box.get("width", 0)) and float(box.get("height", 0)))
    is_axis_hint = element.tag == "title" and parent.get("class") == "guides"
    return is_axis_hint or element.tag == "desc" or bool({"background", "tooltip"} & set(classes))
