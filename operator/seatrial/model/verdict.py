"""The result of judging a trial's run, and the rules by which it becomes a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic

from seatrial.model.base import Json
from seatrial.model.codes import Code
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration, format_ms
from seatrial.model.stats import TIMED_OUT, p95_rank
from seatrial.model.status import Finding, Severity
from seatrial.model.trial import Phase, ResultsT


@dataclass
class Judgement(Generic[ResultsT]):
    results: ResultsT | None
    summary: str
    """One sentence that says how many samples it rests on."""
    figures: dict[str, float] = field(default_factory=dict)
    """Headline figures for the history, named like the fields of the results."""
    findings: list[Finding] = field(default_factory=list)
    unmeasured: list[Finding] = field(default_factory=list)
    """Why something could not be measured or checked. Any of these rules out a pass."""

    @property
    def phase(self) -> Phase:
        if any(finding.severity is Severity.ERROR for finding in self.findings):
            return Phase.FAILED
        return Phase.INCONCLUSIVE if self.unmeasured else Phase.PASSED

    def check_p95(
        self,
        name: str,
        samples_ms: Sequence[float],
        *,
        planned: int,
        limit: float,
        remedy: str,
        cause: str = "",
    ) -> None:
        """Compare the 95th percentile of `planned` samples with `limit`, which is in seconds.

        A run that was cut short fails only if it would fail whatever the missing samples were.
        """
        subject = f"thresholds.{name}"
        planned = max(planned, len(samples_ms))
        over = [sample for sample in samples_ms if sample > limit * 1000]
        if len(over) > planned - p95_rank(planned):
            slowest = "never ended" if max(over) == TIMED_OUT else f"took {format_ms(max(over))}"
            message = (
                f"{len(over)} of {len(samples_ms)} samples took longer than"
                f" {format_duration(limit)}; the slowest {slowest}. {cause}"
            ).strip()
            self.findings.append(error(CommonCode.THRESHOLD_EXCEEDED, subject, message, remedy))
        elif len(samples_ms) < planned:
            message = f"Only {len(samples_ms)} of {planned} samples could be taken."
            self.not_checked(name, message, "Fix what the other findings name, and run it again.")

    def lead_with_failures(self, limits: Json) -> None:
        """Open the summary with what failed, because `kubectl get` shows no findings."""

        def named(finding: Finding) -> str:
            name = finding.subject.removeprefix("thresholds.")
            limit = limits.get(name.partition(" ")[0])
            return finding.code if limit is None else f"{name} (over {limit})"

        errors = (each for each in self.findings if each.severity is Severity.ERROR)
        if failed := dict.fromkeys(map(named, errors)):
            self.summary = f"Failed on {', '.join(failed)}. {self.summary}"

    def not_checked(self, name: str, message: str, remedy: str) -> None:
        self.unmeasured.append(
            warning(CommonCode.THRESHOLD_NOT_CHECKED, f"thresholds.{name}", message, remedy)
        )


def error(code: Code, subject: str, message: str, remedy: str) -> Finding:
    return Finding(
        code=code, severity=Severity.ERROR, subject=subject, message=message, remedy=remedy
    )


def warning(code: Code, subject: str, message: str, remedy: str) -> Finding:
    return error(code, subject, message, remedy).model_copy(update={"severity": Severity.WARNING})


def info(code: Code, subject: str, message: str, remedy: str) -> Finding:
    return error(code, subject, message, remedy).model_copy(update={"severity": Severity.INFO})


def counted(number: int, noun: str) -> str:
    """`1 start`, `1,000 routes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
