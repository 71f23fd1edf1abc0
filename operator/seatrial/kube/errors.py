"""The exceptions for failed API requests, and which reply gives which."""

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenacity import RetryCallState


class KubeError(Exception):
    """The base class of every failed request or login."""


class NoLogin(KubeError):
    """There are no usable credentials."""


class Unavailable(KubeError):
    """A transient failure: no answer, a 429 or 5xx, or a reply that is not the API server's."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotBegun(Unavailable):
    """The server has done nothing about the request, so it is safe to send again."""


class Throttled(NotBegun):
    """429 Too Many Requests."""


class Refused(KubeError):
    """The server understood and said no: validation, admission, a quota, or a subclass's reason."""


class Denied(Refused):
    """RBAC lacks a rule."""


class NotFound(Refused):
    pass


class UnknownKind(NotFound):
    """The server has no such kind, usually because its CRD is not installed."""


class Conflict(Refused):
    """A precondition or a resource version did not match."""


class AlreadyExists(Conflict):
    pass


class Expired(Refused):
    """410 Gone: the resource version is too old to continue a list or a watch from."""


def is_webhook_failure(problem: BaseException | None) -> bool:
    """Whether an admission or a conversion webhook gave no answer, as opposed to a refusal."""
    return isinstance(problem, Unavailable) and "webhook" in str(problem)


def failure_in(state: "RetryCallState") -> BaseException | None:
    """The exception of tenacity's last attempt."""
    return state.outcome.exception() if state.outcome else None


def retry_after(problem: BaseException | None) -> float:
    """The seconds that the server has asked us to wait, or 0 if it has not asked."""
    return problem.retry_after if isinstance(problem, Unavailable) else 0


def error_from(code: int, body: bytes | str, retry_after: str = "") -> KubeError:
    """The exception for a failed response, whose body is usually a Status object."""
    try:
        status = json.loads(body)
        message, reason = str(status["message"]), status.get("reason")
    except (ValueError, TypeError, KeyError):
        text = body.decode(errors="replace") if isinstance(body, bytes) else body
        message, reason = f"HTTP {code}: {text.strip()[:200]}", None
    if 300 <= code < 400:
        return Unavailable("the server redirects elsewhere, as a proxy's login page would")
    if code == 401:
        return NoLogin(message)
    # Server-side apply answers a misspelt field with a 500.
    if code == 500 and message.startswith("failed to create typed patch object"):
        return Refused(message)
    if code == 429 or code >= 500:
        unavailable = Throttled if code == 429 else Unavailable
        return unavailable(message, int(retry_after) if retry_after.isdecimal() else 0)
    # Quotas and admission answer 403 too. Only the authorizer words it this way.
    if code == 403 and '" cannot ' in message and ' User "' in message:
        return Denied(message)
    if code == 404 and (reason is None or "could not find the requested resource" in message):
        return UnknownKind(message)
    if code == 409:
        return (AlreadyExists if reason == "AlreadyExists" else Conflict)(message)
    return {404: NotFound, 410: Expired}.get(code, Refused)(message)
