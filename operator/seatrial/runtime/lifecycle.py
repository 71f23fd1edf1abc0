"""The life of all trials: clean up, take a turn, prepare, measure, judge, clean up, publish."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from typing import Any

from seatrial.kube.errors import Denied, KubeError, NoLogin, Unavailable
from seatrial.kube.resources import PODS
from seatrial.model.duration import format_duration
from seatrial.model.status import Finding, Severity, now
from seatrial.model.trial import Phase, RunInfo, TrialSpec, TrialStatus
from seatrial.model.verdict import Judgement, warning
from seatrial.runtime import conditions, transitions
from seatrial.runtime.metrics import RUNS
from seatrial.runtime.problems import Blocked, CannotMeasure, explain, missing_grant
from seatrial.runtime.run import Run, Trial
from seatrial.runtime.schedule import (
    MAX_ATTEMPTS,
    GiveUp,
    Rest,
    Start,
    Suspend,
    is_superseded,
    next_move,
    retry_pause,
    spec_hash,
)
from seatrial.runtime.subject import Controller, Subject
from seatrial.runtime.tasks import background, backoff, first_of
from seatrial.runtime.turns import Turns

log = logging.getLogger(__name__)

AnyTrial = Trial[Any, Any, Any]
TrialSubject = Subject[TrialSpec, TrialStatus[Any]]


class _Superseded(Exception):
    """The spec now asks for another run, or for none."""


def trial_controller(trial: AnyTrial) -> Controller:
    turns = Turns()
    live, finalize = partial(_live, trial, turns), partial(_finalize, trial, turns)
    return Controller(trial.model, live, finalize, trial.samples, abandon=finalize)


async def _live(trial: AnyTrial, turns: Turns, subject: TrialSubject) -> None:
    times_blocked = 0
    while True:
        subject.changed.clear()
        generation = subject.generation
        try:
            await _move(trial, turns, subject)
            times_blocked = 0
        except (Blocked, Denied) as problem:
            if not isinstance(problem, Blocked):
                problem = missing_grant(subject.owner.namespace, problem)
            subject.status.results = None
            await subject.stall(Phase.PENDING, problem.finding, generation)
            times_blocked += 1
            await subject.rest(backoff(times_blocked))


async def _move(trial: AnyTrial, turns: Turns, subject: TrialSubject) -> None:
    spec, status, generation = subject.spec, subject.status, subject.generation
    match next_move(spec, status, generation, subject.trigger, now()):
        case Start() as start:
            with turns.holding(subject.owner.uid), suppress(_Superseded):
                await _run(trial, turns, subject, start)
        case GiveUp():
            message = f"The run was interrupted {MAX_ATTEMPTS} times."
            remedy = "Find out why the operator restarts (its memory limit?), and run it again."
            if status.phase == Phase.PENDING and status.findings:  # what held it up each time
                message += f" {status.findings[0].message}"
                remedy = f"{status.findings[0].remedy} Then run it again."
            interrupted = warning("Interrupted", "Seatrial", message, remedy)
            conditions.observe(status, generation)
            await _conclude(trial, subject, Judgement(None, "", unmeasured=[interrupted]))
        case Suspend():
            if status.run:
                await _remove(trial, subject)
            transitions.suspend(status, generation, spec_hash(spec))
            await subject.publish.now()
            await subject.rest()
        case Rest(seconds):
            if trial.undo:  # in case that failed when the run ended
                await trial.undo(Run(subject))
            if (
                status.run
                and status.run.objects_kept
                and (spec.suspend or spec.cleanup == "Always")
            ):
                status.set_findings(status.findings + await _clean_up(trial, subject))
                status.run.objects_kept = None
            del status.history[spec.history_limit :]
            conditions.observe(status, generation)
            await subject.publish.now()
            await subject.rest(seconds)


async def _run(trial: AnyTrial, turns: Turns, subject: TrialSubject, start: Start) -> None:
    try:
        if trial.model.namespaced:  # or any tenant would be told what classes there are
            await subject.owner.confirm_grant()
        # A run is stored before it creates anything, so only an earlier one can have left objects.
        if subject.status.run and (left := await _remove(trial, subject)):
            raise Blocked.by(_left_behind(left))
        await _await_turn(trial, turns, subject)
        generation, trigger, run = subject.generation, subject.trigger, Run(subject)
        facts = await trial.prepare(run)
        await _check_rights(trial, subject)
    except (Unavailable, NoLogin, _Superseded):
        raise  # it is tried again, and meanwhile says nothing against the last verdict
    except Exception as problem:
        raise Blocked.by(_explained(subject, problem)) from problem
    info = RunInfo(
        number=start.number,
        attempt=start.attempt,
        started_at=now(),
        trigger=trigger,
        generation=generation,
        spec_hash=spec_hash(run.spec),
    )
    transitions.begin(subject.status, info)
    await subject.publish.now()
    try:
        async with background(trial.measure(run, facts)) as measuring:
            cut_short = await _supervise(subject, run, info, measuring)
    except _Superseded:
        await _clean_up(trial, subject)  # while it is still this run's turn
        raise
    except (Blocked, Denied):
        info.attempt += 1  # or it would create and remove its objects without end
        await _clean_up(trial, subject)
        raise
    try:
        # In a thread, or a large run would hold up other runs' stamps, and the Lease.
        judgement = await asyncio.to_thread(trial.judge, run.spec, facts)
    except Exception as problem:
        judgement = Judgement(None, "", unmeasured=[_explained(subject, problem)])
    if cut_short:
        judgement.unmeasured.insert(0, cut_short)
    await _conclude(trial, subject, judgement, may_retry=_is_worth_retrying(trial, judgement))


def _is_worth_retrying(trial: AnyTrial, judgement: Judgement[Any]) -> bool:
    is_safe = all(each.code not in trial.never_retried for each in judgement.unmeasured)
    return judgement.phase is Phase.INCONCLUSIVE and is_safe


async def _await_turn(trial: AnyTrial, turns: Turns, subject: TrialSubject) -> None:
    """The wait is no part of the run, and so does not count towards its timeout."""
    if subject.changed.is_set():
        raise _Superseded
    if trial.turn is None:
        return
    key = await trial.turn(Run(subject))
    if turns.is_taken(key):
        transitions.queue(subject.status, subject.generation, spec_hash(subject.spec), key)
        subject.publish.soon()
    async with (
        background(turns.take(key, subject.owner.uid)) as taking,
        background(subject.changed.wait()) as edited,
    ):
        await first_of(taking, edited)
    if subject.changed.is_set():
        raise _Superseded


async def _check_rights(trial: AnyTrial, subject: TrialSubject) -> None:
    """Above all, a run must not create what it could not remove."""
    owner = subject.owner
    needs = [(verb, resource, "") for resource in trial.creates for verb in ("create", "delete")]
    for verb, resource, part in [*needs, ("get", PODS, "log")]:
        if not await owner.runner.may(verb, resource, owner.namespace, part):
            what = f"{resource.plural}/{part}".rstrip("/")
            raise missing_grant(owner.namespace, f"it may not {verb} {what}")


async def _supervise(
    subject: TrialSubject, run: Run[Any], info: RunInfo, measuring: asyncio.Task[None]
) -> Finding | None:
    """Wait for the measurement to end. Returns why it ended early, if it did."""
    while not measuring.done():
        subject.changed.clear()
        if subject.spec.suspend or is_superseded(info, subject.spec, subject.trigger):
            raise _Superseded
        conditions.observe(subject.status, subject.generation)
        subject.publish.soon()
        if (left := run.deadline - time.monotonic()) <= 0:
            return _timed_out(run.spec, subject.status)
        async with background(subject.changed.wait()) as edited:
            await first_of(measuring, edited, seconds=left)
    try:
        measuring.result()
    except Exception as problem:
        return _explained(subject, problem)
    return None


def _explained(subject: TrialSubject, problem: Exception) -> Finding:
    """What can be put right without a new run, such as a missing grant, is raised again."""
    if isinstance(problem, Blocked | Denied):
        raise problem
    if not isinstance(problem, CannotMeasure | KubeError):
        log.error("The run of %s failed", subject, exc_info=problem)
    return explain(problem)


async def _conclude(
    trial: AnyTrial, subject: TrialSubject, judgement: Judgement[Any], *, may_retry: bool = False
) -> None:
    """Clean up first, so that whoever sees the verdict can count on nothing being left."""
    if judgement.phase is Phase.PASSED or subject.spec.cleanup == "Always":
        subject.status.summary = "Cleaning up."
        if subject.status.progress:
            subject.status.progress.step = "Cleaning up."
        subject.publish.soon()
        judgement.findings += await _clean_up(trial, subject)
    elif subject.status.run:
        judgement.findings += await _clean_up(trial, subject, keep_objects=True)
        subject.status.run.objects_kept = True
    if may_retry and (pause := retry_pause(subject.spec, subject.status)):
        transitions.postpone(subject.status, judgement, pause)
        await subject.publish.now()
        return
    transitions.finish(subject.status, judgement, subject.spec.history_limit)
    await subject.publish.now()
    RUNS.labels(trial.model.name, judgement.phase).inc()


async def _remove(
    trial: AnyTrial, subject: TrialSubject, *, keep_objects: bool = False
) -> list[str]:
    """Returns the names of the objects that will not go."""
    cap = trial.removals_per_second
    kinds = () if keep_objects else trial.creates
    sweep = partial(subject.owner.sweep, kinds, per_second=cap(subject.spec) if cap else None)
    try:
        if trial.undo:
            await trial.undo(Run(subject))
    except (KubeError, Blocked):
        await sweep()  # the one must not hold up the other
        raise
    left = await sweep()
    if trial.leftovers and subject.status.run and not keep_objects:
        left += await trial.leftovers(subject)
    return left


async def _clean_up(
    trial: AnyTrial, subject: TrialSubject, *, keep_objects: bool = False
) -> list[Finding]:
    try:
        left = await _remove(trial, subject, keep_objects=keep_objects)
    except Blocked as problem:
        return [problem.finding.model_copy(update={"severity": Severity.WARNING})]
    except KubeError as problem:
        remedy = "The next run removes them, and so does deleting this resource."
        message = f"The run's objects could not be removed: {problem}."
        return [warning("CleanupIncomplete", subject.owner.namespace, message, remedy)]
    return [_left_behind(left)] if left else []


async def _finalize(trial: AnyTrial, turns: Turns, subject: TrialSubject) -> None:
    if subject.status.run is None:
        turns.release(subject.owner.uid)
        return
    try:
        with turns.holding(subject.owner.uid):
            if left := await _remove(trial, subject):
                await subject.skip_teardown(_left_behind(left).message)
    except Blocked as problem:
        await subject.skip_teardown(problem.finding.message)
    except Denied:
        # The grant or the namespace is gone. Holding the finalizer would help nobody.
        if subject.status.phase != Phase.PASSED:
            await subject.skip_teardown(
                "the runner has lost its rights, so any objects are left to the garbage collector."
            )


def _timed_out(spec: TrialSpec, status: TrialStatus[Any]) -> Finding:
    doing = f" It had come to: {status.progress.step}" if status.progress else ""
    message = f"The run did not finish within {format_duration(spec.timeout)}.{doing}"
    remedy = "If it was stuck there, fix that. Otherwise raise spec.timeout, or ask for less."
    return warning("TimedOut", "spec.timeout", message, remedy)


def _left_behind(names: list[str]) -> Finding:
    message = f"{len(names)} deleted objects have not gone away: {', '.join(names[:10])}."
    remedy = "See what holds them (a finalizer, or a node that is down) with kubectl describe."
    return warning("CleanupIncomplete", names[0], message, remedy)
