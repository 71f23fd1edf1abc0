"""Compares a run's timings with those of the resource's earlier passing runs.

A run is compared with two pools of runs. The first never changes once it is full, so that a slow
drift cannot become the norm. The recent one follows the cluster, so that losing an improvement is
noticed too. A run that has regressed goes into neither.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from seatrial.model.codes.common import CommonCode
from seatrial.model.figures.figure import MIN_SAMPLES, Figure, Median, Trend, or_timed_out
from seatrial.model.stats import Distribution, pooled, without_outlier
from seatrial.model.status import Finding
from seatrial.model.trial import Baseline, PooledRuns
from seatrial.model.verdict import counted, warning

_POOL_RUNS = 5
_MIN_RECENT_RUNS = 3
_MAX_TIMINGS = 40
_MAX_NAMED = 4
_MAX_SPREAD = 1.5
# Nobody asked for this comparison, and it is made for many figures at every run. So it needs more
# than `report --baseline` does, which a busy hour on a cluster would meet.
_MIN_RATIO = 1.4
_MIN_TIMES_NOISE = 2


@dataclass(frozen=True)
class Slowdown:
    before: Median
    after: Median

    @property
    def min_shift_ms(self) -> float:
        return self.after.noise_ms * _MIN_TIMES_NOISE

    @property
    def is_clear(self) -> bool:
        old, new = self.before.value, self.after.value
        large = new > max(old * _MIN_RATIO, old + self.min_shift_ms)
        return large and self.after.trend_since(self.before) is Trend.WORSE

    def __str__(self) -> str:
        return f"{self.after.subject} went from {self.before.shown} to {self.after.shown}"


@dataclass(frozen=True)
class Regression:
    since: PooledRuns
    slowdowns: Sequence[Slowdown]
    """The one that grew by the largest factor is first. That is a phase, rather than its total."""
    versions: Mapping[str, str]
    """Those of the run that regressed."""

    @property
    def summary(self) -> str:
        changes = "; ".join(self._version_changes())
        return f"Regressed: {self.slowdowns[0]}{f' ({changes})' if changes else ''}."

    @property
    def finding(self) -> Finding:
        first, last, worst = self.since.first_run, self.since.last_run, self.slowdowns[0]
        runs = f"run {first}" if first == last else f"the passing runs from {first} to {last}"
        moved = "; ".join(map(str, self.slowdowns[:_MAX_NAMED]))
        if more := len(self.slowdowns[_MAX_NAMED:]):
            moved += f"; and {counted(more, 'more figure')} rose"
        changes = "; ".join(self._version_changes())
        message = (
            f"It is slower than {runs}. {moved}. These are medians, the first of"
            f" {worst.before.samples.count:,} samples then and {worst.after.samples.count:,} now. "
        ) + (f"Since then, {changes}." if changes else "No recorded version has changed.")
        suspect = "Suspect that change first" if changes else "Look for new load or settings"
        remedy = (
            f"{suspect}, and run it again to confirm. To accept the new speed, change"
            " spec.baselineRevision."
        )
        return warning(CommonCode.REGRESSED, worst.after.subject, message, remedy)

    def _version_changes(self) -> list[str]:
        old = self.since.versions
        return [
            f"{name} changed from {old[name]} to {new}"
            for name, new in self.versions.items()
            if old.get(name, new) != new
        ]


def medians_in(figures: Sequence[Figure]) -> list[Median]:
    """The figures that a baseline keeps. If there are too many, the headline ones come first."""
    medians = [each for each in figures if isinstance(each, Median)]
    return sorted(medians, key=lambda each: not each.headline)[:_MAX_TIMINGS]


def find_regression(
    baseline: Baseline, medians: Sequence[Median], versions: Mapping[str, str]
) -> Regression | None:
    # The recent runs come first, since fewer versions have changed since then.
    recent = [it for it in [baseline.recent] if it and it.runs >= _MIN_RECENT_RUNS]
    for pool in (*recent, baseline.first):
        pairs = [Slowdown(before, each) for each in medians if (before := _in_pool(each, pool))]
        if clear := [each for each in pairs if each.is_clear]:
            clear.sort(key=lambda it: -it.after.value / (it.before.value + it.min_shift_ms))
            return Regression(pool, clear, versions)
    return None


def _in_pool(median: Median | None, pool: PooledRuns) -> Median | None:
    """The same figure, as those earlier runs measured it."""
    if median is None or not (samples := pool.timings.get(median.name)):
        return None
    overlaps = _in_pool(median.overlaps, pool)
    return replace(median, samples=samples, value=or_timed_out(samples.p50_ms), overlaps=overlaps)


def with_run(
    baseline: Baseline | None,
    spec_hash: str,
    number: int,
    medians: Sequence[Median],
    versions: Mapping[str, str],
) -> Baseline:
    """The baseline with one more passing run."""
    timings = {it.name: _trimmed(it.samples) for it in medians if not it.samples.timed_out}
    run = PooledRuns(
        runs=1, first_run=number, last_run=number, timings=timings, versions=dict(versions)
    )
    if baseline is None:
        return Baseline(spec_hash=spec_hash, first=run)
    if baseline.first.runs < _POOL_RUNS:
        return Baseline(spec_hash=spec_hash, first=_joined(baseline.first, run))
    recent = _joined(baseline.recent, run) if baseline.recent else run
    return Baseline(spec_hash=spec_hash, first=baseline.first, recent=recent)


def _trimmed(samples: Distribution) -> Distribution:
    """Losing its outlier must not leave a run with too few samples to be compared with."""
    trimmed = without_outlier(samples)
    return trimmed.model_copy(update={"count": max(trimmed.count, min(samples.count, MIN_SAMPLES))})


def _is_erratic(samples: Distribution) -> bool:
    """Whether a few stalls make up most of the mean."""
    return (samples.stddev_ms or 0) > _MAX_SPREAD * (samples.mean_ms or 0)


def _joined(pool: PooledRuns, run: PooledRuns) -> PooledRuns:
    def join(old: Distribution | None, new: Distribution) -> Distribution:
        if old is None:
            return new
        if _is_erratic(old) != _is_erratic(new):  # It would hide slowdowns for good.
            return old if _is_erratic(new) else new
        if pool.runs >= _POOL_RUNS:  # A full pool makes room by giving its samples less weight.
            old = old.model_copy(update={"count": -(-old.count * (_POOL_RUNS - 1) // _POOL_RUNS)})
        return pooled(old, new)

    timings = pool.timings | {
        it: join(pool.timings.get(it), new) for it, new in run.timings.items()
    }
    return PooledRuns(
        runs=pool.runs + 1,
        first_run=pool.first_run,
        last_run=run.last_run,
        timings=dict(list(timings.items())[:_MAX_TIMINGS]),
        versions=run.versions,
    )
