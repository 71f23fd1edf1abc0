"""Builds the findings about pods that stay Terminating, and volumes that detach slowly or never."""

import statistics
from collections.abc import Iterator

from seatrial.attach.facts import Attachment, Facts
from seatrial.attach.judging.phases import detach_ms, driver_detach_ms, pod_ready_ms
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import format_ms
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, error, info, warning

_SLOW_MS = 2000
_REMEDY = "That time is spent in the storage driver: check its controller and external-attacher."


def stop_findings(spec: AttachSpec, facts: Facts) -> Iterator[Finding]:
    stuck = [stop for stop in facts.stops if stop.timed_out]
    if lingering := [stop for stop in stuck if stop.gone is None]:
        first = lingering[0]
        message = (
            f"{counted(len(lingering), 'deleted pod')} did not go away; the first was {first.pod}"
            f" on {first.node}."
        )
        remedy = "Check the pod's finalizers, and that node's kubelet and node plugin."
        make = warning if spec.observe else error
        yield make(AttachCode.STUCK_TERMINATING, f"Pod/{first.pod}", message, remedy)
    held = [it for stop in stuck if stop.gone for it in stop.attachments if not it.detached]
    if held:
        yield _never_detached(held)
    else:
        yield from _slow_detach(spec, facts)


def _never_detached(held: list[Attachment]) -> Finding:
    first = max(held, key=lambda each: each.detach_error is not None)
    if first.detach_requested is None:
        why, remedy = "the node never released it.", "Check that node's kubelet and node plugin."
    else:
        why, remedy = first.detach_error or "the driver gave no error.", _REMEDY
    message = (
        f"{counted(len(held), 'volume')} stuck in detach. {first.volume} on {first.node}: {why}"
    )
    return error(AttachCode.SLOW_DETACH, f"PersistentVolume/{first.volume}", message, remedy)


def _slow_detach(spec: AttachSpec, facts: Facts) -> Iterator[Finding]:
    limits, stops = spec.thresholds, [stop for stop in facts.stops if stop.is_sample]
    seen = facts.timed_detachments
    slow = [each for each in seen if _driver_ms(each) >= _SLOW_MS]
    if not slow:
        return
    times, worst = [_driver_ms(each) for each in slow], max(slow, key=_driver_ms)
    message = (
        f"{len(slow)} of {counted(len(seen), 'detachment')} waited for the driver, for a median of"
        f" {format_ms(statistics.median(times))}. The worst was from {worst.node}, with"
        f" {format_ms(max(times))}. {worst.detach_error or ''}"
    ).strip()
    delayed_a_start = any(
        pod_ready_ms(start) > limits.pod_ready_p95 * 1000 and _driver_ms(blocker) >= _SLOW_MS
        for start in facts.samples
        for blocker in start.blockers
    )
    too_slow = limits.detach_p95 is not None and any(
        (detach_ms(stop) or 0) > limits.detach_p95 * 1000 for stop in stops
    )
    make = warning if delayed_a_start or too_slow else info
    yield make(AttachCode.SLOW_DETACH, f"CSIDriver/{worst.driver}", message, _REMEDY)


def _driver_ms(attachment: Attachment) -> float:
    return driver_detach_ms(attachment) or 0
