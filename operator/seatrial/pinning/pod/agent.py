"""The program in a CpuPinningAudit's agent pod. It prints one report about its node, and exits.

The first argument is `discover`, to report where the kubelet's files are, or `snapshot`, to report
the CPU assignments and threads. The optional second argument is the kubelet's root directory.
"""

import sys
from pathlib import Path

from seatrial.inpod import emit
from seatrial.pinning.pod.collect import discover_paths, take_snapshot
from seatrial.pinning.pod.snapshot import End, Record, to_records

MOUNTS = "/host"
"""The directory under which the agent's pod mounts host paths: /etc/x is at /host/etc/x."""


def report(root: Path, mounts: Path, task: str, kubelet_root: str | None = None) -> list[Record]:
    try:
        if task == "discover":
            return [discover_paths(root, kubelet_root), End(1)]
        return to_records(take_snapshot(root, mounts, kubelet_root))
    except (OSError, ValueError) as problem:
        return [End(0, problem=str(problem).replace(f"{mounts}/", "/"))]


if __name__ == "__main__":
    for record in report(Path("/"), Path(MOUNTS), *sys.argv[1:]):
        emit(record)
