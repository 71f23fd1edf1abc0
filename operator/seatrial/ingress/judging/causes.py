"""The findings that explain why a scale test stopped early, and which other problems it saw."""

from collections.abc import Iterator

from seatrial.ingress.facts import LOST_READINESS, RESTARTED, Facts, Step
from seatrial.ingress.judging.reloads import failed_reloads, reload_findings, stuck_replicas
from seatrial.ingress.judging.remedies import (
    SERIAL_RELOADS_REMEDY,
    UPSTREAM_REMEDY,
    connection_remedy,
    first_routes_remedy,
    headroom_remedy,
    lacks_memory_limit,
    restart_remedy,
)
from seatrial.ingress.judging.timing import explain_failures
from seatrial.ingress.pod.records import Ended, StopReason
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
    StopReason.BACKEND_NOT_REACHED: UPSTREAM_REMEDY,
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
_REMEDIES_BY_EVIDENCE = {
    StopReason.CANARY_NOT_SERVED: first_routes_remedy,
    StopReason.CONTROLLER_UNREACHABLE: connection_remedy,
    StopReason.NO_ROOM_FOR_RELOAD: headroom_remedy,
}


def code_of(stop: StopReason) -> Code:
    """The finding code for a reason that the prober gave for stopping."""
    return IngressCode.__members__.get(stop.name) or CommonCode[stop.name]


def stop_findings(spec: IngressSpec, facts: Facts, judgement: Judgement[IngressResults]) -> None:
    """Add findings for a guard that stopped the run, and for a prober that stopped by itself."""
    good = judgement.figures.get("largestPassingStep")
    where = _where(spec, facts) + (f" The last good step was {good:,.0f}." if good else "")
    if violation := facts.violation:
        message = f"{violation.replica} {violation.evidence}. {where}"
        pod = f"Pod/{violation.replica}"
        remedy = (
            restart_remedy(facts, violation)
            if violation.code == RESTARTED
            or (violation.short_of_memory and lacks_memory_limit(facts, violation.replica))
            else _VIOLATION_REMEDIES[violation.code]
        )
        judgement.findings.append(error(violation.code, pod, message, remedy))
    if facts.ended and facts.ended.stop:
        _explain_stop(spec, facts, facts.ended.stop, where, judgement)


def _explain_stop(
    spec: IngressSpec,
    facts: Facts,
    stop: StopReason,
    where: str,
    judgement: Judgement[IngressResults],
) -> None:
    assert facts.ended
    subject, evidence, stuck = str(facts.target), facts.ended.evidence, stuck_replicas(facts)
    if stuck and (failure := failed_reloads(facts, facts.steps)):
        judgement.findings.append(failure)
    deferring = facts.deferring_reloads.intersection(facts.ended.answers)
    is_broken = stuck or deferring or _siblings_serve(facts, facts.ended)
    if stop == StopReason.CANARY_NOT_SERVED and is_broken:
        # The controller was broken before the run began, and fails as if it had broken during it.
        stop = StopReason.NEVER_SERVED
    if choose_remedy := _REMEDIES_BY_EVIDENCE.get(stop):
        remedy = choose_remedy(spec, facts, facts.ended)
        judgement.unmeasured.append(warning(code_of(stop), subject, evidence, remedy))
    elif stop in _INCONCLUSIVE_REMEDIES:
        if rejected := facts.current and facts.current.rejected:
            evidence = (
                f"{counted(len(rejected), 'route')} rejected, first {rejected[0]}. {evidence}"
            )
        judgement.unmeasured.append(
            warning(code_of(stop), subject, evidence, _INCONCLUSIVE_REMEDIES[stop])
        )
    elif not facts.disrupted:
        remedy = CONTROLLER_FAILURE_REMEDIES[stop]
        if stuck:
            remedy = "Fix the failing reloads."
        elif deferring:
            evidence += " It puts off reloads until old workers exit (enable-serial-reloads)."
            remedy = SERIAL_RELOADS_REMEDY
        elif stop == StopReason.TRAFFIC_FAILING and facts.current:
            when, remedy = explain_failures([facts.current])
            evidence = f"{evidence} {when}".strip()
        judgement.findings.append(error(code_of(stop), subject, f"{evidence} {where}", remedy))


def _siblings_serve(facts: Facts, ended: Ended) -> bool:
    """Whether a replica lacks a route that others of the same Deployment serve."""
    pods = [pod for pod in facts.controller.pods if pod.deployment]
    serving = {pod.deployment for pod in pods if pod.replica.name not in ended.answers}
    return any(
        pod.deployment in serving and ended.answers.get(pod.replica.name) == "Http404"
        for pod in pods
    )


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
        remedy = (
            f"Delay its readiness probe: it served every route {format_ms(cold.serving_ms)} after"
            " its pod was created."
            if cold.serving_ms
            else "Read its log to see why it never served every route."
        )
        yield error(IngressCode.READY_BEFORE_SERVING, f"Pod/{cold.replica}", message, remedy)
    if delayed := [each for each in facts.failed_writes if each.delayed]:
        last = delayed[-1].evidence
        message = f"{counted(len(delayed), 'write')} had to be retried. The last error: {last}"
        remedy = "Check the API server's health, or lower spec.writesPerSecond."
        yield warning(IngressCode.WRITES_DELAYED, "API server", message, remedy)
    yield from reload_findings(facts, steps)
