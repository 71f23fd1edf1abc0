"""Builds the tables, notes, figures and plots that a report shows for an IngressScaleTest."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from seatrial.model.figures import figures_of, versions_of
from seatrial.model.figures.figure import ExactCount, Figure, or_timed_out
from seatrial.model.ingress import IngressStatus
from seatrial.model.ingress_results import Capacity, ColdStartResult, IngressResults, StepResult
from seatrial.model.quantity import format_mebibytes
from seatrial.model.stats import Distribution
from seatrial.model.trial import Phase
from seatrial.model.verdict import counted
from seatrial.report import ingress_rollouts
from seatrial.report.view import (
    TIMED_OUT_MARK,
    Block,
    Highlighted,
    LineChart,
    Note,
    Series,
    Table,
    Tone,
    View,
    distributions,
    ms,
)

_HEADINGS = ["Load", "Change", "p95", "Reload", "Requests", "Failed", "Gap", "Memory"]
_TABLE_LEGEND = (
    "Load: until all routes are served. Change: until every replica has one more change."
    " Change and Reload are medians. Gap: the longest time with no good answer."
)
_ADVICE = {
    "replicas": "replicas {}",
    "memoryRequest": "memory request {}",
    "memoryLimit": "memory limit {}",
    "oldWorkerGenerations": "room for {} generations of old workers",
    "cpuRequest": "CPU request {}",
    "startupProbeSeconds": "startup probe {} s",
    "readinessDelaySeconds": "readiness delay {} s",
    "livenessToleranceSeconds": "liveness tolerance {} s",
}


def view(status: IngressStatus) -> View:
    results = status.results
    if results is None:
        return View()
    settings = versions_of(results)
    if not results.steps:
        return View(settings=settings)
    figures = [*figures_of(results), *_capacity(results, status.phase == Phase.FAILED)]
    return View(figures, _line_charts(results.steps), list(_blocks(results)), settings)


def _summed(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter[str]())


def _capacity(results: IngressResults, has_failed: bool) -> Iterator[Figure]:
    """The most routes that passed. The true limit is below the next step only if that failed."""
    routes = (results.capacity and results.capacity.largest_passing_step) or 0
    beyond = [step.routes for step in results.steps if step.routes > routes and has_failed]
    if routes or beyond:
        name, label = "capacity.largestPassingStep", "Most routes that passed"
        uncertainty = min(beyond, default=math.inf) - routes - 1
        yield ExactCount(
            name, label, routes, headline=True, uncertainty=uncertainty, more_is_better=True
        )


def _line_charts(steps: Sequence[StepResult]) -> list[LineChart]:
    routes = [step.routes for step in steps]
    changes, reloads = (
        [step.propagation for step in steps],
        [step.reload_duration for step in steps],
    )
    times = [
        Series("median", "0", [or_timed_out(it.p50_ms) if it else None for it in changes]),
        Series("p95", "1", [or_timed_out(it.p95_ms) if it else None for it in changes]),
        Series("reload, median", "2", [or_timed_out(it.p50_ms) if it else None for it in reloads]),
    ]
    memory = [Series("peak of any replica", "4", [step.highest_memory_bytes for step in steps])]
    return [
        LineChart("Until a change is served", "ms", routes, times),
        LineChart("The controller's memory", "bytes", routes, memory),
    ]


def _blocks(results: IngressResults) -> Iterator[Block]:
    rows = [[f"{step.routes:,}", *_cells(step)] for step in results.steps]
    yield Table(["Routes", *_HEADINGS], rows, left=0)
    if len((last := results.steps[-1]).changes) > 1:
        by_kind = {each.kind: each.propagation for each in last.changes}
        yield distributions(f"At {counted(last.routes, 'route')}", by_kind)
    if results.replica_sweep:
        rows = [[step.replica_count, *_cells(step)[1:]] for step in results.replica_sweep]
        yield Table(["Replicas", *_HEADINGS[1:]], rows, left=0)
    yield Note(_TABLE_LEGEND, "dim")
    yield from ingress_rollouts.blocks(results.steps)
    yield from map(Note, _failures(results))
    if not results.dropped_connections:
        yield Note(_held_connections(results.held_after_change_ms))
    if results.cold_start:
        yield Note(_cold_start(results.cold_start))
    if results.capacity:
        yield from _advice(results.capacity)
    yield Note(_environment(results), "dim")


def _cells(step: StepResult) -> list[object]:
    traffic, memory, failed = step.traffic, step.highest_memory_bytes, step.failed_steady.total()
    return [
        ms(step.load_ms),
        *_median_and_p95(step.propagation),
        _median_and_p95(step.reload_duration)[0],
        traffic and f"{traffic.requests:,}",
        traffic and (Highlighted(f"{failed:,}", Tone.BAD) if failed else "0"),
        traffic and ms(traffic.longest_gap_ms),
        memory and format_mebibytes(memory),
    ]


def _median_and_p95(samples: Distribution | None) -> list[object]:
    if samples is None:
        return [None, None]
    return [ms(figure) or TIMED_OUT_MARK for figure in (samples.p50_ms, samples.p95_ms)]


def _failures(results: IngressResults) -> Iterator[str]:
    """Sentences about the failures that the tables have no column for."""
    short = [counted(it.routes, "route") for it in results.steps if not it.passed]
    short += [
        counted(it.replica_count, "replica")
        for it in results.replica_sweep
        if it.replica_count and not it.passed
    ]
    if short:
        yield f"It failed or did not finish at {' and at '.join(short)}."
    steps = results.all_steps
    for what, counts in (
        ("Failed requests of the steady traffic", _summed(it.failed_steady for it in steps)),
        ("Failed requests to routes being updated", _summed(it.failed_in_updates for it in steps)),
        ("Dropped connections", results.dropped_connections),
    ):
        if counts:
            yield f"{what}: {', '.join(f'{n:,} {cause}' for cause, n in counts.most_common())}."


def _held_connections(watched_ms: float | None) -> str:
    if not watched_ms:
        return "No WebSocket was held through a change, so whether they survive is unknown."
    return (
        f"No held connection was cut within {ms(watched_ms)} of a change. To see a controller"
        " that cuts them later, set spec.traffic.watchFor."
    )


def _cold_start(start: ColdStartResult) -> str:
    times = {"Ready": start.ready_ms, "serving them all": start.serving_ms}
    in_order = sorted(times, key=lambda state: or_timed_out(times[state]))
    events = (
        f"never {it}" if times[it] is None else f"{it} after {ms(times[it])}" for it in in_order
    )
    return f"Cold start at {counted(start.routes, 'route')}: {', '.join(events)}."


def _advice(capacity: Capacity) -> Iterator[Block]:
    advice, routes = capacity.recommended, capacity.largest_passing_step
    if not advice or not routes:
        return
    figures = [
        _ADVICE[name].format(value) + " (extrapolated)" * (name in advice.extrapolated)
        for name, value in advice.to_json().items()
        if name in _ADVICE
    ]
    yield Note(f"Recommended for {counted(routes, 'route')}: {', '.join(figures)}.", "bold")
    yield from map(Note, advice.reasoning)


def _environment(results: IngressResults) -> str:
    controller = results.controller
    target = (
        f"Gateway {results.gateway}" if results.gateway else f"Class {results.ingress_class_name}"
    )
    pods = (
        controller.replicas and f"{counted(controller.replicas, 'replica')} of {controller.image}"
    )
    where = controller.address or pods or controller.name
    return f"{target}, {where}, Kubernetes {results.kubernetes_version}."
