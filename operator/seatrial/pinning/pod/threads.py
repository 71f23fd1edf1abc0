"""Reads from /proc on which CPUs the kernel lets each thread of each pod run."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from seatrial.pinning.pod import sandboxes
from seatrial.pinning.pod.cgroups import Cpusets, cgroup_owner
from seatrial.pinning.pod.files import numbered_entries, read_bytes, read_text, status_field
from seatrial.pinning.pod.snapshot import Threads

_UNKNOWN_POD = ""
# The kernel no longer updates the mask of a thread that has exited and is yet to be reaped.
_DEAD = (b"Z", b"X")


def read_threads(root: Path, cpusets: Cpusets) -> list[Threads]:
    """All pods' threads. Those that differ only in name are counted together, except vCPUs."""
    cpuset_of = cache(cpusets.effective)
    found = [
        threads
        for pid in numbered_entries(root / "proc")
        for threads in _of_process(f"{root}/proc/{pid}", cpuset_of)
    ]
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


def _of_process(folder: str, cpuset_of: Callable[[str], str | None]) -> Iterator[Threads]:
    tids = numbered_entries(f"{folder}/task")
    # On cgroup v1, a main thread that has exited shows the root cgroup while the others run on. So
    # fall back on the first and the last thread.
    owners = (
        cgroup_owner(read_text(f"{folder}/task/{tid}/cgroup")) for tid in tids[:1] + tids[1:][-1:]
    )
    process_owner = cgroup_owner(read_text(f"{folder}/cgroup")) or next(filter(None, owners), None)
    if process_owner is None:
        return
    groups = _by_mask(folder, tids)
    sandbox = _sandbox(folder, [name for name, _, _ in groups])
    for name, mask, members in groups:
        # Read only one thread's cgroup per group. Reading each would double the cost of the scan,
        # and threads with the same mask get the same verdict.
        texts = (read_text(f"{folder}/task/{tid}/cgroup") for tid in members)
        if not (cgroups := next(filter(None, texts), "")):
            # The threads have just exited. Reporting them would make their container's cpuset
            # unknown.
            continue
        owner = cgroup_owner(cgroups) or process_owner
        role: Literal["vcpu", "overhead"] | None = None if owner.pod_uid else "overhead"
        yield Threads(
            pod_uid=owner.pod_uid or _UNKNOWN_POD,
            cgroup_id=owner.cgroup_id,
            name=name,
            cpus=mask,
            count=len(members),
            cpuset=cpuset_of(cgroups),
            sandbox=sandbox,
            role="vcpu" if sandboxes.by_vcpu(name) else role,
        )


def _by_mask(folder: str, tids: list[int]) -> list[tuple[str, str, list[int]]]:
    """Group a process's live threads by mask, as (name, mask, thread IDs). vCPUs stay separate."""
    groups: dict[tuple[bytes, bytes], tuple[bytes, list[int]]] = {}
    for tid in tids:
        status = read_bytes(f"{folder}/task/{tid}/status")
        mask = status_field(status, b"Cpus_allowed_list")
        if mask and not status_field(status, b"State").startswith(_DEAD):
            name = status[len(b"Name:\t") : status.find(b"\n")]
            key = (mask, name if sandboxes.ANY_VCPU.fullmatch(name) else b"")
            groups.setdefault(key, (name, []))[1].append(tid)
    return [
        (name.decode(errors="replace"), mask.decode(errors="replace").strip(), members)
        for (mask, _), (name, members) in groups.items()
    ]


def _sandbox(folder: str, thread_names: list[str]) -> str | None:
    by_vcpu = next(filter(None, map(sandboxes.by_vcpu, thread_names)), None)
    # gVisor can be recognized only by argv[0]. Nothing else of a command line is kept.
    return by_vcpu or sandboxes.by_program(read_text(f"{folder}/cmdline").partition("\0")[0])
