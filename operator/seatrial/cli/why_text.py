"""Lays out the answer of `seatrial why` for a terminal."""

from rich.console import RenderableType

from seatrial.attach.explaining.explain import ExplainedStart, Explanation
from seatrial.attach.judging.phases import PHASES
from seatrial.model.duration import format_duration
from seatrial.model.verdict import counted
from seatrial.report.text import answer
from seatrial.report.view import Block, Note, Table

_MAX_ROWS, _MAX_LEFT_OUT = 10, 3


def as_text(title: str, explanation: Explanation) -> RenderableType:
    starts, left_out = explanation.starts, list(explanation.left_out.items())
    blocks: list[Block] = [_table(starts[:_MAX_ROWS])] if starts else []
    blocks += [Note(f"{pod} is left out: {why}") for pod, why in left_out[:_MAX_LEFT_OUT]]
    if more := len(starts[_MAX_ROWS:]) + len(left_out[_MAX_LEFT_OUT:]):
        blocks.append(Note(f"-o json lists {counted(more, 'more pod')}."))
    blocks += [Note(each, "dim") for each in explanation.notes]
    return answer(title, explanation.summary, explanation.findings, blocks)


def _table(starts: list[ExplainedStart]) -> Table:
    reached = {name for each in starts for name in (*each.phase_seconds, each.waiting_in)}
    phases = [name for name in PHASES if name in reached]
    has_rest = any(each.unattributed_seconds for each in starts)
    rows = [
        [
            start.pod,
            start.cause,
            _shown(start.seconds, goes_on=start.waiting_in is not None or start.ready_unknown),
            *(_shown(start.phase_seconds.get(it), goes_on=it == start.waiting_in) for it in phases),
            *[_shown(start.unattributed_seconds)] * has_rest,
        ]
        for start in starts
    ]
    return Table(
        ["Pod", "Main cause", "Total", *phases, *["unattributed"] * has_rest], rows, left=2
    )


def _shown(seconds: int | None, *, goes_on: bool = False) -> str | None:
    if seconds is None:
        return "?+" if goes_on else None
    return format_duration(seconds) + "+" * goes_on
