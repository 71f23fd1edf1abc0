"""Reading /proc and /sys, where anything may vanish at any moment."""

import errno
import os
from pathlib import Path

# A process may have exited, a cgroup may have been removed, and a security module may hide either.
# A container of which nothing is seen cannot pass.
_OUT_OF_SIGHT = (errno.ENOENT, errno.ESRCH, errno.ENODEV, errno.EACCES, errno.EPERM)
_CHUNK = 16384


def read_bytes(path: str | Path) -> bytes:
    """Empty if it is out of sight. This runs once per thread, so it makes no file object."""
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
        if problem.errno not in _OUT_OF_SIGHT:
            raise
        return b""


def read_text(path: str | Path) -> str:
    return read_bytes(path).decode(errors="replace").strip("\r\n\0")  # some lists end with a NUL


def numbered(folder: str | Path, prefix: str = "") -> list[int]:
    """The N of each entry called `prefix`N, in order."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - a Path per thread would cost too much
    except OSError as problem:
        if problem.errno not in _OUT_OF_SIGHT:
            raise
        return []
    tails = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
    return sorted(int(tail) for tail in tails if tail.isdecimal())


def status_field(status: bytes, key: bytes) -> bytes:
    """Of any line but the first. The kernel escapes newlines, so a name cannot forge one."""
    return status.partition(b"\n" + key + b":\t")[2].partition(b"\n")[0]


def below(root: Path, path: str) -> Path:
    return root / path.lstrip("/")
