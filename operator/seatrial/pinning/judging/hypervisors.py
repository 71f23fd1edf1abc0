"""What only a virtual machine can get wrong."""

from collections.abc import Iterator

from seatrial.model.cpusets import Cpus, describe_cpus, union
from seatrial.model.verdict import counted
from seatrial.pinning.judging.faults import Fault, Mismatch, lasting
from seatrial.pinning.judging.subjects import Scene, Subject
from seatrial.pinning.judging.wording import count_of, some, threads_among
from seatrial.pinning.pod.sandboxes import HYPERVISORS
from seatrial.pinning.pod.snapshot import Threads


def check_hypervisor(scene: Scene, subject: Subject) -> Iterator[Fault]:
    if subject.sandbox not in HYPERVISORS:
        return

    def fault(mismatch: Mismatch, actual: Cpus, detail: str) -> Fault:
        return Fault(mismatch, subject.promised, actual, detail, lasting(subject.own))

    # Where no thread is held to one CPU and none is owed, no vCPU can collide or be missing.
    if not subject.vcpus and (subject.own or _pinned(subject, subject.workers)):
        yield Fault(Mismatch.VCPUS_UNNAMED, subject.promised, subject.allowed, "", frozenset())
    if crowded := _collisions(scene, subject):
        places = [f"CPU {cpu} has {some(names)}" for cpu, names in crowded.items()]
        yield fault(Mismatch.VCPU_COLLISION, Cpus(crowded), f"{'; '.join(places[:3])}.")
    vcpus = count_of(subject.vcpus)
    # A hypervisor inside a container is an application, and may use its CPUs as it likes.
    if subject.whole_pod and 0 < vcpus < len(subject.own):
        detail = f"It has {counted(vcpus, 'vCPU')} for {len(subject.own)} CPUs."
        yield fault(Mismatch.TOO_FEW_VCPUS, subject.allowed, detail)
    # What the vCPUs have too is no escape: the whole sandbox is then in the wrong place.
    bounds = union(
        [subject.promised, subject.cpuset or Cpus(), *map(subject.mask, subject.workers)]
    )
    escaped = [each for each in subject.threads if subject.mask(each) - bounds]
    if escaped and scene.kubelet.is_static:
        reach = union(map(subject.mask, escaped))
        who = threads_among(escaped, subject.threads)
        detail = f"Helpers can reach {describe_cpus(reach - bounds)}: {who}."
        yield fault(Mismatch.HELPER_ESCAPES, reach, detail)


def _collisions(scene: Scene, subject: Subject) -> dict[int, list[str]]:
    """For each CPU that one of its vCPUs has to share, the vCPUs that are held to it."""
    held: dict[int, list[str]] = {cpu: [] for cpu, _ in _pinned(subject, subject.vcpus)}
    for other in scene.subjects.values() if held else ():
        for cpu, threads in _pinned(other, other.vcpus):
            if cpu in held:
                name = threads.name if other is subject else f"{threads.name} of {other.name}"
                held[cpu] += [name] * threads.count
    return {cpu: names for cpu, names in sorted(held.items()) if len(names) > 1}


def _pinned(subject: Subject, threads: list[Threads]) -> list[tuple[int, Threads]]:
    """In a set of one CPU, a thread that floats looks just like one that is pinned."""
    if len(subject.cpuset or subject.promised) < 2:
        return []
    return [(min(mask), each) for each in threads if len(mask := subject.mask(each)) == 1]
