"""A report for a terminal: the verdict and the remedies first, then the figures."""

import io
from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from seatrial.model.status import Finding, Status
from seatrial.report.comparison import Comparison, Entry
from seatrial.report.history import trend_table
from seatrial.report.parts import plain, table
from seatrial.report.report import Report
from seatrial.report.summary import Summary
from seatrial.report.verdict import title_of, verdict_of
from seatrial.report.view import Block, CpuMap, Note, Table

_QUOTED_WIDTH = 120


def render(kind: str, name: str, status: Status) -> RenderableType:
    """The report of a status that the caller knows to be up to date."""
    return _rendered(Entry(Report(kind, name, status, verdict_of(status))))


def document(entries: Sequence[Entry]) -> RenderableType:
    """Each report says where and when it is from, since it may have been saved long ago."""
    parts: list[RenderableType] = []
    for entry in entries:
        parts += ["", _rendered(entry)]
        if origin := entry.report.origin:
            parts.append(_indented(plain(f"{origin[0].upper()}{origin[1:]}.", "dim")))
    return Group(*parts[1:])


def closing(summary: Summary) -> RenderableType:
    """The matrix, the answer, each failure with its remedy, and what was not checked."""
    parts: list[RenderableType] = []
    if summary.matrix:
        parts += [Padding(_block(summary.matrix), (0, 0, 1, 2), expand=False)]
    parts.append(plain(summary.headline, "bold"))
    if len(summary.clusters) == 1 and summary.clusters[0]:
        parts.append(_inset(plain(f"Cluster {summary.clusters[0]}.", "dim")))
    for title, items in summary.sections.items():
        for item in items:
            heading = Text.assemble(plain(title), ": ", plain(item.name, "bold"))
            lines = [
                line
                for it in item.causes
                for line in (it.text, it.remedy and f"Remedy: {it.remedy}")
            ]
            parts.append(_indented(Group(heading, _inset(Group(*map(plain, filter(None, lines)))))))
    return Group(*parts)


def answer(
    title: str, summary: str, findings: Sequence[Finding], blocks: Sequence[Block]
) -> RenderableType:
    """Findings and figures that belong to no resource, and so have no verdict."""
    parts = [*map(_finding, findings), *map(_block, blocks)]
    return Group(plain(title, "bold"), _inset(plain(summary)), *map(_indented, parts))


def side_by_side(comparison: Comparison) -> RenderableType:
    headline, *rest = map(_block, comparison.blocks())
    return Group(_inset(headline), *map(_indented, rest))


def as_text(entries: Sequence[Entry]) -> str:
    """The reports without colours, for quoting in another document."""
    written = io.StringIO()
    Console(file=written, width=_QUOTED_WIDTH, color_system=None).print(document(entries))
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())


def _rendered(entry: Entry) -> RenderableType:
    report = entry.report
    heading = Text.assemble(plain(f"{report.title}: ", "bold"), plain(report.verdict.word, "bold"))
    lead = [plain(each) for each in (report.verdict.caveat, report.summary) if each]
    parts = [
        *map(_finding, report.status.findings),
        *map(plain, report.remarks),
        *map(_block, [*entry.since_baseline(), *report.view.blocks]),
        *map(_block, filter(None, [trend_table(report.history)])),
    ]
    # Only the heading starts in the first column, so that no quoted text can pose as one.
    return Group(heading, _inset(Group(*lead)), *map(_indented, parts))


def _inset(part: RenderableType) -> RenderableType:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _indented(part: RenderableType) -> RenderableType:
    return Padding(part, (1, 0, 0, 2), expand=False)


def _finding(finding: Finding) -> RenderableType:
    return Group(
        Text.assemble(plain(title_of(finding)), " ", plain(finding.subject, "bold")),
        plain(finding.message),
        plain(f"Remedy: {finding.remedy}"),
    )


def _block(block: Block) -> RenderableType:
    match block:
        case Note():
            return plain(block.text, block.style)
        case Table():
            return table(block.headings, block.rows, left=block.left)
        case CpuMap():
            return Group(plain(f"CPUs of {block.node}", "bold"), _block(block.table))
