"""What is seen on a node, and the records in which that travels through an agent's log.

Sets of CPUs are in the kernel's list format. Each record checks its own, so that a damaged one is
refused where it is read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from seatrial.model.cpusets import Cpus, parse_cpus
from seatrial.pinning.pod.sandboxes import NAMES


@dataclass(frozen=True)
class Cpu:
    id: int
    core: int
    """Unique across sockets."""
    socket: int
    numa_node: int

    def __post_init__(self) -> None:
        parse_cpus(str(self.id))


@dataclass(frozen=True)
class Topology:
    cpus: tuple[Cpu, ...]
    """Those that are online."""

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
    """What the kubelet was started with."""

    options: tuple[str, ...]
    """The CPU manager's policy options that are on."""
    topology_policy: str
    reconcile_period: str


@dataclass(frozen=True)
class Kubelet:
    policy: str
    shared_pool: str
    reserved_cpus: str | None
    """None if that could not be learnt."""
    written_ns: int | None
    """When it wrote its state. None if it has written again since the agent started."""
    settings: Settings | None = None

    def __post_init__(self) -> None:
        if self.policy not in ("static", "none"):
            raise ValueError(f"the policy {self.policy[:40]!r} is neither static nor none")
        parse_cpus(self.shared_pool)
        parse_cpus(self.reserved_cpus or "")
        _check_time(self.written_ns or 0)

    @property
    def is_static(self) -> bool:
        return self.policy == "static"


@dataclass(frozen=True)
class Assignment:
    """CPUs that the kubelet has promised to one container, or with no container to a whole pod."""

    pod_uid: str
    container: str | None
    cpus: str

    def __post_init__(self) -> None:
        parse_cpus(self.cpus)


@dataclass(frozen=True)
class Threads:
    """Threads of a pod that are alike in everything but their names."""

    pod_uid: str
    cgroup_id: str | None
    """The ID of their container or sandbox."""
    name: str
    """Of the first of them."""
    cpus: str
    """Their mask."""
    count: int
    cpuset: str | None = None
    """What their cgroup allows, if that could be read."""
    sandbox: str | None = None
    """The hypervisor or sandbox kernel that their process is."""
    role: Literal["vcpu", "overhead"] | None = None
    """Overhead is what Kata keeps outside the pod's cgroup."""

    def __post_init__(self) -> None:
        parse_cpus(self.cpus)
        parse_cpus(self.cpuset or "")
        if self.sandbox and self.sandbox not in NAMES:
            raise ValueError(f"the sandbox {self.sandbox[:40]!r} is none of {', '.join(NAMES)}")
        if self.count < 1:
            raise ValueError("count must be at least 1")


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
    """For judging without a cluster."""

    def __post_init__(self) -> None:
        _check_time(self.taken_ns)


@dataclass(frozen=True)
class Site:
    """Where a node keeps what a snapshot needs."""

    kubelet_root: str
    config_file: str | None
    config_folder: str | None
    cpusets: str


@dataclass(frozen=True)
class End:
    records: int
    """How many came before it, which shows if the kubelet rotated some out of the log."""
    taken_ns: int = 0
    problem: str | None = None
    """Why the agent has nothing to report."""


Record = Site | Cpu | Kubelet | Assignment | Threads | End


def to_records(snapshot: Snapshot) -> list[Record]:
    """One short line each, however large the node."""
    kubelet = [snapshot.kubelet] if snapshot.kubelet else []
    parts: list[Record] = [*snapshot.topology.cpus, *kubelet]
    parts += [*snapshot.assignments, *snapshot.threads]
    return [*parts, End(len(parts), snapshot.taken_ns)]


def snapshot_from(records: Sequence[Record]) -> Snapshot:
    """Raises ValueError, with the reason, unless the records are whole."""
    taken_ns = _end_of(records).taken_ns
    return Snapshot(
        taken_ns,
        Topology(tuple(each for each in records if isinstance(each, Cpu))),
        next((each for each in records if isinstance(each, Kubelet)), None),
        tuple(each for each in records if isinstance(each, Assignment)),
        tuple(each for each in records if isinstance(each, Threads)),
    )


def site_from(records: Sequence[Record]) -> Site:
    _end_of(records)
    (site,) = (each for each in records if isinstance(each, Site))
    return site


def _check_time(nanoseconds: int) -> None:
    if abs(nanoseconds) >= 2**63:
        raise ValueError("its time is out of range")


def _end_of(records: Sequence[Record]) -> End:
    match records:
        case [*_, End(problem=str() as problem)]:
            raise ValueError(problem)
        case [*parts, End() as end] if end.records == len(parts):
            return end
    raise ValueError("part of its report is missing from its log")
