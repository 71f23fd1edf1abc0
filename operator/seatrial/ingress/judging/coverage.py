"""The findings that say what a scale test could not observe, so that a pass is not overrated."""

from collections.abc import Iterator

from seatrial.ingress.facts import Facts, Reloads, Step
from seatrial.ingress.judging.causes import PROBER_OVERLOAD_REMEDY
from seatrial.ingress.judging.results import usage_of
from seatrial.ingress.pod.config import KUBELET, LOGS, METRICS
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, info, warning

USAGE_REMEDY = (
    "Reading memory takes --read-usage in the namespace's `seatrial grant`. If the kubelets sign"
    " their own certificates, it also takes spec.controller.insecureKubeletTLS."
)

_BACKEND_REMEDY = "Use spec.pods to give the backend more CPU, or a quieter node."
_MAX_SKIPPED_SHARE = 0.05
_MAX_EXCUSED_SHARE = 0.25
_NOTABLE_STALL_MS = 2000


def describe_step(step: Step) -> str:
    size = f" on {counted(step.sweep_size, 'replica')}" if step.sweep_size else ""
    return f"{counted(step.routes, 'route')}{size}"


def overload(step: Step) -> Finding | None:
    """Return a finding if so many requests proved nothing that failures may have been missed."""
    skipped, excused = step.traffic.skipped, step.traffic.excused
    if excused > (step.traffic.requests + excused) * _MAX_EXCUSED_SHARE:
        message = (
            f"At {describe_step(step)}, {excused:,} of {step.traffic.requests + excused:,} requests"
            " say nothing about the controller, because the test's own backend stalled."
        )
        return warning(IngressCode.BACKEND_STALLED, "spec.pods", message, _BACKEND_REMEDY)
    if skipped <= (step.traffic.requests + skipped) * _MAX_SKIPPED_SHARE:
        return None
    message = (
        f"At {describe_step(step)} the prober could not keep its schedule for {skipped:,} of"
        f" {step.traffic.requests + skipped:,} requests, so it may miss failures."
    )
    return warning(IngressCode.PROBER_OVERLOADED, "spec.traffic", message, PROBER_OVERLOAD_REMEDY)


def coverage_findings(spec: IngressSpec, facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    subject, finished = str(facts.target), [step for step in steps if step.finished]
    stalls, excused = facts.backend_stalls_ms, sum(step.traffic.excused for step in steps)
    if stalls and (excused or max(stalls) > _NOTABLE_STALL_MS):
        message = (
            f"The test's own backend stalled {counted(len(stalls), 'time')}, for up to"
            f" {format_ms(max(stalls))}. That is not held against the controller: the results leave"
            f" out {counted(excused, 'failed request')}, and"
            " any change that it delayed."
        )
        yield warning(IngressCode.BACKEND_STALLED, "spec.pods", message, _BACKEND_REMEDY)
    if names := sorted(facts.unprobed):
        message = f"These replicas were not running at the start: {', '.join(names)}."
        remedy = "Run it again while the controller's size is steady, to cover them too."
        yield warning(IngressCode.REPLICA_NOT_PROBED, f"Pod/{names[0]}", message, remedy)
    if finished and spec.traffic.held_connections and not held_seconds(finished):
        message = "No WebSocket was seen to last through a change."
        yield warning(IngressCode.WEB_SOCKETS_NOT_HELD, subject, message, websocket_remedy(spec))
    if address := facts.controller.address:
        message = (
            f"Requests went only to {address.name}. Replicas, reloads, memory and restarts were not"
            " observed or guarded."
        )
        yield info(
            IngressCode.PROBED_BY_ADDRESS,
            subject,
            message,
            "Use spec.controller.selector if you can.",
        )
        return
    remedy = "Use the propagation times instead, which are measured for any controller."
    if facts.profile.in_place:
        message = f"{facts.profile.title} does not reload: it applies changes in place."
        yield info(IngressCode.NO_RELOADS, subject, message, remedy)
    elif reason := next(filter(None, (why_no_reloads(facts, step) for step in finished)), None):
        yield (warning if facts.reload_source else info)(
            IngressCode.RELOADS_NOT_OBSERVED, subject, reason, remedy
        )
    if reason := next(filter(None, (why_no_usage(facts, step) for step in finished)), None):
        message = f"{reason} So the memory guard was not active."
        yield warning(IngressCode.USAGE_NOT_OBSERVED, subject, message, USAGE_REMEDY)


def websocket_remedy(spec: IngressSpec) -> str:
    if not spec.traffic.held_connections:
        return "Set spec.traffic.heldConnections above 0."
    return (
        "Let the controller and any load balancer carry WebSockets. If that takes an annotation,"
        " add it to spec.routes.annotations."
    )


def held_seconds(steps: list[Step]) -> float:
    """Return the longest time for which a WebSocket stayed open after a route change."""
    return max((step.traffic.held_after_change_ms for step in steps), default=0) / 1000


def why_no_reloads(facts: Facts, step: Step) -> str | None:
    """Explain why some replica's reloads are unknown for this step. None if all are known."""
    profile, source = facts.profile, facts.reload_source
    if not source:
        return f"Seatrial cannot tell whether or when {profile.title} reloads."
    for name in step.replicas:
        if read_errors := step.read_errors.get((name, source)):
            return f"The {source.lower()} of {name} could not be read: {read_errors}."
        # If the log lacks some reloads, those could be the slowest, so the rest prove nothing.
        timed = len(step.reloads.get(name, Reloads()).ms)
        if source == LOGS and profile.every_change_reloads and timed < len(step.samples):
            return (
                f"At {describe_step(step)} the log of {name} shows"
                f" {counted(timed, 'whole reload')} in the format of {profile.title}, for"
                f" {counted(len(step.samples), 'timed change')}."
            )
        if name not in step.reloads:
            return f"At {describe_step(step)} the {source.lower()} of {name} show no reload."
    return None


def why_no_usage(facts: Facts, step: Step) -> str | None:
    """Explain why some replica's memory is unknown for this step. None if all are known."""
    source, _ = usage_of(step)
    tried = [source] if source else [KUBELET] if facts.reads_kubelets else [METRICS]
    for (name, its_source), read_errors in step.read_errors.items():
        if name in step.replicas and its_source in tried:
            whose = "its kubelet" if its_source == KUBELET else "its metrics"
            return f"The memory of {name} could not be read from {whose}: {read_errors}."
    if source:
        return None
    if facts.reads_kubelets:
        return f"At {describe_step(step)} the kubelets did not report every replica's memory."
    return "The controller does not report its own memory, and the runner may not read kubelets."
