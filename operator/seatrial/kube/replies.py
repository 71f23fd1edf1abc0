"""Checks that a successful reply is what was asked for.

A proxy or a load balancer in front of the API server may answer 200 with a page of its own. That is
raised as Unavailable, so that callers retry it like any other outage.
"""

import json
import re
from typing import Any

from seatrial.kube.errors import KubeError, Unavailable, error_from
from seatrial.model.base import Json

_ROOT = r"/(api|apis/[^/]+)/[^/]+"
# The fields that the reply to a request must have. The first pattern that matches decides.
_REQUIRED_FIELDS = {
    re.compile(pattern): [each.split(".") for each in fields]
    for pattern, fields in {
        "GET /version": ["gitVersion"],
        "GET /openapi/v3.*": ["paths"],
        "GET /apis": ["groups"],
        "GET /(api|apis/[^/]+)": ["versions"],
        f"GET {_ROOT}": ["resources"],
        "GET /api/v1/nodes/[^/]+/proxy/.*": [],  # a kubelet answers these
        f"GET {_ROOT}(/namespaces/[^/]+)?/[^/]+": ["items", "metadata"],
        f"POST {_ROOT}/selfsubjectaccessreviews": ["status.allowed"],
        f"POST {_ROOT}/selfsubject[^/]+": ["status"],
        "DELETE .*": ["kind"],
        ".*": ["metadata.name"],
    }.items()
}


def parse_reply(method: str, path: str, content: bytes) -> Json:
    """`path` is relative to the server's address."""
    request = f"{method} {path.partition('?')[0].rstrip('/')}"
    required = next(fields for key, fields in _REQUIRED_FIELDS.items() if key.fullmatch(request))
    reply = _json_object(content)
    if reply is None or not all(_has(reply, *each) for each in required):
        raise Unavailable(f"the server does not answer as a Kubernetes API server to {request}")
    return reply


def parse_event(line: bytes) -> Json:
    """One line of a watch. An event of type ERROR is returned too: see `error_in`."""
    event = _json_object(line) or {}
    is_error = event.get("type") == "ERROR" and isinstance(event.get("object"), dict)
    if not (is_error or ("type" in event and _has(event, "object", "metadata", "resourceVersion"))):
        raise Unavailable("the watch sent a line that is not a whole event")
    return event


def error_in(status: Json) -> KubeError:
    """The exception for the Status object of an ERROR event."""
    return error_from(status.get("code", 500), json.dumps(status))


def _json_object(content: bytes) -> Json | None:
    try:
        value = json.loads(content)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _has(value: Any, *path: str) -> bool:
    """Whether the field is there. It may be null, as the items of an empty list are."""
    for key in path:
        if not (isinstance(value, dict) and key in value):
            return False
        value = value[key]
    return True
