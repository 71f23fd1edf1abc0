"""The findings for what the API server refuses of a template."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from seatrial.gate.redaction import redacted
from seatrial.gate.templates import Template
from seatrial.kube.errors import AlreadyExists, Denied, Refused, Unavailable, UnknownKind
from seatrial.model.gate import ObjectRecord
from seatrial.model.quantity import parse_quantity
from seatrial.runtime.problems import Blocked

_QUANTITY_PATH = re.compile(r"\.resources\.(requests|limits)\.|\.sizeLimit$")


class OverQuota(Blocked):
    """A refusal that placeholders may have caused."""

    words = ""
    """The API server's, redacted."""


class NotServed(Blocked):
    """The cluster lacks a kind, or that version of it."""


def unknown_kind(record: ObjectRecord) -> Blocked:
    message = f"The cluster has no kind {record.kind} in {record.api_version}."
    remedy = "Install the operator that brings it, or correct both by kubectl api-resources."
    return NotServed("KindNotFound", f"{record.kind}/{record.name}", message, remedy)


def already_exists(template: Template) -> Blocked:
    message = f"{template} exists already, and this gate leaves it untouched."
    remedy = (
        "Use another name, or set spec.database.adopt to take it over."
        if template.field.startswith("spec.database")
        else "Use another name, or delete it. A step takes over nothing."
    )
    return Blocked("AlreadyExists", str(template), message, remedy)


@contextmanager
def refusals(template: Template, what: str) -> Iterator[None]:
    """The API server's answers quote what they refuse, so none leaves here as it came."""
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
        if "exceeded quota" not in str(problem):  # it has no reason or code of its own
            raise Blocked("TemplateRefused", template.field, message, remedy) from None
        refusal = OverQuota("TemplateRefused", template.field, message, remedy)
        refusal.words = words
        raise refusal from None
    except Unavailable as problem:
        raise Unavailable(redacted(str(problem), template.body)) from None


def _bad_quantities(value: object, path: str = "") -> Iterator[str]:
    """Their paths, which the API server does not give."""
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
