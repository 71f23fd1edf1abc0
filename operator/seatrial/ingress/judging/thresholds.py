"""Compares a scale test's measurements with spec.thresholds, and adds findings to the verdict."""

from collections import Counter

from seatrial.ingress.facts import Facts, Reloads, Step
from seatrial.ingress.judging.certificates import check_rotations
from seatrial.ingress.judging.coverage import (
    USAGE_REMEDY,
    describe_step,
    held_seconds,
    overload,
    websocket_remedy,
    why_no_reloads,
    why_no_usage,
)
from seatrial.ingress.judging.remedies import webhook_remedy
from seatrial.ingress.judging.results import errors_of, of_kind, propagation_ms, reload_ms, usage_of
from seatrial.ingress.judging.rollouts import check_endpoint_times, check_lost_requests
from seatrial.ingress.judging.timing import explain_failures, explain_slowness
from seatrial.ingress.pod.records import TrafficCounts
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_duration, format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults
from seatrial.model.quantity import format_mebibytes, parse_quantity
from seatrial.model.stats import TIMED_OUT
from seatrial.model.verdict import Judgement, counted, error, warning

Verdict = Judgement[IngressResults]


def check_run(spec: IngressSpec, facts: Facts, steps: list[Step], verdict: Verdict) -> None:
    """Check the thresholds that apply to the run as a whole."""
    limits, again = spec.thresholds, "Fix what the other findings name, and run it again."
    check_counts(spec, steps, verdict)
    failed = [each for each in facts.failed_writes if not each.delayed]
    if len(failed) > limits.failed_writes:
        message = (
            f"{counted(len(failed), 'write')} of routes failed in a webhook, so other people's may"
            f" have too. The limit is {limits.failed_writes:,}. The last: {failed[-1].evidence}"
        )
        _exceeded(verdict, "failedWrites", message, webhook_remedy(failed[-1].evidence))
    if not facts.complete or not all(step.traffic.requests for step in steps):
        verdict.not_checked("failedRequests", "The run did not get through all its steps.", again)
    elif limits.dropped_connections is not None:
        _check_watched_long_enough(spec, facts, steps, verdict)


def check_counts(spec: IngressSpec, steps: list[Step], verdict: Verdict) -> None:
    """Check failed requests and dropped connections, summed over the given steps."""
    traffic, updates = _traffic(steps), [s for step in steps for s in of_kind(step, "Update")]
    steady, updating = Counter(traffic.by_cause), errors_of(updates)
    if steady.total() + updating.total() > (limit := spec.thresholds.failed_requests):
        parts = []
        remedy = "Read the controller's log for that time. A change should drop no request."
        if steady:
            worst, share = Counter(traffic.by_replica).most_common(1)[0]
            parts.append(
                f"{steady.total():,} of {counted(traffic.requests, 'request')} to a route that"
                f" never changed failed ({_listed(steady)}), {share:,} of them on {worst}."
            )
            when, remedy = explain_failures(steps)
            parts += filter(None, [when])
        if updating:
            longest = max(sample.error_ms for sample in updates)
            parts.append(
                f"Routes failed {counted(updating.total(), 'request')} while they were being"
                f" updated ({_listed(updating)}), for up to {format_ms(longest)}."
            )
        _exceeded(verdict, "failedRequests", f"{' '.join(parts)} The limit is {limit:,}.", remedy)
    _check_dropped(spec.thresholds.dropped_connections, traffic, verdict)
    check_lost_requests(spec, steps, verdict)


def check_step(spec: IngressSpec, facts: Facts, step: Step, verdict: Verdict) -> None:
    """Check the thresholds that apply to each step: propagation, reloads and memory."""
    limits = spec.thresholds
    if finding := overload(step):
        verdict.unmeasured.append(finding)
    if limits.propagation_p95 is not None:
        for change in spec.changes:
            which = f" of {change}" if len(spec.changes) > 1 else ""
            samples = of_kind(step, change)
            times = propagation_ms(samples)
            limit_ms = limits.propagation_p95 * 1000
            slow = [each for each, ms in zip(samples, times, strict=True) if ms > limit_ms]
            cause, remedy = explain_slowness(step, slow)
            verdict.check_p95(
                f"propagationP95{which} at {describe_step(step)}",
                times,
                planned=spec.samples,
                limit=limits.propagation_p95,
                remedy=remedy,
                cause=cause,
            )
    check_endpoint_times(spec, step, describe_step(step), verdict)
    check_rotations(spec, step, verdict)
    if limits.reload_p95 is not None:
        _check_reloads(spec, facts, step, limits.reload_p95, verdict)
    if limits.memory is not None:
        _check_memory(facts, step, float(parse_quantity(limits.memory)), verdict)


