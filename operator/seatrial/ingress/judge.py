"""From the facts of a test to its verdict."""

from seatrial.ingress.facts import Facts, Step
from seatrial.ingress.judging.capacity import capacity
from seatrial.ingress.judging.causes import CONTROLLER_FELL_SHORT, stop_findings, symptoms
from seatrial.ingress.judging.coverage import blind_spots
from seatrial.ingress.judging.results import results
from seatrial.ingress.judging.thresholds import (
    Verdict,
    check_counts,
    check_run,
    check_step,
    failures,
)
from seatrial.ingress.measuring.guards import is_for_memory
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults, StepResult
from seatrial.model.trial import Phase
from seatrial.model.verdict import Judgement, counted


def judge(spec: IngressSpec, facts: Facts) -> Judgement[IngressResults]:
    steps = [step for step in facts.steps if not step.discarded]
    figures = results(facts, [(step, _passed(spec, facts, step)) for step in steps])
    short_of_memory = facts.steps and facts.trip and is_for_memory(facts.trip)
    figures.capacity = capacity(
        figures,
        short_of_memory_at=facts.steps[-1].routes if short_of_memory else None,
        fell_short={s.swept_to for s in steps if s.swept_to and _fell_short(spec, facts, s)},
    )
    judgement = Judgement(figures, _summary(_largest_timed(figures), steps), headline(figures))
    stop_findings(spec, facts, judgement)
    if judgement.findings:  # a stop that fails the run matters more than the figures before it
        judgement.summary = f"{judgement.findings[0].message} {judgement.summary}"
    for step in steps:
        check_step(spec, facts, step, judgement)
    check_run(spec, facts, steps, judgement)
    judgement.findings += [*symptoms(facts, steps), *blind_spots(spec, facts, steps)]
    return judgement


def _passed(spec: IngressSpec, facts: Facts, step: Step) -> bool:
    return step.finished and _phase_alone(spec, facts, step) is Phase.PASSED


def _fell_short(spec: IngressSpec, facts: Facts, step: Step) -> bool:
    """A step that could not be measured has neither passed nor fallen short."""
    stop = facts.ended.stop if facts.ended and step is facts.current else None
    return stop in CONTROLLER_FELL_SHORT or _phase_alone(spec, facts, step) is Phase.FAILED


def _phase_alone(spec: IngressSpec, facts: Facts, step: Step) -> Phase:
    if step.tripped or step.failed_writes > spec.thresholds.failed_writes:
        return Phase.FAILED
    alone: Verdict = Judgement(None, "")
    check_step(spec, facts, step, alone)
    check_counts(spec, [step], alone)
    return alone.phase


def _summary(largest: StepResult | None, steps: list[Step]) -> str:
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
    if not (requests := sum(step.traffic.requests for step in steps)):
        return f"{timing}."
    steady, updating = failures(steps)
    besides = f", and {updating.total():,} to routes being updated" if updating else ""
    return f"{timing}; {steady.total():,} of {counted(requests, 'request')} failed{besides}."


def _largest_timed(results: IngressResults) -> StepResult | None:
    return next((step for step in reversed(results.steps) if step.propagation), None)


def headline(results: IngressResults) -> dict[str, float]:
    figures: dict[str, float | None] = {}
    largest, steps = _largest_timed(results), [*results.steps, *results.replica_sweep]
    if largest and largest.propagation:
        reload = largest.reloads.duration if largest.reloads else None
        figures = {
            "routes": largest.routes,
            "propagationP50Ms": largest.propagation.p50_ms,
            "propagationP95Ms": largest.propagation.p95_ms,
            "reloadP95Ms": reload.p95_ms if reload else None,
            "peakMemoryBytes": largest.controller.peak_memory_bytes if largest.controller else None,
        }
    if results.capacity:
        figures["largestPassingStep"] = results.capacity.largest_passing_step
    if failed := [step.traffic.failed for step in steps if step.traffic]:
        failed += [each.errors for step in steps for each in step.changes if each.kind == "Update"]
        figures["failedRequests"] = sum(sum(by_cause.values()) for by_cause in failed)
    return {name: value for name, value in figures.items() if value is not None}
