"""The exceptions that stop a controller's work, and the findings that explain common failures."""

from pydantic import ValidationError

from seatrial.kube.errors import Denied, KubeError, Refused
from seatrial.model.base import INTERNAL_NAMESPACES, RUNNER
from seatrial.model.codes import Code
from seatrial.model.codes.common import CommonCode
from seatrial.model.status import Finding, Severity
from seatrial.model.verdict import error, warning


class Blocked(Exception):
    """Work cannot start until someone fixes something. The operator keeps trying meanwhile."""

    def __init__(self, code: Code, subject: str, message: str, remedy: str) -> None:
        super().__init__(message)
        self.finding = error(code, subject, message, remedy)

    @classmethod
    def by(cls, finding: Finding) -> "Blocked":
        """Block on a finding that was made elsewhere, whatever its severity was."""
        blocked = cls.__new__(cls, finding.message)
        blocked.finding = finding.model_copy(update={"severity": Severity.ERROR})
        return blocked


class MissingRight(Blocked):
    """Its finding says how to grant the right to the operator's runner."""

    def __init__(self, subject: str, message: str, remedy: str, evidence: object) -> None:
        super().__init__(CommonCode.MISSING_GRANT, subject, message, remedy)
        self.evidence = str(evidence)
        """The API server's refusal, or a clause such as `it may not create pods`."""


class CannotMeasure(Exception):
    """Ends a run. The verdict is Inconclusive, or Failed if what was measured already fails."""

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
        return MissingRight("Seatrial's install", f"{evidence}.", remedy, evidence)
    if "cannot impersonate" in str(evidence):
        message = f"Seatrial has not been granted the namespace {namespace}."
    else:
        message = f"The runner lacks a right: {evidence}."
    remedy = f"Run: seatrial grant {namespace} {flags}".strip()
    return MissingRight(subject, message, remedy, evidence)


def invalid_spec(problem: ValidationError) -> Finding:
    """The spec breaks a limit that no schema can state, or the CRD is from another release."""
    field, reason = _first_error("spec", problem)
    remedy = "Correct it. If it is right, install the CRDs that came with this operator."
    return error(CommonCode.INVALID_SPEC, field, f"{field}: {reason}.", remedy)


def unreadable_status(problem: ValidationError) -> Finding:
    field, reason = _first_error("status", problem)
    message = f"This release cannot read {field}, which a later release may have written: {reason}."
    remedy = (
        "Upgrade Seatrial again. Or delete this resource, which keeps any database, and create it"
        " again, with database.adopt if it is a gate."
    )
    return error(CommonCode.STATUS_UNREADABLE, field, message, remedy)


def _first_error(root: str, problem: ValidationError) -> tuple[str, str]:
    first = problem.errors()[0]
    return ".".join([root, *map(str, first["loc"])]), first["msg"]


def explain(problem: Exception) -> Finding:
    """Return the finding for an exception that ended a run or a reconcile."""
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
