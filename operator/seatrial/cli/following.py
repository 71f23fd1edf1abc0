"""Watches trials and gates until each has a verdict, for `wait` and `rerun --wait`."""

import math
import queue
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from seatrial.cli.operator_check import LeaseUnreadable, NoOperator, require_operator
from seatrial.cli.options import ERROR_EXIT
from seatrial.cli.progress import Display, progress_display
from seatrial.cli.streams import print_problem, print_report
from seatrial.cli.targets import Target
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import KubeError, NotFound
from seatrial.kube.objects import dig, is_deleting
from seatrial.kube.resources import Resource
from seatrial.model.base import OPERATOR_NAMESPACE, Json
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.model.status import Status, now
from seatrial.model.trial import Phase, TrialStatus
from seatrial.report.comparison import Entry
from seatrial.report.report import Report
from seatrial.report.saved import Unreadable, read
from seatrial.report.summary import EXIT_CODES, NotChecked, Summary
from seatrial.report.text import closing, document
from seatrial.report.verdict import Outcome
from seatrial.runtime.retries import MAX_BACKOFF_SECONDS

# The user may have just fixed what blocks a resource, so give the operator time to try again.
_BLOCKED_SECONDS = MAX_BACKOFF_SECONDS + 3
_NO_ANSWER_SECONDS = 20  # longer than a standby takes to become the leader
_NO_OPERATOR = f"Is it running? See: kubectl get pods -n {OPERATOR_NAMESPACE}"

_Updates = queue.SimpleQueue[tuple[Target, Json | Exception]]


@dataclass(frozen=True)
class WaitState:
    """How far one resource is from its verdict."""

    status: Status | None = None
    """None while the status is from before the latest edit or rerun, or a run is overdue."""
    exit_code: int | None = None
    """None while the wait for this resource goes on."""
    blocked: bool = False
    """It has no verdict, and gets none until someone fixes something."""
    error: str | None = None
    """Why the wait has ended without a verdict."""
    note: str | None = None
    """The same, where nothing has gone wrong."""
    report: Report | None = None
    """The report of `status`."""


def state_of(target: Target, obj: Json, cluster: str | None = None) -> WaitState:
    """It goes by the same verdict that `seatrial report` prints."""
    try:
        report = read(target.kind, obj, now(), cluster)
    except Unreadable as problem:
        return WaitState(exit_code=ERROR_EXIT, error=f"{problem}. Upgrade this command")
    status, outcome = report.status, report.verdict.outcome
    if status.observed_generation != obj["metadata"]["generation"]:
        return WaitState()
    if outcome in EXIT_CODES:
        return WaitState(status, EXIT_CODES[outcome], report=report)
    current = None if outcome is Outcome.STALE else status
    if dig(obj, "spec", "suspend"):
        return WaitState(
            current,
            ERROR_EXIT,
            error="it is suspended, so no run will start",
            report=report if current else None,
        )
    if current is None:
        return WaitState()
    # While a trial runs again it keeps its last verdict's Stalled condition, but is not blocked.
    retries = isinstance(status, TrialStatus) and status.awaits_retry
    is_running = status.phase == Phase.RUNNING or retries
    return WaitState(status, blocked=status.holds("Stalled") and not is_running, report=report)


def follow_to_verdicts(
    client: BlockingClient, found: Mapping[Target, Json], seconds: float | None
) -> int:
    """Print each report as it comes, and return the exit code. A failure outranks an error."""
    updates: _Updates = queue.SimpleQueue()
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    confirmed = _confirm_gates(client, found, deadline)
    with progress_display() as display:
        tracker = _Tracker(display, deadline, client.cluster_name)
        for target, update in {**found, **confirmed}.items():
            tracker.update(target, update)
        tracker.report_finished()
        for target in tracker.waiting:
            threading.Thread(target=_watch, args=(client, target, updates), daemon=True).start()
        while tracker.waiting:
            with suppress(queue.Empty):
                tracker.update(*updates.get(timeout=0.2))
            tracker.report_finished()
    summary = _summary({target: tracker.finished[target] for target in found}, client.cluster_name)
    if len(found) > 1:
        print_report(closing(summary))
    return summary.exit_code


def _summary(states: Mapping[Target, WaitState], cluster: str) -> Summary:
    entries, not_checked = [], []
    for target, state in states.items():
        if state.report and not state.error:
            entries.append(Entry(state.report))
        else:
            why = state.error or state.note or "it has no verdict"
            reason = f"{why[0].upper()}{why[1:].rstrip('.')}."
            check = f"{target.kind.name}/{target.name}"
            not_checked.append(NotChecked(check, reason, cluster=cluster, is_error=True))
    return Summary(entries, not_checked)


