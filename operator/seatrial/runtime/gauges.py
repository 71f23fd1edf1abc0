"""Prometheus gauges computed from stored statuses, so that they survive a change of leader."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from seatrial.model.status import Status
from seatrial.model.trial import Phase, ResultsT, TrialStatus

IDENTITY = ("kind", "namespace", "name")
VERDICTS = (Phase.PASSED, Phase.FAILED, Phase.INCONCLUSIVE)


@dataclass(frozen=True, eq=False)
class StatusGauge:
    name: str
    meaning: str
    labels: tuple[str, ...]
    """The labels besides `IDENTITY`. Each must have a bounded number of values."""

    def at(self, value: float | None, *labels: str) -> "Sample":
        return Sample(self, labels, value)


class Sample(NamedTuple):
    gauge: StatusGauge
    labels: tuple[str, ...]
    value: float | None
    """None for what was not measured, which gets no series."""


Sampler = Callable[[Any], Iterable[Sample]]
"""A pure function from a status to the samples that are particular to its kind."""

GAUGES: list[StatusGauge] = []


def gauge(name: str, meaning: str, *labels: str) -> StatusGauge:
    GAUGES.append(StatusGauge(name, meaning, labels))
    return GAUGES[-1]


def seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else round(milliseconds / 1000, 6)


PHASE = gauge("seatrial_resource_phase", "1 for the phase that each resource is in.", "phase")
READY = gauge("seatrial_resource_ready", "1 if the Ready condition is True, and otherwise 0.")
STALLED = gauge("seatrial_resource_stalled", "1 while the Stalled condition is True.", "reason")
FINDINGS = gauge("seatrial_resource_findings", "Findings in the status.", "severity", "code")
VERDICT = gauge("seatrial_trial_verdict", "1 for the last finished run's verdict.", "verdict")
FINISHED = gauge("seatrial_trial_finished_timestamp_seconds", "When the last finished run ended.")
DURATION = gauge("seatrial_trial_duration_seconds", "How long the last finished run took.")


def _common_samples(status: Status) -> Iterator[Sample]:
    if status.phase:
        yield PHASE.at(1, status.phase)
    if status.condition("Ready"):
        yield READY.at(status.holds("Ready"))
    if (stalled := status.condition("Stalled")) and stalled.status == "True":
        yield STALLED.at(1, stalled.reason)
    for labels, count in Counter((each.severity, each.code) for each in status.findings).items():
        yield FINDINGS.at(count, *labels)


def last_run_samples(
    status: TrialStatus[ResultsT],
    headline: Callable[[ResultsT], dict[str, float]],
    gauges: Mapping[str, StatusGauge],
) -> Iterator[Sample]:
    """Yield the last finished run's verdict, and each of its figures that `gauges` names.

    The history is preferred, because a new run clears the results, and a probe that observes
    without a pause is nearly always running.
    """
    if status.history:
        past = status.history[0]
        verdict, began, ended = str(past.phase), past.started_at, past.finished_at
        figures = past.figures
    elif status.run and status.run.finished_at and status.holds("Finished"):
        verdict, began, ended = str(status.phase), status.run.started_at, status.run.finished_at
        figures = headline(status.results) if status.results else {}
    else:
        # A repeat run keeps the last verdict in Ready.
        if (ready := status.condition("Ready")) and ready.reason in VERDICTS:
            yield VERDICT.at(1, ready.reason)
        return
    yield VERDICT.at(1, verdict)
    yield FINISHED.at(ended.timestamp())
    yield DURATION.at((ended - began).total_seconds())
    for name, each in gauges.items():
        yield each.at(seconds(figures.get(name)) if name.endswith("Ms") else figures.get(name))


class Exporter:
    """Holds one resource's samples, computed when its status is stored and not at each scrape."""

    def __init__(self, identity: tuple[str, str, str], sampler: Sampler, stored: Status) -> None:
        self.identity = identity
        self._sampler = sampler
        self.update(stored)

    def update(self, stored: Status) -> None:
        self.samples = (*_common_samples(stored), *self._sampler(stored))

    def start(self) -> None:
        _exporting[self] = None

    def stop(self) -> None:
        del _exporting[self]


_exporting: dict[Exporter, None] = {}
"""A set that keeps its order."""


class _StatusCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        # This runs in a thread, hence the copy. If a resource's finalizer is removed by force, a
        # successor of the same name can overlap with it, and the later one counts.
        latest = {each.identity: each.samples for each in _exporting.copy()}
        by_gauge = defaultdict(list)
        for identity, samples in latest.items():
            for sample in samples:
                by_gauge[sample.gauge].append((identity, sample))
        for each in GAUGES:
            family = GaugeMetricFamily(each.name, each.meaning, labels=[*IDENTITY, *each.labels])
            for identity, (_, labels, value) in by_gauge[each]:
                if value is not None:
                    family.add_metric([*identity, *labels], value)
            yield family


REGISTRY.register(_StatusCollector())
