"""Finds what else can run on a node's exclusive CPUs, and checks how the kernel isolates them.

The kubelet keeps only other containers off those CPUs. Each check gives at most one finding for the
whole node, because an untuned node has hundreds of host threads and interrupts on every CPU.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from seatrial.model.codes.pinning import PinningCode
from seatrial.model.cpusets import Cpus, describe_cpus, parse_cpus, union
from seatrial.model.status import Finding
from seatrial.model.verdict import counted, warning
from seatrial.pinning.facts import Node
from seatrial.pinning.judging.messages import subject_of
from seatrial.pinning.judging.targets import Target
from seatrial.pinning.judging.wording import short_list
from seatrial.pinning.pod.snapshot import HostThreads, Interrupt, Kubelet, Snapshot

_NAMED = 6


def check_host(node: Node, targets: Sequence[Target]) -> Iterator[Finding]:
    """`targets` are the probes and the selected workloads."""
    snapshot, kubelet = node.snapshot, node.kubelet
    if not (snapshot and kubelet and kubelet.is_static):
        return
    pinned = [each for each in targets if each.exclusive_cpus]
    probes = {each.uid for each in node.probes}
    workloads = [each for each in pinned if each.pod.uid not in probes]
    place = "the reserved CPUs" + (f" ({kubelet.reserved_cpus})" if kubelet.reserved_cpus else "")
    for code, found in [
        (PinningCode.HOST_THREADS, _host_threads(snapshot, pinned, place)),
        (PinningCode.INTERRUPTS, _interrupts(snapshot, pinned, place)),
        (PinningCode.ISOLATION_MISMATCH, _isolcpus(snapshot, kubelet, workloads)),
        (PinningCode.ISOLATION_MISMATCH, _nohz_full(snapshot, kubelet)),
    ]:
        if found:
            message, remedy = found
            yield warning(code, subject_of(node), f"On {node.name}, {message}", remedy)


def _host_threads(snapshot: Snapshot, pinned: list[Target], place: str) -> tuple[str, str] | None:
    exclusive = union(each.exclusive_cpus for each in pinned)
    found = [each for each in snapshot.host_threads if parse_cpus(each.cpus) & exclusive]
    if not found:
        return None
    by_name: dict[str, list[HostThreads]] = defaultdict(list)
    for each in sorted(found, key=lambda each: -each.cpu_seconds):
        # Brackets mark a kernel thread, as in the output of ps.
        by_name[f"[{each.name}]" if each.kernel else each.name].append(each)
    ran, others = [], []
    for name, groups in by_name.items():
        if last := exclusive & union(
            parse_cpus(it.last_cpus) & parse_cpus(it.cpus) for it in groups
        ):
            ran.append(f"{name} on {describe_cpus(last)}")
        else:
            others.append(name)
    threads = counted(sum(each.count for each in found), "host thread")
    message = f"{threads} may run on {_whose(pinned, [each.cpus for each in found])}."
    if ran:
        message += f" These last ran there, busiest first: {short_list(ran, named=_NAMED)}."
    if others:
        message += f" These may, but last ran elsewhere: {short_list(others, named=_NAMED)}."
    remedies = []
    if not all(each.kernel for each in found):
        remedies.append(
            f"Confine the host's services to {place}, with AllowedCPUs= on systemd's init.scope,"
            " system.slice and user.slice."
        )
    if any(each.kernel for each in found):
        remedies.append(
            "Move the kernel's threads, which are in brackets, with the boot parameters isolcpus"
            " and nohz_full, or with TuneD's profile cpu-partitioning."
        )
    return message, " ".join(remedies)


def _interrupts(snapshot: Snapshot, pinned: list[Target], place: str) -> tuple[str, str] | None:
    exclusive = union(each.exclusive_cpus for each in pinned)
    found = [it for it in snapshot.interrupts if it.movable and parse_cpus(it.cpus) & exclusive]
    if not found:
        return None

    def handled(each: Interrupt) -> int:
        return sum(count for cpu, count in each.handled if cpu in exclusive)

    routed, others = list[str](), list[str]()
    for each in sorted(found, key=handled, reverse=True):
        evidence = f", handled there {counted(times, 'time')}" if (times := handled(each)) else ""
        is_routed = parse_cpus(each.effective_cpus or "") & exclusive
        (routed if is_routed else others).append(f"{each.name} (IRQ {each.number}{evidence})")
    whose = _whose(pinned, [each.cpus for each in found])
    message = f"{counted(len(found), 'movable interrupt')} may be delivered to {whose}."
    if routed:
        message += f" These are routed there now: {short_list(routed)}."
    if others:
        message += f" These are allowed there: {short_list(others)}."
    if any(map(handled, found)):
        message += " Counts are since the node started."
    return message, (
        f"Write {place} to /proc/irq/N/smp_affinity_list, and ban the other CPUs in irqbalance. The"
        " boot parameter irqaffinity sets the default."
    )


def _whose(pinned: list[Target], masks: list[str]) -> str:
    """Describe the exclusive CPUs that are in any of the masks, and whom they belong to."""
    reach = union(map(parse_cpus, masks))
    owners = [each for each in pinned if each.exclusive_cpus & reach]
    cpus = reach & union(each.exclusive_cpus for each in owners)
    return f"the exclusive {describe_cpus(cpus)} of {short_list([each.name for each in owners])}"


def _isolcpus(snapshot: Snapshot, kubelet: Kubelet, pinned: list[Target]) -> tuple[str, str] | None:
    if not (isolated := parse_cpus(snapshot.isolation.isolcpus if snapshot.isolation else "")):
        return None
    problems = _against_reserved(isolated, snapshot, kubelet)
    remedies = (
        ["Make isolcpus list the CPUs that the kubelet does not reserve."] if problems else []
    )
    unbalanced = []
    if shared := isolated & parse_cpus(kubelet.shared_pool):
        unbalanced.append(f"the shared pool ({describe_cpus(shared)})")
    for target in pinned:
        masks = (target.mask(each) & isolated for each in target.workers)
        if floating := union(each for each in masks if len(each) > 1):
            unbalanced.append(f"{target.name} ({describe_cpus(floating)})")
    if unbalanced:
        problems.append(
            "The kernel does not spread threads over isolated CPUs, so they can crowd on one in"
            f" {short_list(unbalanced)}."
        )
        remedies.append(
            "Unless every application pins each of its threads to one CPU, use"
            " isolcpus=managed_irq, which keeps load balancing."
        )
    message = " ".join([f"isolcpus has {describe_cpus(isolated)}.", *problems])
    return (message, " ".join(remedies)) if problems else None


def _nohz_full(snapshot: Snapshot, kubelet: Kubelet) -> tuple[str, str] | None:
    tickless = parse_cpus(snapshot.isolation.nohz_full if snapshot.isolation else "")
    if not tickless or not (problems := _against_reserved(tickless, snapshot, kubelet)):
        return None
    message = " ".join([f"nohz_full has {describe_cpus(tickless)}.", *problems])
    return message, "Make nohz_full list the CPUs that the kubelet does not reserve."


def _against_reserved(listed: Cpus, snapshot: Snapshot, kubelet: Kubelet) -> list[str]:
    """A boot parameter should list exactly the CPUs that the kubelet may assign."""
    reserved, problems = parse_cpus(kubelet.reserved_cpus or ""), []
    if both := listed & reserved:
        problems.append(f"The kubelet reserves {describe_cpus(both)} for the host's own work.")
    if reserved and (left_out := snapshot.topology.online - reserved - listed):
        problems.append(f"It lacks {describe_cpus(left_out)}, which the kubelet may also assign.")
    return problems
