"""Reads what can run on a node's CPUs besides its pods: host threads and device interrupts."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from seatrial.model.cpusets import Cpus, format_cpus
from seatrial.pinning.pod.files import numbered_entries, read_bytes, read_text
from seatrial.pinning.pod.snapshot import HostThreads, Interrupt, Isolation
from seatrial.pinning.pod.threads import Process, threads_by_mask

# Positions in a `stat` file after the name, which is its second field. See proc(5).
_FLAGS, _USER_TIME, _SYSTEM_TIME, _PROCESSOR = 6, 11, 12, 36
# PF_KTHREAD and PF_NO_SETAFFINITY, from the kernel's sched.h.
_KERNEL_THREAD, _FIXED_AFFINITY = 0x00200000, 0x04000000
# The kernel numbers its threads, as in kworker/u8:2 and rcuop/13.
_INSTANCE = re.compile(r"/.*|[-_:\d]+$")
# Before Linux 6.12, the affinity of an interrupt looks writable even if the kernel manages it.
# These are the common ones of that kind: the timer, and the queues of NVMe and virtio disks.
_MANAGED = re.compile(r"timer|cascade|nvme\d+q[1-9]\d*|virtio\d+-(req\.\d+|request)")


def read_host_threads(processes: Iterable[Process]) -> list[HostThreads]:
    """The threads that are in no pod, by program and mask.

    A kernel thread that belongs to one CPU, such as ksoftirqd, is left out: nobody can move it.
    """
    groups: dict[tuple[str, str, bool], list[tuple[int | None, int]]] = defaultdict(list)
    for process in (each for each in processes if each.owner is None):
        by_mask = threads_by_mask(process)
        for group in by_mask:
            for tid in group.tids:
                flags, last_cpu, ticks = _scheduling(f"{process.folder}/task/{tid}/stat")
                if not flags & _KERNEL_THREAD:
                    groups[by_mask[0].name, group.cpus, False].append((last_cpu, ticks))
                elif not (flags & _FIXED_AFFINITY and group.cpus.isdecimal()):
                    name = _INSTANCE.sub("", group.name)
                    groups[name, group.cpus, True].append((last_cpu, ticks))
    return [
        HostThreads(
            name,
            cpus,
            count=len(threads),
            last_cpus=format_cpus(Cpus(cpu for cpu, _ in threads if cpu is not None)),
            cpu_seconds=sum(ticks for _, ticks in threads) // os.sysconf("SC_CLK_TCK"),
            kernel=is_kernel,
        )
        for (name, cpus, is_kernel), threads in groups.items()
    ]


def _scheduling(path: str) -> tuple[int, int | None, int]:
    """A thread's flags, the CPU on which it last ran, and its CPU time in clock ticks."""
    fields = read_bytes(path).rpartition(b")")[2].split(maxsplit=_PROCESSOR + 1)
    if len(fields) <= _PROCESSOR:
        return 0, None, 0
    ticks = int(fields[_USER_TIME]) + int(fields[_SYSTEM_TIME])
    return int(fields[_FLAGS]), int(fields[_PROCESSOR]), ticks


def read_interrupts(root: Path) -> Iterator[Interrupt]:
    """The interrupts that a driver has asked for.

    Names and counts come from /sys/kernel/irq, because runtimes hide /proc/interrupts from pods.
    """
    for number in numbered_entries(root / "proc/irq"):
        folder, about = f"{root}/proc/irq/{number}", f"{root}/sys/kernel/irq/{number}"
        allowed = read_text(affinity := f"{folder}/smp_affinity_list")
        if not allowed or not (name := read_text(f"{about}/actions")):
            continue
        counts = enumerate(read_text(f"{about}/per_cpu_count").split(","))
        with suppress(FileNotFoundError):
            yield Interrupt(
                number,
                name,
                allowed,
                read_text(f"{folder}/effective_affinity_list") or None,
                tuple((cpu, int(count)) for cpu, count in counts if count not in ("", "0")),
                bool(Path(affinity).stat().st_mode & stat.S_IWUSR) and not _MANAGED.fullmatch(name),
            )


def read_isolation(root: Path) -> Isolation:
    lists = (read_text(root / "sys/devices/system/cpu" / it) for it in ("isolated", "nohz_full"))
    # A kernel that supports nohz_full, but was started without it, prints `(null)` there.
    return Isolation(*(each.replace("(null)", "").strip() for each in lists))
