"""Reads from /proc on which CPUs the kernel lets each thread of each pod run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from seatrial.pinning.pod import sandboxes
from seatrial.pinning.pod.cgroups import CgroupOwner, Cpusets, cgroup_owner
from seatrial.pinning.pod.files import numbered_entries, read_bytes, read_text, status_field
from seatrial.pinning.pod.snapshot import Threads

_UNKNOWN_POD = ""
# The kernel no longer updates the mask of a thread that has exited and is yet to be reaped.
_DEAD = (b"Z", b"X")


@dataclass(frozen=True)
class Process:
    folder: str
    tids: list[int]
    owner: CgroupOwner | None
    """None for a process of the host."""


@dataclass(frozen=True)
class MaskGroup:
    """The threads of one process that have the same mask."""

    name: str
    cpus: str
    memory_nodes: str | None
    tids: list[int]


def list_processes(root: Path) -> list[Process]:
    """All processes but this one, unless this one is in a pod."""
    own = None
    with suppress(OSError):
        own = f"{root}/proc/{(root / 'proc/self').readlink()}"
    found = (_process(f"{root}/proc/{pid}") for pid in numbered_entries(root / "proc"))
    return [each for each in found if each.owner or each.folder != own]


def _process(folder: str) -> Process:
    tids = numbered_entries(f"{folder}/task")
    # On cgroup v1, a main thread that has exited shows the root cgroup while the others run on. So
    # fall back on the first and the last thread.
    owners = (
        cgroup_owner(read_text(f"{folder}/task/{tid}/cgroup")) for tid in tids[:1] + tids[1:][-1:]
    )
    owner = cgroup_owner(read_text(f"{folder}/cgroup")) or next(filter(None, owners), None)
    return Process(folder, tids, owner)


def read_threads(processes: Iterable[Process], cpusets: Cpusets) -> list[Threads]:
    """All pods' threads. Those that differ only in name are counted together, except vCPUs."""
    cpuset_of = cache(cpusets.effective)
    found = [threads for process in processes for threads in _of_process(process, cpuset_of)]
    # Kata's overhead cgroup names no pod. Find the pod by the sandbox's ID, which the cgroup of its
    # vCPUs has too.
    pod_of = {each.cgroup_id: each.pod_uid for each in found if each.pod_uid != _UNKNOWN_POD}
    counts: Counter[Threads] = Counter()
    names: dict[Threads, str] = {}
    for each in found:
        if pod_uid := each.pod_uid or pod_of.get(each.cgroup_id):
            name = each.name if each.role == "vcpu" else ""
            kind = replace(each, pod_uid=pod_uid, name=name, count=1)
            counts[kind] += each.count
            names.setdefault(kind, each.name)
    return [replace(kind, name=names[kind], count=count) for kind, count in counts.items()]


def _of_process(process: Process, cpuset_of: Callable[[str], str | None]) -> Iterator[Threads]:
    if process.owner is None:
        return
    groups = threads_by_mask(process)
    sandbox = _sandbox(process.folder, [each.name for each in groups])
    for group in groups:
        # Read only one thread's cgroup per group. Reading each would double the cost of the scan,
        # and threads with the same mask get the same verdict.
        texts = (read_text(f"{process.folder}/task/{tid}/cgroup") for tid in group.tids)
        if not (cgroups := next(filter(None, texts), "")):
            # The threads have just exited. Reporting them would make their container's cpuset
            # unknown.
            continue
        owner = cgroup_owner(cgroups) or process.owner
        role: Literal["vcpu", "overhead"] | None = None if owner.pod_uid else "overhead"
        yield Threads(
            pod_uid=owner.pod_uid or _UNKNOWN_POD,
            cgroup_id=owner.cgroup_id,
            name=group.name,
            cpus=group.cpus,
            count=len(group.tids),
            cpuset=cpuset_of(cgroups),
            sandbox=sandbox,
            role="vcpu" if sandboxes.by_vcpu(group.name) else role,
            memory_nodes=group.memory_nodes,
        )


def threads_by_mask(process: Process) -> list[MaskGroup]:
    """Group a process's live threads by their mask. Each vCPU is a group of its own."""
    groups: dict[tuple[bytes, bytes], MaskGroup] = {}
    for tid in process.tids:
        status = read_bytes(f"{process.folder}/task/{tid}/status")
        mask = status_field(status, b"Cpus_allowed_list")
        if mask and not status_field(status, b"State").startswith(_DEAD):
            name = status[len(b"Name:\t") : status.find(b"\n")]
            key = (mask, name if sandboxes.ANY_VCPU.fullmatch(name) else b"")
            if key not in groups:
                nodes = _text(status_field(status, b"Mems_allowed_list")) or None
                groups[key] = MaskGroup(name.decode(errors="replace"), _text(mask), nodes, [])
            groups[key].tids.append(tid)
    return list(groups.values())


def _text(field: bytes) -> str:
    return field.decode(errors="replace").strip()


def _sandbox(folder: str, thread_names: list[str]) -> str | None:
    by_vcpu = next(filter(None, map(sandboxes.by_vcpu, thread_names)), None)
    # gVisor can be recognized only by argv[0]. Nothing else of a command line is kept.
    return by_vcpu or sandboxes.by_program(read_text(f"{folder}/cmdline").partition("\0")[0])
