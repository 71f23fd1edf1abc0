"""`seatrial report`: prints the results of trials and gates, live or from saved files."""

from typing import TYPE_CHECKING, Annotated

import typer

from seatrial.cli.options import ERROR_EXIT, Context, Kubeconfig, Namespace, Resources, UsageError
from seatrial.cli.output import Output, print_reports
from seatrial.cli.streams import print_problem

if TYPE_CHECKING:
    from seatrial.report.summary import Summary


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
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression",
            help="Exit with 1 for the finding Regressed, or a run that is worse than its baseline.",
        ),
    ] = False,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Print verdicts, remedies and figures as text, JSON, JUnit XML or one HTML page.

    Needs no cluster for resources that were saved with their status, by -o json or by kubectl get.
    Several reports end with one answer, and those of several clusters with a matrix. Exits with 0
    whatever the verdicts, and with 2 for an error.
    """
    from seatrial.cli.reading import Reader, baseline_in
    from seatrial.cli.targets import targets_of
    from seatrial.report.comparison import Entry, Incomparable, compared
    from seatrial.report.summary import Summary

    if [*(filename or []), baseline].count("-") > 1:
        raise UsageError("standard input can be read only once")
    before = None if baseline is None else baseline_in(baseline)
    reader = Reader(namespace, kubeconfig, context)
    if filename and not resources:
        reports, not_checked = reader.in_files(filename)
    else:
        reports = [reader.fetched(each) for each in targets_of(resources, filename, namespace)]
        not_checked = []
    try:
        entries = list(map(Entry, reports)) if before is None else compared(reports, before)
    except Incomparable as problem:
        raise UsageError(f"--baseline {baseline}: {problem}") from None
    for entry in entries:
        if entry.comparison and not entry.comparison.before.verdict.is_final:
            doubt = f"the baseline has no finished run of {entry.report.title} to compare with"
            print_problem("warning", doubt)
    summary = Summary(entries, not_checked)
    print_reports(summary, output)
    if fail_on_regression:
        raise typer.Exit(_regression_exit_code(summary))


def _regression_exit_code(summary: "Summary") -> int:
    """What could not be compared is an error, since 0 would say that it has not regressed."""
    from seatrial.report.verdict import Outcome

    if regressed := [each.report.title for each in summary.entries if each.has_regressed]:
        print_problem("error", f"regressed: {', '.join(regressed)}")
        return 1
    unknown = [each.check for each in summary.not_checked if each.is_error]
    for entry in summary.entries:
        sides = [entry.report, *([entry.comparison.before] if entry.comparison else [])]
        decided = all(it.verdict.outcome in (Outcome.PASSED, Outcome.FAILED) for it in sides)
        if not decided or (entry.baseline_given and not entry.comparison):
            unknown.append(entry.report.title)
    if unknown or not summary.entries:
        names = ", ".join(unknown) or "anything"
        why = "a run is missing, or has no verdict"
        print_problem("error", f"cannot tell whether {names} has regressed: {why}")
        return ERROR_EXIT
    return 0
