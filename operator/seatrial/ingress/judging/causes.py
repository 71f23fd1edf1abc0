"""The findings that explain why a scale test stopped early, and which other problems it saw."""

from collections.abc import Iterator

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, Facts, Step
from seatrial.ingress.pod.records import StopReason
from seatrial.model.codes import Code
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults
from seatrial.model.status import Finding
from seatrial.model.verdict import Judgement, counted, error, warning

PROBER_OVERLOAD_REMEDY = (
    "Lower spec.traffic.requestsPerSecond, or use spec.pods to put the prober on a quieter node."
)
_MEMORY_REMEDY = "Raise the controller's memory limit, or plan for fewer routes."
_VIOLATION_REMEDIES: dict[Code, str] = {
    RESTARTED: "Check the controller's memory limit and liveness probe, or plan for fewer routes.",
    LOST_READINESS: "Check the pod's Events, CPU and readiness probe, or plan for fewer routes.",
    IngressCode.NEAR_MEMORY_LIMIT: _MEMORY_REMEDY,
    IngressCode.WORKER_DIED: "If it was killed, raise the controller's memory limit, or run fewer"
    " workers. If it crashed, read that replica's log.",
}
CONTROLLER_FAILURE_REMEDIES = {
    StopReason.NEVER_SERVED: "Read that replica's log to see why it does not apply routes. If it"
    " is only slow, raise spec.propagationTimeout.",
    StopReason.TRAFFIC_FAILING: "Check that replica's log, memory and CPU.",
    StopReason.NEAR_MEMORY_LIMIT: _MEMORY_REMEDY,
}
_INCONCLUSIVE_REMEDIES = {
    StopReason.CANARY_NOT_SERVED: "Check that the controller takes routes from this namespace,"
    " that spec.controller.port and spec.routes.tls fit it, that spec.controller selects only its"
    " pods, and that no NetworkPolicy blocks the prober, the controller or the backend.",
    StopReason.NO_ROOM_FOR_RELOAD: "Give the controller more memory, or plan for fewer routes. If"
    " old workers hold the memory, let spec.propagationTimeout exceed the drain time. To reload"
    " regardless, set spec.guards.reloadHeadroom to false.",
    StopReason.CATCH_ALL: "Give the controller a default backend that is not one of its routes.",
    StopReason.LOAD_BALANCER_PER_ROUTE: "Test a class whose routes share their proxies, and check"
    " that the load balancers are gone.",
    StopReason.REPLICA_NOT_READY: "Free capacity for one more replica, or raise"
    " spec.propagationTimeout.",
    StopReason.BACKEND_UNREACHABLE: "Check the nodes of the backend and the prober, and run it"
    " again.",
    StopReason.ROUTE_LOST: "Find out what deleted it, stop that, and run the test again.",
    StopReason.PROBER_OVERLOADED: PROBER_OVERLOAD_REMEDY,
    StopReason.MISSING_GRANT: "Grant the namespace again.",
    StopReason.REQUEST_REFUSED: "Change the spec, or the quota or policy that the message names.",
    StopReason.API_UNAVAILABLE: "Check the API server, the admission webhooks for routes, and that"
    " the prober may reach the API server.",
    StopReason.INTERRUPTED: "Check that the operator and the API server are healthy, and run it"
    " again.",
}


def code_of(stop: StopReason) -> Code:
    """The finding code for a reason that the prober gave for stopping."""
    return IngressCode.__members__.get(stop.name) or CommonCode[stop.name]


def stop_findings(spec: IngressSpec, facts: Facts, judgement: Judgement[IngressResults]) -> None:
    """Add findings for a guard that stopped the run, and for a prober that stopped by itself."""
    subject, good = str(facts.target), judgement.figures.get("largestPassingStep")
    where = _where(spec, facts) + (f" The last good step was {good:,.0f}." if good else "")
    if violation := facts.violation:
        message = f"{violation.replica} {violation.evidence}. {where}"
        pod = f"Pod/{violation.replica}"
        judgement.findings.append(
            error(violation.code, pod, message, _VIOLATION_REMEDIES[violation.code])
        )
    if not facts.ended or not (stop := facts.ended.stop):
        return
    evidence = facts.ended.evidence
    if stop in _INCONCLUSIVE_REMEDIES:
        if rejected := facts.current and facts.current.rejected:
            evidence = (
                f"{counted(len(rejected), 'route')} rejected, first {rejected[0]}. {evidence}"
            )
        judgement.unmeasured.append(
            warning(code_of(stop), subject, evidence, _INCONCLUSIVE_REMEDIES[stop])
        )
    elif not facts.disrupted:
        remedy = CONTROLLER_FAILURE_REMEDIES[stop]
        judgement.findings.append(error(code_of(stop), subject, f"{evidence} {where}", remedy))


def _where(spec: IngressSpec, facts: Facts) -> str:
    """Return a sentence that says how far the run had come."""
    if facts.sweep_size:
        return f"The run stopped at {counted(facts.sweep_size, 'replica')}."
    if facts.current:
        return f"The run stopped at {facts.current.created:,} of {spec.steps[-1]:,} routes."
    return f"The run stopped {'at the cold start' if facts.steps else 'before its first step'}."


def other_findings(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    """Yield findings for problems that did not stop the run."""
    if (cold := facts.cold_start) and cold.unserved_while_ready_ms and not facts.disrupted:
        message = (
            f"The new replica {cold.replica} was Ready, and so got traffic, for"
            f" {format_ms(cold.unserved_while_ready_ms)} before it served every route."
        )
        remedy = "Delay its readiness probe as results.capacity recommends."
        yield error(IngressCode.READY_BEFORE_SERVING, f"Pod/{cold.replica}", message, remedy)
    if delayed := [each for each in facts.failed_writes if each.delayed]:
        last = delayed[-1].evidence
        message = f"{counted(len(delayed), 'write')} had to be retried. The last error: {last}"
        remedy = "Check the API server's health, or lower spec.writesPerSecond."
        yield warning(IngressCode.WRITES_DELAYED, "API server", message, remedy)
    yield from _reload_findings(facts, steps)


def _reload_findings(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    reloads = [(name, each) for step in steps for name, each in step.reloads.items()]
    look = f"See why with: kubectl logs -n {facts.controller.namespace}"
    if first := next((name for name, each in reloads if each.failed), None):
        failed, good = sum(e.failed for _, e in reloads), sum(e.good for _, e in reloads)
        message = f"{failed:,} of {failed + good:,} reloads failed, the first on {first}."
        yield warning(IngressCode.RELOAD_FAILED, str(facts.target), message, f"{look} {first}")
    if not steps or not (step := steps[-1]).unserved:
        return
    for name in step.unserved.by_replica:
        if (own := step.reloads.get(name)) and own.good and not own.failed:
            message = (
                f"{name} reported {counted(own.good, 'good reload')} in this step and no failure,"
                f" yet left {counted(step.unserved.by_replica[name], 'route')} unserved."
            )
            remedy = "Do not rely on its log or metrics to tell whether routes are served."
            yield warning(IngressCode.RELOADED_BUT_NOT_SERVED, f"Pod/{name}", message, remedy)
            return
