"""Builds the findings that say why pods started slowly, or never started.

`attribution` gives the cause of each delay in one start. This module collects the starts that each
cause affected, and decides whether to report it and with which severity.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from seatrial.attach.facts import Start
from seatrial.attach.judging.attribution import Delay, delays_of, error_codes
from seatrial.attach.judging.catalog import CAUSES, PHASE_REMEDIES, describe_start
from seatrial.attach.judging.phases import phase_times, pod_ready_ms
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_ms
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, error, info, warning

_MIN_FRACTION_REPORTED = 0.25
"""A delay that exceeds no threshold is reported only if this fraction of the starts had it."""
_MIN_BLAMED_MS = 500
_MIN_MEASURED_CHOWN_MS = 100
_NODE_SPECIFIC_CAUSES = (AttachCode.SLOW_ATTACH, AttachCode.SLOW_MOUNT)


@dataclass(frozen=True)
class _Occurrence:
    """One start that a cause affected."""

    start: Start
    ms: float | None
    """The delay. None if an error proves the cause, but its delay was not measured."""
    blamed: bool = False
    """True if this cause is the main reason why the start exceeded a threshold."""


def cause_findings(
    spec: AttachSpec, subject: str, starts: list[Start], slow_nodes: set[str]
) -> Iterator[Finding]:
    """Yield one finding per cause, for the timed and untimed starts of one StorageClass."""
    occurrences: defaultdict[AttachCode, list[_Occurrence]] = defaultdict(list)
    for start in starts:
        for code, occurrence in _occurrences(spec, start).items():
            if not (
                code in _NODE_SPECIFIC_CAUSES and start.node in slow_nodes and not start.timed_out
            ):
                occurrences[code].append(occurrence)
    timed = sum(start.is_sample for start in starts)
    for code, cause in CAUSES.items():
        if not (found := occurrences[code]):
            continue
        if any(each.ms == math.inf for each in found):
            # When real workloads are observed, only a threshold may fail the probe.
            make = warning if spec.observe or cause.precedes_samples else error
        elif cause.is_fault or any(each.blamed for each in found):
            make = warning
        elif len(found) >= timed * _MIN_FRACTION_REPORTED or found[0].start.is_warm_up:
            make = info
        else:
            continue
        yield make(code, subject, _message(code, found, timed), cause.remedy)


def unexplained(starts: list[Start]) -> Iterator[Finding]:
    """Report the starts that timed out for no known cause, with one finding per phase."""
    by_phase: defaultdict[str, list[Start]] = defaultdict(list)
    for start in (each for each in starts if each.timed_out):
        parts = phase_times(start)
        if parts.ran_out_of_time:
            by_phase[max(parts.phases_ms, key=parts.phases_ms.__getitem__)].append(start)
        for delay in delays_of(start):
            if delay.ms == math.inf and delay.cause is None:
                by_phase[delay.phase].append(start)
    for phase, (first, *others) in by_phase.items():
        reason = first.unschedulable if phase == "schedule" else first.waiting_reason
        more = f", like {counted(len(others), 'other')}" if others else ""
        ending = f": {reason}" if reason else "."
        did = "spent most of its time" if phase_times(first).ran_out_of_time else "was stuck"
        pod = "The pod" if first.namespace else "The pod of"
        message = f"{pod} {describe_start(first)} {did} in {phase}{more}{ending}"
        yield warning(
            CommonCode.POD_NOT_STARTED, f"Pod/{first.pod}", message, PHASE_REMEDIES[phase]
        )


def remedy_for(slow: list[Start], only_phase: str | None = None) -> str:
    """The remedy for whichever cause cost these starts the most time."""
    spent: defaultdict[tuple[str, AttachCode | None], float] = defaultdict(float)
    for delay in (each for start in slow for each in delays_of(start)):
        if only_phase in (None, delay.phase):
            spent[delay.phase, delay.cause] += delay.ms
    if not spent:
        return "See the other findings."
    phase, code = max(spent, key=spent.__getitem__)
    remedy = CAUSES[code].remedy if code else PHASE_REMEDIES[phase]
    total = sum(spent.values())
    is_part = only_phase is None and 0 < total < math.inf
    part = f", {spent[phase, code] / total:.0%} of their time" if is_part else ""
    return f"The slow starts' longest wait was in {phase}{part}. {remedy}"


def _occurrences(spec: AttachSpec, start: Start) -> dict[AttachCode, _Occurrence]:
    """The causes that are worth reporting for one start, by finding code."""
    occurrences = {code: _Occurrence(start, None) for code in error_codes(start)}
    if start.is_sample or start.timed_out:
        parts = delays_of(start)
        breakers = _threshold_breakers(spec, start, parts)
    else:
        parts, breakers = delays_of(start) if start.is_warm_up and start.ready else [], []
        parts = [each for each in parts if each.cause and CAUSES[each.cause].precedes_samples]
    for cause in dict.fromkeys(each.cause for each in parts if each.cause):
        # One cause can delay several phases.
        own = [each for each in parts if each.cause is cause]
        ms = sum(each.ms for each in own)
        blamed = any(each in breakers for each in own) and ms >= _MIN_BLAMED_MS
        if blamed or cause in occurrences or ms >= _floor_ms(cause, start):
            occurrences[cause] = _Occurrence(start, ms, blamed)
    return occurrences


def _threshold_breakers(spec: AttachSpec, start: Start, parts: list[Delay]) -> list[Delay]:
    """For each threshold that the start exceeded, the longest delay that counts towards it."""
    limits, candidates = spec.thresholds, []
    if pod_ready_ms(start) > limits.pod_ready_p95 * 1000:
        candidates.append(parts)
    if phase_times(start).phases_ms.get("attach", 0) > (limits.attach_p95 or math.inf) * 1000:
        candidates.append([each for each in parts if each.phase == "attach"])
    return [max(among, key=lambda each: each.ms) for among in candidates if among]


def _floor_ms(code: AttachCode, start: Start) -> float:
    # With spec.files, the user asked for the change of ownership to be measured, so even a short
    # one is reported.
    measured = code == AttachCode.OWNERSHIP_CHANGE and start.report is not None
    return _MIN_MEASURED_CHOWN_MS if measured else CAUSES[code].floor_ms


def _message(code: AttachCode, occurrences: list[_Occurrence], timed: int) -> str:
    cause, worst = CAUSES[code], max(occurrences, key=lambda each: each.ms or 0)
    samples = sum(each.start.is_sample for each in occurrences)
    who = [f"{samples} of {counted(timed, 'start')}"] if samples else []
    if untimed := [each.start for each in occurrences if not each.start.is_sample]:
        kinds = ", ".join(dict.fromkeys(map(_why_untimed, untimed)))
        who.append(f"{counted(len(untimed), 'untimed start')} ({kinds})")
    times = [each.ms for each in occurrences if each.ms is not None and each.ms < math.inf]
    usual = f", for a median of {format_ms(statistics.median(times))}" if len(times) > 1 else ""
    if worst.ms == math.inf:
        cost = f", which was stuck in {phase_times(worst.start).stuck_in}"
    else:
        cost = "" if worst.ms is None else f", with {format_ms(worst.ms)}"
    which = "The worst" if len(occurrences) > 1 else "That"
    return (
        f"{' and '.join(who)} {cause.what}{usual}."
        f" {which} was {describe_start(worst.start)}{cost}."
        f" {cause.evidence(worst.start)}"
    ).strip()


def _why_untimed(start: Start) -> str:
    if start.namespace:
        if start.number and not start.ready:
            return "unfinished"
        return "discarded" if start.number else "from before the window"
    if not start.number:
        return "warm-up"
    return "retakes" if start.ready else "unfinished"
