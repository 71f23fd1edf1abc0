"""Writes to standard output and standard error.

Output quotes statuses, files and servers, whose text may come from anyone, and it often goes into
a CI job's log. So commands print such text through this module, which keeps it from being read as
a command by a terminal or by a CI system.
"""

import io
import re
import sys
from typing import TYPE_CHECKING, Any, TextIO

from seatrial.cli.options import UsageError

if TYPE_CHECKING:
    from rich.console import RenderableType

_PIPE_WIDTH = 120
# GitHub Actions obeys a line that starts with `::`, even after blanks. Wrapping can move any word
# to the start of a line, so only finished lines can be checked.
_COMMAND_AT_START = re.compile(r"^((?:[^\S\n]|\x1b\[[\d;]*m)*:)(?=:)", re.MULTILINE)
# It also obeys `##[` anywhere in a line, as others do `##vso[` and `##teamcity[`.
_COMMAND_ANYWHERE = re.compile(r"#(?=#\w*\[)")


class _ForgivingPipe(io.FileIO):
    """Discards the output once its reader has left, as `head` does.

    A broken pipe would otherwise stop `grant` halfway, or change the exit code of `wait`.
    """

    _broken = False

    def write(self, data: Any, /) -> int:
        try:
            if not self._broken:
                return super().write(data)
        except OSError as problem:
            self._broken = True
            if not isinstance(problem, BrokenPipeError) and self.fileno() == 1:
                raise UsageError(f"cannot write the output: {problem.strerror}") from None
        return len(data)


def set_up_streams() -> None:
    """Make both streams survive a closed pipe, and characters that they cannot encode."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue
        if not stream.isatty():
            pipe = io.BufferedWriter(_ForgivingPipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="replace")  # a report may quote what the locale cannot show


def print_text(text: str, file: TextIO | None = None) -> None:
    """Print text, and break up any CI command in it with a space.

    Control characters are printed as they are, so the caller must have removed untrusted ones.
    """
    text = _COMMAND_ANYWHERE.sub("# ", _COMMAND_AT_START.sub(r"\1 ", text))
    print(text, file=file, flush=True)


def print_line(text: object, file: TextIO | None = None) -> None:
    """Print any text as one line, with no control characters."""
    words = " ".join(str(text).split())
    print_text("".join(each if each.isprintable() else "?" for each in words), file)


def print_problem(level: str, problem: object) -> None:
    print_line(f"{level}: {problem}", sys.stderr)


def print_json(text: str) -> None:
    """Print JSON. A CI command in a string is escaped, so that the value stays the same."""
    print(_COMMAND_ANYWHERE.sub(r"\\u0023", text))


def print_report(report: "RenderableType") -> None:
    from rich.console import Console

    console = Console() if sys.stdout.isatty() else Console(width=_PIPE_WIDTH)
    with console.capture() as captured:
        console.print(report)
    print_text("\n".join(line.rstrip() for line in captured.get().splitlines()))
