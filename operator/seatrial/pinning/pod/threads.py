"""The kernel's side: on which CPUs each thread of each pod may run."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from seatrial.pinning.pod import sandboxes
from seatrial.pinning.pod.cgroups import Cpusets, locate
from seatrial.pinning.pod.files import numbered, read_bytes, read_text, status_field
from seatrial.pinning.pod.snapshot import Threads

_UNKNOWN_POD = ""
# The kernel no longer updates the mask of a thread that has exited and is yet to be reaped.
_DEAD = (b"Z", b"X")


def read_threads(root: Path, cpusets: Cpusets) -> list[Threads]:
    cpuset_of = cache(cpusets.effective)
    found = [
        threads
        for pid in numbered(root / "proc")
        for threads in _of_process(f"{root}/proc/{pid}", cpuset_of)
    ]
    # Kata's overhead cgroup has the ID of a sandbox whose vCPUs are in the pod's own cgroup.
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
    tids = numbered(f"{folder}/task")
    # On v1 a main thread that has exited shows the root cgroup, while the others run on.
    places = (locate(read_text(f"{folder}/task/{tid}/cgroup")) for tid in tids[:1] + tids[1:][-1:])
    home = locate(read_text(f"{folder}/cgroup")) or next(filter(None, places), None)
    if home is None:
        return
    groups = _by_mask(folder, tids)
    sandbox = _sandbox(folder, [name for name, _, _ in groups])
    for name, mask, members in groups:
        # A cgroup costs as much to read as a mask, and threads with one mask get one verdict.
        texts = (read_text(f"{folder}/task/{tid}/cgroup") for tid in members)
        if not (cgroups := next(filter(None, texts), "")):
            continue  # they have just exited, and would leave their container's cpuset unknown
        place = locate(cgroups) or home
        role: Literal["vcpu", "overhead"] | None = None if place.pod_uid else "overhead"
        yield Threads(
            pod_uid=place.pod_uid or _UNKNOWN_POD,
            cgroup_id=place.cgroup_id,
            name=name,
            cpus=mask,
            count=len(members),
            cpuset=cpuset_of(cgroups),
            sandbox=sandbox,
            role="vcpu" if sandboxes.by_vcpu(name) else role,
        )


def _by_mask(folder: str, tids: list[int]) -> list[tuple[str, str, list[int]]]:
    """A name, a mask, and the live threads that have it. Each vCPU stands alone."""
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
    # gVisor has its name only in its first argument. Nothing else of a command line is kept.
    return by_vcpu or sandboxes.by_program(read_text(f"{folder}/cmdline").partition("\0")[0])
