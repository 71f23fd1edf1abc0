"""The vocabulary of health. A kind is ready when none of its checks finds a reason against it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from seatrial.gate.profiles.fields import Path, at, listed, number
from seatrial.gate.profiles.profile import Reading
from seatrial.model.base import Json
from seatrial.model.gate import Health

Check = Callable[[Json], Reading | None]

RETRIED = "its operator reports an error, and will try again"


def ready_unless(*checks: Check, message: str) -> Callable[[Json], Reading]:
    """The first check to object decides. `message` is the evidence when none does."""

    # An operator that is switched off leaves its status at an older generation for good.
    switches: list[Check] = [each for each in checks if isinstance(each, Halted)]

    def health(obj: Json) -> Reading:
        objections = (check(obj) for check in (*switches, stale, *checks))
        return next(filter(None, objections), Reading(Health.READY, message))

    return health


@dataclass(frozen=True)
class Halted:
    """A switch that keeps the operator from the database, whose status then stays as it was."""

    message: str
    path: Path
    values: Collection[str] = ("true",)

    def __call__(self, obj: Json) -> Reading | None:
        if str(at(obj, self.path)).lower() not in self.values:
            return None
        return Reading(Health.PROGRESSING, self.message, updating=False, paused=True)


class Stopped(Halted):
    """A switch that shuts the database down."""

    def __call__(self, obj: Json) -> Reading | None:
        reading = super().__call__(obj)
        return reading and stopped(reading.message)


def stopped(message: str) -> Reading:
    return Reading(Health.PROGRESSING, message, updating=False, stopped=True)


@dataclass(frozen=True)
class Word:
    """A field of the status that sums it up."""

    field: str
    ready: Collection[str]
    failed: Collection[str] = ()
    updating: Collection[str] = ()
    detail: str | None = None
    """The field in which the operator says more."""
    optional: bool = False
    retried: Collection[str] = ()
    """Errors that the operator clears on its next good pass. Only the others are `failed`."""

    def __call__(self, obj: Json) -> Reading | None:
        word = _text(at(obj, f"status.{self.field}"))
        if word in self.ready or (self.optional and not word):
            return None
        if not word:
            return Reading(Health.PROGRESSING, f"it has no status.{self.field} yet")
        detail = _text(at(obj, f"status.{self.detail}")) if self.detail else ""
        quote = f"{word} ({detail})" if detail else word
        if word in self.failed:
            return Reading(Health.FAILED, f"status.{self.field} tells of a failure", quote=quote)
        if word in self.retried:
            return Reading(Health.PROGRESSING, RETRIED, quote=quote, retried=True)
        message = f"status.{self.field} does not say that it is ready"
        return Reading(Health.PROGRESSING, message, word in self.updating or None, quote)


@dataclass(frozen=True)
class Needs:
    """A condition that must be true."""

    type: str
    updating: Collection[str] = ()
    """Its reasons that mean an update."""

    def __call__(self, obj: Json) -> Reading | None:
        found = condition_in(obj, self.type)
        if not found:
            return Reading(Health.PROGRESSING, f"it has no {self.type} condition yet")
        if found.get("status") == "True":
            return stale(obj, found)
        updating = _text(found.get("reason")) in self.updating or None
        message = f"its {self.type} condition is not true"
        return Reading(Health.PROGRESSING, message, updating, words_of(found))


@dataclass(frozen=True)
class Sign:
    """A condition that tells of trouble, or of work under way."""

    type: str
    message: str
    health: Health = Health.PROGRESSING
    status: str = "True"
    reasons: Collection[str] | None = None
    """None is every reason."""
    updating: bool | None = None

    def __call__(self, obj: Json) -> Reading | None:
        found = condition_in(obj, self.type)
        meant = self.reasons is None or _text(found.get("reason")) in self.reasons
        if found.get("status") != self.status or not meant:
            return None
        return stale(obj, found) or Reading(
            self.health, self.message, self.updating, words_of(found), self.message == RETRIED
        )


def retried(name: str, status: str = "True", reasons: Collection[str] | None = None) -> Sign:
    """A condition that the operator sets after a failed pass, and clears on its next good one."""
    return Sign(name, RETRIED, status=status, reasons=reasons)


@dataclass(frozen=True)
class Enough:
    """A count in the status, or a list, that must have reached what the spec asks for."""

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
    """Objects to a status, or to one condition of it, that is of an older generation."""
    generation = number(obj, "metadata.generation")
    if number(condition or at(obj, "status"), "observedGeneration", generation) >= generation:
        return None
    return Reading(Health.PROGRESSING, "its status is of an older generation", updating=True)


def condition_in(obj: Json, name: str) -> Json:
    """Unlike `condition_of`, for a kind that need not follow the conventions."""
    return next((each for each in listed(obj, "status.conditions") if at(each, "type") == name), {})


def words_of(condition: Json) -> str:
    return _text(condition.get("message") or condition.get("reason"))


def _text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    return "" if value is None else str(value)
