"""Writes the progress message in a running probe's status, such as `Start 3 of 10`."""

from seatrial.attach.facts import Facts, Start
from seatrial.attach.judging.attribution import last_provisioned
from seatrial.model.attach import AttachSpec
from seatrial.model.duration import format_duration
from seatrial.runtime.run import Run

MAX_RETAKES = 5
"""How often one sample is taken again if its timestamps are unreliable."""
RETAKE_REASONS = "a broken watch or a stalled operator"


class Progress:
    def __init__(self, run: Run[AttachSpec], facts: Facts) -> None:
        self.number = 0
        """The number of the sample that is being taken."""
        self.retake = 0
        self._run, self._facts = run, facts
        self._seconds_spent = 0.0
        self._reported: tuple[int, int, str] | None = None

    def report(self, trouble: str | None, *, warming: bool = False) -> None:
        which = "Warming up" if warming else f"Start {self.number} of {self._total}"
        if self.retake and not warming:
            which += f", retake {self.retake} of at most {MAX_RETAKES} after {RETAKE_REASONS}"
        done = self.number if warming else self.number - 1
        latest = done, self._total, f"{which}: {trouble}" if trouble else f"{which}."
        if latest != self._reported:
            self._reported = latest
            self._run.progress(*latest)

    def sample_took(self, seconds: float) -> None:
        """Estimate the remaining time from the samples, to warn if spec.timeout is too short."""
        self._seconds_spent += seconds
        self._run.forecast(self._seconds_spent / self.number * (self._total - self.number))

    @property
    def _total(self) -> int:
        return self._facts.planned // self._run.spec.concurrency


def why_not_ready(start: Start, spec: AttachSpec, *, pinned: bool) -> str | None:
    """What the scheduler, the driver or the kubelet says is delaying the pod, if anything."""
    if (awaited := last_provisioned(start)) and not awaited[1].succeeded:
        volume, made = awaited
        doing = "to create the volumes" if made.picked_up else "to answer"
        waiting = f"waiting for the provisioner {volume.provisioner} {doing}."
        return made.failures[-1].message if made.failures else waiting
    if start.node is None:
        reason = start.unschedulable
        # Don't mention an autoscaler if a new node would not help: when the pod is pinned to a
        # node, or its claims are unbound.
        if reason is None or pinned or "PersistentVolumeClaim" in reason:
            return reason
        longest = format_duration(min(spec.effective_sample_timeout, spec.timeout))
        return f"waiting up to {longest} for a node, in case an autoscaler adds one. {reason}"
    errors = (
        it.failures[-1].message for it in start.attachments if it.failures and not it.attached
    )
    return next(errors, start.waiting_reason)
