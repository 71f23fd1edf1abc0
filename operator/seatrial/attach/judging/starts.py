"""Findings about where starts spent their time, and where they stuck."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from seatrial.attach.facts import Start
from seatrial.attach.judging.catalog import CAUSES, PHASE_OWNERS, called
from seatrial.attach.judging.phases import pod_ready_ms, split
from seatrial.attach.judging.shares import Share, errors_of, shares
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.duration import format_ms
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, error, info, warning

_USUAL = 0.25
"""A delay that breaks no threshold is reported if this share of the starts had it."""
_MIN_BLAMED_MS = 500
_MIN_MEASURED_WALK_MS = 100
_OF_ONE_NODE = (AttachCode.SLOW_ATTACH, AttachCode.SLOW_MOUNT)


@dataclass(frozen=True)
class _Case:
    start: Start
    ms: float | None
    blamed: bool = False
    """It is why the start broke a threshold."""


def cause_findings(
    spec: AttachSpec, subject: str, starts: list[Start], slow_nodes: set[str]
) -> Iterator[Finding]:
    """For the starts of one storage class, timed or not."""
    cases: defaultdict[AttachCode, list[_Case]] = defaultdict(list)
    for start in starts:
        for code, case in _cases(spec, start).items():
            if not (code in _OF_ONE_NODE and start.node in slow_nodes and not start.timed_out):
                cases[code].append(case)
    timed = sum(start.counts for start in starts)
    for code, cause in CAUSES.items():
        if not (found := cases[code]):
            continue
        if any(each.ms == math.inf for each in found):
            # Among other people's pods, the thresholds alone decide.
            make = warning if spec.observe else error
        elif cause.is_fault or any(each.blamed for each in found):
            make = warning
        elif len(found) >= timed * _USUAL:
            make = info
        else:
            continue
        yield make(code, subject, _message(code, found, timed), cause.remedy)


def unexplained(starts: list[Start]) -> Iterator[Finding]:
    """Starts that timed out without sticking for a known cause, one finding for each phase."""
    by_phase: defaultdict[str, list[Start]] = defaultdict(list)
    for start in (each for each in starts if each.timed_out):
        parts = split(start)
        if parts.cut_off:
            by_phase[max(parts.phases_ms, key=parts.phases_ms.__getitem__)].append(start)
        for share in shares(start):
            if share.ms == math.inf and share.cause is None:
                by_phase[share.phase].append(start)
    for phase, (first, *others) in by_phase.items():
        reason = first.unschedulable if phase == "schedule" else first.complaint
        more = f", as did {counted(len(others), 'other')}" if others else ""
        did = "used up its time" if split(first).cut_off else "stuck"
        message = (
            f"The pod of {called(first)} {did} in {phase}{more}{f': {reason}' if reason else '.'}"
        )
        yield warning(CommonCode.POD_NOT_STARTED, f"Pod/{first.pod}", message, PHASE_OWNERS[phase])


def remedy_for(slow: list[Start], only_phase: str | None = None) -> str:
    """That of the one thing that cost these starts the most time."""
    spent: defaultdict[tuple[str, AttachCode | None], float] = defaultdict(float)
    for share in (each for start in slow for each in shares(start)):
        if only_phase in (None, share.phase):
            spent[share.phase, share.cause] += share.ms
    if not spent:
        return "See the other findings."
    phase, code = max(spent, key=spent.__getitem__)
    remedy = CAUSES[code].remedy if code else PHASE_OWNERS[phase]
    total = sum(spent.values())
    is_part = only_phase is None and 0 < total < math.inf
    part = f", {spent[phase, code] / total:.0%} of their time" if is_part else ""
    return f"The slow starts' longest wait was in {phase}{part}. {remedy}"


def _cases(spec: AttachSpec, start: Start) -> dict[AttachCode, _Case]:
    cases = {code: _Case(start, None) for code in errors_of(start)}
    parts = shares(start) if start.counts or start.timed_out else []
    culprits = _culprits(spec, start, parts)
    for share in parts:
        if share.cause is None or (not start.counts and share.ms < math.inf):
            continue
        blamed = any(share is each for each in culprits) and share.ms >= _MIN_BLAMED_MS
        if blamed or share.cause in cases or share.ms >= _floor_ms(share.cause, start):
            cases[share.cause] = _Case(start, share.ms, blamed)
    return cases


def _culprits(spec: AttachSpec, start: Start, parts: list[Share]) -> list[Share]:
    """The largest share of whatever took longer than its threshold."""
    limits, suspects = spec.thresholds, []
    if pod_ready_ms(start) > limits.pod_ready_p95 * 1000:
        suspects.append(parts)
    if split(start).phases_ms.get("attach", 0) > (limits.attach_p95 or math.inf) * 1000:
        suspects.append([each for each in parts if each.phase == "attach"])
    return [max(among, key=lambda each: each.ms) for among in suspects if among]


def _floor_ms(code: AttachCode, start: Start) -> float:
    # A walk over the probe's own files is measured, and was asked for.
    measured = code == AttachCode.OWNERSHIP_CHANGE and start.visit is not None
    return _MIN_MEASURED_WALK_MS if measured else CAUSES[code].floor_ms


def _message(code: AttachCode, cases: list[_Case], timed: int) -> str:
    cause, worst = CAUSES[code], max(cases, key=lambda each: each.ms or 0)
    samples = sum(each.start.counts for each in cases)
    who = [f"{samples} of {counted(timed, 'start')}"] if samples else []
    if untimed := [each.start for each in cases if not each.start.counts]:
        kinds = ", ".join(dict.fromkeys(map(_why_untimed, untimed)))
        who.append(f"{counted(len(untimed), 'untimed start')} ({kinds})")
    times = [each.ms for each in cases if each.ms is not None and each.ms < math.inf]
    usual = f", for a median of {format_ms(statistics.median(times))}" if len(times) > 1 else ""
    if worst.ms == math.inf:
        cost = f", which stuck in {split(worst.start).stuck_in}"
    else:
        cost = "" if worst.ms is None else f", with {format_ms(worst.ms)}"
    return (
        f"{' and '.join(who)} {cause.what}{usual}."
        f" {'The worst' if len(cases) > 1 else 'That'} was {called(worst.start)}{cost}."
        f" {cause.evidence(worst.start)}"
    ).strip()


def _why_untimed(start: Start) -> str:
    if start.namespace:
        return "discarded" if start.number else "from before the window"
    if not start.number:
        return "warm-up"
    return "retakes" if start.ready else "unfinished"
