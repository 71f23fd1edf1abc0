import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from seatrial.model.duration import Duration, format_duration, format_ms, parse_duration

(RULE,) = TypeAdapter(Duration).json_schema()["x-kubernetes-validations"]
CRD_PATTERN = re.fullmatch(r"self\.matches\('(.*)'\)", RULE["rule"])[1]
NANOSECONDS = {"ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
terms = st.tuples(st.integers(0, 99_999), st.integers(0, 999_999), st.sampled_from([*NANOSECONDS]))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("0s", 0),
        ("500ms", 0.5),
        ("700ms", 0.7),
        ("1.5s", 1.5),
        ("90s", 90),
        ("1h30m", 5400),
        ("1m1ms", 60.001),
        ("3d", 3 * 86400),
        ("0.35d", 30240),
        ("1d12h30m1ms", 131400.001),
    ],
)
def test_parse(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text",
    [
        *("", "5", "5 minutes", "5 m", "-1s", "1S", "1s\n", "1,5s", "\u0665s"),
        *("d", "1w", "1h1d", "1d1d", "10000d", "0.001d"),
    ],
)
def test_what_is_no_duration_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="such as 500ms"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0s"), (0.25, "250ms"), (20, "20s"), (3600, "1h"), (5410.5, "1h30m10.5s")],
)
def test_format(seconds, text):
    assert format_duration(seconds) == text


def test_days_are_written_as_hours_so_that_stored_digests_still_match():
    assert format_duration(parse_duration("3d")) == "72h"


@given(st.integers(0, 99_999 * 3_600_000))
def test_whatever_is_formatted_reads_back(milliseconds):
    seconds = milliseconds / 1000
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0 ms"), (0.354, "0.35 ms"), (9.99, "10 ms"), (999.4, "999 ms"), (999.6, "1.00 s")],
)
def test_measured_times(value, text):
    assert format_ms(value) == text


@given(st.lists(terms, min_size=1, max_size=4))
def test_a_duration_is_the_nanoseconds_that_go_counts(parts):
    text = "".join(f"{whole}.{millionths:06}{unit}" for whole, millionths, unit in parts)
    counted = sum(NANOSECONDS[unit] * (whole * 10**6 + m) // 10**6 for whole, m, unit in parts)

    assert parse_duration(text) == counted / 10**9
    assert counted < 2**63


@given(st.from_regex(CRD_PATTERN, fullmatch=True) | st.text("019.msuhd-+ \n", max_size=8))
def test_the_crd_takes_what_the_parser_takes(text):
    if re.fullmatch(CRD_PATTERN, text):
        assert 0 <= parse_duration(text) * 10**9 < 2**63
    else:
        with pytest.raises(ValueError, match=RULE["message"]):
            parse_duration(text)
