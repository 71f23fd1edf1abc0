"""Sets a status's conditions in the way that kstatus, and therefore Flux, expects.

Reconciling and Stalled are present only while they are true. They never appear together, or beside
a Ready that is true.
"""

from datetime import datetime
from enum import Enum, auto
from typing import Literal

from seatrial.model.status import Condition, Finding, Status, now

Truth = Literal["True", "False", "Unknown"]


class State(Enum):
    WORKING = auto()
    READY = auto()
    STALLED = auto()
    """Nothing will improve unless someone acts."""
    PAUSED = auto()


_TRUTHS: dict[State, dict[str, Truth]] = {
    State.WORKING: {"Ready": "Unknown", "Reconciling": "True"},
    State.READY: {"Ready": "True"},
    State.STALLED: {"Ready": "False", "Stalled": "True"},
    State.PAUSED: {"Ready": "Unknown"},
}


def mark(
    status: Status,
    state: State,
    reason: str,
    message: str,
    *,
    finished: bool,
    at: datetime | None = None,
) -> None:
    """Set all conditions. `finished` says that there is a verdict, good or bad."""
    truths: dict[str, Truth] = {**_TRUTHS[state], "Finished": "True" if finished else "False"}
    status.conditions = [
        _condition(status, name, truth, reason, message, at) for name, truth in truths.items()
    ]


def mark_blocked(
    status: Status, phase: str, finding: Finding, generation: int, at: datetime | None = None
) -> None:
    """Mark the resource as Stalled until somebody deals with this finding."""
    status.phase, status.summary = phase, f"{finding.message} {finding.remedy}"
    status.progress = None
    status.set_findings([finding])
    observe(status, generation)
    mark(status, State.STALLED, finding.code, status.summary, finished=False, at=at)


def mark_repeating(status: Status, reason: str, message: str) -> None:
    """Set Finished to False and keep Ready, so that what depends on the verdict does not flap."""
    kept = [each for each in status.conditions if each.type != "Finished"]
    status.conditions = [*kept, _condition(status, "Finished", "False", reason, message)]


def observe(status: Status, generation: int) -> None:
    """Set observedGeneration, in the status and in each of its conditions."""
    status.observed_generation = generation
    for condition in status.conditions:
        condition.observed_generation = generation


def _condition(
    status: Status, name: str, truth: Truth, reason: str, message: str, at: datetime | None = None
) -> Condition:
    before = status.condition(name)
    unchanged = before is not None and before.status == truth
    return Condition(
        type=name,
        status=truth,
        reason=reason,
        message=message,
        observed_generation=status.observed_generation,
        last_transition_time=before.last_transition_time if before and unchanged else at or now(),
    )
