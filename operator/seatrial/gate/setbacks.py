"""The finding for whatever holds a gate up."""

from seatrial.gate.context import Gate
from seatrial.kube.errors import Denied, Refused, Unavailable, UnknownKind
from seatrial.model.gate import GatePhase
from seatrial.model.status import Finding
from seatrial.model.verdict import error
from seatrial.runtime.problems import Blocked, missing_grant


def is_passing(problem: Exception, phase: GatePhase, *, editing: bool) -> bool:
    """An outage says nothing against a Ready gate. A 500 for an edit or of a webhook may last."""
    outage = isinstance(problem, Unavailable) and not editing and "webhook" not in str(problem)
    return outage and phase in (GatePhase.READY, GatePhase.UPDATING)


def finding_for(gate: Gate, problem: Blocked | Refused | Unavailable) -> Finding:
    if isinstance(problem, Blocked):
        return problem.finding
    if isinstance(problem, Denied):
        flags = " ".join(sorted(filter(None, gate.grant_flags)))
        return missing_grant(gate.owner.namespace, problem, flags).finding
    if isinstance(problem, UnknownKind):
        message = "The cluster has ceased to serve a kind that the gate needs."
        return error("KindNotFound", "API server", message, "Install its CRD again.")
    words = gate.redact(str(problem)).rstrip(".")
    if isinstance(problem, Refused):
        message = f"The API server refuses a request: {words}."
        return error("RequestRefused", "API server", message, "Change the policy that it names.")
    message = f"A request to the API server keeps failing: {words}."
    remedy = "Repair the webhook that it names, or else check the API server's health."
    return error("ApiUnavailable", "API server", message, remedy)
