"""Reading a resource, live or saved, and writing it as JSON that every later release must open.

A saved item is the resource itself, with a `report` beside its spec and status. The format's
version is in there, so that it stays with an item that is cut out of its file.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from pydantic import Field, ValidationError

from seatrial.model.base import API_VERSION, RERUN_ANNOTATION, Json, Model
from seatrial.model.duration import parse_duration
from seatrial.model.kind import Kind
from seatrial.model.status import Status, as_trigger
from seatrial.model.trial import Phase, TrialStatus
from seatrial.report.comparison import Entry
from seatrial.report.report import Report
from seatrial.report.summary import NotChecked, Summary
from seatrial.report.verdict import verdict_of

FORMAT_VERSION = 1
NOT_CHECKED = "NotChecked"
"""The kind of each entry in a saved file's `notChecked`."""
HIDDEN = "(hidden)"

DIGEST_FIELDS = frozenset(
    {
        "status.run.specHash",
        "status.baseline.specHash",
        "status.database.digest",
        "status.database.fields",
        "status.database.readySpec",
        "status.database.podRevisions",
        "status.database.statedPools",
        "status.companions[].content",
        "status.companions[].digest",
        "status.companions[].fields",
        "status.steps[].resource.digest",
        "status.steps[].resource.fields",
        "status.steps[].revision",
    }
)
"""A report hides these digests, because a reader could use them to guess a hidden value."""

_MANIFEST_FIELDS = ("template", "companions", "resource")
# How late a periodic run may be before the last verdict counts as stale. Clocks differ, and the
# operator may be restarting.
_GRACE_SECONDS = 600


class Unreadable(Exception):
    """The message names the invalid field, and never quotes its value, which may be secret."""


class _Metadata(Model):
    """The only fields of the metadata that a report keeps."""

    name: str
    namespace: str | None = None
    uid: str | None = None
    generation: int | None = None
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: Json | None = None
    annotations: Json | None = None


class _ReportMetadata(Model):
    format_version: int = FORMAT_VERSION
    read_at: datetime | None = None
    cluster: str | None = None


class _NotChecked(Model):
    check: str
    reason: str
    remedy: str | None = None
    cluster: str | None = None
    is_error: bool = False


class _Resource(Model):
    api_version: str
    metadata: _Metadata
    spec: Json | None = None
    status: Json | None = None
    report: _ReportMetadata = Field(default_factory=_ReportMetadata)


def read(
    kind: Kind[Any, Any], obj: Json, read_at: datetime | None = None, cluster: str | None = None
) -> Report:
    """`read_at` and `cluster` are for a resource that has just come from the cluster."""
    try:
        obj = json.loads(json.dumps(obj, allow_nan=False))
    except (TypeError, ValueError):
        raise Unreadable("it holds a value that JSON does not have, such as NaN") from None
    resource = _validated(_Resource, obj)
    if resource.report.format_version > FORMAT_VERSION or resource.api_version != API_VERSION:
        raise Unreadable("it was saved by a later release of Seatrial, which is needed to read it")
    # Digests are hidden before anything reads the status, so that no format can show one, and a
    # file that holds them compares as equal to one that does not.
    stored = _without_digests(resource.status or {}, "status")
    status: Status = _validated(kind.status, stored, "status")
    metadata, read_at = resource.metadata, read_at or resource.report.read_at
    trigger = (metadata.annotations or {}).get(RERUN_ANNOTATION)
    metadata.annotations = None if trigger is None else {RERUN_ANNOTATION: trigger}
    kept = {
        "apiVersion": resource.api_version,
        "kind": kind.name,
        "metadata": metadata.to_json(),
        "spec": _without_secrets(resource.spec or {}),
        "status": stored,  # with any fields that a later operator has added
    }
    verdict = verdict_of(status, _outdated(resource, status, trigger, read_at))
    cluster = cluster or resource.report.cluster
    report = Report(
        kind.name, metadata.name, status, verdict, metadata.namespace, kept, read_at, cluster
    )
    report = replace(report, last_finished=_last_finished(kind, report))
    try:
        for each in filter(None, (report, report.last_finished)):
            _ = each.view  # building the view parses further fields, such as lists of CPUs
    except ValueError as problem:
        raise Unreadable(f"status.results: {problem}") from None
    return report


def read_not_checked(obj: Json) -> NotChecked:
    """Read one entry of a saved file's `notChecked`."""
    return NotChecked(**_validated(_NotChecked, obj, "notChecked").model_dump())


