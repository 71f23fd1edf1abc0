"""Checks the host threads of a pod that runs in a virtual machine, such as Kata or KubeVirt.

It finds vCPUs that are pinned to the same CPU, fewer vCPUs than exclusive CPUs, and helper threads
that can run outside the pod's CPUs.
"""

from collections.abc import Iterator

from seatrial.model.cpusets import Cpus, describe_cpus, union
from seatrial.model.verdict import counted
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.targets import NodeView, Target
from seatrial.pinning.judging.wording import count_of, short_list, threads_among
from seatrial.pinning.pod.sandboxes import HYPERVISORS
from seatrial.pinning.pod.snapshot import Threads


def check_hypervisor(view: NodeView, target: Target) -> Iterator[Fault]:
    if target.sandbox not in HYPERVISORS:
        return
    # Unidentified vCPUs matter only if the target has exclusive CPUs or a pinned thread. Otherwise
    # no vCPU can collide or be missing.
    if not target.vcpus and (target.exclusive_cpus or _pinned(target, target.workers)):
        yield Fault(
            Mismatch.VCPUS_UNNAMED, target.kubelet_cpus, target.kernel_cpus, "", frozenset()
        )
    if crowded := _collisions(view, target):
        places = [f"CPU {cpu} has {short_list(names)}" for cpu, names in crowded.items()]
        yield target.fault(Mismatch.VCPU_COLLISION, Cpus(crowded), f"{'; '.join(places[:3])}.")
    vcpus = count_of(target.vcpus)
    # A hypervisor inside a container is an application, and may use its CPUs as it likes.
    if target.whole_pod and 0 < vcpus < len(target.exclusive_cpus):
        detail = f"It has {counted(vcpus, 'vCPU')} for {len(target.exclusive_cpus)} CPUs."
        yield target.fault(Mismatch.TOO_FEW_VCPUS, target.kernel_cpus, detail)
    # A helper has escaped only if it can use CPUs that the vCPUs cannot. If they can too, the whole
    # sandbox is misplaced, which `compare` reports.
    bounds = union(
        [target.kubelet_cpus, target.cpuset or Cpus(), *map(target.mask, target.workers)]
    )
    escaped = [each for each in target.threads if target.mask(each) - bounds]
    if escaped and view.kubelet.is_static:
        usable = union(map(target.mask, escaped))
        who = threads_among(escaped, target.threads)
        detail = f"Helpers can reach {describe_cpus(usable - bounds)}: {who}."
        yield target.fault(Mismatch.HELPER_ESCAPES, usable, detail)


def _collisions(view: NodeView, target: Target) -> dict[int, list[str]]:
    """For each CPU that one of the target's vCPUs shares with another, the vCPUs pinned to it."""
    by_cpu: dict[int, list[str]] = {cpu: [] for cpu, _ in _pinned(target, target.vcpus)}
    for other in view.targets.values() if by_cpu else ():
        for cpu, threads in _pinned(other, other.vcpus):
            if cpu in by_cpu:
                name = threads.name if other is target else f"{threads.name} of {other.name}"
                by_cpu[cpu] += [name] * threads.count
    return {cpu: names for cpu, names in sorted(by_cpu.items()) if len(names) > 1}


def _pinned(target: Target, threads: list[Threads]) -> list[tuple[int, Threads]]:
    """The threads whose mask is a single CPU, each with that CPU.

    If the target has only one CPU, pinned and unpinned threads look the same, so none is returned.
    """
    if len(target.cpuset or target.kubelet_cpus) < 2:
        return []
    return [(min(mask), each) for each in threads if len(mask := target.mask(each)) == 1]
