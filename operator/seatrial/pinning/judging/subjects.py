"""Joining a look's three views: what a pod asked for, its assignments, and its threads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from seatrial.model.cpusets import Cpus, parse_cpus, union
from seatrial.pinning.facts import Container, Look, Pod
from seatrial.pinning.pod.snapshot import Assignment, Threads

PAUSE = "pause"


@dataclass(frozen=True)
class Subject:
    """What is judged as one: a container, or a sandbox with all the containers in it."""

    pod: Pod
    containers: tuple[Container, ...]
    whole_pod: bool
    threads: tuple[Threads, ...]
    own: Cpus
    """What the kubelet gave to it alone."""
    promised: Cpus
    """That, and the shared pool if any of its containers has no CPUs of its own."""
    online: Cpus

    @property
    def key(self) -> tuple[str, ...]:
        """The same in every look, until a container restarts."""
        return (self.pod.uid, *(each.id for each in self.containers))

    @property
    def name(self) -> str:
        container = "" if self.whole_pod else f"/{self.containers[0].name}"
        return f"{self.pod.namespace}/{self.pod.name}{container}"

    @property
    def exclusive(self) -> bool:
        return self.own == self.promised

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
        """The threads that run its code. The rest are a sandbox's helpers."""
        return self.vcpus or [each for each in self.threads if each.role != "overhead"]

    @cached_property
    def cpuset(self) -> Cpus | None:
        """What its cgroups allow, taken together, since it may divide its CPUs among several."""
        sets = [each.cpuset for each in self.workers]
        if not sets or None in sets:
            return None
        if not self.whole_pod:  # a hypervisor may keep some of its own CPUs for its helpers
            helpers = (each.cpuset for each in self.threads if each.cpuset)
            sets += [each for each in helpers if parse_cpus(each) <= self.promised]
        return union(_online_of(each or "", self.online) for each in sets)

    @cached_property
    def allowed(self) -> Cpus:
        return union(map(self.mask, self.threads))

    def mask(self, threads: Threads) -> Cpus:
        return _online_of(threads.cpus, self.online)


@lru_cache(maxsize=256)  # so that a node's containers share their sets
def _online_of(cpus: str, online: Cpus) -> Cpus:
    return parse_cpus(cpus) & online


class Scene:
    """One look, indexed."""

    def __init__(self, look: Look) -> None:
        snapshot = look.snapshot
        assert snapshot.kubelet is not None
        self.kubelet, self.topology = snapshot.kubelet, snapshot.topology
        self.online, self.cores = self.topology.online, self.topology.cores
        self.reserved = parse_cpus(self.kubelet.reserved_cpus or "")
        pool = parse_cpus(self.kubelet.shared_pool)
        self.pool = pool & self.online if self.kubelet.is_static else self.online
        self.assignments = {each: parse_cpus(each.cpus) for each in snapshot.assignments}
        self._assigned = union(self.assignments.values())
        self._pods = {pod.uid: pod for pod in look.pods}
        self._given: dict[str, dict[str | None, Cpus]] = defaultdict(dict)
        for each, cpus in self.assignments.items():
            self._given[each.pod_uid][each.container] = cpus & self.online
        threads: dict[str, list[Threads]] = defaultdict(list)
        for group in snapshot.threads:
            threads[group.pod_uid].append(group)
        self.subjects = {
            subject.key: subject
            for pod in look.pods
            for subject in self._subjects_of(pod, threads[pod.uid])
        }

    def given_to(self, pod: Pod) -> dict[str | None, Cpus]:
        return self._given[pod.uid]

    def rivals(self, subject: Subject, cpus: Cpus) -> list[Assignment]:
        """The promises to others that take in any of those CPUs."""
        if cpus.isdisjoint(self._assigned):
            return []
        pod, names = subject.pod, {each.name for each in subject.containers}
        # Within a pod, an init container's CPUs are given out again, and a pod's own set is shared.
        all_its_own = subject.whole_pod or names & pod.init_containers or None in self.given_to(pod)
        return [
            each
            for each, promised in self.assignments.items()
            if not cpus.isdisjoint(promised)
            and not (
                each.pod_uid == pod.uid
                and (all_its_own or each.container in names | pod.init_containers)
            )
        ]

    def holder(self, assignment: Assignment) -> str:
        pod = self._pods.get(assignment.pod_uid)
        name = f"{pod.namespace}/{pod.name}" if pod else f"the pod {assignment.pod_uid}"
        return f"{name}/{assignment.container}" if pod and assignment.container else name

    def _subjects_of(self, pod: Pod, threads: list[Threads]) -> Iterator[Subject]:
        ids = {each.id for each in pod.containers}
        in_containers = any(each.cgroup_id in ids for each in threads)
        sandboxes = {each.cgroup_id for each in threads if each.sandbox}
        if ids and sandboxes and not in_containers:
            # A sandbox may live in the cgroup of the pause container, so only that process is left.
            its = [it for it in threads if it.cgroup_id in sandboxes and it.name != PAUSE]
            yield self._subject(pod, pod.containers, its, whole_pod=True)
            return
        for container in pod.containers:
            its = [each for each in threads if each.cgroup_id == container.id]
            yield self._subject(pod, (container,), its, whole_pod=False)

    def _subject(
        self,
        pod: Pod,
        containers: tuple[Container, ...],
        threads: list[Threads],
        *,
        whole_pod: bool,
    ) -> Subject:
        sets = [self.given_to(pod).get(each.name, Cpus()) for each in containers]
        own = union(sets)
        promised = own if all(sets) else union([own, self.pool])
        return Subject(pod, containers, whole_pod, tuple(threads), own, promised, self.online)
