"""Field types that Kubernetes defines, bounded so that the API server can check them."""

from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from seatrial.model.base import Model

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = f"^({_SUBDOMAIN}/)?{_NAME}$"
LABEL_VALUE = f"^({_NAME})?$"

DnsLabel = Annotated[str, Field(max_length=63, pattern=f"^{_LABEL}$")]
ObjectName = Annotated[str, Field(max_length=253, pattern=f"^{_SUBDOMAIN}$")]
LabelKey = Annotated[str, Field(max_length=317, pattern=LABEL_KEY)]
LabelValue = Annotated[str, Field(max_length=63, pattern=LABEL_VALUE)]
Labels = Annotated[dict[str, LabelValue], Field(max_length=64)]
Annotations = Annotated[dict[str, Annotated[str, Field(max_length=16384)]], Field(max_length=64)]

_POSITIVE = r"\+?(0*[1-9][0-9]*(\.[0-9]*)?|0*\.0*[1-9][0-9]*)"
_SUFFIX = "([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?"
# A CEL rule would be simpler, but Kubernetes 1.29 estimates its cost as if an int-or-string had no
# maxLength, and refuses the CRD. The minimum applies to a number, and the pattern to a string.
Quantity = Annotated[
    str | int,
    WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "minimum": 1,
            "maxLength": 32,
            "pattern": f"^{_POSITIVE}{_SUFFIX}$",
        }
    ),
]


class Toleration(Model):
    """A toleration, as in a pod's spec."""

    key: Annotated[str, Field(max_length=317)] | None = None
    """The taint's key. Leave it out, with operator Exists, to match every taint."""
    operator: Literal["Equal", "Exists"] | None = None
    """How the value is compared. The default is Equal."""
    value: LabelValue | None = None
    """The taint's value."""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. Leave it out to match every effect."""
    toleration_seconds: Annotated[int, Field(le=2**31 - 1)] | None = None
    """How long a NoExecute taint is tolerated."""


class LocalReference(Model):
    name: ObjectName
    """The name of an object in the same namespace."""
