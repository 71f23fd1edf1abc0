"""Builds status.results of a scale test from what the run observed."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate

from seatrial.ingress.facts import RESTARTED, Facts, Step, Usage
from seatrial.ingress.judging import rollouts
from seatrial.ingress.judging.timing import time_spent
from seatrial.ingress.pod.config import KUBELET, LOGS, METRICS
from seatrial.ingress.pod.records import TIMEOUT, Sample, TrafficCounts
from seatrial.model.ingress_results import (
    ChangeResult,
    ColdStartResult,
    ControllerResult,
    ControlPlaneCost,
    Cost,
    IngressResults,
    NamedRoutes,
    Reloads,
    ReplicaResult,
    RolloutResult,
    StepResult,
    TrafficResult,
)
from seatrial.model.stats import TIMED_OUT, Distribution, distribution, finite_ms, p95_rank

_MAX_REPLICAS_SHOWN, _MAX_REPLICAS_IN_ALL_STEPS = 10, 170
_MAX_CAUSES_SHOWN = 10
_MAX_ROUTES_SHOWN = 5
_APPLIES_CHANGES = {True: "InPlace", False: "ByReload", None: None}


def results(facts: Facts, steps: list[tuple[Step, bool]]) -> IngressResults:
    """`steps` pairs each step with whether it passed."""
    controller, target, cold = facts.controller, facts.target, facts.cold_start
    held_ms = max((step.traffic.held_after_change_ms for step, _ in steps), default=0)
    return IngressResults(
        kubernetes_version=facts.kubernetes_version,
        ingress_class_name=None if target.namespace else target.name,
        gateway=target.namespace and f"{target.namespace}/{target.name}",
        controller=ControllerResult(
            name=target.controller,
            namespace=controller.namespace,
            image=", ".join(sorted({pod.image for pod in controller.pods})) or None,
            replicas=len(controller.pods) or None,
            address=controller.address.address if controller.address else None,
            applies_changes=_APPLIES_CHANGES[facts.profile.in_place],
            reload_span=facts.profile.reload_span if facts.reload_source else None,
        ),
        steps=[_step(facts, *each) for each in steps if not each[0].sweep_size],
        replica_sweep=[_step(facts, *each) for each in steps if each[0].sweep_size],
        cold_start=ColdStartResult(
            routes=facts.steps[-1].routes,
            ready_ms=cold.ready_ms,
            serving_ms=cold.serving_ms,
            unserved_while_ready_ms=cold.unserved_while_ready_ms,
        )
        if cold
        else None,
        held_after_change_ms=held_ms or None,
    )


def propagation_ms(samples: Iterable[Sample]) -> list[float]:
    """Return each change's propagation time, which is the time of its slowest replica."""
    return [max(_served_ms(sample)) for sample in samples]


def of_kind(step: Step, change: str) -> list[Sample]:
    return [sample for sample in step.samples if sample.change == change]


def errors_of(samples: Iterable[Sample]) -> Counter[str]:
    return sum((Counter(sample.errors) for sample in samples), Counter[str]())


def reload_ms(step: Step) -> list[float]:
    return [each for reloads in step.reloads.values() for each in reloads.ms]


def usage_of(step: Step) -> tuple[str | None, dict[str, Usage]]:
    """Return the source that reported every replica's memory, and its figures by replica.

    The controller's own metrics are preferred, because they are fresher than the kubelet's.
    """
    for source in (METRICS, KUBELET):
        found = {name: step.usage.get((name, source), Usage()) for name in step.replicas}
        if found and all(each.peak_memory is not None for each in found.values()):
            return source, found
    return None, {}


def _served_ms(sample: Sample) -> list[float]:
    return [TIMED_OUT if value is None else value for value in sample.served_ms]


