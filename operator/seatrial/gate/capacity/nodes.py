"""Which nodes, and which placeholders on them, a database can count on. No I/O."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from seatrial.gate.capacity.pools import Pool
from seatrial.gate.capacity.storage import Storage
from seatrial.kube.mirror import Change
from seatrial.kube.objects import dig, is_deleting, is_ready, name_of
from seatrial.model.base import Json
from seatrial.model.gate import NodeCountStatus, PoolStatus
from seatrial.model.gate_spec import NodeCount
from seatrial.model.selector import matches
from seatrial.runtime.pods import why_waiting

# These rule a node out even for a pod that tolerates everything.
_LEAVING = {"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}
_UNFIT = {
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.cluster.x-k8s.io/uninitialized",
    "karpenter.sh/unregistered",
}
# A node has these only until it is ready for pods.
_STARTING = (
    "readiness.k8s.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
)
# A placeholder never preempts, so what the scheduler adds about making room is no news.
_ON_PREEMPTION = re.compile("( no new claims to deallocate,)? preemption: .*")


def objection(node: Json | None, pools: Sequence[Pool]) -> str | None:
    """Why none of the pools can count on the node. With no pools, any ordinary taint may do."""
    if node is None:
        return "unknown"
    taints = [
        each for each in dig(node, "spec", "taints") or [] if each["effect"] != "PreferNoSchedule"
    ]
    if is_deleting(node) or any(each["key"] in _LEAVING for each in taints):
        return "being removed"
    if not is_ready(node):
        return "not Ready"
    if dig(node, "spec", "unschedulable"):
        return "cordoned"
    unfit = [each for each in taints if each["key"] in _UNFIT or each["key"].startswith(_STARTING)]
    untolerated = min(
        ([each for each in taints if not _tolerates(pool, each)] for pool in pools),
        key=len,
        default=[],
    )
    return next((f"tainted with {each['key']}" for each in (*unfit, *untolerated)), None)


def is_news(change: Change, selectors: Sequence[Json]) -> bool:
    """Whether it may alter which of the selected nodes count. Most changes are status reports."""

    def standing(node: Json | None) -> object:
        labels = dig(node, "metadata", "labels") or {}
        if node is None or not any(matches(each, labels) for each in selectors):
            return None
        return labels, node.get("spec"), is_deleting(node), is_ready(node)

    return standing(change.before) != standing(None if change.type == "DELETED" else change.object)


def _tolerates(pool: Pool, taint: Json) -> bool:
    return any(
        each.get("key") in (None, "", taint["key"])
        and each.get("effect") in (None, "", taint["effect"])
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in pool.placement.get("tolerations", [])
    )


def has_ended(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Failed", "Succeeded")


def pool_status(
    pool: Pool, pods: Iterable[Json], objection_to: Callable[[str], str | None]
) -> PoolStatus:
    """`pods` are those of the pool's placeholders that exist."""
    obstacles = [_obstacle(each, objection_to) for each in pods]
    reasons = Counter(filter(None, obstacles)).most_common(1)
    return PoolStatus(
        name=pool.name,
        wanted=pool.count,
        placed=obstacles.count(None),
        reason=reasons[0][0] if reasons else None,
    )


def _obstacle(pod: Json, objection_to: Callable[[str], str | None]) -> str | None:
    """None if the placeholder holds room, and empty if nobody has said yet why it does not."""
    node = pod["spec"].get("nodeName")
    if is_deleting(pod) or has_ended(pod):
        return dig(pod, "status", "message") or ""
    if not node:
        return _ON_PREEMPTION.sub("", why_waiting(pod) or "")
    unfit = objection_to(node)
    return unfit and f"the node {node} is {unfit}"


def node_status(
    wanted: NodeCount, nodes: Iterable[Json], pools: Sequence[Pool], storage: Storage
) -> NodeCountStatus:
    """A node counts if any of the pools can use it."""

    def unfit(node: Json) -> str | None:
        reasons = [
            objection(node, [pool]) or storage.objection(name_of(node), [pool]) for pool in pools
        ]
        return objection(node, pools) or (reasons[0] if reasons and all(reasons) else None)

    selector = wanted.selector.to_json()
    objections = Counter(
        unfit(each) for each in nodes if matches(selector, dig(each, "metadata", "labels") or {})
    )
    ready = objections.pop(None, 0)
    reason = ", ".join(f"{count} {why}" for why, count in objections.most_common())
    return NodeCountStatus(wanted=wanted.min_ready, ready=ready, reason=reason or None)