def _check_dropped(limit: int | None, traffic: TrafficCounts, verdict: Verdict) -> None:
    if not (dropped := Counter(traffic.dropped)):
        return
    message = (
        f"The controller cut {counted(dropped.total(), 'held connection')} ({_listed(dropped)})"
    )
    if after := traffic.dropped_after_ms:
        ends = dict.fromkeys(map(format_ms, (min(after), max(after))))
        message += f", {' to '.join(ends)} after a change"
    remedy = "Have clients reconnect, or let the controller's old workers drain for longer."
    if limit is not None and dropped.total() > limit:
        _exceeded(verdict, "droppedConnections", f"{message}. The limit is {limit:,}.", remedy)
    else:
        verdict.findings.append(
            warning(IngressCode.CONNECTIONS_DROPPED, "spec.traffic", f"{message}.", remedy)
        )


def _check_watched_long_enough(
    spec: IngressSpec, facts: Facts, steps: list[Step], verdict: Verdict
) -> None:
    """Mark droppedConnections as unchecked if the run ended before the controller would drop any.

    A WebSocket that was dropped proves that the run lasted long enough.
    """
    watched, drain, title = held_seconds(steps), facts.profile.drain_seconds, facts.profile.title
    # Connections are timed from the write, but the drain begins only when the change is applied.
    applied = [each for step in steps for each in propagation_ms(step.samples) if each != TIMED_OUT]
    seen = f"Connections were watched for {format_duration(round(watched))} after a change"
    if watched and "WebSocket" in _traffic(steps).dropped:
        return
    if facts.serial_reloads or any(each.released for each in facts.held_back.values()):
        message = "The test closed its held connections early, so that old workers could exit."
        remedy = "Fix what the other findings name, and run it again."
    elif not watched:
        message, remedy = "No WebSocket lasted through a change.", websocket_remedy(spec)
    elif drain is None:
        message = f"{seen}, but Seatrial does not know when {title} cuts them."
        remedy = (
            "Set spec.controller.profile if Seatrial knows this controller by another name. Or else"
            " set spec.controller.drainTime, and a longer spec.traffic.watchFor."
        )
    elif drain and watched <= drain + max(applied, default=0) / 1000:
        default = " by default" if spec.controller.drain_time is None else ""
        message = f"{seen}, and {title} cuts them {format_duration(drain)} after a reload{default}."
        remedy = f"Set spec.traffic.watchFor to {format_duration(drain + 15)}."
    else:
        return
    verdict.not_checked("droppedConnections", message, remedy)


def _check_reloads(
    spec: IngressSpec, facts: Facts, step: Step, limit: float, verdict: Verdict
) -> None:
    name, durations = f"reloadP95 at {describe_step(step)}", reload_ms(step)
    reason = why_no_reloads(facts, step)
    if facts.profile.in_place:
        reason = f"{facts.profile.title} does not reload."
    elif not reason and not all(step.reloads.get(each, Reloads()).ms for each in step.replicas):
        reason = "Not every replica reported how long a reload took."
    if reason or not durations:
        verdict.not_checked(name, reason or "No reload was timed.", "Use propagationP95 instead.")
        return
    still_to_come = (spec.samples * len(spec.changes) - len(step.samples)) * len(step.replicas)
    verdict.check_p95(
        name,
        durations,
        planned=len(durations) + still_to_come,
        limit=limit,
        remedy="Give the controller more CPU, or split the routes among several classes. More"
        " replicas do not help: each holds every route.",
    )


def _check_memory(facts: Facts, step: Step, limit: float, verdict: Verdict) -> None:
    name, (_, usage) = f"memory at {describe_step(step)}", usage_of(step)
    peak, replica = max(((e.peak_memory or 0, n) for n, e in usage.items()), default=(0, ""))
    if peak > limit:
        message = (
            f"{replica} used {format_mebibytes(peak)}; the limit is {format_mebibytes(limit)}."
        )
        _exceeded(verdict, name, message, "Plan for more memory, or for fewer routes.")
    elif facts.controller.address:
        message = "No replica is observed when requests go to spec.controller.address."
        verdict.not_checked(name, message, "Use spec.controller.selector instead.")
    elif reason := why_no_usage(facts, step):
        verdict.not_checked(name, reason, USAGE_REMEDY)


def _traffic(steps: list[Step]) -> TrafficCounts:
    total = TrafficCounts()
    for step in steps:
        total.add(step.traffic)
    return total


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common(5))


def _exceeded(verdict: Verdict, name: str, message: str, remedy: str) -> None:
    verdict.findings.append(
        error(CommonCode.THRESHOLD_EXCEEDED, f"thresholds.{name}", message, remedy)
    )
