"""Label selectors."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from seatrial.model.base import Json, Model, Rule, rules
from seatrial.model.fields import LABEL_KEY, LABEL_VALUE, LabelKey, Labels, LabelValue

_KEY, _VALUE = re.compile(LABEL_KEY), re.compile(LABEL_VALUE)
_INTEGER = re.compile("[+-]?[0-9]{1,19}")
_FORMS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


class LabelRequirement(Model):
    model_config = rules(
        Rule(
            "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
            "In and NotIn need values, and the other operators take none",
            ".values",
        )
    )

    key: LabelKey
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label is compared."""
    values: Annotated[list[LabelValue], Field(max_length=64)] | None = None
    """The values for In and NotIn."""


class LabelSelector(Model):
    """A Kubernetes label selector. An empty selector matches everything."""

    match_labels: Labels | None = None
    """Labels that must all be present."""
    match_expressions: Annotated[list[LabelRequirement], Field(max_length=32)] | None = None
    """Requirements that must all hold."""


def matches(selector: Json, labels: Mapping[str, str]) -> bool:
    """Whether a selector in the API's form, or a term of a node affinity, selects those labels."""
    exact = selector.get("matchLabels") or {}
    return exact.items() <= labels.items() and all(
        _holds(each["operator"], labels.get(each["key"]), each.get("values") or [])
        for each in selector.get("matchExpressions") or []
    )


def _holds(operator: str, label: str | None, values: Sequence[str]) -> bool:
    match operator, values:
        case "In" | "NotIn", _:
            return (label in values) == (operator == "In")
        case "Exists" | "DoesNotExist", _:
            return (label is not None) == (operator == "Exists")
        case "Gt" | "Lt", [bound] if label and all(map(_INTEGER.fullmatch, (label, str(bound)))):
            return int(label) > int(bound) if operator == "Gt" else int(label) < int(bound)
    return False


def as_text(selector: Json) -> str:
    """Turn a selector object into the text of a labelSelector parameter.

    That syntax has no quoting, so this raises ValueError for a key or a value that no label has.
    """
    terms = [
        f"{_checked(key, _KEY)}={_checked(value, _VALUE)}"
        for key, value in (selector.get("matchLabels") or {}).items()
    ]
    for each in selector.get("matchExpressions") or []:
        values = ",".join(sorted({_checked(value, _VALUE) for value in each.get("values") or []}))
        terms.append(
            _FORMS[each["operator"]].format(key=_checked(each["key"], _KEY), values=values)
        )
    return ",".join(terms)


def _checked(text: str, pattern: re.Pattern[str]) -> str:
    if not pattern.fullmatch(text):
        raise ValueError(f"{text!r} is not valid in a label")
    return text
