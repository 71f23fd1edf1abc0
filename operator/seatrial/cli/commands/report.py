"""`seatrial report`: prints the results of trials and gates, live or from saved files."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from seatrial.cli.options import Context, Kubeconfig, Namespace, Resources, UsageError
from seatrial.cli.streams import print_json, print_report, print_text

if TYPE_CHECKING:
    from seatrial.cli.targets import Target
    from seatrial.kube.blocking import BlockingClient
    from seatrial.model.base import Json
    from seatrial.report.comparison import Entry
    from seatrial.report.report import Report


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"
    HTML = "html"


def report(
    resources: Resources = None,
    filename: Annotated[
        list[str] | None,
        typer.Option(
            "--filename",
            "-f",
            metavar="FILE",
            help="Saved resources, a manifest of those to fetch, a folder, or - for stdin.",
        ),
    ] = None,
    output: Annotated[Output, typer.Option("--output", "-o", help="The format.")] = Output.TEXT,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Show what has changed since this saved run."),
    ] = None,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Print verdicts, remedies and figures as text, JSON, JUnit XML or one HTML page.

    Needs no cluster for resources that were saved with their status, by -o json or by kubectl get.
    Exits with 0 whatever the verdicts, and with 2 for an error.
    """
    from seatrial.cli.targets import fetch, resources_in, targets_of
    from seatrial.model.status import now
    from seatrial.report.comparison import Entry, Incomparable, compared

    @cache
    def client() -> "BlockingClient":
        from seatrial.kube.blocking import BlockingClient  # saved runs need no HTTP library

        return BlockingClient(kubeconfig, context)

    def fetched(target: "Target") -> "Report":
        return _read(target, fetch(client(), target), now())

    if [*(filename or []), baseline].count("-") > 1:
        raise UsageError("standard input can be read only once")
    before = None if baseline is None else _baseline_in(baseline)
    if filename and not resources:
        found = resources_in(filename, namespace)
        reports = [_read(it, obj) if _is_saved(obj) else fetched(it) for it, obj in found]
    else:
        reports = [fetched(each) for each in targets_of(resources, filename, namespace)]
    try:
        entries = list(map(Entry, reports)) if before is None else compared(reports, before)
    except Incomparable as problem:
        raise UsageError(f"--baseline {baseline}: {problem}") from None
    _print(entries, output)


def _is_saved(obj: "Json") -> bool:
    """An empty status does not count: some tools leave one in a manifest."""
    return bool(obj.get("status")) or "report" in obj


def _baseline_in(file: str) -> "list[Report]":
    from seatrial.cli.targets import resources_in

    try:
        found = [_read(it, obj) for it, obj in resources_in([file], None) if _is_saved(obj)]
    except UsageError as problem:
        raise UsageError(f"--baseline: {problem}") from None
    if not found:
        raise UsageError(f"--baseline {file} holds no status. Save a run with report -o json")
    return found


def _read(target: "Target", obj: "Json", read_at: datetime | None = None) -> "Report":
    from seatrial.report.saved import Unreadable, read

    try:
        return read(target.kind, obj, read_at)
    except Unreadable as problem:
        raise UsageError(f"cannot read {target}: {problem}") from None


def _print(entries: "Sequence[Entry]", output: Output) -> None:
    from seatrial.report import junit, saved, text

    match output:
        case Output.TEXT:
            print_report(text.document(entries))
        case Output.JSON:
            print_json(saved.as_json(entries))
        case Output.JUNIT:
            print_text(junit.as_junit(entries))
        case Output.HTML:
            from seatrial.report.page import as_html

            print_text(as_html(entries))
