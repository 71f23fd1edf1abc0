"""From the facts of a probe to its verdict."""

from collections.abc import Iterator

from seatrial.attach.facts import Facts, Start
from seatrial.attach.judging.catalog import PHASE_OWNERS, called
from seatrial.attach.judging.data import data_findings
from seatrial.attach.judging.patterns import backoff_findings, slow_nodes
from seatrial.attach.judging.phases import detach_ms, pod_ready_ms, split
from seatrial.attach.judging.results import grouped, results_of
from seatrial.attach.judging.starts import cause_findings, remedy_for, unexplained
from seatrial.attach.judging.stops import stop_findings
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
    judgement = Judgement(results, _summary(results) + _unfinished(facts), headline(results))
    data_findings(spec, facts, judgement)
    by_class = grouped(facts.starts, lambda it: facts.storage_class or it.storage_class)
    for name, starts in by_class.items():
        judgement.findings += _class_findings(spec, name, starts)
    # A stranger's pod may be stuck for its own reasons. One of ours leaves the run unfinished.
    (judgement.findings if spec.observe else judgement.unmeasured).extend(unexplained(facts.starts))
    judgement.findings += [*stop_findings(spec, facts), *_notes(facts)]
    judgement.unmeasured += _blind_spots(facts)
    _check_thresholds(spec, facts, judgement)
    judgement.summary = _failures(spec, judgement.findings) + judgement.summary
    return judgement


def _class_findings(spec: AttachSpec, name: str, starts: list[Start]) -> Iterator[Finding]:
    subject = f"StorageClass/{name}"
    slow = slow_nodes([start for start in starts if start.counts])
    # A node that is only suspected does not clear the driver.
    proven = {node for node, found in slow.items() if found.severity is Severity.WARNING}
    yield from cause_findings(spec, subject, starts, proven)
    yield from backoff_findings(subject, starts)
    yield from slow.values()
    if _needs_no_attach(starts):
        message = f"Volumes of the class {name} are not attached, so those phases do not apply."
        yield info(AttachCode.NO_ATTACH_REQUIRED, subject, message, "Nothing to do.")


def _needs_no_attach(starts: list[Start]) -> bool:
    seen = (start for start in starts if start.ready and start.exact)
    volumes = [volume for start in seen for volume in start.volumes if not volume.unused]
    return bool(volumes) and not any(each.attaches or each.reused for each in volumes)


def _notes(facts: Facts) -> Iterator[Finding]:
    if skipped := facts.skipped_nodes:
        reasons = "; ".join(f"{node} is {reason}" for node, reason in list(skipped.items())[:10])
        message = f"{counted(len(skipped), 'eligible node')} could not be visited: {reasons}."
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
            f"No window was open for at least {counted(facts.missed, 'pod')}, created since the"
            " last run or while this one waited for its last pods."
        )
        remedy = "Lengthen spec.observe.window, and shorten spec.interval."
        yield info(AttachCode.STARTS_MISSED, "spec.observe.window", message, remedy)


def _blind_spots(facts: Facts) -> Iterator[Finding]:
    if facts.relisted:
        message = (
            f"The watch of pods in {_some_of(facts.relisted)} could not resume where it broke, so"
            " starts may have come and gone unseen."
        )
        yield warning(AttachCode.STARTS_MISSED, "API server", message, "Run it again.")


def _thresholds(spec: AttachSpec, facts: Facts) -> Iterator[tuple[str, float, list[float], str]]:
    """Those that are set: each one's name, limit, samples and remedy."""
    limits, samples = spec.thresholds, facts.samples
    slow = [start for start in samples if pod_ready_ms(start) > limits.pod_ready_p95 * 1000]
    yield "podReadyP95", limits.pod_ready_p95, [*map(pod_ready_ms, samples)], remedy_for(slow)
    if limit := limits.attach_p95:
        yield "attachP95", limit, [*_attach_ms(samples, limit)], remedy_for(samples, "attach")
    if limit := limits.detach_p95:
        detaches = (detach_ms(stop) for stop in facts.stops if stop.counts)
        yield "detachP95", limit, [ms for ms in detaches if ms is not None], PHASE_OWNERS["detach"]


