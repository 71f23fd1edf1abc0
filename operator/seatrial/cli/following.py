"""Following resources until each has a verdict."""

import math
import queue
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from seatrial.cli.options import ERROR_EXIT
from seatrial.cli.progress import Display, progress_display
from seatrial.cli.streams import complain, show
from seatrial.cli.targets import Target
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import KubeError
from seatrial.kube.objects import dig
from seatrial.kube.resources import Resource
from seatrial.model.base import OPERATOR_NAMESPACE, Json
from seatrial.model.status import Status, now
from seatrial.model.trial import Phase, TrialStatus
from seatrial.report.saved import Unreadable, read
from seatrial.report.text import render
from seatrial.report.verdict import Outcome
from seatrial.runtime.retries import MAX_BACKOFF_SECONDS

# What holds a resource up may have just been fixed, so give the operator time to try again.
_HELD_UP_SECONDS = MAX_BACKOFF_SECONDS + 3
_UNSEEN_SECONDS = 20  # longer than a standby takes to become the leader
_NO_OPERATOR = f"Is it running? See: kubectl get pods -n {OPERATOR_NAMESPACE}"
_EXIT_CODES = {Outcome.PASSED: 0, Outcome.FAILED: 1, Outcome.INCONCLUSIVE: ERROR_EXIT}

_Updates = queue.SimpleQueue[tuple[Target, Json | Exception]]


@dataclass(frozen=True)
class Standing:
    status: Status | None = None
    """None while the status is from before the latest edit or rerun, or a run is overdue."""
    exit_code: int | None = None
    """None while the operator is at work."""
    held_up: bool = False
    """It has no verdict, and gets none unless someone acts."""
    note: str | None = None
    """Why the status is not the verdict that was waited for."""


def standing_of(target: Target, obj: Json) -> Standing:
    """The verdict is the one that `report` gives."""
    try:
        report = read(target.kind, obj, now())
    except Unreadable as problem:
        return Standing(exit_code=ERROR_EXIT, note=f"{problem}. Upgrade this command")
    status, outcome = report.status, report.verdict.outcome
    if status.observed_generation != obj["metadata"]["generation"]:
        return Standing()
    if outcome in _EXIT_CODES:
        return Standing(status, _EXIT_CODES[outcome])
    current = None if outcome is Outcome.STALE else status
    if dig(obj, "spec", "suspend"):
        return Standing(current, ERROR_EXIT, note="it is suspended, so no run will start")
    if current is None:
        return Standing()
    # A repeat run keeps the Stalled of the last verdict, but is at work all the same.
    retries = isinstance(status, TrialStatus) and status.awaits_retry
    at_work = status.phase == Phase.RUNNING or retries
    return Standing(status, held_up=status.holds("Stalled") and not at_work)


def follow_to_verdicts(
    client: BlockingClient, found: Mapping[Target, Json], seconds: float | None
) -> int:
    """Print each report as it comes, and return the exit code. A failure outranks an error."""
    updates: _Updates = queue.SimpleQueue()
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    with progress_display() as display:
        board = _Board(display, deadline)
        for target, obj in found.items():
            board.accept(target, obj)
        board.settle()
        for target in board.waiting:
            threading.Thread(target=_feed, args=(client, target, updates), daemon=True).start()
        while board.waiting:
            with suppress(queue.Empty):
                board.accept(*updates.get(timeout=0.2))
            board.settle()
    return 1 if 1 in board.codes.values() else max(board.codes.values())


class _Board:
    """Where each resource stands, and since when."""

    def __init__(self, display: Display, deadline: float) -> None:
        self.waiting: dict[Target, Standing] = {}
        self.codes: dict[Target, int] = {}
        self._display, self._deadline = display, deadline
        self._give_up_at: dict[Target, float] = {}
        self._answered: set[Target] = set()
        self._warn_at = time.monotonic() + _UNSEEN_SECONDS

    def accept(self, target: Target, update: Json | Exception) -> None:
        if target in self.codes:
            return
        if isinstance(update, KubeError):  # the others may still fail, which outranks this
            self.waiting[target] = Standing(exit_code=ERROR_EXIT, note=str(update))
            return
        if isinstance(update, Exception):
            raise update
        standing = self.waiting[target] = standing_of(target, update)
        if standing.status:
            self._answered.add(target)
        if standing.held_up:
            self._give_up_at.setdefault(target, time.monotonic() + _HELD_UP_SECONDS)
        else:
            self._give_up_at.pop(target, None)
        if standing.exit_code is None:
            self._display.show(target, standing.status)

    def settle(self) -> None:
        moment = time.monotonic()
        if moment >= self._warn_at and self.waiting.keys() - self._answered:
            self._warn_at = math.inf
            with self._display.paused():
                complain("warning", f"the operator has not answered yet. {_NO_OPERATOR}")
        for target, standing in list(self.waiting.items()):
            if standing.exit_code is None and moment >= self._deadline:
                standing = replace(standing, exit_code=ERROR_EXIT, note="no verdict in time")
            elif moment > self._give_up_at.get(target, math.inf):
                standing = replace(standing, exit_code=ERROR_EXIT)
            if standing.exit_code is not None:
                self.codes[target] = standing.exit_code
                del self.waiting[target]
                self._display.drop(target)
                with self._display.paused():
                    _print_report(target, standing)


def _feed(client: BlockingClient, target: Target, updates: _Updates) -> None:
    namespace = target.namespace or client.namespace
    try:
        for obj in client.follow(Resource.of(target.kind), namespace, target.name):
            updates.put((target, obj))
    except Exception as problem:
        updates.put((target, problem))


def _print_report(target: Target, standing: Standing) -> None:
    if standing.status and standing.status.phase:
        show(render(target.kind.name, target.name, standing.status))
        print()
    if standing.note:
        complain("error", f"{target}: {standing.note}")
