"""Derives from a scale test's results how many routes the controller can carry, and how to size it.

"The sweep" is the repetition of the last step at each replica count in spec.replicas.
"""

import math
from collections.abc import Collection
from itertools import takewhile

from seatrial.ingress.judging.memory import REQUEST_HEADROOM, request_and_limit, size_memory
from seatrial.model.duration import format_ms
from seatrial.model.ingress_results import (
    Capacity,
    ColdStartResult,
    ControlPlaneResources,
    Growth,
    IngressResults,
    Recommendation,
    StepResult,
)
from seatrial.model.quantity import format_mebibytes
from seatrial.model.verdict import counted

_PROBE_HEADROOM = 2
_CPU_GRAIN = 50
_DEFAULT_LIVENESS_SECONDS = 30


def capacity(
    results: IngressResults,
    short_of_memory_at: int | None = None,
    failed_sizes: Collection[int] = (),
    *,
    first_step_failed: bool = False,
) -> Capacity | None:
    """Return status.results.capacity, or None if no step was begun.

    `short_of_memory_at` is the number of routes at which lack of memory stopped the run.

    A step that did not pass has either failed or could not be measured, and `results` does not say
    which. So `failed_sizes` has the sweep's replica counts that failed, and `first_step_failed`
    says whether the first step did.
    """
    if not results.steps:
        return None
    passing = list(takewhile(lambda step: step.passed, results.steps))
    timed = [step for step in results.steps if step.propagation and not step.propagation.timed_out]
    return Capacity(
        largest_passing_step=passing[-1].routes if passing else 0 if first_step_failed else None,
        growth=_growth(*timed[-2:]) if len(timed) > 1 else None,
        recommended=_recommend(results, passing, short_of_memory_at, failed_sizes)
        if passing
        else None,
    )


def _growth(lower: StepResult, upper: StepResult) -> Growth:
    """Describe how propagation time and memory grew between two steps."""
    growth = Growth(from_routes=lower.routes, to_routes=upper.routes)
    before, after = (
        step.propagation.p50_ms if step.propagation else None for step in (lower, upper)
    )
    if before and after:
        exponent = math.log(after / before) / math.log(upper.routes / lower.routes)
        growth.propagation_exponent = round(exponent, 2)
    if (before := lower.peak_memory_bytes) and (after := upper.peak_memory_bytes):
        growth.memory_bytes_per_route = round((after - before) / (upper.routes - lower.routes))
    return growth


def _recommend(
    results: IngressResults,
    passing: list[StepResult],
    short_of_memory_at: int | None,
    failed_sizes: Collection[int],
) -> Recommendation | None:
    largest = passing[-1]
    if largest.replica_count is None:
        return None
    # The sweep and the cold start ran at the last step, and say nothing about a smaller one.
    sweep = [step for step in results.replica_sweep if step.routes == largest.routes]
    sweep = [step for step in sweep if step.passed or step.replica_count in failed_sizes]
    advice = _replicas(largest, sweep)
    evidence = [*passing, *(step for step in sweep if step.passed)]
    if short_of_memory_at == largest.routes:
        advice.reasoning.append(
            "Memory is not sized: a replica ran short of it with these routes in the cold start or"
            " the sweep, so its peak is unknown. Raise its limit, and run the test again."
        )
    else:
        size_memory(advice, evidence)
        _size_control_plane(advice, evidence)
    _size_cpu(advice, evidence)
    _size_liveness(advice, evidence)
    if results.cold_start and results.cold_start.routes == largest.routes:
        _size_startup(advice, results.cold_start)
    return advice


