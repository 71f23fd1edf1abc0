"""What a probe's pod reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Visit:
    found: list[str | None]
    """The note on each volume, or None where there was none."""
    unwritable: str | None = None
    """Why a new note, or the files, could not be written."""
    files: int = 0
    """The files on the volume that has the fewest."""
    ownership_seconds: float | None = None
    """How long the kubelet took to change the files' owner, if it did so for this pod."""
