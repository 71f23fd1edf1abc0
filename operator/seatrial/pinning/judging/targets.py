"""Joins a node's pods, the kubelet's CPU assignments and the kernel's threads into targets.

A target is the unit that the audit checks: one container, or a whole pod if it runs in a sandbox
such as Kata or gVisor, where the host cannot tell its containers apart.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from seatrial.model.cpusets import Cpus, parse_cpus, union
from seatrial.pinning.facts import Container, Observation, Pod
from seatrial.pinning.judging.faults import Fault, Mismatch
from seatrial.pinning.pod.snapshot import Assignment, Threads

PAUSE = "pause"


@dataclass(frozen=True)
class Target:
    """A container, or a sandbox with all its containers, with its assigned CPUs and its threads."""

    pod: Pod
    containers: tuple[Container, ...]
    whole_pod: bool
    threads: tuple[Threads, ...]
    exclusive_cpus: Cpus
    """The CPUs that the kubelet assigned to it exclusively."""
    kubelet_cpus: Cpus
    """Where it should run: its exclusive CPUs, plus the shared pool if any container has none."""
    online: Cpus

    @property
    def key(self) -> tuple[str, ...]:
        """Identifies the target across observations, until one of its containers restarts."""
        return (self.pod.uid, *(each.id for each in self.containers))

    @property
    def name(self) -> str:
        container = "" if self.whole_pod else f"/{self.containers[0].name}"
        return f"{self.pod.namespace}/{self.pod.name}{container}"

    @property
    def is_exclusive(self) -> bool:
        return self.exclusive_cpus == self.kubelet_cpus

    @property
    def ephemeral(self) -> bool:
        return all(each.ephemeral for each in self.containers)

    @property
    def runtime_placed(self) -> bool:
        return any(each.runtime_placed for each in self.containers)

    @cached_property
    def sandbox(self) -> str | None:
        return next((each.sandbox for each in self.threads if each.sandbox), None)

    @cached_property
    def vcpus(self) -> list[Threads]:
        return [each for each in self.threads if each.role == "vcpu"]

    @cached_property
    def workers(self) -> list[Threads]:
        """The threads that run the workload's code, as opposed to a sandbox's helper threads."""
        return self.vcpus or [each for each in self.threads if each.role != "overhead"]

    @cached_property
    def cpuset(self) -> Cpus | None:
        """The CPUs that its cgroups allow, or None if one could not be read.

        This is a union, because a target may divide its CPUs among several cgroups.
        """
        sets = [each.cpuset for each in self.workers]
        if not sets or None in sets:
            return None
        # A hypervisor in a container may set some of the container's CPUs aside for its helpers.
        if not self.whole_pod:
            helpers = (each.cpuset for each in self.threads if each.cpuset)
            sets += [each for each in helpers if parse_cpus(each) <= self.kubelet_cpus]
        return union(_online_of(each or "", self.online) for each in sets)

    @cached_property
    def kernel_cpus(self) -> Cpus:
        """The CPUs on which the kernel lets any of its threads run."""
        return union(map(self.mask, self.threads))

    def mask(self, threads: Threads) -> Cpus:
        return _online_of(threads.cpus, self.online)

    def fault(self, mismatch: Mismatch, actual: Cpus, detail: str) -> Fault:
        """A fault that a later observation confirms if the exclusive CPUs are still the same."""
        return Fault(mismatch, self.kubelet_cpus, actual, detail, frozenset([self.exclusive_cpus]))


# The cache lets a node's containers share equal sets, which saves memory.
@lru_cache(maxsize=256)
def _online_of(cpus: str, online: Cpus) -> Cpus:
    return parse_cpus(cpus) & online


class NodeView:
    """One observation of a node, indexed for the checks."""

    def __init__(self, observation: Observation) -> None:
        self.snapshot = snapshot = observation.snapshot
        assert snapshot.kubelet is not None
        self.kubelet, self.topology = snapshot.kubelet, snapshot.topology
        self.online, self.cores = self.topology.online, self.topology.cores
        self.reserved = parse_cpus(self.kubelet.reserved_cpus or "")
        pool = parse_cpus(self.kubelet.shared_pool)
        self.pool = pool & self.online if self.kubelet.is_static else self.online
        self.assignments = {each: parse_cpus(each.cpus) for each in snapshot.assignments}
        self._assigned = union(self.assignments.values())
        self._pods = {pod.uid: pod for pod in observation.pods}
        self._by_pod: dict[str, dict[str | None, Cpus]] = defaultdict(dict)
        for each, cpus in self.assignments.items():
            self._by_pod[each.pod_uid][each.container] = cpus & self.online

    @cached_property
    def targets(self) -> dict[tuple[str, ...], Target]:
        threads: dict[str, list[Threads]] = defaultdict(list)
        for group in self.snapshot.threads:
            threads[group.pod_uid].append(group)
        return {
            target.key: target
            for pod in self._pods.values()
            for target in self._targets_of(pod, threads[pod.uid])
        }

    def assigned_to(self, pod: Pod) -> dict[str | None, Cpus]:
        """The pod's exclusive CPUs by container name. The key None is a pod-level assignment."""
        return self._by_pod[pod.uid]

    def conflicts(self, target: Target, cpus: Cpus) -> list[Assignment]:
        """The exclusive assignments of other containers that include any of `cpus`."""
        if cpus.isdisjoint(self._assigned):
            return []
        pod, names = target.pod, {each.name for each in target.containers}
        # Overlap within a pod can be correct: the kubelet reuses an init container's CPUs, and all
        # containers share a pod-level assignment.
        shares_within_pod = (
            target.whole_pod or names & pod.init_containers or None in self.assigned_to(pod)
        )
        return [
            each
            for each, expected in self.assignments.items()
            if not cpus.isdisjoint(expected)
            and not (
                each.pod_uid == pod.uid
                and (shares_within_pod or each.container in names | pod.init_containers)
            )
        ]

    def owner_name(self, assignment: Assignment) -> str:
        pod = self._pods.get(assignment.pod_uid)
        name = f"{pod.namespace}/{pod.name}" if pod else f"the pod {assignment.pod_uid}"
        return f"{name}/{assignment.container}" if pod and assignment.container else name

    def _targets_of(self, pod: Pod, threads: list[Threads]) -> Iterator[Target]:
        ids = {each.id for each in pod.containers}
        in_containers = any(each.cgroup_id in ids for each in threads)
        sandboxes = {each.cgroup_id for each in threads if each.sandbox}
        if ids and sandboxes and not in_containers:
            # A sandbox may run in the pause container's cgroup, so leave out the pause process and
            # not that whole cgroup.
            matching = [it for it in threads if it.cgroup_id in sandboxes and it.name != PAUSE]
            yield self._target(pod, pod.containers, matching, whole_pod=True)
            return
        for container in pod.containers:
            matching = [each for each in threads if each.cgroup_id == container.id]
            yield self._target(pod, (container,), matching, whole_pod=False)

    def _cpus_of(self, pod: Pod, container: Container) -> Cpus:
        """A container with no CPUs of its own shares what is left of a pod-level assignment."""
        given = self.assigned_to(pod)
        if container.name in given or container.ephemeral or None not in given:
            return given.get(container.name, Cpus())
        lasting = (cpus for name, cpus in given.items() if name and name not in pod.init_containers)
        return given[None] - union(lasting)

    def _target(
        self,
        pod: Pod,
        containers: tuple[Container, ...],
        threads: list[Threads],
        *,
        whole_pod: bool,
    ) -> Target:
        sets = [self._cpus_of(pod, each) for each in containers]
        own = union(sets)
        expected = own if all(sets) else union([own, self.pool])
        return Target(pod, containers, whole_pod, tuple(threads), own, expected, self.online)
