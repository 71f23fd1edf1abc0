"""Prints reports in the format that -o asks for."""

from enum import StrEnum
from typing import TYPE_CHECKING

from seatrial.cli.streams import print_json, print_report, print_text

if TYPE_CHECKING:
    from seatrial.report.summary import Summary


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"
    HTML = "html"


def print_reports(summary: "Summary", output: Output, *, summarize: bool = False) -> None:
    """As text, several reports end with their summary. With `summarize`, a single one does too."""
    from seatrial.report import junit, saved, text

    entries, not_checked = summary.entries, summary.not_checked
    match output:
        case Output.TEXT:
            closes = summarize or summary.is_of_several
            if entries:
                print_report(text.document(entries))
            if entries and closes:
                print()
            if closes:
                print_report(text.closing(summary))
        case Output.JSON:
            print_json(saved.as_json(entries, not_checked))
        case Output.JUNIT:
            print_text(junit.as_junit(entries, not_checked))
        case Output.HTML:
            from seatrial.report.page import as_html

            print_text(as_html(entries, not_checked))
