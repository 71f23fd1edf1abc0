"""The part of judging that all trials share: regressions, and thresholds.failOn."""

import logging
from typing import Any

from seatrial.model.codes.common import CommonCode
from seatrial.model.figures import figures_of, versions_of
from seatrial.model.figures.figure import MIN_SAMPLES
from seatrial.model.regression import find_regression, medians_in, with_run
from seatrial.model.status import Severity
from seatrial.model.trial import Baseline, Phase, TrialSpec, TrialStatus
from seatrial.model.verdict import Judgement, info
from seatrial.runtime.schedule import baseline_hash

log = logging.getLogger(__name__)

_NO_REMEDY = "Nothing to do"


def review(judgement: Judgement[Any], spec: TrialSpec, status: TrialStatus[Any]) -> None:
    """Add the finding Regressed if the run is slower than its baseline, and then apply failOn."""
    medians, baseline = medians_in(figures_of(judgement.results)), _baseline_for(spec, status)
    regression = baseline and find_regression(baseline, medians, versions_of(judgement.results))
    log.debug("Compared %d medians with the baseline %s: %s", len(medians), baseline, regression)
    if regression:
        judgement.findings.insert(0, regression.finding)
        # Why a run has failed matters more than that it is also slower.
        parts = [regression.summary, judgement.summary]
        judgement.summary = " ".join(parts[::-1] if judgement.phase is Phase.FAILED else parts)
    elif CommonCode.REGRESSED in spec.fail_on and judgement.phase is Phase.PASSED:
        if all(each.samples.count < MIN_SAMPLES for each in medians):
            message = f"Regressed needs a timing of {MIN_SAMPLES} samples, and this run has none."
            remedy = "Take more samples, or remove Regressed from thresholds.failOn."
            judgement.not_checked("failOn", message, remedy)
        elif baseline is None:
            message = "There is no earlier passing run with this spec, so nothing was compared."
            code = CommonCode.BASELINE_STARTED
            judgement.findings.append(info(code, "thresholds.failOn", message, f"{_NO_REMEDY}."))
    apply_fail_on(judgement, spec)


def apply_fail_on(judgement: Judgement[Any], spec: TrialSpec) -> None:
    """Make an Error of each finding whose code is in thresholds.failOn."""
    has_failed = judgement.phase is Phase.FAILED
    judgement.findings += [each for each in judgement.unmeasured if each.code in spec.fail_on]
    judgement.unmeasured = [each for each in judgement.unmeasured if each.code not in spec.fail_on]
    raised: dict[str, None] = {}
    for index, finding in enumerate(judgement.findings):
        if finding.code in spec.fail_on and finding.severity is not Severity.ERROR:
            raised[finding.code] = None
            changes = {"severity": Severity.ERROR, "remedy": finding.remedy}
            if finding.remedy.startswith(_NO_REMEDY):
                changes["remedy"] = f"To allow this, remove {finding.code} from thresholds.failOn."
            judgement.findings[index] = finding.model_copy(update=changes)
    if raised and not has_failed:
        log.debug("The run fails, because thresholds.failOn lists %s", list(raised))
        reason = f"thresholds.failOn lists {', '.join(raised)}."
        judgement.summary = f"{reason} {judgement.summary}".strip()


def extend_baseline(judgement: Judgement[Any], spec: TrialSpec, status: TrialStatus[Any]) -> None:
    """Add a run that has passed and not regressed, and drop the baseline of another spec."""
    status.baseline = _baseline_for(spec, status)
    medians, versions = medians_in(figures_of(judgement.results)), versions_of(judgement.results)
    regressed = any(each.code == CommonCode.REGRESSED for each in judgement.findings)
    if status.run and medians and judgement.phase is Phase.PASSED and not regressed:
        digest, number = baseline_hash(spec), status.run.number
        status.baseline = with_run(status.baseline, digest, number, medians, versions)


def _baseline_for(spec: TrialSpec, status: TrialStatus[Any]) -> Baseline | None:
    baseline = status.baseline
    return baseline if baseline and baseline.spec_hash == baseline_hash(spec) else None
