"""The errors that stop a GatedDatabaseCluster ("gate"), and their translation into findings.

A finding is an entry in the status with a code, a message and a remedy. API errors often quote the
rejected manifest, which may contain secrets, so they are redacted here.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from seatrial.gate.redaction import redacted
from seatrial.gate.resource import Gate
from seatrial.gate.templates import Template
from seatrial.kube.errors import (
    AlreadyExists,
    Denied,
    Refused,
    Unavailable,
    UnknownKind,
    is_webhook_failure,
)
from seatrial.kube.resources import Resource
from seatrial.model.codes.common import CommonCode
from seatrial.model.codes.gate import GateCode
from seatrial.model.gate import GatePhase, ObjectRecord
from seatrial.model.quantity import parse_quantity
from seatrial.model.status import Finding
from seatrial.model.verdict import error
from seatrial.runtime.errors import Blocked, missing_grant

_QUANTITY_PATH = re.compile(r"\.resources\.(requests|limits)\.|\.sizeLimit$")

IN_PLAIN_GRANT = {"configmaps", "jobs.batch", "services", "statefulsets.apps"}
"""The resources that `seatrial grant` allows without any flag."""


class Failed(Exception):
    """The gate has failed, and stays so until it is edited or rerun."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class OverQuota(Blocked):
    """A ResourceQuota refused a dry run. Placeholder pods may be what fills the quota."""

    api_message = ""
    """The API server's message, redacted."""


class NotServed(Blocked):
    """The API server does not serve a kind, or that version of it."""


BLOCKING_ERRORS = (Blocked, Refused, Unavailable)
"""Errors that block a gate only while their cause lasts. The gate retries them with a backoff."""


def grant_flag(resource: Resource, namespace: str | None, home: str) -> str:
    """The `seatrial grant` flag that allows the resource, or "" if it needs none.

    `home` is the gate's namespace.
    """
    name = f"{resource.plural}.{resource.group}".rstrip(".")
    if namespace is None:
        return f"--cluster-resource {name}"
    if namespace != home:
        return f"--resource-in {namespace}/{name}"
    return "" if name in IN_PLAIN_GRANT else f"--resource {name}"


def is_transient(problem: Exception, phase: GatePhase, *, editing: bool) -> bool:
    """Whether the error is an API outage that should leave a Ready gate's status unchanged.

    A 500 from a webhook, or in reply to an edit, may be permanent. So those are reported.
    """
    outage = isinstance(problem, Unavailable) and not editing and not is_webhook_failure(problem)
    return outage and phase in (GatePhase.READY, GatePhase.UPDATING)


def finding_for(gate: Gate, problem: Exception, grant_flags: str) -> Finding:
    """The finding for an error that blocks the gate.

    `grant_flags` are the `seatrial grant` flags to suggest if a permission is missing.
    """
    if isinstance(problem, Blocked | Failed):
        return problem.finding
    if isinstance(problem, Denied):
        return missing_grant(gate.namespace, problem, grant_flags).finding
    if isinstance(problem, UnknownKind):
        message = "The cluster no longer serves a kind that the gate needs."
        return error(GateCode.KIND_NOT_FOUND, "API server", message, "Install its CRD again.")
    words = gate.redact(str(problem)).rstrip(".")
    if isinstance(problem, Refused):
        message = f"The API server refuses a request: {words}."
        return error(
            CommonCode.REQUEST_REFUSED, "API server", message, "Change the policy that refuses it."
        )
    message = f"A request to the API server keeps failing: {words}."
    remedy = "If the error names a webhook, repair that. Otherwise check the API server's health."
    return error(CommonCode.API_UNAVAILABLE, "API server", message, remedy)


def step_failed_remedy(gate: Gate) -> str:
    return f"Fix the cause. To run the step again, edit it or {gate.rerun_hint}."


def outcome_unknown_remedy(gate: Gate) -> str:
    return f"If the step did its work, remove it from the spec. Otherwise {gate.rerun_hint}."


def unknown_kind(record: ObjectRecord) -> Blocked:
    message = f"The cluster has no kind {record.kind} in {record.api_version}."
    remedy = "Install its operator, or correct the kind and apiVersion: see kubectl api-resources."
    return NotServed(GateCode.KIND_NOT_FOUND, record.subject, message, remedy)


def already_exists(template: Template) -> Blocked:
    message = f"{template} exists already, and this gate leaves it untouched."
    remedy = "Use another name, or delete that object. A step never adopts an existing one."
    if template.field.startswith("spec.database"):
        remedy = "Use another name, or set spec.database.adopt to take it over."
    elif template.field.startswith(("spec.beforeDelete", "spec.teardown")):
        remedy = "Use another name. That object may be an earlier gate's final backup."
    return Blocked(GateCode.ALREADY_EXISTS, str(template), message, remedy)


@contextmanager
def refusals(template: Template, what: str) -> Iterator[None]:
    """Translate API errors about the template into findings, with its values redacted.

    `what` names the request in the message, as in "the edit of Job/seed".
    """
    try:
        yield
    except Denied:
        raise
    except UnknownKind:
        raise unknown_kind(template.record) from None
    except AlreadyExists:
        raise already_exists(template) from None
    except Refused as problem:
        if "custom resource definition is terminating" in str(problem):
            raise unknown_kind(template.record) from None
        words = redacted(str(problem), template.body).rstrip(".")
        message = f"The API server refuses {what}: {words}."
        remedy = f"Correct {template.field}, or the quota or policy that the message names."
        if "quantit" in str(problem) and (path := next(_bad_quantities(template.body), None)):
            message = f"{path} of {template} is not a quantity such as 250m or 1Gi."
            remedy = f"Correct {template.field}."
        # A quota error has no distinct reason or status code.
        if "exceeded quota" not in str(problem):
            raise Blocked(GateCode.TEMPLATE_REFUSED, template.field, message, remedy) from None
        refusal = OverQuota(GateCode.TEMPLATE_REFUSED, template.field, message, remedy)
        refusal.api_message = words
        raise refusal from None
    except Unavailable as problem:
        raise Unavailable(redacted(str(problem), template.body)) from None


def _bad_quantities(value: object, path: str = "") -> Iterator[str]:
    """The paths of malformed quantities, which the API server's error does not name."""
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _bad_quantities(each, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, each in value.items():
            if key != "metadata":
                yield from _bad_quantities(each, f"{path}.{key}" if path else key)
    elif isinstance(value, str) and _QUANTITY_PATH.search(path):
        try:
            parse_quantity(value)
        except ValueError:
            yield path
