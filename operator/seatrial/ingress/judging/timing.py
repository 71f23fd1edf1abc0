"""Says where the time of a route change went, and when requests failed."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from seatrial.ingress.facts import Step
from seatrial.ingress.pod.records import Sample
from seatrial.ingress.timeline import Reload, beginning_between
from seatrial.model.duration import format_ms
from seatrial.model.ingress_results import TimeSpent
from seatrial.model.verdict import counted

_CLOCK_ERROR_SECONDS = 0.25
# New workers take over some time after the controller has logged the end of a reload.
_HANDOVER_SECONDS = 2
_SAME_MOMENT_SECONDS = 1
_NEARLY_ALL = 0.9

_PARTS = {
    "admission_ms": (
        "in admission (the API server and its webhooks)",
        "Give the admission webhook for routes more CPU, or less work. If there is none, check the"
        " API server. List the webhooks with: kubectl get"
        " validatingwebhookconfigurations,mutatingwebhookconfigurations",
    ),
    "before_reload_ms": (
        "before the reload began",
        "Check the controller's sync rate and its CPU. Before a reload it keeps to its rate limit,"
        " finishes any earlier reload, and computes its configuration.",
    ),
    "reload_ms": (
        "in the reload",
        "Give the controller more CPU, or split the routes among several classes.",
    ),
    "after_reload_ms": (
        "after the logged reload, until the new configuration served",
        "Give the controller more CPU, or split the routes among several classes. After a logged"
        " reload the proxy still reads its configuration, starts workers and gets the endpoints.",
    ),
    "controller_ms": (
        "in the controller",
        "Check the controller's CPU, and for how long it batches changes.",
    ),
}
_NEVER_SERVED_REMEDY = "Fix what the other findings name, and run it again."


def time_spent(step: Step, samples: Sequence[Sample]) -> TimeSpent | None:
    """Split the mean time of those changes that were served, each on its slowest replica."""
    served = [(each, *slowest) for each in samples if (slowest := _slowest(step, each))]
    if not served:
        return None
    reloads = {name: step.timeline.reloads(name) for name in step.replicas}
    splits = [_split(sample, total, reloads[name]) for sample, total, name in served]
    admission = fmean(sample.admission_ms for sample, _, _ in served)
    rest = max(fmean(total for _, total, _ in served) - admission, 0)
    spent = TimeSpent(admission_ms=round(admission, 1), controller_ms=round(rest, 1))
    known = [each for each in splits if each]
    if 2 * len(known) > len(served) and (whole := sum(map(sum, known))):
        spent.before_reload_ms, spent.reload_ms, spent.after_reload_ms = (
            round(rest * sum(part) / whole, 1) for part in zip(*known, strict=True)
        )
    return spent


def _slowest(step: Step, sample: Sample) -> tuple[float, str] | None:
    if None in sample.served_ms:
        return None
    return max((ms or 0, name) for ms, name in zip(sample.served_ms, step.replicas, strict=True))


def _split(sample: Sample, total_ms: float, reloads: list[Reload]) -> tuple[float, ...] | None:
    """Return the seconds before, in and after the reload that applied a change, if it is known."""
    accepted, served = sample.sent + sample.admission_ms / 1000, sample.sent + total_ms / 1000
    within = [
        each
        for each in beginning_between(reloads, accepted - _CLOCK_ERROR_SECONDS, served)
        if each.is_timed and each.ended <= served + _CLOCK_ERROR_SECONDS
    ]
    if not within:
        return None
    began, ended = (min(max(at, accepted), served) for at in (within[-1].began, within[-1].ended))
    return began - accepted, ended - began, served - ended


def explain_slowness(step: Step, slow: Sequence[Sample]) -> tuple[str, str]:
    """Return sentences on where the time of the `slow` changes went, and the remedy for that."""
    if not (spent := time_spent(step, slow)):
        return "", _NEVER_SERVED_REMEDY
    parts = {name: ms for name in _PARTS if (ms := getattr(spent, name)) is not None}
    if "reload_ms" in parts:
        del parts["controller_ms"]
    ranked = sorted(parts, key=parts.__getitem__, reverse=True)
    listed = ", ".join(f"{format_ms(parts[name])} {_PARTS[name][0]}" for name in ranked)
    total = spent.admission_ms + spent.controller_ms
    evidence = f"The slow ones took {format_ms(total)} on average: {listed}."
    served = [each for each in slow if None not in each.served_ms]
    last = {slowest[1] for each in served if (slowest := _slowest(step, each))}
    if len(last) == 1 and len(step.replicas) > 1:
        times = [sorted(ms or 0 for ms in each.served_ms) for each in served]
        if (lag := fmean(each[-1] - each[-2] for each in times)) > total / 2:
            name = last.pop()
            evidence += f" {name} was always last, {format_ms(lag)} behind all the others."
            return evidence, f"Check the CPU, node and log of {name}, since the others were faster."
    return evidence, _PARTS[ranked[0]][1]


def explain_failures(steps: Sequence[Step]) -> tuple[str, str]:
    """Return sentences on when the steady traffic failed, and the remedy for that."""
    counts: Counter[str] = Counter()
    for step in steps:
        failures = step.traffic.failed_at
        reloads = {name: step.timeline.reloads(name) for name in dict(failures)}
        for name, at in failures:
            reloading = any(
                each.began - _CLOCK_ERROR_SECONDS <= at <= each.ended + _HANDOVER_SECONDS
                for each in reloads[name]
            )
            counts.update(
                all=1,
                reloading=reloading,
                quiet=not reloading and step.timeline.is_quiet(at, at),
                shared=any(
                    other != name and abs(then - at) <= _SAME_MOMENT_SECONDS
                    for other, then in failures
                ),
            )
    total, remedy = counts["all"], "Read the controller's log, and check its memory and CPU."
    said = [
        f"{counts[key]:,} came {words}"
        for key, words in (
            ("reloading", "during or just after a reload of their replica"),
            ("quiet", "while the test changed nothing"),
            ("shared", "at the same moment as one on another replica"),
        )
        if counts[key]
    ]
    if not said:
        return "", remedy
    if counts["reloading"] >= _NEARLY_ALL * total:
        remedy = "Reloads are suspected. Read the controller's log around them, and check its CPU."
    elif counts["quiet"] and counts["shared"] >= _NEARLY_ALL * total:
        remedy = "Look for something that the replicas share, such as a node or the network."
    elif counts["quiet"]:
        remedy = "The test's changes do not explain it. Check that replica's log, CPU and node."
    return f"Of {counted(total, 'failure')} whose time is known, {', '.join(said)}.", remedy
