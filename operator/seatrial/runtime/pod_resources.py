"""Chooses the requests and limits of a trial's pod, so that the namespace's LimitRanges admit it.

Amounts from spec.pods.resources are used as written. The others start from the pod's defaults, and
move only as far as a LimitRange or an amount from the spec requires.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from seatrial.kube.objects import dig
from seatrial.model.base import Json
from seatrial.model.quantity import format_quantity, parse_quantity

SMALL: Json = {
    "requests": {"cpu": "10m", "memory": "32Mi"},
    "limits": {"cpu": "500m", "memory": "64Mi"},
}
"""Enough for a program that does little."""

# The request and the limit for a resource that the pod has no defaults for, but must state.
_FALLBACKS = {
    "cpu": ("10m", "500m"),
    "memory": ("32Mi", "64Mi"),
    "ephemeral-storage": ("16Mi", "256Mi"),  # the pods write only their logs
}
_LIMIT_RANGE_FIELDS = ("min", "max", "maxLimitRequestRatio", "default", "defaultRequest")


def fit_resources(defaults: Json, from_spec: Json, limit_ranges: Sequence[Json]) -> Json:
    """Return a container's `resources`. `defaults` and `from_spec` have that form too."""
    # The pods have one container, so a bound on the pod is a bound on that container.
    rules = [
        rule
        for limit_range in limit_ranges
        for rule in dig(limit_range, "spec", "limits") or []
        if rule["type"] in ("Container", "Pod")
    ]
    resources: Json = {}
    for name, fallback in _FALLBACKS.items():
        default, chosen = _request_and_limit(defaults, name), _request_and_limit(from_spec, name)
        # If the pod left this resource out, admission would fill in the LimitRange's defaults.
        # Those may break its ratio, or earn the pod exclusive CPUs.
        is_ruled = any(dig(rule, field, name) for rule in rules for field in _LIMIT_RANGE_FIELDS)
        if any(default) or any(chosen) or is_ruled:
            request, limit = (default[i] or parse_quantity(fallback[i]) for i in (0, 1))
            fitted = _fit(name, request, limit, chosen, rules)
            for field, amount in zip(("requests", "limits"), fitted, strict=True):
                resources.setdefault(field, {})[name] = format_quantity(amount)
    return resources


def _fit(
    name: str,
    request: Fraction,
    limit: Fraction,
    chosen: tuple[Fraction | None, Fraction | None],
    rules: Sequence[Json],
) -> tuple[Fraction, Fraction]:
    def bounds(field: str) -> list[Fraction]:
        return [parse_quantity(value) for rule in rules if (value := dig(rule, field, name))]

    chosen_request, chosen_limit = chosen
    unit = Fraction(1, 1000) if name == "cpu" else Fraction(1)
    # The API server compares ratios as floats, and so refuses 110m over 100m for a ratio of 1.1.
    ratios = [
        ratio if ratio.denominator == 1 else ratio - Fraction(1, 10**6)
        for ratio in bounds("maxLimitRequestRatio")
    ]
    # A raised request keeps some room below its limit, so that the pod keeps its QoS class.
    headroom = min(limit / request, Fraction(2))
    request = chosen_request or max([request, *bounds("min")])
    limit = chosen_limit or min([max(limit, request * headroom), *bounds("max")])
    if not chosen_request:
        # To meet a ratio, raise the request: a lower limit could throttle or kill the program.
        request = max([request, *(math.ceil(limit / ratio / unit) * unit for ratio in ratios)])
        return min(request, limit), limit
    if not chosen_limit:
        limit = min([limit, *(math.floor(request * ratio / unit) * unit for ratio in ratios)])
        return request, max(request, limit)
    return request, limit


def _request_and_limit(resources: Json, name: str) -> tuple[Fraction | None, Fraction | None]:
    request, limit = (dig(resources, field, name) for field in ("requests", "limits"))
    return request and parse_quantity(request), limit and parse_quantity(limit)