def _replicas(largest: StepResult, sweep: list[StepResult]) -> Recommendation:
    """Recommend the smallest replica count above one that passed."""
    failed = {step.replica_count or 0 for step in sweep if not step.passed}
    passed = {step.replica_count or 0 for step in (largest, *sweep)} - failed
    routes = counted(largest.routes, "route")
    if redundant := sorted(size for size in passed if size > 1):
        advice = Recommendation(replicas=redundant[0])
        reason = (
            f"One replica cannot survive a restart, and {redundant[0]} is the smallest larger size"
            f" that passed with {routes}."
        )
    elif 2 in failed:
        advice = Recommendation(replicas=1, extrapolated=[] if passed else ["replicas"])
        reason = f"No size above one passed with {routes}."
    else:
        advice = Recommendation(replicas=2, extrapolated=["replicas"])
        reason = f"One replica cannot survive a restart, but two were not tested with {routes}."
    if failed:
        reason += f" These sizes failed: {', '.join(map(str, sorted(failed)))}."
    advice.reasoning.append(f"{reason} More replicas do not speed up a change.")
    return advice


def _size_control_plane(advice: Recommendation, steps: list[StepResult]) -> None:
    costs = [step.control_plane for step in steps if step.control_plane]
    if not (peak := max((cost.peak_memory_bytes for cost in costs), default=0)):
        return
    request, limit = request_and_limit(peak)
    mean = max(cost.mean_cpu_millis or 0 for cost in costs)
    advice.control_plane = ControlPlaneResources(
        memory_request=request,
        memory_limit=limit,
        cpu_request=f"{_round_up(mean * REQUEST_HEADROOM, _CPU_GRAIN)}m" if mean else None,
    )
    advice.reasoning.append(
        f"The control plane peaked at {format_mebibytes(peak)}, so it should request {request},"
        f" with a limit of {limit}."
    )


def _size_cpu(advice: Recommendation, steps: list[StepResult]) -> None:
    means = [step.controller.mean_cpu_millis for step in steps if step.controller]
    if (mean := max((each for each in means if each is not None), default=None)) is not None:
        advice.cpu_request = f"{_round_up(max(mean, 1) * REQUEST_HEADROOM, _CPU_GRAIN)}m"
        advice.reasoning.append(
            f"A replica used up to {mean}m of CPU over a step of constant changes. The request is"
            f" {REQUEST_HEADROOM:g} times that, rounded up to {_CPU_GRAIN}m. Add what your own"
            " traffic takes."
        )


def _size_liveness(advice: Recommendation, steps: list[StepResult]) -> None:
    gaps = [step.traffic.longest_gap_ms for step in steps if step.traffic]
    reloads = [step.reload_duration for step in steps]
    busy = max([*gaps, *(each.max_ms or 0 for each in reloads if each)], default=0)
    advice.liveness_tolerance_seconds = max(_with_headroom(busy), _DEFAULT_LIVENESS_SECONDS)
    advice.reasoning.append(
        f"The longest reload or gap in answers took {format_ms(busy)}. A liveness probe should"
        f" allow {_PROBE_HEADROOM} times that, and at least the default of"
        f" {_DEFAULT_LIVENESS_SECONDS} s."
    )


def _size_startup(advice: Recommendation, start: ColdStartResult) -> None:
    """Recommend a startup probe and a readiness delay from the measured cold start."""
    if start.ready_ms is None or start.serving_ms is None:
        return
    advice.startup_probe_seconds = _with_headroom(max(start.ready_ms, start.serving_ms))
    reason = (
        f"In a single cold start, a replica was Ready after {format_ms(start.ready_ms)} and served"
        f" every route after {format_ms(start.serving_ms)}. Its startup probe gets"
        f" {_PROBE_HEADROOM} times that; allow more if the image must be pulled."
    )
    if start.unserved_while_ready_ms:
        advice.readiness_delay_seconds = math.ceil(start.serving_ms * REQUEST_HEADROOM / 1000)
        reason += f" It was Ready too soon, so delay readiness by {REQUEST_HEADROOM:g} times that."
    advice.reasoning.append(reason)


def _with_headroom(milliseconds: float) -> int:
    return math.ceil(milliseconds * _PROBE_HEADROOM / 1000)


def _round_up(amount: float, grain: int) -> int:
    return math.ceil(amount / grain) * grain
