"""The program in a probe's pod: on each volume, read the last pod's note and leave a new one."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from seatrial.attach.pod.records import Visit
from seatrial.inpod import emit, exit_on_sigterm, idle

_NOTE = "seatrial-note"
_NOTE_BYTES = 512
_FILES = "seatrial-files"
_FILES_PER_FOLDER = 1000


def visit(note: str, volumes: list[Path], fill: int = 0) -> Visit:
    """A volume is a folder, or else a block device, whose first sector holds the note."""
    notes = [volume / _NOTE if volume.is_dir() else volume for volume in volumes]
    found = [_read(path) for path in notes]
    surveys = [_survey(volume) for volume in volumes]
    files = min(count for count, _ in surveys)
    walk = max((seconds for _, seconds in surveys if seconds is not None), default=None)
    try:
        for volume, path in zip(volumes, notes, strict=True):
            _fill(volume / _FILES, fill)
            _write(path, note)
    except OSError as problem:
        return Visit(found, str(problem), files, walk)
    return Visit(found, None, files + fill, walk)


def _read(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return file.read(_NOTE_BYTES).rstrip(b"\0").decode(errors="replace")[:100] or None
    except OSError:
        return None


def _write(path: Path, note: str) -> None:
    with path.open("wb") as file:
        file.write(note.encode().ljust(_NOTE_BYTES, b"\0"))
        file.flush()
        os.fsync(file.fileno())


def _fill(root: Path, count: int) -> None:
    for number in range(count):
        folder = root / str(number // _FILES_PER_FOLDER)
        if number % _FILES_PER_FOLDER == 0:
            folder.mkdir(parents=True)
        os.close(os.open(f"{folder}/{number}", os.O_CREAT | os.O_WRONLY, 0o660))


def _survey(volume: Path) -> tuple[int, float | None]:
    """The number of files, and the length of a change of their owner since the last note.

    Kubernetes records no such thing, but each file has the time at which its owner was last set.
    """
    count, first, last = 0, float("inf"), 0.0
    try:
        for changed in _change_times(volume / _FILES):
            count, first, last = count + 1, min(first, changed), max(last, changed)
        noted = (volume / _NOTE).stat().st_mtime
    except OSError:
        return count, None
    return count, last - first if count and first > noted else None


def _change_times(root: Path) -> Iterator[float]:
    for folder in root.iterdir():
        with os.scandir(folder) as files:
            yield from (file.stat().st_ctime for file in files)


if __name__ == "__main__":
    exit_on_sigterm()
    emit(visit(sys.argv[1], [Path(each) for each in sys.argv[3:]], fill=int(sys.argv[2])))
    idle()
