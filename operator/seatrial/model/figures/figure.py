"""The numbers that are compared between runs, and the tests for a real change.

The operator's finding Regressed, `report --baseline` and `compare` all use these tests. A change is
called better or worse only when chance is an unlikely cause. A median needs five samples on each
side, a shift of at least 20% and 50 ms, and samples that clearly differ. A rate of errors must
double, and differ by three standard errors.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from seatrial.model.duration import format_duration, format_ms
from seatrial.model.quantity import format_mebibytes
from seatrial.model.stats import TIMED_OUT, Distribution, without_outlier

Unit = Literal["ms", "seconds", "bytes", "count"]

MIN_SAMPLES = 5
_STANDARD_ERRORS = 3
# As with Student's t, the threshold is higher for few samples, whose variance is uncertain.
_MIN_T, _MIN_T_FOR_FEW = 3.05, 55
# Two runs differ more than the samples within one run do, so a shift must also be large.
MIN_RATIO = 1.2
_MIN_SHIFT_MS = 50
_BETWEEN_RUNS = 0.2
"""The relative error that is assumed for a whole run, however many samples it has."""


class Trend(StrEnum):
    WORSE = "Worse"
    BETTER = "Better"
    UNCLEAR = "NoClearChange"
    NOT_JUDGED = "NotJudged"


@dataclass(frozen=True)
class Figure:
    """A single number. Its variance is unknown, so a change in it is shown but not judged."""

    name: str
    """Stays the same across runs and releases."""
    label: str
    value: float
    """TIMED_OUT if it depends on a sample that never ended."""
    unit: Unit
    headline: bool = False

    @property
    def shown(self) -> str:
        return format_value(self.value, self.unit)

    @property
    def timed_out(self) -> bool:
        return self.value == TIMED_OUT

    def trend_since(self, before: "Figure") -> Trend:
        return Trend.NOT_JUDGED


@dataclass(frozen=True, kw_only=True)
class ExactCount(Figure):
    """A count that does not vary by chance."""

    unit: Unit = "count"
    uncertainty: float = 0
    """By how much it might be higher, had everything been checked."""
    more_is_better: bool = False

    def trend_since(self, before: Figure) -> Trend:
        assert isinstance(before, ExactCount)
        rose = self.value > before.value + before.uncertainty
        fell = before.value > self.value + self.uncertainty
        return _trend(fell - rose if self.more_is_better else rose - fell)


@dataclass(frozen=True, kw_only=True)
class ErrorCount(Figure):
    """How many of `tries` attempts failed. The number varies by chance."""

    unit: Unit = "count"
    tries: int

    def trend_since(self, before: Figure) -> Trend:
        assert isinstance(before, ErrorCount)
        rates = (before.value / before.tries, self.value / self.tries)
        if not (self.value and before.value):
            # A run with far fewer tries may have had none only because it was short.
            expected = max(rates) * (before.tries if self.value else self.tries)
            return _trend(rates[1] - rates[0]) if expected >= 0.5 else Trend.UNCLEAR
        pooled = (before.value + self.value) / (before.tries + self.tries)
        error = math.sqrt(pooled / before.tries + pooled / self.tries)
        # Errors come in bursts, one for each reload, so the rate must double as well.
        clear = abs(rates[1] - rates[0]) > _STANDARD_ERRORS * error and max(rates) >= 2 * min(rates)
        return _trend(rates[1] - rates[0]) if clear else Trend.UNCLEAR


@dataclass(frozen=True, kw_only=True)
class Median(Figure):
    unit: Unit = "ms"
    samples: Distribution
    resolution_ms: float = 0
    noise_ms: float = _MIN_SHIFT_MS
    """A shift this small means nothing, however large its ratio is."""
    overlaps: "Median | None" = None
    """A phase that runs during the same wait, so that this one grows by what that one saves."""

    @property
    def subject(self) -> str:
        """What was timed, such as `Phase attach`."""
        return self.label.removesuffix(", median")

    def trend_since(self, before: Figure) -> Trend:
        assert isinstance(before, Median)
        old, new = before.samples, self.samples
        faster, slower = sorted((before, self), key=lambda each: each.value)
        min_shift = max(self.noise_ms, self.resolution_ms, before.resolution_ms)
        large = slower.value > max(faster.value * MIN_RATIO, faster.value + min_shift)
        if bool(old.timed_out) != bool(new.timed_out):
            is_mixed = large and faster.samples.timed_out
            return Trend.UNCLEAR if is_mixed else _trend(new.timed_out - old.timed_out)
        if old.timed_out or min(old.count, new.count) < MIN_SAMPLES:
            return Trend.NOT_JUDGED
        clear = large and _is_clearly_slower(slower.samples, faster.samples)
        shift = self.value - before.value
        if self.overlaps and before.overlaps:
            together = shift + self.overlaps.value - before.overlaps.value
            clear = clear and shift * together > 0 and abs(together) > min_shift
        return _trend(shift) if clear else Trend.UNCLEAR


def median(name: str, label: str, samples: Distribution, **fields: Any) -> Median:
    value = or_timed_out(samples.p50_ms)
    return Median(f"{name}.p50Ms", f"{label}, median", value, samples=samples, **fields)


def timings(
    name: str,
    label: str,
    samples: Distribution | None,
    *,
    headline: bool = False,
    resolution_ms: float = 0,
) -> list[Figure]:
    """The median and the 95th percentile. The latter is a single sample, so it is not judged."""
    if samples is None:
        return []
    return [
        median(name, label, samples, headline=headline, resolution_ms=resolution_ms),
        Figure(f"{name}.p95Ms", f"{label}, p95", or_timed_out(samples.p95_ms), "ms", headline),
    ]


def or_timed_out(figure: float | None) -> float:
    """A distribution leaves out only those figures that depend on a sample that timed out."""
    return TIMED_OUT if figure is None else figure


def format_value(value: float, unit: Unit) -> str:
    if value == TIMED_OUT:
        return "timed out"
    match unit:
        case "ms":
            return format_ms(value)
        case "seconds":  # between two of the API's timestamps, which have no fractions
            return format_duration(value) if value else "<1s"
        case "bytes":
            return format_mebibytes(value)
        case "count":
            return f"{value:,.0f}"


def _is_clearly_slower(slow: Distribution, fast: Distribution) -> bool:
    """Whether no samples overlap, or the slow mean is far beyond what the fast samples could give.

    This is a t-test that takes the variance from the fast side alone. A slowdown widens the spread
    along with the mean, and Welch's test would count that wider spread against it.
    """
    if (slow.min_ms or 0) > or_timed_out(fast.max_ms):
        return True
    # Among the fewest samples, one that stands apart is too often an ordinary one.
    slow, fast = (without_outlier(it) if it.count > MIN_SAMPLES else it for it in (slow, fast))
    if not (slow.mean_ms and fast.mean_ms):
        return False
    ratio = slow.mean_ms / fast.mean_ms
    spread, slow_spread = (or_timed_out(it.stddev_ms) / (it.mean_ms or 1) for it in (fast, slow))
    if fast.count < 2 * MIN_SAMPLES:  # So few samples may lie close together by chance.
        spread = max(spread, slow_spread)
    error = math.sqrt(spread**2 / slow.count + spread**2 / fast.count + _BETWEEN_RUNS**2)
    min_t = _MIN_T + _MIN_T_FOR_FEW / fast.count**2
    # If a few outliers make up the slow mean, its own error is about as large as it is.
    return ratio - 1 > min_t * error and math.log(ratio) > 2 * slow_spread / math.sqrt(slow.count)


def _trend(worsening: float) -> Trend:
    if not worsening:
        return Trend.UNCLEAR
    return Trend.WORSE if worsening > 0 else Trend.BETTER
