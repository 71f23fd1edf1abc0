"""Judges a scale test's backend rollouts, and recommends a preStop delay that loses nothing."""

import math
from collections import Counter
from collections.abc import Iterable

from seatrial.ingress.facts import Facts, Step
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_duration, format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults
from seatrial.model.stats import TIMED_OUT
from seatrial.model.verdict import Judgement, counted, error, warning

Verdict = Judgement[IngressResults]

_PRE_STOP_HEADROOM = 1.25
# Some proxies look for new endpoints once a second, and a single rollout can miss that wait.
_PRE_STOP_MARGIN_MS = 1000
_LAG_REMEDY = (
    "Check the controller's rate limit for changes and its CPU, or plan for fewer routes or less"
    " churn."
)
_NOT_MEASURED_REMEDY = (
    "Fix what the message names. Rollouts need room for two more pods, one Service and two routes,"
    " and the controller must reach those pods on ports 8080 and 8081. To do without them, set"
    " spec.rollouts.samples to 0."
)


def slowest_ms(times: Iterable[float | None]) -> float:
    return max(TIMED_OUT if each is None else each for each in times)


def new_endpoint_ms(step: Step) -> list[float]:
    return [slowest_ms(each.new_ms) for each in step.rollouts]


def old_endpoint_ms(step: Step) -> list[float]:
    return [slowest_ms(each.old_ms) for each in step.rollouts]


def failed_in_rollouts(steps: Iterable[Step]) -> Counter[str]:
    counts = (Counter(each.failed) for step in steps for each in step.rollouts)
    return sum(counts, Counter[str]())


def pre_stop_seconds(step: Step) -> int | None:
    """Return a delay that outlasts an old endpoint at this size, or None if none is known to.

    Controllers apply one change at a time, so an endpoint's removal can have to wait for a route
    change. A rollout of the test never does, and so the slowest change is added.
    """
    longest = max(old_endpoint_ms(step), default=TIMED_OUT)
    longest += max((slowest_ms(each.served_ms) for each in step.samples), default=0)
    if longest == TIMED_OUT:
        return None
    return math.ceil((longest * _PRE_STOP_HEADROOM + _PRE_STOP_MARGIN_MS) / 1000)


def check_endpoint_times(spec: IngressSpec, step: Step, where: str, verdict: Verdict) -> None:
    limits = spec.thresholds
    for name, limit, samples in (
        ("newEndpointP95", limits.new_endpoint_p95, new_endpoint_ms(step)),
        ("oldEndpointP95", limits.old_endpoint_p95, old_endpoint_ms(step)),
    ):
        if limit is not None and not step.sweep_size:
            planned = spec.rollouts.samples
            verdict.check_p95(
                f"{name} at {where}", samples, planned=planned, limit=limit, remedy=_LAG_REMEDY
            )


def check_lost_requests(spec: IngressSpec, steps: list[Step], verdict: Verdict) -> None:
    """Report the requests that failed in the rollouts of these steps."""
    failed, limit = failed_in_rollouts(steps), spec.thresholds.rollout_failed_requests
    if limit is not None and failed.total() <= limit and not _all_rolled(spec, steps):
        message, remedy = "Not every rollout was made.", "Fix what the other findings name."
        verdict.not_checked("rolloutFailedRequests", message, remedy)
    if not failed:
        return
    worst = max(steps, key=lambda step: max(old_endpoint_ms(step), default=-1))
    requests = sum(each.requests for step in steps for each in step.rollouts)
    causes = ", ".join(f"{count:,} {name}" for name, count in failed.most_common(5))
    delay, lag = spec.rollouts.pre_stop, max(old_endpoint_ms(worst))
    pre_stop = f"a preStop delay of {format_duration(delay)}" if delay else "no preStop delay"
    message = (
        f"{failed.total():,} of {counted(requests, 'request')} failed while a backend was rolled"
        f" out with {pre_stop} ({causes})."
    )
    if lag != TIMED_OUT:
        message += (
            f" At {counted(worst.routes, 'route')} the old pod got requests for {format_ms(lag)}"
            " after it began to terminate."
        )
    remedy = _loss_remedy(steps, delay_was_enough=lag < delay * 1000)
    if limit is not None and failed.total() > limit:
        subject, message = "thresholds.rolloutFailedRequests", f"{message} The limit is {limit:,}."
        verdict.findings.append(error(CommonCode.THRESHOLD_EXCEEDED, subject, message, remedy))
    else:
        code = IngressCode.ROLLOUT_LOST_REQUESTS
        verdict.findings.append(warning(code, "spec.rollouts", message, remedy))


def _all_rolled(spec: IngressSpec, steps: list[Step]) -> bool:
    own = [step for step in steps if not step.sweep_size]
    return all(len(step.rollouts) == spec.rollouts.samples for step in own)


def _loss_remedy(steps: list[Step], *, delay_was_enough: bool) -> str:
    delays = [pre_stop_seconds(step) for step in steps if step.rollouts]
    if delay_was_enough or None in delays:
        return "A longer preStop delay would not help. Read the controller's log for that time."
    seconds = max(filter(None, delays))
    return (
        f"Give your backends a preStop sleep of {seconds} s, and add that to their"
        f" terminationGracePeriodSeconds. To confirm it, set spec.rollouts.preStop to {seconds}s."
    )


def rollout_findings(spec: IngressSpec, facts: Facts, steps: list[Step], verdict: Verdict) -> None:
    """Report a rollout that the controller never finished, or why rollouts were left out."""
    for step in steps:
        for rollout in step.rollouts:
            times = zip(step.replicas, rollout.new_ms, rollout.old_ms, strict=True)
            if stale := [(name, new) for name, new, old in times if old is None]:
                (name, new), others = stale[0], len(stale) - 1
                what = "did not use the new pod" if new is None else "still used the old pod"
                message = (
                    f"At {counted(step.routes, 'route')}, {format_duration(spec.serve_timeout)}"
                    f" into a rollout, {name} {what}"
                    + (f", and {counted(others, 'more replica')} lagged too." if others else ".")
                )
                remedy = "Read that replica's log to see why it does not apply endpoints."
                code = IngressCode.ENDPOINTS_NOT_UPDATED
                verdict.findings.append(warning(code, str(facts.target), message, remedy))
                return
    stopped = next(filter(None, (step.rollouts_stopped for step in steps)), None)
    if cause := facts.rollout_problem or stopped:
        message, code = f"Rollouts were left out. {cause}", IngressCode.ROLLOUTS_NOT_MEASURED
        verdict.findings.append(warning(code, "spec.rollouts", message, _NOT_MEASURED_REMEDY))
