"""Turns the facts of an AttachLatencyProbe run into results, findings and a summary. No I/O."""

from collections.abc import Iterator

from seatrial.attach.facts import Facts, Start
from seatrial.attach.judging.catalog import PHASE_REMEDIES, describe_start
from seatrial.attach.judging.integrity import integrity_findings
from seatrial.attach.judging.patterns import backoff_findings, slow_nodes
from seatrial.attach.judging.phases import detach_ms, phase_times, pod_ready_ms
from seatrial.attach.judging.results import grouped, results_of
from seatrial.attach.judging.starts import cause_findings, remedy_for, unexplained
from seatrial.attach.judging.stops import stop_findings
from seatrial.attach.judging.synced_writes import io_findings
from seatrial.model.attach import AttachResults, AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import format_ms
from seatrial.model.stats import TIMED_OUT, p95_rank
from seatrial.model.status import Finding, Severity
from seatrial.model.verdict import Judgement, counted, info, warning

Verdict = Judgement[AttachResults]

_MAX_NAMED = 5


def judge(spec: AttachSpec, facts: Facts) -> Verdict:
    results = results_of(spec, facts)
    summary = _summary(results) + _io_summary(results) + _unfinished_summary(facts)
    judgement = Judgement(results, summary, headline(results))
    integrity_findings(spec, facts, judgement)
    by_class = grouped(facts.starts, lambda it: facts.storage_class or it.storage_class)
    for name, starts in by_class.items():
        judgement.findings += _class_findings(spec, name, starts)
    # An observed pod may be stuck for reasons of its own, which is only worth a warning. If one of
    # the probe's own pods is stuck, the run is incomplete and cannot pass.
    (judgement.findings if spec.observe else judgement.unmeasured).extend(unexplained(facts.starts))
    judgement.findings += [*stop_findings(spec, facts, judgement.findings), *_run_findings(facts)]
    judgement.unmeasured += _missed_start_findings(facts)
    _check_thresholds(spec, facts, judgement)
    io_findings(spec, facts, judgement)
    judgement.lead_with_failures(spec.thresholds.to_json())
    return judgement


def _class_findings(spec: AttachSpec, name: str, starts: list[Start]) -> Iterator[Finding]:
    subject = f"StorageClass/{name}"
    slow = slow_nodes([start for start in starts if start.is_sample])
    # Blame a node in place of the driver only if several samples show that the node is slow.
    proven = {node for node, found in slow.items() if found.severity is Severity.WARNING}
    yield from cause_findings(spec, subject, starts, proven)
    yield from backoff_findings(subject, starts)
    yield from slow.values()
    if _needs_no_attach(starts):
        message = (
            f"Volumes of the class {name} need no attachment, so the attach phases do not apply."
        )
        yield info(AttachCode.NO_ATTACH_REQUIRED, subject, message, "Nothing to do.")


def _needs_no_attach(starts: list[Start]) -> bool:
    seen = (start for start in starts if start.ready and start.timing_reliable)
    volumes = [volume for start in seen for volume in start.volumes if not volume.unused]
    return bool(volumes) and not any(each.needs_attach or each.reused for each in volumes)


def _run_findings(facts: Facts) -> Iterator[Finding]:
    if skipped := facts.skipped_nodes:
        reasons = "; ".join(f"{node} is {reason}" for node, reason in list(skipped.items())[:10])
        message = f"{counted(len(skipped), 'eligible node')} could not be probed: {reasons}."
        remedy = "Narrow spec.pods.nodeSelector, or use a class that binds on WaitForFirstConsumer."
        yield warning(AttachCode.NODES_SKIPPED, "spec.placement", message, remedy)
    kept = sorted({it.name for start in facts.starts for it in start.volumes if it.name})
    if facts.retains and kept:
        message = f"The class keeps {counted(len(kept), 'volume')} of this run: {', '.join(kept)}."
        remedy = "Delete those PersistentVolumes, and the disks behind them."
        yield info(
            AttachCode.VOLUMES_RETAINED, f"StorageClass/{facts.storage_class}", message, remedy
        )
    if facts.missed:
        message = (
            f"Seatrial did not time at least {counted(facts.missed, 'pod')} created outside a"
            " window: between two runs, or while this run waited for its last pods."
        )
        remedy = "Lengthen spec.observe.window, and shorten spec.interval."
        yield info(AttachCode.STARTS_MISSED, "spec.observe.window", message, remedy)


