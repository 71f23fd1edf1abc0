"""A snapshot of 10,000 real threads and this machine's interrupts, against `grep` over their files.

The threads are in no pod, so a root is made up for them: each process's `task` is a link into the
real /proc, beside a `cgroup` file that names a pod or a service of the host. Both sides read
through that root. All the threads are in pods in one case, and half of them in the other.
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
from seatrial.pinning.pod.snapshot import Snapshot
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


def start_sleepers(stack: ExitStack, root: Path, count: int, on_host: int) -> None:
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
        pod = f"kubepods/pod{uuid.uuid4()}/{number:064x}"
        (folder / "cgroup").write_text(f"0::/{'system.slice' if number < on_host else pod}\n")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def run(scale: Scale) -> Iterator[Row]:
    yield compare(scale(PROCESSES), on_host=0, target=2)
    yield compare(scale(PROCESSES), on_host=(scale(PROCESSES) + 1) // 2, target=3)


def compare(processes: int, on_host: int, target: float) -> Row:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        root = Path(scratch)
        (root / "sys").mkdir()
        for name in ("devices", "kernel"):
            (root / "sys" / name).symlink_to(f"/sys/{name}")
        start_sleepers(stack, root, processes, on_host)
        if on_host:
            (root / "proc/irq").symlink_to("/proc/irq")
        taken = take_snapshot(root, root)
        in_pods = sum(each.count for each in taken.threads)
        of_host = sum(each.count for each in taken.host_threads)
        if (in_pods + of_host, of_host) != (processes * THREADS_EACH, on_host * THREADS_EACH):
            raise LabError(f"the snapshot has {in_pods} threads of pods and {of_host} of the host")
        files = [str(path.relative_to(root)) for path in files_read(root, taken)]

        def grep() -> None:  # to a pipe, since with /dev/null it stops at the first match
            command = ["grep", "Cpus_allowed_list", *files]
            subprocess.run(command, cwd=root, capture_output=True, check=True)

        def snapshot() -> None:
            json.dumps(to_document(take_snapshot(root, root)))

        rounds = [(seconds(grep), seconds(snapshot)) for _ in range(ROUNDS)]
    theirs, ours = map(min, zip(*rounds, strict=True))
    host = f", {of_host:,} host threads and {len(taken.interrupts)} interrupts" if on_host else ""
    what = f"A snapshot of {in_pods:,} threads of pods{host}, against `grep`; fastest of {ROUNDS}"
    return ratio(what, ours * 1000, theirs * 1000, "ms", target)


def files_read(root: Path, taken: Snapshot) -> Iterator[Path]:
    """The files that a snapshot reads for each thread and for each interrupt."""
    for cgroup in root.glob("proc/*/cgroup"):
        yield from cgroup.parent.glob("task/*/status")
        if "kubepods" not in cgroup.read_text():
            yield from cgroup.parent.glob("task/*/stat")
    for each in taken.interrupts:
        yield from root.glob(f"proc/irq/{each.number}/*_affinity_list")
        about = root / f"sys/kernel/irq/{each.number}"
        yield from (about / "actions", about / "per_cpu_count")
