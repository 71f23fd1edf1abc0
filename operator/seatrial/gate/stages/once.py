"""Creating a step's object at most once, whatever becomes of the request or of the operator.

The intent is stored first, with a resource version. Where no answer follows, the API server's
history from that version tells whether the object was ever there.
"""

import itertools

from seatrial.gate.context import Gate
from seatrial.gate.objects import writing
from seatrial.gate.objects.following import Followed
from seatrial.gate.objects.places import only_has_to_exist
from seatrial.gate.profiles.catalog import profile_of
from seatrial.gate.templates import Template, step_template
from seatrial.kube.errors import Denied, Unavailable
from seatrial.kube.objects import uid_of
from seatrial.model.gate import StepRecord
from seatrial.model.gate_spec import MAX_STEPS
from seatrial.model.status import now
from seatrial.runtime.problems import Blocked

_TRIES = 5


async def start_once(
    gate: Gate, record: StepRecord, template: Template, followed: Followed
) -> None:
    """The record stays in the status unless the step is known not to have begun."""
    await _intend(gate, record, template)
    for tries in itertools.count(1):
        try:
            created = await writing.create_once(gate, template)
        except (Blocked, Denied, Unavailable) as problem:
            unanswered = isinstance(problem, Unavailable)
            # After a try with no answer, even a refusal may be due to that try's object.
            if (unanswered or tries > 1) and await may_have_begun(gate, record, followed):
                return
            if not unanswered or tries == _TRIES:
                gate.status.steps.remove(record)
                raise
        else:
            record.resource.uid = uid_of(created)
            followed.expect(created)
            return


async def may_have_begun(gate: Gate, record: StepRecord, followed: Followed) -> bool:
    """For a step of which only the intent is known."""
    remembered = await followed.catch_up(record.resource, record.watch_from)
    if followed.last_seen(record.resource):
        return True
    return not (remembered or await _would_have_stayed(gate, record))


async def _intend(gate: Gate, record: StepRecord, template: Template) -> None:
    steps = gate.status.steps
    # Steps that have left the spec are remembered, but not without end.
    current = {each.name for each in gate.spec.steps(record.stage)}
    former = [each for each in gate.status.steps_of(record.stage) if each.name not in current]
    for each in former[:-MAX_STEPS]:
        steps.remove(each)
    record.started_at = now()
    steps.append(record)
    try:
        await gate.record(f"Step {record.name}: creating {template}.")
    except Exception:
        steps.remove(record)
        raise


async def _would_have_stayed(gate: Gate, record: StepRecord) -> bool:
    """Whether its object, had it been created, would still be there."""
    templates = (step_template(record.stage, each) for each in gate.spec.steps(record.stage))
    template = next((each for each in templates if each.digest == record.resource.digest), None)
    if template is None:  # it has been edited since
        return False
    if profile := profile_of(template.body):  # admission may give a Job its ttl
        return not profile.may_go(await writing.create(gate, template, dry_run=True))
    return await only_has_to_exist(gate, template, record.resource)
