"""Starting programs, and finding them again by PID files that are safe against reused PIDs."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil


def spawn(
    arguments: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Start a program in a session of its own, so that a Ctrl-C does not reach it."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        return subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,
        )


def module(name: str, *arguments: str) -> list[str]:
    """The command line for one of the lab's own programs."""
    return [sys.executable, "-m", f"seatrial_lab.{name}", *arguments]


def remember(pid: int, file: Path) -> None:
    file.write_text(f"{pid} {_start_mark(pid)}")


def recall(file: Path) -> psutil.Process | None:
    """The process, if it still runs. Its start time tells it from a later one with its PID."""
    try:
        pid, _, mark = file.read_text().partition(" ")
        process = psutil.Process(int(pid))
        alive = _start_mark(process.pid) == mark and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, ValueError, psutil.Error):
        return None
    return process if alive else None


def _start_mark(pid: int) -> str:
    # Linux counts from boot, which unlike psutil's figure does not move when the clock is set.
    if sys.platform != "linux":
        return str(psutil.Process(pid).create_time())
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {ticks}"


def last_lines(log: Path, count: int = 3) -> str:
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    return " | ".join(lines[-count:])
