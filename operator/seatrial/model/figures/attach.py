"""The figures of an AttachLatencyProbe, and the versions that they were measured on."""

from collections.abc import Iterable, Iterator

from pydantic.alias_generators import to_camel

from seatrial.model.attach import AttachResults, IoResults, Phases
from seatrial.model.figures.figure import Figure, Median, median, timings

PHASES = [to_camel(name) for name in Phases.model_fields]
# These two phases are less exact: an Event marks their boundary, and the kubelet may send it late.
_RESOLUTIONS_MS = {"mount": 500, "start": 500}


def settings(results: AttachResults) -> dict[str, object]:
    return {
        "Kubernetes": results.kubernetes_version,
        "Kubelets": [each.kubelet_version for each in results.nodes],
        "Storage class": results.storage_class_name,
        "Driver": results.driver,
        "Driver's version": results.driver_version,
        "Binding mode": results.volume_binding_mode,
    }


def figures(results: AttachResults) -> Iterator[Figure]:
    yield from timings("podReady", "Pod Ready", results.pod_ready, headline=True)
    yield from _phases(results.phases)
    yield from timings("detach", "Detach", results.detach, headline=True)[:1]
    yield from timings("recovery", "Recovery", results.recovery, headline=True)[:1]
    if results.io:
        yield from _synced_writes(results.io)


def _phases(phases: Phases) -> Iterable[Median]:
    medians: dict[str, Median] = {}
    for name, (_, samples) in zip(PHASES, phases, strict=True):
        if samples:
            medians[name] = median(
                f"phases.{name}",
                f"Phase {name}",
                samples,
                headline=name == "attach",
                resolution_ms=_RESOLUTIONS_MS.get(name, 0),
                # The kubelet looks for an attachment with a backoff that begins before the attach.
                overlaps=medians.get("attach") if name == "nodeStatus" else None,
            )
    return medians.values()


def _synced_writes(io: IoResults) -> Iterator[Figure]:
    """One pod's writes follow each other too closely to be independent, so a pod is one sample."""
    for name, label, pods, noise_ms in (
        ("podP50", "Synced write", io.pod_p50, 0.25),
        ("podP99", "Synced write's p99 by pod", io.pod_p99, 2),
    ):
        yield median(f"io.{name}", label, pods, headline=name == "podP50", noise_ms=noise_ms)
    yield Figure("io.p99Ms", "Synced write, p99", io.p99_ms, "ms", headline=True)
