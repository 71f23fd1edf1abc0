"""Judges the health of a database, or of an object that a setup step created.

The user's failedWhen and readyWhen expressions come first. Without them the profile decides, which
is what Seatrial knows about the object's kind. Without a profile, the Ready condition does.
"""

from collections.abc import Callable
from dataclasses import replace

from seatrial.gate.judging.expressions import Answer, evaluate
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.profiles.checks import condition_in, condition_message, stale
from seatrial.gate.profiles.profile import Reading, exists
from seatrial.gate.redaction import redacted
from seatrial.gate.templates import Template
from seatrial.model.base import Json
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import Health
from seatrial.runtime.errors import Blocked

Evaluate = Callable[[str, Json], Answer]
"""Gives the value of a CEL expression over an object."""


def read_health(
    template: Template,
    obj: Json,
    evaluate: Evaluate,
    *,
    statusless: bool = False,
    own: Reading | None = None,
) -> Reading:
    """Judge the object. Raises Blocked if one of the template's expressions is invalid.

    `statusless` says that the kind has no status, so that the object only has to exist. `own`
    replaces the object's own report of its health, if the caller has better evidence.
    """
    own = _quoted(own or _own_reading(template, obj, statusless), template)
    outdated = stale(obj) or stale(obj, condition_in(obj, "Ready"))
    profile = profile_of(template.body)
    # Prefer the profile's explanation of an outdated status, such as a pause or a failed reconcile.
    if (
        profile
        and profile.has_operator
        and (own.stopped or (outdated and own.health is not Health.READY))
    ):
        return own
    if outdated:
        return outdated
    if failed_when := template.failed_when:
        answer = _valid(template, "failedWhen", evaluate(failed_when, obj), obj)
        if answer.holds:
            return Reading(Health.FAILED, "failedWhen is true")
    if not template.ready_when:
        return own
    answer = _valid(template, "readyWhen", evaluate(template.ready_when, obj), obj)
    if answer.holds:
        return Reading(Health.READY, "readyWhen is true")
    if own.stopped or (own.health is Health.FAILED and not template.failed_when):
        return own
    why = "is false"
    if answer.undecided:
        why = f"cannot be evaluated yet ({redacted(answer.undecided, obj)})"
    return Reading(Health.PROGRESSING, f"readyWhen {why}", own.updating)


def needs_schema(template: Template) -> bool:
    """Whether it has no readyWhen or profile, so that its kind's schema must be checked."""
    return not (template.ready_when or profile_of(template.body))


async def evaluator_for(template: Template, obj: Json) -> Evaluate:
    """Evaluate the template's expressions in advance, for a caller that may do I/O."""
    expressions = filter(None, (template.ready_when, template.failed_when))
    answers = {each: await evaluate(each, obj) for each in expressions}
    return lambda expression, _: answers[expression]


def check_expressions(template: Template, evaluate: Evaluate) -> None:
    """Raise Blocked if one of the template's expressions does not compile."""
    for name, text in (("readyWhen", template.ready_when), ("failedWhen", template.failed_when)):
        if text:
            _valid(template, name, evaluate(text, template.body), template.body)


def _valid(template: Template, name: str, answer: Answer, obj: Json) -> Answer:
    if answer.invalid:
        field = f"{template.field}.{name}"
        message = f"{field} cannot be evaluated: {redacted(answer.invalid, obj)}."
        remedy = "Correct it: it is CEL over metadata, spec and status, and gives true or false."
        raise Blocked(GateCode.INVALID_EXPRESSION, field, message, remedy)
    return answer


def _quoted(reading: Reading, template: Template) -> Reading:
    """Append the controller's own message, with the manifest's values redacted."""
    words = redacted(reading.quote, template.body).rstrip(". ")
    message = f"{reading.message}: {words}" if words else reading.message
    return replace(reading, message=message, quote="")


def _own_reading(template: Template, obj: Json, statusless: bool) -> Reading:
    """The health that the object reports: by its kind's profile, or by its Ready condition."""
    if profile := profile_of(template.body):
        return profile.health(obj)
    ready = condition_in(obj, "Ready")
    if ready.get("status") == "True":
        return Reading(Health.READY, "its Ready condition is true")
    if ready:
        return Reading(Health.PROGRESSING, "it is not Ready", quote=condition_message(ready))
    if statusless:
        return exists(obj)
    return Reading(Health.PROGRESSING, "it has no Ready condition; if it never will, set readyWhen")
