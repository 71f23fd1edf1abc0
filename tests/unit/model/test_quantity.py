import math
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from seatrial.model.fields import Quantity
from seatrial.model.quantity import format_quantity, parse_quantity

POWERS = {
    **{suffix: (10, 3 * n) for n, suffix in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{prefix}i": (2, 10 * n) for n, prefix in enumerate("KMGTPE", 1)},
}
CRD_PATTERN = TypeAdapter(Quantity).json_schema()["pattern"]
# All that Kubernetes takes and that has a digit, without which it is zero.
KUBERNETES = rf"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)({'|'.join(POWERS)}|[eE][+-]?[0-9]+)"


@pytest.mark.parametrize(
    ("text", "amount", "shortest"),
    [
        ("250m", Fraction(1, 4), "250m"),
        (".5", Fraction(1, 2), "500m"),
        (2, 2, "2"),
        ("0", 0, "0"),
        ("1.5Gi", 3 * 2**29, "1536Mi"),
        ("400M", 400_000_000, "390625Ki"),
        ("1e3", 1000, "1000"),
        ("1E", 10**18, "976562500000000Ki"),
        ("100u", Fraction(1, 10_000), "1m"),
        (" 1Ki ", 1024, "1Ki"),
        ("-1.k", -1000, "-1000"),
        ("0.1n", Fraction(1, 10**9), "1m"),
        ("9Ei", 2**63 - 1, "9223372036854775807"),
    ],
)
def test_quantities(text, amount, shortest):
    assert parse_quantity(text) == amount
    assert format_quantity(amount) == shortest


@pytest.mark.parametrize("text", ["", "Gi", "1 Gi", "1GB", "1K", "1e400", "1/2", "1\n"])
def test_what_is_no_quantity(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(text)


@given(st.fractions(min_value=0, max_value=2**63 - 1))
def test_formatting_never_rounds_down(amount):
    assert 0 <= parse_quantity(format_quantity(amount)) - amount < Fraction(1, 1000)


@given(st.integers(0, 10**12), st.integers(0, 12), st.sampled_from([*POWERS]))
def test_an_amount_is_exact_to_a_billionth(digits, places, suffix):
    whole, part = divmod(digits, 10**places)
    base, power = POWERS[suffix]
    exact = Fraction(digits, 10**places) * Fraction(base) ** power

    amount = parse_quantity(f"{whole}.{part:0{places}}{suffix}")

    assert (amount * 10**9).denominator == 1
    assert 0 <= amount - (min(exact, 2**63 - 1) if base == 2 else exact) < Fraction(1, 10**9)


@given(
    st.from_regex(KUBERNETES, fullmatch=True).map(lambda text: text[-32:])
    | st.text("019.+-eEiKkm", max_size=6)
)
def test_the_crd_takes_the_positive_quantities_that_the_parser_takes(text):
    try:
        positive = 0 < float(parse_quantity(text)) < math.inf
    except ValueError:
        positive = False

    assert bool(re.search(CRD_PATTERN, text)) == positive
