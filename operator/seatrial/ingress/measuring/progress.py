"""Reports a scale test's progress in its status, and estimates how long the rest will take."""

import math
import time

from seatrial.ingress.facts import Facts
from seatrial.ingress.pacing import paced_samples
from seatrial.ingress.pod.config import checks_per_second
from seatrial.ingress.pod.records import HoldReason
from seatrial.model.codes.common import CommonCode
from seatrial.model.ingress import IngressSpec
from seatrial.model.verdict import counted
from seatrial.runtime.errors import CannotMeasure
from seatrial.runtime.run import Run

# Adding a step's routes, and deleting those of its timed changes, cause about this many reloads.
_UNTIMED_RELOADS = 5


def report_progress(run: Run[IngressSpec], facts: Facts, activity: str | None = None) -> None:
    """Show `activity` as the progress. The default describes the current step."""
    spec = run.spec
    if activity := activity or _activity(spec, facts):
        done = sum(len(step.samples) + step.loaded for step in facts.steps)
        run.progress(done, _step_count(spec) * (planned_changes(spec) + 1), activity)
        run.forecast(seconds_left(spec, facts))


def planned_changes(spec: IngressSpec) -> int:
    """Return how many changes are timed at each step."""
    return spec.samples * len(spec.changes)


def seconds_left(spec: IngressSpec, facts: Facts) -> float:
    """Estimate the remaining time. This is low, because changes get slower as routes are added."""
    loaded = sum(step.loaded for step in facts.steps)
    writes = spec.steps[-1] - (facts.steps[-1].created if facts.steps else 0)
    checks = [size * len(facts.controller.replicas) for size in spec.steps]
    checks += [spec.steps[-1] * count for count in spec.replicas or []]
    paced = facts.held_back.get(HoldReason.MEMORY_UNKNOWN)
    planned = ((paced and paced_samples(spec)) or spec.samples) * len(spec.changes)
    changes = _step_count(spec) * planned - sum(min(len(s.samples), planned) for s in facts.steps)
    latest = next((step.samples[-1] for step in reversed(facts.steps) if step.samples), None)
    change_ms = max(filter(None, latest.served_ms), default=0) if latest else 0
    checking = sum(checks[loaded:]) * (spec.routes.backends != "Missing")
    steps_left = max(len(spec.steps) - sum(step.finished for step in facts.steps), 0)
    changes += steps_left * spec.routes.rotations * bool(spec.routes.certificates)
    reloads = changes + _UNTIMED_RELOADS * (_step_count(spec) - loaded)
    changes += steps_left * spec.rollouts.samples
    writes *= 1 + facts.issues_certificates
    return (
        writes / spec.writes_per_second
        + checking / checks_per_second(spec.writes_per_second)
        + max(changes * change_ms / 1000, reloads * paced.seconds_per_reload if paced else 0)
        + spec.traffic.watch_for * (len(facts.steps) < len(spec.steps))
    )


def refuse_slow_pace(run: Run[IngressSpec], facts: Facts) -> None:
    """Raise CannotMeasure if the changes are spaced so far apart that the run would time out."""
    needed, left = seconds_left(run.spec, facts), run.deadline - time.monotonic()
    if needed > left:
        minutes = math.ceil(needed / 60)
        message = (
            "The controller's memory cannot be read, so changes must be spaced out. The rest of the"
            f" run would take about {counted(minutes, 'minute')}, which its timeout does not allow."
        )
        remedy = "Make memory readable, as ChangesPaced says, or raise spec.timeout."
        raise CannotMeasure(CommonCode.TIMED_OUT, "spec.timeout", message, remedy)


def _step_count(spec: IngressSpec) -> int:
    return len(spec.steps) + len(spec.replicas or [])


def _activity(spec: IngressSpec, facts: Facts) -> str | None:
    if waiting := facts.waiting:
        unread = waiting.reason == HoldReason.MEMORY_UNKNOWN
        hint = " Changes are faster with the grant --read-usage." if unread else ""
        return f"Waiting until a reload is safe. {waiting.evidence}{hint}"
    if (step := facts.current) is None:
        return None
    routes, planned = counted(step.routes, "route"), planned_changes(spec)
    if step.loaded:
        if step.rolling:
            return f"At {routes}: rollout {len(step.rollouts) + 1} of {spec.rollouts.samples}."
        if spec.routes.certificates and len(step.samples) == planned and not step.sweep_size:
            return f"At {routes}: {counted(len(step.rotations), 'certificate rotation')} timed."
        size = f" on {counted(step.sweep_size, 'replica')}" if step.sweep_size else ""
        if len(step.samples) >= planned:
            return f"At {routes}{size}: {counted(planned, 'change')} timed."
        return f"At {routes}{size}: change {len(step.samples) + 1} of {planned}."
    if step.created < step.routes:
        return f"Loading {routes}: {step.created:,} created."
    return f"Waiting until every replica serves {routes}."
