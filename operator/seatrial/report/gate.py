"""Builds the tables, notes, figures and plots that a report shows for a GatedDatabaseCluster."""

from collections.abc import Iterator

from seatrial.model.figures.figure import Figure, format_value
from seatrial.model.gate import (
    CapacityStatus,
    GatePhase,
    GateStatus,
    Health,
    Span,
    StepRecord,
    StepState,
)
from seatrial.model.gate_spec import StepStage
from seatrial.model.verdict import counted
from seatrial.report.view import (
    Block,
    Note,
    Table,
    Timeline,
    TimelineBar,
    View,
    moment,
    verdict_word,
)

_STAGE_OF = {
    StepStage.PROVISION: GatePhase.PROVISIONING,
    StepStage.BOOTSTRAP: GatePhase.BOOTSTRAPPING,
    StepStage.BEFORE_DELETE: GatePhase.DELETING,
    StepStage.TEARDOWN: GatePhase.DELETING,
}
_LONGEST_PAUSE_SECONDS = 60


def view(status: GateStatus) -> View:
    spans, database = _in_order(status), status.database
    settings = {
        "Database": database and f"{database.kind} ({database.api_version})",
        # A report holds no manifest, so this is all that shows that one was edited.
        "Generation of the spec": status.observed_generation if database else None,
        "Its pods": database and [f"{pool}: {size}" for pool, size in database.pods.items()],
    }
    plots = [_timeline(spans)] if spans else []
    return View(list(_figures(spans)), plots, list(_blocks(status, spans)), settings)


def _in_order(status: GateStatus) -> list[Span]:
    """Each stage is followed by its steps, and has failed if one of them has."""
    spans: list[Span] = []
    for stage in status.stages:
        steps = [each for each in status.steps if _STAGE_OF[each.stage] == stage.name]
        failures = (each.failure for each in (stage, *steps) if each.failure)
        failure = None if stage.finished_at else next(failures, None)
        if stage.name != GatePhase.EXPIRED:  # expiry is a point in time, and has no duration
            spans += [stage.model_copy(update={"failure": failure}), *steps]
    return spans + [each for each in status.steps if not status.stage(_STAGE_OF[each.stage])]


def _figures(spans: list[Span]) -> Iterator[Figure]:
    for span in spans:
        if (seconds := _seconds(span)) is None:
            continue
        if isinstance(span, StepRecord):
            yield Figure(f"{span.stage}[{span.name}]", f"Step {_label(span)}", seconds, "seconds")
        else:
            yield Figure(f"stages[{span.name}]", span.name, seconds, "seconds", headline=True)


def _blocks(status: GateStatus, spans: list[Span]) -> Iterator[Block]:
    rows = [
        [
            "  " * isinstance(each, StepRecord) + _label(each),
            verdict_word(_state(each)),
            _took(each),
        ]
        for each in spans
    ]
    if rows:
        yield Table(["Stage", "State", "Took"], rows, left=2)
    if status.capacity:
        yield from _capacity_blocks(status.capacity)
    database, is_ending = status.database, status.stage(GatePhase.DELETING)
    if database and status.has_database and database.health is not Health.READY and not is_ending:
        evidence = f": {database.message.rstrip('.')}" if database.message else ""
        health = "Stopped" if database.stopped else database.health
        yield Note(f"The health of {database.kind}/{database.name} is {health}{evidence}.")


def _capacity_blocks(capacity: CapacityStatus) -> Iterator[Block]:
    rows: list[list[str | None]] = []
    for pool in capacity.pools:
        why = " ".join(filter(None, [pool.reason, pool.autoscaler])) or None
        rows.append([f"Pool {pool.name}", f"{pool.placed} of {counted(pool.wanted, 'pod')}", why])
    for index, nodes in enumerate(capacity.nodes):
        found = f"{nodes.ready} of {counted(nodes.wanted, 'node')}"
        rows.append([f"capacity.nodes[{index}]", found, nodes.reason])
    if any(why for *_, why in rows):
        yield Table(["Capacity", "Found", "Why not all"], rows, left=3)
    elif rows:
        yield Table(["Capacity", "Found"], [row[:2] for row in rows])
    if capacity.obstacle:
        yield Note(capacity.obstacle)


def _timeline(spans: list[Span]) -> Timeline:
    """Long pauses are cut out: a gate may be idle for months, which would shrink all its bars."""
    ran = [each for each in spans if _state(each) != StepState.SKIPPED] or spans
    first = min(ran, key=lambda each: each.started_at.timestamp()).started_at
    latest_end, paused, offsets = first.timestamp(), 0.0, {}
    for start, seconds in sorted((it.started_at.timestamp(), _seconds(it) or 0) for it in ran):
        if start - latest_end > _LONGEST_PAUSE_SECONDS:
            paused += start - latest_end
        offsets[start] = start - first.timestamp() - paused
        latest_end = max(latest_end, start + seconds)
    caption = f"From {moment(first)}, in whole seconds."
    if any(_seconds(each) is None for each in ran):
        caption += " The length of a hatched bar means nothing."
    if paused:
        caption += f" Pauses of {format_value(paused, 'seconds')} in all are cut out."
    bars = [_timeline_bar(each, offsets[each.started_at.timestamp()]) for each in ran]
    return Timeline("Timeline", caption, bars)


def _timeline_bar(span: Span, start: float) -> TimelineBar:
    seconds = _seconds(span)
    if seconds is not None:
        state, colour = ("step", "2") if isinstance(span, StepRecord) else ("stage", "0")
    elif span.failure:
        state, colour = "failed, at a time not recorded", "never"
    else:
        state, colour = "unfinished", "open"
    return TimelineBar(
        f"{_label(span)}: {_took(span) or _state(span)}", state, colour, start, seconds
    )


def _label(span: Span) -> str:
    """Two lists of steps run while a gate is deleted, and both may have a step of one name."""
    if isinstance(span, StepRecord) and span.stage is StepStage.BEFORE_DELETE:
        return f"{span.name} ({span.stage})"
    return span.name


def _state(span: Span) -> str:
    if isinstance(span, StepRecord):
        return span.state
    if span.failure:
        return "Failed"
    return "Succeeded" if span.finished_at else "Unfinished"


def _seconds(span: Span) -> float | None:
    if span.finished_at is None or _state(span) != StepState.SUCCEEDED:
        return None
    return max(span.finished_at.timestamp() - span.started_at.timestamp(), 0)


def _took(span: Span) -> str | None:
    return None if (seconds := _seconds(span)) is None else format_value(seconds, "seconds")