def _confirm_gates(
    client: BlockingClient, found: Mapping[Target, Json], deadline: float
) -> dict[Target, Json | Exception]:
    """Read the gates that already have a verdict again, once an operator is known to be running.

    A verdict that comes during the wait needs no such check, since an operator has just written it.
    """
    gates = [
        target
        for target, obj in found.items()
        if target.kind is GATED_DATABASE_CLUSTER and state_of(target, obj).exit_code in (0, 1)
    ]
    if not gates:
        return {}
    try:
        require_operator(client, deadline)
    except NoOperator as problem:
        return dict.fromkeys(gates, problem)
    except LeaseUnreadable as problem:
        doubt = "cannot tell whether an operator keeps the gate's status up to date"
        print_problem("warning", f"{doubt}, since {problem}")
        return {}
    return {target: _read_again(client, target) for target in gates}


def _read_again(client: BlockingClient, target: Target) -> Json | Exception:
    """A failure must end only this resource's wait, since another resource may have failed."""
    try:
        namespace = target.namespace or client.namespace
        return client.get(Resource.of(target.kind), namespace, target.name)
    except KubeError as problem:
        return problem


class _Tracker:
    """Keeps each resource's state, and decides when the wait for it ends."""

    def __init__(self, display: Display, deadline: float, cluster: str) -> None:
        self.waiting: dict[Target, WaitState] = {}
        self.finished: dict[Target, WaitState] = {}
        self._display, self._deadline, self._cluster = display, deadline, cluster
        self._give_up_at: dict[Target, float] = {}
        self._answered: set[Target] = set()
        self._deleting: set[Target] = set()
        self._warn_at = time.monotonic() + _NO_ANSWER_SECONDS

    def update(self, target: Target, update: Json | Exception) -> None:
        if target in self.finished:
            return
        if isinstance(update, Exception):
            self.waiting[target] = self._state_after(target, update)
            return
        state = self.waiting[target] = state_of(target, update, self._cluster)
        if is_deleting(update):
            self._deleting.add(target)
        if state.status:
            self._answered.add(target)
        if state.blocked:
            self._give_up_at.setdefault(target, time.monotonic() + _BLOCKED_SECONDS)
        else:
            self._give_up_at.pop(target, None)
        if state.exit_code is None:
            self._display.show(target, state.status)

    def report_finished(self) -> None:
        """Print the report of each resource whose wait has ended, and stop waiting for it."""
        moment = time.monotonic()
        if moment >= self._warn_at and self.waiting.keys() - self._answered:
            self._warn_at = math.inf
            with self._display.paused():
                print_problem("warning", f"the operator has not answered yet. {_NO_OPERATOR}")
        for target, state in list(self.waiting.items()):
            if state.exit_code is None and moment >= self._deadline:
                state = replace(state, exit_code=ERROR_EXIT, error="no verdict in time")
            elif moment > self._give_up_at.get(target, math.inf):
                state = replace(state, exit_code=ERROR_EXIT)
            if state.exit_code is not None:
                self.finished[target] = state
                del self.waiting[target]
                self._display.remove(target)
                with self._display.paused():
                    _print_state(target, state)

    def _state_after(self, target: Target, problem: Exception) -> WaitState:
        """An error ends only this resource's wait: another may still fail, which outranks it."""
        is_gate = target.kind is GATED_DATABASE_CLUSTER
        if isinstance(problem, NotFound) and is_gate and target in self._deleting:
            # The exit code is not 0, which a pipeline would take for a database that is ready.
            note = "its deletion has finished, so it will not become Ready"
            return WaitState(exit_code=ERROR_EXIT, note=note)
        if isinstance(problem, NoOperator):
            error = f"its status may be out of date, since no operator maintains it. {problem}"
            return WaitState(exit_code=ERROR_EXIT, error=error)
        if isinstance(problem, KubeError):
            return WaitState(exit_code=ERROR_EXIT, error=str(problem))
        raise problem


def _watch(client: BlockingClient, target: Target, updates: _Updates) -> None:
    """Runs in a thread, and hands each change, and any exception, to the main thread."""
    namespace = target.namespace or client.namespace
    try:
        for obj in client.follow(Resource.of(target.kind), namespace, target.name):
            updates.put((target, obj))
    except Exception as problem:
        updates.put((target, problem))


def _print_state(target: Target, state: WaitState) -> None:
    if state.report and state.report.status.phase:
        print_report(document([Entry(state.report)]))
        print()
    if state.error:
        print_problem("error", f"{target}: {state.error}")
    if state.note:
        print_problem("note", f"{target}: {state.note}")
