"""Distributions of timed samples, in milliseconds."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from seatrial.model.base import Model

TIMED_OUT = math.inf
"""The value of a sample that never ended: it counts as infinitely slow."""
_OUTLIER_DEVIATIONS = 6


class Distribution(Model):
    """Timed samples. A figure that depends on a sample that timed out is absent."""

    count: int
    """Samples taken, including those that timed out."""
    timed_out: int = 0
    """Samples that never ended. They count as infinitely slow."""
    min_ms: float | None = None
    """The fastest sample."""
    p50_ms: float | None = None
    """The median."""
    p95_ms: float | None = None
    """The 95th percentile by nearest rank, which is the maximum below 20 samples."""
    max_ms: float | None = None
    """The slowest sample."""
    mean_ms: float | None = None
    """The mean."""
    stddev_ms: float | None = None
    """The sample standard deviation. It needs two samples."""


def _nearest_rank(count: int, percent: int) -> int:
    """Which of `count` rising samples is that percentile, counted from 1."""
    return (percent * count + 99) // 100


def p95_rank(count: int) -> int:
    return _nearest_rank(count, 95)


def percentile(counts: Counter[float], percent: int) -> float:
    """By nearest rank, of samples that are given as how often each value occurred."""
    rank, rising = _nearest_rank(counts.total(), percent), sorted(counts)
    ranks = accumulate(counts[each] for each in rising)
    return next(value for value, last in zip(rising, ranks, strict=True) if last >= rank)


def distribution(samples_ms: Sequence[float]) -> Distribution | None:
    """None when there are no samples: what was not measured is absent, never zero."""
    if not samples_ms:
        return None
    rising = sorted(samples_ms)
    timed_out = rising.count(TIMED_OUT)
    return Distribution(
        count=len(rising),
        timed_out=timed_out,
        min_ms=finite_ms(rising[0]),
        p50_ms=finite_ms(statistics.median(rising)),
        p95_ms=finite_ms(rising[p95_rank(len(rising)) - 1]),
        max_ms=finite_ms(rising[-1]),
        mean_ms=finite_ms(statistics.fmean(rising)),
        stddev_ms=None if timed_out or len(rising) < 2 else finite_ms(statistics.stdev(rising)),
    )


def pooled(one: Distribution, other: Distribution) -> Distribution:
    """Both sets of samples as one. Neither may have a sample that timed out.

    The samples themselves are not stored, so the median is the weighted mean of the two medians.
    """
    count, share = one.count + other.count, other.count / (one.count + other.count)
    means = one.mean_ms or 0, other.mean_ms or 0
    squares = _squares(one) + _squares(other) + (means[1] - means[0]) ** 2 * one.count * share
    return Distribution(
        count=count,
        min_ms=min(one.min_ms or 0, other.min_ms or 0),
        p50_ms=finite_ms((one.p50_ms or 0) * (1 - share) + (other.p50_ms or 0) * share),
        max_ms=max(one.max_ms or 0, other.max_ms or 0),
        mean_ms=finite_ms(means[0] * (1 - share) + means[1] * share),
        stddev_ms=finite_ms(math.sqrt(squares / (count - 1))),
    )


def without_outlier(samples: Distribution) -> Distribution:
    """Take the slowest sample out of the mean and the deviation, if it is far from all the rest."""
    count, slowest, mean = samples.count - 1, samples.max_ms, samples.mean_ms
    # Without a p95 it comes from this function or from `pooled`, and the mean may lack the maximum.
    if count < 4 or slowest is None or mean is None or samples.p95_ms is None:
        return samples
    rest_mean = (mean * samples.count - slowest) / count
    squares = _squares(samples) - (slowest - mean) * (slowest - rest_mean)
    deviation = math.sqrt(max(squares, 0) / (count - 1))
    if slowest <= max(rest_mean + _OUTLIER_DEVIATIONS * deviation, 3 * rest_mean):
        return samples
    return Distribution(
        count=count,
        min_ms=samples.min_ms,
        p50_ms=samples.p50_ms,
        max_ms=slowest,
        mean_ms=finite_ms(rest_mean),
        stddev_ms=finite_ms(deviation),
    )


def _squares(samples: Distribution) -> float:
    """The sum of the squared distances from the mean."""
    return (samples.stddev_ms or 0) ** 2 * (samples.count - 1)


def finite_ms(value: float) -> float | None:
    """A figure as a status shows it: to 0.1 ms, or finer below 1 ms. It is absent if infinite."""
    return None if value == TIMED_OUT else round(value, 1 if value >= 1 else 3)
