"""Turns the faults of a node, a probe or a workload into findings and a verdict.

This is where a finding gets its severity, and where `ignore` and `failOn` are applied.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from seatrial.model.codes.pinning import PinningCode
from seatrial.model.pinning import PinningSpec, Verdict
from seatrial.model.selector import LabelSelector
from seatrial.model.status import Finding, Severity
from seatrial.pinning.facts import Node, Probe
from seatrial.pinning.judging import messages
from seatrial.pinning.judging.alignment import AlignmentRules
from seatrial.pinning.judging.confirmation import FaultHistory
from seatrial.pinning.judging.expectations import differing_settings
from seatrial.pinning.judging.faults import SLOWDOWNS
from seatrial.pinning.judging.host_noise import check_host
from seatrial.pinning.judging.kubelet_state import check_state
from seatrial.pinning.judging.targets import Target

# The name of the DRA CPU driver's process.
_DRA_DRIVER = "dracpu"


@dataclass
class Assessment:
    """The findings about one probe, one workload, or the node itself."""

    findings: list[Finding] = field(default_factory=list)
    unmeasured: list[Finding] = field(default_factory=list)
    """Findings that say what could not be checked. They rule out a pass."""
    checked: bool = True
    """False if there was nothing to check, which makes the verdict Skipped and not Passed."""

    @property
    def verdict(self) -> Verdict:
        if any(each.severity is Severity.ERROR for each in self.findings):
            return Verdict.FAILED
        if self.unmeasured:
            return Verdict.INCONCLUSIVE
        return Verdict.PASSED if self.checked else Verdict.SKIPPED

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(each.code for each in self.findings + self.unmeasured))


def assess_node(spec: PinningSpec, node: Node, histories: list[FaultHistory]) -> Assessment:
    """Assess the kubelet and the host, and whether the node could be observed at all."""
    kubelet, expect = node.kubelet, spec.expect
    if kubelet is None:
        obstacle = node.obstacle or (messages.NO_STATE if node.snapshot else messages.UNFINISHED)
        return Assessment(unmeasured=[messages.unverifiable(node, obstacle)])
    targets = [history.target for history in histories if history.target.pod.selected]
    findings = [*check_state(spec, node), *check_host(node, targets)]
    unread = _unread_codes(node, targets)
    obstacles = [messages.not_in_snapshot(code) for code in unread if code in spec.fail_on]
    if optional := [it for it in unread if it not in (*spec.fail_on, *spec.thresholds.ignore)]:
        findings.append(messages.checks_left_out(node, optional))
    if not kubelet.is_static and not (expect and expect.policy == kubelet.policy):
        # The DRA CPU driver requires the policy none.
        if _has_dra_driver(node) and PinningCode.POLICY_NOT_STATIC not in spec.thresholds.ignore:
            obstacles.append(messages.DRA_DRIVER)
        else:
            findings.append(messages.policy_not_static(node, kubelet.policy))
    differences = differing_settings(expect, kubelet)
    if known := [each for each in differences if each.actual is not None]:
        findings.append(messages.unexpected_config(node, known))
    if unknown := [each for each in differences if each.actual is None]:
        obstacles.append(messages.settings_unknown(unknown))
    if kubelet.reserved_cpus is None and any(
        history.target.exclusive_cpus for history in histories
    ):
        obstacles.append(messages.RESERVED_UNKNOWN)
    # If only probes were to be checked, their own findings already say why they were not.
    if not node.observations and (spec.workloads.enabled or not node.probes):
        obstacles.append(node.obstacle or messages.UNFINISHED)
    return Assessment(
        [_weighed(spec, each) for each in findings],
        [messages.unverifiable(node, each) for each in obstacles],
        checked=bool(expect and expect.to_json()),
    )


def _has_dra_driver(node: Node) -> bool:
    threads = node.snapshot.threads if node.snapshot else ()
    pods = (pod for each in node.observations[:1] for pod in each.pods)
    return any(each.name == _DRA_DRIVER for each in threads) or any(it.dra_driver for it in pods)


def _unread_codes(node: Node, targets: list[Target]) -> list[str]:
    """The codes that cannot be found, because the snapshot has no data for them."""
    snapshot, probes = node.snapshot, {each.uid for each in node.probes}
    pinned = {each.pod.uid for each in targets if each.exclusive_cpus}
    if snapshot is None or not pinned:
        return []
    workloads, nodes = pinned - probes, {cpu.numa_node for cpu in snapshot.topology.cpus}
    # Kata's overhead cgroup is charged with the memory of all its virtual machines together.
    charged_elsewhere = {each.pod_uid for each in snapshot.threads if each.role == "overhead"}
    is_read = {
        PinningCode.HOST_THREADS: bool(snapshot.host_threads),
        PinningCode.INTERRUPTS: bool(snapshot.interrupts),
        PinningCode.ISOLATION_MISMATCH: bool(snapshot.isolation),
        PinningCode.CPU_THROTTLED: workloads <= {each.pod_uid for each in snapshot.throttling},
        PinningCode.REMOTE_MEMORY: len(nodes) == 1
        or workloads <= {each.pod_uid for each in snapshot.memory} - charged_elsewhere,
    }
    return [code for code, read in is_read.items() if not read]


def assess_probe(
    spec: PinningSpec, node: Node, probe: Probe, history: FaultHistory | None
) -> Assessment:
    if probe.ineligible:
        return Assessment(unmeasured=[messages.changed_probe(node, probe)])
    if history is None:
        missed = messages.ENDED if node.observations else node.obstacle or messages.UNFINISHED
        finding = messages.unverifiable(
            node, probe.obstacle or missed, messages.describe_probe(probe)
        )
        return Assessment(unmeasured=[finding])
    return _assess_faults(spec, node, history, messages.describe_probe(probe))


def assess_workload(spec: PinningSpec, node: Node, history: FaultHistory) -> Assessment:
    target = history.target
    assessment = _assess_faults(spec, node, history, target.name)
    # Without the static policy there is no assignment to check. Only vCPUs were checked, which is
    # not enough for a pass.
    assessment.checked = bool(node.kubelet and node.kubelet.is_static)
    if target.pod.selected and not target.is_exclusive:
        assessment.findings += [_weighed(spec, each) for each in _not_pinned(spec, node, target)]
    return assessment


def _not_pinned(spec: PinningSpec, node: Node, target: Target) -> Iterator[Finding]:
    """Why a target that is on the shared pool is there, if its owner may not expect that."""
    kubelet, pod, named = node.kubelet, target.pod, _names_an_application(spec.workloads.selector)
    assert kubelet is not None
    if kubelet.is_static:
        for reason in filter(None, (each.ineligible for each in target.containers)):
            yield messages.not_eligible(node, target, reason, named=named)
    elif (
        not named or _has_dra_driver(node) or (spec.expect and spec.expect.policy == kubelet.policy)
    ):
        return
    elif any(each.expected_cpu_counts or each.ineligible for each in target.containers):
        yield messages.on_ordinary_node(node, target)
    if named and pod.why_unpinned and pod.containers[0] in target.containers:
        yield messages.nothing_pinned(node, target, pod.why_unpinned)


def _names_an_application(selector: LabelSelector | None) -> bool:
    """False for a selector that only excludes pods, and so matches unrelated applications."""
    if selector is None:
        return False
    operators = {each.operator for each in selector.match_expressions or ()}
    return bool(selector.match_labels or operators & {"In", "Exists"})


def _assess_faults(spec: PinningSpec, node: Node, history: FaultHistory, who: str) -> Assessment:
    assessment, target = Assessment(), history.target
    if not history.confirmed and not history.pending:
        return assessment
    assert node.kubelet is not None
    rules, obstacles = AlignmentRules.of(spec, node.kubelet), []
    for fault in history.confirmed + history.pending:
        if fault.mismatch in messages.UNCHECKABLE:
            obstacles.append(target.containers[0].obstacle or messages.UNCHECKABLE[fault.mismatch])
            continue
        finding = messages.fault_finding(node, who, target, fault)
        if fault.mismatch in SLOWDOWNS or rules.tolerates(fault.mismatch) or target.ephemeral:
            finding.severity = Severity.WARNING
        if fault in history.confirmed:
            assessment.findings.append(_weighed(spec, finding))
        elif _weighed(spec, finding).severity is Severity.ERROR:
            obstacles.append(node.obstacle or messages.unsettled(finding))
    if obstacles and assessment.verdict is not Verdict.FAILED:
        assessment.unmeasured.append(messages.unverifiable(node, obstacles[0], who))
    return assessment


def _weighed(spec: PinningSpec, finding: Finding) -> Finding:
    if finding.code in spec.fail_on:
        return finding.model_copy(update={"severity": Severity.ERROR})
    if finding.code not in spec.thresholds.ignore:
        return finding
    ignored = {
        "severity": Severity.INFO,
        "remedy": "Nothing to do: this code is in thresholds.ignore.",
    }
    return finding.model_copy(update=ignored)
