"""The findings about a controller's reloads: those that failed, and those that nobody asked for."""

from collections import Counter
from collections.abc import Iterator

from seatrial.ingress.facts import Facts, Step
from seatrial.ingress.pod.records import StopReason
from seatrial.ingress.timeline import Reload, beginning_between
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_ms
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, error, info, warning

# A reload this close to one of the test's changes may belong to it.
_MARGIN_SECONDS = 0.3
_TOGETHER_SECONDS = 2
_FREQUENT_SECONDS = 60
_UNSERVED = (StopReason.CANARY_NOT_SERVED, StopReason.NEVER_SERVED)


def stuck_replicas(facts: Facts) -> list[str]:
    """Return the replicas that left the run's routes unserved, and whose latest reload failed."""
    if facts.disrupted or not facts.ended or facts.ended.stop not in _UNSERVED:
        return []
    return sorted(facts.failing_reloads.intersection(facts.ended.answers))


def failed_reloads(facts: Facts, steps: list[Step]) -> Finding | None:
    """Return a finding if a reload failed. It is an error if that kept routes from being served."""
    tallies = [
        each
        for by_replica in (facts.reloads_outside_steps, *(step.reloads for step in steps))
        for each in by_replica.items()
    ]
    stuck = stuck_replicas(facts)
    if not (name := next(iter([*stuck, *(name for name, each in tallies if each.failed)]), None)):
        return None
    failed, good = sum(e.failed for _, e in tallies), sum(e.good for _, e in tallies)
    message = f"{failed:,} of {counted(failed + good, 'reload')} failed." if failed else ""
    if stuck:
        worked = any(each.good for replica, each in tallies if replica == name)
        since = "" if worked else " No reload has worked since the run began."
        message = f"{name} cannot reload, so it serves no new route.{since} {message}".strip()
    if quote := facts.reload_errors.get(name):
        message += f' {"It" if stuck else name} says: "{quote}".'
    remedy = f"See more with: kubectl logs -n {facts.controller.namespace} {name}"
    if not stuck:
        return warning(IngressCode.RELOAD_FAILED, str(facts.target), message, remedy)
    remedy = f"Correct the route or setting that it rejects, which may be anyone's. {remedy}"
    return error(IngressCode.RELOAD_FAILED, str(facts.target), message, remedy)


def reload_findings(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    """Yield the findings about reloads that did not stop the run."""
    if not stuck_replicas(facts) and (finding := failed_reloads(facts, steps)):
        yield finding
    yield from _reloaded_but_not_served(facts, steps)
    if not facts.profile.in_place:
        yield from _other_reloads(facts, steps)


def _reloaded_but_not_served(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    if not steps or not (step := steps[-1]).unserved:
        return
    for name, count in step.unserved.by_replica.items():
        own = step.reloads.get(name)
        if own and own.good and not own.failed and name not in facts.failing_reloads:
            message = (
                f"{name} reported {counted(own.good, 'good reload')} in this step and no failure,"
                f" yet left {counted(count, 'route')} unserved."
            )
            remedy = "Do not rely on its log or metrics to tell whether routes are served."
            yield warning(IngressCode.RELOADED_BUT_NOT_SERVED, f"Pod/{name}", message, remedy)
            return


def _other_reloads(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    """Yield a finding for reloads that came while the test changed nothing."""
    counts: Counter[str] = Counter()
    for step in steps:
        counts.update({name: len(_unprompted(step, name)) for name in step.replicas})
    if not (count := max(counts.values(), default=0)):
        return
    name = max(counts, key=counts.__getitem__)
    seconds = sum(
        max(each.ended - each.began - 2 * _MARGIN_SECONDS, 0)
        for step in steps
        if name in step.replicas
        for each in step.timeline.quiet
    )
    message = (
        f"{name} reloaded {counted(count, 'time')} in the {format_ms(seconds * 1000)} during which"
        " the test changed nothing."
    )
    shared = sum(_count_shared(step, name) for step in steps)
    remedy = "Find what keeps changing a route, Secret, Service or ConfigMap of this controller."
    if 2 * shared > count:
        message += " Other replicas reloaded at the same moments."
    elif any(name in step.replicas and len(step.replicas) > 1 for step in steps):
        message += " The other replicas did not reload with it."
        remedy = f"Read the log of {name}, since the cause seems to lie in that replica."
    message += " Such reloads delay changes, and leave old workers behind."
    is_frequent = count > 1 and seconds / count < _FREQUENT_SECONDS
    yield (warning if is_frequent else info)(
        IngressCode.OTHER_RELOADS, str(facts.target), message, remedy
    )


def _unprompted(step: Step, replica: str) -> list[Reload]:
    return [
        each
        for each in step.timeline.reloads(replica)
        if step.timeline.is_quiet(
            each.began - _MARGIN_SECONDS,
            (each.began if each.is_timed else each.ended) + _MARGIN_SECONDS,
        )
    ]


def _count_shared(step: Step, replica: str) -> int:
    """Count the replica's unprompted reloads with which another replica reloaded too."""
    others = [step.timeline.reloads(name) for name in step.replicas if name != replica]
    return sum(
        any(
            beginning_between(other, own.began - _TOGETHER_SECONDS, own.began + _TOGETHER_SECONDS)
            for other in others
        )
        for own in _unprompted(step, replica)
    )