def _missed_start_findings(facts: Facts) -> Iterator[Finding]:
    if facts.relisted:
        message = (
            f"The watch of pods in {_describe_namespaces(facts.relisted)} disconnected and could"
            " not resume, so Seatrial may have missed some starts."
        )
        yield warning(AttachCode.STARTS_MISSED, "API server", message, "Run it again.")


def _thresholds(spec: AttachSpec, facts: Facts) -> Iterator[tuple[str, float, list[float], str]]:
    """Yield the name, limit, samples and remedy of each threshold that the spec sets."""
    limits, samples = spec.thresholds, facts.samples
    slow = [start for start in samples if pod_ready_ms(start) > limits.pod_ready_p95 * 1000]
    yield "podReadyP95", limits.pod_ready_p95, [*map(pod_ready_ms, samples)], remedy_for(slow)
    if limit := limits.attach_p95:
        yield "attachP95", limit, [*_attach_ms(samples, limit)], remedy_for(samples, "attach")
    if limit := limits.detach_p95:
        detaches = (detach_ms(stop) for stop in facts.stops if stop.is_sample)
        yield (
            "detachP95",
            limit,
            [ms for ms in detaches if ms is not None],
            PHASE_REMEDIES["detach"],
        )


def _check_thresholds(spec: AttachSpec, facts: Facts, judgement: Verdict) -> None:
    for name, limit, values, remedy in _thresholds(spec, facts):
        if name != "podReadyP95" and _needs_no_attach(facts.starts):
            message = f"{name} cannot be checked on volumes that are not attached."
            judgement.not_checked(name, message, "Remove the threshold.")
        elif facts.namespaces and not facts.admitted and not facts.relisted:
            remedy = "Restart a workload during the window, lengthen it, or widen spec.observe."
            judgement.not_checked(name, _empty_window_message(spec, facts.namespaces), remedy)
        elif spec.observe:
            _check_observed(name, limit, values, facts.discarded_ms, remedy, judgement)
        else:
            planned = max(facts.planned, 1)
            judgement.check_p95(name, values, planned=planned, limit=limit, remedy=remedy)


def _empty_window_message(spec: AttachSpec, namespaces: list[str]) -> str:
    pod = "pod that matches the selector" if spec.observe and spec.observe.selector else "pod"
    of_class = f" of the class {spec.storage_class_name}" if spec.storage_class_name else ""
    return (
        f"No {pod} was created with a claim{of_class} during the window, in"
        f" {_describe_namespaces(namespaces)}. Pods that were already running do not count."
    )


def _describe_namespaces(namespaces: list[str]) -> str:
    names = ", ".join(namespaces[:_MAX_NAMED])
    if others := namespaces[_MAX_NAMED:]:
        names += f" or {counted(len(others), 'other')}"
    return f"the namespace{'s' if len(namespaces) > 1 else ''} {names}"


def _attach_ms(samples: list[Start], limit: float) -> Iterator[float]:
    """Yield the attach phase of each sample.

    An attach that never ended counts as too slow only if it had already lasted longer than `limit`.
    """
    for start in samples:
        parts = phase_times(start)
        if "attach" in parts.phases_ms:
            yield parts.phases_ms["attach"]
        elif parts.stuck_in == "attach" and parts.stuck_ms > limit * 1000 and not start.node_lost:
            yield TIMED_OUT


