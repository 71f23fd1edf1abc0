"""A snapshot of one node's CPUs, kubelet and threads, as records that an agent prints to its log.

Sets of CPUs are strings in the kernel's list format, such as `0-3,8`. Each record validates its own
fields, so that a damaged one is refused as soon as it is read. The field names are also the keys of
saved snapshots, and must not change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from seatrial.model.cpusets import Cpus, parse_cpus
from seatrial.pinning.pod.sandboxes import NAMES

R = TypeVar("R")


@dataclass(frozen=True)
class Cpu:
    id: int
    core: int
    """The number of its physical core, which is unique across sockets."""
    socket: int
    numa_node: int

    def __post_init__(self) -> None:
        parse_cpus(str(self.id))


@dataclass(frozen=True)
class Topology:
    cpus: tuple[Cpu, ...]
    """The CPUs that are online."""

    def __post_init__(self) -> None:
        if not self.cpus or len(self.online) < len(self.cpus):
            raise ValueError("it must list each online CPU once")

    @property
    def online(self) -> Cpus:
        return Cpus(cpu.id for cpu in self.cpus)

    @property
    def cores(self) -> list[Cpus]:
        members: dict[int, list[int]] = {}
        for cpu in self.cpus:
            members.setdefault(cpu.core, []).append(cpu.id)
        return list(map(Cpus, members.values()))


@dataclass(frozen=True)
class Settings:
    """The CPU settings that the kubelet was started with."""

    options: tuple[str, ...]
    """The CPU manager's policy options that are on."""
    topology_policy: str
    reconcile_period: str


@dataclass(frozen=True)
class Kubelet:
    policy: str
    shared_pool: str
    reserved_cpus: str | None
    """None if the reserved CPUs could not be determined."""
    written_ns: int | None
    """When the kubelet wrote its state file. None if it wrote again after the agent started."""
    settings: Settings | None = None
    started_ns: int | None = None
    """When the kubelet started. If it is not running, this is the time of the snapshot."""

    def __post_init__(self) -> None:
        if self.policy not in ("static", "none"):
            raise ValueError(f"the policy {self.policy[:40]!r} is neither static nor none")
        _check_lists(self.shared_pool, self.reserved_cpus)
        _check_range(self.written_ns or 0, self.started_ns or 0)

    @property
    def is_static(self) -> bool:
        return self.policy == "static"


@dataclass(frozen=True)
class Assignment:
    """CPUs assigned exclusively to a container, or to a whole pod if `container` is None."""

    pod_uid: str
    container: str | None
    cpus: str

    def __post_init__(self) -> None:
        parse_cpus(self.cpus)


@dataclass(frozen=True)
class Threads:
    """A group of one pod's threads that differ only in their names."""

    pod_uid: str
    cgroup_id: str | None
    """The ID of their container or sandbox."""
    name: str
    """The name of the first thread in the group."""
    cpus: str
    """Their affinity mask: the CPUs on which the kernel lets them run."""
    count: int
    cpuset: str | None = None
    """The CPUs that their cgroup allows, if that could be read."""
    sandbox: str | None = None
    """The name of the hypervisor or sandbox kernel, if their process is one."""
    role: Literal["vcpu", "overhead"] | None = None
    """`vcpu` for a virtual CPU, `overhead` for helpers that Kata keeps outside the pod's cgroup."""
    memory_nodes: str | None = None
    """The NUMA nodes from which they may take memory."""

    def __post_init__(self) -> None:
        _check_lists(self.cpus, self.cpuset, self.memory_nodes)
        if self.sandbox and self.sandbox not in NAMES:
            raise ValueError(f"the sandbox {self.sandbox[:40]!r} is none of {', '.join(NAMES)}")
        if self.count < 1:
            raise ValueError("count must be at least 1")


@dataclass(frozen=True)
class HostThreads:
    """The threads, in no pod, of all processes that have the same name and the same mask."""

    name: str
    cpus: str
    count: int
    last_cpus: str
    """The CPUs on which they last ran. The kernel does not record when that was."""
    cpu_seconds: int
    """The CPU time that they have used, on any CPU."""
    kernel: bool = False

    def __post_init__(self) -> None:
        _check_lists(self.cpus, self.last_cpus)
        _check_range(self.count, self.cpu_seconds)


@dataclass(frozen=True)
class Interrupt:
    number: int
    name: str
    cpus: str
    """The CPUs to which it may be delivered."""
    effective_cpus: str | None
    """Those of them to which it is delivered now, if the kernel says."""
    handled: tuple[tuple[int, int], ...]
    """Pairs of a CPU and how often it has handled the interrupt since the machine started."""
    movable: bool
    """False if only the kernel can change its CPUs."""

    def __post_init__(self) -> None:
        _check_lists(self.cpus, self.effective_cpus)


