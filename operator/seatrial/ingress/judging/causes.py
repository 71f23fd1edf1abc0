"""Findings about why a test stopped, and about what it saw besides."""

from collections.abc import Iterator

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, Facts, Step
from seatrial.ingress.pod.records import Stop
from seatrial.model.codes import Code
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults
from seatrial.model.status import Finding
from seatrial.model.verdict import Judgement, counted, error, warning

MORE_ROOM_FOR_THE_PROBER = (
    "Lower spec.traffic.requestsPerSecond, or use spec.pods to put the prober on a quieter node."
)
_AFTER_A_TRIP = {
    RESTARTED: "Check the controller's memory limit and liveness probe, or plan for fewer routes.",
    LOST_READINESS: "Check the pod's Events, CPU and readiness probe, or plan for fewer routes.",
    Stop.NEAR_MEMORY_LIMIT: "Raise the controller's memory limit, or plan for fewer routes.",
}
CONTROLLER_FELL_SHORT = {
    Stop.NEVER_SERVED: "See in the log of that replica why it does not apply routes. If it is only"
    " slow, raise spec.propagationTimeout.",
    Stop.TRAFFIC_FAILING: "Check that replica's log, memory and CPU.",
    Stop.NEAR_MEMORY_LIMIT: _AFTER_A_TRIP[Stop.NEAR_MEMORY_LIMIT],
}
_COULD_NOT_MEASURE = {
    Stop.CANARY_NOT_SERVED: "Check that the controller takes routes from this namespace, that"
    " spec.controller.port and spec.routes.tls fit it, that spec.controller finds its own pods and"
    " no others, and that no NetworkPolicy stands between the prober, the controller and the"
    " backend.",
    Stop.CATCH_ALL: "Give the controller a default backend that is not one of its routes.",
    Stop.LOAD_BALANCER_PER_ROUTE: "Test a class whose routes share their proxies, and check that"
    " the load balancers are gone.",
    Stop.REPLICA_NOT_READY: "Make room for one more replica, or raise spec.propagationTimeout.",
    Stop.BACKEND_UNREACHABLE: "Check the nodes of the backend and the prober, and run it again.",
    Stop.ROUTE_LOST: "Keep whatever deleted it away from this namespace, and run it again.",
    Stop.PROBER_OVERLOADED: MORE_ROOM_FOR_THE_PROBER,
    Stop.MISSING_GRANT: "Grant the namespace again.",
    Stop.REQUEST_REFUSED: "Change the spec, or the quota or policy that the message names.",
    Stop.API_UNAVAILABLE: "Check the API server, the admission webhooks for routes, and that the"
    " prober may reach the API server.",
    Stop.INTERRUPTED: "Check that the operator and the API server are healthy, and run it again.",
}


def code_of(stop: Stop) -> Code:
    """The finding code for a reason that the prober gave for stopping."""
    return IngressCode.__members__.get(stop.name) or CommonCode[stop.name]


def stop_findings(spec: IngressSpec, facts: Facts, judgement: Judgement[IngressResults]) -> None:
    subject, good = str(facts.target), judgement.figures.get("largestPassingStep")
    where = _where(spec, facts) + (f" The last good step was {good:,.0f}." if good else "")
    if trip := facts.trip:
        message = f"{trip.replica} {trip.evidence}. {where}"
        pod = f"Pod/{trip.replica}"
        judgement.findings.append(error(trip.code, pod, message, _AFTER_A_TRIP[trip.code]))
    if not facts.ended or not (stop := facts.ended.stop):
        return
    evidence = facts.ended.evidence
    if stop in _COULD_NOT_MEASURE:
        if rejected := facts.current and facts.current.rejected:
            evidence = (
                f"{counted(len(rejected), 'route')} rejected, first {rejected[0]}. {evidence}"
            )
        judgement.unmeasured.append(
            warning(code_of(stop), subject, evidence, _COULD_NOT_MEASURE[stop])
        )
    elif not facts.disturbed:
        remedy = CONTROLLER_FELL_SHORT[stop]
        judgement.findings.append(error(code_of(stop), subject, f"{evidence} {where}", remedy))


def _where(spec: IngressSpec, facts: Facts) -> str:
    if facts.sweeping_to:
        return f"The run stopped at {counted(facts.sweeping_to, 'replica')}."
    if facts.current:
        return f"The run stopped at {facts.current.created:,} of {spec.steps[-1]:,} routes."
    return f"The run stopped {'at the cold start' if facts.steps else 'before its first step'}."


def symptoms(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    if (cold := facts.cold_start) and cold.unserved_while_ready_ms and not facts.disturbed:
        message = (
            f"The new replica {cold.replica} was Ready, and so got traffic, for"
            f" {format_ms(cold.unserved_while_ready_ms)} before it served every route."
        )
        remedy = "Delay its readiness probe as results.capacity recommends."
        yield error(IngressCode.READY_BEFORE_SERVING, f"Pod/{cold.replica}", message, remedy)
    if delayed := [each for each in facts.failed_writes if each.delayed]:
        last = delayed[-1].evidence
        message = f"{counted(len(delayed), 'write')} had to be made again. The last: {last}"
        remedy = "Check the API server's health, or lower spec.writesPerSecond."
        yield warning(IngressCode.WRITES_DELAYED, "API server", message, remedy)
    yield from _reload_symptoms(facts, steps)


def _reload_symptoms(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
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
            remedy = "Do not take its log or metrics for proof that routes are served."
            yield warning(IngressCode.RELOADED_BUT_NOT_SERVED, f"Pod/{name}", message, remedy)
            return
