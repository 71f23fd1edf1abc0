"""Counters and gauges that restart with the process. `gauges` has those made from statuses."""

from typing import TypeVar

from prometheus_client import Counter, Gauge
from prometheus_client.metrics import MetricWrapperBase

from seatrial.model.kinds import KINDS
from seatrial.model.trial import TrialStatus
from seatrial.runtime.gauges import VERDICTS

M = TypeVar("M", bound=MetricWrapperBase)

MAX_LABEL_VALUES = 20

LEADER = Gauge("seatrial_leader", "1 while this replica holds the Lease.")
TASKS = Gauge("seatrial_tasks", "Tasks in the event loop.")
RUNS = Counter("seatrial_runs", "Finished runs of trials, by verdict.", ["kind", "phase"])
TEARDOWNS_SKIPPED = Counter(
    "seatrial_teardowns_skipped", "Resources released with their cleanup undone.", ["kind"]
)
ERRORS = Counter("seatrial_reconcile_errors", "Work that failed and is tried again.", ["kind"])

# Prometheus cannot see the first increase of a series that begins at 1.
for _kind in KINDS:
    TEARDOWNS_SKIPPED.labels(_kind.name)
    ERRORS.labels(_kind.name)
    if issubclass(_kind.status, TrialStatus):
        for _verdict in VERDICTS:
            RUNS.labels(_kind.name, _verdict)


class Series:
    """Tracks one resource's labelled series, so that they can be removed with the resource."""

    def __init__(self, namespace: str, name: str) -> None:
        self._identity = (namespace, name)
        self._made: set[tuple[MetricWrapperBase, tuple[str, ...]]] = set()
        self._values: set[str] = set()

    def of(self, metric: M, *labels: str) -> M:
        self._made.add((metric, labels))
        return metric.labels(*self._identity, *labels)

    def bounded(self, value: str) -> str:
        """Bound a label's cardinality: after the first few values, any new one is `(other)`."""
        if len(self._values) < MAX_LABEL_VALUES:
            self._values.add(value)
        return value if value in self._values else "(other)"

    def remove(self) -> None:
        for metric, labels in self._made:
            metric.remove(*self._identity, *labels)


_series: dict[tuple[str, str, str], Series] = {}


def series_of(kind: str, namespace: str, name: str) -> Series:
    return _series.setdefault((kind, namespace, name), Series(namespace, name))


def forget_series(kind: str, namespace: str, name: str) -> None:
    if series := _series.pop((kind, namespace, name), None):
        series.remove()
