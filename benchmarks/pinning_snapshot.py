"""A snapshot of 10,000 real threads, against `grep` over their status files.

The threads are in no pod, so a root is made up for them: each process's `task` is a link into the
real /proc, beside a `cgroup` file that names a pod. Both sides read through that root.
"""

import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness.table import Row, Scale, ratio
from seatrial.pinning.pod.collect import take_snapshot
from seatrial.pinning.pod.saved import to_document
from seatrial_lab.errors import LabError

PROCESSES, THREADS_EACH, ROUNDS = 100, 100, 15
SLEEPER = f"""
import sys, threading
threading.stack_size(2**16)
for _ in range({THREADS_EACH} - 1):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
sys.stdin.read()
"""


def start_sleepers(stack: ExitStack, root: Path, count: int) -> None:
    """Each ends when its input is closed."""
    for number in range(count):
        command = [sys.executable, "-IS", "-c", SLEEPER]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stack.enter_context(process)
        if not process.stdout or not process.stdout.readline():
            raise LabError("this machine does not allow that many threads")
        (folder := root / f"proc/{process.pid}").mkdir(parents=True)
        for name in ("task", "cmdline", "comm"):
            (folder / name).symlink_to(f"/proc/{process.pid}/{name}")
        (folder / "cgroup").write_text(f"0::/kubepods/pod{uuid.uuid4()}/{number:064x}\n")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def run(scale: Scale) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        root = Path(scratch)
        (root / "sys").mkdir()
        (root / "sys/devices").symlink_to("/sys/devices")
        start_sleepers(stack, root, scale(PROCESSES))
        files = [str(path) for path in root.glob("proc/*/task/*/status")]
        seen = sum(each.count for each in take_snapshot(root, root).threads)
        if not seen == len(files) == scale(PROCESSES) * THREADS_EACH:
            raise LabError(f"the snapshot has {seen} of {len(files)} threads")

        def grep() -> None:  # to a pipe, since with /dev/null it stops at the first match
            subprocess.run(["grep", "Cpus_allowed_list", *files], capture_output=True, check=True)

        def snapshot() -> None:
            json.dumps(to_document(take_snapshot(root, root)))

        rounds = [(seconds(grep), seconds(snapshot)) for _ in range(ROUNDS)]
    theirs, ours = map(min, zip(*rounds, strict=True))
    what = f"A snapshot of {seen:,} threads, against `grep`; fastest of {ROUNDS}"
    yield ratio(what, ours * 1000, theirs * 1000, "ms", 2)