def as_json(entries: Sequence[Entry], not_checked: Sequence[NotChecked] = ()) -> str:
    summary = Summary(entries, not_checked)
    document: Json = {
        "items": [_item(each) for each in entries],
        "summary": {"verdict": summary.outcome, "headline": summary.headline.text},
    }
    if not_checked:
        rows = (_NotChecked(**asdict(each)).to_json() for each in not_checked)
        document["notChecked"] = [{"kind": NOT_CHECKED, **each} for each in rows]
    return json.dumps(document, indent=2)


def _last_finished(kind: Kind[Any, Any], report: Report) -> Report | None:
    """The report as it was before the current run, from status.lastFinished."""
    status = report.status
    if report.verdict.is_final or not (isinstance(status, TrialStatus) and status.last_finished):
        return None
    last = status.last_finished.to_json()
    when, phase = last["finishedAt"], last["phase"]
    condition = {
        "reason": phase,
        "message": "",
        "observedGeneration": 0,
        "lastTransitionTime": when,
    }
    run = {"generation": 0, "specHash": HIDDEN}
    truths = {"Finished": True, "Ready": phase == Phase.PASSED}
    conditions = [{**condition, "type": name, "status": str(it)} for name, it in truths.items()]
    stored = {**last, "run": last | run, "conditions": conditions}
    earlier: Status = _validated(kind.status, stored, "status", "lastFinished")
    # The spec is left out, since an edit of it may be what started the current run.
    return replace(report, status=earlier, verdict=verdict_of(earlier), resource={})


def _item(entry: Entry) -> Json:
    report, comparison = entry.report, entry.comparison
    about = _ReportMetadata(read_at=report.read_at, cluster=report.cluster).to_json()
    about["verdict"] = report.verdict.outcome
    if report.verdict.caveat:
        about["caveat"] = report.verdict.caveat
    if entry.baseline_given:
        about["baseline"] = comparison and comparison.to_json()
    return {**report.resource, "report": about}


def _validated(model: type[Any], value: Json, *path: str) -> Any:
    try:
        return model.model_validate(value)
    except ValidationError as problem:
        first = problem.errors()[0]
        field = ".".join(map(str, (*path, *first["loc"])))
        raise Unreadable(f"{field}: {first['msg']}") from None


def _outdated(
    resource: _Resource, status: Status, trigger: str | None, read_at: datetime | None
) -> str | None:
    metadata, spec = resource.metadata, resource.spec or {}
    if metadata.generation not in (None, status.observed_generation):
        event = "deleted" if metadata.deletion_timestamp else "edited"
        return f"It was {event}, and the operator has not seen that yet."
    if not status.holds("Finished"):
        return None
    if not status.answers(as_trigger(trigger)):
        return "A new run was asked for, and has not started yet."
    finished = status.run.finished_at if isinstance(status, TrialStatus) and status.run else None
    if read_at and finished and not spec.get("suspend"):
        with suppress(ValueError):  # it has no interval
            due = finished.timestamp() + parse_duration(str(spec.get("interval")))
            if read_at.timestamp() > due + _GRACE_SECONDS:
                return "The next run is overdue: see whether the operator is running."
    return None


def _without_secrets(value: Any, key: str = "") -> Any:
    """A manifest may be a Secret or hold a password, and an annotation may hold a token."""
    if isinstance(value, list):
        return [_without_secrets(each, key) for each in value]
    if not isinstance(value, dict):
        return value
    if key in _MANIFEST_FIELDS:
        return _identity(value)
    if key == "annotations":
        return dict.fromkeys(value, HIDDEN)
    return {name: _without_secrets(each, name) for name, each in value.items()}


def _without_digests(value: Any, path: str) -> Any:
    """A digest is replaced and not removed, because earlier releases require some of the fields."""
    is_digest = path in DIGEST_FIELDS
    if isinstance(value, list):
        return [_without_digests(each, path if is_digest else f"{path}[]") for each in value]
    if isinstance(value, dict):
        return {
            name: _without_digests(each, path if is_digest else f"{path}.{name}")
            for name, each in value.items()
        }
    return HIDDEN if is_digest and isinstance(value, str) else value


def _identity(manifest: Json) -> Json:
    def only(source: object, *keys: str) -> Json:
        return {key: source[key] for key in keys if isinstance(source, dict) and key in source}

    metadata = only(manifest.get("metadata"), "name", "namespace")
    return {**only(manifest, "apiVersion", "kind"), "metadata": metadata}
