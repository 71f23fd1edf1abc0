"""`seatrial compare`: puts the figures of two runs side by side."""

import json
import os
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from seatrial.cli.options import Context, Kubeconfig, Namespace, UsageError
from seatrial.cli.streams import print_json, print_report, print_text

if TYPE_CHECKING:
    from seatrial.cli.reading import Reader
    from seatrial.report.report import Report

_SIDE = "KIND/NAME, a saved file, or FILE:NAME for one of several resources in it."


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=_SIDE)],
    b: Annotated[str, typer.Argument(metavar="B", help="The same, of the same kind.")],
    output: Annotated[Output, typer.Option("--output", "-o", help="The format.")] = Output.TEXT,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Put two resources or saved runs side by side, such as those of two storage classes.

    Exits with 0 whichever is better, and with 2 for an error.
    """
    from seatrial.cli.reading import Reader
    from seatrial.report import text
    from seatrial.report.comparison import Comparison

    if a.partition(":")[0] == b.partition(":")[0] == "-":
        raise UsageError("standard input can be read only once")
    reader = Reader(namespace, kubeconfig, context)
    first, second = _report_named(a, reader), _report_named(b, reader)
    if first.kind != second.kind:
        raise UsageError(f"{first.title} and {second.title} are not of the same kind")
    comparison = Comparison.of(first, second, side_by_side=True)
    for side in (comparison.before, comparison.after):
        if not side.verdict.is_final:
            raise UsageError(f"{side.title} has no current verdict to compare. See: seatrial wait")
    match output:
        case Output.TEXT:
            print_report(text.side_by_side(comparison))
        case Output.JSON:
            print_json(json.dumps(comparison.to_json(), indent=2))
        case Output.HTML:
            from seatrial.report.page import comparison_page

            print_text(comparison_page(comparison))


def _report_named(word: str, reader: "Reader") -> "Report":
    from seatrial.cli.targets import target_named
    from seatrial.report.comparison import listed

    file, _, name = (word, "", "") if _is_file(word) else word.rpartition(":")
    if not _is_file(file):
        try:
            target = target_named(word, reader.namespace)
        except UsageError as problem:
            raise UsageError(f"there is no file {file or word!r}, and {problem}") from None
        return reader.fetched(target)
    reports, _ = reader.in_files([file])
    target_name = target_named(name, None) if "/" in name else None
    title = target_name and f"{target_name.kind.name}/{target_name.name}"
    matches = [each for each in reports if name in ("", each.name) or each.title == title]
    if len(matches) != 1:
        advice = f"Name one as {file}:KIND/NAME."
        if len(matches) > 1 and len({each.title for each in matches}) == 1:
            advice = "They have one name, so save each in a file of its own."
        raise UsageError(
            f"{word} matches {len(matches)} resources. {advice}"
            f" It holds {listed(reports) or 'none'}"
        )
    return matches[0]


def _is_file(word: str) -> bool:
    # Path.exists raises for a name that is too long, and takes an empty one for this folder.
    return word == "-" or os.path.exists(word)  # noqa: PTH110
