"""`Trial` holds the functions that make up one kind of trial, and `Run` is what they are given."""

import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from seatrial.kube.resources import Resource
from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_duration
from seatrial.model.kind import Kind
from seatrial.model.status import Progress
from seatrial.model.trial import ResultsT, TrialSpec, TrialStatus
from seatrial.model.verdict import Judgement, warning
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.gauges import Sampler

SpecT = TypeVar("SpecT", bound=TrialSpec)
FactsT = TypeVar("FactsT")


class Run(Generic[SpecT]):
    def __init__(self, context: ReconcileContext[SpecT, TrialStatus[Any]]) -> None:
        self.spec = context.spec
        """The spec as it was when the run began. Later edits do not change it."""
        self.cluster = context.cluster
        self.owner = context.owner
        self.deadline = time.monotonic() + self.spec.timeout
        self.status = context.status
        """To make a fact survive a crash, put it here and call `save` before acting on it."""
        self.limit_ranges: list[Json] = []
        """The LimitRanges of the namespace in which the run creates its pods."""
        self._context = context

    async def save(self) -> None:
        await self._context.status_writer.write()

    def save_soon(self) -> None:
        self._context.status_writer.write_soon()

    def progress(self, done: int, total: int, step: str) -> None:
        self._context.status.progress = Progress(done=done, total=total, step=step)
        self._context.status.summary = step
        self._context.status_writer.write_soon()

    def forecast(self, seconds_needed: float) -> None:
        """Warn while the rest of the run is not expected to fit into its timeout."""
        left = self.deadline - time.monotonic()
        too_short = warning(
            CommonCode.TIMEOUT_TOO_SHORT,
            "spec.timeout",
            f"The rest of the run needs about {format_duration(round(seconds_needed))},"
            f" but only {format_duration(round(max(left, 0)))} of its timeout are left.",
            "Raise spec.timeout, or ask for fewer samples.",
        )
        self._context.status.set_findings([too_short] if seconds_needed > left else [])
        self._context.status_writer.write_soon()


@dataclass(frozen=True)
class Trial(Generic[SpecT, FactsT, ResultsT]):
    model: Kind[SpecT, TrialStatus[ResultsT]]
    prepare: Callable[[Run[SpecT]], Awaitable[FactsT]]
    """Looks up what the run needs, and creates nothing. Raises Blocked if something is missing."""
    measure: Callable[[Run[SpecT], FactsT], Coroutine[Any, Any, None]]
    """Creates workloads and adds to the facts as it goes, so that an early end loses none."""
    judge: Callable[[SpecT, FactsT], Judgement[ResultsT]]
    """A pure function, which must cope with the facts of a run that was cut short."""
    samples: Sampler
    """Turns a status into the kind's own Prometheus samples."""
    creates: tuple[Resource, ...]
    """The kinds that a run creates, in the order in which they are removed."""
    lock_name: Callable[[Run[SpecT]], Awaitable[str]] | None = None
    """Names what a run must not share with another run. The run holds the lock of that name from
    `prepare` to the end of its cleanup. It may raise Blocked."""
    undo: Callable[[Run[SpecT]], Awaitable[None]] | None = None
    """Reverts a run's changes to objects that it does not own, using only the status. It is called
    after every run, however that ended and whatever spec.cleanup says. It may raise Blocked."""
    never_retried: tuple[str, ...] = ()
    """Finding codes which suggest that the run itself harmed the cluster. An inconclusive run
    with one of these is never retried."""
    pace_removal: Callable[[Run[SpecT]], Awaitable[float]] | None = None
    """Waits until a run's objects can be deleted safely, using only the status, and returns how
    many may go each second. It is for a trial that creates thousands."""
    leftovers: Callable[[ReconcileContext[SpecT, Any]], Awaitable[list[str]]] | None = None
    """Waits for other controllers to remove what depended on the run's objects, such as volumes.
    It returns the names of those that remain."""


AnyTrial = Trial[Any, Any, Any]
TrialContext = ReconcileContext[TrialSpec, TrialStatus[Any]]
