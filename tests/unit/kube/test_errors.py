import json

import pytest

from seatrial.kube import errors
from seatrial.kube.resources import PODS, Resource

RBAC = (
    'pods is forbidden: User "a" cannot create resource "pods" in API group "" in the namespace "b"'
)


@pytest.mark.parametrize(
    ("code", "reason", "message", "kind"),
    [
        (401, "Unauthorized", "Unauthorized", errors.NoLogin),
        (403, "Forbidden", RBAC, errors.Denied),
        (403, "Forbidden", 'pods "a" is forbidden: exceeded quota: small', errors.Refused),
        (404, "NotFound", 'pods "a" not found', errors.NotFound),
        (404, "NotFound", "the server could not find the requested resource", errors.UnknownKind),
        (409, "AlreadyExists", 'pods "a" already exists', errors.AlreadyExists),
        (409, "Conflict", "Precondition failed", errors.Conflict),
        (410, "Expired", "too old resource version", errors.Expired),
        (422, "Invalid", "spec: Required value", errors.Refused),
        (429, "TooManyRequests", "later", errors.Throttled),
        (500, "", "failed to create typed patch object: .spec.a: not declared", errors.Refused),
        (500, "InternalError", "etcdserver: leader changed", errors.Unavailable),
        (503, "ServiceUnavailable", "later", errors.Unavailable),
    ],
)
def test_a_status_becomes_its_error(code, reason, message, kind):
    problem = errors.error_from(code, json.dumps({"reason": reason, "message": message}))
    assert (type(problem), str(problem)) == (kind, message)


def test_a_proxys_page_is_quoted_and_its_pause_obeyed():
    problem = errors.error_from(502, b"<h1>Bad \xff gateway</h1>", "7")
    assert "Bad" in str(problem)
    assert problem.retry_after == 7


def test_names_cannot_change_the_path():
    assert PODS.path("a/b", "../c?d") == "/api/v1/namespaces/a%2Fb/pods/..%2Fc%3Fd"
    assert Resource("a/b/v1", "C", "cs").path("n") == "/apis/a%2Fb/v1/namespaces/n/cs"
