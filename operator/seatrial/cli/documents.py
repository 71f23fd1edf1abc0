"""Reads the input files of every command, and applies the limits of `kube.parsing` to them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seatrial.cli.options import UsageError
from seatrial.kube.parsing import MAX_BYTES, Malformed, decoded, documents_in
from seatrial.model.base import Json

_SUFFIXES = (".json", ".yaml", ".yml")


def text_in(file: str) -> str:
    """`-` is standard input."""
    if file == "-" and sys.stdin is None:
        raise UsageError("standard input is closed")
    with _reading(file) as path:
        # One byte over the limit is enough to refuse the input, even if it never ends.
        if file == "-":
            return decoded(sys.stdin.buffer.read(MAX_BYTES + 1))
        with path.open("rb") as opened:
            return decoded(opened.read(MAX_BYTES + 1))


def objects_in(file: str) -> list[Json]:
    """The objects in a file or in a folder's files. Lists are unpacked, and scalars ignored."""
    with _reading(file) as path:
        if file != "-" and path.is_dir():
            inside = (it for it in path.iterdir() if it.suffix in _SUFFIXES and not it.is_dir())
            return [obj for each in sorted(inside) for obj in objects_in(str(each))]
        text = text_in(file)
        # A command that failed leaves such a file, and its checks must not drop out of an answer.
        if not text.strip() and path.suffix not in (".yaml", ".yml"):
            raise UsageError(f"{'standard input' if file == '-' else file} is empty")
        return list(_objects(documents_in(text, manifests=True)))


@contextmanager
def _reading(file: str) -> Iterator[Path]:
    if not file:  # usually an unset shell variable, and Path would read it as the current folder
        raise UsageError("the name of a file is empty")
    try:
        yield Path(file)
    except OSError as problem:
        raise UsageError(f"cannot read {file}: {problem.strerror}") from None
    except Malformed as problem:
        raise UsageError(f"{file} {problem}") from None


def _objects(documents: list[object]) -> Iterator[Json]:
    for document in documents:
        if isinstance(document, list):
            yield from _objects(document)
        elif isinstance(document, dict) and isinstance(document.get("items"), list):
            # A saved report also lists what was not checked, which is part of its answer.
            yield from _objects([document["items"], document.get("notChecked")])
        elif isinstance(document, dict):
            yield document
