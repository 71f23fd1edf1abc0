"""The Prometheus gauges of CpuPinningAudit, which are computed from its stored status.

No series is labelled with a node or a pod, because a cluster has too many of them.
"""

from collections.abc import Iterator

from seatrial.model.pinning import PinningStatus
from seatrial.pinning.judge import headline
from seatrial.runtime.gauges import Sample, gauge, last_run_samples

_HEADLINE = {
    "nodesPassed": gauge("seatrial_pinning_nodes_passed", "Nodes that passed the audit."),
    "nodesFailed": gauge("seatrial_pinning_nodes_failed", "Nodes that failed the audit."),
    "nodesInconclusive": gauge(
        "seatrial_pinning_nodes_inconclusive", "Nodes that could not be checked in full."
    ),
    "workloadsFailed": gauge(
        "seatrial_pinning_workloads_failed", "Running containers that failed the audit."
    ),
}
RUNTIME_VERDICT = gauge(
    "seatrial_pinning_runtime_verdict", "1 for each runtime's verdict.", "runtime_class", "verdict"
)


def samples(status: PinningStatus) -> Iterator[Sample]:
    yield from last_run_samples(status, headline, _HEADLINE)
    for runtime in status.results.runtime_classes if status.results else ():
        yield RUNTIME_VERDICT.at(1, runtime.name or "(default)", runtime.verdict)
