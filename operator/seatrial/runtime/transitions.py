"""Updates a trial's status in memory as a run is queued, begins, is retried or ends."""

from datetime import timedelta
from typing import Any

from seatrial.model.duration import format_duration
from seatrial.model.status import now
from seatrial.model.trial import RETRYING, FinishedRun, PastRun, Phase, RunInfo, TrialStatus
from seatrial.model.verdict import Judgement
from seatrial.runtime import conditions
from seatrial.runtime.conditions import State
from seatrial.runtime.schedule import MAX_ATTEMPTS, RETRY_SECONDS

_VERDICTS = (Phase.PASSED, Phase.FAILED, Phase.INCONCLUSIVE)
_KEPT_FINDINGS = 10


def begin(status: TrialStatus[Any], run: RunInfo) -> None:
    repeat = _last_verdict_holds(status, run.spec_hash) and not _edited_since_inconclusive(
        status, run
    )
    if repeat and status.run and not status.run.finished_at:
        # Even a new run goes on counting, or frequent reruns would keep an old verdict for ever.
        run.retries = status.run.retries
    set_results_aside(status)
    status.run = run
    _clear(status, Phase.RUNNING, f"Run {run.number} has started.", run.generation)
    message = f"Run {run.number} is in progress."
    if repeat:
        conditions.mark_repeating(status, Phase.RUNNING, message)
    else:
        conditions.mark(status, State.WORKING, Phase.RUNNING, message, finished=False)


def queue(status: TrialStatus[Any], generation: int, spec_hash: str, key: str) -> None:
    message = f"Waiting for its turn: another run is using {key}."
    _clear(status, Phase.PENDING, message, generation)
    # Pending and Stalled together would say that someone has to act.
    if _last_verdict_holds(status, spec_hash) and not status.holds("Stalled"):
        conditions.mark_repeating(status, "WaitingForTurn", message)
    else:
        conditions.mark(status, State.WORKING, "WaitingForTurn", message, finished=False)


def suspend(status: TrialStatus[Any], generation: int, spec_hash: str) -> None:
    message = "Suspended: no run starts while spec.suspend is true."
    _clear(status, Phase.PENDING, message, generation)
    if _last_verdict_holds(status, spec_hash):
        conditions.mark_repeating(status, "Suspended", message)
    else:
        conditions.mark(status, State.PAUSED, "Suspended", message, finished=False)


def postpone(status: TrialStatus[Any], judgement: Judgement[Any], seconds: float) -> None:
    """Schedule a retry of an inconclusive run. It is unfinished, so it stays out of the history."""
    run, ready = status.run, status.condition("Ready")
    assert run is not None
    assert ready is not None
    run.retries, run.retry_at = (run.retries or 0) + 1, now() + timedelta(seconds=seconds)
    message = (
        f"Run {run.number} was inconclusive, and is tried again after {format_duration(seconds)}"
        f" (retry {run.retries} of {len(RETRY_SECONDS)}). The last verdict, {ready.reason}, stands"
        f" meanwhile. {judgement.unmeasured[0].message}"
    )
    _clear(status, Phase.PENDING, message, status.observed_generation)
    status.set_findings(judgement.unmeasured + judgement.findings)
    conditions.mark_repeating(status, RETRYING, message)


def finish(status: TrialStatus[Any], judgement: Judgement[Any], history_limit: int) -> None:
    assert status.run is not None
    status.run.finished_at = now()
    status.run.attempt = min(status.run.attempt, MAX_ATTEMPTS)
    status.phase = judgement.phase
    status.summary = judgement.summary
    if judgement.phase is Phase.INCONCLUSIVE:  # The reason matters more than partial figures.
        reason = judgement.unmeasured[0].message.rstrip(". ")
        status.summary = f"{reason}. {judgement.summary}".strip()
    status.results = judgement.results
    status.progress = status.last_finished = None
    status.set_findings(judgement.unmeasured + judgement.findings)
    past = PastRun(
        number=status.run.number,
        phase=judgement.phase,
        summary=status.summary,
        started_at=status.run.started_at,
        finished_at=status.run.finished_at,
        retries=status.run.retries,
        figures=judgement.figures,
    )
    status.history = [past, *status.history][:history_limit]
    state = State.READY if judgement.phase is Phase.PASSED else State.STALLED
    conditions.mark(status, state, judgement.phase, status.summary, finished=True)


def set_results_aside(status: TrialStatus[Any]) -> None:
    """Clear the results. Those of a finished run move to lastFinished, for reports to compare."""
    if status.phase in _VERDICTS and status.run and status.run.finished_at:
        omitted = len(status.findings[_KEPT_FINDINGS:]) + (status.omitted_findings or 0)
        status.last_finished = status.last_finished or FinishedRun(
            number=status.run.number,
            phase=Phase(status.phase),
            started_at=status.run.started_at,
            finished_at=status.run.finished_at,
            findings=status.findings[:_KEPT_FINDINGS],
            omitted_findings=omitted or None,
            results=status.results and status.results.to_json(),
        )
    status.results = None


def _last_verdict_holds(status: TrialStatus[Any], spec_hash: str) -> bool:
    ready = status.condition("Ready")
    same_spec = status.run is not None and status.run.spec_hash == spec_hash
    return same_spec and ready is not None and ready.reason in _VERDICTS


def _edited_since_inconclusive(status: TrialStatus[Any], run: RunInfo) -> bool:
    """Whether the spec was edited after an Inconclusive run, whose verdict then no longer holds."""
    ready = status.condition("Ready")
    edited = status.run is not None and status.run.generation != run.generation
    return edited and ready is not None and ready.reason == Phase.INCONCLUSIVE


def _clear(status: TrialStatus[Any], phase: Phase, summary: str, generation: int) -> None:
    set_results_aside(status)
    status.phase, status.summary, status.progress = phase, summary, None
    status.set_findings([])
    conditions.observe(status, generation)
