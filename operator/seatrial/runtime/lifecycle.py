"""The controller that the three kinds of trial share.

A run removes what an earlier run left, takes its lock, prepares, measures, judges, cleans up and
then stores its verdict. `schedule` decides when a run starts, and a `Trial` supplies the parts.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from tenacity import AsyncRetrying, retry_if_exception_type

from seatrial.kube.client import Query
from seatrial.kube.errors import Denied, KubeError, NoLogin, Unavailable
from seatrial.kube.resources import LIMIT_RANGES, PODS
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration
from seatrial.model.status import Finding, now
from seatrial.model.trial import Phase, RunInfo, TrialSpec, TrialStatus
from seatrial.model.verdict import Judgement, warning
from seatrial.runtime import conditions, transitions
from seatrial.runtime.cleanup import clean_up, clean_up_for_deletion, remove_objects
from seatrial.runtime.context import Controller
from seatrial.runtime.errors import Blocked, CannotMeasure, explain, missing_grant
from seatrial.runtime.locks import MAX_WAIT_SECONDS, LockRequest, RunLocks
from seatrial.runtime.metrics import RUNS
from seatrial.runtime.retries import wait_backoff
from seatrial.runtime.review import apply_fail_on, extend_baseline, review
from seatrial.runtime.run import AnyTrial, Run, TrialContext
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
from seatrial.runtime.tasks import background, first_of

log = logging.getLogger(__name__)


class _Superseded(Exception):
    """The spec now asks for another run, or for none."""


def trial_controller(trial: AnyTrial) -> Controller:
    locks = RunLocks()
    reconcile, finalize = partial(_reconcile, trial, locks), partial(_finalize, trial, locks)
    return Controller(trial.model, reconcile, finalize, trial.samples, finalize_removed=finalize)


async def run_once(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    """Take a new trial to its verdict, or raise what keeps it from running, such as Blocked."""
    with locks.releasing(context.owner.uid):
        await _run(trial, locks, context, Start(1))


async def _reconcile(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    while True:
        # A blocked trial tries again after a backoff, or as soon as its spec is edited.
        retrying = AsyncRetrying(
            retry=retry_if_exception_type((Blocked, Denied)),
            wait=wait_backoff,
            sleep=context.wait_for_change,
        )
        await retrying(_act_or_stall, trial, locks, context)


async def _act_or_stall(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    context.changed.clear()
    generation = context.generation
    try:
        await _act(trial, locks, context)
    except (Blocked, Denied) as problem:
        if not isinstance(problem, Blocked):
            problem = missing_grant(context.owner.namespace, problem)
        log.debug("Blocked by %s: %s", problem.finding.code, problem.finding.message)
        transitions.set_results_aside(context.status)
        await context.stall(Phase.PENDING, problem.finding, generation)
        raise


async def _act(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    spec, status, generation = context.spec, context.status, context.generation
    action = next_action(spec, status, generation, context.trigger, now())
    log.debug(
        "Generation %d is in phase %s. The next action is %s", generation, status.phase, action
    )
    match action:
        case Start() as start:
            with locks.releasing(context.owner.uid), suppress(_Superseded):
                await _run(trial, locks, context, start)
        case GiveUp():
            message = f"The run was interrupted {MAX_ATTEMPTS} times."
            remedy = "Find out why the operator restarts (its memory limit?), and run it again."
            if status.phase == Phase.PENDING and status.findings:  # This blocked it each time.
                message += f" {status.findings[0].message}"
                remedy = f"{status.findings[0].remedy} Then run it again."
            interrupted = warning(CommonCode.INTERRUPTED, "Seatrial", message, remedy)
            conditions.observe(status, generation)
            await _conclude(trial, context, spec, Judgement(None, "", unmeasured=[interrupted]))
        case Suspend():
            if status.run:
                await remove_objects(trial, context)
            transitions.suspend(status, generation, spec_hash(spec))
            await context.status_writer.write()
            await context.wait_for_change()
        case Wait(seconds):
            if trial.undo:  # It may have failed when the run ended.
                await trial.undo(Run(context))
            if (
                status.run
                and status.run.objects_kept
                and (spec.suspend or spec.cleanup == "Always")
            ):
                status.set_findings(status.findings + await clean_up(trial, context))
                status.run.objects_kept = None
            del status.history[spec.history_limit :]
            conditions.observe(status, generation)
            await context.status_writer.write()
            await context.wait_for_change(seconds)


async def _run(trial: AnyTrial, locks: RunLocks, context: TrialContext, start: Start) -> None:
    try:
        # Check the grant first, or findings would tell any tenant which classes the cluster has.
        if trial.model.namespaced:
            await context.owner.confirm_grant()
        # Each run is in the status before it creates anything, so no run means no objects.
        if context.status.run and (left := await remove_objects(trial, context)):
            raise Blocked.by(left)
        lock = await _acquire_lock(trial, locks, context)
        generation, trigger, run = context.generation, context.trigger, Run(context)
        facts = await trial.prepare(run)
        await _check_rights(trial, context)
        run.limit_ranges, _ = await run.owner.runner.list_all(
            Query(LIMIT_RANGES, run.owner.namespace)
        )
    except (Unavailable, NoLogin, _Superseded):
        raise  # The runtime tries again, and the last verdict stands meanwhile.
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
        cut_short = await _measure(context, trial.measure(run, facts), run, info, lock)
    except _Superseded:
        await clean_up(trial, context)  # Do it now, while this run still holds its lock.
        raise
    except (Blocked, Denied):
        info.attempt += 1  # Otherwise it would create and remove its objects without end.
        await clean_up(trial, context)
        raise
    try:
        # Judge in a thread, or a large run would delay other runs' timestamps and Lease renewals.
        judgement = await asyncio.to_thread(trial.judge, run.spec, facts)
    except Exception as problem:
        judgement = Judgement(None, "", unmeasured=[_explained(context, problem)])
    if cut_short:
        judgement.unmeasured.insert(0, cut_short)
    await _conclude(trial, context, run.spec, judgement, may_retry=True)


def _is_worth_retrying(trial: AnyTrial, judgement: Judgement[Any]) -> bool:
    is_safe = all(each.code not in trial.never_retried for each in judgement.unmeasured)
    return judgement.phase is Phase.INCONCLUSIVE and is_safe


async def _acquire_lock(
    trial: AnyTrial, locks: RunLocks, context: TrialContext
) -> LockRequest | None:
    """Wait for the trial's lock. This comes before the run, so it uses none of spec.timeout."""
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
    """Raise Blocked if a right is missing, so that a run never creates what it cannot delete."""
    owner = context.owner
    needs = [(verb, resource, "") for resource in trial.creates for verb in ("create", "delete")]
    for verb, resource, part in [*needs, ("get", PODS, "log")]:
        if not await owner.runner.may(verb, resource, owner.namespace, part):
            what = f"{resource.plural}/{part}".rstrip("/")
            raise missing_grant(owner.namespace, f"it may not {verb} {what}")


