"""Times small sequential writes that are each followed by fdatasync, as a database logs them.

This is the work of `fio --rw=write --ioengine=sync --fdatasync=1`, with which etcd's disks are
commonly tested.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seatrial.attach.pod.records import SyncReport

_FILE = "seatrial-writes"
_MAX_SECONDS = 20
# Linux gives a disk 30 s to answer before it begins to recover it.
_HUNG_SECONDS = 30
# On a block device, the writes stay clear of the marker in its first sector.
_FIRST_OFFSET = 65_536
_CPU_STATS = (Path("/sys/fs/cgroup/cpu.stat"), Path("/sys/fs/cgroup/cpu/cpu.stat"))


def time_writes(volume: Path, count: int, size: int) -> SyncReport:
    """A volume is a directory or a block device."""
    took: list[int] = []
    errors: list[str] = []
    began = [time.monotonic()]

    def work() -> None:
        try:
            for microseconds in _writes(volume, count, size):
                began[0] = time.monotonic()
                took.extend(filter(None, [microseconds]))
        except OSError as problem:
            errors.append(str(problem))

    # No signal interrupts a write that hangs, so another thread has to report it.
    writer = threading.Thread(target=work, daemon=True)
    writer.start()
    while writer.is_alive() and (left := began[0] + _HUNG_SECONDS - time.monotonic()) > 0:
        writer.join(left)
    hung_seconds = _HUNG_SECONDS if writer.is_alive() else None
    counts = Counter(round(float(f"{each:.3g}")) for each in took)
    return SyncReport(dict(counts), next(iter(errors), None), hung_seconds)


def _writes(volume: Path, count: int, size: int) -> Iterator[int | None]:
    """Yield each write's microseconds, or None if the pod's CPU limit may have delayed it."""
    with _opened(volume, count * size) as file, _throttle_counter() as throttles:
        slots = (os.lseek(file, 0, os.SEEK_END) - _FIRST_OFFSET) // size
        deadline = time.monotonic() + _MAX_SECONDS
        for number in range(count):
            # Random data keeps storage from saving itself the write by compression.
            data, throttled = os.urandom(size), throttles()
            began = time.perf_counter_ns()
            os.pwrite(file, data, _FIRST_OFFSET + number % slots * size)
            os.fdatasync(file)
            nanoseconds = time.perf_counter_ns() - began
            yield max(nanoseconds // 1000, 1) if throttles() == throttled else None
            if time.monotonic() > deadline:
                return


@contextmanager
def _opened(volume: Path, length: int) -> Iterator[int]:
    """Open the device, or a temporary file whose space is allocated as etcd's log is."""
    is_folder = volume.is_dir()
    file = os.open(volume / _FILE if is_folder else volume, os.O_RDWR | os.O_CREAT, 0o660)
    try:
        if is_folder:
            os.ftruncate(file, _FIRST_OFFSET + length)
            with suppress(OSError):  # Some filesystems cannot. A full one also fails the writes.
                os.posix_fallocate(file, 0, _FIRST_OFFSET + length)
        os.fsync(file)
        yield file
    finally:
        os.close(file)
        if is_folder:
            (volume / _FILE).unlink()


@contextmanager
def _throttle_counter() -> Iterator[Callable[[], bytes]]:
    """Give a function whose value changes whenever the container's CPU limit has paused it."""
    path = next((each for each in _CPU_STATS if os.access(each, os.R_OK)), Path(os.devnull))
    with path.open("rb") as stats:
        yield (
            lambda: os.pread(stats.fileno(), 4096, 0).partition(b"nr_throttled")[2].split(b"\n")[0]
        )
