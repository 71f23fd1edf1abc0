"""Telling a change from noise."""

import random

import pytest

from seatrial.model.figures.figure import ErrorCount, ExactCount, Figure, timings
from seatrial.model.stats import TIMED_OUT, distribution

STEADY = [1000, 1010, 990, 1020, 980]


def trend(before, after, **options):
    old, new = (timings("a", "A", distribution(each), **options)[0] for each in (before, after))
    return new.trend_since(old)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (STEADY, [it * 2 for it in STEADY], "Worse"),
        (STEADY, [it / 2 for it in STEADY], "Better"),
        (STEADY, [it * 1.15 for it in STEADY], "NoClearChange"),
        ([5, 6, 5, 6, 5], [15, 16, 15, 16, 15], "NoClearChange"),
        (STEADY, [*STEADY[1:], 60_000], "NoClearChange"),
        (STEADY, [3000, 3100, 2900, 3000, 600_000], "Worse"),
        (STEADY[:4], [it * 9 for it in STEADY], "NotJudged"),
        (STEADY, [*STEADY, TIMED_OUT], "Worse"),
        ([TIMED_OUT], [9000], "Better"),
        ([*STEADY, TIMED_OUT], [it * 9 for it in STEADY], "NoClearChange"),
        ([TIMED_OUT] * 5, [TIMED_OUT] * 5, "NotJudged"),
        ([0] * 5, [0] * 5, "NoClearChange"),
    ],
)
def test_the_trend_of_a_median(before, after, expected):
    assert trend(before, after) == expected


def test_a_shift_below_the_resolution_is_not_clear():
    assert trend(STEADY, [it + 400 for it in STEADY], resolution_ms=500) == "NoClearChange"


SOURCES = {
    "skewed": lambda rng: 2000 * rng.lognormvariate(0, 0.4),
    "waiting for a tick": lambda rng: 1000 + rng.uniform(0, 10_000),
    "backing off": lambda rng: rng.choice([1000, 4000, 8000, 8000, 16_000]) + rng.uniform(0, 99),
}


def trends(source, count, factor, repeats=300):
    rng = random.Random(1)
    return [
        trend([source(rng) for _ in range(count)], [factor * source(rng) for _ in range(count)])
        for _ in range(repeats)
    ]


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("count", [10, 20])
def test_two_runs_of_one_cluster_are_rarely_called_worse(source, count):
    assert trends(source, count, 1).count("Worse") <= 2


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_even_with_five_samples_it_is_under_one_in_a_hundred(source):
    assert trends(source, 5, 1, repeats=4000).count("Worse") < 40


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_cluster_that_is_three_times_as_slow_is_mostly_called_worse(source):
    assert trends(source, 20, 3).count("Worse") >= 270


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((0, 1000), (0, 1000), "NoClearChange"),
        ((0, 1000), (1, 1000), "Worse"),
        ((7, 1000), (0, 1000), "Better"),
        ((7, 100_000), (0, 1000), "NoClearChange"),
        ((0, 1000), (7, 100_000), "NoClearChange"),
        ((2, 1000), (6, 1000), "NoClearChange"),
        ((50, 1000), (500, 10_000), "NoClearChange"),
        ((50, 1000), (300, 1000), "Worse"),
    ],
)
def test_failures_are_judged_by_their_rate(before, after, expected):
    old, new = (ErrorCount("a", "A", failed, tries=tries) for failed, tries in (before, after))
    assert new.trend_since(old) == expected


def test_an_exact_count_knows_which_way_is_better():
    fewer, more = (ExactCount("a", "A", each, more_is_better=True) for each in (100, 1000))
    assert (fewer.trend_since(more), more.trend_since(fewer)) == ("Worse", "Better")
    assert ExactCount("a", "A", 1).trend_since(ExactCount("a", "A", 0)) == "Worse"


def test_a_single_reading_is_never_judged():
    assert Figure("a", "A", 900, "bytes").trend_since(Figure("a", "A", 1, "bytes")) == "NotJudged"
