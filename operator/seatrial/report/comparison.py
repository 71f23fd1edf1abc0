"""Compares a report with a saved earlier run, the baseline: verdicts, findings and figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from seatrial.model.base import Json
from seatrial.model.status import Finding
from seatrial.report.figures import Figure, Median, Trend
from seatrial.report.report import Report
from seatrial.report.verdict import Outcome, title_of
from seatrial.report.view import Block, Highlighted, Note, Table, Tone

_TRENDS = {
    Trend.WORSE: Highlighted("worse", Tone.BAD),
    Trend.BETTER: Highlighted("better", Tone.GOOD),
    Trend.UNCLEAR: Highlighted("no clear change", Tone.NEUTRAL),
    Trend.NOT_JUDGED: Highlighted("not judged", Tone.NEUTRAL),
}
# How a report is matched with its baseline, strictest first. The last matches a renamed copy.
_MATCH_KEYS: list[Callable[[Report], object]] = [
    lambda each: (each.kind, each.name, each.namespace),
    lambda each: (each.kind, each.name),
    lambda each: each.kind,
]


class Incomparable(Exception):
    """The baseline does not say which run to compare with."""


@dataclass(frozen=True)
class Change:
    figure: Figure
    """`before` or `after`, whichever exists, for the name, the label and the unit."""
    before: Figure | None
    after: Figure | None

    @property
    def trend(self) -> Trend:
        if self.before is None or self.after is None:
            return Trend.NOT_JUDGED
        return self.after.trend_since(self.before)

    @property
    def is_worth_showing(self) -> bool:
        headline = any(each and each.headline for each in (self.before, self.after))
        return headline or self.trend in (Trend.WORSE, Trend.BETTER)

    def cells(self) -> list[object]:
        sides = (_shown(self.before), _shown(self.after))
        return [self.figure.label, *sides, self._difference(), _TRENDS[self.trend]]

    def to_json(self) -> Json:
        sides = {"before": _json(self.before), "after": _json(self.after)}
        return {"name": self.figure.name, "unit": self.figure.unit, **sides, "trend": self.trend}

    def _difference(self) -> str | None:
        if not (self.before and self.after) or self.before.timed_out or self.after.timed_out:
            return None
        rise = self.after.value - self.before.value
        if self.figure.unit == "count":
            return f"{rise:+,.0f}" if rise else "0"
        if not self.before.value:
            return None
        percent = 100 * rise / self.before.value
        return f"{percent:+,.0f}%" if abs(percent) > 0.5 else "0%"


@dataclass(frozen=True)
class Comparison:
    before: Report
    after: Report

    @property
    def has_two_verdicts(self) -> bool:
        """A run that has only begun has no findings yet, which must not read as findings fixed."""
        return self.before.verdict.is_final and self.after.verdict.is_final

    @cached_property
    def new_findings(self) -> list[Finding]:
        return _only_in(self.after, self.before) if self.has_two_verdicts else []

    @cached_property
    def gone_findings(self) -> list[Finding]:
        return _only_in(self.before, self.after) if self.has_two_verdicts else []

    @cached_property
    def changes(self) -> list[Change]:
        if not self.has_two_verdicts:
            return []
        old, new = ({it.name: it for it in each.view.figures} for each in (self.before, self.after))
        return [Change(each, old.get(name), new.get(name)) for name, each in (old | new).items()]

    @cached_property
    def settings(self) -> list[tuple[str, str | None, str | None]]:
        """The versions and spec fields that differ, where both runs have recorded them."""
        pairs = [
            (self.before.measured_on, self.after.measured_on),
            (self.before.spec_fields, self.after.spec_fields),
        ]
        return [
            (name, old.get(name), new.get(name))
            for old, new in pairs
            if old and new
            for name in old | new
            if old.get(name) != new.get(name)
        ]

    def blocks(self) -> Iterator[Block]:
        old, new = self.before.verdict.word, self.after.verdict.word
        change = f"{new}, as before." if old == new else f"was {old}, is now {new}."
        yield Note(f"Since the baseline: {change}", "bold")
        yield Note(f"The baseline is {self.before.title}, {self.before.origin}.", "dim")
        yield from map(Note, self._caveats())
        findings = [["New", title_of(it), it.subject] for it in self.new_findings]
        findings += [["Gone", title_of(it).text, it.subject] for it in self.gone_findings]
        if findings:
            yield Table(["Since", "Finding", "Subject"], findings, left=3)
        if rows := [each.cells() for each in self.changes if each.is_worth_showing]:
            yield Table(["Figure", "Before", "Now", "Change", "Trend"], rows)
        if self.settings:
            yield Table(["Version or setting", "Before", "Now"], self.settings, left=3)

    def to_json(self) -> Json:
        before = self.before
        return {
            "name": before.name,
            "namespace": before.namespace,
            "run": before.run and before.run.to_json(),
            "verdict": before.verdict.outcome,
            "phase": before.status.phase,
            "caveats": list(self._caveats()),
            "newFindings": [each.to_json() for each in self.new_findings],
            "goneFindings": [each.to_json() for each in self.gone_findings],
            "figures": [each.to_json() for each in self.changes],
            "settings": [{"name": it[0], "before": it[1], "after": it[2]} for it in self.settings],
        }

    def _caveats(self) -> Iterator[str]:
        if not self.has_two_verdicts:
            yield "Findings and figures are compared only when both runs have a verdict."
        elif self.before.status == self.after.status:
            yield "Nothing has run since the baseline was saved."
        elif self.before.status.omitted_findings or self.after.status.omitted_findings:
            yield "Not all findings fit into a status, so one may only seem to be new or gone."
        elif self.gone_findings and self.after.verdict.outcome is Outcome.INCONCLUSIVE:
            yield "This run is Inconclusive, so a finding that is gone may not have been checked."


@dataclass(frozen=True)
class Entry:
    """One report of the output, with its comparison if a baseline was given."""

    report: Report
    comparison: Comparison | None = None
    baseline_given: bool = False

    def since_baseline(self) -> list[Block]:
        if self.comparison:
            return list(self.comparison.blocks())
        return [Note("The baseline has no run of this resource.")] if self.baseline_given else []


def compared(reports: Sequence[Report], baseline: Sequence[Report]) -> list[Entry]:
    """Pair each report with its run in the baseline. A loose match counts only if it is unique."""
    found: dict[int, Report] = {}
    for match_key in _MATCH_KEYS:
        exact = match_key is _MATCH_KEYS[0]
        for index, report in enumerate(reports):
            matches = [each for each in baseline if match_key(each) == match_key(report)]
            same_key = sum(match_key(each) == match_key(report) for each in reports)
            if exact and len(matches) > 1:
                raise Incomparable(f"it holds {len(matches)} runs of {report.title}. Keep one")
            if len(matches) == 1 and (exact or same_key == 1):
                found.setdefault(index, matches[0])
    if not found:
        held = ", ".join(each.title for each in baseline[:5]) + ", ..." * (len(baseline) > 5)
        raise Incomparable(f"it has no run of these resources, only {held}")
    return [
        Entry(each, Comparison(found[index], each) if index in found else None, baseline_given=True)
        for index, each in enumerate(reports)
    ]


def _only_in(one: Report, other: Report) -> list[Finding]:
    known = set(map(_identity, other.status.findings))
    return [each for each in one.status.findings if _identity(each) not in known]


def _identity(finding: Finding) -> tuple[str, str, str]:
    """What identifies a finding across runs. Messages and pod names differ in every run."""
    subject = "Pod" if finding.subject.startswith("Pod/") else finding.subject
    return finding.code, finding.severity, subject


def _shown(figure: Figure | None) -> str:
    if figure is None:
        return "not measured"
    lost = figure.samples.timed_out if isinstance(figure, Median) else 0
    return figure.shown + f" ({lost} timed out)" * (lost > 0 and not figure.timed_out)


def _json(figure: Figure | None) -> Json | None:
    if figure is None:
        return None
    return {"timedOut": True} if figure.timed_out else {"value": figure.value}
