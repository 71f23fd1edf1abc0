"""A subject's CPUs, as the kubelet has them and as the kernel does."""

from collections.abc import Container, Iterator

from seatrial.model.cpusets import Cpus, describe_cpus, union
from seatrial.model.verdict import counted
from seatrial.pinning.judging.faults import Fault, Mismatch, lasting
from seatrial.pinning.judging.subjects import Scene, Subject
from seatrial.pinning.judging.wording import some, threads_among
from seatrial.pinning.pod.snapshot import Assignment


def compare(scene: Scene, subject: Subject, *, is_probe: bool) -> Iterator[Fault]:
    grant = list(_of_grant(scene, subject))
    yield from grant
    if any(each.mismatch is Mismatch.NOTHING_ASSIGNED for each in grant):
        return
    masks = [subject.mask(each) for each in subject.workers]
    reach = _reach(subject)
    yield from _intrusion(scene, subject, reach)
    if subject.ephemeral or subject.runtime_placed:
        return  # the kubelet's set is not meant to hold, or is never brought up to date
    # An application may narrow its own threads, so only its cgroup shows what was withheld from
    # it. A probe narrows nothing, though its hypervisor may give each vCPU one CPU.
    whole = [] if subject.cpuset is None else [subject.cpuset]
    if is_probe:
        whole += [union(masks)] if subject.sandbox else masks
    short = [each for each in whole if not subject.promised <= each]
    if not whole and (unused := subject.promised - reach):
        evidence = frozenset(("unused", cpu) for cpu in unused)
        may_lag = not subject.exclusive
        yield Fault(Mismatch.CPUSET_UNREAD, subject.promised, reach, "", evidence, may_lag)
    # A sandbox keeps the CPUs of init containers that have ended.
    spare = union(scene.given_to(subject.pod).values()) if subject.whole_pod else Cpus()
    beyond = reach - subject.promised - spare
    check = _of_exclusive if subject.exclusive else _of_shared
    yield from check(scene, subject, reach, beyond, short)


def trespass(scene: Scene, subject: Subject, pod_uids: Container[str]) -> Iterator[Fault]:
    """Only whether it may run on the exclusive CPUs of those pods."""
    reach = _reach(subject)
    if rivals := [each for each in scene.rivals(subject, reach) if each.pod_uid in pod_uids]:
        yield _on_cpus_of(rivals, scene, subject, reach)


def _reach(subject: Subject) -> Cpus:
    return union([*map(subject.mask, subject.workers), subject.cpuset or Cpus()])


def _of_grant(scene: Scene, subject: Subject) -> Iterator[Fault]:
    """The kubelet's own mistakes."""

    def fault(mismatch: Mismatch, detail: str) -> Fault:
        return Fault(mismatch, subject.promised, subject.allowed, detail, lasting(subject.own))

    given = scene.given_to(subject.pod)
    for container in filter(lambda each: each.owed, subject.containers):
        owed, got = counted(container.owed[0], "CPU"), len(given.get(container.name, ()))
        if not got:
            yield fault(Mismatch.NOTHING_ASSIGNED, f"It is owed {owed} of its own.")
        elif got not in container.owed:
            yield fault(Mismatch.WRONG_NUMBER_ASSIGNED, f"It asked for {owed}.")
    if reserved := subject.own & scene.reserved:
        yield fault(Mismatch.RESERVED_ASSIGNED, f"The kubelet reserves {describe_cpus(reserved)}.")


def _of_exclusive(
    scene: Scene, subject: Subject, reach: Cpus, beyond: Cpus, short: list[Cpus]
) -> Iterator[Fault]:
    def fault(mismatch: Mismatch, actual: Cpus, detail: str) -> Fault:
        return Fault(mismatch, subject.promised, actual, detail, lasting(subject.own))

    strays = [each for each in subject.workers if subject.mask(each) & beyond]
    who = threads_among(strays, subject.workers) if strays else "its cgroup"
    astray = [each for each in strays if subject.mask(each).isdisjoint(subject.promised)]
    if beyond and not short and not astray and subject.promised <= reach:
        yield fault(Mismatch.WIDER, reach, f"Not confined to its own CPUs: {who}.")
    elif beyond:
        yield fault(Mismatch.ELSEWHERE, reach, f"On CPUs that it was not given: {who}.")
    elif short:
        yield fault(Mismatch.ELSEWHERE, short[0], _cannot_use(subject.promised - short[0]))
    if reserved := beyond & scene.reserved:
        yield fault(Mismatch.ON_RESERVED, reach, f"The kubelet reserves {describe_cpus(reserved)}.")


def _of_shared(
    scene: Scene, subject: Subject, reach: Cpus, beyond: Cpus, short: list[Cpus]
) -> Iterator[Fault]:
    def fault(mismatch: Mismatch, detail: str) -> Fault:
        return Fault(mismatch, subject.promised, reach, detail, lasting(subject.own))

    if short:
        lost = subject.promised - short[0]
        detail, evidence = _cannot_use(lost), frozenset(("lost", cpu) for cpu in lost)
        yield Fault(Mismatch.NARROWER_THAN_POOL, subject.promised, short[0], detail, evidence, True)
    if reserved := beyond & scene.reserved:
        detail = f"The kubelet keeps every pod off {describe_cpus(reserved)}."
        yield fault(Mismatch.ON_RESERVED, detail)
    if rest := beyond.difference(scene.reserved, *scene.assignments.values()):
        yield fault(Mismatch.ELSEWHERE, f"The kubelet gives {describe_cpus(rest)} to no pod.")


def _intrusion(scene: Scene, subject: Subject, reach: Cpus) -> Iterator[Fault]:
    if rivals := scene.rivals(subject, reach):
        yield _on_cpus_of(rivals, scene, subject, reach)
    elif subject.exclusive and (beyond := reach - subject.own):
        yield from _crowding(scene, subject, reach, beyond)


def _on_cpus_of(rivals: list[Assignment], scene: Scene, subject: Subject, reach: Cpus) -> Fault:
    taken = reach & union(scene.assignments[each] for each in rivals)
    holders = some([scene.holder(each) for each in rivals])
    detail = f"The kubelet promised {describe_cpus(taken)} to {holders} alone."
    # A container keeps its CPUs for life, so a promise that two looks show held in between.
    evidence, may_lag = frozenset(rivals), not subject.exclusive
    return Fault(Mismatch.ON_CPUS_OF_OTHERS, subject.promised, reach, detail, evidence, may_lag)


def _crowding(scene: Scene, subject: Subject, reach: Cpus, beyond: Cpus) -> Iterator[Fault]:
    """Pinned containers that have all strayed to the same CPUs."""
    pinned = (each for each in scene.subjects.values() if each.exclusive and each is not subject)
    others = [each for each in pinned if each.allowed & beyond]
    if others and not subject.runtime_placed:
        common = describe_cpus(beyond & union(each.allowed for each in others))
        detail = f"It shares {common} with the pinned {some([each.name for each in others])}."
        evidence = lasting(subject.own)
        yield Fault(Mismatch.ON_CPUS_OF_OTHERS, subject.promised, reach, detail, evidence)


def _cannot_use(cpus: Cpus) -> str:
    return f"It cannot use {describe_cpus(cpus)}."
