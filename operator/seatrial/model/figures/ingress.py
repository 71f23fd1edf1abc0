"""The figures of an IngressScaleTest, and the versions that they were measured on."""

from collections.abc import Iterator

from seatrial.model.figures.figure import ErrorCount, Figure, or_timed_out, timings
from seatrial.model.ingress_results import ColdStartResult, IngressResults, StepResult
from seatrial.model.verdict import counted


def settings(results: IngressResults) -> dict[str, object]:
    return {
        "Kubernetes": results.kubernetes_version,
        "Ingress class": results.ingress_class_name,
        "Gateway": results.gateway,
        "Controller": results.controller.name,
        "Controller's image": results.controller.image,
        "Controller's replicas": results.controller.replicas,
        "Controller's address": results.controller.address,
    }


def figures(results: IngressResults) -> Iterator[Figure]:
    """Each name includes the number of routes, so that runs are compared only at the same size."""
    largest = results.largest_timed_step
    for step in results.steps:
        at = f"at {counted(step.routes, 'route')}"
        yield from _step_figures(step, f"steps[{step.routes}]", at, headline=step is largest)
    for step in results.replica_sweep:
        at = f"at {counted(step.routes, 'route')} on {counted(step.replica_count or 0, 'replica')}"
        yield from _step_figures(step, f"replicaSweep[{step.routes}][{step.replica_count}]", at)
    if results.cold_start:
        yield from _cold_start_figures(results.cold_start)
    steps = results.all_steps
    if requests := sum(step.traffic.requests for step in steps if step.traffic):
        failed = results.failed_requests
        yield ErrorCount("traffic.failed", "Failed requests", failed, headline=True, tries=requests)
    if (dropped := results.dropped_connections.total()) or results.held_after_change_ms:
        name, label = "traffic.droppedConnections", "Dropped connections"
        yield Figure(name, label, dropped, "count", headline=dropped > 0)


def _step_figures(
    step: StepResult, name: str, at: str, *, headline: bool = False
) -> Iterator[Figure]:
    yield from timings(
        f"{name}.propagation",
        f"Change {at}",
        step.propagation,
        headline=headline,
        resolution_ms=step.resolution_ms or 0,
    )
    yield from timings(f"{name}.reloads.duration", f"Reload {at}", step.reload_duration)
    if rollouts := step.rollouts:
        yield from timings(f"{name}.rollouts.newEndpoint", f"New pod {at}", rollouts.new_endpoint)
        yield from timings(f"{name}.rollouts.oldEndpoint", f"Old pod {at}", rollouts.old_endpoint)
        # Which requests meet a closing pod is a matter of chance, so this is shown and not judged.
        lost, label = rollouts.failed_requests, f"Lost in rollouts {at}"
        yield Figure(f"{name}.rollouts.failed", label, lost, "count", headline and lost > 0)
    yield from timings(f"{name}.certificateRotation", f"Rotation {at}", step.certificate_rotation)
    if (memory := step.peak_memory_bytes) is not None:
        name += ".controller.peakMemoryBytes"
        yield Figure(name, f"Peak memory {at}", memory, "bytes", headline)


def _cold_start_figures(start: ColdStartResult) -> Iterator[Figure]:
    name, label = f"coldStart[{start.routes}]", f"Cold start at {counted(start.routes, 'route')}"
    ready, serving = or_timed_out(start.ready_ms), or_timed_out(start.serving_ms)
    yield Figure(f"{name}.readyMs", f"{label}, Ready", ready, "ms", headline=True)
    yield Figure(f"{name}.servingMs", f"{label}, serving", serving, "ms", headline=True)
