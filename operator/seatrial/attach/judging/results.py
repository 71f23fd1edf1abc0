"""Computes an AttachLatencyProbe's `status.results`, such as percentiles, from a run's facts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TypeVar

from seatrial.attach.facts import Facts, Start
from seatrial.attach.judging.phases import (
    PHASES,
    detach_ms,
    driver_detach_ms,
    phase_times,
    pod_ready_ms,
    queue_ms,
    recovery_ms,
    since_creation_ms,
)
from seatrial.attach.judging.synced_writes import io_results
from seatrial.model.attach import (
    AttachResults,
    AttachSpec,
    ClassResult,
    Iteration,
    NodeResult,
    Phases,
)
from seatrial.model.stats import Distribution, distribution, finite_ms

K = TypeVar("K")

_MAX_ITERATIONS, _MAX_NODES, _MAX_CLASSES = 100, 50, 20
_MAX_NAME = 253


def results_of(spec: AttachSpec, facts: Facts) -> AttachResults:
    samples = facts.samples
    detaches = {(it.number, it.volume_set): detach_ms(it) for it in facts.stops if it.is_sample}
    shown = sorted(samples, key=pod_ready_ms, reverse=True)[:_MAX_ITERATIONS]
    nodes = _slowest_first(grouped(samples, lambda start: start.node))
    classes = _slowest_first(grouped(samples, lambda it: it.storage_class)) if spec.observe else []
    warm_ups = [it for it in facts.starts if it.is_warm_up and (it.ready or it.timed_out)]
    previous_nodes = _previous_nodes(facts.starts) if spec.placement == "Failover" else {}
    return AttachResults(
        kubernetes_version=facts.kubernetes_version,
        storage_class_name=facts.storage_class,
        driver=facts.driver,
        driver_version=facts.driver_version,
        volume_binding_mode=facts.binding_mode,
        volumes=None if spec.observe else spec.volumes,
        pod_ready=distribution([pod_ready_ms(start) for start in samples]),
        containers_started=_distribution_of_known(map(_containers_started_ms, samples)),
        phases=_phases(samples),
        attach_queue=_distribution_of_known(map(_queue_ms, samples)),
        ownership_change=_distribution_of_known(map(_ownership_ms, samples)),
        first_mount=distribution(phase_ms(warm_ups, "mount")),
        provision=distribution(facts.provision_ms),
        detach=_distribution_of_known(detaches.values()),
        driver_detach=_distribution_of_known(map(driver_detach_ms, facts.timed_detachments)),
        recovery=_distribution_of_known(map(recovery_ms, samples)),
        io=io_results(facts.synced_writes),
        retaken=facts.retaken,
        discarded=len(facts.discarded_ms) or None,
        abandoned=facts.abandoned or None,
        api_requests=facts.api_requests,
        iterations=[
            _iteration(
                start, detaches.get((start.number, start.volume_set)), previous_nodes.get(start.pod)
            )
            for start in sorted(shown, key=lambda each: (each.number, each.volume_set))
        ],
        omitted_iterations=len(samples) - len(shown) or None,
        nodes=[_node(*each) for each in nodes[:_MAX_NODES]],
        omitted_nodes=len(nodes[_MAX_NODES:]) or None,
        classes=[_storage_class(*each) for each in classes[:_MAX_CLASSES]],
        omitted_classes=len(classes[_MAX_CLASSES:]) or None,
    )


def grouped(starts: list[Start], key: Callable[[Start], K | None]) -> dict[K, list[Start]]:
    """Group starts by `key`, leaving out those for which it is None."""
    groups: defaultdict[K, list[Start]] = defaultdict(list)
    for start in starts:
        if (name := key(start)) is not None:
            groups[name].append(start)
    return groups


def phase_ms(starts: list[Start], phase: str) -> list[float]:
    return [
        spent[phase] for start in starts if phase in (spent := phase_times(start).with_stuck_ms)
    ]


def _slowest_first(groups: dict[str, list[Start]]) -> list[tuple[str, list[Start]]]:
    return sorted(groups.items(), key=lambda each: -max(map(pod_ready_ms, each[1])))


def _distribution_of_known(values: Iterable[float | None]) -> Distribution | None:
    return distribution([each for each in values if each is not None])


def _phases(samples: list[Start]) -> Phases:
    spent = [phase_times(start).with_stuck_ms for start in samples]
    return Phases.model_validate(
        {it: _distribution_of_known(each.get(it) for each in spent) for it in PHASES}
    )


def _containers_started_ms(start: Start) -> float | None:
    moment = start.running or start.ready
    return since_creation_ms(start, moment) if start.timing_reliable or moment is None else None


def _queue_ms(start: Start) -> float | None:
    attach = phase_times(start).with_stuck_ms.get("attach")
    return None if attach is None or not start.timing_reliable else queue_ms(start, attach)


def _ownership_ms(start: Start) -> float | None:
    seconds = start.report.ownership_seconds if start.report else None
    return None if seconds is None else seconds * 1000


def _previous_nodes(starts: list[Start]) -> dict[str, str | None]:
    """For each pod's name, the node of the previous pod that used the same volumes."""
    volume_sets = grouped(starts, lambda start: start.volume_set).values()
    return {new.pod: old.node for volume_set in volume_sets for old, new in pairwise(volume_set)}


def _iteration(start: Start, detach: float | None, from_node: str | None) -> Iteration:
    parts, recovery = phase_times(start), recovery_ms(start)
    return Iteration(
        number=start.number,
        pod=f"{start.namespace}/{start.pod}".lstrip("/"),
        node=start.node,
        from_node=from_node,
        pod_ready_ms=finite_ms(pod_ready_ms(start)),
        phases_ms={phase: round(value, 1) for phase, value in parts.phases_ms.items()},
        unattributed_ms=finite_ms(parts.unattributed_ms) or None,
        stuck_in=parts.stuck_in,
        reused_attachment=any(each.reused for each in start.volumes) or None,
        detach_ms=None if detach is None else finite_ms(detach),
        recovery_ms=None if recovery is None else finite_ms(recovery),
    )


def _node(name: str, samples: list[Start]) -> NodeResult:
    return NodeResult(
        name=name,
        kubelet_version=samples[-1].kubelet_version,
        pod_ready=distribution([pod_ready_ms(start) for start in samples]),
        attach=distribution(phase_ms(samples, "attach")),
        mount=distribution(phase_ms(samples, "mount")),
    )


def _storage_class(name: str, samples: list[Start]) -> ClassResult:
    pod_ready = distribution([pod_ready_ms(start) for start in samples])
    return ClassResult(name=name[:_MAX_NAME], pod_ready=pod_ready, phases=_phases(samples))
