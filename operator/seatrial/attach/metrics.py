"""The Prometheus metrics of AttachLatencyProbe.

Gauges are computed from the stored status. Histograms are updated as each sample is taken.
"""

from collections.abc import Iterator

from prometheus_client import Counter, Histogram
from pydantic.alias_generators import to_camel

from seatrial.attach.facts import Start, Stop
from seatrial.attach.judge import headline
from seatrial.attach.judging.phases import detach_ms, phase_times, pod_ready_ms, recovery_ms
from seatrial.model.attach import ATTACH_LATENCY_PROBE, AttachSpec, AttachStatus
from seatrial.runtime.gauges import Sample, gauge, last_run_samples, seconds
from seatrial.runtime.metrics import Series, series_of
from seatrial.runtime.run import Run

_HEADLINE = {
    "podReadyP50Ms": gauge(
        "seatrial_attach_pod_ready_p50_seconds", "The median time from pod creation to Ready."
    ),
    "podReadyP95Ms": gauge(
        "seatrial_attach_pod_ready_p95_seconds", "The 95th percentile from pod creation to Ready."
    ),
    "attachP95Ms": gauge(
        "seatrial_attach_attach_p95_seconds", "The 95th percentile of the attach phase."
    ),
    "detachP95Ms": gauge("seatrial_attach_detach_p95_seconds", "The 95th percentile of a detach."),
    "recoveryP95Ms": gauge(
        "seatrial_attach_recovery_p95_seconds", "The 95th percentile of a pod's recovery."
    ),
    "fsyncP50Ms": gauge("seatrial_attach_fsync_p50_seconds", "The median of a synced write."),
    "fsyncP99Ms": gauge(
        "seatrial_attach_fsync_p99_seconds", "The 99th percentile of a synced write."
    ),
}
PHASE_MEDIAN = gauge("seatrial_attach_phase_p50_seconds", "The median of each phase.", "phase")

# A histogram's series last across runs, until the probe is deleted or the operator restarts.
_LABELS = ["namespace", "name", "storage_class"]
_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 7.5, 10, 15, 20, 30, 60, 120, 300, 600)


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(
        f"seatrial_attach_{name}_seconds", meaning, [*_LABELS, *labels], buckets=_BUCKETS
    )


POD_READY = _histogram("pod_ready", "From the creation of a pod with volumes to Ready.")
PHASE = _histogram("phase", "The phases of a start.", "phase")
DETACH = _histogram("detach", "From a pod stopping to its volumes being detached.")
RECOVERY = _histogram("recovery", "From a pod not being Ready to its replacement being Ready.")
TIMEOUTS = Counter(
    "seatrial_attach_timeouts", "Starts that timed out, by phase.", [*_LABELS, "phase"]
)


def samples(status: AttachStatus) -> Iterator[Sample]:
    yield from last_run_samples(status, headline, _HEADLINE)
    for phase, times in status.results.phases if status.results else ():
        if times:
            yield PHASE_MEDIAN.at(seconds(times.p50_ms), to_camel(phase))


def record_start(run: Run[AttachSpec], start: Start) -> None:
    series, parts = _series(run), phase_times(start)
    storage_class = series.bounded(start.storage_class)
    for phase, ms in parts.phases_ms.items():
        series.of(PHASE, storage_class, phase).observe(ms / 1000)
    if parts.stuck_in:
        series.of(TIMEOUTS, storage_class, parts.stuck_in).inc()
        return
    series.of(POD_READY, storage_class).observe(pod_ready_ms(start) / 1000)
    if (recovery := recovery_ms(start)) is not None:
        series.of(RECOVERY, storage_class).observe(recovery / 1000)


def record_stop(run: Run[AttachSpec], stop: Stop, storage_class: str) -> None:
    if (ms := detach_ms(stop)) is not None:
        series = _series(run)
        series.of(DETACH, series.bounded(storage_class)).observe(ms / 1000)


def _series(run: Run[AttachSpec]) -> Series:
    owner = run.owner
    return series_of(ATTACH_LATENCY_PROBE.name, owner.namespace, str(owner.reference["name"]))
