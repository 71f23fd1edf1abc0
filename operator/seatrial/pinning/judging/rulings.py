"""What each case means: its findings, their weight, and whether it was checked at all."""

from dataclasses import dataclass, field

from seatrial.model.pinning import PinningSpec, Verdict
from seatrial.model.status import Finding, Severity
from seatrial.pinning.facts import Node, Probe
from seatrial.pinning.judging import causes
from seatrial.pinning.judging.alignment import Alignment
from seatrial.pinning.judging.cases import Case
from seatrial.pinning.judging.expectations import departures


@dataclass
class Ruling:
    """On one probe, one workload, or the node itself."""

    findings: list[Finding] = field(default_factory=list)
    unmeasured: list[Finding] = field(default_factory=list)
    checked: bool = True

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


def rule_on_node(spec: PinningSpec, node: Node, cases: list[Case]) -> Ruling:
    kubelet, expect = node.kubelet, spec.expect
    if kubelet is None:
        obstacle = node.obstacle or (causes.NO_STATE if node.snapshot else causes.UNFINISHED)
        return Ruling(unmeasured=[causes.unverifiable(node, obstacle)])
    findings, obstacles = [], []
    if not kubelet.is_static and not (expect and expect.policy == kubelet.policy):
        findings.append(causes.policy_not_static(node, kubelet.policy))
    differences = departures(expect, kubelet)
    if known := [each for each in differences if each.actual is not None]:
        findings.append(causes.unexpected_config(node, known))
    if unknown := [each for each in differences if each.actual is None]:
        obstacles.append(causes.settings_unknown(unknown))
    if kubelet.reserved_cpus is None and any(case.subject.own for case in cases):
        obstacles.append(causes.RESERVED_UNKNOWN)
    # A probe says for itself why it was not looked at.
    if not node.looks and (spec.workloads.enabled or not node.probes):
        obstacles.append(node.obstacle or causes.UNFINISHED)
    return Ruling(
        [_weighed(spec, each) for each in findings],
        [causes.unverifiable(node, each) for each in obstacles],
        checked=bool(expect and expect.to_json()),
    )


def rule_on_probe(spec: PinningSpec, node: Node, probe: Probe, case: Case | None) -> Ruling:
    if probe.ineligible:
        return Ruling(unmeasured=[causes.changed_probe(node, probe)])
    if case is None:
        missed = causes.ENDED if node.looks else node.obstacle or causes.UNFINISHED
        finding = causes.unverifiable(node, probe.obstacle or missed, causes.called(probe))
        return Ruling(unmeasured=[finding])
    return _rule_on_case(spec, node, case, causes.called(probe))


def rule_on_workload(spec: PinningSpec, node: Node, case: Case) -> Ruling:
    subject = case.subject
    ruling = _rule_on_case(spec, node, case, subject.name)
    if not (node.kubelet and node.kubelet.is_static):
        ruling.checked = False  # only its vCPUs were, which says nothing of a promise
    elif subject.pod.selected and not subject.exclusive:
        reasons = (each.ineligible for each in subject.containers if each.ineligible)
        ruling.findings += [_weighed(spec, causes.not_eligible(node, subject, r)) for r in reasons]
    return ruling


def _rule_on_case(spec: PinningSpec, node: Node, case: Case, who: str) -> Ruling:
    ruling, subject = Ruling(), case.subject
    if not case.confirmed and not case.pending:
        return ruling
    assert node.kubelet is not None
    demands, obstacles = Alignment.of(spec, node.kubelet), []
    for fault in case.confirmed + case.pending:
        if fault.mismatch in causes.UNCHECKABLE:
            obstacles.append(subject.containers[0].obstacle or causes.UNCHECKABLE[fault.mismatch])
            continue
        finding = causes.fault_finding(node, who, subject, fault)
        if demands.tolerates(fault.mismatch) or subject.ephemeral:
            finding.severity = Severity.WARNING
        if fault in case.confirmed:
            ruling.findings.append(_weighed(spec, finding))
        elif _weighed(spec, finding).severity is Severity.ERROR:
            obstacles.append(node.obstacle or causes.unsettled(finding))
    if obstacles and ruling.verdict is not Verdict.FAILED:
        ruling.unmeasured.append(causes.unverifiable(node, obstacles[0], who))
    return ruling


def _weighed(spec: PinningSpec, finding: Finding) -> Finding:
    if finding.code not in spec.thresholds.ignore:
        return finding
    ignored = {"severity": Severity.INFO, "remedy": "None: thresholds.ignore has it."}
    return finding.model_copy(update=ignored)