@dataclass(frozen=True)
class Isolation:
    """The CPUs in two of the kernel's boot parameters."""

    isolcpus: str
    nohz_full: str

    def __post_init__(self) -> None:
        _check_lists(self.isolcpus, self.nohz_full)


@dataclass(frozen=True)
class Throttling:
    """What the CPU quota has done to a container, or to a whole pod if `cgroup_id` is None."""

    pod_uid: str
    cgroup_id: str | None
    has_quota: bool
    periods: int
    throttled_periods: int
    throttled_ns: int

    def __post_init__(self) -> None:
        _check_range(self.periods, self.throttled_periods, self.throttled_ns)


@dataclass(frozen=True)
class Memory:
    """Where a container's anonymous and shared memory is, or its pod's if `cgroup_id` is None."""

    pod_uid: str
    cgroup_id: str | None
    bytes_by_node: tuple[tuple[int, int], ...]
    """Pairs of a NUMA node and a size."""

    def __post_init__(self) -> None:
        _check_lists(*(str(node) for node, _ in self.bytes_by_node))
        _check_range(*(size for _, size in self.bytes_by_node))


@dataclass(frozen=True)
class ContainerName:
    id: str
    namespace: str
    pod: str
    container: str


@dataclass(frozen=True)
class Snapshot:
    taken_ns: int
    topology: Topology
    kubelet: Kubelet | None
    assignments: tuple[Assignment, ...]
    threads: tuple[Threads, ...]
    names: tuple[ContainerName, ...] = ()
    """The containers' names, which are needed only to judge a saved snapshot without its pods."""
    host_threads: tuple[HostThreads, ...] = ()
    interrupts: tuple[Interrupt, ...] = ()
    throttling: tuple[Throttling, ...] = ()
    memory: tuple[Memory, ...] = ()
    isolation: Isolation | None = None
    """None in a snapshot of a release that read neither this nor the four fields before it."""

    def __post_init__(self) -> None:
        _check_range(self.taken_ns)


@dataclass(frozen=True)
class NodePaths:
    """The paths on a node that an agent must mount to take a snapshot."""

    kubelet_root: str
    config_file: str | None
    config_folder: str | None
    cpusets: str


@dataclass(frozen=True)
class End:
    """The last record of an agent's report."""

    records: int
    """How many records came before. Fewer in the log means that the kubelet has rotated it."""
    taken_ns: int = 0
    problem: str | None = None
    """The error, if the agent could not make its report."""


Record = (
    NodePaths
    | Cpu
    | Kubelet
    | Assignment
    | Threads
    | HostThreads
    | Interrupt
    | Throttling
    | Memory
    | Isolation
    | End
)


def to_records(snapshot: Snapshot) -> list[Record]:
    """Split a snapshot into records, so that each log line is short however large the node is."""
    parts: list[Record] = [
        *snapshot.topology.cpus,
        *(each for each in (snapshot.kubelet, snapshot.isolation) if each),
        *snapshot.assignments,
        *snapshot.threads,
        *snapshot.host_threads,
        *snapshot.interrupts,
        *snapshot.throttling,
        *snapshot.memory,
    ]
    return [*parts, End(len(parts), snapshot.taken_ns)]


def snapshot_from(records: Sequence[Record]) -> Snapshot:
    """Reassemble a snapshot. Raises ValueError if the agent failed or records are missing."""

    def all_of(kind: type[R]) -> tuple[R, ...]:
        return tuple(each for each in records if isinstance(each, kind))

    return Snapshot(
        _end_of(records).taken_ns,
        Topology(all_of(Cpu)),
        next(iter(all_of(Kubelet)), None),
        all_of(Assignment),
        all_of(Threads),
        host_threads=all_of(HostThreads),
        interrupts=all_of(Interrupt),
        throttling=all_of(Throttling),
        memory=all_of(Memory),
        isolation=next(iter(all_of(Isolation)), None),
    )


def node_paths_from(records: Sequence[Record]) -> NodePaths:
    _end_of(records)
    (node_paths,) = (each for each in records if isinstance(each, NodePaths))
    return node_paths


def _check_lists(*lists: str | None) -> None:
    for each in lists:
        parse_cpus(each or "")


def _check_range(*numbers: int) -> None:
    if any(abs(each) >= 2**63 for each in numbers):
        raise ValueError("a time or a count in it is out of range")


def _end_of(records: Sequence[Record]) -> End:
    match records:
        case [*_, End(problem=str() as problem)]:
            raise ValueError(problem)
        case [*parts, End() as end] if end.records == len(parts):
            return end
    raise ValueError("part of its report is missing from its log")
