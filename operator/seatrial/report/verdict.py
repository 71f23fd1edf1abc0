"""Derives a report's verdict from a status. An outdated or unfinished status is never a pass."""

from dataclasses import dataclass
from enum import StrEnum

from seatrial.model.status import Finding, Severity, Status
from seatrial.model.trial import Phase
from seatrial.report.view import Highlighted, Tone

_GOOD_PHASES = ("Passed", "Ready")
_SEVERITY_TONES = {
    Severity.ERROR: Tone.BAD,
    Severity.WARNING: Tone.WARNING,
    Severity.INFO: Tone.NEUTRAL,
}


class Outcome(StrEnum):
    # Worst first.
    FAILED = "Failed"
    INCONCLUSIVE = "Inconclusive"
    UNFINISHED = "Unfinished"
    STALE = "Stale"
    PASSED = "Passed"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    word: Highlighted
    """The word in the heading: the phase, unless that would mislead."""
    caveat: str | None = None
    """Why the status is not a verdict on the resource in its current form."""

    @property
    def is_final(self) -> bool:
        return self.outcome not in (Outcome.UNFINISHED, Outcome.STALE)


def verdict_of(status: Status, outdated: str | None = None) -> Verdict:
    """`outdated` says what has happened since the status was written, if anything has."""
    if not status.phase:
        caveat = "The operator has not seen it yet."
        return Verdict(Outcome.UNFINISHED, Highlighted(Outcome.UNFINISHED, Tone.WARNING), caveat)
    if outdated:
        caveat = f"{outdated} What follows is from before, when the phase was {status.phase}."
        return Verdict(Outcome.STALE, Highlighted(Outcome.STALE, Tone.WARNING), caveat)
    if not status.holds("Finished"):  # Ready may still be true, from the run before
        word = Outcome.UNFINISHED if status.phase in _GOOD_PHASES else status.phase
        return Verdict(
            Outcome.UNFINISHED, Highlighted(word, Tone.WARNING), "There is no verdict yet."
        )
    if status.phase in _GOOD_PHASES:
        if status.holds("Ready"):
            return Verdict(Outcome.PASSED, Highlighted(status.phase, Tone.GOOD))
        caveat = f"The phase is {status.phase}, but the condition Ready is not true."
        return Verdict(
            Outcome.INCONCLUSIVE, Highlighted(Outcome.INCONCLUSIVE, Tone.WARNING), caveat
        )
    if status.phase == Phase.INCONCLUSIVE:
        return Verdict(Outcome.INCONCLUSIVE, Highlighted(status.phase, Tone.WARNING))
    return Verdict(Outcome.FAILED, Highlighted(status.phase, Tone.BAD))


def title_of(finding: Finding) -> Highlighted:
    return Highlighted(f"{finding.severity} {finding.code}", _SEVERITY_TONES[finding.severity])
