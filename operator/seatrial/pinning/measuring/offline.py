"""Reconstructs a node's pods from a saved snapshot, for `seatrial cpus judge` without `--pods`.

The snapshot has pod UIDs and container IDs from cgroup paths, and usually their names from
/var/log/containers. It does not have the pods' resources or RuntimeClasses.
"""

from collections import defaultdict
from dataclasses import replace

from seatrial.model.cpusets import parse_cpus, union
from seatrial.pinning.facts import Container, Obstacle, Pod
from seatrial.pinning.judging.targets import PAUSE
from seatrial.pinning.pod.snapshot import Snapshot, Threads

_UNNAMED = Obstacle(
    "The snapshot does not say which of the pod's containers this is.",
    "Give the node's pods with --pods, or take the snapshot where /var/log/containers is readable.",
)
_SHORT_ID = 12
_UNKNOWN_RUNTIME = "(unknown)"  # no RuntimeClass can have this name
_STAND_IN_FOR_PAUSE = "sleep"


def pods_in(snapshot: Snapshot) -> tuple[Pod, ...]:
    """The pods that have threads in the snapshot."""
    names = {each.id: each for each in snapshot.names}
    threads: dict[str, list[Threads]] = defaultdict(list)
    for each in snapshot.threads:
        threads[each.pod_uid].append(each)
    pods = []
    for uid, matching in threads.items():
        ids = list(dict.fromkeys(t.cgroup_id for t in matching if t.cgroup_id and t.name != PAUSE))
        if known := [names[each] for each in ids if each in names]:
            containers = tuple(Container(each.container, each.id) for each in known)
            pods.append(Pod(uid, known[0].namespace, known[0].pod, containers))
        else:
            # If the snapshot has names, every real container has one. An unnamed cgroup with a
            # single thread is then the pod's pause process.
            ids = [each for each in ids if not (names and _lone_thread(each, matching))]
            pods.append(Pod(uid, "pod", uid, _unnamed_containers(snapshot, uid, ids, matching)))
    # The snapshot does not say which containers are init containers. Assume that those with an
    # assignment but no threads are.
    return tuple(
        replace(pod, runtime_class=_UNKNOWN_RUNTIME, init_containers=_not_running(snapshot, pod))
        for pod in pods
    )


def _lone_thread(cgroup_id: str, threads: list[Threads]) -> str | None:
    """The name of the cgroup's only thread, if that may be the pod's pause process."""
    matching = [each for each in threads if each.cgroup_id == cgroup_id]
    if any(each.name == PAUSE or each.sandbox for each in threads):
        return None
    return matching[0].name if sum(each.count for each in matching) == 1 else None


def _unnamed_containers(
    snapshot: Snapshot, uid: str, ids: list[str], threads: list[Threads]
) -> tuple[Container, ...]:
    """The containers of a pod for which the snapshot has no names.

    The kubelet's assignments are by container name, and threads are by container ID. They can be
    matched only if the pod has one of each. Otherwise the containers are marked as uncheckable.
    """
    given = [a.container for a in snapshot.assignments if a.pod_uid == uid and a.container]
    unsure = {each: _UNNAMED for each in ids if _lone_thread(each, threads) == _STAND_IN_FOR_PAUSE}
    if not given:
        return tuple(Container(each[:_SHORT_ID], each, obstacle=unsure.get(each)) for each in ids)
    allowed = union(parse_cpus(each.cpus) for each in threads if each.name != PAUSE)
    pool = parse_cpus(snapshot.kubelet.shared_pool if snapshot.kubelet else "")
    # A container on the shared pool may not be the one with the assignment: that may belong to an
    # init container that has ended. A sandbox also gets the pool if it has an unpinned sidecar.
    on_pool = pool <= allowed if any(each.sandbox for each in threads) else pool == allowed
    if len(given) == len(ids) == 1 and not on_pool and not unsure:
        return (Container(given[0], ids[0]),)
    return tuple(Container(each[:_SHORT_ID], each, obstacle=_UNNAMED) for each in ids)


def _not_running(snapshot: Snapshot, pod: Pod) -> frozenset[str]:
    given = {a.container for a in snapshot.assignments if a.pod_uid == pod.uid and a.container}
    return frozenset(given - {each.name for each in pod.containers})