def _check_observed(
    name: str,
    limit: float,
    values: list[float],
    discarded_ms: list[float],
    remedy: str,
    judgement: Verdict,
) -> None:
    """Check a threshold against observed starts, of which some could not be timed.

    A real start cannot be repeated. The threshold therefore passes only if it would also pass with
    every untimed start as slow as it can have been.
    """
    total = len(values) + len(discarded_ms)
    allowed = total - p95_rank(total)
    over = sum(each > limit * 1000 for each in values)
    doubtful = sum(each > limit * 1000 for each in discarded_ms)
    untimed = doubtful if values else len(discarded_ms)
    if over > allowed:
        judgement.check_p95(name, values, planned=total, limit=limit, remedy=remedy)
    elif over + untimed > allowed:
        message = (
            f"{untimed} of {counted(total, 'start')} could not be timed, and may have been too"
            " slow: a watch disconnected, the operator stalled, or the pod ended before it was"
            " Ready."
        )
        remedy = "Check the API server's health, or leave short Jobs out with the selector."
        judgement.not_checked(name, message, remedy)
    elif not values:
        message = f"The window had no start that {name} applies to."
        judgement.not_checked(name, message, "Widen spec.observe, or lengthen its window.")


def _summary(results: AttachResults) -> str:
    ready = results.pod_ready
    if ready is None:
        return "No start was timed."
    if results.volumes is None:
        basis = counted(ready.count, "observed start")
    else:
        basis = f"{counted(ready.count, 'start')} with {counted(results.volumes, 'volume')}"
    if ready.p50_ms is None or ready.p95_ms is None:
        return f"{ready.timed_out} of {basis} never became Ready."
    medians = {
        name: each["p50Ms"] for name, each in results.phases.to_json().items() if "p50Ms" in each
    }
    total = f"Ready in {format_ms(ready.p50_ms)} (p95 {format_ms(ready.p95_ms)}) over {basis}"
    # Name no phase if most of the time could not be assigned to one.
    if max(medians.values(), default=0) <= ready.p50_ms / 10:
        return f"{total}."
    longest = max(medians, key=medians.__getitem__)
    # The summary already uses "start" for a sample, so describe the phase of that name instead.
    phase = "the last, from image pull to Ready," if longest == "start" else longest
    return f"{total}; the longest phase is {phase} at {format_ms(medians[longest])}."


def _io_summary(results: AttachResults) -> str:
    if (io := results.io) is None:
        return ""
    return (
        f" A synced write takes {format_ms(io.p50_ms)} (p99 {format_ms(io.p99_ms)}) over"
        f" {counted(io.writes, 'write')}."
    )


def _unfinished_summary(facts: Facts) -> str:
    """What was left unfinished: observed volumes, or the start of one of the probe's pods."""
    if stuck := len(facts.stuck_attachments):
        return f" {counted(stuck, 'volume')} stuck in attach or detach."
    for start in facts.starts:
        if start.created and not (start.ready or start.timed_out or start.namespace):
            phase = phase_times(start).stuck_in
            return f" The pod of {describe_start(start)} was in the phase {phase}."
    return ""


def headline(results: AttachResults) -> dict[str, float]:
    """The few figures that are kept in the status's history and exported as gauges."""
    figures = {
        "podReadyP50Ms": results.pod_ready and results.pod_ready.p50_ms,
        "podReadyP95Ms": results.pod_ready and results.pod_ready.p95_ms,
        "attachP95Ms": results.phases.attach and results.phases.attach.p95_ms,
        "detachP95Ms": results.detach and results.detach.p95_ms,
        "recoveryP95Ms": results.recovery and results.recovery.p95_ms,
        "fsyncP50Ms": results.io and results.io.p50_ms,
        "fsyncP99Ms": results.io and results.io.p99_ms,
    }
    return {name: value for name, value in figures.items() if isinstance(value, float)}
