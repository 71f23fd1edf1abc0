"""Compares a report with a saved earlier run, the baseline: verdicts, findings and figures."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from seatrial.model.base import Json
from seatrial.model.figures.figure import MIN_RATIO, Figure, Median, Trend
from seatrial.model.status import Finding
from seatrial.model.verdict import counted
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
    lambda each: (each.kind, each.name, each.namespace, each.cluster),
    lambda each: (each.kind, each.name, each.cluster),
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

    @property
    def factor(self) -> float:
        """How many times as large it has become. It is 1 if one side was not measured."""
        if not (self.before and self.after) or self.before.value == self.after.value:
            return 1
        return self.after.value / self.before.value if self.before.value else math.inf

    @property
    def has_risen(self) -> bool:
        return self.factor > MIN_RATIO and self.trend is not Trend.BETTER

    @property
    def is_far_apart(self) -> bool:
        return not 1 / MIN_RATIO <= self.factor <= MIN_RATIO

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
    side_by_side: bool = False
    """True for any two runs, called A and B, and False if `before` is a baseline of `after`."""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, before: Report, after: Report, *, side_by_side: bool = False) -> "Comparison":
        """A run without a verdict gives way to the last one that finished, with a note.

        That does not apply to the report that is compared with a baseline: it is about this run.
        """
        sides = {"A": before, "B": after} if side_by_side else {"The baseline": before}
        notes = [
            f"{name} was read before its run had a verdict, so its last finished run is used."
            for name, report in sides.items()
            if report.last_finished
        ]
        after = (side_by_side and after.last_finished) or after
        return cls(before.last_finished or before, after, side_by_side, notes)

    @property
    def worse(self) -> list[Change]:
        return [each for each in self.changes if each.trend is Trend.WORSE]

    @property
    def has_regressed(self) -> bool:
        """A run that fails early may have no figure left that could be worse."""
        outcomes = self.before.verdict.outcome, self.after.verdict.outcome
        return bool(self.worse) or outcomes == (Outcome.PASSED, Outcome.FAILED)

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

    @property
    def headline(self) -> str:
        old, new = self.before.verdict.word, self.after.verdict.word
        worse = self._told(Trend.WORSE)
        if self.side_by_side:
            told = ", and ".join(filter(None, [worse, self._told(Trend.BETTER)]))
            verdicts = f"A is {old}, and B is {new}."
            if told:
                return f"{verdicts} In B, {told}."
            if not any(each.before and each.after for each in self.changes):
                return f"{verdicts} They have no figure in common."
            if any(it.is_far_apart for it in self.changes if it.is_worth_showing):
                return f"{verdicts} Some figures differ, but none is clearly better or worse."
            return f"{verdicts} In B, no figure clearly differs."
        if old != new:
            but = f", but {worse}" if worse and self.after.verdict.outcome is Outcome.PASSED else ""
            return f"Since the baseline: was {old}, is now {new}{but}."
        if worse:
            return f"Since the baseline: still {new}, but {worse}."
        # A rise that cannot be judged is no proof of a regression, and none of the opposite.
        if any(each.has_risen for each in self.changes if each.is_worth_showing):
            return f"Since the baseline: still {new}. Some figures rose, but none is clearly worse."
        return f"Since the baseline: {new}, as before."

    def blocks(self) -> Iterator[Block]:
        yield Note(self.headline, "bold")
        if self.side_by_side:
            sides, only = ["A", "B"], ["Only in", "B", "A"]
            for side, report in zip(sides, (self.before, self.after), strict=True):
                yield Note(f"{side} is {report.title}, {report.origin}.", "dim")
        else:
            sides, only = ["Before", "Now"], ["Since", "New", "Gone"]
            yield Note(f"The baseline is {self.before.title}, {self.before.origin}.", "dim")
        yield from map(Note, self._caveats())
        findings = [[only[1], title_of(it), it.subject] for it in self.new_findings]
        findings += [[only[2], title_of(it).text, it.subject] for it in self.gone_findings]
        if findings:
            yield Table([only[0], "Finding", "Subject"], findings, left=3)
        if rows := [it.cells() for it in self.changes if it.is_worth_showing or self.side_by_side]:
            yield Table(
                ["Figure", *sides, "Change", "B is" if self.side_by_side else "Trend"], rows
            )
        if self.settings:
            yield Table(["Version or setting", *sides], self.settings, left=3)

    def to_json(self) -> Json:
        sides = {"before": _identified(self.before), "after": _identified(self.after)}
        return {
            **(sides if self.side_by_side else sides["before"]),
            "caveats": list(self._caveats()),
            "newFindings": [each.to_json() for each in self.new_findings],
            "goneFindings": [each.to_json() for each in self.gone_findings],
            "figures": [each.to_json() for each in self.changes],
            "settings": [{"name": it[0], "before": it[1], "after": it[2]} for it in self.settings],
        }

    def _told(self, trend: Trend) -> str | None:
        """Names the figure that has moved furthest in that direction, and counts the others."""
        changes = [each for each in self.changes if each.trend is trend]
        if not changes:
            return None
        first = max(
            changes, key=lambda it: max(it.factor, 1 / it.factor) if it.factor else math.inf
        )
        named = f"{first.figure.label} ({_shown(first.before)} to {_shown(first.after)})"
        others = f"and {counted(len(changes) - 1, 'more figure')} are" if changes[1:] else "is"
        return f"{named} {others} {_TRENDS[trend]}"

    def _caveats(self) -> Iterator[str]:
        yield from self.notes
        if not self.has_two_verdicts:
            yield "Findings and figures are compared only when both runs have a verdict."
        elif self.before.status == self.after.status:
            same_run = "A and B are the same run."
            yield same_run if self.side_by_side else "Nothing has run since the baseline was saved."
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

    @property
    def has_regressed(self) -> bool:
        """Since its own earlier runs, or since the baseline."""
        return bool(self.report.regression or (self.comparison and self.comparison.has_regressed))

    def since_baseline(self) -> list[Block]:
        if self.comparison:
            return list(self.comparison.blocks())
        return [Note("The baseline has no run of this resource.")] if self.baseline_given else []


def compared(reports: Sequence[Report], baseline: Sequence[Report]) -> list[Entry]:
    """Pair each report with its run in the baseline. A loose match counts only if it is unique."""
    found: dict[int, Report] = {}
    for match_key in _MATCH_KEYS:
        exact = match_key in (_MATCH_KEYS[0], _MATCH_KEYS[2])
        for index, report in enumerate(reports):
            matches = [each for each in baseline if match_key(each) == match_key(report)]
            same_key = sum(match_key(each) == match_key(report) for each in reports)
            # The runs of several clusters are no repeats, and none of them is this cluster's.
            are_repeats = len(matches) > 1 and len({each.cluster for each in matches}) == 1
            if exact and are_repeats and index not in found:
                raise Incomparable(f"it holds {len(matches)} runs of {report.title}. Keep one")
            if len(matches) == 1 and (exact or same_key == 1):
                found.setdefault(index, matches[0])
    if not found:
        raise Incomparable(f"it has no run of these resources, only {listed(baseline)}")
    return [
        Entry(
            each, Comparison.of(found[index], each) if index in found else None, baseline_given=True
        )
        for index, each in enumerate(reports)
    ]


def listed(reports: Sequence[Report]) -> str:
    """Name the first few, each with its cluster if they are of several."""
    by_cluster = len({each.cluster for each in reports}) > 1
    names = (it.title + f" in {it.cluster}" * bool(by_cluster and it.cluster) for it in reports[:5])
    return ", ".join(names) + ", ..." * (len(reports) > 5)


def _identified(report: Report) -> Json:
    return {
        "name": report.name,
        "namespace": report.namespace,
        "cluster": report.cluster,
        "run": report.run and report.run.to_json(),
        "verdict": report.verdict.outcome,
        "phase": report.status.phase,
    }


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
