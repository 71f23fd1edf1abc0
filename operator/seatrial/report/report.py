"""`Report`: one trial or gate with its verdict, in the form that every output format takes."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from seatrial.model.base import Json
from seatrial.model.codes.common import CommonCode
from seatrial.model.figures import known_settings
from seatrial.model.status import Finding, Status
from seatrial.model.trial import PastRun, Phase, RunInfo, TrialStatus
from seatrial.model.verdict import counted
from seatrial.report import attach, gate, ingress, pinning
from seatrial.report.verdict import Verdict
from seatrial.report.view import View, moment

_VIEWS: dict[str, Callable[[Any], View]] = {
    "AttachLatencyProbe": attach.view,
    "CpuPinningAudit": pinning.view,
    "GatedDatabaseCluster": gate.view,
    "IngressScaleTest": ingress.view,
}
_LATER_DEFAULTS: dict[str, Json] = {
    "GatedDatabaseCluster": {"deleteClaims": False},
    "IngressScaleTest": {
        "guards": {"reloadHeadroom": True},
        "rollouts": {"preStop": "0s", "samples": 1},
        "routes": {"rotations": 3},
    },
}
"""Defaults that older saved reports lack. A comparison must not show them as edits of the spec."""


@dataclass(frozen=True)
class Report:
    kind: str
    name: str
    status: Status
    verdict: Verdict
    namespace: str | None = None
    resource: Json = field(default_factory=dict)
    """The resource as it was read, without anything that may be secret."""
    read_at: datetime | None = None
    """When it was read from the cluster, if that is known."""
    cluster: str | None = None
    """None if it comes from a file that does not say."""
    last_finished: "Report | None" = None
    """The last run that has a verdict, while a later one is pending or running."""

    @cached_property
    def view(self) -> View:
        return _VIEWS[self.kind](self.status)

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def run(self) -> RunInfo | None:
        """The run that the status describes. None in Pending, when `status.run` is the last."""
        status = self.status
        return (
            status.run
            if isinstance(status, TrialStatus) and status.phase != Phase.PENDING
            else None
        )

    @property
    def history(self) -> list[PastRun]:
        return self.status.history if isinstance(self.status, TrialStatus) else []

    @property
    def regression(self) -> Finding | None:
        return next((it for it in self.status.findings if it.code == CommonCode.REGRESSED), None)

    @property
    def earlier_runs(self) -> list[PastRun]:
        return [each for each in self.history if not (self.run and each.number == self.run.number)]

    @property
    def summary(self) -> str | None:
        """None if it only repeats a finding, as the summary of a blocked resource does."""
        summary = self.status.summary or ""
        repeats = any(each.remedy and each.remedy in summary for each in self.status.findings)
        return None if repeats else self.status.summary

    @property
    def origin(self) -> str:
        """Where and when, such as `cluster prod, namespace shop, run 3, finished 2026-01-05 …`."""
        places = {"cluster": self.cluster, "namespace": self.namespace}
        parts = [f"{word} {name}" for word, name in places.items() if name]
        if run := self.run:
            verb = "finished" if run.finished_at else "started"
            parts += [f"run {run.number}", f"{verb} {moment(run.finished_at or run.started_at)}"]
            if run.retries:
                parts.append(f"after {counted(run.retries, 'inconclusive attempt')}")
        elif ready := self.status.condition("Ready"):
            parts.append(f"readiness last changed {moment(ready.last_transition_time)}")
        return ", ".join(parts)

    @property
    def remarks(self) -> Iterator[str]:
        """The sentences that are printed after the findings."""
        if self.status.omitted_findings:
            yield f"And {counted(self.status.omitted_findings, 'more finding')}."
        if self.run and self.run.objects_kept:
            yield "Its objects are kept. Set spec.cleanup to Always to remove them."
        if self.earlier_runs and not self.status.holds("Finished"):
            last = self.earlier_runs[0]
            when = moment(last.finished_at)
            yield f"Run {last.number} ended {last.phase} at {when}. {last.summary}"

    @cached_property
    def measured_on(self) -> dict[str, str]:
        return known_settings(self.view.settings)

    @cached_property
    def spec_fields(self) -> dict[str, str]:
        if not (spec := self.resource.get("spec")):
            return {}
        defaults = _flattened("spec", _LATER_DEFAULTS.get(self.kind, {}))
        return dict(sorted((dict(defaults) | dict(_flattened("spec", spec))).items()))


def _flattened(path: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key in sorted(value):
            yield from _flattened(f"{path}.{key}", value[key])
    elif isinstance(value, list) and all(isinstance(each, dict) for each in value):
        for index, each in enumerate(value):
            yield from _flattened(f"{path}[{index}]", each)
    elif (
        isinstance(value, float) and value.is_integer()
    ):  # one tool writes 2.0 where another writes 2
        yield path, str(int(value))
    elif value is not None:
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
