"""The one answer to several checks, and the matrix of clusters."""

from dataclasses import replace
from xml.etree.ElementTree import fromstring

import pytest

from seatrial.report.comparison import Entry
from seatrial.report.junit import as_junit
from seatrial.report.page import as_html
from seatrial.report.summary import NotChecked, Summary
from tests.support.reports import MARKUP, failed, finding, in_phase, report_of, sample

REGRESSED = finding("Regressed", severity="Warning", message="Slower.", remedy="Look.")
STATES = {
    "passed": lambda: sample("alp"),
    "failed": lambda: failed(sample("ist"), finding("Broke")),
    "regressed": lambda: sample("alp", findings=[REGRESSED]),
    "running": lambda: in_phase(sample("alp"), "Running", Ready=True, Finished=False),
}
LEFT_OUT = NotChecked("CPU pinning", "No node has the static policy.", cluster="a")
UNREACHABLE = NotChecked("Every check", "It refuses connections.", cluster="b", is_error=True)


def entry(state, cluster="a"):
    return Entry(replace(report_of(STATES[state]()), cluster=cluster))


@pytest.mark.parametrize(
    ("states", "not_checked", "code", "headline"),
    [
        (["passed"] * 2, [], 0, "FIT: 2 of 2 checks passed"),
        (["passed"], [LEFT_OUT], 0, "FIT: 1 of 1 check passed, 1 more not checked"),
        (["passed", "regressed"], [], 0, "FIT: 2 of 2 checks passed, 1 regressed"),
        (["passed"] * 4 + ["failed"], [], 1, "NOT FIT: 1 of 5 checks failed"),
        (["failed", "running"], [], 1, "NOT FIT: 1 of 2 checks failed, 1 without a verdict"),
        (["passed", "running"], [], 2, "INCONCLUSIVE: 1 of 2 checks passed, 1 without a verdict"),
        ([], [], 2, "INCONCLUSIVE: nothing was checked"),
        ([], [LEFT_OUT], 2, "INCONCLUSIVE: nothing was checked"),
        (["running"], [], 2, "INCONCLUSIVE: no check has a verdict"),
        (["passed"], [UNREACHABLE], 2, "INCONCLUSIVE: 1 of 2 checks passed, 1 without a verdict"),
        (["passed"], [replace(LEFT_OUT, cluster="b")], 2, "INCONCLUSIVE: 1 of 1 check passed"),
    ],
)
def test_the_answer(states, not_checked, code, headline):
    entries = [entry(each) for each in states]
    summary, suites = Summary(entries, not_checked), fromstring(as_junit(entries, not_checked))

    assert summary.exit_code == code
    assert summary.headline.text.startswith(headline)
    assert ((suites.get("failures"), suites.get("errors")) == ("0", "0")) == (code == 0)
    if summary.is_of_several:
        assert f"<title>Seatrial: {headline}" in as_html(entries, not_checked)


def test_failures_come_first_with_their_remedies():
    summary = Summary([entry("running"), entry("regressed"), entry("failed")], [LEFT_OUT])

    causes = {
        title.text: [(cause.text, cause.remedy) for item in items for cause in item.causes]
        for title, items in summary.sections.items()
    }

    assert list(causes) == ["Failed", "Passed, but regressed", "Not checked"]
    assert causes["Failed"] == [("Broke (Node/a): It broke.", "Mend it.")]
    assert causes["Passed, but regressed"] == [("Slower.", "Look.")]
    assert causes["Not checked"][-1] == (LEFT_OUT.reason, None)


def test_the_matrix_has_every_cluster_and_every_check():
    entries = [entry("passed"), entry("failed"), entry("regressed", "c")]

    matrix = Summary(entries, [UNREACHABLE]).matrix

    assert matrix.headings == ["Check", "a", "c", "b"]
    assert [[cell and str(cell) for cell in row[1:]] for row in matrix.rows] == [
        ["Passed", "Passed, regressed", None],
        ["Failed", None, None],
        [None, None, "not checked"],
    ]


def test_many_clusters_are_rows_and_one_has_no_matrix():
    matrix = Summary([entry("passed", f"cluster-{number}") for number in range(9)]).matrix

    assert (len(matrix.headings), len(matrix.rows)) == (2, 9)
    assert Summary([entry("passed"), entry("failed")]).matrix is None


def test_a_page_shows_a_clusters_name_and_a_reason_as_text():
    page = as_html([entry("passed", MARKUP)], [NotChecked(MARKUP, MARKUP, MARKUP, f"b{MARKUP}")])

    assert "<script" not in page
    assert "&lt;script" in page
