"""The two ways in which work stops short, and the findings for the API server's refusals."""

from seatrial.kube.errors import Denied, KubeError, Refused
from seatrial.model.base import INTERNAL_NAMESPACES, RUNNER
from seatrial.model.codes import Code
from seatrial.model.codes.common import CommonCode
from seatrial.model.status import Finding, Severity
from seatrial.model.verdict import error, warning


class Blocked(Exception):
    """Work cannot start until someone fixes something. It is tried again by itself."""

    def __init__(self, code: Code, subject: str, message: str, remedy: str) -> None:
        super().__init__(message)
        self.finding = error(code, subject, message, remedy)

    @classmethod
    def by(cls, finding: Finding) -> "Blocked":
        """Block on a finding that was made elsewhere, whatever its severity was."""
        blocked = cls.__new__(cls, finding.message)
        blocked.finding = finding.model_copy(update={"severity": Severity.ERROR})
        return blocked


class CannotMeasure(Exception):
    """A run ends here, Inconclusive unless what it has measured already fails it."""

    def __init__(self, code: Code, subject: str, message: str, remedy: str) -> None:
        super().__init__(message)
        self.finding = warning(code, subject, message, remedy)


def missing_grant(namespace: str, evidence: object, flags: str = "") -> Blocked:
    """`flags` are those of `seatrial grant` that add the missing right."""
    subject = f"ServiceAccount/{namespace}/{RUNNER}"
    if namespace in INTERNAL_NAMESPACES or (
        isinstance(evidence, Denied) and RUNNER not in str(evidence)
    ):
        remedy = "Seatrial's own rights are incomplete. Apply its chart or manifests again."
        return Blocked(CommonCode.MISSING_GRANT, "Seatrial's install", f"{evidence}.", remedy)
    if "cannot impersonate" in str(evidence):
        message = f"Seatrial has not been granted the namespace {namespace}."
    else:
        message = f"The runner lacks a right: {evidence}."
    return Blocked(
        CommonCode.MISSING_GRANT,
        subject,
        message,
        f"Run: seatrial grant {namespace} {flags}".strip(),
    )


def explain(problem: Exception) -> Finding:
    """Why a run ended early."""
    if isinstance(problem, CannotMeasure):
        return problem.finding
    if isinstance(problem, Refused):
        remedy = "Change the spec, or the quota or policy that the message names, and run it again."
        return warning(CommonCode.REQUEST_REFUSED, "API server", str(problem), remedy)
    if isinstance(problem, KubeError):
        remedy = "Check the API server's health, and run it again."
        return warning(CommonCode.API_UNAVAILABLE, "API server", str(problem), remedy)
    # The text of an unforeseen exception could hold anything, so it goes only to the log.
    message = f"Seatrial failed with {type(problem).__name__}."
    return warning(
        CommonCode.INTERNAL_ERROR, "Seatrial", message, "Report it, with the operator's log."
    )
