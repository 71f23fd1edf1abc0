"""The entry point: flags before the command, the plugin, completion, and where output goes."""

import os
import socket
import subprocess
import sys
from importlib.metadata import version
from unittest.mock import Mock

import pytest

from seatrial.cli.main import complete_for_kubectl, main
from tests.support.commands import BIN, offline_environment, write_kubeconfig

HEAVY = {
    *("aiohttp", "asyncio", "cel_expr_python", "jinja2", "kopf", "kubernetes", "prometheus_client"),
    *("pydantic", "pygal", "requests", "rich", "ssl", "urllib3", "yaml"),
}


@pytest.fixture
def call(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", offline_environment())

    def run(*words, entry=main):
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        code = 0
        try:
            entry()
        except SystemExit as ending:
            code = ending.code
        return code, *capsys.readouterr()

    return run


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "seatrial", "--help"]

    result = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded & HEAVY == set()


def test_the_version(call):
    assert call("seatrial", "--version") == (0, f"seatrial {version('seatrial')}\n", "")


def test_the_plugin_speaks_of_itself_as_kubectl_does(call):
    assert call("/bin/kubectl-seatrial", "wait", "-h")[1].startswith("Usage: kubectl seatrial wait")
    assert "--install-completion" not in call("/bin/kubectl-seatrial", "--help")[1]


@pytest.mark.parametrize("words", ["grant a", "grant -n a", "-n a grant", "-n b grant -na"])
def test_the_namespace_may_come_anywhere_and_the_last_wins(call, words):
    code, out, _ = call("seatrial", *words.split(), "--dry-run")

    assert (code, out.count("seatrial.dev/grant: a\n")) == (0, 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("wiat", "Did you mean 'wait'?"),
        ("wait --timeuot 1s", "--timeout"),
        ("wait apl/a", "Did you mean alp?"),
        ("cpus judge x --ignore NotPined", "Did you mean NotPinned?"),
        ("--kubeconfig /a wait alp/a", "no kubeconfig at /a."),
        ("--kubeconfig /a wait alp/a --kubeconfig /b", "no kubeconfig at /b."),
        ("-n a manifests", "manifests takes no namespace"),
        ("grant a -n b", "given as a, but -n says b"),
        ("grant seatrial-system", "is Seatrial's own"),
        ("grant seatrial-audit", "is Seatrial's own"),
        ("grant seatrial-reservations", "is Seatrial's own"),
        ("grant a --resource-in seatrial-reservations/pods", "reservations is Seatrial's own"),
        ("grant a --resource-in seatrial-system/pods", "seatrial-system is Seatrial's own"),
        ("grant a --resource-in seatrial-audit/jobs.batch", "seatrial-audit is Seatrial's own"),
        ("revoke", "name the namespace"),
        ("revoke a,b", "not the name of a namespace"),
        ("revoke seatrial-audit", "part of the install"),
        ("revoke seatrial-reservations", "part of the install"),
        ("rerun alp/a --timeout 1m", "--timeout needs --wait"),
        ("wait -f \x1b[2J", "cannot read ?[2J"),
    ],
)
def test_a_mistake_is_named(call, words, message):
    code, out, err = call("seatrial", *words.split())

    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["re", "v"], [":0"]),
        (["rev"], ["revoke", ":4"]),
        (["compl"], [":0"]),
        (["rerun", "--w"], ["--wait", ":4"]),
        (["wait", ""], ["alp/", "cpa/", "gdc/", "ist/", ":6"]),
        (["wait", "ingress"], ["ingressscaletest/", ":6"]),
        (["plan", "-o", ""], ["text", "json", ":4"]),
        (["wait", "-f", "it's"], [":0"]),
        (["--kubeconfig", "FILE", "wait", "--context", ""], ["my context", ":4"]),
        (["wait", "--kubeconfig", "FILE", "--context=m"], ["my context", ":4"]),
    ],
)
def test_completion_for_kubectl(call, tmp_path, words, offers):
    file = write_kubeconfig(tmp_path / "a b", {}, {}, name="my context")
    typed = [file if each == "FILE" else each for each in words]

    _, out, err = call("kubectl_complete-seatrial", *typed, entry=complete_for_kubectl)

    assert ([line.split("\t")[0] for line in out.splitlines()], err) == (offers, "")


def test_a_host_that_does_not_resolve(call, monkeypatch):
    def fail(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setitem(sys.modules, "seatrial.cli.controllers", Mock())
    monkeypatch.setitem(sys.modules, "seatrial.runtime.operator", Mock(operate=fail))
    monkeypatch.setattr("seatrial.runtime.logs.configure", Mock())

    result = call("seatrial", "run", "--image=a", "--host=a.invalid")

    assert result == (2, "", "error: --host a.invalid: Name or service not known\n")


def test_completion_in_bash(call):
    press_tab = 'COMP_WORDS=(seatrial rev) COMP_CWORD=1; _seatrial_completion "$0"; echo $COMPREPLY'
    script = call("seatrial", "completion", "bash")[1] + press_tab

    offered = subprocess.check_output(["bash", "-c", script, BIN / "seatrial"], text=True)

    assert offered == "revoke\n"


def test_a_reader_that_has_left_changes_no_exit_code():
    reader, writer = os.pipe()
    os.close(reader)

    result = subprocess.run([BIN / "seatrial", "--help"], stdout=writer, stderr=subprocess.PIPE)

    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_disk_is_an_error():
    result = subprocess.run(
        ["sh", "-c", '"$0" --version >/dev/full', BIN / "seatrial"], capture_output=True, text=True
    )

    assert result.returncode == 2
    assert result.stderr == "error: cannot write the output: No space left on device\n"
