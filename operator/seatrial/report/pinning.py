"""Builds the tables, notes, figures and plots that a report shows for a CpuPinningAudit."""

from collections.abc import Iterator

from seatrial.model.codes.pinning import PinningCode
from seatrial.model.figures import figures_of, versions_of
from seatrial.model.pinning import (
    ConfigurationResult,
    NodeResult,
    PinningResults,
    PinningStatus,
    Placement,
    Tally,
)
from seatrial.model.verdict import counted
from seatrial.report.pinning_map import DEFAULT_RUNTIME, cpu_map, label
from seatrial.report.view import Block, Highlighted, Note, Table, Tone, View, verdict_word

_GUEST = (
    "A sandbox numbers its CPUs from 0 whatever the host does, so it is judged by its threads on"
    " the host. Guest is what it saw inside."
)


def view(status: PinningStatus) -> View:
    results = status.results
    if results is None:
        return View()
    return View(figures_of(results), [], list(_blocks(results)), versions_of(results))


def _blocks(results: PinningResults) -> Iterator[Block]:
    rows = [row for node in results.nodes for row in _rows(node)]
    headings = ["Node", "Runtime", "Pod", "Kubelet", "Kernel", "Result", "Guest"]
    shown = len(headings) if any(row[-1] for row in rows) else len(headings) - 1
    if rows:
        yield Table(headings[:shown], [row[:shown] for row in rows], left=shown)
    if shown == len(headings):
        yield Note(_GUEST, "dim")
    yield from _omitted(sum(node.omitted_workloads or 0 for node in results.nodes), "workload")
    yield from _omitted(results.omitted_nodes, "node")
    yield from (cpu_map(node) for node in results.nodes if node.topology)
    yield from _verdicts(results)
    if results.kubernetes_version:
        yield Note(f"Kubernetes {results.kubernetes_version}.", "dim")


def _rows(node: NodeResult) -> Iterator[list[object]]:
    placements: list[Placement] = [*node.probes, *node.workloads]
    if node.codes or not placements:
        result = _result(node)
        yield [node.name, None, None, None, None, result, None]
    for each in placements:
        sandbox = [each.sandbox, each.vcpus and counted(each.vcpus, "vCPU")]
        hidden = each.sandbox or (each.kubelet_cpus and PinningCode.UNVERIFIABLE in each.codes)
        yield [
            node.name,
            ", ".join(
                map(str, filter(None, [each.runtime_class_name or DEFAULT_RUNTIME, *sandbox]))
            ),
            label(each),
            each.kubelet_cpus,
            each.kernel_cpus,
            _result(each),
            getattr(each, "guest_cpus", None) if hidden else None,
        ]


def _result(each: NodeResult | Placement) -> Highlighted:
    verdict = verdict_word(each.verdict)
    if not each.codes:
        return verdict
    return Highlighted(
        ", ".join(each.codes), Tone.BAD if verdict.tone is Tone.BAD else Tone.WARNING
    )


def _verdicts(results: PinningResults) -> Iterator[Block]:
    runtimes = [
        [
            each.name or DEFAULT_RUNTIME,
            verdict_word(each.verdict),
            _passed(each.probes),
            _passed(each.workloads),
        ]
        for each in results.runtime_classes
    ]
    if runtimes:
        yield Table(["Runtime", "Verdict", "Probes passed", "Workloads passed"], runtimes, left=2)
    yield from _omitted(results.omitted_runtime_classes, "runtime")
    headings = ["Kubelet", "Engine", "Policy", "Reserved", "Options", "Verdict", "Nodes passed"]
    if results.configurations:
        yield Table(headings, list(map(_configuration, results.configurations)), left=6)
    yield from _omitted(results.omitted_configurations, "configuration")


def _configuration(each: ConfigurationResult) -> list[object]:
    topology = [each.topology_policy] if each.topology_policy not in (None, "none") else []
    options = None if each.options is None else ", ".join(map(str, each.options + topology))
    versions = [each.kubelet_version, each.container_runtime]
    settings = [each.policy, each.reserved_cpus, "none" if options == "" else options]
    return [*versions, *settings, verdict_word(each.verdict), _passed(each.nodes)]


def _passed(tally: Tally) -> str | None:
    judged = tally.total - tally.skipped
    return f"{tally.passed:,} of {judged:,}" if judged else None


def _omitted(count: int | None, noun: str) -> Iterator[Block]:
    if count:
        yield Note(f"And {counted(count, f'more {noun}')}, no worse than these.")
