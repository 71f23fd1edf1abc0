"""Turns what a scale test observed into its results, findings and verdict. It does no I/O."""

from seatrial.ingress.facts import Facts, Step
from seatrial.ingress.judging.capacity import capacity
from seatrial.ingress.judging.causes import (
    CONTROLLER_FAILURE_REMEDIES,
    other_findings,
    stop_findings,
)
from seatrial.ingress.judging.certificates import certificate_findings
from seatrial.ingress.judging.coverage import coverage_findings
from seatrial.ingress.judging.memory import memory_findings
from seatrial.ingress.judging.results import results
from seatrial.ingress.judging.rollouts import rollout_findings
from seatrial.ingress.judging.thresholds import Verdict, check_counts, check_run, check_step
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults, StepResult
from seatrial.model.trial import Phase
from seatrial.model.verdict import Judgement, counted

_MIN_ROUTES_FOR_SIZING = 100


def judge(spec: IngressSpec, facts: Facts) -> Judgement[IngressResults]:
    steps = [step for step in facts.steps if not step.discarded]
    figures = results(facts, [(step, _passed(spec, facts, step)) for step in steps])
    short_of_memory = facts.steps and facts.violation and facts.violation.short_of_memory
    figures.capacity = capacity(
        figures,
        short_of_memory_at=facts.steps[-1].routes if short_of_memory else None,
        failed_sizes={s.sweep_size for s in steps if s.sweep_size and _failed(spec, facts, s)},
        first_step_failed=bool(steps) and _failed(spec, facts, steps[0]),
    )
    if figures.capacity and _is_smoke_test(spec):
        figures.capacity.recommended = None
    judgement = Judgement(figures, _summary(figures), headline(figures))
    stop_findings(spec, facts, judgement)
    stopped = judgement.findings[:1]
    for step in steps:
        check_step(spec, facts, step, judgement)
    check_run(spec, facts, steps, judgement)
    judgement.findings += [*other_findings(facts, steps), *coverage_findings(spec, facts, steps)]
    judgement.findings += memory_findings(spec, facts, steps)
    judgement.findings += certificate_findings(spec, facts, steps)
    rollout_findings(spec, facts, steps, judgement)
    # The reason for a failed run matters more than its figures, so it leads the summary.
    if stopped:
        judgement.summary = f"{stopped[0].message} {judgement.summary}"
    else:
        judgement.lead_with_failures(spec.thresholds.to_json())
    return judgement


def _is_smoke_test(spec: IngressSpec) -> bool:
    """So few routes show that a controller works, and nothing about what it needs."""
    return spec.steps[-1] < _MIN_ROUTES_FOR_SIZING and not (spec.replicas or spec.cold_start)


def _passed(spec: IngressSpec, facts: Facts, step: Step) -> bool:
    return step.finished and _phase_of_step(spec, facts, step) is Phase.PASSED


def _failed(spec: IngressSpec, facts: Facts, step: Step) -> bool:
    """Whether the controller failed this step. An unmeasured step has neither passed nor failed."""
    stop = facts.ended.stop if facts.ended and step is facts.current else None
    return stop in CONTROLLER_FAILURE_REMEDIES or _phase_of_step(spec, facts, step) is Phase.FAILED


def _phase_of_step(spec: IngressSpec, facts: Facts, step: Step) -> Phase:
    """Return the verdict that the run would get if this were its only step."""
    if step.stopped_by_guard or step.failed_writes > spec.thresholds.failed_writes:
        return Phase.FAILED
    alone: Verdict = Judgement(None, "")
    check_step(spec, facts, step, alone)
    check_counts(spec, [step], alone)
    return alone.phase


def _summary(figures: IngressResults) -> str:
    largest, steps = figures.largest_timed_step, figures.all_steps
    change = largest.propagation if largest else None
    if largest is None or change is None:
        timing = "No change was timed"
    elif change.p50_ms is None or change.p95_ms is None:
        timing = (
            f"At {counted(largest.routes, 'route')}, {change.timed_out} of"
            f" {counted(change.count, 'change')} never reached every replica"
        )
    else:
        timing = (
            f"At {counted(largest.routes, 'route')} a change takes {format_ms(change.p50_ms)}"
            f" (p95 {format_ms(change.p95_ms)}) over {counted(change.count, 'sample')}"
        )
    if not (requests := sum(step.traffic.requests for step in steps if step.traffic)):
        return f"{timing}."
    steady = sum(step.failed_steady.total() for step in steps)
    updating = figures.failed_requests - steady
    besides = f", and {updating:,} to routes being updated" if updating else ""
    rollouts = [step.rollouts for step in steps if step.rollouts]
    if lost := sum(each.failed_requests for each in rollouts):
        besides += f". Backend rollouts lost {lost:,} of {sum(it.requests for it in rollouts):,}"
    return f"{timing}; {steady:,} of {counted(requests, 'request')} failed{besides}."


def headline(results: IngressResults) -> dict[str, float]:
    """Return the few figures that status.history and the Prometheus gauges keep of a run."""
    figures: dict[str, float | None] = {}
    largest = results.largest_timed_step
    if largest and largest.propagation:
        reload = largest.reload_duration
        figures = {
            "routes": largest.routes,
            "propagationP50Ms": largest.propagation.p50_ms,
            "propagationP95Ms": largest.propagation.p95_ms,
            "reloadP95Ms": reload.p95_ms if reload else None,
            "peakMemoryBytes": largest.peak_memory_bytes,
            **_rollout_and_rotation_figures(largest),
        }
    if results.capacity:
        figures["largestPassingStep"] = results.capacity.largest_passing_step
    if any(step.traffic for step in results.all_steps):
        figures["failedRequests"] = results.failed_requests
    return {name: value for name, value in figures.items() if value is not None}


def _rollout_and_rotation_figures(step: StepResult) -> dict[str, float | None]:
    times = {
        "newEndpointP95Ms": step.rollouts and step.rollouts.new_endpoint,
        "oldEndpointP95Ms": step.rollouts and step.rollouts.old_endpoint,
        "certificateRotationP95Ms": step.certificate_rotation,
    }
    figures = {name: each.p95_ms for name, each in times.items() if each}
    if step.rollouts:
        figures["rolloutFailedRequests"] = step.rollouts.failed_requests
    return figures
