"""Helpers for reading /proc and /sys, where a file may vanish at any moment."""

import errno
import os
from pathlib import Path

# These errors are ignored: a process may have exited, a cgroup may have been removed, or a security
# module may hide either. That is safe, because a container with no visible threads cannot pass the
# audit.
_GONE_OR_HIDDEN = (errno.ENOENT, errno.ESRCH, errno.ENODEV, errno.EACCES, errno.EPERM)
_CHUNK = 16384


def read_bytes(path: str | Path) -> bytes:
    """The file's content, or nothing if it is gone or hidden.

    This runs once per thread on the node, so it avoids the cost of a Python file object.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            content = chunk = os.read(descriptor, _CHUNK)
            while len(chunk) == _CHUNK:
                content += (chunk := os.read(descriptor, _CHUNK))
            return content
        finally:
            os.close(descriptor)
    except OSError as problem:
        if problem.errno not in _GONE_OR_HIDDEN:
            raise
        return b""


def read_text(path: str | Path) -> str:
    return read_bytes(path).decode(errors="replace").strip("\r\n\0")  # some lists end with a NUL


def numbered_entries(folder: str | Path, prefix: str = "") -> list[int]:
    """The numbers in the folder's entries that are named `prefix` and a number, such as cpu3."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - a Path per thread would cost too much
    except OSError as problem:
        if problem.errno not in _GONE_OR_HIDDEN:
            raise
        return []
    tails = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
    return sorted(int(tail) for tail in tails if tail.isdecimal())


def status_field(status: bytes, key: bytes) -> bytes:
    """The value of a field in a /proc `status` file, other than Name on the first line.

    The kernel escapes newlines in Name, so a process cannot forge a field through its name.
    """
    return status.partition(b"\n" + key + b":\t")[2].partition(b"\n")[0]


def under(root: Path, path: str) -> Path:
    """Where an absolute path of the node is found under `root`."""
    return root / path.lstrip("/")
