"""Every `seatrial` and `seatrial-lab` command in the pages exists, and takes its flags."""

import re

import pytest
import typer

from seatrial.cli.main import application
from seatrial_lab.cli import app as lab_app
from tests.support.docs import PAGES, fences, inline, parse, title, tokens_of

PROGRAMS = {
    "seatrial": typer.main.get_command(application()),
    "seatrial-lab": typer.main.get_command(lab_app),
}
# Where a shell would take the name for a program, and not for the namespace of that name.
CALL = re.compile(
    r"(?:^|[|;(]|&&|\$ |-- |bin/|[Rr]un: |\bsudo |\bkubectl[ -])\s*(?:\w+=\S+ +)*"
    r"(seatrial(?:-lab)?) +(?=([^|;&<>#)\n]*))",
    re.MULTILINE,
)
OF_OTHER_PROGRAMS = {
    "--annotation-prefix",
    "--applyset",
    "--cascade",
    "--controller-class",
    "--disable-full-test",
    "--kube-api-qps",
    "--prune",
    "--root-dir",
    "--set",
    "--set-file",
    "--take-ownership",
    "--values",
    "--worker-threads",
}
"""Flags that a page names with no command."""


def subcommands(command):
    return getattr(command, "commands", {})


def options(command):
    return {
        name: not option.is_flag
        for option in command.params
        for name in (*option.opts, *option.secondary_opts)
        if name.startswith("-")
    } | {"--help": False, "-h": False}


def all_flags(command):
    return set(options(command)).union(*map(all_flags, subcommands(command).values()))


def unknown_in(program, arguments):
    command = PROGRAMS[program]
    words = iter(re.sub(r"[\[\]]", "", arguments).split())
    for word in words:
        flag, equals, _ = word.partition("=")
        if word == "--":
            return
        if re.match("--?[a-z]", word):
            if flag not in options(command):
                yield flag
            elif options(command)[flag] and not equals:
                next(words, None)
        elif word in subcommands(command):
            command = subcommands(command)[word]
        elif subcommands(command):
            if word.islower():  # and not COMMAND or …
                yield word
            return


def mistakes(tokens):
    spans = [each.content for each in inline(tokens) if each.type == "code_inline"]
    blocks = [text.replace("\\\n", " ") for _, text, _ in fences(tokens)]
    calls = [call for text in spans + blocks for call in CALL.findall(text)]
    for span in spans:
        first = span.partition(" ")[0]
        # A table may leave the program out, as in `wait -f FILE`, or the command too.
        calls += [(name, span) for name in PROGRAMS if first in subcommands(PROGRAMS[name])]
        if re.match("--[a-z]", first):
            flag = first.partition("=")[0]
            if flag not in OF_OTHER_PROGRAMS.union(*map(all_flags, PROGRAMS.values())):
                yield flag
    for program, arguments in calls:
        yield from (f"{program}: {each}" for each in unknown_in(program, arguments))


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_its_commands_and_flags_exist(page):
    assert list(mistakes(tokens_of(page))) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`seatrial wait -f FILE [-n NS]`, `--dry-run`, `seatrial COMMAND --help`", []),
        ("```sh\nhelm install seatrial deploy/chart -n seatrial --wait\n```", []),
        ("`seatrial manifests | kubectl apply --server-side -f -`", []),
        ("`seatrial await alp/first`", ["seatrial: await"]),
        ("`kubectl seatrial cpus guess`", ["seatrial: guess"]),
        ("`seatrial plan --dry-run`", ["seatrial: --dry-run"]),
        ("`plan [--pools=3]`, `--read-all NS`", ["--read-all", "seatrial: --pools"]),
        ("```console\n$ seatrial grant a \\\n  --all\n```", ["seatrial: --all"]),
        ("```sh\n.venv/bin/seatrial-lab up --big\n```", ["seatrial-lab: --big"]),
        ("```sh\nseatrial-lab exec -- seatrial wait --long\n```", ["seatrial: --long"]),
        ("```yaml\n- run: seatrial wait -z\n```", ["seatrial: -z"]),
    ],
)
def test_what_counts_as_a_mistake(text, expected):
    assert list(mistakes(parse(text))) == expected
