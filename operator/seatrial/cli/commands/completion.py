"""`seatrial completion`, and the completion of `kubectl seatrial`, which kubectl asks for."""

import io
import os
import shlex
from contextlib import redirect_stdout, suppress
from enum import StrEnum
from typing import Annotated

import typer

_REQUEST = "_SEATRIAL_COMPLETE"
# kubectl expects the last line of an answer to be a sum of these flags of Cobra, its CLI library.
_NO_SPACE, _NO_FILES = 2, 4


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"
    POWERSHELL = "powershell"


def completion(shell: Annotated[Shell, typer.Argument(help="The shell.")]) -> None:
    """Print a shell's completion script.

    For example: source <(seatrial completion bash)
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    print(get_completion_script(prog_name="seatrial", complete_var=_REQUEST, shell=shell))


def for_kubectl(app: typer.Typer, words: list[str]) -> list[str]:
    """The lines that kubectl expects, which have the same form as typer's answer to fish."""
    *complete, partial = words or [""]
    os.environ[_REQUEST] = "complete_fish"
    os.environ["_TYPER_COMPLETE_FISH_ACTION"] = "get-args"
    os.environ["_TYPER_COMPLETE_ARGS"] = " ".join(
        [shlex.join(["seatrial", *complete]), partial and shlex.quote(partial)]
    )
    with redirect_stdout(io.StringIO()) as answer, suppress(SystemExit):
        app(prog_name="seatrial")
    not_for_plugins = ("completion\t", "--install-completion\t", "--show-completion\t")
    choices = [
        it for it in answer.getvalue().splitlines() if it and not it.startswith(not_for_plugins)
    ]
    unfinished = any(each.partition("\t")[0].endswith("/") for each in choices)
    return [*choices, f":{(_NO_FILES if choices else 0) | (_NO_SPACE if unfinished else 0)}"]
