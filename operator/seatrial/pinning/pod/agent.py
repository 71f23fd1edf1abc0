"""The program in an agent's pod: print one report on the node, and exit.

Its arguments are `survey` or `snapshot`, and the kubelet's root if that is known.
"""

import sys
from pathlib import Path

from seatrial.inpod import emit
from seatrial.pinning.pod.reading import survey, take_snapshot
from seatrial.pinning.pod.snapshot import End, Record, to_records

MOUNTS = "/host"
"""Below it, each mount has the path that it has on the node."""


def report(root: Path, mounts: Path, task: str, kubelet_root: str | None = None) -> list[Record]:
    try:
        if task == "survey":
            return [survey(root, kubelet_root), End(1)]
        return to_records(take_snapshot(root, mounts, kubelet_root))
    except (OSError, ValueError) as problem:
        return [End(0, problem=str(problem).replace(f"{mounts}/", "/"))]


if __name__ == "__main__":
    for record in report(Path("/"), Path(MOUNTS), *sys.argv[1:]):
        emit(record)
