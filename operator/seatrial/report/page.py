"""One HTML page that needs no network and no script."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from seatrial.model.status import Finding
from seatrial.report.comparison import Comparison, Entry
from seatrial.report.history import trend_charts
from seatrial.report.plots import draw
from seatrial.report.report import Report
from seatrial.report.summary import NotChecked, Summary
from seatrial.report.verdict import Outcome, title_of
from seatrial.report.view import CpuMap, Highlighted, Note, Table, moment, printable, verdict_word


def as_html(entries: Sequence[Entry], not_checked: Sequence[NotChecked] = ()) -> str:
    times = [each.report.read_at for each in entries]
    read_at = times[0] if len(set(times)) == 1 else None
    worst_first = sorted(entries, key=lambda each: list(Outcome).index(each.report.verdict.outcome))
    summary = Summary(entries, not_checked)
    return _rendered("page.html", entries=worst_first, summary=summary, read_at=read_at)


def comparison_page(comparison: Comparison) -> str:
    return _rendered("comparison.html", comparison=comparison)


def _rendered(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters |= {
        "by_remedy": _by_remedy,
        "draw": draw,
        "moment": moment,
        "past": _past,
        "title_of": title_of,
        "trend_charts": trend_charts,
    }
    environment.tests |= {
        "marked": lambda value: isinstance(value, Highlighted),
        "note": lambda value: isinstance(value, Note),
        "cpu_map": lambda value: isinstance(value, CpuMap),
    }
    page = environment.get_template(template).render(values)
    # Pure ASCII survives a shell's redirection in any encoding.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _by_remedy(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Group findings by remedy, since one cause often gives several. The worst stay first."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for each in findings:
        groups.setdefault((each.severity, each.remedy), []).append(each)
    return list(groups.values())


def _past(report: Report) -> Table | None:
    rows = [
        [each.number, verdict_word(each.phase), moment(each.finished_at), each.summary]
        for each in report.earlier_runs
    ]
    return Table(["Run", "Verdict", "Finished", "Summary"], rows, left=4) if rows else None
