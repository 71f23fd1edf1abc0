"""Sizes the controller's memory, and explains what the test did to keep the controller safe."""

import math
from collections.abc import Iterator

from seatrial.ingress.facts import Facts, Step
from seatrial.ingress.judging.coverage import USAGE_REMEDY, describe_step
from seatrial.ingress.judging.remedies import SERIAL_RELOADS_REMEDY
from seatrial.ingress.judging.results import usage_of
from seatrial.ingress.pacing import paced_samples
from seatrial.ingress.pod.records import HoldReason
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import Cost, Recommendation, StepResult
from seatrial.model.quantity import format_mebibytes, parse_quantity
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, info, warning

REQUEST_HEADROOM = 1.25
_LIMIT_HEADROOM = 2
# Readings have missed up to a third of the peak of a reload.
_UNSEEN_PEAK = 1.5
_SPARE_GENERATIONS = 4
_GRAIN = 16 * 2**20


def size_memory(advice: Recommendation, steps: list[StepResult]) -> None:
    costs = [step.controller for step in steps if step.controller and step.peak_memory_bytes]
    if not costs:
        advice.reasoning.append("Memory and CPU were not observed, so they are not sized.")
    elif generation := max(cost.generation_bytes or 0 for cost in costs):
        _size_for_reloads(advice, max(costs, key=_reload_peak), generation)
    else:
        peak = max(cost.peak_memory_bytes or 0 for cost in costs)
        advice.memory_request, advice.memory_limit = request_and_limit(peak)
        advice.reasoning.append(
            f"Memory peaked at {format_mebibytes(peak)}. The request is {REQUEST_HEADROOM:g} times"
            f" that and the limit {_LIMIT_HEADROOM:g} times, since readings can miss a brief peak."
        )


def request_and_limit(peak: int) -> tuple[str, str]:
    """Size a container that has no old workers."""
    request, limit = (_round_up(peak * each) for each in (REQUEST_HEADROOM, _LIMIT_HEADROOM))
    return format_mebibytes(request), format_mebibytes(limit)


def _reload_peak(cost: Cost) -> float:
    read, recorded = cost.peak_memory_bytes or 0, cost.high_water_memory_bytes
    return max(read, recorded) if recorded else read * _UNSEEN_PEAK


def _size_for_reloads(advice: Recommendation, cost: Cost, generation: int) -> None:
    peak = _reload_peak(cost)
    request = _round_up(peak * REQUEST_HEADROOM)
    limit = max(_round_up(peak + _SPARE_GENERATIONS * generation), request)
    advice.memory_request, advice.memory_limit = format_mebibytes(request), format_mebibytes(limit)
    advice.old_worker_generations = int((limit - peak) // generation)
    if cost.high_water_memory_bytes:
        basis = f"The kernel recorded a peak of {format_mebibytes(peak)}"
    else:
        advice.extrapolated += ["memoryRequest", "memoryLimit"]
        basis = (
            f"Readings reached {format_mebibytes(cost.peak_memory_bytes or 0)}. They miss the peak"
            f" of a reload, which is taken to be {format_mebibytes(peak)}"
        )
    advice.reasoning.append(
        f"{basis}, and the request is {REQUEST_HEADROOM:g} times that, rounded up. Above that peak,"
        f" the limit allows {counted(advice.old_worker_generations, 'generation')} of old workers,"
        f" of up to {format_mebibytes(generation)} each. While clients hold connections, every"
        " reload leaves one until the drain time ends, so add that much for each further change in"
        " that time."
    )


def _round_up(amount: float) -> int:
    return math.ceil(amount / _GRAIN) * _GRAIN


def memory_findings(spec: IngressSpec, facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    subject = str(facts.target)
    if held := facts.held_back.get(HoldReason.MEMORY):
        message = f"Writes waited {format_ms(held.ms or 0)} in all for memory. {held.evidence}"
        if held.released:
            message += " The test closed its held connections, so that old workers could exit."
        remedy = "Changes by others do not wait. Give the controller room for more old workers."
        # Most waits are only for the kubelet's next reading.
        yield (warning if held.released else info)(
            IngressCode.WAITED_FOR_MEMORY, subject, message, remedy
        )
    if held := facts.held_back.get(HoldReason.MEMORY_UNKNOWN):
        message = (
            f"{held.evidence} So memory was not guarded, and the test spaced its changes out to"
            " leave few old workers."
        )
        if enough := paced_samples(spec):
            message += f" To end in time, it took as few as {enough} samples at each step."
        by_address = "Use spec.controller.selector instead of address. " * bool(
            facts.controller.address
        )
        yield warning(IngressCode.CHANGES_PACED, subject, message, by_address + USAGE_REMEDY)
    if held := facts.held_back.get(HoldReason.ADMISSION):
        message = f"{held.evidence} So routes were loaded more slowly than spec.writesPerSecond."
        remedy = (
            "Check the admission webhooks for routes, which other people's writes wait for too."
            f" {facts.profile.webhook_advice}"
        ).strip()
        yield info(IngressCode.LOAD_SLOWED, "API server", message, remedy)
    if facts.serial_reloads:
        message = (
            "The controller puts each reload off until all old workers have exited"
            " (enable-serial-reloads), so one lasting connection delays everyone's changes by up to"
            " the drain time. The test closed its own held connections."
        )
        yield warning(IngressCode.SERIAL_RELOADS, subject, message, SERIAL_RELOADS_REMEDY)
    yield from _control_plane_findings(facts, steps)
    if spec.thresholds.memory is not None:
        yield from _peaks_above(float(parse_quantity(spec.thresholds.memory)), steps)


def _control_plane_findings(facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    code, subject = IngressCode.CONTROL_PLANE_NOT_OBSERVED, str(facts.target)
    if why := facts.control_plane_missed:
        message = f"The control plane that feeds the proxies was neither guarded nor sized. {why}"
        remedy = "Grant --read-controller for its namespace, or set spec.controller.controlPlane."
        yield warning(code, subject, message, remedy)
    elif plane := facts.control_plane:
        read = {name for step in steps for name, _ in step.usage}
        unread = [pod.replica.name for pod in plane.pods if pod.replica.name not in read]
        if unread and any(step.finished for step in steps):
            message = f"The memory of {unread[0]}, in the control plane, was not read or guarded."
            yield warning(code, subject, message, USAGE_REMEDY)


def _peaks_above(limit: float, steps: list[Step]) -> Iterator[Finding]:
    """Warn of a step whose readings kept to the threshold, but whose peak did not."""
    for step in steps:
        for name, usage in usage_of(step)[1].items():
            if (usage.peak_memory or 0) <= limit < (usage.high_water or 0):
                message = (
                    f"At {describe_step(step)} the readings of {name} kept to the threshold, but"
                    f" between them it used {format_mebibytes(usage.high_water or 0)}."
                )
                remedy = "Give the controller a memory request that covers that peak."
                yield warning(IngressCode.BRIEF_MEMORY_PEAK, "thresholds.memory", message, remedy)
                return