def _step(facts: Facts, step: Step, passed: bool) -> StepResult:
    replicas, unserved, rejected = _replicas_worst_first(step), step.unserved, step.rejected
    shown = min(_MAX_REPLICAS_SHOWN, _MAX_REPLICAS_IN_ALL_STEPS // len(facts.steps))
    return StepResult(
        routes=step.routes,
        replica_count=None if facts.controller.address else step.sweep_size or len(step.replicas),
        passed=passed,
        write_ms=step.write_ms,
        load_ms=step.load_ms,
        admission=distribution([sample.admission_ms for sample in step.samples]),
        propagation=distribution(propagation_ms(step.samples)),
        time_spent=time_spent(step, step.samples),
        resolution_ms=max((sample.resolution_ms for sample in step.samples), default=None),
        changes=[_change(step, kind) for kind in dict.fromkeys(s.change for s in step.samples)],
        retaken=step.retaken,
        rollouts=_rollouts(step),
        certificate_rotation=distribution(propagation_ms(step.rotations)),
        endpoint_changes=step.endpoint_changes or None,
        failed_writes=step.failed_writes,
        delayed_writes=step.delayed_writes,
        rejected=NamedRoutes(count=len(rejected), names=rejected[:_MAX_ROUTES_SHOWN])
        if rejected
        else None,
        unserved=NamedRoutes(count=unserved.count, names=unserved.routes) if unserved else None,
        replicas=replicas[:shown],
        omitted_replicas=len(replicas[shown:]) or None,
        reloads=_reloads(facts, step),
        traffic=_traffic(step.traffic) if step.traffic.requests else None,
        controller=None if facts.controller.address else _cost(facts, step),
        control_plane=_control_plane_cost(facts, step),
    )


def _change(step: Step, kind: str) -> ChangeResult:
    samples = of_kind(step, kind)
    return ChangeResult(
        kind=kind,
        propagation=distribution(propagation_ms(samples)),
        errors=_most_frequent(errors_of(samples)),
        longest_error_ms=max(sample.error_ms for sample in samples) or None,
    )


def _rollouts(step: Step) -> RolloutResult | None:
    if not step.rollouts:
        return None
    return RolloutResult(
        new_endpoint=distribution(rollouts.new_endpoint_ms(step)),
        old_endpoint=distribution(rollouts.old_endpoint_ms(step)),
        requests=sum(each.requests for each in step.rollouts),
        failed=_most_frequent(rollouts.failed_in_rollouts([step])),
        recommended_pre_stop_seconds=rollouts.pre_stop_seconds(step),
    )


def _longest_ms(times: list[float | None]) -> float | None:
    return finite_ms(rollouts.slowest_ms(times)) if times else None


def _reloads(facts: Facts, step: Step) -> Reloads | None:
    profile, source = facts.profile, facts.reload_source
    if not step.reloads or not source:
        return None
    failed = sum(each.failed for each in step.reloads.values())
    in_log = source == LOGS and profile.log and profile.log.failed
    in_metrics = source == METRICS and profile.metrics and "failed" in profile.metrics.series
    return Reloads(
        count=failed + sum(each.good for each in step.reloads.values()),
        failed=failed if in_log or in_metrics else None,
        duration=distribution(reload_ms(step)),
        source=source,
    )


def _cost(facts: Facts, step: Step) -> Cost:
    source, usage = usage_of(step)
    busy = [each for each in usage.values() if each.seconds]
    violation = (
        facts.violation
        if step.stopped_by_guard and facts.violation and facts.violation.code == RESTARTED
        else None
    )
    return Cost(
        peak_memory_bytes=max((each.peak_memory or 0 for each in usage.values()), default=None),
        high_water_memory_bytes=max((e.high_water or 0 for e in usage.values()), default=0) or None,
        generation_bytes=step.generation_bytes,
        peak_cpu_millis=_millis(max((each.peak_cores or 0 for each in busy), default=None)),
        mean_cpu_millis=_millis(max((e.cpu_seconds / e.seconds for e in busy), default=None)),
        source=source,
        restarts=int(violation is not None),
        oom_kills=int(
            step.stopped_by_guard and bool(facts.violation and facts.violation.oom_killed)
        ),
        liveness_kills=int(violation is not None and violation.by_liveness_probe),
    )


def _control_plane_cost(facts: Facts, step: Step) -> ControlPlaneCost | None:
    pods = facts.control_plane.pods if facts.control_plane else []
    usage = [step.usage.get((pod.replica.name, KUBELET), Usage()) for pod in pods]
    if not usage or not all(each.peak_memory for each in usage):
        return None
    means = [each.cpu_seconds / each.seconds for each in usage if each.seconds]
    return ControlPlaneCost(
        peak_memory_bytes=max(each.peak_memory or 0 for each in usage),
        mean_cpu_millis=_millis(max(means, default=None)),
    )


def _millis(cores: float | None) -> int | None:
    return None if cores is None else round(cores * 1000)


def _replicas_worst_first(step: Step) -> list[ReplicaResult]:
    served, (_, usage) = [_served_ms(sample) for sample in step.samples], usage_of(step)
    ranked = []
    for index, name in enumerate(step.replicas):
        own, used = [sample[index] for sample in served], usage.get(name, Usage())
        failed = step.traffic.by_replica.get(name, 0)
        unserved = step.unserved.by_replica.get(name) if step.unserved else None
        result = ReplicaResult(
            name=name,
            propagation=distribution(own),
            failed_requests=failed,
            unserved_routes=unserved,
            new_endpoint_ms=_longest_ms([each.new_ms[index] for each in step.rollouts]),
            old_endpoint_ms=_longest_ms([each.old_ms[index] for each in step.rollouts]),
            certificate_rotation_ms=_longest_ms([each.served_ms[index] for each in step.rotations]),
            peak_memory_bytes=used.peak_memory,
            peak_cpu_millis=_millis(used.peak_cores),
        )
        ranked.append(((unserved or 0, failed, max(own, default=0)), result))
    return [result for _, result in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _traffic(traffic: TrafficCounts) -> TrafficResult:
    causes = Counter(traffic.by_cause)
    return TrafficResult(
        requests=traffic.requests,
        failed=_most_frequent(causes),
        skipped=traffic.skipped + traffic.excused,
        latency=histogram_distribution({**traffic.latencies_ms, TIMED_OUT: causes[TIMEOUT]}),
        longest_gap_ms=traffic.longest_gap_ms,
        dropped_connections=traffic.dropped,
        dropped_after=histogram_distribution(traffic.dropped_after_ms),
        idle_closes=traffic.idle_closes,
    )


def _most_frequent(causes: Counter[str]) -> dict[str, int]:
    shown = dict(causes.most_common(_MAX_CAUSES_SHOWN))
    if other := causes.total() - sum(shown.values()):
        shown["Other"] = other
    return shown


def histogram_distribution(counts: Mapping[float, int]) -> Distribution | None:
    """Like `distribution`, from a count for each value. A list could have millions of samples."""
    values = sorted(value for value, count in counts.items() if count)
    if not values:
        return None
    ranks = list(accumulate(counts[value] for value in values))
    total, timed_out = ranks[-1], counts.get(TIMED_OUT, 0)

    def ranked(rank: int) -> float:
        return values[bisect_left(ranks, rank)]

    mean = math.fsum(value * counts[value] for value in values) / total
    stddev = TIMED_OUT
    if total > 1 and not timed_out:
        squares = math.fsum((value - mean) ** 2 * counts[value] for value in values)
        stddev = math.sqrt(squares / (total - 1))
    return Distribution(
        count=total,
        timed_out=timed_out,
        min_ms=finite_ms(values[0]),
        p50_ms=finite_ms((ranked((total + 1) // 2) + ranked(total // 2 + 1)) / 2),
        p95_ms=finite_ms(ranked(p95_rank(total))),
        max_ms=finite_ms(values[-1]),
        mean_ms=finite_ms(mean),
        stddev_ms=finite_ms(stddev),
    )