def _check_thresholds(spec: AttachSpec, facts: Facts, judgement: Verdict) -> None:
    for name, limit, values, remedy in _thresholds(spec, facts):
        if name != "podReadyP95" and _needs_no_attach(facts.starts):
            message = f"{name} cannot be checked on volumes that are not attached."
            judgement.not_checked(name, message, "Remove the threshold.")
        elif facts.namespaces and not facts.admitted and not facts.relisted:
            remedy = "Restart a workload during the window, lengthen it, or widen spec.observe."
            judgement.not_checked(name, _empty_window(spec, facts.namespaces), remedy)
        elif spec.observe:
            _check_observed(name, limit, values, facts.discarded_ms, remedy, judgement)
        else:
            planned = max(facts.planned, 1)
            judgement.check_p95(name, values, planned=planned, limit=limit, remedy=remedy)


def _empty_window(spec: AttachSpec, namespaces: list[str]) -> str:
    pod = "pod that matches the selector" if spec.observe and spec.observe.selector else "pod"
    of_class = f" of the class {spec.storage_class_name}" if spec.storage_class_name else ""
    return (
        f"No {pod} was created with a claim{of_class} during the window, in"
        f" {_some_of(namespaces)}. Pods that were already running do not count."
    )


def _some_of(namespaces: list[str]) -> str:
    names = ", ".join(namespaces[:_MAX_NAMED])
    if others := namespaces[_MAX_NAMED:]:
        names += f" or {counted(len(others), 'other')}"
    return f"the namespace{'s' if len(namespaces) > 1 else ''} {names}"


def _attach_ms(samples: list[Start], limit: float) -> Iterator[float]:
    """An attach that never ended is known to be too slow only once it has outlasted the limit."""
    for start in samples:
        parts = split(start)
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
    """A real start cannot be taken again, so the verdict must hold whatever a spoilt one took."""
    total = len(values) + len(discarded_ms)
    allowed = total - p95_rank(total)
    over = sum(each > limit * 1000 for each in values)
    doubtful = sum(each > limit * 1000 for each in discarded_ms)
    untimed = doubtful if values else len(discarded_ms)
    if over > allowed:
        judgement.check_p95(name, values, planned=total, limit=limit, remedy=remedy)
    elif over + untimed > allowed:
        message = (
            f"{untimed} of {counted(total, 'start')} could not be timed, and may have been"
            " too slow: a watch broke, the operator stalled, or the pod ended before it was Ready."
        )
        remedy = "Check the API server's health, or leave short Jobs out with the selector."
        judgement.not_checked(name, message, remedy)
    elif not values:
        message = f"The window had no start that {name} applies to."
        judgement.not_checked(name, message, "Widen spec.observe, or lengthen its window.")


def _failures(spec: AttachSpec, findings: list[Finding]) -> str:
    """It leads the summary, which is all that `kubectl get` shows."""
    limits = spec.thresholds.to_json()

    def named(finding: Finding) -> str:
        name = finding.subject.removeprefix("thresholds.")
        return f"{name} (over {limits[name]})" if name in limits else finding.code

    failed = dict.fromkeys(named(each) for each in findings if each.severity is Severity.ERROR)
    return f"Failed on {', '.join(failed)}. " if failed else ""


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
    if max(medians.values(), default=0) <= ready.p50_ms / 10:  # the time is unattributed
        return f"{total}."
    longest = max(medians, key=medians.__getitem__)
    # In this sentence a start is a sample, so the phase of that name is described.
    phase = "the last, from image pull to Ready," if longest == "start" else longest
    return f"{total}; the longest phase is {phase} at {format_ms(medians[longest])}."


def _unfinished(facts: Facts) -> str:
    """Where a run that was cut short stood."""
    for start in facts.starts:
        if start.created and not (start.ready or start.timed_out or start.namespace):
            return f" The pod of {called(start)} was in the phase {split(start).stuck_in}."
    return ""


def headline(results: AttachResults) -> dict[str, float]:
    figures = {
        "podReadyP50Ms": results.pod_ready and results.pod_ready.p50_ms,
        "podReadyP95Ms": results.pod_ready and results.pod_ready.p95_ms,
        "attachP95Ms": results.phases.attach and results.phases.attach.p95_ms,
        "detachP95Ms": results.detach and results.detach.p95_ms,
        "recoveryP95Ms": results.recovery and results.recovery.p95_ms,
    }
    return {name: value for name, value in figures.items() if isinstance(value, float)}
