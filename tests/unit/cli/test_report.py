"""`seatrial report` with no cluster."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from seatrial.cli.main import application
from seatrial.cli.options import UsageError
from seatrial.kube.errors import NoLogin
from tests.support.reports import MARKUP, SAVED, sample, samples, with_markup


def report(*arguments, stdin=None):
    command = ["report", "--kubeconfig=/nonexistent", *map(str, arguments)]
    result = CliRunner().invoke(application(), command, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


LIST = {"apiVersion": "v1", "kind": "List", "items": [{"kind": "ConfigMap"}, *samples()]}
SPELLINGS = {
    "kubectl -o json": json.dumps(LIST).encode(),
    "kubectl -o yaml": yaml.safe_dump(LIST).encode(),
    "several documents": yaml.safe_dump_all(samples()).encode(),
    "redirected by PowerShell": SAVED.read_text().replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_saved_resources_give_one_report_however_they_were_saved(content):
    text = report("-f", "-", stdin=content)

    assert text == report("-f", SAVED)
    assert "CpuPinningAudit/unpinned-runtime: Failed\n" in text


@pytest.mark.parametrize(
    ("output", "start"), [("json", "{"), ("junit", "<?xml"), ("html", "<!doctype html>")]
)
def test_a_document_is_ascii_so_that_no_shell_spoils_it(output, start):
    obj = sample("alp", summary="Größe …")

    written = report("-f", "-", "-o", output, "--baseline", SAVED, stdin=json.dumps(obj))

    assert written.startswith(start)
    assert written.isascii()


@pytest.mark.parametrize("status", [None, {}])
def test_a_manifest_without_a_status_needs_the_cluster(status):
    with pytest.raises(NoLogin):
        report("-f", "-", stdin=json.dumps({**sample("alp"), "status": status}))


@pytest.mark.parametrize(
    ("arguments", "obj", "message"),
    [
        ([], None, "either KIND/NAME or -f"),
        (["alp/a", "-f", SAVED], None, "either KIND/NAME or -f"),
        (["-f", "-", "--baseline", "-"], None, "only once"),
        (["-f", "-"], {"kind": "Pod"}, "holds no resource"),
        (["-f", "-"], sample("alp", phase=[]), "alp/three-volumes: status.phase: Input should"),
        (["-f", SAVED, "--baseline", "missing.json"], None, "cannot read missing.json"),
        (["-f", SAVED, "--baseline", "-"], {**sample("alp"), "status": {}}, "holds no status"),
        (["-f", SAVED, "--baseline", "-"], [sample("alp")] * 2, "--baseline -: it holds 2 runs"),
    ],
)
def test_a_mistake_is_named(arguments, obj, message):
    with pytest.raises(UsageError, match=message):
        report(*arguments, stdin=json.dumps(obj))


FORGED = (
    "x\n::error::one\r\u2028 ::stop-commands::two ##[error]three ##vso[task.complete]four\x1b[2J"
)


def forged_everywhere(obj):
    text = json.dumps(with_markup(obj)).replace(json.dumps(MARKUP)[1:-1], json.dumps(FORGED)[1:-1])
    return json.loads(text)


def assert_holds_no_command(output):
    assert "three" in output
    assert [line for line in output.splitlines() if line.lstrip().startswith("::")] == []
    assert [each for each in ("##[", "##vso[", "\x1b") if each in output] == []


@pytest.mark.parametrize("output", ["text", "json", "junit", "html"])
def test_no_text_of_a_status_is_a_command_to_ci(output):
    forged = json.dumps(list(map(forged_everywhere, samples())))

    assert_holds_no_command(report("-f-", f"-o{output}", stdin=forged))


def test_only_a_heading_starts_in_the_first_column_wherever_a_line_wraps():
    summaries = [f"{'a' * length} ::error::three" for length in range(100, 125)]
    probes = [sample("alp", summary=each) for each in (*summaries, FORGED, "::error::three")]

    text = report("-f-", stdin=json.dumps(probes))

    assert_holds_no_command(text)
    headings = {"AttachLatencyProbe/three-volumes: Passed", "FIT: 27 of 27 checks passed"}
    assert {line for line in text.splitlines() if line[:1].strip()} == headings


def test_json_keeps_the_text_that_it_escapes():
    saved = report("-f-", "-ojson", stdin=json.dumps(sample("alp", summary=FORGED)))

    assert json.loads(saved)["items"][0]["status"]["summary"] == FORGED
