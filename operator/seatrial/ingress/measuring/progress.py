"""Reports a scale test's progress in its status, and estimates how long the rest will take."""

from seatrial.ingress.facts import Facts
from seatrial.ingress.pod.config import checks_per_second
from seatrial.ingress.pod.records import HoldReason
from seatrial.model.ingress import IngressSpec
from seatrial.model.verdict import counted
from seatrial.runtime.run import Run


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
    changes = _step_count(spec) * planned_changes(spec) - sum(len(s.samples) for s in facts.steps)
    latest = next((step.samples[-1] for step in reversed(facts.steps) if step.samples), None)
    change_ms = max(filter(None, latest.served_ms), default=0) if latest else 0
    checking = sum(checks[loaded:]) * (spec.routes.backends != "Missing")
    steps_left = max(len(spec.steps) - sum(step.finished for step in facts.steps), 0)
    changes += steps_left * spec.rollouts.samples
    changes += steps_left * spec.routes.rotations * bool(spec.routes.certificates)
    writes *= 1 + facts.issues_certificates
    return (
        writes / spec.writes_per_second
        + checking / checks_per_second(spec.writes_per_second)
        + changes * change_ms / 1000
        + spec.traffic.watch_for * (len(facts.steps) < len(spec.steps))
    )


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
        return f"At {routes}{size}: change {min(len(step.samples) + 1, planned)} of {planned}."
    if step.created < step.routes:
        return f"Loading {routes}: {step.created:,} created."
    return f"Waiting until every replica serves {routes}."
