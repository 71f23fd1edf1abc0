"""Gets the reports that `report` and `compare` print, from saved files or from the cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.cli.documents import objects_in
from seatrial.cli.options import UsageError
from seatrial.cli.targets import Target, fetch, resources_in, target_of
from seatrial.model.base import GROUP, Json
from seatrial.model.status import now
from seatrial.report.report import Report
from seatrial.report.saved import NOT_CHECKED, Unreadable, read, read_not_checked
from seatrial.report.summary import NotChecked

if TYPE_CHECKING:
    from seatrial.kube.blocking import BlockingClient


@dataclass
class Reader:
    """It logs in only once something has to be fetched."""

    namespace: str | None
    kubeconfig: Path | None
    context: str | None

    @cached_property
    def _client(self) -> "BlockingClient":
        from seatrial.kube.blocking import BlockingClient  # saved runs need no HTTP library

        return BlockingClient(self.kubeconfig, self.context)

    def fetched(self, target: Target) -> Report:
        return _read(target, fetch(self._client, target), now(), self._client.cluster_name)

    def in_files(self, files: Sequence[str]) -> tuple[list[Report], list[NotChecked]]:
        """A resource that was saved with its status is read as it is, and any other is fetched."""
        found = [(file, obj) for file in files for obj in objects_in(file)]
        targets = [(file, target_of(obj, file, self.namespace), obj) for file, obj in found]
        reports = [
            (file, _read(target, obj) if _is_saved(obj) else self.fetched(target))
            for file, target, obj in targets
            if target
        ]
        not_checked = [_not_checked(*each) for each in found if each[1].get("kind") == NOT_CHECKED]
        if not (reports or not_checked):
            raise UsageError(f"{', '.join(files)} holds no resource of {GROUP}")
        return _with_clusters(reports), not_checked


def baseline_in(file: str) -> list[Report]:
    try:
        found = [_read(it, obj) for it, obj in resources_in([file], None) if _is_saved(obj)]
    except UsageError as problem:
        raise UsageError(f"--baseline: {problem}") from None
    if not found:
        raise UsageError(f"--baseline {file} holds no status. Save a run with report -o json")
    return found


def _is_saved(obj: Json) -> bool:
    """An empty status does not count: some tools leave one in a manifest."""
    return bool(obj.get("status")) or "report" in obj


def _read(
    target: Target, obj: Json, read_at: datetime | None = None, cluster: str | None = None
) -> Report:
    try:
        return read(target.kind, obj, read_at, cluster)
    except Unreadable as problem:
        raise UsageError(f"cannot read {target}: {problem}") from None


def _not_checked(file: str, obj: Json) -> NotChecked:
    try:
        return read_not_checked(obj)
    except Unreadable as problem:
        raise UsageError(f"cannot read {file}: {problem}") from None


def _with_clusters(reports: Sequence[tuple[str, Report]]) -> list[Report]:
    """If files hold the same resource and name no cluster, each file's name stands in for it."""
    places = {(it.title, it.namespace, file) for file, it in reports if not it.cluster}
    repeats = len(places) > len({place[:2] for place in places})
    return [replace(it, cluster=it.cluster or file) if repeats else it for file, it in reports]
