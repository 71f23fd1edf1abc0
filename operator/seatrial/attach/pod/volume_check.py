"""The program in an AttachLatencyProbe's pod. It checks that the volumes have kept their data.

On each volume it reads the marker that the previous pod wrote, and writes its own. It prints a
report, times any synced writes on the first volume, and then idles until the pod is deleted.

Arguments: the marker, how many empty files to create on each volume, the number and the size of the
synced writes, and the volumes' paths.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from seatrial.attach.pod.records import VolumeReport
from seatrial.attach.pod.synced_writes import time_writes
from seatrial.inpod import emit, exit_on_sigterm, idle

_MARKER = "seatrial-note"
_MARKER_BYTES = 512
_FILES = "seatrial-files"
_FILES_PER_FOLDER = 1000


def check_volumes(marker: str, volumes: list[Path], fill: int = 0) -> VolumeReport:
    """A volume is a directory with a marker file, or a block device with the marker in sector 0."""
    markers = [volume / _MARKER if volume.is_dir() else volume for volume in volumes]
    found = [_read(path) for path in markers]
    scans = [_scan_files(volume) for volume in volumes]
    files = min(count for count, _ in scans)
    chown_seconds = max((seconds for _, seconds in scans if seconds is not None), default=None)
    try:
        for volume, path in zip(volumes, markers, strict=True):
            _fill(volume / _FILES, fill)
            _write(path, marker)
    except OSError as problem:
        return VolumeReport(found, str(problem), files, chown_seconds)
    return VolumeReport(found, None, files + fill, chown_seconds)


def _read(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return file.read(_MARKER_BYTES).rstrip(b"\0").decode(errors="replace")[:100] or None
    except OSError:
        return None


def _write(path: Path, marker: str) -> None:
    with path.open("wb") as file:
        file.write(marker.encode().ljust(_MARKER_BYTES, b"\0"))
        file.flush()
        os.fsync(file.fileno())


def _fill(root: Path, count: int) -> None:
    for number in range(count):
        folder = root / str(number // _FILES_PER_FOLDER)
        if number % _FILES_PER_FOLDER == 0:
            folder.mkdir(parents=True)
        os.close(os.open(f"{folder}/{number}", os.O_CREAT | os.O_WRONLY, 0o660))


def _scan_files(volume: Path) -> tuple[int, float | None]:
    """Count the volume's files, and measure how long the kubelet took to change their owner.

    Kubernetes does not record that, but each file's ctime is when its owner was last set. The
    duration is None unless every ctime is later than the previous pod's marker.
    """
    count, first, last = 0, float("inf"), 0.0
    try:
        for changed in _change_times(volume / _FILES):
            count, first, last = count + 1, min(first, changed), max(last, changed)
        marked_at = (volume / _MARKER).stat().st_mtime
    except OSError:
        return count, None
    return count, last - first if count and first > marked_at else None


def _change_times(root: Path) -> Iterator[float]:
    for folder in root.iterdir():
        with os.scandir(folder) as files:
            yield from (file.stat().st_ctime for file in files)


if __name__ == "__main__":
    exit_on_sigterm()
    fill, writes, write_bytes = map(int, sys.argv[2:5])
    paths = [Path(each) for each in sys.argv[5:]]
    emit(check_volumes(sys.argv[1], paths, fill))
    if writes:
        emit(time_writes(paths[0], writes, write_bytes))
    idle()
