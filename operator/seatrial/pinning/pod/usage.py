"""Reads from the cgroups of pinned pods how much they are throttled, and where their memory is."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from seatrial.pinning.pod.cgroups import CgroupOwner, cgroup_owner, mount_of
from seatrial.pinning.pod.files import read_text, under
from seatrial.pinning.pod.snapshot import Memory, Throttling

_NO_QUOTA = ("max", "-1")
_PER_NODE = re.compile(r" N(\d+)=(\d+)")
# The bytes in a unit of each line that counts memory of the container's own. The page cache is left
# out, because it lies wherever its first reader ran. Only cgroup v1 counts pages.
_OWN_MEMORY = {"anon ": 1, "shmem ": 1, "hierarchical_anon=": os.sysconf("SC_PAGE_SIZE")}


def read_throttling(files: Path, cpusets: str, pod_uids: Collection[str]) -> list[Throttling]:
    """A record for each of those pods, and for each of their containers."""
    found = []
    for owner, folders in _cgroups_of(under(files, mount_of("cpu", cpusets)), pod_uids).items():
        # A runtime may set the quota on a cgroup below the container's.
        counted = filter(None, (_throttling(owner, each) for each in folders))
        found += sorted(counted, key=lambda each: each.throttled_periods)[-1:]
    return found


def _throttling(owner: CgroupOwner, folder: Path) -> Throttling | None:
    lines = (each.partition(" ") for each in read_text(folder / "cpu.stat").splitlines())
    counts = {key: int(value) for key, _, value in lines}
    if "nr_periods" not in counts or not owner.pod_uid:
        return None
    quota = read_text(folder / "cpu.max") or read_text(folder / "cpu.cfs_quota_us")
    return Throttling(
        owner.pod_uid,
        owner.cgroup_id,
        has_quota=not quota.startswith(_NO_QUOTA),
        periods=counts["nr_periods"],
        throttled_periods=counts.get("nr_throttled", 0),
        throttled_ns=counts.get("throttled_time", counts.get("throttled_usec", 0) * 1000),
    )


def read_memory(files: Path, cpusets: str, pod_uids: Collection[str]) -> list[Memory]:
    """A record for each of those pods, and for each of their containers."""
    found = []
    for owner, folders in _cgroups_of(under(files, mount_of("memory", cpusets)), pod_uids).items():
        # The first cgroup's figures include those below it.
        if owner.pod_uid and (by_node := _bytes_by_node(folders[0])):
            found.append(Memory(owner.pod_uid, owner.cgroup_id, tuple(by_node.items())))
    return found


def _bytes_by_node(folder: Path) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for line in read_text(folder / "memory.numa_stat").splitlines():
        for unit in (unit for start, unit in _OWN_MEMORY.items() if line.startswith(start)):
            sizes.update({int(node): int(n) * unit for node, n in _PER_NODE.findall(line)})
    return sizes


def _cgroups_of(mount: Path, pod_uids: Collection[str]) -> dict[CgroupOwner, list[Path]]:
    """The cgroups of those pods and of their containers, each before those below it."""
    found = defaultdict(list)
    for folder, children, _ in os.walk(mount) if pod_uids else ():
        owner = cgroup_owner(folder.removeprefix(str(mount)))
        if owner and owner.pod_uid in pod_uids:
            found[owner].append(Path(folder))
        elif owner:
            children.clear()
    return found