async def _measure(
    context: TrialContext,
    measure: Coroutine[Any, Any, None],
    run: Run[Any],
    info: RunInfo,
    lock: LockRequest | None,
) -> Finding | None:
    """Run the measurement. If it ends early, return the finding that says why."""
    try:
        async with background(measure) as measuring:
            return await _supervise(context, run, info, measuring, lock)
    except Exception as problem:
        return _explained(context, problem)


async def _supervise(
    context: TrialContext,
    run: Run[Any],
    info: RunInfo,
    measuring: asyncio.Task[None],
    lock: LockRequest | None,
) -> Finding | None:
    """Wait until the measurement ends, or until an edit, the timeout or a preemption stops it."""
    preempted = lock.preempted if lock else asyncio.Event()
    while not measuring.done():
        context.changed.clear()
        if context.spec.suspend or is_superseded(info, context.spec, context.trigger):
            log.debug("Stopping run %d, because it was suspended, edited or rerun", info.number)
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
    return None


def _explained(context: TrialContext, problem: Exception) -> Finding:
    """Turn what ended a run into a finding. Raise again what calls for a restart of the run."""
    if isinstance(problem, Blocked | Denied | _Superseded):
        raise problem
    if not isinstance(problem, CannotMeasure | KubeError):
        log.error("The run of %s failed", context, exc_info=problem)
    return explain(problem)


async def _conclude(
    trial: AnyTrial,
    context: TrialContext,
    spec: TrialSpec,
    judgement: Judgement[Any],
    *,
    may_retry: bool = False,
) -> None:
    """Clean up and then store the verdict, so that whoever sees it knows that nothing is left.

    `spec` is the one that the run began with. The context has the latest.
    """
    review(judgement, spec, context.status)
    codes = [each.code for each in judgement.unmeasured + judgement.findings]
    log.debug("The run is judged %s, with the findings %s", judgement.phase, codes)
    if judgement.phase is Phase.PASSED or context.spec.cleanup == "Always":
        context.status.summary = "Cleaning up."
        if context.status.progress:
            context.status.progress.step = "Cleaning up."
        context.status_writer.write_soon()
        judgement.findings += await clean_up(trial, context)
    elif context.status.run:
        judgement.findings += await clean_up(trial, context, keep_objects=True)
        context.status.run.objects_kept = True
    apply_fail_on(judgement, spec)  # The cleanup may have added a finding.
    if (
        may_retry
        and _is_worth_retrying(trial, judgement)
        and (pause := retry_pause(context.spec, context.status))
    ):
        transitions.postpone(context.status, judgement, pause)
        await context.status_writer.write()
        return
    extend_baseline(judgement, spec, context.status)
    transitions.finish(context.status, judgement, context.spec.history_limit)
    await context.status_writer.write()
    RUNS.labels(trial.model.name, judgement.phase).inc()


async def _finalize(trial: AnyTrial, locks: RunLocks, context: TrialContext) -> None:
    with locks.releasing(context.owner.uid):
        if context.status.run:
            await clean_up_for_deletion(trial, context)


def _timed_out(spec: TrialSpec, status: TrialStatus[Any]) -> Finding:
    doing = f" Its last step was: {status.progress.step}" if status.progress else ""
    message = f"The run did not finish within {format_duration(spec.timeout)}.{doing}"
    remedy = "If it was stuck there, fix that. Otherwise raise spec.timeout, or ask for less."
    return warning(CommonCode.TIMED_OUT, "spec.timeout", message, remedy)


def _preempted(lock: LockRequest) -> Finding:
    limit = format_duration(MAX_WAIT_SECONDS)
    message = f"The run was stopped because another namespace had waited {limit} for {lock.name}."
    remedy = f"Run it when no other namespace tests {lock.name}, or make it fit into {limit}."
    return warning(CommonCode.TIMED_OUT, "spec.timeout", message, remedy)
