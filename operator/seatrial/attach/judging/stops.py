"""Builds the findings about pods that stay Terminating, slow detaches and stuck attachments."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator

from seatrial.attach.errors import error_code
from seatrial.attach.facts import Attachment, Facts
from seatrial.attach.judging.catalog import CAUSES, describe_attach_errors
from seatrial.attach.judging.phases import detach_ms, driver_detach_ms
from seatrial.model.attach import AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.duration import format_ms
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, error, info, warning

_SLOW_MS = 2000
_MAX_NAMED = 5
_REMEDY = CAUSES[AttachCode.SLOW_DETACH].remedy


def stop_findings(spec: AttachSpec, facts: Facts, reported: list[Finding]) -> Iterator[Finding]:
    """`reported` holds the findings about the starts, which are not repeated."""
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
        yield _stuck_finding(held, error, was_stopped=True)
    else:
        yield from _slow_detach(spec, facts, reported)
    yield from _stuck_attachments(facts)


def _stuck_attachments(facts: Facts) -> Iterator[Finding]:
    """Report the observed volumes that are stuck although no pod has timed out on them."""
    unready = [start for start in facts.starts if not start.ready]
    reported = [it for start in unready for it in start.attachments if it.failures]
    reported += [it for start in unready if start.timed_out for it in start.attachments]
    reported += [it for start in unready if start.timed_out for it in start.blockers]
    known = set(map(_operation, reported))
    by_cause: defaultdict[AttachCode, list[Attachment]] = defaultdict(list)
    for each in facts.stuck_attachments:
        if _operation(each) not in known:
            by_cause[_why_stuck(each)[0]].append(each)
    for found in by_cause.values():
        yield _stuck_finding(found, warning)


def _operation(attachment: Attachment) -> tuple[str, str, bool]:
    return attachment.volume, attachment.node, attachment.detach_requested is not None


def _why_stuck(attachment: Attachment) -> tuple[AttachCode, str]:
    if attachment.detach_requested:
        return AttachCode.SLOW_DETACH, attachment.detach_error or "the driver gave no error."
    if attachment.failures:
        latest = attachment.failures[-1]
        return error_code(latest), describe_attach_errors(attachment, latest)
    if attachment.picked_up:
        return AttachCode.SLOW_ATTACH, "the driver gave no error."
    return AttachCode.ATTACH_QUEUE, "the attacher has not taken it up."


def _stuck_finding(
    stuck: list[Attachment], make: Callable[..., Finding], *, was_stopped: bool = False
) -> Finding:
    """`was_stopped` says that their pods are gone, so that they should all be detaching."""
    first = max(stuck, key=lambda each: each.detach_error is not None)
    if was_stopped and first.detach_requested is None:
        code, why = AttachCode.SLOW_DETACH, "the node never released it."
        remedy = "Check that node's kubelet and node plugin."
    else:
        code, why = _why_stuck(first)
        remedy = CAUSES[code].remedy
    step = "detach" if code is AttachCode.SLOW_DETACH else "attach"
    others = [each.volume for each in stuck if each is not first][:_MAX_NAMED]
    message = (
        f"{counted(len(stuck), 'volume')} stuck in {step}. {first.volume} on {first.node}: {why}"
    )
    if others:
        message = f"{message.rstrip('.')}. The others include {', '.join(others)}."
    return make(code, f"PersistentVolume/{first.volume}", message, remedy)


def _slow_detach(spec: AttachSpec, facts: Facts, reported: list[Finding]) -> Iterator[Finding]:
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
    too_slow = limits.detach_p95 is not None and any(
        (detach_ms(stop) or 0) > limits.detach_p95 * 1000 for stop in stops
    )
    if too_slow or all(each.code != AttachCode.SLOW_DETACH for each in reported):
        make = warning if too_slow else info
        yield make(AttachCode.SLOW_DETACH, f"CSIDriver/{worst.driver}", message, _REMEDY)


def _driver_ms(attachment: Attachment) -> float:
    return driver_detach_ms(attachment) or 0
