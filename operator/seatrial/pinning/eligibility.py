"""The rules by which the kubelet's static CPU policy decides who gets exclusive CPUs.

It assigns them to a container whose pod is Guaranteed and whose CPU request is a whole number.
"""

from dataclasses import dataclass
from fractions import Fraction

from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.quantity import format_quantity, parse_quantity

_POD_LEVEL = (
    "its pod has pod-level resources, which turn exclusive CPUs off unless the kubelet has the"
    " feature gate PodLevelResourceManagers"
)


@dataclass(frozen=True)
class Eligibility:
    cpu_counts: tuple[int, ...] = ()
    """How many exclusive CPUs it should have. Empty for none; during a resize, any of these."""
    why_not: str | None = None
    looks_pinned: bool = False
    """True if it gets none, although its resources look as if it were meant to."""
    must_share: bool = False
    """True if it gets none from any kubelet, whatever its version and its feature gates."""


def eligibility_of(pod: Json, container: Json, status: Json) -> Eligibility:
    """`pod` must have been admitted, and `status` is the container's, if it has one."""
    asked = _amount(container, "requests", "cpu")
    # A resize shows first in the spec, then in status.allocatedResources, and last in
    # status.resources. The CPU manager follows allocatedResources. status.resources is only derived
    # from the runtime's CPU shares.
    applied = _amount(status, "requests", "cpu") or asked
    granted = parse_quantity(dig(status, "allocatedResources", "cpu") or 0) or applied
    whole = tuple(dict.fromkeys(int(n) for n in (granted, applied, asked) if _is_whole(n)))
    has_whole_limit = bool(whole) and asked == _amount(container, "limits", "cpu")
    spec, qos = pod["spec"], dig(pod, "status", "qosClass")
    if any(dig(spec, "resources", kind) for kind in ("requests", "limits")):
        pod_is_whole = qos == "Guaranteed" and _is_whole(_amount(spec, "requests", "cpu"))
        # Beside a container that asks for whole CPUs of its own, the others are meant to share.
        is_shared = not any(_is_whole(_amount(it, "requests", "cpu")) for it in spec["containers"])
        return Eligibility((), _POD_LEVEL, has_whole_limit or (pod_is_whole and is_shared))
    if qos != "Guaranteed":
        cause = why_not_guaranteed(spec)
        reason = f"its pod is {qos}, not Guaranteed{f', because {cause}' if cause else ''}"
        return Eligibility((), reason, has_whole_limit, must_share=True)
    if granted.denominator == 1:
        return Eligibility(whole)
    amount = format_quantity(granted)
    if asked in whole:
        return Eligibility(
            (), f"its resize from {amount} to {asked} CPUs has not been applied", True
        )
    reason = f"its CPU request, {amount}, is not a whole number"
    return Eligibility((), reason, granted > 1, must_share=not whole)


def why_not_guaranteed(spec: Json) -> str | None:
    """The first container and resource that keep a pod from the QoS class Guaranteed."""
    for container in [*spec["containers"], *(spec.get("initContainers") or [])]:
        for resource in ("cpu", "memory"):
            request, limit = (_amount(container, kind, resource) for kind in ("requests", "limits"))
            if not limit or request != limit:
                fault = "limit differs from its request" if limit else "limit is missing"
                return f"in the container {container['name']} the {resource} {fault}"
    return None


def _is_whole(cpus: Fraction) -> bool:
    return cpus > 0 and cpus.denominator == 1


def _amount(holder: Json, kind: str, resource: str) -> Fraction:
    return parse_quantity(dig(holder, "resources", kind, resource) or 0)
