"""Builds the tables, notes, figures and plots that a report shows for an AttachLatencyProbe."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from seatrial.model.attach import AttachResults, AttachStatus, Iteration
from seatrial.model.figures import figures_of, versions_of
from seatrial.model.figures.attach import PHASES
from seatrial.model.stats import TIMED_OUT
from seatrial.model.verdict import counted
from seatrial.report.view import Block, Note, Series, StackedBars, Table, View, distributions, ms

_MAX_ROWS = 10


def view(status: AttachStatus) -> View:
    results = status.results
    if results is None:
        return View()
    plots = [_stacked_bars(results)] if results.iterations else []
    return View(figures_of(results), plots, list(_blocks(results)), versions_of(results))


def _stacked_bars(results: AttachResults) -> StackedBars:
    starts = results.iterations
    series = [
        Series(name, str(index), [each.phases_ms.get(name) for each in starts])
        for index, name in enumerate(PHASES)
    ]
    rest = [_unattributed_ms(each) for each in starts]
    never = [TIMED_OUT if each.pod_ready_ms is None else None for each in starts]
    series += [Series("unattributed", "unknown", rest), Series("timed out", "never", never)]
    caption = "One bar for each start, from the pod's creation until it is Ready."
    if results.omitted_iterations:
        total = len(starts) + results.omitted_iterations
        caption += f" These are the slowest {len(starts)} of {total:,}."
    labels = [str(each.number) for each in starts]
    stuck_in = [each.stuck_in for each in starts]
    return StackedBars("Where each start's time went", caption, labels, series, stuck_in)


def _unattributed_ms(start: Iteration) -> float | None:
    """The part of a start's time that no phase covers, so that its bar has the full length."""
    if start.pod_ready_ms is None:
        return start.unattributed_ms
    rest = start.pod_ready_ms - sum(start.phases_ms.get(name, 0) for name in PHASES)
    return rest if rest >= 1 else None  # less than 1 ms is a rounding error


def _blocks(results: AttachResults) -> Iterator[Block]:
    rows = {
        "podReady": results.pod_ready,
        **{f"  {to_camel(name)}": each for name, each in results.phases},
        "ownershipChange": results.ownership_change,
        "recovery": results.recovery,
        "detach": results.detach,
        "provision": results.provision,
    }
    if any(rows.values()):
        yield distributions("Phase", rows)
    if io := results.io:
        row = ["write and fdatasync", f"{io.writes:,}", *map(ms, (io.p50_ms, io.p99_ms, io.max_ms))]
        yield Table(["I/O", "Samples", "Median", "p99", "Max"], [row])
    for heading, groups in (("class", results.classes), ("node", results.nodes)):
        if len(groups) > 1:
            slowest = {each.name: each.pod_ready for each in groups[:_MAX_ROWS]}
            cut = f", the slowest {_MAX_ROWS}" * (len(groups) > _MAX_ROWS)
            yield distributions(f"podReady by {heading}{cut}", slowest)
    if results.retaken:
        retaken = counted(results.retaken, "sample")
        yield Note(f"{retaken} retaken, after a broken watch or a stalled operator.")
    if results.discarded:
        discarded = counted(results.discarded, "observed start")
        yield Note(f"{discarded} left out, because the timing was unreliable.")
    if results.abandoned:
        yield Note(f"{counted(results.abandoned, 'observed pod')} ended before being Ready.")
    if results.pod_ready:
        yield Note(_environment(results), "dim")


def _environment(results: AttachResults) -> str:
    if results.storage_class_name:
        what = f"Class {results.storage_class_name} ({results.driver})"
    else:
        what = (
            f"Class {results.classes[0].name}" if len(results.classes) == 1 else "Several classes"
        )
    return (
        f"{what} {_where(results)}, Kubernetes {results.kubernetes_version},"
        f" {counted(results.api_requests, 'API request')}."
    )


def _where(results: AttachResults) -> str:
    moves = {(it.from_node, it.node) for it in results.iterations if it.from_node and it.node}
    if len(moves) == 1:
        return "failing over from {} to {}".format(*moves.pop())
    if moves:
        names = sorted({name for move in moves for name in move})
        among = " and ".join(names) if len(names) == 2 else counted(len(names), "node")
        return f"failing over between {among}"
    nodes = len(results.nodes) + (results.omitted_nodes or 0)
    only = nodes == len(results.nodes) == 1
    return f"on {results.nodes[0].name if only else counted(nodes, 'node')}"
