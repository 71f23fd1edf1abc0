"""What a probe says while it runs."""

from seatrial.attach.facts import Facts, Start
from seatrial.model.attach import AttachSpec
from seatrial.model.duration import format_duration
from seatrial.runtime.run import Run

MAX_RETAKES = 5
"""Of one sample."""
SPOILERS = "a broken watch or a stalled operator"


class Progress:
    def __init__(self, run: Run[AttachSpec], facts: Facts) -> None:
        self.number = 0
        """Of the latest sample."""
        self.retake = 0
        self._run, self._facts = run, facts
        self._seconds_spent = 0.0
        self._reported: tuple[int, int, str] | None = None

    def report(self, trouble: str | None, *, warming: bool = False) -> None:
        which = "Warming up" if warming else f"Start {self.number} of {self._total}"
        if self.retake and not warming:
            which += f", retake {self.retake} of at most {MAX_RETAKES} after {SPOILERS}"
        done = self.number if warming else self.number - 1
        latest = done, self._total, f"{which}: {trouble}" if trouble else f"{which}."
        if latest != self._reported:
            self._reported = latest
            self._run.progress(*latest)

    def sample_took(self, seconds: float) -> None:
        self._seconds_spent += seconds
        self._run.forecast(self._seconds_spent / self.number * (self._total - self.number))

    @property
    def _total(self) -> int:
        return self._facts.planned // self._run.spec.concurrency


def trouble_of(start: Start, spec: AttachSpec, *, pinned: bool) -> str | None:
    if start.node is None:
        reason = start.unschedulable
        # A new node helps neither a pod that is tied to another, nor one whose claims are unbound.
        if reason is None or pinned or "PersistentVolumeClaim" in reason:
            return reason
        longest = format_duration(min(spec.patience, spec.timeout))
        return f"waiting up to {longest} for a node, in case an autoscaler adds one. {reason}"
    errors = (it.attach_error for it in start.attachments if not it.attached)
    return next(filter(None, errors), start.complaint)
