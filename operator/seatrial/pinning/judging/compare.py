"""Compares the CPUs that the kubelet assigned to a target with those that the kernel allows it.

A target is a container, or a whole pod in a sandbox. The kernel restricts it in two ways, and both
are checked: by its cgroup's cpuset, and by each thread's affinity mask.
"""

from collections.abc import Container, Iterator

from seatrial.model.cpusets import Cpus, describe_cpus, union
from seatrial.model.verdict import counted
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.judging.targets import NodeView, Target
from seatrial.pinning.judging.wording import short_list, threads_among
from seatrial.pinning.pod.snapshot import Assignment


def compare(view: NodeView, target: Target, *, is_probe: bool) -> Iterator[Fault]:
    assignment_faults = list(_check_assignment(view, target))
    yield from assignment_faults
    if any(each.mismatch is Mismatch.NOTHING_ASSIGNED for each in assignment_faults):
        return
    masks = [target.mask(each) for each in target.workers]
    usable = _usable_cpus(target)
    yield from _check_overlap(view, target, usable)
    if target.ephemeral or target.runtime_placed:
        # The kubelet never updates an ephemeral container's CPUs, and a runtime-placed container is
        # meant to differ from the kubelet's assignment.
        return
    # Collect the sets that must include every CPU that the kubelet assigned. An application may
    # narrow its own threads' masks, so for a workload only the cgroup's cpuset counts. A probe
    # never does, so its masks count too. In a sandbox they count together, because the hypervisor
    # may pin each vCPU to one CPU.
    must_cover = [] if target.cpuset is None else [target.cpuset]
    if is_probe:
        must_cover += [union(masks)] if target.sandbox else masks
    too_narrow = [each for each in must_cover if not target.kubelet_cpus <= each]
    if not must_cover and (unused := target.kubelet_cpus - usable):
        evidence = frozenset(("unused", cpu) for cpu in unused)
        may_lag = not target.is_exclusive
        yield Fault(Mismatch.CPUSET_UNREAD, target.kubelet_cpus, usable, "", evidence, may_lag)
    # A sandbox keeps the CPUs of init containers that have ended.
    spare = union(view.assigned_to(target.pod).values()) if target.whole_pod else Cpus()
    extra = usable - target.kubelet_cpus - spare
    check = _check_exclusive if target.is_exclusive else _check_shared
    yield from check(view, target, usable, extra, too_narrow)


def check_intrusion(view: NodeView, target: Target, pod_uids: Container[str]) -> Iterator[Fault]:
    """For an unselected target, check only whether it can use those pods' exclusive CPUs."""
    usable = _usable_cpus(target)
    if conflicts := [each for each in view.conflicts(target, usable) if each.pod_uid in pod_uids]:
        yield _overlap_fault(conflicts, view, target, usable)


def _usable_cpus(target: Target) -> Cpus:
    """Every CPU that the target's cgroup or any of its worker threads allows."""
    return union([*map(target.mask, target.workers), target.cpuset or Cpus()])


def _check_assignment(view: NodeView, target: Target) -> Iterator[Fault]:
    """Find mistakes in the kubelet's assignment itself, whatever the kernel does."""
    given = view.assigned_to(target.pod)
    for container in filter(lambda each: each.expected_cpu_counts, target.containers):
        expected, got = (
            counted(container.expected_cpu_counts[0], "CPU"),
            len(given.get(container.name, ())),
        )
        if not got and None in given:
            continue  # it shares the CPUs that the kubelet assigned to its whole pod
        if not got:
            yield target.fault(
                Mismatch.NOTHING_ASSIGNED,
                target.kernel_cpus,
                f"It should have {expected} of its own.",
            )
        elif got not in container.expected_cpu_counts:
            yield target.fault(
                Mismatch.WRONG_NUMBER_ASSIGNED, target.kernel_cpus, f"It asked for {expected}."
            )
    if reserved := target.exclusive_cpus & view.reserved:
        yield target.fault(
            Mismatch.RESERVED_ASSIGNED,
            target.kernel_cpus,
            f"The kubelet reserves {describe_cpus(reserved)}.",
        )


