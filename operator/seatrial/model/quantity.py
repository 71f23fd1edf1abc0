"""Kubernetes quantities, such as `250m` and `1.5Gi`, as exact numbers."""

import math
import re
from fractions import Fraction

_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", 1)}
_DECIMAL = {
    prefix: Fraction(1000) ** power
    for power, prefix in enumerate(["n", "u", "m", "", "k", "M", "G", "T", "P", "E"], -3)
}
_FACTORS: dict[str, Fraction | int] = {**_BINARY, **_DECIMAL}
_NANO, _MOST_BINARY = Fraction(1, 10**9), 2**63 - 1
# Kubernetes takes any exponent, but beyond two digits it gives numbers that no float holds.
_EXPONENT = "[+-]?[0-9]{1,2}"
_QUANTITY = re.compile(rf"([+-]?)([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]({_EXPONENT})|([a-zA-Z]*))")


def parse_quantity(quantity: str | float) -> Fraction:
    """Parse it as the API server does: round up to 1n, and cap a binary quantity at 2^63 - 1."""
    match = _QUANTITY.fullmatch(str(quantity).strip(" "))
    if not match or not (match[3] or match[4] in _FACTORS):
        raise ValueError("not a quantity such as 250m or 1Gi")
    sign, number, exponent, suffix = match.groups()
    factor = Fraction(10) ** int(exponent) if exponent else _FACTORS[suffix]
    amount = math.ceil(Fraction(number) * factor / _NANO) * _NANO
    if suffix in _BINARY:
        amount = min(amount, Fraction(_MOST_BINARY))
    return -amount if sign == "-" else amount


def format_quantity(amount: Fraction) -> str:
    """Rounded up to a thousandth, as the API server rounds a container's resources."""
    whole, thousandths = divmod(math.ceil(amount * 1000), 1000)
    if thousandths:
        return f"{whole * 1000 + thousandths}m"
    for suffix, factor in reversed(_BINARY.items()):
        if whole and whole % factor == 0:
            return f"{whole // factor}{suffix}"
    return str(whole)


def format_mebibytes(amount: float) -> str:
    """A measured number of bytes, rounded up: `383Mi`."""
    return f"{math.ceil(amount / 2**20)}Mi"
