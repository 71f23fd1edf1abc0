"""Adding a prober's records to the facts, and turning its readings of metrics into figures.

A reading has these series, where its source has them:

- `memory` in bytes, less `released`; `cpu`, in seconds so far.
- `peak`, the most memory ever, less `cache`; `oom_kills` so far; `node`, the whole node's memory.
- `reloads` and `failed`, which count the good and the bad ones. With no `failed`, `reloads` is all.
- `last_ms`, the latest one's duration; or `seconds` so far, spent on `timed` reloads.
"""

import math
import time

from seatrial.ingress.facts import Controller, Facts, Step, Usage
from seatrial.ingress.measuring.workers import record_oom_kill
from seatrial.ingress.pod.config import METRICS
from seatrial.ingress.pod.records import (
    BackendStalled,
    CleanupPlan,
    ColdStart,
    Ended,
    HeldBack,
    Quiet,
    Reading,
    ReadyForColdStart,
    Record,
    RolloutRecord,
    RolloutsStopped,
    StepBegan,
    StepRecord,
    Unreadable,
    WriteFailed,
    memory_of,
    peak_of,
)
from seatrial.ingress.timeline import Reload


def add_record(facts: Facts, controller: Controller, record: Record) -> None:
    """Apply one record from the prober's log. `controller` has the replicas that it was given."""
    match record:
        case StepBegan(routes):
            facts.begin_step(routes, [replica.name for replica in controller.replicas])
        case WriteFailed():
            facts.record_failed_write(record)
        case HeldBack():
            facts.record_held_back(record)
        case Reading():
            _add_reading(facts, record)
        case Unreadable(replica, source, evidence):
            facts.read_errors[replica, source] = evidence
        case ColdStart():
            facts.cold_start = record
        case Ended():
            facts.record_end(record)
        case BackendStalled(ms):
            facts.backend_stalls_ms.append(ms)
        case _ if facts.current and not isinstance(record, ReadyForColdStart | CleanupPlan):
            _add_to_step(facts, facts.current, record)


def _add_to_step(facts: Facts, step: Step, record: StepRecord | Quiet | RolloutRecord) -> None:
    if isinstance(record, Quiet):
        step.timeline.add_quiet(record, time.monotonic())
    elif isinstance(record, RolloutRecord):
        step.add_rollout(record, facts.profile)
        if isinstance(record, RolloutsStopped):
            facts.waiting = None
    else:
        step.add(record)


def _add_reading(facts: Facts, reading: Reading) -> None:
    """Update the current step's memory, CPU and reloads from the change since the last reading."""
    key, step = (reading.replica, reading.source), facts.current
    before, loaded_then = facts.readings.get(key, (None, None))
    facts.readings[key] = reading, step if step and step.loaded else None
    facts.read_errors.pop(key, None)
    if before and reading.values.get("oom_kills", 0) > before.values.get("oom_kills", math.inf):
        record_oom_kill(facts, reading.replica)
    if before and _counts_reloads(facts, reading):
        _add_reloads(facts, before, reading, timed=step is not None and loaded_then is step)
    if step is None:
        return
    if (memory := memory_of(reading)) is not None:
        step.usage[key].peak_memory = max(step.usage[key].peak_memory or 0, memory)
    if before is None:
        return
    # The peak covers the container's whole life, so it describes this step only if it rose.
    if reading.values.get("peak", 0) > before.values.get("peak", math.inf):
        step.usage[key].high_water = max(step.usage[key].high_water or 0, peak_of(reading) or 0)
    # A counter that has fallen was reset, so the checks below skip that interval.
    grown = {name: value - before.values.get(name, 0) for name, value in reading.values.items()}
    if grown.get("cpu", -1) >= 0 and "cpu" in before.values and reading.at > before.at:
        _add_cpu(step.usage[key], grown["cpu"], reading.at - before.at)


def _counts_reloads(facts: Facts, reading: Reading) -> bool:
    """Whether the reading has all of the profile's reload counters.

    An admin can filter the controller's metrics, and a missing failure counter must not be read as
    zero failures.
    """
    metrics = facts.profile.metrics
    if not metrics or not facts.reload_source == METRICS == reading.source:
        return False
    return metrics.series.keys() & {"reloads", "failed"} <= reading.values.keys()


def _add_cpu(usage: Usage, cpu_seconds: float, seconds: float) -> None:
    usage.peak_cores = max(usage.peak_cores or 0, cpu_seconds / seconds)
    usage.cpu_seconds += cpu_seconds
    usage.seconds += seconds


def _add_reloads(facts: Facts, before: Reading, reading: Reading, *, timed: bool) -> None:
    grown = {name: value - before.values.get(name, 0) for name, value in reading.values.items()}
    if grown["reloads"] < 0:
        return
    reloads = facts.current_reloads[reading.replica]
    if grown["reloads"]:
        facts.failing_reloads.discard(reading.replica)
        if facts.current:
            reload = Reload(before.at, reading.at, is_timed=False)
            facts.current.timeline.add_reload(reading.replica, reload)
    elif grown.get("failed", 0) > 0:
        facts.failing_reloads.add(reading.replica)
    reloads.good += int(grown["reloads"])
    reloads.failed += max(int(grown.get("failed", 0)), 0)
    if timed and grown["reloads"] and "last_ms" in reading.values:
        reloads.ms.append(reading.values["last_ms"])
    # Record a duration only for a single reload. The mean of several would hide the slowest.
    elif timed and grown.get("timed") == 1 and "seconds" in grown:
        reloads.ms.append(grown["seconds"] * 1000)