def _check_exclusive(
    view: NodeView, target: Target, usable: Cpus, extra: Cpus, too_narrow: list[Cpus]
) -> Iterator[Fault]:
    """Check a target that should run only on its exclusive CPUs.

    `extra` holds the CPUs that it can use but should not. `too_narrow` holds its cpusets and masks
    that lack an assigned CPU.
    """
    strays = [each for each in target.workers if target.mask(each) & extra]
    who = threads_among(strays, target.workers) if strays else "its cgroup"
    fully_outside = [each for each in strays if target.mask(each).isdisjoint(target.kubelet_cpus)]
    if extra and not too_narrow and not fully_outside and target.kubelet_cpus <= usable:
        yield target.fault(Mismatch.WIDER, usable, f"Not confined to its own CPUs: {who}.")
    elif extra:
        yield target.fault(Mismatch.ELSEWHERE, usable, f"On CPUs that it was not given: {who}.")
    elif too_narrow:
        yield target.fault(
            Mismatch.ELSEWHERE, too_narrow[0], _cannot_use(target.kubelet_cpus - too_narrow[0])
        )
    if reserved := extra & view.reserved:
        yield target.fault(
            Mismatch.ON_RESERVED, usable, f"The kubelet reserves {describe_cpus(reserved)}."
        )


def _check_shared(
    view: NodeView, target: Target, usable: Cpus, extra: Cpus, too_narrow: list[Cpus]
) -> Iterator[Fault]:
    """Check a target that should run on the shared pool. See `_check_exclusive` for arguments."""
    if too_narrow:
        lost = target.kubelet_cpus - too_narrow[0]
        detail, evidence = _cannot_use(lost), frozenset(("lost", cpu) for cpu in lost)
        yield Fault(
            Mismatch.NARROWER_THAN_POOL, target.kubelet_cpus, too_narrow[0], detail, evidence, True
        )
    if reserved := extra & view.reserved:
        detail = f"The kubelet keeps every pod off {describe_cpus(reserved)}."
        yield target.fault(Mismatch.ON_RESERVED, usable, detail)
    if rest := extra.difference(view.reserved, *view.assignments.values()):
        yield target.fault(
            Mismatch.ELSEWHERE, usable, f"The kubelet gives {describe_cpus(rest)} to no pod."
        )


def _check_overlap(view: NodeView, target: Target, usable: Cpus) -> Iterator[Fault]:
    """Check whether the target can run on CPUs that another pinned container should have alone."""
    if conflicts := view.conflicts(target, usable):
        yield _overlap_fault(conflicts, view, target, usable)
    elif target.is_exclusive and (extra := usable - target.exclusive_cpus):
        yield from _check_shared_strays(view, target, usable, extra)


def _overlap_fault(
    conflicts: list[Assignment], view: NodeView, target: Target, usable: Cpus
) -> Fault:
    taken = usable & union(view.assignments[each] for each in conflicts)
    owners = short_list([view.owner_name(each) for each in conflicts])
    detail = f"The kubelet assigned {describe_cpus(taken)} exclusively to {owners}."
    # A container keeps its exclusive CPUs for life. If two observations show the same assignment,
    # it also held in between.
    evidence, may_lag = frozenset(conflicts), not target.is_exclusive
    if taken <= target.kubelet_cpus:  # the runtime only did what the kubelet told it
        return Fault(Mismatch.ASSIGNED_TWICE, target.kubelet_cpus, usable, detail, evidence)
    return Fault(Mismatch.ON_CPUS_OF_OTHERS, target.kubelet_cpus, usable, detail, evidence, may_lag)


def _check_shared_strays(
    view: NodeView, target: Target, usable: Cpus, extra: Cpus
) -> Iterator[Fault]:
    """Find other pinned containers that run on the same wrong CPUs as this one."""
    pinned = (each for each in view.targets.values() if each.is_exclusive and each is not target)
    others = [each for each in pinned if each.kernel_cpus & extra]
    if others and not target.runtime_placed:
        common = describe_cpus(extra & union(each.kernel_cpus for each in others))
        detail = f"It shares {common} with the pinned {short_list([each.name for each in others])}."
        yield target.fault(Mismatch.ON_CPUS_OF_OTHERS, usable, detail)


def _cannot_use(cpus: Cpus) -> str:
    return f"It cannot use {describe_cpus(cpus)}."
