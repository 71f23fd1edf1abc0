"""Combines the outcomes of a CpuPinningAudit's nodes into results, findings and a summary."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from seatrial.model.codes.pinning import PinningCode
from seatrial.model.pinning import (
    ConfigurationResult,
    KubeletSetup,
    NodeResult,
    PinningResults,
    PinningSpec,
    RuntimeClassResult,
    Tally,
    Totals,
    Verdict,
    Workloads,
)
from seatrial.model.status import Finding, Severity
from seatrial.model.verdict import Judgement, counted
from seatrial.pinning.facts import Facts, NodeOutcome
from seatrial.pinning.judging import messages
from seatrial.pinning.judging.expectations import KNOWN_OPTIONS
from seatrial.pinning.judging.outcome import MAX_NODES_BYTES, judge_node, rank, take_fitting, worst

Listed = TypeVar("Listed", RuntimeClassResult, ConfigurationResult)

_MAX_OTHER_LIST_BYTES = 6 * 1024
_SLOWED = (PinningCode.CPU_THROTTLED, PinningCode.REMOTE_MEMORY, PinningCode.MASK_INHERITED)


def judge(spec: PinningSpec, facts: Facts) -> Judgement[PinningResults]:
    outcomes = [node.outcome or judge_node(spec, node) for node in facts.nodes]
    findings = _interleaved_by_code(each for outcome in outcomes for each in outcome.findings)
    unmeasured = _interleaved_by_code(each for outcome in outcomes for each in outcome.unmeasured)
    results = _results(spec, facts, outcomes)
    totals = results.totals
    if unknown := _unknown_options(spec, outcomes):
        findings.insert(0, messages.unknown_options(unknown))
    if unmatched := _unmatched(spec.workloads, outcomes):
        (findings if totals.probes.total else unmeasured).append(unmatched)
    elif totals.nodes.skipped == totals.nodes.total:
        saved = next((node for node in facts.nodes if node.from_saved_snapshot), None)
        unmeasured.append(
            messages.nothing_in_snapshot(saved) if saved else messages.nothing_checked()
        )
    return Judgement(results, _summary(totals, findings), headline(results), findings, unmeasured)


def _unknown_options(spec: PinningSpec, outcomes: list[NodeOutcome]) -> list[str]:
    """The options in spec.expect that are probably misspelt.

    An option that is on in some kubelet is real, even if it is newer than Seatrial's list.
    """
    real = set(KNOWN_OPTIONS).union(*(each.result.options or () for each in outcomes))
    expected = (spec.expect and spec.expect.options) or {}
    return [name for name in expected if name not in real]


def _unmatched(wanted: Workloads, outcomes: list[NodeOutcome]) -> Finding | None:
    """A finding if spec.workloads names a namespace or a selector that matched no running pod."""
    seen = [each.namespaces for each in outcomes if each.namespaces is not None]
    if not wanted.enabled or not seen:
        return None
    matched, by_selector = frozenset().union(*seen), wanted.selector is not None
    empty = [each for each in wanted.namespaces or () if each not in matched]
    if empty or (by_selector and not matched):
        return messages.no_matching_workloads(empty, by_selector=by_selector)
    return None


def _interleaved_by_code(findings: Iterable[Finding]) -> list[Finding]:
    """Order the findings so that the codes take turns.

    The status keeps only the first findings, and a fault of every node must not push out a rare
    one.
    """
    by_code = defaultdict(list)
    for finding in findings:
        by_code[finding.code].append(finding)
    return [finding for turn in zip_longest(*by_code.values()) for finding in turn if finding]


def _results(spec: PinningSpec, facts: Facts, outcomes: list[NodeOutcome]) -> PinningResults:
    nodes = [outcome.result for outcome in outcomes]
    probes: dict[str, Counter[Verdict]] = defaultdict(Counter)
    workloads: dict[str, Counter[Verdict]] = defaultdict(Counter)
    for outcome in outcomes:
        for probe in outcome.result.probes:
            probes[probe.runtime_class_name or ""][probe.verdict] += 1
        for (runtime, verdict), count in outcome.workloads.items():
            workloads[runtime][verdict] += count
    results = PinningResults(
        kubernetes_version=facts.kubernetes_version,
        totals=Totals(
            nodes=_tally(Counter(node.verdict for node in nodes)),
            probes=_tally(sum(probes.values(), Counter())),
            workloads=_tally(sum(workloads.values(), Counter())),
        ),
    )
    probed = spec.probes.runtime_class_names if spec.probes.enabled else []
    # A runtime cannot pass if a node that has the static policy, or may have it, was not probed.
    # Nodes with another policy don't matter.
    missed = any(node.policy in (None, "static") and not node.probes for node in nodes)
    runtimes = [
        _runtime(name, probes[name], workloads[name], probed=name in probed, missed=missed)
        for name in dict.fromkeys([*probed, *workloads])
    ]
    results.runtime_classes, results.omitted_runtime_classes = _worst_first(runtimes)
    results.configurations, results.omitted_configurations = _worst_first(_configurations(nodes))
    ranked = sorted(outcomes, key=lambda each: rank(each.result.verdict))
    texts = (each.full_result_json for each in ranked if each.full_result_json)
    full_results = (NodeResult.model_validate(json.loads(each)) for each in texts)
    results.nodes = take_fitting(full_results, MAX_NODES_BYTES)
    results.omitted_nodes = len(nodes) - len(results.nodes) or None
    return results


def _runtime(
    name: str, probes: Counter[Verdict], workloads: Counter[Verdict], *, probed: bool, missed: bool
) -> RuntimeClassResult:
    doubt = [Verdict.INCONCLUSIVE] if probed and (missed or not probes) else []
    return RuntimeClassResult(
        name=name or None,
        verdict=worst([*probes, *workloads, *doubt]),
        probes=_tally(probes),
        workloads=_tally(workloads),
    )


def _configurations(nodes: list[NodeResult]) -> list[ConfigurationResult]:
    verdicts: dict[str, Counter[Verdict]] = defaultdict(Counter)
    for node in nodes:
        verdicts[node.model_dump_json(include=set(KubeletSetup.model_fields))][node.verdict] += 1
    return [
        ConfigurationResult(**json.loads(setup), verdict=worst(counts), nodes=_tally(counts))
        for setup, counts in verdicts.items()
    ]


def _worst_first(results: Sequence[Listed]) -> tuple[list[Listed], int | None]:
    """The worst results that fit in the status, and how many were left out."""
    shown = take_fitting(
        sorted(results, key=lambda each: rank(each.verdict)), _MAX_OTHER_LIST_BYTES
    )
    return shown, len(results) - len(shown) or None


def _tally(verdicts: Counter[Verdict]) -> Tally:
    return Tally(total=verdicts.total(), **{key.lower(): count for key, count in verdicts.items()})


def _summary(totals: Totals, findings: list[Finding]) -> str:
    nodes = totals.nodes
    of_nodes = counted(nodes.total, "node")
    if nodes.failed:
        codes = dict.fromkeys(each.code for each in findings if each.severity is Severity.ERROR)
        parts = [f"{nodes.failed:,} of {of_nodes} failed with {', '.join(codes)}"]
    else:
        parts = [f"{nodes.passed:,} of {of_nodes} passed"]
    for noun, tally in (("probe", totals.probes), ("workload", totals.workloads)):
        if judged := tally.total - tally.skipped:
            parts.append(f"{tally.passed:,} of {counted(judged, noun)} passed")
    if any(
        each.code == PinningCode.NOT_ELIGIBLE and each.severity is Severity.WARNING
        for each in findings
    ):
        parts.append("at least one container is not pinned (NotEligible)")
    warned = (each.code for each in findings if each.severity is Severity.WARNING)
    if slowed := [code for code in dict.fromkeys(warned) if code in _SLOWED]:
        parts.append(f"at least one container is slowed ({', '.join(slowed)})")
    if nodes.skipped:
        parts.append(f"{counted(nodes.skipped, 'node')} skipped")
    if nodes.inconclusive:
        parts.append(f"{counted(nodes.inconclusive, 'node')} could not be checked")
    noted = Counter(each.code for each in findings if each.severity is Severity.INFO)
    if noted.pop(PinningCode.UNVERIFIABLE, 0):
        parts.append("some checks were left out")
    if ignored := noted.total():
        parts.append(f"{counted(ignored, 'finding')} ignored")
    return "; ".join(parts) + "."


def headline(results: PinningResults) -> dict[str, float]:
    """The few figures that are kept in the status's history and exported as gauges."""
    nodes, workloads = results.totals.nodes, results.totals.workloads
    return {
        "nodesPassed": nodes.passed,
        "nodesFailed": nodes.failed,
        "nodesInconclusive": nodes.inconclusive,
        **({"workloadsFailed": workloads.failed} if workloads.passed or workloads.failed else {}),
    }
