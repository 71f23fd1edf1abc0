"""The one answer to several checks: whether the clusters are fit, and if not, why."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from seatrial.model.status import Severity
from seatrial.model.verdict import counted
from seatrial.report.comparison import Entry
from seatrial.report.report import Report
from seatrial.report.verdict import Outcome
from seatrial.report.view import Highlighted, Table, Tone

_MAX_CAUSES = 3
_UNKNOWN_CLUSTER = "unknown cluster"
_ANSWERS = {
    Outcome.PASSED: Highlighted("FIT", Tone.GOOD),
    Outcome.FAILED: Highlighted("NOT FIT", Tone.BAD),
    Outcome.INCONCLUSIVE: Highlighted("INCONCLUSIVE", Tone.WARNING),
}
EXIT_CODES = {Outcome.PASSED: 0, Outcome.FAILED: 1, Outcome.INCONCLUSIVE: 2}


@dataclass(frozen=True)
class NotChecked:
    """Something for which there is no report."""

    check: str
    """KIND/NAME, or any words. Equal ones share a place in the matrix."""
    reason: str
    remedy: str | None = None
    cluster: str | None = None
    is_error: bool = False
    """True if it was meant to be checked, which rules out FIT. False if it was left out."""


@dataclass(frozen=True)
class Cause:
    text: str
    remedy: str | None = None


@dataclass(frozen=True)
class Item:
    """One check in a section of the summary."""

    name: str
    causes: Sequence[Cause]


@dataclass(frozen=True)
class Summary:
    entries: Sequence[Entry]
    not_checked: Sequence[NotChecked] = ()

    @cached_property
    def clusters(self) -> list[str | None]:
        named = [each.report.cluster for each in self.entries]
        # Without a cluster, what was not checked is about all of them.
        return list(dict.fromkeys(named + [it.cluster for it in self.not_checked if it.cluster]))

    @property
    def is_of_several(self) -> bool:
        return len(self.entries) != 1 or bool(self.not_checked)

    @property
    def outcome(self) -> Outcome:
        """Passed, Failed or Inconclusive. A pass needs a passed check in every cluster."""
        if self._with(Outcome.FAILED):
            return Outcome.FAILED
        is_complete = self.entries and not (self._without_verdict or self._unchecked_clusters)
        return Outcome.PASSED if is_complete else Outcome.INCONCLUSIVE

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    @property
    def headline(self) -> Highlighted:
        """Such as `NOT FIT: 1 of 5 checks failed`."""
        answer = _ANSWERS[self.outcome]
        return Highlighted(f"{answer}: {', '.join(self._counts())}", answer.tone)

    @cached_property
    def sections(self) -> dict[Highlighted, list[Item]]:
        """What a reader must act on or know, the most urgent first."""
        passed = [it for it in self.entries if it.report.verdict.outcome is Outcome.PASSED]
        undecided = self._with(Outcome.INCONCLUSIVE, Outcome.UNFINISHED, Outcome.STALE)
        sections = {
            Highlighted("Failed", Tone.BAD): [self._item(it) for it in self._with(Outcome.FAILED)],
            Highlighted("Passed, but regressed", Tone.WARNING): [
                Item(self._name(it.report), [_regression(it)]) for it in passed if it.has_regressed
            ],
            Highlighted("Not checked", Tone.WARNING): [
                *map(self._item, undecided),
                *(
                    Item(self._placed(it.check, it.cluster), [Cause(it.reason, it.remedy)])
                    for it in self.not_checked
                ),
            ],
        }
        return {title: items for title, items in sections.items() if items}

    @cached_property
    def matrix(self) -> Table | None:
        """Each check's verdict in each cluster, with the longer of the two lists as its rows."""
        if len(self.clusters) < 2:
            return None
        cells: dict[tuple[str, str | None], list[Highlighted]] = {}
        for entry in self.entries:
            report, word = entry.report, entry.report.verdict.word
            if entry.has_regressed and report.verdict.outcome is Outcome.PASSED:
                word = Highlighted(f"{word}, regressed", Tone.WARNING)
            cells.setdefault((self._check(report), report.cluster), []).append(word)
        for each in self.not_checked:
            word = Highlighted("not checked", Tone.WARNING if each.is_error else Tone.NEUTRAL)
            for cluster in [each.cluster] if each.cluster else self.clusters:
                cells.setdefault((each.check, cluster), []).append(word)
        checks = list(dict.fromkeys(check for check, _ in cells))
        rows: list[Sequence[object]] = [
            ["Check", *(each or _UNKNOWN_CLUSTER for each in self.clusters)],
            *(
                [check, *(_joined(cells.get((check, it))) for it in self.clusters)]
                for check in checks
            ),
        ]
        if len(self.clusters) > max(len(checks), 4):
            rows = [["Cluster", *checks], *list(zip(*rows, strict=True))[1:]]
        return Table([str(each) for each in rows[0]], rows[1:], left=len(rows[0]))

    def _with(self, *outcomes: Outcome) -> list[Report]:
        return [it.report for it in self.entries if it.report.verdict.outcome in outcomes]

    @property
    def _total(self) -> int:
        return len(self.entries) + sum(each.is_error for each in self.not_checked)

    @property
    def _without_verdict(self) -> int:
        return self._total - len(self._with(Outcome.PASSED, Outcome.FAILED))

    @property
    def _unchecked_clusters(self) -> int:
        return len(self.clusters) - len({each.report.cluster for each in self.entries})

    def _counts(self) -> Iterator[str]:
        failed, passed = len(self._with(Outcome.FAILED)), len(self._with(Outcome.PASSED))
        if not (failed or passed):
            yield "no check has a verdict" if self._total else "nothing was checked"
            return
        word = "failed" if failed else "passed"
        yield f"{failed or passed:,} of {counted(self._total, 'check')} {word}"
        if regressed := sum(each.has_regressed for each in self.entries):
            yield f"{regressed:,} regressed"
        if self._without_verdict:
            yield f"{self._without_verdict:,} without a verdict"
        if left_out := sum(not each.is_error for each in self.not_checked):
            yield f"{left_out:,} more not checked"
        if self._unchecked_clusters:
            yield f"nothing checked in {counted(self._unchecked_clusters, 'cluster')}"

    @cached_property
    def _ambiguous(self) -> set[str]:
        """The titles that one cluster has in several namespaces."""
        places = {(it.report.title, it.report.cluster, it.report.namespace) for it in self.entries}
        counts = Counter((title, cluster) for title, cluster, _ in places)
        return {title for (title, _), count in counts.items() if count > 1}

    def _check(self, report: Report) -> str:
        return report.title + f" ({report.namespace})" * (report.title in self._ambiguous)

    def _placed(self, check: str, cluster: str | None) -> str:
        return f"{check} in {cluster}" if cluster and len(self.clusters) > 1 else check

    def _name(self, report: Report) -> str:
        return self._placed(self._check(report), report.cluster)

    def _item(self, report: Report) -> Item:
        return Item(self._name(report), _causes(report))


