"""Finds what slows a container although its cpuset is right.

That is a CPU quota, memory on another NUMA node, or a narrow mask that it did not choose.
"""

from collections import Counter
from collections.abc import Iterator

from seatrial.model.cpusets import Cpus, describe_cpus, format_cpus, parse_cpus, union
from seatrial.model.duration import format_ms
from seatrial.model.quantity import format_mebibytes
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.targets import PAUSE, NodeView, Target

# A container that was throttled in less than this share of its periods, as while it started, is not
# reported. The bounds keep its age from making one period count, or from hiding thousands.
_THROTTLED_SHARE, _FEW_PERIODS, _MANY_PERIODS = 0.001, 10, 1000
# Nor is one that has less memory than this on other NUMA nodes.
_REMOTE_SHARE, _REMOTE_BYTES = 0.1, 16 * 2**20
# The daemons that start every container. A shim's mask says nothing about other pods.
_RUNTIMES = ("containerd", "crio", "dockerd")
# A mask of glibc's fixed size ends at this CPU. runc 1.3.1 to 1.4.0 gave containers such a mask.
_FIXED_MASK = Cpus(range(1024))


def check_slowdowns(view: NodeView, target: Target) -> Iterator[Fault]:
    yield from _inherited_mask(view, target)
    # A container that only shares the CPUs of its whole pod is meant to keep its quota.
    if any(each.name in view.assigned_to(target.pod) for each in target.containers):
        yield from _throttling(view, target)
    if target.is_exclusive:
        yield from _remote_memory(view, target)


def _fault(mismatch: Mismatch, target: Target, detail: str) -> Fault:
    """No reconcile of the kubelet ends any of these, so they need no confirmation."""
    return Fault(mismatch, target.kubelet_cpus, target.kernel_cpus, detail, frozenset())


def _throttling(view: NodeView, target: Target) -> Iterator[Fault]:
    cgroups = {None, *(each.cgroup_id for each in target.threads)}
    throttled = [
        each
        for each in view.snapshot.throttling
        if each.pod_uid == target.pod.uid and each.cgroup_id in cgroups and each.has_quota
        if each.throttled_periods
        >= min(max(each.periods * _THROTTLED_SHARE, _FEW_PERIODS), _MANY_PERIODS)
    ]
    if worst := max(throttled, key=lambda each: each.throttled_periods, default=None):
        whose, lost = "its" if worst.cgroup_id else "its pod's", format_ms(worst.throttled_ns / 1e6)
        detail = (
            f"{whose} CPU quota has throttled it in {worst.throttled_periods:,} of"
            f" {worst.periods:,} periods since it started, for {lost} in all"
        )
        yield _fault(Mismatch.THROTTLED, target, detail)


def _remote_memory(view: NodeView, target: Target) -> Iterator[Fault]:
    local = Cpus(cpu.numa_node for cpu in view.topology.cpus if cpu.id in target.exclusive_cpus)
    allowed = union(parse_cpus(each.memory_nodes or "") for each in target.workers)
    where = f"on NUMA node {format_cpus(local)}"
    if allowed and allowed.isdisjoint(local):
        detail = f"{where}, but its cpuset allows memory only from node {format_cpus(allowed)}"
        yield _fault(Mismatch.MEMORY_BOUND_ELSEWHERE, target, detail)
        return
    # Kata's own cgroup may have no memory controller, so a sandbox is judged by its pod's.
    cgroups = {None} if target.whole_pod else {target.containers[0].id}
    sizes = Counter[int]()
    for each in view.snapshot.memory:
        if each.pod_uid == target.pod.uid and each.cgroup_id in cgroups:
            sizes.update(dict(each.bytes_by_node))
    remote = {node: size for node, size in sizes.items() if size and node not in local}
    if (size := sum(remote.values())) >= max(sizes.total() * _REMOTE_SHARE, _REMOTE_BYTES):
        detail = (
            f"{where}, but {format_mebibytes(size)} of its {format_mebibytes(sizes.total())} of"
            f" memory is on node {format_cpus(Cpus(remote))}"
        )
        yield _fault(Mismatch.MEMORY_ELSEWHERE, target, detail)


def _inherited_mask(view: NodeView, target: Target) -> Iterator[Fault]:
    """The kernel does not record who set a mask, so this looks for a process that has the same.

    Some threads must have that mask, and the others may only have narrowed it.
    """
    masks, cpuset = set(map(target.mask, target.workers)), target.cpuset
    if cpuset is None or (mask := union(masks)) not in masks or not mask < cpuset:
        return
    for source, cpus in _inheritable_masks(view, target):
        if cpus & cpuset == mask:
            detail = (
                f"That is what its cpuset, {describe_cpus(cpuset)}, has in common with {source}"
            )
            yield _fault(Mismatch.MASK_INHERITED, target, detail)
            return


def _inheritable_masks(view: NodeView, target: Target) -> Iterator[tuple[str, Cpus]]:
    snapshot = view.snapshot
    runtimes = [each for each in snapshot.host_threads if each.name in _RUNTIMES]
    yield from ((f"the mask of {it.name}, {it.cpus}", parse_cpus(it.cpus)) for it in runtimes)
    # The same runtime started the pause process, which never sets a mask of its own.
    for each in snapshot.threads:
        is_pause = each.pod_uid == target.pod.uid and each.name == PAUSE
        if is_pause and parse_cpus(each.cpus) < parse_cpus(each.cpuset or ""):
            yield f"the mask of its pod's pause process, {each.cpus}", parse_cpus(each.cpus)
    if not runtimes:
        yield "the reserved CPUs, to which a host's services are often confined", view.reserved
    yield "the first 1,024 CPUs, to which runc 1.3.1 to 1.4.0 limit a mask", _FIXED_MASK
