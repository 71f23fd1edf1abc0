"""The records that an AttachLatencyProbe's pod prints to its log, for the operator to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VolumeReport:
    found: list[str | None]
    """For each volume, the marker that the previous pod wrote there, or None if there was none."""
    unwritable: str | None = None
    """The error, if this pod could not write its own marker or the files of spec.files."""
    files: int = 0
    """The number of files on the volume that has the fewest."""
    ownership_seconds: float | None = None
    """How long the kubelet took to change the files' owner, if it did so for this pod."""


@dataclass(frozen=True)
class SyncReport:
    microseconds: dict[int, int]
    """How many synced writes took each time, which is rounded to three digits."""
    error: str | None = None
    """The error that ended the writes, if one did."""
    hung_seconds: float | None = None
    """How long the last write had taken when the pod gave up on it, if it never returned."""
