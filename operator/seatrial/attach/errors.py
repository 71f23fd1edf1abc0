"""Finds the cause in an error of Kubernetes or of a CSI driver, and keeps errors by cause."""

import re
from collections.abc import Callable

from seatrial.attach.facts import Failure, Failures
from seatrial.model.base import Json
from seatrial.model.codes.attach import AttachCode

_DRIVERS_LIMIT = re.compile(
    "code = ResourceExhausted|AttachmentLimitExceeded|maximum number of data disks"
    "|maximum_persistent_disks",
    re.IGNORECASE,
)
_THROTTLED = re.compile("rate ?limit|throttl|too many requests", re.IGNORECASE)
_UNREGISTERED = re.compile(
    'does not contain driver|csinode\\.storage\\.k8s\\.io "[^"]*" not found'  # the attacher
    "|not found in the list of registered CSI driver"  # the kubelet
)
_TIMED_OUT_CALL = re.compile("DeadlineExceeded|context deadline exceeded")
_ATTACHER_GAVE_UP = "code = DeadlineExceeded"
# Errors that are closer together than this are of several volumes, and not of a retry.
_SAME_ATTEMPT_SECONDS = 0.25
# By default the provisioner gives a call 10 s and the attacher 15 s, so a slow driver also shows as
# an error. That error is reported, but its time goes to the slow driver.
_ERROR_OF = {
    AttachCode.SLOW_PROVISION: AttachCode.PROVISION_ERROR,
    AttachCode.SLOW_ATTACH: AttachCode.ATTACH_ERROR,
}


def provision_cause(message: str) -> AttachCode:
    is_slow = _TIMED_OUT_CALL.search(message)
    return AttachCode.SLOW_PROVISION if is_slow else AttachCode.PROVISION_ERROR


def attach_cause(message: str) -> AttachCode:
    if _ATTACHER_GAVE_UP in message:
        return AttachCode.SLOW_ATTACH
    if _UNREGISTERED.search(message):
        return AttachCode.DRIVER_NOT_REGISTERED
    is_full = _DRIVERS_LIMIT.search(message) and not _THROTTLED.search(message)
    return AttachCode.ATTACH_LIMIT if is_full else AttachCode.ATTACH_ERROR


def mount_cause(message: str) -> AttachCode:
    if _UNREGISTERED.search(message):
        return AttachCode.DRIVER_NOT_REGISTERED
    return AttachCode.MOUNT_TIMEOUT if _TIMED_OUT_CALL.search(message) else AttachCode.MOUNT_ERROR


def error_code(failure: Failure) -> AttachCode:
    """The code of the finding that reports the error itself."""
    return _ERROR_OF.get(failure.cause, failure.cause)


def with_error(
    failures: Failures, cause: AttachCode, message: str, at: float, count: int = 1
) -> Failures:
    """Add one error. It has occurred at least `count` times."""
    by_cause = {each.cause: each for each in failures}
    known = by_cause.get(cause) or Failure(cause, at, at, message)
    by_cause[cause] = Failure(
        cause,
        min(known.first, at),
        max(known.last, at),
        message if at >= known.last else known.message,
        max(known.count + (at >= known.last + _SAME_ATTEMPT_SECONDS), count),
    )
    return tuple(sorted(by_cause.values(), key=lambda each: each.last))


def with_event(
    failures: Failures, cause_of: Callable[[str], AttachCode], event: Json, at: float
) -> Failures:
    """Add an Event that reports an error, or its repetition."""
    message = event.get("message") or ""
    return with_error(failures, cause_of(message), message, at, event.get("count") or 1)
