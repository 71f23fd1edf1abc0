"""The building blocks from which each kind's health check is declared.

A check takes a live object, and returns either a Reading that says why it is not ready, or None.
`ready_unless` combines checks: the object is ready if all of them return None.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from seatrial.gate.profiles.fields import Path, at, listed, number
from seatrial.gate.profiles.profile import Reading
from seatrial.model.base import Json
from seatrial.model.gate import Health

Check = Callable[[Json], Reading | None]

RETRIED = "its operator reports an error, and will try again"


def ready_unless(*checks: Check, message: str) -> Callable[[Json], Reading]:
    """Combine checks, so that the first to return a Reading decides.

    `message` describes the object when it is ready.
    """

    # Check for a pause first, because a paused operator never updates observedGeneration.
    switches: list[Check] = [each for each in checks if isinstance(each, Paused)]

    def health(obj: Json) -> Reading:
        reasons_against = (check(obj) for check in (*switches, stale, *checks))
        return next(filter(None, reasons_against), Reading(Health.READY, message))

    return health


@dataclass(frozen=True)
class Paused:
    """Checks a field that pauses the database's operator, which then stops updating the status."""

    message: str
    path: Path
    values: Collection[str] = ("true",)

    def __call__(self, obj: Json) -> Reading | None:
        if str(at(obj, self.path)).lower() not in self.values:
            return None
        return Reading(Health.PROGRESSING, self.message, updating=False, paused=True)


class Stopped(Paused):
    """Checks a field that shuts the database down."""

    def __call__(self, obj: Json) -> Reading | None:
        reading = super().__call__(obj)
        return reading and stopped(reading.message)


def stopped(message: str) -> Reading:
    return Reading(Health.PROGRESSING, message, updating=False, stopped=True)


@dataclass(frozen=True)
class StatusField:
    """Checks a status field that sums up the object's state, such as `phase`."""

    field: str
    ready: Collection[str]
    failed: Collection[str] = ()
    updating: Collection[str] = ()
    detail: str | None = None
    """The status field in which the operator explains the state."""
    optional: bool = False
    """Whether an object without the field passes the check."""
    retried: Collection[str] = ()
    """Error states that the operator clears after a successful reconcile, unlike `failed`."""

    def __call__(self, obj: Json) -> Reading | None:
        word = _text(at(obj, f"status.{self.field}"))
        if word in self.ready or (self.optional and not word):
            return None
        if not word:
            return Reading(Health.PROGRESSING, f"it has no status.{self.field} yet")
        detail = _text(at(obj, f"status.{self.detail}")) if self.detail else ""
        quote = f"{word} ({detail})" if detail else word
        if word in self.failed:
            return Reading(Health.FAILED, f"status.{self.field} reports a failure", quote=quote)
        if word in self.retried:
            return Reading(Health.PROGRESSING, RETRIED, quote=quote, retried=True)
        message = f"status.{self.field} does not say that it is ready"
        return Reading(Health.PROGRESSING, message, word in self.updating or None, quote)


@dataclass(frozen=True)
class RequiredCondition:
    """Checks a condition that must be true."""

    type: str
    updating: Collection[str] = ()
    """The condition's reasons that mean that an update is in progress."""

    def __call__(self, obj: Json) -> Reading | None:
        found = condition_in(obj, self.type)
        if not found:
            return Reading(Health.PROGRESSING, f"it has no {self.type} condition yet")
        if found.get("status") == "True":
            return stale(obj, found)
        updating = _text(found.get("reason")) in self.updating or None
        message = f"its {self.type} condition is not true"
        return Reading(Health.PROGRESSING, message, updating, condition_message(found))


@dataclass(frozen=True)
class NotReadyCondition:
    """Checks for a condition that reports a problem, or work in progress."""

    type: str
    message: str
    health: Health = Health.PROGRESSING
    status: str = "True"
    reasons: Collection[str] | None = None
    """The reasons for which the condition counts. None means all."""
    updating: bool | None = None

    def __call__(self, obj: Json) -> Reading | None:
        found = condition_in(obj, self.type)
        meant = self.reasons is None or _text(found.get("reason")) in self.reasons
        if found.get("status") != self.status or not meant:
            return None
        return stale(obj, found) or Reading(
            self.health,
            self.message,
            self.updating,
            condition_message(found),
            self.message == RETRIED,
        )


def retried(
    name: str, status: str = "True", reasons: Collection[str] | None = None
) -> NotReadyCondition:
    """Check for a condition that the operator sets after a failed reconcile, and later clears."""
    return NotReadyCondition(name, RETRIED, status=status, reasons=reasons)


@dataclass(frozen=True)
class MinimumCount:
    """Checks that a count in the status, or a list's length, has reached what the spec asks for."""

    field: str
    wanted: Callable[[Json], int]
    what: str

    def __call__(self, obj: Json) -> Reading | None:
        path, wanted = f"status.{self.field}", self.wanted(obj)
        there = number(obj, path, len(listed(obj, path)))
        if there >= wanted:
            return None
        return Reading(Health.PROGRESSING, f"{there} of {wanted} {self.what}")


def sum_of(groups: str, key: str) -> Callable[[Json], int]:
    return lambda obj: sum(number(each, key) for each in listed(obj, groups))


def stale(obj: Json, condition: Json | None = None) -> Reading | None:
    """Check that the status, or one of its conditions, is not from an older generation."""
    generation = number(obj, "metadata.generation")
    if number(condition or at(obj, "status"), "observedGeneration", generation) >= generation:
        return None
    return Reading(Health.PROGRESSING, "its status is of an older generation", updating=True)


def condition_in(obj: Json, name: str) -> Json:
    """The named condition or {}. Unlike `condition_of`, it tolerates a malformed status."""
    return next((each for each in listed(obj, "status.conditions") if at(each, "type") == name), {})


def condition_message(condition: Json) -> str:
    return _text(condition.get("message") or condition.get("reason"))


def _text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    return "" if value is None else str(value)
