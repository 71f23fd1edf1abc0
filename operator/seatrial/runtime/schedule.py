"""Decides when a trial runs, as a pure function of its spec, its status and the time."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from seatrial.model.trial import Phase, RunInfo, TrialSpec, TrialStatus

# This alias must be at the top level: pydantic reads the source around a generic model's first use.
AnyStatus = TrialStatus[Any]

MAX_ATTEMPTS = 3
RETRY_SECONDS = (30, 120, 300)
"""The pause before each retry. Together they outlast a node's drain or a controller's rollout."""

# Editing these starts no new run. Editing a threshold does, because samples are not stored.
_UNHASHED_FIELDS = {"timeout", "interval", "suspend", "cleanup", "history_limit"}


@dataclass(frozen=True)
class Start:
    number: int
    attempt: int = 1


@dataclass(frozen=True)
class Wait:
    """The last verdict stands. Decide again after `seconds`, or when the resource is edited."""

    seconds: float | None = None


@dataclass(frozen=True)
class Suspend:
    """There is no verdict for this spec, and no run may start."""


@dataclass(frozen=True)
class GiveUp:
    """The run was interrupted too often."""


def spec_hash(spec: TrialSpec) -> str:
    return _digest(spec, _UNHASHED_FIELDS)


def baseline_hash(spec: TrialSpec) -> str:
    """Runs with the same digest measure the same thing, whichever thresholds they are held to."""
    return _digest(spec, {*_UNHASHED_FIELDS, "thresholds"})


def _digest(spec: TrialSpec, exclude: set[str]) -> str:
    # Defaults are left out, so that a release which adds a field does not rerun every trial.
    fields = spec.model_dump(mode="json", exclude=exclude, exclude_defaults=True)
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]


def is_superseded(run: RunInfo, spec: TrialSpec, trigger: str | None) -> bool:
    """Whether the spec or the rerun annotation has changed. Removing it is no change."""
    return run.spec_hash != spec_hash(spec) or trigger not in (None, run.trigger)


def retry_pause(spec: TrialSpec, status: AnyStatus) -> float | None:
    """Return the seconds until an inconclusive run is retried, or None if its verdict is final.

    Only a repeat of a trial with an interval is retried: it can show an earlier verdict meanwhile.
    """
    ready, retries = status.condition("Ready"), (status.run and status.run.retries) or 0
    has_verdict = ready is not None and ready.reason in (Phase.PASSED, Phase.FAILED)
    if spec.interval is None or not has_verdict or retries >= len(RETRY_SECONDS):
        return None
    return min(RETRY_SECONDS[retries], spec.interval)


def next_action(
    spec: TrialSpec, status: AnyStatus, generation: int, trigger: str | None, now: datetime
) -> Start | Wait | Suspend | GiveUp:
    run = status.run
    if spec.suspend:
        stands = run and status.holds("Finished") and run.spec_hash == spec_hash(spec)
        return Wait() if stands else Suspend()
    if run is None:
        return Start(1)
    if is_superseded(run, spec, trigger):
        return Start(run.number + 1)
    if run.retry_at:
        left = (run.retry_at - now).total_seconds()
        # Any edit may have fixed the cause, so it ends the pause. So does having been blocked.
        waits = left > 0 and run.generation == generation and status.awaits_retry
        return Wait(left) if waits else Start(run.number)
    if run.finished_at is None:
        # If the phase is still Running, the operator crashed and could not count that attempt.
        attempt = run.attempt + (status.phase == Phase.RUNNING)
        return Start(run.number, attempt) if attempt <= MAX_ATTEMPTS else GiveUp()
    # Any edit, such as a longer timeout, may have fixed what made the run Inconclusive.
    edited = status.phase == Phase.INCONCLUSIVE and run.generation != generation
    if edited or status.phase == Phase.PENDING:
        return Start(run.number + 1)
    if spec.interval is None:
        return Wait()
    left = spec.interval - (now - run.finished_at).total_seconds()
    return Wait(left) if left > 0 else Start(run.number + 1)
