"""The life of all trials: clean up, take a turn, prepare, measure, judge, clean up, publish."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from typing import Any

from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, KubeError, NoLogin, Unavailable
from seatrial.kube.resources import LIMIT_RANGES, PODS
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration
from seatrial.model.status import Finding, Severity, now
from seatrial.model.trial import Phase, RunInfo, TrialSpec, TrialStatus
from seatrial.model.verdict import Judgement, warning
from seatrial.runtime import conditions, transitions
from seatrial.runtime.context import Controller, ReconcileContext
from seatrial.runtime.errors import Blocked, CannotMeasure, explain, missing_grant
from seatrial.runtime.locks import MAX_WAIT_SECONDS, LockRequest, RunLocks
from seatrial.runtime.metrics import RUNS
from seatrial.runtime.run import Run, Trial
from seatrial.runtime.schedule import (
    MAX_ATTEMPTS,
    GiveUp,
    Start,
    Suspend,
    Wait,
    is_superseded,
    next_action,
    retry_pause,
    spec_hash,
)
from seatrial.runtime.tasks import background, backoff, first_of

log = logging.getLogger(__name__)

AnyTrial = Trial[Any, Any, Any]
TrialContext = ReconcileContext[TrialSpec, TrialStatus[Any]]


class _Superseded(Exception):
    """The spec now asks for another run, or for none."""


def trial_controller(trial: AnyTrial) -> Controller:
    locks = RunLocks()
    live, finalize = partial(_live, trial, locks), partial(_finalize, trial, locks)
    return Controller(trial.model, live, finalize, trial.samples, finalize_removed=finalize)


async def _live(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    times_blocked = 0
    while True:
        context.changed.clear()
        generation = context.generation
        try:
            await _move(trial, locks, context)
            times_blocked = 0
        except (Blocked, Denied) as problem:
            if not isinstance(problem, Blocked):
                problem = missing_grant(context.owner.namespace, problem)
            context.status.results = None
            await context.stall(Phase.PENDING, problem.finding, generation)
            times_blocked += 1
            await context.wait_for_change(backoff(times_blocked))


async def _move(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    spec, status, generation = context.spec, context.status, context.generation
    match next_action(spec, status, generation, context.trigger, now()):
        case Start() as start:
            with locks.releasing(context.owner.uid), suppress(_Superseded):
                await _run(trial, locks, context, start)
        case GiveUp():
            message = f"The run was interrupted {MAX_ATTEMPTS} times."
            remedy = "Find out why the operator restarts (its memory limit?), and run it again."
            if status.phase == Phase.PENDING and status.findings:  # what held it up each time
                message += f" {status.findings[0].message}"
                remedy = f"{status.findings[0].remedy} Then run it again."
            interrupted = warning(CommonCode.INTERRUPTED, "Seatrial", message, remedy)
            conditions.observe(status, generation)
            await _conclude(trial, context, Judgement(None, "", unmeasured=[interrupted]))
        case Suspend():
            if status.run:
                await _remove(trial, context)
            transitions.suspend(status, generation, spec_hash(spec))
            await context.status_writer.write()
            await context.wait_for_change()
        case Wait(seconds):
            if trial.undo:  # in case that failed when the run ended
                await trial.undo(Run(context))
            if (
                status.run
                and status.run.objects_kept
                and (spec.suspend or spec.cleanup == "Always")
            ):
                status.set_findings(status.findings + await _clean_up(trial, context))
                status.run.objects_kept = None
            del status.history[spec.history_limit :]
            conditions.observe(status, generation)
            await context.status_writer.write()
            await context.wait_for_change(seconds)


async def _run(trial: AnyTrial, locks: RunLocks, context: TrialContext, start: Start) -> None:
    try:
        if trial.model.namespaced:  # or any tenant would be told what classes there are
            await context.owner.confirm_grant()
        # A run is stored before it creates anything, so only an earlier one can have left objects.
        if context.status.run and (left := await _remove(trial, context)):
            raise Blocked.by(_left_behind(left))
        lock = await _acquire_lock(trial, locks, context)
        generation, trigger, run = context.generation, context.trigger, Run(context)
        facts = await trial.prepare(run)
        await _check_rights(trial, context)
        run.limit_ranges, _ = await run.owner.runner.list_all(
            Query(LIMIT_RANGES, run.owner.namespace)
        )
    except (Unavailable, NoLogin, _Superseded):
        raise  # it is tried again, and meanwhile says nothing against the last verdict
    except Exception as problem:
        raise Blocked.by(_explained(context, problem)) from problem
    info = RunInfo(
        number=start.number,
        attempt=start.attempt,
        started_at=now(),
        trigger=trigger,
        generation=generation,
        spec_hash=spec_hash(run.spec),
    )
    transitions.begin(context.status, info)
    await context.status_writer.write()
    try:
        async with background(trial.measure(run, facts)) as measuring:
            cut_short = await _supervise(context, run, info, measuring, lock)
    except _Superseded:
        await _clean_up(trial, context)  # while this run still holds its lock
        raise
    except (Blocked, Denied):
        info.attempt += 1  # or it would create and remove its objects without end
        await _clean_up(trial, context)
        raise
    try:
        # In a thread, or a large run would hold up other runs' stamps, and the Lease.
        judgement = await asyncio.to_thread(trial.judge, run.spec, facts)
    except Exception as problem:
        judgement = Judgement(None, "", unmeasured=[_explained(context, problem)])
    if cut_short:
        judgement.unmeasured.insert(0, cut_short)
    await _conclude(trial, context, judgement, may_retry=_is_worth_retrying(trial, judgement))


def _is_worth_retrying(trial: AnyTrial, judgement: Judgement[Any]) -> bool:
    is_safe = all(each.code not in trial.never_retried for each in judgement.unmeasured)
    return judgement.phase is Phase.INCONCLUSIVE and is_safe


async def _acquire_lock(
    trial: AnyTrial, locks: RunLocks, context: TrialContext
) -> LockRequest | None:
    """The wait is no part of the run, and so does not count towards its timeout."""
    if context.changed.is_set():
        raise _Superseded
    if trial.lock_name is None:
        return None
    key = await trial.lock_name(Run(context))
    lock = locks.request(key, context.owner.uid, context.owner.namespace)
    if not lock.granted.is_set():
        log.debug("Waiting for the lock on %s, which another run holds", key)
        transitions.queue(context.status, context.generation, spec_hash(context.spec), key)
        context.status_writer.write_soon()
    async with (
        background(lock.granted.wait()) as granted,
        background(context.changed.wait()) as edited,
    ):
        await first_of(granted, edited)
    if context.changed.is_set():
        raise _Superseded
    return lock


async def _check_rights(trial: AnyTrial, context: TrialContext) -> None:
    """Above all, a run must not create what it could not remove."""
    owner = context.owner
    needs = [(verb, resource, "") for resource in trial.creates for verb in ("create", "delete")]
    for verb, resource, part in [*needs, ("get", PODS, "log")]:
        if not await owner.runner.may(verb, resource, owner.namespace, part):
            what = f"{resource.plural}/{part}".rstrip("/")
            raise missing_grant(owner.namespace, f"it may not {verb} {what}")


async def _supervise(
    context: TrialContext,
    run: Run[Any],
    info: RunInfo,
    measuring: asyncio.Task[None],
    lock: LockRequest | None,
) -> Finding | None:
    """Wait for the measurement to end. Returns why it ended early, if it did."""
    preempted = lock.preempted if lock else asyncio.Event()
    while not measuring.done():
        context.changed.clear()
        if context.spec.suspend or is_superseded(info, context.spec, context.trigger):
            raise _Superseded
        conditions.observe(context.status, context.generation)
        context.status_writer.write_soon()
        if (left := run.deadline - time.monotonic()) <= 0:
            return _timed_out(run.spec, context.status)
        if lock and preempted.is_set():
            return _preempted(lock)
        async with (
            background(context.changed.wait()) as edited,
            background(preempted.wait()) as preemption,
        ):
            await first_of(measuring, edited, preemption, seconds=left)
    try:
        measuring.result()
    except Exception as problem:
        return _explained(context, problem)
    return None


def _explained(context: TrialContext, problem: Exception) -> Finding:
    """What can be put right without a new run, such as a missing grant, is raised again."""
    if isinstance(problem, Blocked | Denied):
        raise problem
    if not isinstance(problem, CannotMeasure | KubeError):
        log.error("The run of %s failed", context, exc_info=problem)
    return explain(problem)


async def _conclude(
    trial: AnyTrial, context: TrialContext, judgement: Judgement[Any], *, may_retry: bool = False
) -> None:
    """Clean up first, so that whoever sees the verdict can count on nothing being left."""
    if judgement.phase is Phase.PASSED or context.spec.cleanup == "Always":
        context.status.summary = "Cleaning up."
        if context.status.progress:
            context.status.progress.step = "Cleaning up."
        context.status_writer.write_soon()
        judgement.findings += await _clean_up(trial, context)
    elif context.status.run:
        judgement.findings += await _clean_up(trial, context, keep_objects=True)
        context.status.run.objects_kept = True
    if may_retry and (pause := retry_pause(context.spec, context.status)):
        transitions.postpone(context.status, judgement, pause)
        await context.status_writer.write()
        return
    transitions.finish(context.status, judgement, context.spec.history_limit)
    await context.status_writer.write()
    RUNS.labels(trial.model.name, judgement.phase).inc()


async def _remove(
    trial: AnyTrial, context: TrialContext, *, keep_objects: bool = False
) -> list[str]:
    """Returns the names of the objects that will not go."""
    cap = trial.removals_per_second
    kinds = () if keep_objects else trial.creates
    sweep = partial(
        context.owner.delete_dependents, kinds, per_second=cap(context.spec) if cap else None
    )
    try:
        if trial.undo:
            await trial.undo(Run(context))
    except (KubeError, Blocked):
        await sweep()  # the one must not hold up the other
        raise
    left = await sweep()
    if trial.leftovers and context.status.run and not keep_objects:
        left += await trial.leftovers(context)
    return left


async def _clean_up(
    trial: AnyTrial, context: TrialContext, *, keep_objects: bool = False
) -> list[Finding]:
    try:
        left = await _remove(trial, context, keep_objects=keep_objects)
    except Blocked as problem:
        return [problem.finding.model_copy(update={"severity": Severity.WARNING})]
    except KubeError as problem:
        remedy = "The next run removes them, and so does deleting this resource."
        message = f"The run's objects could not be removed: {problem}."
        return [warning(CommonCode.CLEANUP_INCOMPLETE, context.owner.namespace, message, remedy)]
    return [_left_behind(left)] if left else []


async def _finalize(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    if context.status.run is None:
        locks.release(context.owner.uid)
        return
    try:
        with locks.releasing(context.owner.uid):
            if left := await _remove(trial, context):
                await context.skip_teardown(_left_behind(left).message)
    except Blocked as problem:
        await context.skip_teardown(problem.finding.message)
    except Denied:
        # The grant or the namespace is gone. Holding the finalizer would help nobody.
        if context.status.phase != Phase.PASSED:
            await context.skip_teardown(
                "the runner has lost its rights, so any objects are left to the garbage collector."
            )


def _timed_out(spec: TrialSpec, status: TrialStatus[Any]) -> Finding:
    doing = f" It had come to: {status.progress.step}" if status.progress else ""
    message = f"The run did not finish within {format_duration(spec.timeout)}.{doing}"
    remedy = "If it was stuck there, fix that. Otherwise raise spec.timeout, or ask for less."
    return warning(CommonCode.TIMED_OUT, "spec.timeout", message, remedy)


def _preempted(lock: LockRequest) -> Finding:
    limit = format_duration(MAX_WAIT_SECONDS)
    message = f"The run was stopped because another namespace had waited {limit} for {lock.name}."
    remedy = f"Run it when no other namespace tests {lock.name}, or make it fit into {limit}."
    return warning(CommonCode.TIMED_OUT, "spec.timeout", message, remedy)


def _left_behind(names: list[str]) -> Finding:
    message = f"{len(names)} deleted objects have not gone away: {', '.join(names[:10])}."
    remedy = "See what holds them (a finalizer, or a node that is down) with kubectl describe."
    return warning(CommonCode.CLEANUP_INCOMPLETE, names[0], message, remedy)
