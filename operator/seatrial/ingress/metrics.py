"""The Prometheus gauges that the operator exports from a scale test's status."""

from collections.abc import Iterator

from seatrial.ingress.judge import headline
from seatrial.model.ingress import IngressStatus
from seatrial.runtime.gauges import Sample, gauge, last_run_samples, seconds

_HEADLINE = {
    "routes": gauge("seatrial_ingress_routes", "Routes at the largest step that timed a change."),
    "propagationP50Ms": gauge(
        "seatrial_ingress_propagation_p50_seconds", "The median time of a change at that step."
    ),
    "propagationP95Ms": gauge(
        "seatrial_ingress_propagation_p95_seconds", "The 95th percentile of a change at that step."
    ),
    "reloadP95Ms": gauge(
        "seatrial_ingress_reload_p95_seconds", "The 95th percentile of a reload at that step."
    ),
    "peakMemoryBytes": gauge(
        "seatrial_ingress_peak_memory_bytes", "The most memory of any replica at that step."
    ),
    "newEndpointP95Ms": gauge(
        "seatrial_ingress_new_endpoint_p95_seconds",
        "The 95th percentile of a new pod's wait for requests at that step.",
    ),
    "oldEndpointP95Ms": gauge(
        "seatrial_ingress_old_endpoint_p95_seconds",
        "The 95th percentile of how long a terminating pod got requests at that step.",
    ),
    "rolloutFailedRequests": gauge(
        "seatrial_ingress_rollout_failed_requests", "Requests that failed in that step's rollouts."
    ),
    "certificateRotationP95Ms": gauge(
        "seatrial_ingress_certificate_rotation_p95_seconds",
        "The 95th percentile of a certificate rotation at that step.",
    ),
    "largestPassingStep": gauge(
        "seatrial_ingress_largest_passing_step_routes", "The most routes at which all was well."
    ),
    "failedRequests": gauge("seatrial_ingress_failed_requests", "Requests that failed in the run."),
}
STEP_PROPAGATION = gauge(
    "seatrial_ingress_step_propagation_p95_seconds",
    "The 95th percentile of a change at each step.",
    "routes",
)
STEP_MEMORY = gauge(
    "seatrial_ingress_step_peak_memory_bytes",
    "The most memory of any replica at each step.",
    "routes",
)


def samples(status: IngressStatus) -> Iterator[Sample]:
    yield from last_run_samples(status, headline, _HEADLINE)
    for step in status.results.steps if status.results else ():
        if step.propagation:
            yield STEP_PROPAGATION.at(seconds(step.propagation.p95_ms), str(step.routes))
        if step.peak_memory_bytes is not None:
            yield STEP_MEMORY.at(step.peak_memory_bytes, str(step.routes))
