"""Removes what a trial's run has created, after the run or when its resource is deleted."""

import logging

from pydantic import ValidationError

from seatrial.kube.errors import Denied, KubeError
from seatrial.model.codes.common import CommonCode
from seatrial.model.status import Finding, Severity
from seatrial.model.trial import Phase
from seatrial.model.verdict import warning
from seatrial.runtime.errors import Blocked
from seatrial.runtime.run import AnyTrial, Run, TrialContext

log = logging.getLogger(__name__)


async def remove_objects(
    trial: AnyTrial, context: TrialContext, *, keep_objects: bool = False
) -> Finding | None:
    """Undo the run's changes and delete its objects. Return a finding if some do not go away."""
    log.debug("Cleaning up, and %s the run's objects", "keeping" if keep_objects else "deleting")

    async def delete() -> list[str]:
        if keep_objects:
            return []
        rate = await trial.pace_removal(Run(context)) if trial.pace_removal else None
        return await context.owner.delete_dependents(trial.creates, per_second=rate)

    try:
        if trial.undo:
            await trial.undo(Run(context))
    except (KubeError, Blocked):
        await delete()  # A failed undo must not keep the objects from being deleted.
        raise
    left = await delete()
    if trial.leftovers and context.status.run and not keep_objects:
        left += await trial.leftovers(context)
    if not left:
        return None
    message = f"{len(left)} deleted objects have not gone away: {', '.join(left[:10])}."
    remedy = "See what holds them (a finalizer, or a node that is down) with kubectl describe."
    return warning(CommonCode.CLEANUP_INCOMPLETE, left[0], message, remedy)


async def clean_up(
    trial: AnyTrial, context: TrialContext, *, keep_objects: bool = False
) -> list[Finding]:
    """Like `remove_objects`, but every failure becomes a Warning, so the verdict is not lost."""
    try:
        left = await remove_objects(trial, context, keep_objects=keep_objects)
    except Blocked as problem:
        return [problem.finding.model_copy(update={"severity": Severity.WARNING})]
    except KubeError as problem:
        remedy = "The next run removes them, and so does deleting this resource."
        message = f"The run's objects could not be removed: {problem}."
        return [warning(CommonCode.CLEANUP_INCOMPLETE, context.owner.namespace, message, remedy)]
    return [left] if left else []


async def clean_up_for_deletion(trial: AnyTrial, context: TrialContext) -> None:
    """Report what cannot be removed, rather than keep the resource from being deleted."""
    try:
        if left := await remove_objects(trial, context):
            await context.report_leftovers(left.message)
    except Blocked as problem:
        await context.report_leftovers(problem.finding.message)
    except ValidationError:
        # Retrying would never end, because kopf delivers no edits while a finalizer runs.
        await context.report_leftovers(
            "its spec is invalid, so its objects are left to the garbage collector, and any change"
            " that its run made to other objects is not undone."
        )
    except Denied:  # The grant or the namespace is gone.
        if context.status.phase != Phase.PASSED:  # A run that passed has normally cleaned up.
            await context.report_leftovers(
                "the runner has lost its rights, so any objects are left to the garbage collector."
            )