def _causes(report: Report) -> list[Cause]:
    """The worst findings of a check that did not pass, one for each remedy."""
    status, verdict = report.status, report.verdict
    if verdict.outcome is Outcome.STALE:
        return [Cause((verdict.caveat or "").partition(" What follows")[0])]
    worst = [each for each in status.findings if each.severity is Severity.ERROR]
    if not worst and status.holds("Stalled"):  # The first Warning is why it could not go on.
        worst = [each for each in status.findings if each.severity is Severity.WARNING][:1]
    if not worst:
        return [Cause(" ".join(filter(None, [verdict.caveat, status.summary])) or verdict.outcome)]
    by_remedy = {each.remedy: each for each in reversed(worst)}
    shown = [each for each in worst if by_remedy[each.remedy] is each][:_MAX_CAUSES]
    causes = [Cause(f"{it.code} ({it.subject}): {it.message}", it.remedy) for it in shown]
    if more := len(worst) - len(shown):
        causes.append(Cause(f"Its report has {counted(more, 'more error')}."))
    return causes


def _regression(entry: Entry) -> Cause:
    if finding := entry.report.regression:
        return Cause(finding.message, finding.remedy)
    assert entry.comparison is not None
    return Cause(entry.comparison.headline)


def _joined(words: Sequence[Highlighted] | None) -> Highlighted | None:
    """Several files may hold runs of one check in one cluster, and none may hide another."""
    if not words:
        return None
    tones = [Tone.BAD, Tone.WARNING, Tone.GOOD, Tone.NEUTRAL]
    return Highlighted(", ".join(map(str, words)), min((it.tone for it in words), key=tones.index))
