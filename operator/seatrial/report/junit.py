"""JUnit XML, as Jenkins and GitLab read it.

GitLab shows the text of a failure and not its attributes, and keeps only the first of two cases
with one name. Jenkins splits a class's name at its last dot. Neither fails a build for a skipped
case, so a resource that has no verdict is written as an error.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from seatrial.model.status import Severity
from seatrial.report.comparison import Entry
from seatrial.report.report import Report
from seatrial.report.summary import NotChecked, Summary
from seatrial.report.text import as_text
from seatrial.report.verdict import Outcome
from seatrial.report.view import printable


def as_junit(entries: Sequence[Entry], not_checked: Sequence[NotChecked] = ()) -> str:
    root = Element("testsuites", name="seatrial")
    summary = Summary(entries, not_checked)
    by_cluster = len(summary.clusters) > 1
    names = _distinct([_class_name(each.report, by_cluster) for each in entries])
    root.extend([_suite(entry, name) for entry, name in zip(entries, names, strict=True)])
    if not_checked or not entries:
        root.append(_not_checked(summary))
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(len(list(element.iter(tag)))))
    for element in root.iter():
        element.text = element.text and _safe_text(element.text)
        element.attrib = {key: _safe_text(value) for key, value in element.items()}
    indent(root)
    escaped: bytes = tostring(root, "us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + escaped.decode()


def _suite(entry: Entry, name: str) -> Element:
    report, suite = entry.report, Element("testsuite", name=name, skipped="0")
    verdict = Element("testcase", classname=name, name="verdict")
    if (run := report.run) and run.finished_at:
        suite.set("timestamp", f"{run.started_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S}")
        for timed in (suite, verdict):
            timed.set("time", f"{run.finished_at.timestamp() - run.started_at.timestamp():.0f}")
    properties = SubElement(suite, "properties")
    for key, value in _properties(entry):
        SubElement(properties, "property", name=key, value=value)
    suite.append(verdict)
    outcome, text = report.verdict.outcome, as_text([entry])
    if outcome is Outcome.PASSED:
        SubElement(verdict, "system-out").text = text
    else:
        tag = "failure" if outcome is Outcome.FAILED else "error"
        message = " ".join(filter(None, [report.verdict.caveat, report.status.summary]))
        SubElement(verdict, tag, type=outcome, message=message or outcome).text = text
    if outcome is Outcome.FAILED:
        suite.extend(list(_errors(report, name)))
    return suite


def _not_checked(summary: Summary) -> Element:
    """What was left out is skipped, unless that leaves a cluster with no check at all."""
    rows = summary.not_checked or [NotChecked("Every check", "Nothing was checked.")]
    checked = {each.report.cluster for each in summary.entries}
    suite = Element("testsuite", name="NotChecked")
    names = _distinct([" in ".join(filter(None, [it.check, it.cluster])) for it in rows])
    for row, name in zip(rows, names, strict=True):
        is_skipped = not row.is_error and (row.cluster in checked if row.cluster else checked)
        case = SubElement(suite, "testcase", classname="NotChecked", name=name)
        result = SubElement(case, "skipped" if is_skipped else "error", message=row.reason)
        result.text = row.reason + (f"\nRemedy: {row.remedy}" if row.remedy else "")
    suite.set("skipped", str(len(list(suite.iter("skipped")))))
    return suite


def _errors(report: Report, class_name: str) -> Iterator[Element]:
    errors = [each for each in report.status.findings if each.severity is Severity.ERROR]
    names = _distinct([f"{each.code} {each.subject}" for each in errors])
    for finding, name in zip(errors, names, strict=True):
        case = Element("testcase", classname=class_name, name=name)
        failure = SubElement(case, "failure", type=finding.code, message=finding.message)
        failure.text = f"{finding.message}\nRemedy: {finding.remedy}"
        yield case


def _properties(entry: Entry) -> Iterator[tuple[str, str]]:
    report = entry.report
    yield "verdict", report.verdict.outcome
    if report.cluster:
        yield "cluster", report.cluster
    if entry.comparison:
        yield "baseline.verdict", entry.comparison.before.verdict.outcome
    yield from report.measured_on.items()
    yield from ((each.label, each.shown) for each in report.view.figures if each.headline)


def _class_name(report: Report, by_cluster: bool) -> str:
    where = "/".join(
        filter(None, [report.cluster if by_cluster else None, report.namespace, report.name])
    )
    return f"{report.kind}.{where.replace('.', '_')}"


def _distinct(names: Sequence[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _safe_text(text: str) -> str:
    """Jenkins and GitLab would attach any file that an ATTACHMENT marker in the text names."""
    return printable(text).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
